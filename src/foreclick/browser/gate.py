"""Every request that could write, or leave the allowed origins, stops here first."""

import asyncio
import base64
from dataclasses import dataclass
from time import monotonic
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from foreclick.browser.devtools import Json, Session

if TYPE_CHECKING:
    from foreclick.browser.tab import Tab

STUB_PATH = "/.foreclick-blank"
_READS = frozenset({"GET", "HEAD", "OPTIONS"})
_BEACONS = frozenset({"Ping", "CSPViolationReport"})
# Every other type, such as an image or a script, can only be a GET.
PATTERNS = [{"resourceType": kind} for kind in ("Document", "XHR", "Fetch", "Other", *_BEACONS)]

_STUB_HEADERS = {"Content-Type": "text/html", "Cache-Control": "no-store", "Referrer-Policy": "no-referrer"}
_STUB = base64.b64encode(b'<!doctype html><link rel="icon" href="data:,">').decode()


@dataclass(frozen=True)
class Request:
    method: str
    url: str
    referrer: str
    is_beacon: bool
    tab: "Tab | None"  # The tab that it would take to a new page.

    @property
    def writes(self) -> bool:
        return self.method.upper() not in _READS


class Guard:
    """What a profile's requests are put to. This one, for a profile that nobody is using, lets none pass."""

    in_use = False
    read_only = True

    async def admits(self, request: Request) -> bool:
        return False

    def note_write(self) -> None: ...

    def note_blocked(self, method: str, url: str) -> None: ...

    def note_arrival(self, tab: "Tab") -> None: ...


class RateLimit:
    def __init__(self, per_second: float | None) -> None:
        self._gap = 1 / per_second if per_second else 0.0
        self._lock = asyncio.Lock()
        self._last = 0.0

    async def wait(self) -> None:
        if self._gap:
            async with self._lock:
                await asyncio.sleep(self._last + self._gap - monotonic())
                self._last = monotonic()


def read_request(paused: Json, tab: "Tab | None") -> Request:
    sent, kind = paused["request"], paused["resourceType"]
    navigates = tab is not None and kind == "Document" and paused["frameId"] == tab.id
    return Request(
        sent["method"],
        sent["url"] + sent.get("urlFragment", ""),
        sent["headers"].get("Referer", ""),
        kind in _BEACONS,
        tab if navigates else None,
    )


async def decide(session: Session, paused: Json, request: Request, guard: Guard) -> None:
    identifier, path = paused["requestId"], urlsplit(request.url).path
    if request.tab and request.url == request.tab.profile.stub:
        headers = [{"name": name, "value": value} for name, value in _STUB_HEADERS.items()]
        session.send(
            "Fetch.fulfillRequest",
            requestId=identifier,
            responseCode=200,
            responseHeaders=headers,
            body=_STUB,
        )
        return
    if request.tab:
        request.tab.began_request()
    is_icon = paused["resourceType"] == "Other" and path.endswith("/favicon.ico")
    if not is_icon and await guard.admits(request):
        session.send("Fetch.continueRequest", requestId=identifier)
        return
    # An aborted navigation leaves the page as it was. Any other reason would show an error page.
    session.send("Fetch.failRequest", requestId=identifier, errorReason="Aborted")
    if request.tab:
        request.tab.abandon_navigation()
