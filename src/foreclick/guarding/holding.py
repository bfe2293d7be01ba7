"""Holding every write of a Chromium until it is decided. Whatever goes wrong meanwhile is a refusal."""

import asyncio
import base64
import json
import logging
from collections.abc import Callable, Collection, Coroutine
from contextlib import nullcontext, suppress
from dataclasses import dataclass, replace
from html import escape
from http import HTTPStatus
from time import monotonic
from typing import Any, Protocol

from foreclick.browser.cdp import Json, Refused, Session
from foreclick.browser.cdp.chromium import sandbox_refusal
from foreclick.browser.network import EVERYTHING, PausedRequest, StubResponse, resolve
from foreclick.browser.network.access import Authenticator, unasked_credentials
from foreclick.browser.network.writes import acts_by_get
from foreclick.browser.secrets import Secrets
from foreclick.core.errors import ForeclickError
from foreclick.core.protocols import WorldModel
from foreclick.core.urls import origin_of
from foreclick.core.user_code import describe_crash
from foreclick.guarding.action import AgentAction, NoAction
from foreclick.guarding.kinds import WEBSOCKET, Contents
from foreclick.guarding.rulings import Answer, RulingLog
from foreclick.guarding.tab import GuardedTab
from foreclick.guarding.targets import HeldMessage, Targets
from foreclick.guarding.wording import refusal_of
from foreclick.guarding.write import Write, describe_write
from foreclick.safety.site_access import SiteAccess

log = logging.getLogger(__name__)

_APPROVALS_KEPT = 1000
_STOP_SECONDS = 5
_NOT_HERE = "The guard's questions are not shown in the browser that it guards. Open them in another."


class Decider(Protocol):
    async def decide(self, write: Write) -> Answer: ...

    def wants(self, url: str) -> bool:
        """Whether a GET of this address is to be held, although it does not look like a write."""


@dataclass(frozen=True)
class HoldingSettings:
    """`own_origins` are those of the page of questions. `stubs` are addresses that get an empty page."""

    start: str
    model: WorldModel
    secrets: Secrets
    access: SiteAccess
    seconds: float
    own_origins: Collection[str]
    is_attached: bool
    stubs: set[str]


