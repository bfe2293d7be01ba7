"""Watching every tab, frame and worker of a Chromium. A new one runs no line before our scripts are in it."""

import asyncio
import json
import logging
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from secrets import token_hex
from typing import NamedTuple

from pydantic import BaseModel, ValidationError

from foreclick.browser.cdp import Json, Session, unless_refused
from foreclick.browser.dialogs import QUESTIONS
from foreclick.browser.network.workers import attach_to, fetch_preloads, stop_before_script
from foreclick.browser.scripts import call, script
from foreclick.browser.secrets import Secrets
from foreclick.core.text import encodable
from foreclick.core.urls import origin_of
from foreclick.guarding.action import AgentAction
from foreclick.guarding.controls import ReportedControl
from foreclick.guarding.tab import ACTIONS, GuardedTab, in_our_world

log = logging.getLogger(__name__)

_PACKAGE = "foreclick.guarding"
_ACTIONS_SCRIPT = f"{script('actions', _PACKAGE)}({script('speculation')})"
_WORKERS = ("service_worker", "shared_worker")
_NO_REQUEST = [{"urlPattern": "foreclick:none"}]
_READY_SECONDS = 3


class _ReportedAction(BaseModel):
    """Without a `control`, it only says that the last action is over.

    It `repeats` an edit as the field is left, which is when many pages save.
    """

    action: str = ""
    value: str = ""
    repeats: bool = False
    control: ReportedControl | None = None


class _ReportedMessage(BaseModel):
    number: int
    url: str
    text: str


class HeldMessage(NamedTuple):
    """`source` is the id of its tab or worker.

    `decide` takes a refusal or nothing, and whether it may go ahead of the messages that wait.
    """

    url: str
    text: str
    source: str
    decide: Callable[[str, bool], asyncio.Future[Json]]


