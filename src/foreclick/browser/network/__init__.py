"""Every request that could write, or leave the allowed origins, stops here first.

Signs that a site is down: a gateway's error, or a connection that is refused or dropped.
"""

import asyncio
import base64
from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum, auto
from http import HTTPStatus
from time import monotonic
from typing import TYPE_CHECKING, NamedTuple, Self
from urllib.parse import urlsplit

from foreclick.browser.cdp import Json, Refused, Session
from foreclick.core.text import clip
from foreclick.core.urls import origin_of

if TYPE_CHECKING:
    from foreclick.browser.tab import Tab

STUB_PATH = "/.foreclick-blank"
_READS = frozenset({"GET", "HEAD", "OPTIONS"})
_BEACONS = frozenset({"Ping", "CSPViolationReport"})
_PAGES_AND_DATA = ("Document", "XHR", "Fetch", "Other", *_BEACONS)
# Every other type, such as an image or a script, can only be a GET.
PATTERNS = [{"resourceType": kind} for kind in _PAGES_AND_DATA]
EVERYTHING = [{"urlPattern": "*"}]

_PAGE_HEADERS = {"Content-Type": "text/html", "Cache-Control": "no-store", "Referrer-Policy": "no-referrer"}
_OF_THE_TRANSFER = frozenset({"content-encoding", "content-length", "transfer-encoding"})
_LARGEST_RECORDED = 10_000_000
_GATEWAY_ERRORS = (502, 503, 504, *range(520, 531))  # The later ones are Cloudflare's.
_NO_CONNECTION = ("net::ERR_CONNECTION_", "net::ERR_EMPTY_RESPONSE", "net::ERR_INTERNET_DISCONNECTED")
_NEEDED = frozenset({"Document", "XHR", "Fetch", "Script"})  # A page works without a picture or a style.
_URL_CHARS = 200
_MOST_OPEN = 1000


@dataclass(frozen=True)
class PausedRequest:
    method: str
    url: str
    referrer: str
    kind: str  # Chromium's type for it.
    is_redirect: bool
    tab: "Tab | None"  # The tab that it would take to a new page.

    @property
    def has_write_method(self) -> bool:
        return self.method.upper() not in _READS

    @property
    def opens_page(self) -> bool:
        """Whether it takes a tab to a page by GET."""
        return self.tab is not None and not self.has_write_method

    @property
    def is_beacon(self) -> bool:
        return self.kind in _BEACONS

    @property
    def is_document(self) -> bool:
        return self.kind == "Document"

    @property
    def is_asset(self) -> bool:
        return self.kind not in _PAGES_AND_DATA


class StubResponse(NamedTuple):
    """An answer that is given in the site's place. `body` is in base64."""

    status: int
    headers: list[Json]
    body: str

    @classmethod
    def page(cls, html: str = "") -> Self:
        headers: list[Json] = [{"name": name, "value": value} for name, value in _PAGE_HEADERS.items()]
        source = f'<!doctype html><link rel="icon" href="data:,">{html}'
        return cls(200, headers, base64.b64encode(source.encode()).decode())


class RequestVerdict(Enum):
    SEND = auto()
    SEND_AND_RECORD = auto()
    HOLD = auto()


class RequestPolicy:
    """What a profile's requests are put to. This one, for a profile that nobody is using, lets none pass."""

    read_only = True
    moves = 0  # How many actions have begun.

    async def judge(self, request: PausedRequest) -> RequestVerdict | StubResponse:
        return RequestVerdict.HOLD

    def answer(self, kind: str, text: str) -> str | None:
        """What to answer a dialog with, or None to dismiss it. `text` is what it asks."""
        return ""

    def knows(self, frame: str) -> bool:
        """Whether a tab or frame that has closed was this guard's."""
        return False

    def note_closed(self, frames: Iterable[str]) -> None: ...

    def note_reply(self, request: PausedRequest, reply: StubResponse | None) -> None:
        """The site has answered a request that was to be recorded, or has failed to."""

    def note_message(self) -> None:
        """A WebSocket has sent one."""

    def note_held_message(self, url: str) -> None: ...

    def note_arrival(self, tab: "Tab") -> None: ...

    def note_outage(self, url: str, sign: str, *, is_page: bool) -> None:
        """A request has shown that its server is down. `sign` says how, as in "answered 502"."""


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


