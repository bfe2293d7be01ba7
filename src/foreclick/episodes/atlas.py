"""What has been explored, and where to go next. It is rebuilt from recorded paths, so a run can resume."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from foreclick.browser.observing import NO_WRITES
from foreclick.core.text import digest
from foreclick.core.tree import Tree
from foreclick.core.types import Observation, Step
from foreclick.episodes.curiosity import ActionKind, PageKind, VisitCounts
from foreclick.episodes.moves import Plan
from foreclick.safety.sessions import looks_signed_out

Way = tuple[Step, ...]  # A path from the start page. The last step has no action.
Signature = tuple[tuple[str, int | None], ...]

ACTIONS_A_VISIT = 5
_LONGEST_PATH = 20
_COST_OF_A_STEP, _COST_OF_A_RETURN = 0.3, 2.0


@dataclass(frozen=True)
class ReachedState:
    """A state, and the shortest known way to it."""

    state: str
    kind: PageKind
    path: Way


def signature(tree: Tree, plan: Plan) -> Signature:
    """Within one state a line's position names an element, whatever id a visit gave it."""
    return tuple((action.name, tree.find(action.target)) for action in plan)


class Frontier:
    def __init__(self, paths: Iterable[Way], seed: int, *, signed_in: bool) -> None:
        self.places: dict[str, ReachedState] = {}
        self.actions = self.blocked = 0
        self._seed, self._signed_in = seed, signed_in
        self._outcomes: dict[str, dict[Signature, str]] = defaultdict(dict)
        self._finished: set[tuple[str, Signature]] = set()
        self._dead_ends: set[str] = set()
        self._familiarity = VisitCounts()
        for path in paths:
            self.add(path)

    @property
    def decision_points(self) -> int:
        return sum(len(set(outcomes.values())) > 1 for outcomes in self._outcomes.values())

    def add(self, path: Way) -> None:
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
                self._familiarity.note(place.kind, ActionKind.of(tree, step.action))
                self.actions += 1
                self.blocked += "would submit" in after.error

    def next_place(self, closed: set[str]) -> ReachedState | None:
        def cost(place: ReachedState) -> tuple[float, str]:
            returns = len(self._outcomes[place.state]) // ACTIONS_A_VISIT
            effort = _COST_OF_A_STEP * len(place.path) + _COST_OF_A_RETURN * returns
            return self._familiarity.of_page(place.kind) + effort, digest(self._seed, place.state)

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
        familiarity = self._familiarity.copy()
        while len(chosen) < ACTIONS_A_VISIT:
            fitting = [plan for plan in left if len(plan) <= most_actions]
            if not fitting:
                break
            # A whole form goes before a bare click on its button, and covers its own first action.
            best = min(
                fitting, key=lambda plan: (familiarity.of_action(left[plan][0]), -len(plan), left[plan][1])
            )
            familiarity.note(left.pop(best)[0])
            left.pop(best[:1], None)
            chosen.append(best)
            most_actions -= len(best)
        return chosen

    def _place(self, path: Way, number: int) -> ReachedState:
        seen = path[number].observation
        tree, known = seen.parsed, self.places.get(seen.parsed.key)
        if known and len(known.path) <= number + 1:
            return known
        if not known and number and self._is_dead_end(seen, path[:number]):
            self._dead_ends.add(tree.key)
        way = (*path[:number], Step(number, seen, None))
        place = self.places[tree.key] = ReachedState(
            tree.key, known.kind if known else PageKind.of(tree), way
        )
        return place

    def _is_dead_end(self, seen: Observation, way: Way) -> bool:
        """A notice of a dialog, a download or a blocked write has no id, and only adorns another state."""
        tree, start, before = seen.parsed, way[0].observation.parsed, way[-1].observation.parsed
        has_notice = len(tree.ids) > 1 and tree.nodes[1].role in ("alertdialog", "status") and not tree.ids[1]
        signed_out = self._signed_in and looks_signed_out(tree) and not looks_signed_out(start)
        # A page that counts its visits by POST has a notice every time it is opened.
        arrived = tree.root.url.rstrip("#") != before.root.url.rstrip("#")
        failed = bool(seen.error) and not seen.error.startswith(NO_WRITES)
        return failed or (has_notice and not arrived) or signed_out
