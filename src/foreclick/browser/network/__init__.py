"""Pausing requests and putting each to a policy. Every one that could write, or leave, stops here first.

This package needs only a DevTools session and a policy, so it serves any Chromium.
"""

import asyncio
import base64
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import partial
from time import monotonic
from typing import NamedTuple, Self
from urllib.parse import urlsplit

from foreclick.browser.cdp import Json, Refused, Session
from foreclick.core.text import clip
from foreclick.core.urls import SAFE_METHODS, origin_of

STUB_PATH = "/.foreclick-blank"
WEBSOCKET = "WEBSOCKET"  # The method of a message.
_BEACONS = frozenset({"Ping", "CSPViolationReport"})
_PAGES_AND_DATA = ("Document", "XHR", "Fetch", "Other", *_BEACONS)
# Every other type, such as an image or a script, can only be a GET.
PATTERNS = [{"resourceType": kind} for kind in _PAGES_AND_DATA]
EVERYTHING = [{"urlPattern": "*"}]

_PAGE_HEADERS = {"Content-Type": "text/html", "Cache-Control": "no-store", "Referrer-Policy": "no-referrer"}
_OF_THE_TRANSFER = frozenset({"content-encoding", "content-length", "transfer-encoding"})
_LARGEST_RECORDED, _LARGEST_READ = 10_000_000, 100_000
_URL_CHARS = 200


@dataclass(frozen=True)
class PausedRequest:
    method: str
    url: str
    referrer: str
    kind: str  # Chromium's type for it.
    is_redirect: bool
    tab_id: str  # Of the tab that it would take to a new page. Empty for any other request.
    is_from_worker: bool = False
    body: str = field(default="", repr=False)
    id: str = ""  # Its reply has the same.
    content_type: str = ""

    @classmethod
    def of(cls, paused: Json, *, in_top_frame: bool) -> Self:
        """Read the details of a `Fetch.requestPaused` event."""
        sent, kind = paused["request"], paused["resourceType"]
        url, referrer = sent["url"] + sent.get("urlFragment", ""), sent["headers"].get("Referer", "")
        tab_id = paused["frameId"] if in_top_frame and kind == "Document" else ""
        content_type = next(
            (text for name, text in sent["headers"].items() if name.lower() == "content-type"), ""
        )
        rest = {"body": _body_of(sent), "id": paused["requestId"], "content_type": content_type}
        return cls(sent["method"], url, referrer, kind, "redirectedRequestId" in paused, tab_id, **rest)

    @property
    def has_write_method(self) -> bool:
        return self.method.upper() not in SAFE_METHODS

    @property
    def opens_page(self) -> bool:
        """Whether it takes a tab to a page by GET."""
        return bool(self.tab_id) and not self.has_write_method

    @property
    def is_beacon(self) -> bool:
        return self.kind in _BEACONS

    @property
    def is_by_script(self) -> bool:
        return self.kind in ("XHR", "Fetch")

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
    """Decides on paused requests, and hears of WebSocket messages. This base lets nothing pass."""

    read_only = True  # Whether a new worker's WebSockets are muted.

    async def judge(self, request: PausedRequest) -> RequestVerdict | StubResponse:
        return RequestVerdict.HOLD

    @property
    def reply_seconds(self) -> float | None:
        """How long a page that is recorded may take to end. None if it must not be asked for twice."""
        return None

    def worker_prelude(self) -> str:
        """The script that a new worker runs before its own."""
        return ""

    def reads_reply(self, request: PausedRequest) -> bool:
        """Whether `note_reply` wants the reply itself, and not only to know that it has come."""
        return bool(request.tab_id)

    def note_reply(self, request: PausedRequest, reply: StubResponse | None) -> None:
        """The site has answered a request that was to be recorded, or has failed to."""

    def note_lost(self, request: PausedRequest) -> None:
        """A request was to be sent, but its page had given it up."""

    def hear_socket(self, event: str, details: Json) -> None:
        """A WebSocket has opened or closed, or has sent or received a message."""

    def answer_held_message(self, url: str, text: str | None, send: Callable[[], object]) -> Sequence[str]:
        """A muted WebSocket has a message, which `send` would send. Return the frames for it to receive."""
        return ()


class RateLimit:
    """Spaces requests out evenly. With no rate it never waits."""

    def __init__(self, per_second: float | None) -> None:
        self._gap = 1 / per_second if per_second else 0.0
        self._lock = asyncio.Lock()
        self._last = 0.0

    async def wait(self) -> None:
        if self._gap:
            async with self._lock:
                await asyncio.sleep(self._last + self._gap - monotonic())
                self._last = monotonic()


