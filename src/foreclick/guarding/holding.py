"""Holding every write of a Chromium until it is decided, and then sending or refusing it."""

import asyncio
import base64
import json
import logging
from collections.abc import Collection, Coroutine
from contextlib import nullcontext, suppress
from dataclasses import dataclass
from html import escape
from http import HTTPStatus
from typing import Any, NamedTuple

from foreclick.browser.cdp import Json, Refused, Session
from foreclick.browser.cdp.chromium import sandbox_refusal
from foreclick.browser.network import (
    EVERYTHING,
    PATTERNS,
    WEBSOCKET,
    PausedRequest,
    RequestVerdict,
    StubResponse,
    is_reply,
    resolve,
    verdict_on_reply,
)
from foreclick.browser.network.access import Authenticator, unasked_credentials
from foreclick.browser.network.writes import acts_by_get
from foreclick.core.urls import origin_of
from foreclick.guarding.action import NoAction
from foreclick.guarding.deciding import HeldWrite, WriteDecisions
from foreclick.guarding.kinds import Contents
from foreclick.guarding.tab import GuardedTab
from foreclick.guarding.targets import HeldMessage, Targets
from foreclick.safety.site_access import SiteAccess

log = logging.getLogger(__name__)

_APPROVALS_KEPT = 1000
_STOP_SECONDS = 5
# Each pause slows a page, so styles, fonts and plain scripts get none.
_MAY_WRITE = [*PATTERNS, {"resourceType": "Image"}, {"resourceType": "Script", "urlPattern": "*callback=*"}]
_NOT_HERE = "The guard's questions are not shown in the browser that it guards. Open them in another."


@dataclass(frozen=True)
class HoldingSettings:
    """`own_origins` are those of the page of questions. `stubs` are addresses that get an empty page."""

    access: SiteAccess
    own_origins: Collection[str]
    is_attached: bool
    stubs: set[str]


class _Approved(NamedTuple):
    origin: str
    sent_at: float
    answered: asyncio.Event