class Targets:
    """Knows the tab and the action that each request comes from."""

    def __init__(self, root: Session, secrets: Secrets) -> None:
        self.tabs: dict[str, GuardedTab] = {}
        self.on_message: Callable[[HeldMessage], None] = lambda message: None
        self.on_action: Callable[[GuardedTab, AgentAction], None] = lambda tab, action: None
        self.on_change: Callable[[GuardedTab], None] = lambda tab: None  # It has loaded a page, or closed.
        self._root, self._secrets = root, secrets
        self._sockets, self._key = f"foreclick{token_hex(4)}", token_hex(16)
        self._worker_origins: dict[str, str] = {}
        self._contexts: dict[Session, set[int]] = {}
        self._preparations: list[asyncio.Future[Json]] = []

    async def start(self) -> None:
        """Adopt what is there, frames within frames too. A tab that hangs gets our scripts when it wakes."""
        attach_to(self._root, "page", *_WORKERS)
        await self._root.send("Browser.getVersion")
        while waiting := [each for each in self._preparations if not each.done()]:
            self._preparations.clear()
            await asyncio.wait(waiting, timeout=_READY_SECONDS)

    async def leave(self) -> None:
        """Let the pages of a Chromium that goes on running use their sockets again."""
        calls = (self._to_sockets(None), in_our_world("leave"))
        sent = [
            session.send("Runtime.evaluate", expression=each, contextId=context, silent=True)
            for session, contexts in self._contexts.items()
            for context in contexts
            for each in calls
        ]
        await asyncio.wait([*sent, self._root.send("Browser.getVersion")], timeout=_READY_SECONDS)

    def tab_of(self, source: str, url: str = "", referrer: str = "") -> GuardedTab | None:
        """`source` is a frame's or a worker's id. A worker with no tab has the likeliest one of its site."""
        if origin := self._worker_origins.get(source):
            served = [each for each in self.tabs.values() if origin_of(each.url) == origin]
            return max(served, key=lambda each: _likelihood(each, url, referrer), default=None)
        return next((each for each in self.tabs.values() if source in each.members), None)

    def action_in(
        self, tab: GuardedTab | None, url: str = ""
    ) -> tuple[GuardedTab | None, AgentAction | None]:
        """Return the action that a request of this tab is put down to, and the tab that it was taken in."""
        if not tab or not (tab.action or origin_of(tab.url)):  # A new tab, before its first page.
            linking = (each for each in self.tabs.values() if each.has_pressed_link_to(url))
            tab = next(linking, None) or (tab and self.tabs.get(tab.opener, tab))
        return tab, tab.action if tab and tab.action and tab.action.is_recent else None

    def begin(self, tab: GuardedTab, action: AgentAction) -> None:
        tab.begin(action)
        self.on_action(tab, action)

    def adopt(self, attached: Json, tab: GuardedTab | None = None) -> None:
        target, session = attached["targetInfo"], self._root.connection.sessions[attached["sessionId"]]
        if target["type"] == "page":
            tab = self.tabs[target["targetId"]] = GuardedTab(session, target, self._secrets)
        elif target["type"] in _WORKERS:
            self._worker_origins[target["targetId"]] = origin_of(target["url"].removeprefix("blob:"))
        elif tab:
            tab.members.add(target["targetId"])
            tab.sessions += [session] * (target["type"] == "iframe")
        elif target["type"] != "worker":  # An agent's own session with the browser.
            return
        session.listener = partial(self._hear, session, target, tab)
        self._prepare(session, target["type"], is_new=attached["waitingForDebugger"])

    def _prepare(self, session: Session, kind: str, *, is_new: bool) -> None:
        self._contexts[session] = set()
        if is_unseen := kind == "shared_worker" and not is_new:
            log.warning(
                "A shared worker was running already, and cannot write until its tabs are opened again."
            )
        sockets = call(script("sockets", _PACKAGE), self._sockets, self._key, is_unseen)
        session.send("Runtime.enable")
        session.send("Runtime.addBinding", name=self._sockets)
        if kind in ("page", "iframe"):
            add = partial(session.send, "Page.addScriptToEvaluateOnNewDocument", runImmediately=True)
            session.send("Page.enable")
            session.send("Runtime.addBinding", name=ACTIONS, executionContextName=ACTIONS)
            add(source=sockets)
            add(source=call(_ACTIONS_SCRIPT, ACTIONS), worldName=ACTIONS)
        else:
            session.send("Runtime.evaluate", expression=sockets)
        if kind == "service_worker" and is_new:
            stop_before_script(session)
        if not is_new:  # What is loaded already comes under the browser's interception only by this.
            session.send("Fetch.enable", patterns=_NO_REQUEST)
        attach_to(session, "iframe", "worker")
        resumed = session.send("Runtime.runIfWaitingForDebugger")
        self._preparations = [resumed, *(each for each in self._preparations if not each.done())]

    def _hear(
        self, session: Session, target: Json, tab: GuardedTab | None, event: str, details: Json
    ) -> None:
        match event:
            case "Target.attachedToTarget":
                self.adopt(details, tab)
            case "Inspector.targetReloadedAfterCrash" if target["type"] in _WORKERS:  # It starts again.
                self._prepare(session, target["type"], is_new=True)
            case "Debugger.paused":
                fetch_preloads(session)
            case "Runtime.executionContextCreated":
                context = details["context"]
                self._contexts[session].add(context["id"])
                if tab and context["name"] == ACTIONS:
                    tab.worlds[session, context["id"]] = context["auxData"]["frameId"]
                    tab.members.add(context["auxData"]["frameId"])
            case "Runtime.executionContextDestroyed":
                self._forget(session, tab, {details["executionContextId"]})
            case "Runtime.executionContextsCleared":
                self._forget(session, tab, set(self._contexts[session]))
            case "Runtime.bindingCalled":
                with suppress(ValueError, ValidationError):
                    self._hear_script(session, tab.id if tab else target["targetId"], details)
            case "ended":
                self._forget(session, tab, set(self._contexts.get(session, ())))
                self._contexts.pop(session, None)
                self._worker_origins.pop(target["targetId"], None)
                if closed := self.tabs.pop(target["targetId"], None):
                    self.on_change(closed)
            case _ if tab:
                self._hear_page(tab, event, details)

    def _hear_page(self, tab: GuardedTab, event: str, details: Json) -> None:
        match event:
            case "Page.frameAttached":
                tab.members.add(details["frameId"])
            case "Page.frameDetached" if details["reason"] == "remove":
                tab.members.discard(details["frameId"])
            case "Page.frameNavigated" if details["frame"]["id"] == tab.id:
                tab.note_document(details["frame"]["url"] + details["frame"].get("urlFragment", ""))
            case "Page.navigatedWithinDocument" if details["frameId"] == tab.id:
                tab.url = details["url"]
            case "Page.loadEventFired":
                tab.loaded.set()
                self.on_change(tab)
            case "Page.javascriptDialogOpening":
                tab.dialog = encodable(details["message"] or details["type"]) * (details["type"] in QUESTIONS)
            case "Page.javascriptDialogClosed":
                if tab.action and tab.dialog and details["result"]:
                    tab.action.accept(tab.dialog)
                elif tab.dialog:  # After a no, nothing comes of the action.
                    tab.action = None
                tab.dialog = None

    def _hear_script(self, session: Session, source: str, called: Json) -> None:
        context = called["executionContextId"]
        report = json.loads(encodable(json.dumps(json.loads(called["payload"]), ensure_ascii=False)))
        if called["name"] == self._sockets:
            held = _ReportedMessage.model_validate(report)
            decide = partial(self._decide, session, context, held.number)
            self.on_message(HeldMessage(held.url, held.text, source, decide))
        elif tab := self.tabs.get(source):
            tab.action, heard = None, _ReportedAction.model_validate(report)
            if heard.control:
                frame_id = tab.worlds.get((session, context), "")
                tab.action = AgentAction(heard.action, heard.value, heard.control, frame_id, tab.reading)
                if not heard.repeats:
                    self.begin(tab, tab.action)

    def _decide(self, session: Session, context: int, *values: object) -> asyncio.Future[Json]:
        sent = session.send(
            "Runtime.evaluate", expression=self._to_sockets(*values), contextId=context, silent=True
        )
        return asyncio.ensure_future(unless_refused(sent))

    def _to_sockets(self, *values: object) -> str:
        return call(f'globalThis[Symbol.for("{self._sockets}")]', self._key, *values)

    def _forget(self, session: Session, tab: GuardedTab | None, contexts: set[int]) -> None:
        self._contexts.get(session, set()).difference_update(contexts)
        if tab:
            for context in contexts:
                tab.worlds.pop((session, context), None)


def _likelihood(tab: GuardedTab, url: str, referrer: str) -> tuple[bool, bool, int]:
    return (
        tab.has_pressed_link_to(url),
        tab.url.partition("#")[0] == referrer,
        tab.action.number if tab.action else 0,
    )