async def decide(
    session: Session, paused: Json, request: PausedRequest, policy: RequestPolicy, **changes: object
) -> bool:
    """Put a paused request, or its reply, to the policy and act on that. Return whether it was held."""
    verdict: RequestVerdict | StubResponse
    may_be_rules = policy.read_only and paused["resourceType"] == "Other" and request.method == "GET"
    if may_be_rules and is_reply(paused):
        verdict = verdict_on_reply(paused)
    elif is_reply(paused):
        verdict, reply = RequestVerdict.SEND, None
        try:
            async with asyncio.timeout(policy.reply_seconds if request.tab_id else None):
                reply = await _read_reply(session, paused) if policy.reads_reply(request) else None
        except TimeoutError:  # A body that is being read cannot be passed on, so it is asked for again.
            verdict = StubResponse(307, [{"name": "Location", "value": request.url}], "")
        policy.note_reply(request, reply)
    elif request.kind == "Other" and urlsplit(request.url).path.endswith("/favicon.ico"):
        verdict = RequestVerdict.HOLD
    else:
        verdict = await policy.judge(request)
        verdict = (
            RequestVerdict.SEND_AND_RECORD if may_be_rules and verdict is RequestVerdict.SEND else verdict
        )
    resolved = resolve(session, paused, verdict, **changes)
    if isinstance(verdict, RequestVerdict) and verdict is not RequestVerdict.HOLD and not is_reply(paused):
        resolved.add_done_callback(partial(_note_if_lost, policy, request))
    return verdict is RequestVerdict.HOLD


def resolve(
    session: Session, paused: Json, verdict: RequestVerdict | StubResponse, **changes: object
) -> asyncio.Future[Json]:
    """Send a paused request on with its `changes`, hold it back for good, or answer it."""
    send = partial(session.send, requestId=paused["requestId"])
    match verdict:
        case StubResponse(status, headers, body):
            return send("Fetch.fulfillRequest", responseCode=status, responseHeaders=headers, body=body)
        case RequestVerdict.SEND:
            return send("Fetch.continueRequest", **changes)
        case RequestVerdict.SEND_AND_RECORD:
            return send("Fetch.continueRequest", interceptResponse=True, **changes)
        case RequestVerdict.HOLD:
            # An aborted navigation leaves the page as it was. Any other reason would show an error page.
            return send("Fetch.failRequest", errorReason="Aborted")


def _note_if_lost(policy: RequestPolicy, request: PausedRequest, sent: asyncio.Future[Json]) -> None:
    if not sent.cancelled() and sent.exception():
        policy.note_lost(request)


def verdict_on_reply(paused: Json) -> RequestVerdict:
    """No interception reaches what a site's speculation rules fetch ahead, so the rules are kept out."""
    has_rules = any("speculationrules+json" in each["value"] for each in paused.get("responseHeaders", ()))
    return RequestVerdict.HOLD if has_rules else RequestVerdict.SEND


def is_reply(paused: Json) -> bool:
    return "responseStatusCode" in paused or "responseErrorReason" in paused


def short_address(url: str, start: str = "") -> str:
    """Name an address without its query, which may hold a token. On the origin of `start`, give the path."""
    parts = urlsplit(url)
    is_same_site = start and origin_of(url) == origin_of(start)
    origin = "" if is_same_site else f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}"
    return clip(origin + parts.path, _URL_CHARS)


def _body_of(sent: Json) -> str:
    """A body that has a file in it comes only in parts."""
    if "postData" in sent:
        return str(sent["postData"])
    parts = (base64.b64decode(each.get("bytes", "")) for each in sent.get("postDataEntries", ()))
    return b"".join(parts).decode(errors="replace")


async def _read_reply(session: Session, paused: Json) -> StubResponse | None:
    """Read a redirect, a page or data. A download or a stream is not kept."""
    status, given = paused.get("responseStatusCode", 0), paused.get("responseHeaders", [])
    named = {each["name"].lower(): each["value"] for each in given}
    headers = [each for each in given if each["name"].lower() not in _OF_THE_TRANSFER]
    if ("location" in named and status // 100 == 3) or status == 204:
        return StubResponse(status, headers, "")
    kind, length = named.get("content-type", ""), named.get("content-length", "")
    if paused["resourceType"] == "Document":
        is_wanted = kind.startswith(("text/html", "text/plain", "application/json"))
    elif paused["request"]["method"] == "GET":
        is_wanted = length.isdigit() and int(length) <= _LARGEST_READ
    else:
        is_wanted = length.isdigit() or kind.startswith("application/json")
    is_large = length.isdigit() and int(length) > _LARGEST_RECORDED
    if not is_wanted or is_large or "content-disposition" in named:
        return None
    try:
        found = await session.send("Fetch.getResponseBody", requestId=paused["requestId"])
    except Refused:
        return None
    body = found["body"] if found["base64Encoded"] else base64.b64encode(found["body"].encode()).decode()
    return StubResponse(status, headers, body)