def read_request(paused: Json, tab: "Tab | None") -> PausedRequest:
    sent, kind = paused["request"], paused["resourceType"]
    navigates = tab is not None and kind == "Document" and paused["frameId"] == tab.id
    return PausedRequest(
        sent["method"],
        sent["url"] + sent.get("urlFragment", ""),
        sent["headers"].get("Referer", ""),
        kind,
        "redirectedRequestId" in paused,
        tab if navigates else None,
    )


async def decide(session: Session, paused: Json, request: PausedRequest, guard: RequestPolicy) -> None:
    identifier = paused["requestId"]
    if "responseStatusCode" in paused or "responseErrorReason" in paused:
        guard.note_reply(request, await _read_reply(session, paused) if request.tab else None)
        session.send("Fetch.continueRequest", requestId=identifier)
        return
    match await _verdict(request, guard):
        case StubResponse(status, headers, body):
            session.send(
                "Fetch.fulfillRequest",
                requestId=identifier,
                responseCode=status,
                responseHeaders=headers,
                body=body,
            )
        case RequestVerdict.SEND:
            session.send("Fetch.continueRequest", requestId=identifier)
        case RequestVerdict.SEND_AND_RECORD:
            session.send("Fetch.continueRequest", requestId=identifier, interceptResponse=True)
        case RequestVerdict.HOLD:
            # An aborted navigation leaves the page as it was. Any other reason would show an error page.
            session.send("Fetch.failRequest", requestId=identifier, errorReason="Aborted")
            if request.tab:
                request.tab.abandon_navigation()


async def _verdict(request: PausedRequest, guard: RequestPolicy) -> RequestVerdict | StubResponse:
    if request.tab and request.url == request.tab.profile.stub:
        return StubResponse.page()
    if request.tab:
        request.tab.began_request()
    if request.kind == "Other" and urlsplit(request.url).path.endswith("/favicon.ico"):
        return RequestVerdict.HOLD
    return await guard.judge(request)


async def _read_reply(session: Session, paused: Json) -> StubResponse | None:
    """A redirect or a page. A download is not kept."""
    status, given = paused.get("responseStatusCode", 0), paused.get("responseHeaders", [])
    named = {each["name"].lower(): each["value"] for each in given}
    headers = [each for each in given if each["name"].lower() not in _OF_THE_TRANSFER]
    if "location" in named or status == 204:
        return StubResponse(status, headers, "")
    is_text = named.get("content-type", "").startswith(("text/html", "text/plain", "application/json"))
    length = named.get("content-length", "")
    if (
        not is_text
        or "content-disposition" in named
        or (length.isdigit() and int(length) > _LARGEST_RECORDED)
    ):
        return None
    try:
        found = await session.send("Fetch.getResponseBody", requestId=paused["requestId"])
    except Refused:
        return None
    body = found["body"] if found["base64Encoded"] else base64.b64encode(found["body"].encode()).decode()
    return StubResponse(status, headers, body)


class Outages:
    """One tab's. `shown` is the sign that its document is an error page, if it is one."""

    def __init__(self, top_frame: str) -> None:
        self.shown = ""
        self._top_frame = top_frame
        self._open: dict[str, tuple[str, bool]] = {}  # By request: its address, and whether it is the page.

    def hear(self, event: str, details: Json, guard: "RequestPolicy") -> None:
        request = details.get("requestId", "")
        if event == "requestWillBeSent" and details.get("type") in _NEEDED:
            is_page = details["type"] == "Document" and details.get("frameId") == self._top_frame
            if is_page or len(self._open) < _MOST_OPEN:
                self._open[request] = details["request"]["url"].partition("?")[0][: 2 * _URL_CHARS], is_page
        elif event in ("responseReceived", "loadingFailed") and request in self._open:
            url, is_page = self._open.pop(request)
            status, error = details.get("response", {}).get("status"), details.get("errorText", "")
            is_broken_start = (
                is_page and not guard.moves and (status or 0) >= HTTPStatus.INTERNAL_SERVER_ERROR
            )
            sign = f"answered {status}" if status in _GATEWAY_ERRORS or is_broken_start else ""
            sign = f"could not be reached ({error})" if error.startswith(_NO_CONNECTION) else sign
            if is_page and (sign or status):
                self.shown = sign and describe_outage(url, sign)
            if sign:
                guard.note_outage(url, sign, is_page=is_page)


def describe_outage(url: str, sign: str) -> str:
    """Name the address without its query, which may hold a token."""
    return f"{clip(origin_of(url) + urlsplit(url).path, _URL_CHARS)} {sign}"
