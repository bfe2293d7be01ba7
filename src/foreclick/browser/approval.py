"""Having a live site's writes approved one by one. A step's time does not run while a person is asked."""

import asyncio
from collections.abc import AsyncIterator, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager
from typing import NamedTuple, Protocol

from foreclick.browser.network import PausedRequest
from foreclick.core.actions import Action
from foreclick.safety.actions import Markup
from foreclick.safety.masker import Masker


class Pause:
    """Stops the time limits of a profile's steps. They start afresh when the last wait has ended."""

    def __init__(self) -> None:
        self.changes = 0  # How often a wait has begun or ended.
        self._waits = 0
        self._is_over = asyncio.Event()
        self._limits: dict[asyncio.Timeout, float] = {}

    @contextmanager
    def waiting(self) -> Iterator[None]:
        self._change(1)
        try:
            yield
        finally:
            self._change(-1)

    @asynccontextmanager
    async def timeout(self, seconds: float) -> AsyncIterator[None]:
        async with asyncio.timeout(None if self._waits else seconds) as limit:
            self._limits[limit] = seconds
            try:
                yield
            finally:
                del self._limits[limit]

    async def until_over(self) -> None:
        while self._waits:
            self._is_over.clear()
            await self._is_over.wait()

    def _change(self, by: int) -> None:
        self._waits, self.changes = self._waits + by, self.changes + 1
        now = asyncio.get_running_loop().time()
        for limit, seconds in self._limits.items():
            if not limit.expired():
                limit.reschedule(None if self._waits else now + seconds)
        if not self._waits:
            self._is_over.set()


class TakenAction(NamedTuple):
    """An action with its secrets masked. `question` is one that the page asked, and that was accepted."""

    action: Action
    markup: Mapping[str, Markup]
    question: str


class PendingWrite(NamedTuple):
    """A paused request or a socket's message. `taken` is None if no action is known to have sent it."""

    request: PausedRequest
    taken: TakenAction | None
    masker: Masker
    pause: Pause


class WriteApprover(Protocol):
    """Decides on the writes of a page that would otherwise hold them back. No fork asks it."""

    async def approves(self, write: PendingWrite) -> bool: ...

    def note_lost(self, request: PausedRequest) -> None:
        """It was not sent after all, because its page had given it up."""
