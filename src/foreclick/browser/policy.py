"""One visit's requests: which may pass, whether any wrote, and where its current document came from."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from html import escape

from foreclick.browser.actions.pointer import Point
from foreclick.browser.activity import NEWS_KEPT
from foreclick.browser.cdp import Json, unless_refused
from foreclick.browser.cdp.chromium import sandbox_refusal
from foreclick.browser.dialogs import QUESTIONS, DialogAnswers
from foreclick.browser.network import (
    PausedRequest,
    RequestPolicy,
    RequestVerdict,
    StubResponse,
    describe_outage,
)
from foreclick.browser.network.writes import Press, Purpose, acts_by_get, address_of, describe, purpose_of
from foreclick.browser.profile import Profile
from foreclick.browser.session import BrowserSession
from foreclick.browser.tab import Tab
from foreclick.core.errors import Unscored
from foreclick.core.urls import origin_of
from foreclick.safety.addresses import is_telemetry

OUTSIDE = "is outside the allowed origins"


@dataclass
class Landing:
    """How things stood when a document was fetched by GET. Fetching it again from there gives it again."""

    tab: Tab
    url: str
    referrer: str
    cookies: list[Json]
    mark: object  # The server's state.
    moves: int  # How many moves had begun.
    wrote: bool  # Some earlier request did.
    written_since: bool = False
    storage: Json = field(default_factory=dict)
    pointer: Point = field(default=Point(0, 0))


class VisitPolicy(RequestPolicy):
    def __init__(self, episode: BrowserSession, profile: Profile, mark: object, read_only: bool) -> None:
        self._episode, self._profile = episode, profile
        self.mark, self.read_only = mark, read_only
        self.answers = DialogAnswers(episode.accepts_dialogs)
        self.needed: list[str] = []  # The writes that were held back, and that the episode needed.
        self.wrote = self.has_blocked = self.in_step = False
        self.is_loading = False  # An address that the user named, or that another visit has shown.
        self.is_following = False  # It repeats another visit's moves, so no write in them is the user's.
        self.is_leaving = False
        self.moves = self.unanswered_beacons = 0
        self._acted = False  # In this document. Until then, what it sends is its own doing.
        self._press: Press | None = None  # Until it has written, or its document has gone.
        self.landing: Landing | None = None
        self._approach: Landing | None = None
        self._marks = [mark]  # All that are ours to discard.
        self._closed_frames: set[str] = set()

    def note_outage(self, url: str, sign: str, *, is_page: bool) -> None:
        episode = self._episode
        if is_page or (episode.scope.names(url) and not is_telemetry(url, episode.options.url)):
            episode.outage = episode.outage or describe_outage(url, sign)

    def begin_move(self, press: Press) -> None:
        self.moves += 1
        self._acted, self._press = True, press

    async def judge(self, request: PausedRequest) -> RequestVerdict | StubResponse:
        if refusal := await self._refusal(request):
            return refusal
        verdict = await self._judge_write(request) if self._writes(request) else RequestVerdict.SEND
        if verdict is RequestVerdict.HOLD:
            return verdict
        if not request.is_asset:
            await self._episode.rate_limit.wait()
        if request.tab and self._profile.guard is self:
            can_land = not request.has_write_method
            self._approach = await self._prepare_landing(request, request.tab) if can_land else None
        return verdict if self._profile.guard is self and not self._profile.failure else RequestVerdict.HOLD

    def answer(self, kind: str, text: str) -> str | None:
        answer = self.answers.to(kind, text)
        if answer is not None and kind in QUESTIONS and self._press:
            self._press.question = text or kind
        return answer

    def knows(self, frame: str) -> bool:
        return frame in self._closed_frames

    def note_closed(self, frames: Iterable[str]) -> None:
        self._closed_frames.update(frames)

    def note_reply(self, request: PausedRequest, reply: StubResponse | None) -> None:
        if request.tab:
            self._episode.acted[address_of(request)] = reply
            if reply is None:  # With its reply, the way here can be replayed without it.
                self._note_write()
        else:
            self.unanswered_beacons -= 1
            self._profile.activity.note()

    def note_message(self) -> None:
        if self._episode.is_live and self._press and self._press.effect.writes:
            self._note_sent("a WebSocket message")
        self._note_write()

    def note_held_message(self, url: str) -> None:
        self._note_held("a message to", url, is_needed=self._press is not None and self._press.effect.writes)

    def note_arrival(self, tab: Tab) -> None:
        self._acted &= tab.opener is not None  # Its opener is still there, and may yet write.
        self._press = self._press if tab.url == "about:blank" else None
        landing, self._approach = self._approach, None
        self.landing = landing if landing and landing.url == tab.url and not tab.unreachable else None

    async def tidy(self) -> None:
        """Let the server drop the copies that no fork can start from any more."""
        needed = [self._marks[0], *(each.mark for each in (self.landing, self._approach) if each)]
        for mark in [each for each in self._marks if each not in needed]:
            self._marks.remove(mark)
            await self._episode.server.discard(mark)

    async def close(self) -> None:
        while self._marks:
            await self._episode.server.discard(self._marks.pop())

    async def _refusal(self, request: PausedRequest) -> RequestVerdict | StubResponse | None:
        """A frame that is not opened says so in its own place."""
        scope, url = self._episode.scope, request.url
        if not request.is_document:
            return None if request.has_write_method or await scope.may_fetch(url) else RequestVerdict.HOLD
        if await (scope.may_open(url) if request.tab else scope.may_embed(url)):
            why = await sandbox_refusal(url)
        else:
            why = f"{origin_of(url) or 'That address'} {OUTSIDE}, so it was not opened."
        if why and not request.tab and not request.has_write_method:
            return StubResponse.page(escape(why))
        self._profile.news.errors += [why] if why else []
        return RequestVerdict.HOLD if why else None

    def _writes(self, request: PausedRequest) -> bool:
        if request.has_write_method:
            return True
        if self._episode.options.site and not self.read_only:  # Its own copy takes whatever is sent.
            return False
        if request.method == "OPTIONS":
            return False
        return address_of(request) in self._episode.acted or acts_by_get(request, self._press)

    async def _judge_write(self, request: PausedRequest) -> RequestVerdict | StubResponse:
        episode = self._episode
        holds = self.read_only or (self.is_following and episode.is_live)
        if request.opens_page and holds and (self.is_following or self.is_loading):
            if reply := episode.acted.get(address_of(request)):
                return reply
            holds = self.is_following  # The first page is the one that the user asked for.
        purpose = purpose_of(request, self._press, episode.options.url)
        is_outside = not await episode.may_write(request.url)
        if is_outside and (request.is_beacon or purpose is Purpose.STATISTICS):
            return RequestVerdict.HOLD
        if is_outside:
            self._profile.news.errors.append(f"{origin_of(request.url)} {OUTSIDE}, so it takes no write.")
        if holds or is_outside:
            self._note_held(request.method, request.url, is_needed=purpose is Purpose.NEEDED)
            return RequestVerdict.HOLD
        if not (self.in_step or episode.server.is_free_for(self.mark)):
            return RequestVerdict.HOLD
        verdict = self._send_live(request, purpose) if episode.is_live else RequestVerdict.SEND
        if request.is_beacon:
            self.mark = episode.server.after_write(self.mark)
        elif not (request.opens_page and episode.is_live):  # That one counts only if its reply is not kept.
            self._acted |= request.tab is not None
            self._note_write()
        if purpose is Purpose.NEEDED and not request.is_beacon:
            self._press = None  # What follows its write, such as a list that is loaded again, only reads.
        return verdict

    def _send_live(self, request: PausedRequest, purpose: Purpose) -> RequestVerdict:
        if purpose is not Purpose.STATISTICS and not (request.opens_page and self.is_loading):
            self._note_sent(describe(request.method, request.url, self._episode.options.url))
        if not request.has_write_method:
            self._episode.acted.setdefault(address_of(request), None)
        if not request.tab and (request.is_beacon or self.is_leaving):
            self.unanswered_beacons += 1  # Closing the profile before its answer would cancel it.
            return RequestVerdict.SEND_AND_RECORD
        return RequestVerdict.SEND_AND_RECORD if request.opens_page else RequestVerdict.SEND

    def _note_sent(self, write: str) -> None:
        self.answers.has_written = True
        try:
            if on_write := self._episode.options.on_write:
                on_write(self._episode.secrets.text(write))
        except Exception as error:  # A write that cannot be recorded is not sent.
            self._profile.fail(f"{write} could not be recorded: {str(error).rstrip('.')}")

    def _note_held(self, method: str, url: str, *, is_needed: bool) -> None:
        self.has_blocked = True
        write, blocked = describe(method, url, self._episode.options.url), self._profile.news.blocked
        if is_needed and write not in self.needed and len(self.needed) < NEWS_KEPT:
            self.needed.append(write)
        if (notice := f"would submit {write}") not in blocked and len(blocked) < NEWS_KEPT:
            blocked.append(notice)

    def _note_write(self) -> None:
        self.mark = self._episode.server.after_write(self.mark)
        if self._acted:
            self.wrote = True
            for landing in filter(None, (self.landing, self._approach)):
                landing.written_since = True

    async def _prepare_landing(self, request: PausedRequest, tab: Tab) -> Landing | None:
        cookies = (await unless_refused(self._profile.send("Storage.getCookies"))).get("cookies", [])
        try:
            self._marks.append(mark := await self._episode.server.copy(self.mark))
        except Unscored as failure:  # No step is waiting on this call, so the profile carries the failure.
            self._profile.fail(failure.reason.rstrip("."), failure.boundary)
            return None
        return Landing(tab, request.url, request.referrer, cookies, mark, self.moves, self.wrote)
