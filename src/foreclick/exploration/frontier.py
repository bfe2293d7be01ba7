"""What has been explored, and where to go next: the least familiar kind of page and of action.

It is rebuilt from recorded paths, so a run can resume.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from math import log1p
from typing import NamedTuple

from foreclick.browser.observation.observe import NO_WRITES
from foreclick.core.actions import Action
from foreclick.core.text import digest
from foreclick.core.tree import Tree
from foreclick.core.types import Observation, Step
from foreclick.exploration.moves import Plan
from foreclick.exploration.variation import skeleton
from foreclick.safety.sessions import looks_signed_out

_PARAMETER = re.compile(r"[?&]([^=&#]*)")
StepPath = tuple[Step, ...]  # A path from the start page. The last step has no action.
Signature = tuple[tuple[str, int | None], ...]

ACTIONS_A_VISIT = 5
_LONGEST_PATH = 20
_COST_OF_A_STEP, _COST_OF_A_RETURN = 0.3, 2.0


class PageKind(NamedTuple):
    """Pages of one template share an address but for its numbers, or else a layout."""

    address: str
    layout: str

    @classmethod
    def of(cls, tree: Tree) -> "PageKind":
        layout = {(depth, node.role) for depth, node in zip(tree.depths, tree.nodes, strict=True)}
        return cls(_template(tree.address), digest(*sorted(layout)))

    def familiarity(self, tried: Counter[str]) -> float:
        return sum(log1p(tried[name]) for name in self)


class ActionKind(NamedTuple):
    """Three names for what an action is like, from the broadest to the closest."""

    gesture: str
    setting: str
    purpose: str

    @classmethod
    def of(cls, tree: Tree, action: Action) -> "ActionKind":
        if (line := tree.find(action.target)) is None:
            return cls(action.name, action.name, action.name)
        node = tree.nodes[line]
        gesture = f"{action.name} {node.role}"
        holders = " ".join(tree.nodes[each].role for each in tree.ancestors(line)[:3])
        leads_away = node.url and node.url.partition("#")[0] != tree.address
        purpose = _template(node.url) if leads_away else skeleton(node.name)
        return cls(gesture, f"{gesture} in {holders}", f"{gesture} for {purpose}")

    def familiarity(self, tried: Counter[str]) -> float:
        return log1p(tried[self.gesture]) / 2 + log1p(tried[self.setting]) + 4 * log1p(tried[self.purpose])


@dataclass(frozen=True)
class ReachedState:
    """A state, and the shortest known way to it."""

    state: str
    kind: PageKind
    path: StepPath


def signature(tree: Tree, plan: Plan) -> Signature:
    """Within one state a line's position names an element, whatever id a visit gave it."""
    return tuple((action.name, tree.find(action.target)) for action in plan)


class Frontier:
    """The states that have been reached, and the actions that have been tried in each."""

    def __init__(self, paths: Iterable[StepPath], seed: int, *, signed_in: bool) -> None:
        self.places: dict[str, ReachedState] = {}
        self.actions = self.blocked = 0
        self._seed, self._signed_in = seed, signed_in
        self._outcomes: dict[str, dict[Signature, str]] = defaultdict(dict)
        self._finished: set[tuple[str, Signature]] = set()
        self._dead_ends: set[str] = set()
        self._tried = Counter[str]()  # Actions, under each name of their kind and of their page's kind.
        for path in paths:
            self.add(path)

    @property
    def decision_points(self) -> int:
        return sum(len(set(outcomes.values())) > 1 for outcomes in self._outcomes.values())

    def add(self, path: StepPath) -> None:
        """`path` is masked."""
        actions = tuple(step.action for step in path if step.action)
        for number, step in enumerate(path):
            tree = step.observation.parsed
            place = self._place(path, number)
            if not step.action:
                continue
            self._finished.add((place.state, signature(tree, actions[number:])))
            move, after = signature(tree, (step.action,)), path[number + 1].observation
            if move not in self._outcomes[place.state]:
                self._outcomes[place.state][move] = after.parsed.key
                self._tried.update([*set(place.kind), *set(ActionKind.of(tree, step.action))])
                self.actions += 1
                self.blocked += "would submit" in after.error

    def next_place(self, closed: set[str]) -> ReachedState | None:
        def cost(place: ReachedState) -> tuple[float, str]:
            returns = len(self._outcomes[place.state]) // ACTIONS_A_VISIT
            effort = _COST_OF_A_STEP * len(place.path) + _COST_OF_A_RETURN * returns
            return place.kind.familiarity(self._tried) + effort, digest(self._seed, place.state)

        states = self.places.keys() - closed - self._dead_ends
        reachable = (self.places[state] for state in states)
        return min((each for each in reachable if len(each.path) <= _LONGEST_PATH), key=cost, default=None)

    def choose(self, tree: Tree, plans: Iterable[Plan], most_actions: int) -> list[Plan]:
        """The untried plans that are least like anything tried, and least like each other."""
        left = {
            plan: (ActionKind.of(tree, plan[-1]), digest(self._seed, tree.key, marks))
            for plan in plans
            if (marks := signature(tree, plan)) not in self._outcomes[tree.key]
            and (tree.key, marks) not in self._finished
        }
        chosen: list[Plan] = []
        tried = self._tried.copy()

        def cost(plan: Plan) -> tuple[float, int, str]:
            """A whole form goes before a bare click on its button."""
            kind, tie_breaker = left[plan]
            return kind.familiarity(tried), -len(plan), tie_breaker

        while len(chosen) < ACTIONS_A_VISIT:
            if not (fitting := [plan for plan in left if len(plan) <= most_actions]):
                break
            best = min(fitting, key=cost)
            tried.update(set(left.pop(best)[0]))
            left.pop(best[:1], None)  # A form covers its own first action.
            chosen.append(best)
            most_actions -= len(best)
        return chosen

    def _place(self, path: StepPath, number: int) -> ReachedState:
        seen = path[number].observation
        tree, known = seen.parsed, self.places.get(seen.parsed.key)
        if known and len(known.path) <= number + 1:
            return known
        if not known and number and self._is_dead_end(seen, path[:number]):
            self._dead_ends.add(tree.key)
        way = (*path[:number], Step(number, seen, None))
        self.places[tree.key] = ReachedState(tree.key, known.kind if known else PageKind.of(tree), way)
        return self.places[tree.key]

    def _is_dead_end(self, seen: Observation, way: StepPath) -> bool:
        """A notice of a dialog, a download or a blocked write has no id, and only adorns another state."""
        tree, start, before = seen.parsed, way[0].observation.parsed, way[-1].observation.parsed
        has_notice = len(tree.ids) > 1 and tree.nodes[1].role in ("alertdialog", "status") and not tree.ids[1]
        signed_out = self._signed_in and looks_signed_out(tree) and not looks_signed_out(start)
        # A page that counts its visits by POST has a notice every time it is opened.
        arrived = tree.root.url.rstrip("#") != before.root.url.rstrip("#")
        failed = bool(seen.error) and not seen.error.startswith(NO_WRITES)
        return failed or (has_notice and not arrived) or signed_out


def _template(url: str) -> str:
    path = url.partition("#")[0].partition("?")[0]
    return f"{skeleton(path)}?{'&'.join(sorted(set(map(skeleton, _PARAMETER.findall(url)))))}"
