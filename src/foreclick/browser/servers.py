"""What can be done about a server's state: nothing, a reset for everyone, or a private copy."""

import asyncio
import os
import signal
from contextlib import AbstractAsyncContextManager, nullcontext, suppress
from tempfile import TemporaryFile

from foreclick.core.errors import Unscored
from foreclick.core.protocols import Site
from foreclick.core.text import clip, legible

COPY_COOKIE = "foreclick-copy"
UNWRITTEN = object()
_RESET_SECONDS = 600


class Server:
    """A live site. Its state cannot be put back, so a fork must leave it alone.

    A visit knows the state that it expects by a `mark`, which is whatever the kind of server needs.
    """

    forks_may_write = False

    def turn(self) -> AbstractAsyncContextManager[object]:
        """Held for as long as a visit sends requests."""
        return nullcontext()

    async def start(self) -> object:
        """The mark of the state that episodes start from."""
        return None

    async def copy(self, mark: object) -> object:
        """A mark for this state as it is now, whatever `mark` goes on to see."""
        return mark

    def holds(self, mark: object) -> bool:
        return True

    def after_write(self, mark: object) -> object:
        return mark

    def cookies(self, mark: object) -> dict[str, str]:
        return {}

    async def fingerprint(self, mark: object) -> str:
        return ""

    async def discard(self, mark: object) -> None: ...


class CopyingServer(Server):
    forks_may_write = True

    def __init__(self, site: Site) -> None:
        self._site = site

    async def start(self) -> object:
        return await self._site.fork(None)

    async def copy(self, mark: object) -> object:
        return await self._site.fork(str(mark))

    def cookies(self, mark: object) -> dict[str, str]:
        return {COPY_COOKIE: str(mark)}

    async def fingerprint(self, mark: object) -> str:
        return await self._site.fingerprint(str(mark))

    async def discard(self, mark: object) -> None:
        await self._site.discard(str(mark))


class ResettingServer(Server):
    """One state, which visits take turns at. A visit that finds another's there has to be replayed."""

    forks_may_write = True

    def __init__(self, command: str) -> None:
        self._command = command
        self._lock = asyncio.Lock()
        self._state: object = None

    def turn(self) -> AbstractAsyncContextManager[object]:
        return self._lock

    async def start(self) -> object:
        if self._state is not UNWRITTEN:
            self._state = None
            await _run(self._command)
            self._state = UNWRITTEN
        return UNWRITTEN

    def holds(self, mark: object) -> bool:
        return mark is self._state

    def after_write(self, mark: object) -> object:
        written = object()
        self._state = written if self.holds(mark) else None
        return written


async def _run(command: str) -> None:
    # A file and not a pipe, which a server that the command restarts would keep open.
    with TemporaryFile() as log:
        process = await asyncio.create_subprocess_shell(
            command, stdin=asyncio.subprocess.DEVNULL, stdout=log, stderr=log, start_new_session=True
        )
        try:
            status = await asyncio.wait_for(process.wait(), _RESET_SECONDS)
        except TimeoutError:
            raise Unscored(
                "site", f"the reset command did not end within {_RESET_SECONDS} seconds."
            ) from None
        finally:
            if process.returncode is None:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
        if status:
            log.seek(0)
            said = legible(log.read()[-2000:].decode(errors="replace"))
            raise Unscored(
                "site", f"the reset command failed with status {status}: {clip(said, 400) or 'no output'}"
            )
