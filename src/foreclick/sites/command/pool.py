"""Servers that are started before a fork needs them."""

import asyncio
import os
from collections.abc import Coroutine, Iterable
from dataclasses import dataclass, field
from functools import partial
from time import monotonic
from typing import Any

import psutil

from foreclick.sites.command.servers import App, AppServer, StateSnapshot

MOST_SPARES = 12
_SPARE_MEMORY, _SPARE_DISK = 2 << 30, 4 << 30
_BUSY_SPARES = 3
_IDLE_SECONDS, _TICK_SECONDS = 0.5, 0.2
_PROCESSORS = os.cpu_count() or 1


@dataclass(eq=False)
class DataVersion:
    """The states that differ only in noise. A server that started on one of them can serve them all.

    A server is never brought back to other data, since an app may keep in memory what it has written.
    """

    state: StateSnapshot
    spares: list[AppServer] = field(default_factory=list)
    starting: set[asyncio.Task[None]] = field(default_factory=set)
    waiting: int = 0  # The copies that have no server, and need one.
    used_up: int = 0  # The servers that have been written to.
    failure: Exception | None = None  # Of the latest start.


class ServerPool:
    """While a site is idle, it starts spares for the data that the next fork is likely to have.

    While it is busy, starting would slow the browser, so only data that keeps being written to gets a few.
    """

    def __init__(self, app: App, first: AppServer, state_bytes: int) -> None:
        self.first = self._likely = DataVersion(first.state, [first])
        self._app, self._versions = app, [self.first]
        room = min(_SPARE_MEMORY, psutil.virtual_memory().available // 8) // max(
            first.process.memory_bytes, 1
        )
        disk = min(_SPARE_DISK, psutil.disk_usage(str(app.workspace.path)).free // 4) // max(state_bytes, 1)
        self._most = self._ahead = max(min(MOST_SPARES, room, disk), 1)
        self._changed, self._busy_at = asyncio.Event(), monotonic()
        self.may_be_idle = True
        self._tasks: set[asyncio.Task[None]] = set()
        self._timer: asyncio.TimerHandle | None = None

    def limit(self, spares: int) -> None:
        self._most = self._ahead = min(self._most, spares)

    def start_ahead(self) -> None:
        if not self._timer:
            self._tick()

    def close(self) -> None:
        """Start no more."""
        self._versions.clear()
        if self._timer:
            self._timer.cancel()

    def note_busy(self) -> None:
        self._busy_at = monotonic()

    def note_free(self) -> None:
        """A server can be had, or shared."""
        self._changed.set()
        self._changed = asyncio.Event()

    def keep_only(self, versions: Iterable[DataVersion], likely: DataVersion) -> None:
        """Drop the spares of all other data."""
        living, self._likely = {self.first, *versions}, likely
        for version in [each for each in self._versions if each not in living]:
            self._versions.remove(version)
            if version.spares and not version.used_up:  # Whoever never forks soon gets no spares.
                self._ahead //= 2
            while version.spares:
                self.stop(version.spares.pop())
        self._versions += living.difference(self._versions)

    def take(self, version: DataVersion) -> AppServer | None:
        """Give the spare that was used last, since its caches are warm."""
        while version.spares:
            if not (server := version.spares.pop()).process.has_ended:
                return server
            self.stop(server)
        return None

    def give_back(self, version: DataVersion, server: AppServer) -> None:
        if version in self._versions:
            version.spares.insert(len(version.spares) if server.leases else 0, server)
            self.note_free()
        else:
            self.stop(server)

    def drop_used(self, version: DataVersion) -> None:
        for server in [each for each in version.spares if each.leases]:
            version.spares.remove(server)
            self.stop(server)

    def note_used_up(self, version: DataVersion) -> None:
        version.used_up += 1
        self._plan()

    async def wait(self, version: DataVersion) -> None:
        """Return when it is worth asking for a server again. Raise if one could not be started."""
        version.waiting, version.failure, self._ahead = version.waiting + 1, None, self._most
        self._versions += [version] * (version not in self._versions)
        try:
            changed = self._changed
            self._plan()
            await changed.wait()
        finally:
            version.waiting -= 1
        if version.failure and not version.spares:
            raise version.failure

    def stop(self, server: AppServer) -> None:
        self.in_background(self._app.stop(server))

    def in_background(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        self._tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(self._tasks.discard)
        return task

    def _tick(self) -> None:
        # An app may mostly wait as it starts. So while a processor is free, one more may start each time.
        self._plan(has_free_processor=psutil.cpu_percent() < 100 - 75 / _PROCESSORS)
        self._timer = asyncio.get_running_loop().call_later(_TICK_SECONDS, self._tick)

    def _plan(self, *, has_free_processor: bool = False) -> None:
        starting = sum(len(each.starting) for each in self._versions)
        limit = starting + 1 if has_free_processor else 0
        for version in sorted(self._versions, key=lambda each: (-each.waiting, each is not self._likely)):
            while len(version.spares) + len(version.starting) < version.waiting + self._reserve(version):
                if len(version.starting) < version.waiting:
                    may_start = not version.starting or starting < max(limit, _PROCESSORS)
                else:  # Nobody waits for it, so it leaves half of the processors to the browser.
                    may_start = starting < max(limit, _PROCESSORS // 2, 1) and self._has_room_for(version)
                if not may_start:
                    break
                version.starting.add(task := self.in_background(self._start(version)))
                task.add_done_callback(partial(self._note_started, version))
                starting += 1

    def _reserve(self, version: DataVersion) -> int:
        if version.failure or not self._timer:
            return 0
        is_idle = self.may_be_idle and monotonic() - self._busy_at > _IDLE_SECONDS
        if version is self._likely and is_idle:
            return max(self._ahead, min(version.used_up, self._most))
        expected = version.used_up + 1 if version is self.first else max(version.used_up - 1, 0)
        return min(expected, _BUSY_SPARES, self._most)

    def _has_room_for(self, version: DataVersion) -> bool:
        """At the limit, a spare that other data can do without gives way."""
        if sum(len(each.spares) + len(each.starting) for each in self._versions) < self._most:
            return True
        for other in self._versions:
            if other is not version and len(other.spares) > self._reserve(other):
                self.stop(other.spares.pop(0))
                return True
        return False

    async def _start(self, version: DataVersion) -> None:
        try:
            server = await self._app.start(version.state)
        except Exception as failure:
            version.failure = failure
        else:
            self.give_back(version, server)

    def _note_started(self, version: DataVersion, task: asyncio.Task[None]) -> None:
        version.starting.remove(task)
        self.note_free()
        asyncio.get_running_loop().call_later(0.01, self._plan)  # By then, those who waited have been served.
