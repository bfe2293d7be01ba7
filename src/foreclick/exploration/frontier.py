"""What has been explored, and where to go next: the least familiar kind of page and of action.

It is rebuilt from recorded paths, so a run can resume.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from foreclick.browser.observation.observe import NO_WRITES
from foreclick.core.refusals import shows_browsers_refusal
from foreclick.core.text import digest
from foreclick.core.tree import Tree
from foreclick.core.types import Observation, Step
from foreclick.exploration.choices import line_of_choice
from foreclick.exploration.kinds import ActionKind, PageKind
from foreclick.exploration.moves import Plan
from foreclick.exploration.writes import WriteSearch
from foreclick.safety.sessions import looks_signed_out

StepPath = tuple[Step, ...]  # A path from the start page. The last step has no action.
Signature = tuple[tuple[str, int | None], ...]

ACTIONS_A_VISIT, _LEADS_A_VISIT = 5, 20
_LONGEST_PATH = 20
_TIERS = (0.65, 0.45, 0.25)  # Of the worth of a lead. The whole site is searched for each before the next.
_COST_OF_A_STEP, _COST_OF_A_RETURN = 0.3, 2.0
_GAIN_OF_A_LEAD = 5.0  # In steps. So a search sees each section of a site before it goes far into one.
_GAIN_OF_A_WRITE, _COST_OF_A_MISS, _COST_OF_ANOTHER_PART = 4.0, 2.0, 8.0
# A large page is slow to fork, and among its many names some look like writes by chance.
_LINES_OF_A_LARGE_PAGE, _COST_OF_A_LINE = 1000, 0.01


@dataclass(frozen=True)
class ReachedState:
    """A state, and the shortest known way to it."""

    state: str
    kind: PageKind
    path: StepPath
    writes: int = 0  # How many of its steps write.


def signature(tree: Tree, plan: Plan) -> Signature:
    """Within one state a line's position names an element, whatever id a visit gave it."""
    return tuple((action.name, line_of_choice(tree, action)) for action in plan)


def _part_of(tree: Tree) -> str:
    """Such as "admin". Whoever starts in one part of a site wants that part explored first."""
    return tree.address.partition("?")[0].lstrip("/").partition("/")[0]