class WriteHolder:
    def __init__(
        self, root: Session, targets: Targets, decisions: WriteDecisions, settings: HoldingSettings
    ) -> None:
        self.relay_address: str | None = None
        self._root, self._targets, self._decisions, self._settings = root, targets, decisions, settings
        self._authenticator = Authenticator(settings.access)
        self._tasks: set[asyncio.Task[None]] = set()
        self._approved: dict[str, _Approved] = {}  # By the request's id.
        root.listener, targets.on_message = self._hear, self._hear_message

    async def start(self) -> None:
        has_passwords = bool(self._settings.access.accounts)  # Only a request that is paused gets them.
        patterns = EVERYTHING if has_passwords else _MAY_WRITE
        await self._root.send("Fetch.enable", patterns=patterns, handleAuthRequests=has_passwords)

    async def stop(self) -> None:
        """Refuse what is held and all that comes later, and give what was just approved time to arrive."""
        self._decisions.stop()
        if self._tasks:
            await asyncio.wait(self._tasks, timeout=_STOP_SECONDS)
        for approved in list(self._approved.values()):
            with suppress(TimeoutError):
                async with asyncio.timeout_at(approved.sent_at + _STOP_SECONDS):
                    await approved.answered.wait()

    def _hear(self, event: str, details: Json) -> None:
        if event == "Target.attachedToTarget":
            self._targets.adopt(details)
        elif event == "Fetch.authRequired":
            self._authenticator.answer(self._root, details, otherwise="Default")
        elif event == "Fetch.requestPaused":
            self._hear_paused(details)

    def _hear_paused(self, paused: Json, *, may_wait: bool = True) -> None:
        try:
            sent = paused["request"]
            tab = self._targets.tab_of(paused["frameId"], sent["url"], sent["headers"].get("Referer", ""))
            if is_reply(paused):
                self._hear_reply(paused)
            elif may_wait and tab and tab.expects_action:
                self._spawn(self._hear_after_action(paused, tab))
            else:
                self._hear_request(paused, tab)
        except Exception as error:  # It would end the connection, and an attached Chromium send all.
            log.warning("A request could not be read, and was refused: %s", type(error).__name__)
            resolve(self._root, paused, RequestVerdict.HOLD)

    async def _hear_after_action(self, paused: Json, tab: GuardedTab) -> None:
        await tab.wait_for_action()
        self._hear_paused(paused, may_wait=False)

    def _hear_request(self, paused: Json, tab: GuardedTab | None) -> None:
        request = PausedRequest.of(paused, in_top_frame=tab is not None and tab.id == paused["frameId"])
        held = HeldWrite(Contents(request), *self._targets.action_in(tab, request.url))
        redirected = self._approved.get(paused.get("redirectedRequestId", ""))
        if request.url in self._settings.stubs:
            resolve(self._root, paused, StubResponse.page())
        elif origin_of(request.url) in self._settings.own_origins:
            resolve(self._root, paused, _refusal(paused, _NOT_HERE))
        elif redirected and redirected.origin == origin_of(request.url):
            self._send_approved(paused)  # The site sends it on to itself, so it is the same write.
        elif self._is_write(held):
            is_cancelled_by_leaving = not (request.is_document or request.is_beacon)
            self._spawn(self._hold_request(paused, held, tab), tab if is_cancelled_by_leaving else None)
        elif request.is_document:
            self._spawn(self._open_page(paused, tab if request.tab_id else None))
        else:
            if tab and request.is_by_script and request.method == "GET":
                tab.note_read(request.url)
            self._send(paused, interceptResponse=request.kind == "Other")

    def _hear_reply(self, paused: Json) -> None:
        if approved := self._approved.get(paused["requestId"]):
            approved.answered.set()
        resolve(self._root, paused, verdict_on_reply(paused))

    def _is_write(self, held: HeldWrite) -> bool:
        contents, tab, action = held
        if (request := contents.request).has_write_method:
            return not contents.is_graphql_query
        is_first_page = request.tab_id and not action and request.url == self._decisions.start
        if request.method == "OPTIONS" or is_first_page:
            return False
        if self._decisions.wants(request.url) or (not request.is_asset and contents.mutations):
            return True
        # A link that acts does so whatever else its press has sent.
        if action and action.is_link_to(request.url) and action.opens_command(request.url):
            return True
        # A worker's script and a poll come by themselves, whatever was pressed.
        is_own = request.kind == "Other" or (
            request.is_by_script and tab is not None and tab.has_read(request.url)
        )
        return acts_by_get(request, action if action and not is_own else NoAction())

    async def _open_page(self, paused: Json, leaving: GuardedTab | None) -> None:
        if not await self._is_forbidden(paused):
            await _until_decided(leaving)
            self._send(paused)

    async def _hold_request(self, paused: Json, held: HeldWrite, tab: GuardedTab | None) -> None:
        request = held.contents.request
        if request.is_document and await self._is_forbidden(paused):
            return
        leaving = tab if request.tab_id else None
        with leaving.holding_page() if leaving else nullcontext():
            write, refusal = await self._decisions.decide(
                held, shows_refusal=not leaving or leaving is not held.tab
            )
            await _until_decided(leaving)
        if refusal:
            resolve(self._root, paused, _refusal(paused, refusal))
            return
        try:
            await self._send_approved(paused)
        except Refused:
            self._approved.pop(request.id, None)
            self._decisions.note_lost(write, None if request.is_document else held.tab)

    async def _is_forbidden(self, paused: Json) -> bool:
        """Refuse a page that may not be opened without a sandbox."""
        url = paused["request"]["url"]
        if why := "" if self._settings.is_attached or not origin_of(url) else await sandbox_refusal(url):
            resolve(self._root, paused, _refusal(paused, why))
        return bool(why)

    def _hear_message(self, message: HeldMessage) -> None:
        if message.url == self.relay_address:  # An agent in an extension is sending the guard a command.
            message.decide("", False)
            return
        tab = self._targets.tab_of(message.source)
        page = tab.url if tab else ""
        request = PausedRequest(WEBSOCKET, message.url, page, "WebSocket", False, "", body=message.text)
        self._spawn(
            self._hold_message(message, HeldWrite(Contents(request), *self._targets.action_in(tab))), tab
        )

    async def _hold_message(self, message: HeldMessage, held: HeldWrite) -> None:
        write, refusal = await self._decisions.decide(held, shows_refusal=True)
        reply = message.decide(refusal, held.contents.is_heartbeat)
        # A tab that is on its way to another page answers only from there, and that page waits for this.
        await asyncio.wait([reply], timeout=1)
        if not refusal and reply.done() and not reply.result().get("result", {}).get("value"):
            self._decisions.note_lost(write, held.tab)

    def _send(self, paused: Json, **options: bool) -> asyncio.Future[Json]:
        changes = unasked_credentials(self._settings.access, paused)
        return self._root.send("Fetch.continueRequest", requestId=paused["requestId"], **changes, **options)

    def _send_approved(self, paused: Json) -> asyncio.Future[Json]:
        now = asyncio.get_running_loop().time()
        self._approved[paused["requestId"]] = _Approved(
            origin_of(paused["request"]["url"]), now, asyncio.Event()
        )
        if len(self._approved) > _APPROVALS_KEPT:
            del self._approved[next(iter(self._approved))]
        return self._send(paused, interceptResponse=True)

    def _spawn(self, work: Coroutine[Any, Any, None], kept: GuardedTab | None = None) -> None:
        """The tab that is `kept` stays on its page until the work is done."""
        task = asyncio.create_task(work)
        for tasks in (self._tasks, *([kept.undecided] if kept else ())):
            tasks.add(task)
            task.add_done_callback(tasks.discard)


async def _until_decided(leaving: GuardedTab | None) -> None:
    """A page that is left cancels its requests."""
    if leaving and leaving.undecided:
        await asyncio.wait(leaving.undecided)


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
