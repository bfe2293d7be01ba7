"""Which server each copy of an app's state is given. Copies of the same data share one until they write."""

import asyncio
import secrets
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

from foreclick.core.errors import Unscored
from foreclick.sites import SHARED_COPY
from foreclick.sites.command.copy import AppKnowledge, SiteCopy
from foreclick.sites.command.exchange import Exchange
from foreclick.sites.command.history import CopyHistory
from foreclick.sites.command.memory import DoubtfulWrite
from foreclick.sites.command.pool import ServerPool
from foreclick.sites.command.servers import App, AppServer
from foreclick.sites.command.upstream import NETWORK_ERRORS, ServerAddress, fetch

_REPLY_SECONDS = 30


class SiteCopies:
    """The copies by their names. Visitors who name none share one."""

    def __init__(self, app: App, pool: ServerPool, known: AppKnowledge) -> None:
        self.first = CopyHistory(pool.first.state, pool.first)
        self._app, self._pool, self._known = app, pool, known
        self._copies = {SHARED_COPY: SiteCopy(self.first, known, pool)}
        self._survives: dict[str, bool] = {}

    def add(self, history: CopyHistory) -> str:
        self._copies[name := secrets.token_hex(8)] = SiteCopy(history, self._known, self._pool)
        self._pool.note_busy()
        self._note_versions()
        return name

    async def current(self, name: str, *, always: bool = False) -> SiteCopy:
        """Return a copy, with all that its requests have done."""
        async with (copy := self._named(name)).lock:
            await copy.catch_up(always=always)
        return copy

    def discard(self, name: str) -> None:
        if copy := self._copies.pop(name, None):
            self._pool.in_background(self._free_server(copy))

    @asynccontextmanager
    async def serving(self, name: str, exchange: Exchange) -> AsyncIterator[ServerAddress]:
        """Give the server for one request, which stays with its copy until the reply has ended."""
        self._pool.note_busy()
        try:
            async with (copy := self._named(name)).lock:
                self._named(name)  # It may have been discarded meanwhile.
                server = copy.server or copy.take(await self._lease(copy))
                await copy.begin(exchange)
            yield server.upstream
        finally:
            exchange.done.set()
            self._pool.note_busy()
            self._pool.note_free()

    async def is_whole(self, name: str) -> bool:
        """Whether its snapshot has all that its writes did, so that a new server can go on from it."""
        for doubt in self._named(name).history.doubts:
            if not doubt.page:
                return False
            if doubt.kind not in self._survives:
                self._survives[doubt.kind] = await self._try_on_new_server(doubt)
            if not self._survives[doubt.kind]:
                return False
        return True

    async def distrust(self, name: str) -> bool:
        """A server may remember what it was only asked to read, so drop those that other copies have used."""
        async with (copy := self._named(name)).lock:
            copy.has_written = True
        self._pool.drop_used(copy.history.version)
        return copy.server is not None and copy.server.leases > 1

    async def restart(self, name: str) -> None:
        async with (copy := await self.current(name, always=True)).lock:
            old = copy.server
            copy.take(await self._app.start(copy.history.state))
        if old:
            self._pool.stop(old)

    def check_shared_server(self) -> None:
        if server := self._copies[SHARED_COPY].server:
            server.process.require_running()

    def _named(self, name: str) -> SiteCopy:
        if name not in self._copies:
            raise Unscored("site", "this copy of the site has been discarded.")
        return self._copies[name]

    def _note_versions(self) -> None:
        """A copy with no server is one that forks start from, and the newest is the likeliest."""
        copies = list(self._copies.values())
        likely = next((each for each in reversed(copies) if not each.server), copies[0])
        self._pool.keep_only((each.history.version for each in copies), likely.history.version)

    async def _lease(self, copy: SiteCopy) -> AppServer:
        state, version = copy.history.state, copy.history.version
        while not (server := self._pool.take(version) or await self._borrow(copy)):
            await self._pool.wait(version)
        try:
            rested = server.state
            self._known.noise.learn_from_rest(await asyncio.to_thread(server.changes_since, rested))
            if not rested.is_same(state):
                await asyncio.to_thread(server.restore, state)
        except Exception:  # The app may lock its database. One that starts on this very state needs nothing.
            self._pool.stop(server)
            server = await self._app.start(state)
        return server

    async def _borrow(self, copy: SiteCopy) -> AppServer | None:
        """Take the server of a copy that has only read, and that gets one again when it needs it."""
        for other in list(self._copies.values()):
            if other.history.version is copy.history.version and other.can_share and not other.lock.locked():
                async with other.lock:
                    await other.catch_up()
                    if other.can_share:
                        server, other.server = other.server, None
                        return server
        return self._pool.take(copy.history.version)

    async def _free_server(self, copy: SiteCopy) -> None:
        async with copy.lock:
            if not copy.has_written:
                await copy.wait_for_replies()
            is_clean = False
            with suppress(Exception):
                if copy.is_answered and not copy.has_written:
                    await copy.catch_up()
                    is_clean = not copy.has_written
            if copy.server and is_clean:
                self._pool.give_back(copy.history.version, copy.server)
            elif copy.server:
                self._pool.stop(copy.server)
        self._note_versions()

    async def _try_on_new_server(self, doubt: DoubtfulWrite) -> bool:
        name = self.add(CopyHistory(doubt.state, doubt.version))

        async def ask(page: Exchange) -> str:
            async with self.serving(name, page) as server:
                return await asyncio.wait_for(fetch(page, server), _REPLY_SECONDS)

        try:
            return await doubt.survives(ask)
        except NETWORK_ERRORS:
            return False
        finally:
            self.discard(name)
