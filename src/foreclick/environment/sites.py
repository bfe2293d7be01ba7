"""The one resolver from a name or a folder to a site that Foreclick starts itself."""

import threading
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Protocol, Self

from foreclick.arena.catalogue import site_in
from foreclick.arena.host.process import ArenaApps
from foreclick.cluster.bundle import FileBundle
from foreclick.core.errors import ForeclickError
from foreclick.core.protocols import Site
from foreclick.core.tasks import Change, Event
from foreclick.environment.apps import OwnApps
from foreclick.environment.miniwob import MiniWobPages
from foreclick.sites.mirror.folder import MANIFEST, RULES, is_mirror
from foreclick.sites.mirror.server import Mirrors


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


# The first kind that has a place serves it.
KINDS: tuple[type[SiteKind], ...] = (OwnApps, ArenaApps, MiniWobPages, Mirrors)


def is_local(place: str) -> bool:
    """Return whether Foreclick starts this place's site, so that an episode there changes nothing else."""
    return any(kind.has(place) for kind in KINDS)


class Arena:
    """The sites that Foreclick starts: the arena's apps, your own apps, mirrors and MiniWoB++.

    Each starts when it is first asked for, and all stop at the end of the `with` block. Any thread may call.
    """

    def __init__(self) -> None:
        self._kinds: dict[type, Any] = {kind: kind() for kind in KINDS}
        self._apps: ArenaApps = self._kinds[ArenaApps]
        self._mirrors: Mirrors = self._kinds[Mirrors]
        self._own: OwnApps = self._kinds[OwnApps]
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
            for site in list(self._own.sites.values()):
                site.check_running()

    def url(self, place: str, *, port: int = 0) -> str:
        """Return the address at which a place is served, and start its site if need be.

        Args:
            place: A site with or without a path, as in "shop/basket/", a `site.toml`, or a mirror's folder.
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


def pack_place(place: str, bundle: FileBundle) -> str:
    """Add to the bundle only what serves a mirror, and return the name of the place on a worker."""
    if OwnApps.has(place):
        raise ForeclickError(
            f"{place} starts a program of this machine, so it runs here. Leave out --cluster."
        )
    if site_in(place) or not is_mirror(place):
        return place
    bundle.carry(Path(place, RULES).parent)
    return bundle.carry(Path(place, MANIFEST)).removesuffix(f"/{MANIFEST}")


def unpack_place(place: str) -> str:
    """Resolve on a worker what `pack_place` returned."""
    return str(Path(place).resolve()) if not site_in(place) and is_mirror(place) else place
