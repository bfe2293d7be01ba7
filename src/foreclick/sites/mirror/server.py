"""A mirror as a `Site`: on loopback, with a private copy of its state for each fork."""

import secrets
import threading
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from foreclick.core.tasks import Change, Event
from foreclick.core.text import clip, digest
from foreclick.sites import NAMED_COPY, REPEATABLE, SHARED_COPY, place_of
from foreclick.sites.mirror.documents import HttpReply
from foreclick.sites.mirror.folder import PLACE, is_mirror, read_manifest
from foreclick.sites.mirror.http import HttpRequest, serve_replies
from foreclick.sites.mirror.site import MirrorSite, MirrorState
from foreclick.sites.mirror.writes import AppliedWrite

STANDING_HEADER = "X-Mirror"
_MISSES_KEPT = 10_000


class MirrorServer:
    """Serves one mirror. `misses` counts the requests that were answered "not captured"."""

    has_fixed_assets = True  # So the browser may keep its cache between episodes.

    def __init__(self, folder: Path, port: int = 0) -> None:
        self.manifest, self.site = read_manifest(folder), MirrorSite(folder)
        self.misses: Counter[str] = Counter()
        self._states, self._lock = {SHARED_COPY: MirrorState()}, threading.Lock()
        self._server = serve_replies(self._respond, port)
        self.origin = self._server.origin

    def close(self) -> None:
        self._server.close()
        self.site.recorded.close()

    async def fork(self, copy: str | None) -> str:
        self._states[name := secrets.token_hex(8)] = MirrorState() if copy is None else self._states[copy]
        return name

    async def reset(self, copy: str) -> None:
        self._states[copy] = MirrorState()

    async def fingerprint(self, copy: str) -> str:
        return digest(*await self.changes(copy))

    async def discard(self, copy: str) -> None:
        self._states.pop(copy, None)

    async def changes(self, copy: str) -> tuple[Change, ...]:
        """Each write is a new row in a table that is named after its rule."""
        return tuple(Change(table=e.rule.name, before=None, after=_row(e)) for e in self._states[copy].writes)

    async def events(self, copy: str) -> list[Event]:
        return []

    def _respond(self, request: HttpRequest) -> tuple[HttpReply, Mapping[str, str]]:
        name = found[1] if (found := NAMED_COPY.search(request.headers.get("cookie", ""))) else SHARED_COPY
        with self._lock:
            if (state := self._states.get(name)) is None:
                return HttpReply(410, "text/plain", b"This copy of the site has been discarded."), {}
            reply, standing, after, headers = self.site.answer(state, request)
            if after is not state and name in self._states:
                self._states[name] = after
            asked = clip(f"{request.method} {request.address}", 2000)
            if standing == "not-captured":
                self.misses[asked if len(self.misses) < _MISSES_KEPT else "others"] += 1
        return reply, {**headers, STANDING_HEADER: standing}


def _row(written: AppliedWrite) -> dict[str, str]:
    rule, values = written
    return {name: values.get(name, "") for name in rule.columns}


class Mirrors:
    """The running mirrors, as a kind of site. A place is a mirror's folder."""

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
        return place_of(url, PLACE, origins)

    def options(self, places: Sequence[str], seed: int) -> dict[str, Any]:
        server, url = self._server(places[0]), self.url(places[0])
        clock = server.manifest.captured_at
        return REPEATABLE | {"url": url, "allow": places[1:], "site": server, "clock": clock}

    def close(self) -> None:
        while self.servers:
            self.servers.popitem()[1].close()

    def _server(self, folder: str, port: int = 0) -> MirrorServer:
        with self._starting:
            if (key := Path(folder).expanduser().resolve()) not in self.servers:
                self.servers[key] = MirrorServer(key, port)
            return self.servers[key]
