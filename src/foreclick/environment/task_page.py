"""What an agent may fork: its episode's page, with the task's secrets but no checks or revisions."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import replace
from typing import Self

from foreclick.browser.page import Page
from foreclick.core.actions import Action
from foreclick.core.data_changes import no_changes_like
from foreclick.core.errors import ActionError
from foreclick.core.grammar import bundled_actions, recorded_action
from foreclick.core.tasks import Task
from foreclick.core.types import Observation
from foreclick.safety.masker import PLACEHOLDER
from foreclick.safety.task_secrets import fill_placeholders

_KEPT = ("id", "goal", "start", "allow", "secrets", "max_steps")


class TaskPage:
    """It takes an action as its episode would, and records nothing."""

    def __init__(self, page: Page, task: Task) -> None:
        self._page, self.max_steps = page, task.max_steps
        self._task = Task.model_construct(**{name: getattr(task, name) for name in _KEPT})

    async def observe(self) -> Observation:
        return await self._page.observe()

    async def step(self, action: Action | str) -> Observation:
        action = recorded_action(action) if isinstance(action, str) else action
        action = next(iter(bundled_actions(action)), action)
        if PLACEHOLDER.search(action.text):
            seen = await self._page.observe()
            try:
                action = fill_placeholders(action, self._task, seen.url)
            except ActionError as refusal:
                return replace(seen, error=refusal.problem, changes=no_changes_like(seen.changes))
        return await self._page.step(action)

    @asynccontextmanager
    async def fork(self) -> AsyncIterator[Self]:
        async with self._page.fork() as page:
            yield type(self)(page, self._task)
