"""What an agent may fork: its episode's page, with the task's secrets but without its checks."""

from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from dataclasses import replace
from typing import Self

from foreclick.browser.page import Page
from foreclick.core.actions import Action
from foreclick.core.data_changes import no_changes_like
from foreclick.core.errors import ActionError
from foreclick.core.grammar import recorded_action
from foreclick.core.types import Observation
from foreclick.safety.masker import PLACEHOLDER


class TaskPage:
    """`fill_in` puts the secrets in place of an action's placeholders, on the page at an address."""

    def __init__(self, page: Page, fill_in: Callable[[Action, str], Action]) -> None:
        self._page, self._fill_in = page, fill_in

    async def observe(self) -> Observation:
        return await self._page.observe()

    async def step(self, action: Action | str) -> Observation:
        action = recorded_action(action) if isinstance(action, str) else action
        if PLACEHOLDER.search(action.text):
            seen = await self._page.observe()
            try:
                action = self._fill_in(action, seen.url)
            except ActionError as refusal:
                return replace(seen, error=refusal.problem, changes=no_changes_like(seen.changes))
        return await self._page.step(action)

    @asynccontextmanager
    async def fork(self) -> AsyncIterator[Self]:
        async with self._page.fork() as page:
            yield type(self)(page, self._fill_in)
