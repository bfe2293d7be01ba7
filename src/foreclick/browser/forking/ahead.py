"""Bringing a page's next fork to its state while the last one is in use."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from foreclick.browser.forking.fork import Checkpoint, follow, reach
from foreclick.browser.forking.trail import RecordedAction
from foreclick.browser.session import BrowserSession
from foreclick.browser.visit import Visit
from foreclick.core.errors import Unscored


class ForkMaker:
    """Makes one page's forks. On a site that sets `forks_ahead`, a second fork of a state begins a third."""

    def __init__(self, session: BrowserSession) -> None:
        self._session = session
        self._trail: Sequence[RecordedAction] | None = None  # That of the state which was forked last.
        self._next: tuple[asyncio.Task[Visit], Checkpoint] | None = None

    async def fork(self, goal: Checkpoint, read_only: bool) -> Visit:
        if not getattr(self._session.options.site, "forks_ahead", False):
            return await reach(self._session, goal, read_only)
        if self._trail != goal.trail:
            await self.forget()
            self._trail = goal.trail
            return await reach(self._session, goal, read_only)
        try:
            visit = await self._take(goal) or await reach(self._session, await self._copy(goal), read_only)
        except BaseException:
            await self._discard(goal)
            raise
        if self._trail == goal.trail and not self._next:  # The page may have moved on meanwhile.
            self._next = asyncio.create_task(reach(self._session, goal, read_only)), goal
        else:
            async with visit.ended_on_failure():
                await self._discard(goal)
        return visit

    async def forget(self) -> None:
        """The page is leaving its state."""
        prepared, self._next, self._trail = self._next, None, None
        if prepared:
            task, goal = prepared
            task.cancel()
            [visit] = await asyncio.gather(task, return_exceptions=True)
            if isinstance(visit, Visit):
                await visit.end()
            await self._discard(goal)

    async def _take(self, goal: Checkpoint) -> Visit | None:
        """Either page may have changed by itself meanwhile, so the two are compared again."""
        prepared, self._next = self._next, None
        if prepared:
            with suppress(Unscored):
                visit = await prepared[0]
                async with visit.ended_on_failure():
                    await visit.look()
                    return await follow(visit, goal, last_try=False)
        return None

    async def _copy(self, goal: Checkpoint) -> Checkpoint:
        """A fork uses up the marks of its checkpoint."""
        server = self._session.server
        shortcuts = [
            replace(each, point=replace(each.point, mark=await server.copy(each.point.mark)))
            for each in goal.shortcuts
        ]
        return replace(goal, shortcuts=shortcuts)

    async def _discard(self, goal: Checkpoint) -> None:
        for shortcut in goal.shortcuts:
            await self._session.server.discard(shortcut.point.mark)