class Frontier:
    """The states that have been reached, and the actions that have been tried in each.

    With a `search`, nothing that is merely unfamiliar is tried while anything may lead to a new write.
    """

    def __init__(
        self, paths: Iterable[StepPath], seed: int, *, signed_in: bool, search: WriteSearch | None = None
    ) -> None:
        self.search = search
        self.places: dict[str, ReachedState] = {}
        self.actions = self.blocked = 0
        self._seed, self._signed_in = seed, signed_in
        self._outcomes: dict[str, dict[Signature, str]] = defaultdict(dict)
        self._finished: set[tuple[str, Signature]] = set()
        self._dead_ends: set[str] = set()
        self._tier = _TIERS[0]
        self._searched: set[tuple[str, float]] = set()  # The states that have nothing more in a tier.
        self._tried = Counter[str]()  # Actions, under each name of their kind and of their page's kind.
        for path in paths:
            self.add(path)

    @property
    def decision_points(self) -> int:
        return sum(len(set(outcomes.values())) > 1 for outcomes in self._outcomes.values())

    def add(self, path: StepPath) -> None:
        """`path` is masked."""
        actions = tuple(step.action for step in path if step.action)
        news, writes = [], 0
        for number, step in enumerate(path):
            tree = step.observation.parsed
            place = self._place(path, number, writes)
            if not step.action:
                continue
            rest = signature(tree, actions[number:])
            self._finished.update((place.state, rest[:end]) for end in range(2, len(rest) + 1))
            move, after = signature(tree, (step.action,)), path[number + 1].observation
            if move not in self._outcomes[place.state]:
                self._outcomes[place.state][move] = after.parsed.key
                self._tried.update([*set(place.kind), *set(ActionKind.of(tree, step.action))])
                self.actions += 1
                self.blocked += "would submit" in after.error
                news.append((tree, step.action, after))
            writes += bool(self.search and self.search.is_meant_write(tree, step.action, after))
        if self.search:
            self.search.note(path[0].observation.parsed, news)

    def next_place(self, closed: set[str]) -> ReachedState | None:
        def effort(place: ReachedState) -> float:
            if not self.search:
                return 0
            tree, start = place.path[-1].observation.parsed, place.path[0].observation.parsed
            return (
                self.search.cost_of_a_write * place.writes
                + _COST_OF_A_LINE * max(len(tree.nodes) - _LINES_OF_A_LARGE_PAGE, 0)
                + _COST_OF_ANOTHER_PART * (_part_of(tree) != _part_of(start))
                - _GAIN_OF_A_LEAD * self.search.promise(tree)
            )

        def cost_of_search(place: ReachedState) -> tuple[float, str]:
            return effort(place) + len(place.path), digest(self._seed, place.state)

        def cost(place: ReachedState) -> tuple[float, str]:
            returns = len(self._outcomes[place.state]) // ACTIONS_A_VISIT
            way = _COST_OF_A_STEP * len(place.path) + _COST_OF_A_RETURN * returns
            return place.kind.familiarity(self._tried) + way + effort(place), digest(self._seed, place.state)

        states = self.places.keys() - closed - self._dead_ends
        reachable = [self.places[state] for state in states if len(self.places[state].path) <= _LONGEST_PATH]
        for tier in _TIERS:
            self._tier = tier
            if promising := [e for e in reachable if self.is_promising(e.path[-1].observation.parsed)]:
                return min(promising, key=cost_of_search)
        return min(reachable, key=cost, default=None)

    def is_promising(self, tree: Tree) -> bool:
        """Whether the search has a reason to go there."""
        is_done = (tree.key, self._tier) in self._searched
        return bool(self.search and not is_done and self.search.promise(tree) >= self._tier)

    def choose_leads(self, tree: Tree, plans: Iterable[Plan], most_actions: int) -> list[Plan]:
        """The untried plans that may lead to a new kind of write, the likeliest first."""
        left, chosen, search = self._untried(tree, plans), list[Plan](), self.search
        while search and len(chosen) < _LEADS_A_VISIT:
            worths = {plan: search.worth(tree, plan, chosen) for plan in left if len(plan) <= most_actions}
            left = {plan: left[plan] for plan in worths if worths[plan] >= self._tier}
            if not left:
                break
            # A whole form goes before a bare click on its button.
            chosen.append(best := min(left, key=lambda plan: (-worths[plan], -len(plan), left[plan][1])))
            del left[best]
            most_actions -= len(best)
        if not chosen:
            self._searched.add((tree.key, self._tier))
        return chosen

    def choose(self, tree: Tree, plans: Iterable[Plan], most_actions: int) -> list[Plan]:
        """The untried plans that are least like anything tried, and least like each other."""
        left, chosen = self._untried(tree, plans), list[Plan]()
        tried = self._tried.copy()

        def cost(plan: Plan) -> tuple[float, int, str]:
            """A whole form goes before a bare click on its button."""
            kind, tie_breaker = left[plan]
            familiarity = kind.familiarity(tried)
            if self.search:
                worth = self.search.worth(tree, plan, chosen)
                misses = self.search.misses_of(tree, plan)
                familiarity += _COST_OF_A_MISS * misses - (familiarity + _GAIN_OF_A_WRITE) * worth
            return familiarity, -len(plan), tie_breaker

        while len(chosen) < ACTIONS_A_VISIT:
            if not (fitting := [plan for plan in left if len(plan) <= most_actions]):
                break
            best = min(fitting, key=cost)
            tried.update(set(left.pop(best)[0]))
            left.pop(best[:1], None)  # A form covers its own first action.
            chosen.append(best)
            most_actions -= len(best)
        return chosen

    def _untried(self, tree: Tree, plans: Iterable[Plan]) -> dict[Plan, tuple[ActionKind, str]]:
        """Each with the kind of its last action, and a key that breaks ties."""
        return {
            plan: (ActionKind.of(tree, plan[-1]), digest(self._seed, tree.key, marks))
            for plan in plans
            if (marks := signature(tree, plan)) not in self._outcomes[tree.key]
            and (tree.key, marks) not in self._finished
        }

    def _place(self, path: StepPath, number: int, writes: int) -> ReachedState:
        seen = path[number].observation
        tree, known = seen.parsed, self.places.get(seen.parsed.key)
        if known and (known.writes, len(known.path)) <= (writes, number + 1):
            return known
        if not known and number and self._is_dead_end(seen, path[:number]):
            self._dead_ends.add(tree.key)
        way = (*path[:number], Step(number, seen, None))
        kind = known.kind if known else PageKind.of(tree)
        self.places[tree.key] = ReachedState(tree.key, kind, way, writes)
        return self.places[tree.key]

    def _is_dead_end(self, seen: Observation, way: StepPath) -> bool:
        """A notice of a dialog, a download or a blocked write has no id, and only adorns another state."""
        tree, start, before = seen.parsed, way[0].observation.parsed, way[-1].observation.parsed
        has_notice = len(tree.ids) > 1 and tree.nodes[1].role in ("alertdialog", "status") and not tree.ids[1]
        signed_out = self._signed_in and looks_signed_out(tree) and not looks_signed_out(start)
        # A page that counts its visits by POST has a notice every time it is opened.
        arrived = tree.root.url.rstrip("#") != before.root.url.rstrip("#")
        failed = bool(seen.error) and not seen.error.startswith(NO_WRITES)
        # The browser's own refusal goes by itself after some seconds.
        is_passing = shows_browsers_refusal(tree)
        return failed or (has_notice and not arrived) or signed_out or is_passing
