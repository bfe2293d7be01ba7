"""The loop: go to the most promising place, try a few actions there, and record what held."""

import logging
from collections import Counter
from collections.abc import Callable, Iterable

from foreclick.browser.options import Options
from foreclick.browser.page import Page, markup_of, out_of_sight
from foreclick.core.errors import ForeclickError, ForkError, Unscored
from foreclick.core.tree import Node, Tree
from foreclick.core.urls import origin_of
from foreclick.exploration.completion import WriteAttempt, marker_for, plans_to_write
from foreclick.exploration.frontier import ReachedState, Signature, StepPath, signature
from foreclick.exploration.kinds import template_of
from foreclick.exploration.log import ExplorationLog
from foreclick.exploration.moves import PageMoves, Plan
from foreclick.exploration.variation import changeable_words
from foreclick.exploration.walker import BranchRecorder, OtherTree, Play, Walker, aimed_at
from foreclick.safety.origins import Scope

log = logging.getLogger(__name__)

_STARTS_IN_A_ROW = 3
_STEADY_PAGES = 4  # Once so many kinds of page have come twice alike, a new kind is no reason for doubt.
_UNSTEADY = "two runs of one action differed in more than text, so neither was kept."
_MOVED = "a page differed in more than text when it was opened again."


class Explorer:
    """Spends a budget of actions. A failure uses one up, so that a run ends. `failures` counts by reason."""

    def __init__(self, explored: ExplorationLog, options: Options, budget: int, seed: int) -> None:
        self.failures: Counter[str] = Counter()
        self.ignored: set[str] = set()
        self._log, self._mask = explored, explored.mask
        self._options, self._budget, self._seed = options, budget, seed
        self._scope = Scope(options.url, options.allow, exact=bool(options.site))
        self._closed: set[str] = set()
        self._attempted: set[tuple[str, Signature]] = set()
        self._steady: set[Node] = set()  # Lines that two runs agreed on.
        self._steady_pages: set[str] = set()  # The kinds of address that they were on.
        self._words: set[str] = set()  # Those that might have varied, of the branches so far.
        self._unforkable: set[str] = set()  # The kinds of address at which forks did not serve.
        self._has_left = False  # The page is no longer at the state whose plans were tried last.

    @property
    def spent(self) -> int:
        return self._log.frontier.actions + self.failures.total()

    async def run(self, walker: Walker, on_progress: Callable[[], object]) -> None:
        self._log.note_start(await self._home(walker, ()))
        while self.spent < self._budget and (place := self._log.frontier.next_place(self._closed)):
            try:
                await self._visit(walker, place)
            except Unscored as failure:
                self._closed.add(place.state)
                self._count(failure, place.path)
                walker.leave()
            self.ignored.update(map(self._mask.text, walker.ignored))
            on_progress()

    async def _visit(self, walker: Walker, place: ReachedState) -> None:
        path = await walker.follow(place.path, await self._home(walker, place.path))
        seeks = self._log.frontier.is_promising(self._tree(path))
        plans = self._plans(walker, path, seeks)
        # If it has changed, what is there now is explored.
        if not (plans or seeks) or self._state(path) != place.state:
            self._closed.add(place.state)
        if not plans:
            return
        rooms: dict[Plan, int] = {}
        first = await self._try(walker, path, path, plans, rooms)
        kept = first.values() if self._log.repeats_itself else await self._confirm(walker, path, first, rooms)
        self._log.sent |= walker.sent
        self._log.record(kept)
        self._attempted.update((self._state(path), signature(self._tree(path), plan)) for plan in plans)

    async def _confirm(
        self, walker: Walker, path: StepPath, first: dict[Plan, StepPath], rooms: dict[Plan, int]
    ) -> list[StepPath]:
        """The branches that have nothing new, or that another run agrees with."""
        runs = {plan: [branch] for plan, branch in first.items() if self._is_doubtful(branch, len(path))}
        kept = [branch for plan, branch in first.items() if plan not in runs]
        if not (runs or self._options.site):
            await self._home(walker)  # It shows that the login still held, before anything is recorded.
        here = path
        # On a copy of a site a third run is harmless, and tells a page that was slow from one that is random.
        for _ in range(2 if self._options.site else 1):
            if not runs:
                break
            await walker.wait_for_a_tick()
            if self._has_left or here is not path or not self._options.site:
                here = await self._return(walker, path, await self._home(walker))
            again = await self._try(walker, path, here, list(runs), rooms)
            for plan, branch in again.items():
                for one, other in zip(runs[plan][-1][len(path) :], branch[len(path) :], strict=False):
                    self._mask.learn(one.observation.tree, other.observation.tree)
            earlier, runs = runs, {}
            for plan, branch in again.items():
                if agreed := self._agreeing(earlier[plan], branch, len(path)):
                    kept.append(agreed)
                else:
                    runs[plan] = [*earlier[plan], branch]
        for _ in runs:
            self._count(Unscored("site", _UNSTEADY), path)
        return kept

    def _agreeing(self, earlier: list[StepPath], branch: StepPath, start: int) -> StepPath | None:
        for other in earlier:
            if self._states(other[start:]) == self._states(branch[start:]):
                self._steady.update(self._lines(branch))
                self._steady_pages.add(self._page_kind(branch))
                return other
        return None

    def _is_doubtful(self, branch: StepPath, start: int) -> bool:
        """A second write takes a new server, so a copy of a site is asked again only with a reason."""
        if not self._options.site:
            return not self._steady.issuperset(self._lines(branch))
        new = set(self._lines(branch[start:])) - self._steady - set(self._tree(branch[:start]).nodes)
        words = {word for node in new for word in changeable_words(f"{node.name} {node.value} {node.url}")}
        if not self._words >= words:  # One that another branch had was not drawn for this one.
            self._words |= words
            return True
        known = {self._page_kind(branch[:start]), *self._steady_pages}
        is_new_page = len(self._steady_pages) < _STEADY_PAGES and self._page_kind(branch) not in known
        return bool(new) and is_new_page and not branch[-1].observation.changes

    def _plans(self, walker: Walker, path: StepPath, seeks: bool) -> list[Plan]:
        tree, frontier = self._tree(path), self._log.frontier
        moves = self._moves(tree, walker.page)
        if frontier.search:
            plans = plans_to_write(moves, self._marker(path), out_of_sight(walker.page))
        else:
            plans = moves.plans()
        untried = [plan for plan in plans if (tree.key, signature(tree, plan)) not in self._attempted]
        if frontier.search:
            frontier.search.note_offered(tree, untried)
        return self._choose(tree, untried, self._budget - self.spent, seeks)

    def _choose(self, tree: Tree, plans: list[Plan], most_actions: int, seeks: bool) -> list[Plan]:
        frontier = self._log.frontier
        return (frontier.choose_leads if seeks else frontier.choose)(tree, plans, most_actions)

    def _moves(self, tree: Tree, page: Page) -> PageMoves:
        return PageMoves(tree, markup_of(page), self._allows, self._log.signs_out, self._seed)

    def _marker(self, path: StepPath) -> str:
        """The usual values will do until a path has typed some, which the site may now have."""
        has_typed = any(step.action and step.action.name == "fill" for step in path)
        return marker_for(self._seed, len(path)) if has_typed else ""

    def _play(self, plan: Plan, path: StepPath) -> Play:
        def moves_on(branch: BranchRecorder) -> PageMoves:
            return self._moves(branch.seen.parsed, branch.page)

        if search := self._log.frontier.search:
            return lambda branch: WriteAttempt(branch, moves_on, search, self._marker(path)).run(plan)
        return lambda branch: branch.take_all(plan)

    async def _try(
        self, walker: Walker, planned: StepPath, here: StepPath, plans: list[Plan], rooms: dict[Plan, int]
    ) -> dict[Plan, StepPath]:
        """The plans have the ids of `planned`, and the page is at `here`, which is the same state.

        `rooms` remembers how many actions each could take, so that a second run takes the same.
        """
        branches, self._has_left = {}, False
        spare = self._budget - self.spent - sum(map(len, plans))
        for plan in plans:
            if self._has_left:
                here = await self._return(walker, planned, await self._home(walker))
            ids = dict(zip(self._tree(planned).ids, self._tree(here).ids, strict=True))
            play = self._play(tuple(aimed_at(action, ids[action.target] or "") for action in plan), planned)
            try:
                room = rooms.setdefault(plan, len(plan) + spare)
                branch = await self._take(walker, here, play, room, is_last=plan is plans[-1])
            except Unscored as failure:
                self._count(failure, here)
                self._has_left = True  # The failure may have taken the page with it.
                walker.leave()
                if isinstance(failure, ForkError) and self._options.site:
                    self._unforkable.add(self._page_kind(here))
                continue
            spare -= len(branch) - len(here) - len(plan)
            if len(branch) > len(here):
                branches[plan] = branch
            if len(branch) < len(here) + len(plan) and (search := self._log.frontier.search):
                search.note_miss(self._tree(planned), plan)
        return branches

    async def _take(self, walker: Walker, here: StepPath, play: Play, room: int, is_last: bool) -> StepPath:
        """In a fork. A page with its own copy of the site can act itself, where a fork would not serve."""
        self._has_left = False
        is_page_needed = not (is_last and self._log.repeats_itself)
        if is_page_needed and self._page_kind(here) not in self._unforkable:
            try:
                return await walker.branch(here, play, room)
            except OtherTree:
                if not self._options.site:
                    raise
                self._unforkable.add(self._page_kind(here))
        self._has_left = True
        return await walker.go_on(here, play, room)

    async def _return(self, walker: Walker, path: StepPath, home: StepPath) -> StepPath:
        again = await walker.follow(path, home)
        self._mask.learn(path[-1].observation.tree, again[-1].observation.tree)
        if len(again) != len(path) or self._state(again) != self._state(path):
            raise Unscored("site", _MOVED)
        return again

    async def _home(self, walker: Walker, goal: StepPath | None = None) -> StepPath:
        """With a `goal`, a page that is on the way there stays where it is."""
        for _ in range(_STARTS_IN_A_ROW):
            try:
                return await (walker.go_home() if goal is None else walker.start_for(goal))
            except Unscored as failure:
                reason = self._mask.text(failure.reason)
                await walker.wait_for_a_tick()
        raise ForeclickError(
            f"The start page failed {_STARTS_IN_A_ROW} times in a row: {reason.rstrip('.')}. What was "
            "recorded is kept. When the site is back, the same command goes on from there."
        )

    def _count(self, failure: Unscored, path: StepPath) -> None:
        # The browser's advice on forks names an option that exploring sets by itself.
        reason = self._mask.text(str(failure).partition(" Loading the page again")[0])
        if not self.failures[reason]:
            log.warning("On %s: %s", self._tree(path).address, reason)
        self.failures[reason] += 1

    def _allows(self, url: str) -> bool:
        return self._scope.names(url) or (self._scope.is_open and bool(origin_of(url)))

    def _tree(self, path: StepPath) -> Tree:
        return self._mask.observation(path[-1].observation).parsed

    def _page_kind(self, path: StepPath) -> str:
        return template_of(self._tree(path).root.url)

    def _state(self, path: StepPath) -> str:
        return self._mask.state(path[-1].observation)

    def _states(self, path: StepPath) -> list[str]:
        return [self._mask.state(step.observation) for step in path]

    def _lines(self, path: StepPath) -> Iterable[Node]:
        return (node for step in self._mask.steps(path) for node in step.observation.parsed.nodes)
