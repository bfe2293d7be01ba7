"""The one resolver from a name or a folder to a site that Foreclick starts itself."""

import asyncio
import secrets
import threading
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Protocol, Self

from foreclick.arena.catalogue import EPOCH, SITES, site_entry, site_in
from foreclick.arena.host.process import AppProcess
from foreclick.core.protocols import Site
from foreclick.core.tasks import Change, Event
from foreclick.core.text import digest
from foreclick.environment.miniwob import MiniWobPages
from foreclick.sites.mirror.folder import PLACE, is_mirror
from foreclick.sites.mirror.server import MirrorServer

# A busy machine can take longer than the usual cap to load a page.
_REPEATABLE = {"seed": 0, "clock": EPOCH, "settle_seconds": 10}


class SiteKind(Protocol):
    """One kind of site. An object starts those that are asked for, on any thread, and stops them all."""

    @staticmethod
    def has(place: str) -> bool:
        """Return whether the place, such as "shop/basket/", is on a site of this kind."""

    def url(self, place: str, port: int = 0) -> str:
        """Start the place's site if need be, and return the place's address."""

    def place(self, url: str) -> str | None:
        """Return the place of an address, or None if no running site of this kind serves it."""

    def options(self, places: Sequence[str], seed: int) -> dict[str, Any]:
        """Return the browser's options: `url`, `allow` and, if the server forks, a `LocalSite` as `site`."""

    def close(self) -> None: ...


class LocalSite(Site, Protocol):
    """A site that forks, and tells checks what happened in a copy."""

    async def changes(self, copy: str) -> tuple[Change, ...]:
        """Return the rows that differ from the first state's.

        Args:
            copy: The name that `fork` gave it.
        """

    async def events(self, copy: str) -> list[Event]:
        """Return what the copy's requests have meant since this was last asked.

        Args:
            copy: The name that `fork` gave it.
        """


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


class ArenaApps:
    """The arena's running apps. One that has died is started again for the next episode."""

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
        return {"url": first, "allow": others, "site": self.site(*filter(self.has, places)), **_REPEATABLE}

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


class Mirrors:
    """The running mirrors, by their folders."""

    def __init__(self) -> None:
        self.servers: dict[Path, MirrorServer] = {}
        self._starting = threading.Lock()

    @staticmethod
    def has(place: str) -> bool:
        return is_mirror(place)

    def url(self, place: str, port: int = 0) -> str:
        return (server := self._server(place, port)).origin + server.manifest.home

    def place(self, url: str) -> str | None:
        origins = (server.origin for server in list(self.servers.values()))
        return next((PLACE + url.removeprefix(at) for at in origins if url.startswith(f"{at}/")), None)

    def options(self, places: Sequence[str], seed: int) -> dict[str, Any]:
        server, url = self._server(places[0]), self.url(places[0])
        return _REPEATABLE | {
            "url": url,
            "allow": places[1:],
            "site": server,
            "clock": server.manifest.captured_at,
        }

    def close(self) -> None:
        while self.servers:
            self.servers.popitem()[1].close()

    def _server(self, folder: str, port: int = 0) -> MirrorServer:
        with self._starting:
            if (key := Path(folder).expanduser().resolve()) not in self.servers:
                self.servers[key] = MirrorServer(key, port)
            return self.servers[key]


KINDS: tuple[type[SiteKind], ...] = (
    ArenaApps,
    MiniWobPages,
    Mirrors,
)  # The first that has a place serves it.


def is_local(place: str) -> bool:
    """Return whether Foreclick starts this place's site, so that an episode there changes nothing else."""
    return any(kind.has(place) for kind in KINDS)


class Arena:
    """The sites that Foreclick starts: the arena's apps, mirrors and MiniWoB++.

    Each starts when it is first asked for, and all stop at the end of the `with` block. Any thread may call.
    """

    def __init__(self) -> None:
        self._kinds: dict[type, Any] = {kind: kind() for kind in KINDS}
        self._apps: ArenaApps = self._kinds[ArenaApps]
        self._mirrors: Mirrors = self._kinds[Mirrors]
        self._closed = threading.Event()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Stop every site."""
        self._closed.set()
        for kind in self._kinds.values():
            kind.close()

    def wait(self) -> None:
        """Block until the sites are closed.

        Raises:
            Unscored: An app has stopped.
        """
        while not self._closed.wait(1):
            for process in list(self._apps.processes.values()):
                process.ask("answer")

    def url(self, place: str, *, port: int = 0) -> str:
        """Return the address at which a place is served, and start its site if need be.

        Args:
            place: A site with or without a path, as in "shop/basket/", or a mirror's folder.
            port: The port on which the site starts. With 0 it takes a free one.
        """
        return kind_of(self, place).url(place, port)

    def place(self, url: str) -> str:
        """Return the place of an address, which is the same on any port.

        Args:
            url: Any address. One that is not served here is returned as it is.
        """
        return next(filter(None, (kind.place(url) for kind in self._kinds.values())), url)

    def site(self, *places: str) -> LocalSite:
        """Return the apps behind some places as one site, so that they fork together.

        Args:
            places: Places on the arena's apps.
        """
        return self._apps.site(*places)

    def options(self, places: Sequence[str], seed: int = 0) -> dict[str, Any]:
        """Return the options with which `browse` opens a repeatable page.

        Args:
            places: The first is opened, and the others may be visited.
            seed: The problem to draw, on a site that draws one.
        """
        return kind_of(self, *places).options(places, seed)

    def misses(self) -> Counter[str]:
        """Count the requests that the mirrors have answered with "not captured"."""
        return sum((each.misses for each in self._mirrors.servers.values()), Counter[str]())


def kind_of(arena: Arena, *places: str) -> SiteKind:
    """Return the kind of the first local place. With none it is the arena's, whose error lists its sites."""
    kinds: list[SiteKind] = list(arena._kinds.values())
    return next((kind for place in places for kind in kinds if kind.has(place)), arena._apps)
