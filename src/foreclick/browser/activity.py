"""What a profile's tabs have under way, and what they did since the last action."""

import asyncio
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from time import monotonic

from foreclick.browser.cdp import Json
from foreclick.browser.scripts import BACKGROUND
from foreclick.core.data_changes import Changes
from foreclick.core.types import Dialog

# Chromium announces a navigation, pop-up or download before it starts, and is silent if it never does.
_GRACE_SECONDS = 3.0
# Streams and beacons end late or never. A document is waited for as a navigation.
_UNAWAITED = frozenset(
    {"Media", "EventSource", "Ping", "CSPViolationReport", "Document", "Other", "Prefetch"}
)
_REPEATS_OF_A_POLL = 3
EVENTS_KEPT = 20


@dataclass
class PageEvents:
    """What an observation reports of the last action, apart from the page itself."""

    errors: list[str] = field(default_factory=list)
    dialogs: list[Dialog] = field(default_factory=list)
    downloads: list[str] = field(default_factory=list)
    blocked: list[str] = field(default_factory=list)
    messages: list[str] = field(default_factory=list)  # Those that had gone again when the step ended.
    settled: str = ""
    changes: Changes = field(default_factory=Changes)

    def add(self, later: "PageEvents") -> None:
        self.dialogs = [*self.dialogs, *later.dialogs][-EVENTS_KEPT:]
        self.downloads = [*self.downloads, *later.downloads][-EVENTS_KEPT:]
        self.blocked = list(dict.fromkeys((*self.blocked, *later.blocked)))[-EVENTS_KEPT:]


class Activity:
    """Lets a step wait for events. `count` rises with each one that could change a page."""

    def __init__(self) -> None:
        self.count = 0
        self._expected: dict[str, float] = {}
        self._changed = asyncio.Event()

    def note(self) -> None:
        self.count += 1
        self._changed.set()

    def expect(self, what: str) -> None:
        self._expected[what] = monotonic() + _GRACE_SECONDS
        self.note()

    def arrived(self, what: str) -> None:
        self._expected.pop(what, None)
        self.note()

    @property
    def expecting(self) -> bool:
        self._expected = {what: until for what, until in self._expected.items() if until > monotonic()}
        return bool(self._expected)

    async def change(self, deadline: float | None = None) -> None:
        """Wait for the next event, for an expectation to lapse, or for the deadline."""
        now, limits = monotonic(), [*self._expected.values(), deadline or 0]
        self._changed.clear()
        with suppress(TimeoutError):
            async with asyncio.timeout(min((limit - now for limit in limits if limit > now), default=None)):
                await self._changed.wait()


@dataclass(frozen=True)
class _PendingRequest:
    frame: str
    path: str


class Traffic:
    """A tab's open requests. Only this step's are waited for, and no poll that outlasted the cap."""

    def __init__(self, activity: Activity) -> None:
        self._activity = activity
        self._open: dict[str, _PendingRequest] = {}
        self._awaited: set[str] = set()
        self._polls: set[str] = set()
        self._sent: Counter[str] = Counter()
        self.methods: set[str] = set()  # Of what scripts have sent in this step, awaited or not.
        self.progressed_at = 0.0  # When a step's first request for an address last began or ended.

    @property
    def busy(self) -> bool:
        return bool(self._awaited)

    def begin_step(self) -> None:
        self._polls &= {request.path for request in self._open.values()}
        self._awaited.clear()
        self._sent.clear()
        self.methods.clear()

    def sent(self, details: Json) -> None:
        callers = details["initiator"].get("stack", {}).get("callFrames", ())
        if any(caller["functionName"] == BACKGROUND for caller in callers):
            return
        if details.get("type") in ("XHR", "Fetch", "Ping", "Document"):
            self.methods.add(details["request"]["method"])
        # A worker's script has no loader, and its end is reported to the worker alone.
        if details.get("type") in _UNAWAITED or not details["loaderId"]:
            return
        path = details["request"]["url"][:500].partition("?")[0]
        self._open[details["requestId"]] = _PendingRequest(details.get("frameId", ""), path)
        self._sent[path] += 1
        if self._sent[path] == 1:
            self.progressed_at = monotonic()
        if path not in self._polls:
            self._awaited.add(details["requestId"])
            self._activity.note()

    def ended(self, identifier: str) -> None:
        request = self._open.pop(identifier, None)
        if identifier in self._awaited:
            if request and self._sent[request.path] == 1:
                self.progressed_at = monotonic()
            self._awaited.remove(identifier)
            self._activity.note()

    def forget(self, frame: str) -> None:
        for identifier in [key for key, request in self._open.items() if request.frame == frame]:
            self.ended(identifier)

    def give_up(self) -> None:
        self._polls |= {request.path for request in self._open.values()}
        self._polls |= {path for path, count in self._sent.items() if count >= _REPEATS_OF_A_POLL}
        self._awaited.clear()
