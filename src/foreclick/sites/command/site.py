"""An app from a `site.toml` as a `Site`. It runs on a thread of its own, and any thread may call it."""

import asyncio
import logging
import socket
import threading
from collections.abc import Coroutine
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from typing import Any, TypeVar

from foreclick.core.errors import ForeclickError, Unscored
from foreclick.core.loopback import HOST, listen
from foreclick.core.tasks import Change, Event
from foreclick.sites.command.copies import SiteCopies
from foreclick.sites.command.copy import AppKnowledge
from foreclick.sites.command.folder import Folder
from foreclick.sites.command.noise import Noise
from foreclick.sites.command.pool import ServerPool
from foreclick.sites.command.program_files import ProgramFiles
from foreclick.sites.command.proxy import serve_connection
from foreclick.sites.command.reading import learn_noise
from foreclick.sites.command.servers import App, AppServer
from foreclick.sites.command.settings import SiteFile
from foreclick.sites.command.storage import Storage
from foreclick.sites.command.workspace import Workspace

log = logging.getLogger(__name__)

_Result = TypeVar("_Result")
_THREADS = 32


class CommandSite:
    """Starts the app at once. `cookie` is the login's, with which its noise is learnt.

    With `will_fork`, what the first fork needs is prepared meanwhile.
    """

    repeats_exactly = False  # It has a real clock, and real chance.
    has_uncached_data = True  # The proxy lets a browser keep only code, and the program's pictures.
    forks_ahead = True  # Its pages take long to load.

    def __init__(self, file: SiteFile, cookie: str = "", port: int = 0, *, will_fork: bool = False) -> None:
        self.file = file
        self._learning: asyncio.Task[None] | None = None
        with ExitStack() as undo:
            listener = undo.enter_context(listen(HOST, port))
            self.origin = f"http://{HOST}:{listener.getsockname()[1]}"
            self.workspace = Workspace()
            undo.callback(self.workspace.close)
            self.app = App(file, self.workspace, self._open_storages(undo), self.origin, cookie)
            folder = next((each for each in self.app.storages if isinstance(each, Folder)), None)
            self.known = AppKnowledge(folder, {file.start}, Noise(file.noise, file.data))
            self._loop = asyncio.new_event_loop()
            self._loop.set_default_executor(ThreadPoolExecutor(_THREADS))
            thread = threading.Thread(target=self._loop.run_forever, daemon=True)
            thread.start()
            undo.callback(self._end_loop, thread)
            log.info("Starting the app of %s.", file.path)
            self._wait_for(self._start(listener, will_fork))
            self.close = undo.pop_all().close

    async def fork(self, copy: str | None) -> str:
        return await self._on_loop(self._fork(copy))

    async def fingerprint(self, copy: str) -> str:
        async def work() -> str:
            return (await self._copies.current(copy)).history.fingerprint(self.known.noise)

        return await self._on_loop(work())

    async def discard(self, copy: str) -> None:
        if not self._loop.is_closed():
            self._loop.call_soon_threadsafe(self._copies.discard, copy)

    async def is_whole(self, copy: str) -> bool:
        return await self._on_loop(self._copies.is_whole(copy))

    async def distrust(self, copy: str) -> bool:
        return await self._on_loop(self._copies.distrust(copy))

    async def take_changes(self, copy: str) -> list[Change]:
        async def work() -> list[Change]:
            found = await self._copies.current(copy)
            changes, found.unreported = found.unreported, []
            return changes

        return await self._on_loop(work())

    async def changes(self, copy: str) -> tuple[Change, ...]:
        history = (await self._on_loop(self._copies.current(copy, always=True))).history
        found = await asyncio.to_thread(history.changes_since, self._copies.first.state)
        return tuple(map(self.known.noise.without_columns, found))

    async def events(self, copy: str) -> list[Event]:
        return []

    @property
    def spare_servers(self) -> list[AppServer]:
        """Those that run on the first state, and that no copy has."""
        return list(self._pool.first.spares)

    @property
    def starting_allowance(self) -> float:
        """The seconds by which a step may be longer, since it may have to wait for a server to start."""
        return 10 * self.app.start_seconds

    def expect_no_pauses(self) -> None:
        """A pause in the requests is then the browser at work, and no time to work ahead in."""
        self._pool.may_be_idle = self.forks_ahead = False

    def limit_spares(self, most: int) -> None:
        self._loop.call_soon_threadsafe(self._pool.limit, most)

    async def start_spare(self) -> None:
        async def work() -> None:
            self._pool.give_back(self._pool.first, await self.app.start(self.app.seed))

        await self._on_loop(work())

    async def restart(self, copy: str) -> None:
        """Give a copy a server that starts now, and so has nothing in memory."""
        await self._on_loop(self._copies.restart(copy))

    def check_running(self) -> None:
        """Raise if the server that visitors share has stopped."""
        self._copies.check_shared_server()

    def _open_storages(self, undo: ExitStack) -> list[Storage[Any]]:
        file, path = self.file, self.workspace.path
        storages: list[Storage[Any]] = []
        try:
            if file.database:
                from foreclick.sites.command.databases import cleanup_command, open_database

                self.workspace.watch(*cleanup_command(file.database, path))
                storages.append(open_database(file.database, path))
                undo.callback(storages[-1].close)
            else:
                self.workspace.watch((), {})
            if file.state:
                storages.append(Folder(file.state, self.workspace))
                undo.callback(storages[-1].close)
        except ForeclickError as error:
            raise ForeclickError(f"{file.path}: {error}") from None
        return storages

    async def _start(self, listener: socket.socket, will_fork: bool) -> None:
        if will_fork:
            self._learn()
        first, folder = await self.app.start(self.app.seed), self.known.folder
        if self.file.state and (
            own := [e for e in first.process.open_files() if e.is_relative_to(self.file.state)]
        ):
            raise Unscored(
                "site",
                f"the app of {self.file.path} has opened {own[0]}, which is in your own `state` and not in "
                "its copy. Give it that path under {state}.",
            )
        self._pool = ServerPool(self.app, first, folder.size if folder else 0)
        self._copies = SiteCopies(self.app, self._pool, self.known)
        program = await asyncio.to_thread(ProgramFiles, self.file.path.parent, self.file.state)
        self._proxy = await asyncio.start_server(
            partial(serve_connection, self._copies.serving, program), sock=listener
        )

    def _learn(self) -> asyncio.Task[None]:
        if not self._learning:
            self._learning = asyncio.create_task(learn_noise(self.app, self.known))
            self._learning.add_done_callback(lambda task: task.cancelled() or task.exception())
        return self._learning

    async def _fork(self, copy: str | None) -> str:
        if copy is not None:
            return self._copies.add((await self._copies.current(copy, always=True)).history)
        await asyncio.shield(self._learn())
        self._pool.start_ahead()
        return self._copies.add(self._copies.first)

    async def _stop(self) -> None:
        if proxy := getattr(self, "_proxy", None):
            proxy.close()
            self._pool.close()
        others = asyncio.all_tasks() - {asyncio.current_task()}
        for task in others:
            task.cancel()
        await asyncio.gather(*others, return_exceptions=True)

    def _end_loop(self, thread: threading.Thread) -> None:
        self._wait_for(self._stop())
        self._wait_for(self._loop.shutdown_default_executor())  # No server is then being started or read.
        self._loop.call_soon_threadsafe(self._loop.stop)
        thread.join()
        self._loop.close()
        self.app.stop_all()

    def _wait_for(self, work: Coroutine[Any, Any, _Result]) -> _Result:
        return asyncio.run_coroutine_threadsafe(work, self._loop).result()

    async def _on_loop(self, work: Coroutine[Any, Any, _Result]) -> _Result:
        """The work goes on to its end if its caller is cancelled, since half a snapshot is none."""
        if self._loop.is_closed():
            work.close()
            raise Unscored("site", f"the app of {self.file.path} has been stopped.")
        return await asyncio.shield(asyncio.wrap_future(asyncio.run_coroutine_threadsafe(work, self._loop)))
