"""The policy of one visit: which requests may pass, whether any wrote, and where a fork can start."""

import asyncio
from collections.abc import Callable, Iterable, Sequence
from enum import Enum, auto
from html import escape
from http import HTTPStatus

from foreclick.browser.activity import EVENTS_KEPT
from foreclick.browser.approval import PendingWrite, TakenAction, WriteApprover
from foreclick.browser.cdp import Json
from foreclick.browser.cdp.chromium import sandbox_refusal
from foreclick.browser.chance import SharedChance
from foreclick.browser.dialogs import QUESTIONS, DialogAnswers
from foreclick.browser.forking.restore_points import RestorePoint, RestorePoints
from foreclick.browser.network import (
    STUB_PATH,
    WEBSOCKET,
    PausedRequest,
    RequestVerdict,
    StubResponse,
    short_address,
)
from foreclick.browser.network.sockets import RecordedMessages, SocketExchange
from foreclick.browser.network.workers import WORKER_SCRIPT
from foreclick.browser.network.writes import Purpose, acts_by_get, address_of, purpose_of
from foreclick.browser.profile import Profile
from foreclick.browser.session import BrowserSession
from foreclick.browser.tab import BLANK, Tab, TabPolicy
from foreclick.browser.trigger import ActionTrigger
from foreclick.core.errors import Unscored
from foreclick.core.urls import origin_of
from foreclick.safety.addresses import is_telemetry

OUTSIDE = "is outside the allowed origins"


class VisitPhase(Enum):
    """What a visit is doing when a request is sent."""

    IDLE = auto()  # It is between steps.
    LOADING = auto()  # It opens an address that the user named, or that another visit has shown.
    ACTING = auto()
    LEAVING = auto()  # It unloads its pages.


