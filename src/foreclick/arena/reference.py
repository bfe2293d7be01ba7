"""The policy that solves the arena's tasks."""

from typing import Any

from foreclick.arena.screen import Lost, Screen, stop
from foreclick.arena.templates import Template
from foreclick.core.tasks import Task
from foreclick.core.types import Context
from foreclick.sites.arena import Arena

_FRESH_STARTS = 2


class Reference:
    """For one episode. It is given the goal's values, and never the checks."""

    def __init__(self, template: Template, task: Task, arena: Arena) -> None:
        self._template, self._values, self._arena = template, task.values, arena
        self._notes: dict[str, Any] = {}
        self._sites = [place.partition("/")[0] for place in task.start]
        self.lost: list[str] = []

    async def act(self, context: Context) -> str:
        screen = Screen(context.observation, self._arena, self._notes)
        if screen.site not in self._sites:
            return screen.home(self._sites[0])
        try:
            return self._template.solve(screen, **self._values)
        except Lost as lost:  # Another agent may have left it on a page that it does not know.
            self.lost.append(f"{screen.site}{screen.path} has {lost}")
            return screen.home() if len(self.lost) <= _FRESH_STARTS else stop()