class WriteHolder:
    def __init__(
        self, root: Session, targets: Targets, decider: Decider, rulings: RulingLog, settings: HoldingSettings
    ) -> None:
        self.on_refusal: Callable[[GuardedTab, Write], None] = lambda tab, write: None
        self.relay_address: str | None = None
        self._root, self._targets, self._decider = root, targets, decider
        self._rulings, self._settings = rulings, settings
        self._authenticator = Authenticator(settings.access)
        self._tasks: set[asyncio.Task[None]] = set()
        self._deadlines: set[asyncio.Timeout] = set()
        self._approved: dict[str, str] = {}  # The origin of each request that was, by its id.
        self._is_stopping = False
        root.listener, targets.on_message = self._hear, self._hear_message

    async def start(self) -> None:
        await self._root.send(
            "Fetch.enable", patterns=EVERYTHING, handleAuthRequests=bool(self._settings.access.accounts)
        )

    async def stop(self) -> None:
        """Refuse what is held, and all that comes later."""
        self._is_stopping = True
        for deadline in self._deadlines:
            with suppress(RuntimeError):  # It has just run out.
                deadline.reschedule(0)
        if self._tasks:
            await asyncio.wait(self._tasks, timeout=_STOP_SECONDS)

    def _hear(self, event: str, details: Json) -> None:
        if event == "Target.attachedToTarget":
            self._targets.adopt(details)
        elif event == "Fetch.authRequired":
            self._authenticator.answer(self._root, details, otherwise="Default")
        elif event == "Fetch.requestPaused":
            try:
                self._hear_request(details)
            except (
                Exception
            ) as error:  # It would end the connection, and an attached Chromium would send all.
                log.warning("A request could not be read, and was refused: %s", type(error).__name__)
                self._root.send("Fetch.failRequest", requestId=details["requestId"], errorReason="Failed")

    def _hear_request(self, paused: Json) -> None:
        sent = paused["request"]
        tab = self._targets.tab_of(paused["frameId"], sent["url"], sent["headers"].get("Referer", ""))
        request = PausedRequest.of(paused, in_top_frame=tab is not None and tab.id == paused["frameId"])
        contents, (acted_in, action) = Contents(request), self._targets.action_in(tab)
        if request.url in self._settings.stubs:
            resolve(self._root, paused, StubResponse.page())
        elif origin_of(request.url) in self._settings.own_origins:
            resolve(self._root, paused, _refusal(paused, _NOT_HERE))
        elif self._is_write(paused, contents, action):
            task = self._spawn(self._hold_request(paused, contents, tab, acted_in, action))
            if tab and not (request.is_document or request.is_beacon):
                self._keep_page_for(task, tab)
        elif request.is_document:
            self._spawn(self._open_page(paused, request, tab))
        else:
            self._send(paused)

    def _is_write(self, paused: Json, contents: Contents, action: AgentAction | None) -> bool:
        request = contents.request
        if self._approved.get(paused.get("redirectedRequestId", "")) == origin_of(request.url):
            self._note_approved(request)  # The site sends it on to itself, so it is the same write.
            return False
        if request.has_write_method:
            return not contents.is_graphql_query
        if request.method == "OPTIONS" or (
            request.tab_id and not action and request.url == self._settings.start
        ):
            return False
        is_mutation = not request.is_asset and bool(contents.mutations)
        trigger = action if action and request.kind != "Other" else NoAction()  # Such as a worker's script.
        return is_mutation or self._decider.wants(request.url) or acts_by_get(request, trigger)

    async def _open_page(self, paused: Json, request: PausedRequest, tab: GuardedTab | None) -> None:
        if why := await self._forbids(request.url):
            return resolve(self._root, paused, _refusal(paused, why))
        if request.tab_id and tab and tab.undecided:  # A page that is left cancels its requests.
            await asyncio.wait(tab.undecided)
        self._send(paused)
        return None

    async def _hold_request(
        self,
        paused: Json,
        contents: Contents,
        tab: GuardedTab | None,
        acted_in: GuardedTab | None,
        action: AgentAction | None,
    ) -> None:
        request = contents.request
        if request.is_document and (why := await self._forbids(request.url)):
            return resolve(self._root, paused, _refusal(paused, why))
        stalled = tab if request.tab_id else None
        if stalled:
            stalled.held_pages += 1
        write, answer = await self._decide(contents, acted_in, action)
        if stalled:
            if stalled.undecided:
                await asyncio.wait(stalled.undecided)
            stalled.held_pages -= 1
        if not answer.is_approved:
            resolve(self._root, paused, _refusal(paused, refusal := refusal_of(write, answer)))
            return self._show(acted_in, write, "" if stalled and stalled is acted_in else refusal)
        self._note_approved(request)
        try:
            await self._send(paused)
        except Refused:
            self._withdraw(write)
        return None

    async def _forbids(self, url: str) -> str:
        return "" if self._settings.is_attached or not origin_of(url) else await sandbox_refusal(url)

    def _hear_message(self, message: HeldMessage) -> None:
        if message.url == self.relay_address:  # An agent in an extension is sending the guard a command.
            message.decide("")
            return
        tab = self._targets.tab_of(message.source)
        task = self._spawn(self._hold_message(message, *self._targets.action_in(tab)))
        if tab:
            self._keep_page_for(task, tab)

    async def _hold_message(
        self, message: HeldMessage, tab: GuardedTab | None, action: AgentAction | None
    ) -> None:
        request = PausedRequest(
            WEBSOCKET, message.url, tab.url if tab else "", "WebSocket", False, "", body=message.text
        )
        write, answer = await self._decide(Contents(request), tab, action)
        refusal = "" if answer.is_approved else refusal_of(write, answer)
        reply = message.decide(refusal)
        if refusal:
            self._show(tab, write, refusal)
        # A tab that is on its way to another page answers only from there, and that page waits for this.
        elif (await asyncio.wait([reply], timeout=1))[0] and not reply.result().get("result", {}).get(
            "value"
        ):
            self._withdraw(write)

    async def _decide(
        self, contents: Contents, tab: GuardedTab | None, action: AgentAction | None
    ) -> tuple[Write, Answer]:
        settings, write = self._settings, None
        if action and contents.request.has_write_method:
            action.has_written |= contents.kind(action.cause.pressed, settings.start) == "change"
        ends_at = monotonic() + settings.seconds
        try:
            async with asyncio.timeout(0 if self._is_stopping else settings.seconds) as deadline:
                self._deadlines.add(deadline)
                write = await self._describe(contents, tab, action)
                with tab.waiting() if tab and write.kind == "change" else nullcontext():
                    answer = await self._decider.decide(write)
        except Exception as error:
            answer = Answer(False, "error")
            if not deadline.expired():
                log.warning(
                    "A write was refused, because deciding on it failed: %s",
                    settings.secrets.text(describe_crash(error)),
                )
        self._deadlines.discard(deadline)
        if self._is_stopping or deadline.expired() or monotonic() > ends_at:  # A function may block the loop.
            answer = Answer(False, "stop" if self._is_stopping else "time-out")
        write = write or await describe_write(
            contents, None, settings.model, settings.secrets, settings.start
        )
        if action and write.kind == "change":
            action.has_written, action.active_at = action.has_written or answer.is_approved, monotonic()
        return write, self._logged(write, answer)

    async def _describe(
        self, contents: Contents, tab: GuardedTab | None, action: AgentAction | None
    ) -> Write:
        settings = self._settings
        self._targets.learn_typed()
        cause = action.masked_cause(settings.secrets) if action else None
        write = await describe_write(contents, cause, settings.model, settings.secrets, settings.start)
        picture = None
        if tab and write.kind == "change":
            taking = (action.picture if action else None) or asyncio.create_task(tab.picture(action))
            if action:
                action.picture = taking
            picture = await asyncio.shield(taking)
        return replace(write, action=action.number if action else 0, picture=picture)

    def _logged(self, write: Write, answer: Answer) -> Answer:
        try:
            self._rulings.add(write, answer)
        except ForeclickError as error:
            log.warning("%s The write was refused.", error)
            return Answer(False, "error")
        return answer

    def _withdraw(self, write: Write) -> None:
        self._logged(write, Answer(False, "page"))

    def _show(self, tab: GuardedTab | None, write: Write, refusal: str) -> None:
        """A script may ignore the refusal that it gets, and show success."""
        if tab and write.kind == "change":
            self.on_refusal(tab, write)
            if refusal:
                tab.show(refusal)

    def _send(self, paused: Json) -> asyncio.Future[Json]:
        changes = unasked_credentials(self._settings.access, paused)
        return self._root.send("Fetch.continueRequest", requestId=paused["requestId"], **changes)

    def _note_approved(self, request: PausedRequest) -> None:
        self._approved[request.id] = origin_of(request.url)
        if len(self._approved) > _APPROVALS_KEPT:
            del self._approved[next(iter(self._approved))]

    def _spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        self._tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(self._tasks.discard)
        return task

    def _keep_page_for(self, task: asyncio.Task[None], tab: GuardedTab) -> None:
        tab.undecided.add(task)
        task.add_done_callback(tab.undecided.discard)


def _refusal(paused: Json, text: str) -> StubResponse:
    """A 403 that a page of any origin may read. One that did not ask for HTML gets JSON."""
    sent = {name.lower(): value for name, value in paused["request"]["headers"].items()}
    if paused["resourceType"] == "Document" or sent.get("accept", "").startswith("text/html"):
        page = StubResponse.page(
            f'<meta charset="utf-8"><title>Refused</title><p role="alert">{escape(text)}</p>'
        )
        return page._replace(status=HTTPStatus.FORBIDDEN)
    headers = {
        "Content-Type": "application/json",
        "Cache-Control": "no-store",
        "Access-Control-Allow-Origin": sent.get("origin", "*"),
        "Access-Control-Allow-Credentials": "true",
    }
    body = base64.b64encode(json.dumps({"error": text}).encode()).decode()
    return StubResponse(HTTPStatus.FORBIDDEN, [{"name": k, "value": v} for k, v in headers.items()], body)
