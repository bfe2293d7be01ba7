"""The moments from which a fork can start, so that it need not replay a whole episode."""

import asyncio
from dataclasses import dataclass, field
from urllib.parse import urldefrag

from foreclick.browser.actions.pointer import Point
from foreclick.browser.cdp import Json
from foreclick.browser.cdp.frames import Frame, Partition
from foreclick.browser.forking.servers import Server
from foreclick.browser.network import RequestVerdict, StubResponse
from foreclick.browser.observation.view import View
from foreclick.browser.profile import Profile
from foreclick.browser.scripts import DATABASES, WATCHER, call, script
from foreclick.browser.settle import ask
from foreclick.browser.tab import Tab
from foreclick.core.actions import Action
from foreclick.core.urls import origin_of

_CLICKS = ("click", "dblclick")
_FIELDS = ("textbox", "searchbox", "combobox", "spinbutton")
_AS_LOADED = f"({{...{WATCHER}?.storage, scroll: [scrollX, scrollY]}})"
AS_NOW = call(script("route"))


@dataclass
class RestorePoint:
    """How things stood when a document was fetched by GET. Fetching it again from there gives it again.

    A single-page app fetches none. It shows a route, which is a state that loading its address should give.
    """

    tab: Tab
    url: str
    referrer: str
    cookies: asyncio.Future[Json]
    mark: object  # The server's state.
    action_count: int  # How many actions had begun.
    wrote: bool  # Some earlier request did.
    is_alone: bool  # No other tab was open.
    had_worker: bool
    is_route: bool = False
    written_since: bool = False
    # Kept after a write, when a page often has a message that the site shows only once.
    reply: StubResponse | None = None
    document: Frame | None = None
    storage: Json = field(default_factory=dict)
    pointer: Point = field(default=Point(0, 0))
    zoom: float = 1

    @property
    def partition(self) -> Partition:
        return (origin_of(self.url),)


class RestorePoints:
    """The latest restore point of a visit, and the one on its way. It owns the marks in `marks`."""

    def __init__(self, server: Server, profile: Profile, first_mark: object) -> None:
        self.current: RestorePoint | None = None
        self.pending: RestorePoint | None = None
        self.marks = [first_mark]
        self.is_at_route = False  # The last action led to a route, in a document that has written.
        self.recording: RestorePoint | None = None  # The one whose reply is awaited.
        self.reply: StubResponse | None = None  # For the first page, in place of the site's.
        self._follows_write = False  # The next page to arrive does.
        self._arrived: RestorePoint | None = None
        self._acted_at = ""  # The address at which the last action began.
        self._wrote_at = ""  # The same for the last write, if its document is still there.
        self._wrote_in = 0  # The number of that action.
        self._has_unseen_state = False
        self._server, self._profile = server, profile

    def make(self, tab: Tab, url: str, referrer: str, mark: object, wrote: bool) -> RestorePoint | None:
        """Note how things stand. The cookies are asked for ahead of any request, so none need wait."""
        profile = self._profile
        if tab.pointer.held or tab.keyboard.held or profile.is_borrowed:
            return None
        cookies, count = profile.send("Storage.getCookies"), profile.policy.action_count
        is_alone, had_worker = profile.tabs == [tab], profile.workers.has_service_worker
        return RestorePoint(
            tab, url, referrer, cookies, mark, count, wrote, is_alone, had_worker, zoom=tab.zoom
        )

    def note_action(self) -> None:
        self._acted_at = self._profile.tab.url

    def note_effect(self, action: Action, before: View, after: View) -> None:
        """What a click did that shows nowhere may be only in memory, which no route brings back."""
        if action.name in _CLICKS and self._wrote_in != self._profile.policy.action_count:
            line = before.line_of(action.target)
            is_field = line is not None and before.lines[line].role in _FIELDS
            is_same_page = before.lines[0].frame is after.lines[0].frame
            self._has_unseen_state |= is_same_page and not is_field and before.equals_apart_from_focus(after)

    def note_arrival(self, tab: Tab) -> None:
        self._acted_at, self._wrote_at, self._has_unseen_state = "", "", False
        self._follows_write = False
        if (point := self.pending) and point.tab is tab:
            self.pending = self._arrived = None
            if urldefrag(point.url).url == urldefrag(tab.url).url and not tab.unreachable:
                point.url, point.document, self._arrived = tab.url, tab.top, point
                self._acted_at = tab.url
                self._wrote_at = tab.url if point.written_since else ""

    def keep_reply(self) -> RequestVerdict | StubResponse:
        """Decide on the request of the pending point, which only reads."""
        if self.pending and (reply := self.reply):
            self.pending.reply, self.reply = reply, None
            return reply
        self.recording = self.pending if self._follows_write else None
        return RequestVerdict.SEND_AND_RECORD if self.recording else RequestVerdict.SEND

    def note_reply(self, reply: StubResponse | None) -> None:
        self._follows_write = reply is not None
        if self.recording and reply:  # It lacks the cookies that it has just set.
            self.recording.reply, self.recording.cookies = reply, self._profile.send("Storage.getCookies")

    def note_write(self, is_incidental: bool) -> None:
        """An incidental one leaves the points as they are, since a replay can do without sending it."""
        self._follows_write = True
        if is_incidental:
            return
        self._wrote_at, self._wrote_in = self._acted_at, self._profile.policy.action_count
        for point in filter(None, (self.current, self._arrived, self.pending)):
            point.written_since = True

    async def note_rest(self) -> None:
        """Complete the point that the page has come to, if any. Until there is one, the last one serves."""
        profile = self._profile
        point, self._arrived = self._arrived, None
        is_shown = point and point.tab in profile.tabs and point.document is point.tab.top
        if point and is_shown and (point.is_alone or profile.tabs == [point.tab]):
            await self._complete(point, _AS_LOADED)
        self.is_at_route = (
            not self._server.forks_may_write
            and not self._has_unseen_state
            and len(profile.tabs) == 1
            and bool(self._wrote_at)
            and profile.tab.url not in (self._wrote_at, self._acted_at)
        )
        if self.is_at_route and (not self.current or self.current.written_since) and (point := self.route()):
            await self._complete(point, f"{DATABASES}?.keepAgain(), {AS_NOW}")

    def route(self) -> RestorePoint | None:
        """Make a point of the present moment."""
        tab = self._profile.tab
        if point := self.make(tab, tab.url, "", self.marks[0], wrote=True):
            point.is_route, point.document, point.pointer = True, tab.top, tab.pointer.at
        return point

    async def discard_unused(self) -> None:
        """Let the server drop the copies that no fork can start from any more."""
        needed = [self.marks[0], *(each.mark for each in (self.current, self._arrived, self.pending) if each)]
        for mark in [each for each in self.marks if each not in needed]:
            self.marks.remove(mark)
            await self._server.discard(mark)

    async def close(self) -> None:
        while self.marks:
            await self._server.discard(self.marks.pop())

    async def _complete(self, point: RestorePoint, question: str) -> None:
        point.storage, point.pointer = await ask(point.tab.top, question) or {}, point.tab.pointer.at
        if "local" in point.storage:
            self.current = point