class VisitPolicy(TabPolicy):
    """Keeps a visit to the allowed origins, and holds back each write that it may not send."""

    def __init__(
        self, session: BrowserSession, profile: Profile, mark: object, read_only: bool, chance: SharedChance
    ) -> None:
        self._session, self._profile = session, profile
        self.mark, self.read_only, self.chance = mark, read_only, chance
        self.answers = DialogAnswers(session.accepts_dialogs)
        self.restore_points = RestorePoints(session.server, profile, mark)
        self.approver: WriteApprover | None = None  # It may let a write pass although the visit only reads.
        # What the visit is doing. It sets these itself.
        self.phase = VisitPhase.IDLE
        self.is_replaying = False  # It repeats another visit's actions, so no write in them is the user's.
        # What has come of its requests.
        self.wrote = False  # An action has, and not just a page by itself.
        self.has_held = False
        self.requests = 0  # How many it has made, with the messages of its sockets.
        self.messages = RecordedMessages()
        self.locked_out = ""  # Why a page was not let in, if one was not.
        self.outage = ""  # The first sign that the site was down, in this visit.
        self.needed: list[str] = []  # The writes that were held back, and that the episode needed.
        self.undecided = self.unanswered_beacons = 0  # Requests that a closing visit waits for.
        self._is_following = False  # It only reads, and has yet to take a step of its own.
        self._has_acted = False  # In this document. Until then, what it sends is its own doing.
        self._trigger: ActionTrigger | None = None  # Until it has written, or its document has gone.
        self._closed_frames: set[str] = set()
        self._recording: set[str] = set()  # The scripts' requests whose replies are awaited.
        self._last_message: asyncio.Task[None] | None = None  # Of those that were put to the approver.

    def begin_replay(self, exchanges: Iterable[SocketExchange]) -> None:
        """Start to follow a visit whose sockets had these. One that is not muted has its own."""
        self.is_replaying, self.messages = True, RecordedMessages(exchanges if self.read_only else ())
        self._is_following = self.read_only

    def begin_action(self, trigger: ActionTrigger) -> None:
        self.action_count += 1
        self._is_following &= self.is_replaying
        self._has_acted, self._trigger = True, trigger
        self.restore_points.note_action()
        if self.read_only and self._profile.workers.has_service_worker:
            # Chromium can preload a worker's page past our interception, so a link that acts goes around it.
            self._profile.bypass_workers(trigger.effect.by_get)

    async def judge(self, request: PausedRequest) -> RequestVerdict | StubResponse:
        self.undecided += 1
        self.requests += 1
        try:
            verdict = await self._judge(request)
            if verdict is RequestVerdict.HOLD and request.is_from_worker and request.tab_id:
                return self._stay(request.tab_id)
            is_recorded = isinstance(verdict, StubResponse) and not request.url.endswith(STUB_PATH)
            if is_recorded and request.tab_id and await self._session.scope.is_at_home():
                await self._profile.treat_as_local(origin_of(request.url))
            return verdict
        finally:
            self.undecided -= 1
            if self.phase is VisitPhase.LEAVING:
                self._profile.activity.note()

    async def _judge(self, request: PausedRequest) -> RequestVerdict | StubResponse:
        if request.url.endswith(STUB_PATH) and (self.phase is VisitPhase.LEAVING or self._profile.stub):
            return StubResponse.page()
        if refusal := await self._refusal(request):
            return refusal
        if request.tab_id and self.approver:  # A page that is left cancels the writes that wait.
            await self._profile.pause.until_over()
        verdict = await self._judge_write(request) if self._is_write(request) else self._judge_read(request)
        if verdict is RequestVerdict.HOLD:
            return verdict
        if not request.is_asset:
            await self._session.rate_limit.wait()
        if request.tab_id and self.is_in_force:
            self.restore_points.pending = await self._restore_point(request) if request.opens_page else None
            self.restore_points.recording = None
            # A copy of a site is made before the request, and so shows its message again by itself.
            if request.opens_page and verdict is RequestVerdict.SEND and not self._session.options.site:
                verdict = self.restore_points.keep_reply()
        return verdict if self.is_in_force and not self._profile.failure else RequestVerdict.HOLD

    def _stay(self, tab_id: str) -> StubResponse:
        """Keep a tab on its page. A worker whose request failed would show an error, or its offline page."""
        if tab := self._profile.tab_with(tab_id):
            tab.abandon_navigation()
        return StubResponse(HTTPStatus.NO_CONTENT, [], "")

    @property
    def is_in_force(self) -> bool:
        """False once the visit has given its profile back."""
        return self._profile.policy is self

    def answer(self, kind: str, text: str) -> str | None:
        answer = self.answers.to(kind, text)
        if answer is not None and kind in QUESTIONS and self._trigger:
            self._trigger.question = text or kind
        return answer

    @property
    def reply_seconds(self) -> float | None:
        return self._session.options.cap_seconds if self.restore_points.recording else None

    def worker_prelude(self) -> str:
        return self.chance.for_worker()

    def headers_for(self, paused: Json) -> dict[str, str]:
        session, request = self._session, paused["request"]
        if not (session.options.site and session.scope.names(request["url"])):
            return {}
        is_unprompted = not self._has_acted and paused["resourceType"] != "Document"
        return session.server.headers(self.mark, "Cookie" in request["headers"], is_unprompted)

    def knows(self, frame: str) -> bool:
        return frame in self._closed_frames

    def note_closed(self, frames: Iterable[str]) -> None:
        self._closed_frames.update(frames)

    def note_departure(self, request: PausedRequest) -> None:
        if self._session.is_live:  # Elsewhere, a profile with a worker is replayed.
            self.restore_points.pending = self._point_for(request, self.mark) if request.opens_page else None

    def prepare_for(self, url: str) -> None:
        needs_judging = self.read_only or not self._session.options.site
        if needs_judging and self._trigger and not self._trigger.effect.by_get:
            self._trigger.opens_command(url)

    def note_arrival(self, tab: Tab) -> None:
        self._has_acted &= tab.opener is not None  # Its opener is still there, and may yet write.
        self._trigger = self._trigger if tab.url == BLANK else None
        self.restore_points.note_arrival(tab)

    def note_outage(self, url: str, sign: str, *, is_page: bool) -> None:
        session = self._session
        if is_page or (session.scope.names(url) and not is_telemetry(url, session.options.url)):
            session.outage, self.outage = session.outage or sign, self.outage or sign

    def note_challenge(self, url: str, why: str, *, is_page: bool) -> None:
        self.locked_out = why if is_page else self.locked_out
        errors = self._profile.events.errors
        if (is_page or self._session.scope.names(url)) and why not in errors:
            errors.append(why)

    def reads_reply(self, request: PausedRequest) -> bool:
        return bool(request.tab_id) or request.id in self._recording

    def note_reply(self, request: PausedRequest, reply: StubResponse | None) -> None:
        if request.id in self._recording:
            self._recording.remove(request.id)
            if reply:
                kept = self._session.replies if request.has_write_method else self._session.reads
                kept.add(request, self.action_count, reply)
        elif request.tab_id and self.restore_points.recording:
            self.restore_points.note_reply(reply)
        elif request.tab_id:
            self._session.acted[address_of(request)] = reply
            if reply is None:  # With its reply, the way here can be replayed without it.
                self._note_write()
        else:
            self.unanswered_beacons -= 1
            self._profile.activity.note()

    def note_lost(self, request: PausedRequest) -> None:
        if self.approver:
            self.approver.note_lost(request)

    def hear_socket(self, event: str, details: Json) -> None:
        is_sent, is_live = event == "webSocketFrameSent", self._session.is_live
        self.requests += is_sent
        is_incidental = is_sent and is_live and not self._is_meant_to_write
        self.messages.hear(event, details, self.action_count, is_incidental=is_incidental)
        if is_sent and is_live and not is_incidental:
            self._note_sent("a WebSocket message")
        if is_sent:
            self._note_write(is_incidental=is_incidental)

    def answer_held_message(self, url: str, text: str | None, send: Callable[[], object]) -> Sequence[str]:
        if self.approver:
            self._last_message = asyncio.create_task(self._pass_on(url, text, send, self._last_message))
            return ()
        may_answer = self._is_following and text is not None
        frames = self.messages.take(url, text or "", self.action_count) if may_answer else None
        if frames is None:
            self._note_held(self._describe("a message to", url), is_needed=self._is_meant_to_write)
            return ()
        self._note_write(is_incidental=True)
        if frames:  # The step waits for what the page does with them.
            self._profile.activity.note()
        return frames

    async def _pass_on(
        self, url: str, text: str | None, send: Callable[[], object], earlier: asyncio.Task[None] | None
    ) -> None:
        """Send a socket's message if it is approved, and never ahead of an earlier one."""
        body = "(binary data)" if text is None else text
        message = PausedRequest(WEBSOCKET, url, "", "WebSocket", is_redirect=False, tab_id="", body=body)
        is_approved = await self._session.may_write("http" + url[2:]) and await self._is_approved(message)
        if earlier and not earlier.done():
            await asyncio.wait([earlier])
        if is_approved and self.is_in_force:
            send()
        else:
            self._note_held(self._describe("a message to", url), is_needed=self._is_meant_to_write)

    async def _is_approved(self, request: PausedRequest) -> bool:
        if not self.approver:
            return False
        secrets, taken = self._session.secrets, None
        if trigger := self._trigger:
            action = secrets.mask_action(trigger.on_element(), trigger.view)
            taken = TakenAction(action, trigger.markup, trigger.question)
        return await self.approver.approves(PendingWrite(request, taken, secrets, self._profile.pause))

    @property
    def _is_meant_to_write(self) -> bool:
        return self._trigger is not None and self._trigger.effect.writes

    def _is_incidental(self, request: PausedRequest) -> bool:
        """Whether a script sends this write to a live site although no control that may write was used."""
        may_be_kept = self._session.is_live and self.phase is not VisitPhase.LEAVING
        return (
            request.has_write_method and request.is_by_script and may_be_kept and not self._is_meant_to_write
        )

    async def _refusal(self, request: PausedRequest) -> RequestVerdict | StubResponse | None:
        """Refuse what may not be fetched at all. A frame that is not opened says so in its own place."""
        scope, url = self._session.scope, request.url
        if request.kind == WORKER_SCRIPT:  # It could answer for its origin, and so take a tab there unseen.
            is_wanted = self._session.options.service_workers == "allow"
            return None if is_wanted and await scope.may_open(url) else RequestVerdict.HOLD
        if not request.is_document:
            return None if request.has_write_method or await scope.may_fetch(url) else RequestVerdict.HOLD
        if await (scope.may_open(url) if request.tab_id else scope.may_embed(url)):
            why = await sandbox_refusal(url)
        else:
            why = f"{origin_of(url) or 'That address'} {OUTSIDE}, so it was not opened."
        if why and not request.tab_id and not request.has_write_method:
            return StubResponse.page(escape(why))
        self._profile.events.errors += [why] if why else []
        return RequestVerdict.HOLD if why else None

    def _is_write(self, request: PausedRequest) -> bool:
        if request.has_write_method:
            return True
        if self._session.options.site and not self.read_only:  # Its own copy takes whatever is sent.
            return False
        if request.method == "OPTIONS":
            return False
        return address_of(request) in self._session.acted or acts_by_get(request, self._trigger)

    def _judge_read(self, request: PausedRequest) -> RequestVerdict | StubResponse:
        session = self._session
        if not (session.is_live and request.is_by_script and request.method == "GET" and not request.tab_id):
            return RequestVerdict.SEND
        if self.is_replaying:
            return session.reads.find(request, self.action_count) or RequestVerdict.SEND
        if self.read_only or self.phase is VisitPhase.LEAVING or not session.scope.names(request.url):
            return RequestVerdict.SEND
        self._recording.add(request.id)
        return RequestVerdict.SEND_AND_RECORD

    async def _judge_write(self, request: PausedRequest) -> RequestVerdict | StubResponse:
        session = self._session
        holds = self.read_only or (self.is_replaying and session.is_live)
        if request.opens_page and holds and (self.is_replaying or self.phase is VisitPhase.LOADING):
            if reply := session.acted.get(address_of(request)):
                return reply
            holds = self.is_replaying  # The first page is the one that the user asked for.
        may_answer = self.is_replaying or self._is_following
        if may_answer and (reply := session.replies.find(request, self.action_count)):
            self._note_write(is_incidental=True)
            return reply
        purpose = purpose_of(request, self._trigger, session.options.url)
        is_outside = not await session.may_write(request.url)
        if is_outside and (request.is_beacon or purpose is Purpose.STATISTICS):
            return RequestVerdict.HOLD
        if is_outside:
            self._profile.events.errors.append(f"{origin_of(request.url)} {OUTSIDE}, so it takes no write.")
        if is_outside or (holds and not await self._is_approved(request)):
            self._note_held(self._describe(request.method, request.url), is_needed=purpose is Purpose.NEEDED)
            return RequestVerdict.HOLD
        if self.phase is VisitPhase.IDLE and not session.server.is_free_for(self.mark):
            return RequestVerdict.HOLD
        return self._send_write(request, purpose)

    def _send_write(self, request: PausedRequest, purpose: Purpose) -> RequestVerdict:
        is_live = self._session.is_live
        verdict = self._send_live(request, purpose) if is_live else RequestVerdict.SEND
        if purpose is Purpose.NEEDED or self._is_incidental(request):
            self._session.reads.note_write(request, is_incidental=self._is_incidental(request))
        if self._is_incidental(request):
            self._recording.add(request.id)
            self._note_write(is_incidental=True)
            verdict = RequestVerdict.SEND_AND_RECORD
        elif request.is_beacon:
            self.mark = self._session.server.after_write(self.mark)
        elif not (request.opens_page and is_live):  # That one counts only if its reply is not kept.
            self._has_acted |= bool(request.tab_id)
            self._note_write()
        if purpose is Purpose.NEEDED and not request.is_beacon:
            self._trigger = None  # What follows its write, such as a list that is loaded again, only reads.
        return verdict

    def _send_live(self, request: PausedRequest, purpose: Purpose) -> RequestVerdict:
        is_start = request.opens_page and self.phase is VisitPhase.LOADING
        if purpose is not Purpose.STATISTICS and not is_start:
            self._note_sent(self._describe(request.method, request.url))
        if not request.has_write_method:
            self._session.acted.setdefault(address_of(request), None)
        if not request.tab_id and (request.is_beacon or self.phase is VisitPhase.LEAVING):
            self.unanswered_beacons += 1  # Closing the profile before its answer would cancel it.
            return RequestVerdict.SEND_AND_RECORD
        return RequestVerdict.SEND_AND_RECORD if request.opens_page else RequestVerdict.SEND

    def _describe(self, method: str, url: str) -> str:
        return f"{method} {short_address(url, self._session.options.url)}"

    def _note_sent(self, write: str) -> None:
        self.answers.has_written = True
        try:
            if on_write := self._session.options.on_write:
                on_write(self._session.secrets.text(write))
        except Exception as error:  # A write that cannot be recorded is not sent.
            self._profile.fail(f"{write} could not be recorded: {str(error).rstrip('.')}")

    def _note_held(self, write: str, *, is_needed: bool) -> None:
        self.has_held = True
        if is_needed and write not in self.needed and len(self.needed) < EVENTS_KEPT:
            self.needed.append(write)
        blocked = self._profile.events.blocked
        if (notice := f"would submit {write}") not in blocked and len(blocked) < EVENTS_KEPT:
            blocked.append(notice)

    def _note_write(self, *, is_incidental: bool = False) -> None:
        self.mark = self._session.server.after_write(self.mark)
        if self._has_acted:
            self.wrote = True
            self.restore_points.note_write(is_incidental)

    async def _restore_point(self, request: PausedRequest) -> RestorePoint | None:
        try:
            self.restore_points.marks.append(mark := await self._session.server.copy(self.mark))
        except Unscored as failure:  # No step is waiting on this call, so the profile carries the failure.
            self._profile.fail(failure.reason.rstrip("."), failure.boundary)
            return None
        return self._point_for(request, mark)

    def _point_for(self, request: PausedRequest, mark: object) -> RestorePoint | None:
        tab = self._profile.tab_with(request.tab_id)
        return self.restore_points.make(tab, request.url, request.referrer, mark, self.wrote) if tab else None
