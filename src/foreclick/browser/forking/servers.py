"""What can be done about a server's state: nothing, a reset for everyone, or a private copy."""

import asyncio
import os
import signal
from collections.abc import Awaitable, Coroutine, Sequence
from contextlib import AbstractAsyncContextManager, nullcontext, suppress
from inspect import iscoroutinefunction
from tempfile import TemporaryFile
from typing import Any, Protocol, TypeVar, runtime_checkable

from foreclick.core.data_changes import changes_since
from foreclick.core.errors import Unscored
from foreclick.core.protocols import COPY_COOKIE, UNPROMPTED_HEADER, ReportsChanges, Site
from foreclick.core.tasks import Change
from foreclick.core.text import clip, legible

_UNWRITTEN = object()
_RESET_SECONDS = 600
_Result = TypeVar("_Result")


@runtime_checkable
class AppWithMemory(Protocol):
    """A site whose servers may remember what its copies do not have. `Server` explains the methods."""

    async def is_whole(self, copy: str) -> bool: ...

    async def distrust(self, copy: str) -> bool: ...


class Server:
    """A live site. Its state cannot be put back, so a fork must leave it alone.

    A visit knows the state that it expects by a `mark`, which is whatever the kind of server needs.
    """

    forks_may_write = False
    reports_changes = False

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

    async def is_whole(self, mark: object) -> bool:
        """Whether a copy of it has all that was written, and so spares a replay."""
        return True

    async def distrust(self, mark: object) -> bool:
        """Note that a fork there differed from its parent. Return whether another try may do better."""
        return False

    def is_free_for(self, mark: object) -> bool:
        """Whether a page may write between its steps, when it has no turn."""
        return True

    def after_write(self, mark: object) -> object:
        return mark

    def cookies(self, mark: object) -> dict[str, str]:
        return {}

    def headers(self, mark: object, has_cookies: bool, is_unprompted: bool) -> dict[str, str]:
        """Those to add to a request. It is unprompted if no action has been taken on its page."""
        return {}

    async def fingerprint(self, mark: object) -> str:
        return ""

    async def take_changes(self, mark: object, requests: int) -> Sequence[Change]:
        """What has changed since this was last asked. `requests` is how many the visit has made in all."""
        return ()

    async def discard(self, mark: object) -> None: ...

    async def close(self) -> None:
        """An episode has ended."""


class CopyingServer(Server):
    """A `Site`, which gives each visit a copy. None outlives its session, whatever was cancelled."""

    forks_may_write = True

    def __init__(self, site: Site) -> None:
        self._site = site
        self._copies: set[str] = set()
        self._calls: set[asyncio.Task[Any]] = set()
        self._app = site if isinstance(site, AppWithMemory) else None
        self._reporter = site if isinstance(site, ReportsChanges) else None
        # A `LocalSite` gives all that differs from its first state, of which a step's changes are the rest.
        is_local = all(iscoroutinefunction(getattr(site, name, None)) for name in ("changes", "events"))
        self._all_changes = getattr(site, "changes", None) if is_local else None
        self._taken: dict[str, tuple[int, Sequence[Change]]] = {}
        self.reports_changes = is_local or self._reporter is not None

    async def start(self) -> object:
        return await self._to_the_end(self._fork(None))

    async def copy(self, mark: object) -> object:
        return await self._to_the_end(self._fork(str(mark)))

    async def is_whole(self, mark: object) -> bool:
        return not self._app or await _call_site("is_whole", self._app.is_whole(str(mark)))

    async def distrust(self, mark: object) -> bool:
        return bool(self._app and await _call_site("distrust", self._app.distrust(str(mark))))

    def cookies(self, mark: object) -> dict[str, str]:
        return {COPY_COOKIE: str(mark)}

    def headers(self, mark: object, has_cookies: bool, is_unprompted: bool) -> dict[str, str]:
        """A script can leave its cookies out of a request, which must still reach its own copy."""
        named = {} if has_cookies else self.cookies(mark)
        return named | {UNPROMPTED_HEADER: "1"} if is_unprompted and self._app else named

    async def fingerprint(self, mark: object) -> str:
        return await _call_site("fingerprint", self._site.fingerprint(str(mark)))

    async def take_changes(self, mark: object, requests: int) -> Sequence[Change]:
        if self._reporter:
            return await _call_site("take_changes", _reported(self._reporter, str(mark)))
        asked_at, earlier = self._taken.get(copy := str(mark), (None, ()))
        if asked_at == requests or not self._all_changes:
            return ()
        self._taken[copy] = requests, (now := await _call_site("changes", self._all_changes(copy)))
        return () if asked_at is None else changes_since(earlier, now)

    async def discard(self, mark: object) -> None:
        self._taken.pop(str(mark), None)
        if (copy := str(mark)) in self._copies:
            self._copies.remove(copy)
            await self._to_the_end(_call_site("discard", self._site.discard(copy)))

    async def close(self) -> None:
        await asyncio.gather(*self._calls, return_exceptions=True)
        await asyncio.gather(*map(self.discard, list(self._copies)))

    async def _fork(self, copy: str | None) -> str:
        self._copies.add(name := await _call_site("fork", self._site.fork(copy)))
        return name

    async def _to_the_end(self, work: Coroutine[Any, Any, _Result]) -> _Result:
        self._calls.add(call := asyncio.create_task(work))
        call.add_done_callback(self._calls.discard)
        return await asyncio.shield(call)


async def _reported(site: ReportsChanges, copy: str) -> list[Change]:
    return [Change.model_validate(each) for each in await site.take_changes(copy)]


async def _call_site(method: str, work: Awaitable[_Result]) -> _Result:
    try:
        return await work
    except Unscored:
        raise
    except Exception as error:
        raise Unscored("site", f"its `{method}` failed with {error!r}.") from error


class ResettingServer(Server):
    """A site with a reset command. Visits take turns, and one that finds another's state is replayed."""

    forks_may_write = True

    def __init__(self, command: str) -> None:
        self._command = command
        self._lock = asyncio.Lock()
        self._state: object = None

    def turn(self) -> AbstractAsyncContextManager[object]:
        return self._lock

    async def start(self) -> object:
        if self._state is not _UNWRITTEN:
            self._state = None
            await _run(self._command)
            self._state = _UNWRITTEN
        return _UNWRITTEN

    def holds(self, mark: object) -> bool:
        return mark is self._state

    def is_free_for(self, mark: object) -> bool:
        return self.holds(mark) and not self._lock.locked()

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
            reason = f"the reset command did not end within {_RESET_SECONDS} seconds."
            raise Unscored("site", reason) from None
        finally:
            if process.returncode is None:
                with suppress(ProcessLookupError):
                    os.killpg(process.pid, signal.SIGKILL)
        if status:
            log.seek(0)
            said = clip(legible(log.read()[-2000:].decode(errors="replace")), 400) or "no output"
            raise Unscored("site", f"the reset command failed with status {status}: {said}")
