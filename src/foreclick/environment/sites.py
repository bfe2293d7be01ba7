"""The arena's sites and mirrors, started on demand and stopped with their owner."""

import asyncio
import secrets
import threading
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Self

from foreclick.arena.catalogue import EPOCH, SITES, site_entry, site_in
from foreclick.arena.host.process import AppProcess
from foreclick.core.tasks import Change, Event
from foreclick.core.text import digest
from foreclick.sites.mirror.folder import PLACE, is_mirror
from foreclick.sites.mirror.server import MirrorServer

# A busy machine can take longer than the usual cap to load a page.
_REPEATABLE = {"seed": 0, "clock": EPOCH, "settle_seconds": 10}


class Arena:
    """A site that has died is started again for the next episode. Any thread may call."""

    def __init__(self) -> None:
        self._processes: dict[str, AppProcess] = {}
        self._mirrors: dict[Path, MirrorServer] = {}
        self._starting: dict[str, threading.Lock] = defaultdict(threading.Lock)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        while self._processes:
            self._processes.popitem()[1].close()
        while self._mirrors:
            self._mirrors.popitem()[1].close()

    def wait(self) -> None:
        """For as long as the sites run. One that stops raises `Unscored`."""
        while self._processes or self._mirrors:
            time.sleep(1)
            for process in list(self._processes.values()):
                process.ask("answer")

    def url(self, place: str, *, port: int = 0) -> str:
        """Where "shop" or "shop/basket/" is served. The first call for a site starts it, on `port`."""
        if not site_in(place) and is_mirror(place):
            return (server := self._mirror(place, port)).origin + server.manifest.home
        site, slash, path = place.partition("/")
        return self._process(site, port).origins[site] + (slash + path or SITES[site].home)

    def place(self, url: str) -> str:
        """The reverse of `url`, which holds on any port. Any other address is returned as it is."""
        for process in list(self._processes.values()):
            for site, origin in process.origins.items():
                if url.startswith(f"{origin}/"):
                    return site + url.removeprefix(origin)
        for server in list(self._mirrors.values()):
            if url.startswith(f"{server.origin}/"):
                return PLACE + url.removeprefix(server.origin)
        return url

    def site(self, *places: str) -> "ArenaSite":
        """The servers behind these places as one `Site`, so that they fork together."""
        processes = (self._process(place.partition("/")[0]) for place in places)
        return ArenaSite(list(dict.fromkeys(processes)))

    def options(self, places: Sequence[str]) -> dict[str, Any]:
        """For `browse`: a repeatable episode that starts at the first place, and may visit the others."""
        if not site_in(places[0]) and is_mirror(places[0]):
            server, url = self._mirror(places[0]), self.url(places[0])
            return {
                **_REPEATABLE,
                "url": url,
                "allow": places[1:],
                "site": server,
                "clock": server.manifest.captured_at,
            }
        ours = [place for place in places if site_in(place)]
        first, *others = (self.url(place) if place in ours else place for place in places)
        return {"url": first, "allow": others, "site": self.site(*ours), **_REPEATABLE}

    def _mirror(self, folder: str | Path, port: int = 0) -> MirrorServer:
        with self._starting[PLACE]:
            if (key := Path(folder).expanduser().resolve()) not in self._mirrors:
                self._mirrors[key] = MirrorServer(key, port)
            return self._mirrors[key]

    def misses(self) -> Counter[str]:
        """What the mirrors have answered with "not captured"."""
        return sum((each.misses for each in self._mirrors.values()), Counter[str]())

    def _process(self, site: str, port: int = 0) -> AppProcess:
        app = site_entry(site).app
        with self._starting[app]:
            if app in self._processes and not self._processes[app].is_alive:
                self._processes.pop(app).close()
            if app not in self._processes:
                self._processes[app] = AppProcess(site, port)
            return self._processes[app]


class ArenaSite:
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
        """The counted rows that differ from the seed's."""
        return tuple(Change(**change) for each in await self._ask("changes", copy) for change in each)

    async def events(self, copy: str) -> list[Event]:
        """What its requests have meant since this was last asked."""
        return [Event(**event) for each in await self._ask("events", copy) for event in each]

    async def _ask(self, *command: str | None) -> list[Any]:
        return [await asyncio.to_thread(process.ask, *command) for process in self._processes]
