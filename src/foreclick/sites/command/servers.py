"""Starting an app on a snapshot of its state."""

import asyncio
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from time import monotonic
from typing import Any, NamedTuple

from foreclick.core.loopback import HOST
from foreclick.core.tasks import Change
from foreclick.sites.command.exchange import Exchange
from foreclick.sites.command.folder import FolderCopy
from foreclick.sites.command.process import START_SECONDS, CommandProcess
from foreclick.sites.command.settings import SiteFile
from foreclick.sites.command.storage import Storage, StorageSnapshot, WorkingCopy
from foreclick.sites.command.upstream import NETWORK_ERRORS, ServerAddress, fetch
from foreclick.sites.command.workspace import Workspace

_STARTING = (502, 503, 504)  # How an app says that it listens, and is not ready.
_STARTING_SECONDS, _FAILING_SECONDS = 60, 3


class StateSnapshot(NamedTuple):
    """One snapshot of each of an app's storages. Two are equal if they have the same ones."""

    snapshots: tuple[StorageSnapshot, ...]

    def changes_since(self, earlier: "StateSnapshot") -> list[Change]:
        pairs = zip(self.snapshots, earlier.snapshots, strict=True)
        return [change for now, was in pairs if now is not was for change in now.changes_since(was)]

    def is_same(self, other: "StateSnapshot") -> bool:
        return all(ours is theirs for ours, theirs in zip(self.snapshots, other.snapshots, strict=True))


class AppServer:
    """An app that runs on a private copy. Its methods block, and `state` is as it was last captured."""

    state: StateSnapshot
    upstream: ServerAddress
    leases = 0  # How many copies it has been given to.

    def __init__(self, app: "App", state: StateSnapshot) -> None:
        with ExitStack() as undo:
            self._copies: list[WorkingCopy[Any]] = []
            for storage, snapshot in zip(app.storages, state.snapshots, strict=True):
                self._copies.append(copy := storage.open(snapshot))
                undo.callback(copy.close)
            values = {name: value for copy in self._copies for name, value in copy.placeholders.items()}
            self.process = CommandProcess(app.site, app.workspace, values)
            undo.callback(self.process.stop)
            self.stop = undo.pop_all().close
        for copy in self._copies:
            if isinstance(copy, FolderCopy):
                copy.app = self.process

    def capture(self) -> StateSnapshot:
        self.process.trim_output()
        self.state = StateSnapshot(tuple(copy.capture() for copy in self._copies))
        return self.state

    def changes_since(self, earlier: StateSnapshot) -> list[Change]:
        return self.capture().changes_since(earlier)

    def restore(self, state: StateSnapshot) -> None:
        """Take on a state that differs from this one only in noise."""
        for copy, ours, theirs in zip(self._copies, self.state.snapshots, state.snapshots, strict=True):
            if ours is not theirs:
                copy.restore(theirs)
        self.capture()


class App:
    """All that its servers share. `origin` is the proxy's, and `cookie` is the login's."""

    def __init__(
        self, site: SiteFile, workspace: Workspace, storages: Sequence[Storage[Any]], origin: str, cookie: str
    ) -> None:
        self.site, self.workspace, self.storages, self.origin = site, workspace, storages, origin
        self.cookie = cookie
        self.seed = StateSnapshot(tuple(storage.first for storage in storages))
        self.start_seconds = 0.0  # The longest so far.
        self._ports: set[int] = set()
        self._name = "localhost" if "localhost:{port}" in site.text else ""
        self._servers: set[AppServer] = set()

    async def start(self, state: StateSnapshot) -> AppServer:
        """Return a server that has answered for the first page, which also loads an app's slow parts."""
        began, server = monotonic(), await asyncio.to_thread(self._spawn, state)
        try:
            await (process := server.process).wait_for_port()
            self._ports.add(process.port)
            name = self._name  # Another start may learn it while this one waits.
            server.upstream = ServerAddress(process.host, process.port, name or HOST, self._ports)
            if _is_turned_away(await self._wait_for_page(server)) and not name:
                await self._try_localhost(server)
            self._name = server.upstream.name
            await asyncio.to_thread(server.capture)
        except Exception:
            await self.stop(server)
            raise
        self.start_seconds = max(self.start_seconds, monotonic() - began)
        return server

    async def stop(self, server: AppServer) -> None:
        await asyncio.to_thread(self._stop, server)

    def stop_all(self) -> None:
        """Stop every server, once nothing else uses them. This blocks, and may run as Python exits."""
        for server in self._servers:
            server.process.ask_to_stop()
        for server in list(self._servers):
            self._stop(server)

    def page(self, target: str, cookie: str = "") -> Exchange:
        """Make a request such as a browser sends."""
        headers = [("User-Agent", "Mozilla/5.0 Foreclick"), ("Accept", "text/html,*/*;q=0.8")]
        return Exchange(self.origin, "GET", target, headers + [("Cookie", cookie)] * bool(cookie))

    def _spawn(self, state: StateSnapshot) -> AppServer:
        self._servers.add(server := AppServer(self, state))
        return server

    def _stop(self, server: AppServer) -> None:
        self._servers.discard(server)
        server.stop()

    async def _wait_for_page(self, server: AppServer) -> Exchange:
        began, process = monotonic(), server.process
        while True:
            asked = self.page(self.site.start)
            with suppress(*NETWORK_ERRORS):
                await asyncio.wait_for(fetch(asked, server.upstream), START_SECONDS / 2)
            if 0 < asked.status < 500:
                return asked
            patience = _STARTING_SECONDS if asked.status in _STARTING else _FAILING_SECONDS
            if process.has_ended:
                raise process.failure("ended when it was asked for its first page")
            if monotonic() - began > patience and asked.status:
                fix = "Mend that, or name a page that works as `start`."
                raise process.failure(f"answers {self.site.start} with status {asked.status}", fix)
            if monotonic() - began > _STARTING_SECONDS / 3 and not asked.status:
                raise process.failure("listens, but does not answer", "Have it serve plain HTTP on {port}.")
            await asyncio.sleep(0.1)

    async def _try_localhost(self, server: AppServer) -> None:
        """An app may go only by that name."""
        server.upstream = server.upstream._replace(name="localhost")
        if _is_turned_away(await self._wait_for_page(server)):
            server.upstream = server.upstream._replace(name=HOST)


def _is_turned_away(asked: Exchange) -> bool:
    """Whether it was refused, or sent to the same page under another of the server's names."""
    return asked.status >= 400 or asked.reply_header("location") == asked.origin + asked.target
