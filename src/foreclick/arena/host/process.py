"""The owner's side of the apps' processes: starting them, and sending them commands."""

import asyncio
import json
import secrets
import subprocess
import tempfile
import threading
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from foreclick.arena.catalogue import EPOCH, SITES, site_entry, site_in
from foreclick.arena.host.seeds import last_error, seed_folder, start_host
from foreclick.core.errors import Unscored
from foreclick.core.loopback import HOST, listen
from foreclick.core.tasks import Change, Event
from foreclick.core.text import digest
from foreclick.sites import REPEATABLE

_STOP_SECONDS = 5


class AppProcess:
    """The process that serves `site`, on `port` if one is given, and the other sites of the same app."""

    def __init__(self, site: str, port: int = 0) -> None:
        folder, self._app = seed_folder(site), SITES[site].app
        self._lock, self._failed = threading.Lock(), False
        with ExitStack() as stack:
            listeners = {
                name: stack.enter_context(listen(HOST, port if name == site else 0))
                for name, entry in SITES.items()
                if entry.app == self._app
            }
            self.origins = {name: f"http://{HOST}:{s.getsockname()[1]}" for name, s in listeners.items()}
            errors = stack.enter_context(
                tempfile.NamedTemporaryFile(prefix=f"foreclick-{self._app}-", suffix=".log", delete=False)
            )
            self.log = Path(errors.name)
            numbers = {name: listener.fileno() for name, listener in listeners.items()}
            self._process = start_host(
                "serve", self._app, folder, json.dumps(numbers), errors=errors, sockets=[*numbers.values()]
            )
        self.ask("answer")

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    def ask(self, *command: str | None) -> Any:
        assert self._process.stdin and self._process.stdout
        with self._lock, suppress(OSError, ValueError):
            print(json.dumps(command), file=self._process.stdin, flush=True)
            if "problem" in (reply := json.loads(self._process.stdout.readline())):
                raise Unscored("site", f"{self._app} refused, because {reply['problem']}")
            return reply["result"]
        self._failed = True
        raise Unscored("site", f"{self._app} has stopped: {last_error(self.log)}.")

    def close(self) -> None:
        try:
            self._process.communicate(timeout=_STOP_SECONDS)
        except (subprocess.TimeoutExpired, OSError, ValueError):
            self._process.kill()
            self._process.wait()
        if not self._failed:
            self.log.unlink(missing_ok=True)


class ArenaSite:
    """Some apps as one `LocalSite`, so that they fork together."""

    has_fixed_assets = True  # So the browser may keep its cache between episodes.

    def __init__(self, processes: Iterable[AppProcess]) -> None:
        self._processes = processes

    async def fork(self, copy: str | None) -> str:
        name = secrets.token_hex(8)
        await self._ask("fork", name, copy)
        return name

    async def fingerprint(self, copy: str) -> str:
        return digest(*await self._ask("changes", copy))

    async def discard(self, copy: str) -> None:
        await self._ask("discard", copy)

    async def changes(self, copy: str) -> tuple[Change, ...]:
        return tuple(Change(**change) for each in await self._ask("changes", copy) for change in each)

    async def events(self, copy: str) -> list[Event]:
        return [Event(**event) for each in await self._ask("events", copy) for event in each]

    async def _ask(self, *command: str | None) -> list[Any]:
        return [await asyncio.to_thread(process.ask, *command) for process in self._processes]


class ArenaApps:
    """The arena's running apps, as a kind of site. One that has died restarts for the next episode."""

    def __init__(self) -> None:
        self.processes: dict[str, AppProcess] = {}
        self._starting: dict[str, threading.Lock] = defaultdict(threading.Lock)

    @staticmethod
    def has(place: str) -> bool:
        return bool(site_in(place))

    def url(self, place: str, port: int = 0) -> str:
        site, slash, path = place.partition("/")
        return self._process(site, port).origins[site] + (slash + path or SITES[site].home)

    def place(self, url: str) -> str | None:
        origins = (each for process in list(self.processes.values()) for each in process.origins.items())
        return next((site + url.removeprefix(at) for site, at in origins if url.startswith(f"{at}/")), None)

    def site(self, *places: str) -> ArenaSite:
        processes = (self._process(place.partition("/")[0]) for place in places)
        return ArenaSite(list(dict.fromkeys(processes)))

    def options(self, places: Sequence[str], seed: int) -> dict[str, Any]:
        first, *others = (self.url(place) if self.has(place) else place for place in places)
        site = self.site(*filter(self.has, places))
        return REPEATABLE | {"url": first, "allow": others, "site": site, "clock": EPOCH}

    def close(self) -> None:
        while self.processes:
            self.processes.popitem()[1].close()

    def _process(self, site: str, port: int = 0) -> AppProcess:
        app = site_entry(site).app
        with self._starting[app]:
            if app in self.processes and not self.processes[app].is_alive:
                self.processes.pop(app).close()
            if app not in self.processes:
                self.processes[app] = AppProcess(site, port)
            return self.processes[app]
