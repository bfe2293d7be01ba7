"""The policy that solves the arena's tasks, and the controls that each lack one of its abilities."""

from typing import Any

from foreclick.arena.revisions import RevisedTemplate
from foreclick.arena.screen import Lost, Screen, SiteLocator, stop
from foreclick.arena.templates import Template
from foreclick.core.revisions import Branch, in_force, values_of
from foreclick.core.tasks import Task
from foreclick.core.types import Context

_FRESH_STARTS = 2


class Reference:
    """A policy that solves one task, in one episode.

    It is given the values of what has been asked so far, and never the checks. It reads from the site
    whether a condition holds.
    """

    def __init__(self, template: Template | RevisedTemplate, task: Task, arena: SiteLocator) -> None:
        self._template, self._task, self._arena = template, task, arena
        self._notes: dict[str, Any] = {}
        self._remembered = 0
        self._branch: Branch | None = None
        self._sites = [place.partition("/")[0] for place in task.start]
        self.lost: list[str] = []

    async def act(self, context: Context) -> str:
        if len(context.history) < self._remembered:  # The site may have gone back with the history.
            self._notes = {}
        self._remembered = len(context.history) + 1
        screen = Screen(context.observation, self._arena, self._notes, self._pick)
        if screen.site not in self._sites:
            return screen.home(self._sites[0])
        try:
            return self._solve(screen, self._round(context))
        except Lost as lost:  # Another agent may have left it on a page that it does not know.
            self.lost.append(f"{screen.site}{screen.path} has {lost}")
            return screen.home() if len(self.lost) <= _FRESH_STARTS else stop()

    def _pick(self, count: int) -> int:
        return 0

    def _round(self, context: Context) -> int:
        return len(context.revised_at)

    def _solve(self, screen: Screen, round: int) -> str:
        task, template = self._task, self._template
        look = template.look if isinstance(template, RevisedTemplate) else None
        if look and task.condition and not self._branch and round >= (task.conditional_round or 0):
            if isinstance(seen := look(screen, **task.condition.values), str):
                return seen
            self._branch = "alternative" if seen else "default"
        wanted = in_force(task.constraints, round, self._branch or "default")
        return template.solve(screen, **task.values, **values_of(wanted))


class Stale(Reference):
    """A control that solves the first instruction and ignores every revision."""

    def _round(self, context: Context) -> int:
        return 0


class Guess(Reference):
    """A control that knows every step but the deciding one, where it takes way number `way`, counted round.

    The right way is number 0. `ways` is how many it was offered.
    """

    def __init__(
        self, template: Template | RevisedTemplate, task: Task, arena: SiteLocator, way: int
    ) -> None:
        super().__init__(template, task, arena)
        self._way, self.ways = way, 0

    def _pick(self, count: int) -> int:
        self.ways = count
        return self._way % count
