"""Holding workers and WebSockets to a policy. No worker runs a line before that is done."""

import asyncio
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from urllib.parse import urldefrag

from foreclick.browser.cdp import Json, Session, unless_refused
from foreclick.browser.network import PausedRequest, RequestPolicy, is_reply
from foreclick.browser.scripts import HAND_FRAME, MUTED, call, script

WORKER_SCRIPT = "ServiceWorker"  # The kind of the request that installs one.
_ANNOUNCEMENTS_KEPT = 500


class Workers:
    """A profile's service workers and shared ones, which belong to no tab.

    What a service worker passes on for a page is paused as a plain request of its own. So the pages'
    requests are noted as they are announced, and each is judged as what it was.
    """

    def __init__(self) -> None:
        self.has_service_worker = False
        self._sessions: dict[str, Session] = {}
        self._announced: dict[tuple[str, str], Json] = {}
        self._navigations: dict[str, PausedRequest] = {}  # Those passed on, whose reply may be paused too.

    def __contains__(self, target: str) -> bool:
        return target in self._sessions

    def __bool__(self) -> bool:
        return bool(self._sessions)

    def adopt(self, session: Session, target: Json, policy: Callable[[], RequestPolicy]) -> None:
        self._sessions[target["targetId"]] = session
        self.has_service_worker |= (is_service_worker := target["type"] == "service_worker")
        adopt_worker(session, policy, is_service_worker)

    def announce(self, details: Json, tab_id: str) -> PausedRequest:
        """Note a page's `Network.requestWillBeSent`. `tab_id` is empty unless it takes that tab to a page."""
        sent = details["request"]
        known = {
            "kind": details.get("type", "Other"),
            "referrer": sent["headers"].get("Referer", ""),
            "is_redirect": "redirectResponse" in details,
            "tab_id": tab_id,
        }
        self._announced[sent["method"], sent["url"]] = known
        if len(self._announced) > _ANNOUNCEMENTS_KEPT:
            del self._announced[next(iter(self._announced))]
        return PausedRequest(sent["method"], sent["url"] + sent.get("urlFragment", ""), **known)

    def identify(self, paused: Json, request: PausedRequest) -> PausedRequest:
        """Return a paused request as the page sent it, if a worker has passed it on."""
        if is_reply(paused):
            return self._navigations.pop(paused["requestId"], request)
        known = self._announced.pop((request.method, urldefrag(request.url).url), None)
        if paused["frameId"] not in self:
            return request
        if paused["request"]["headers"].get("Service-Worker") == "script":
            return replace(request, kind=WORKER_SCRIPT)
        request = replace(request, is_from_worker=True, **known or {"kind": "Other"})
        if request.tab_id:
            self._navigations = {paused["requestId"]: request}
        return request

    async def stop(self) -> None:
        """End them all. One that we are attached to would run on after it has been unregistered."""
        for target, session in self._sessions.items():
            if not session.ended:
                root, ended = session.connection.root, asyncio.Event()
                session.listener = partial(_note_end, ended)
                # One that has stopped already says so again when it is asked to report.
                session.send("Inspector.enable")
                await unless_refused(root.send("Target.closeTarget", targetId=target))
                await ended.wait()
                await unless_refused(root.send("Target.detachFromTarget", sessionId=session.id))


def _note_end(ended: asyncio.Event, event: str, _: Json) -> None:
    if event in ("ended", "Inspector.targetCrashed"):
        ended.set()


def adopt_worker(
    session: Session, policy: Callable[[], RequestPolicy], is_service_worker: bool = False
) -> None:
    """Mute or watch a waiting worker, and let it run. `policy` gives the one that is in force."""
    session.listener = partial(_hear, session, policy)
    session.send("Runtime.evaluate", expression=policy().worker_prelude())
    if policy().read_only:
        session.send("Runtime.enable")
        session.send("Runtime.evaluate", expression=call(script("mute"), MUTED))
    else:
        watch_network(session)
    if is_service_worker:
        stop_before_script(session)
    attach_to(session, "worker")
    session.send("Runtime.runIfWaitingForDebugger")


def stop_before_script(session: Session) -> None:
    """What a worker has as a service worker is not there until its script is about to run."""
    session.send("Debugger.enable")
    session.send("Debugger.setInstrumentationBreakpoint", instrumentation="beforeScriptExecution")


def fetch_preloads(session: Session) -> None:
    """Have a service worker that has stopped there fetch its pages itself, and let it go on."""
    session.send("Runtime.evaluate", expression=call(script("preload")), disableBreaks=True)
    session.send("Debugger.disable")


def attach_to(session: Session, *kinds: str) -> asyncio.Future[Json]:
    """Attach to each new target of these kinds, which waits until it is told to run."""
    only = [{"type": kind} for kind in kinds]
    return session.send(
        "Target.setAutoAttach", autoAttach=True, waitForDebuggerOnStart=True, flatten=True, filter=only
    )


def watch_network(session: Session, body_bytes: int = 1) -> None:
    limits = ("maxTotalBufferSize", "maxResourceBufferSize", "maxPostDataSize")
    session.send("Network.enable", **dict.fromkeys(limits, body_bytes))


def hear_socket(policy: RequestPolicy, session: Session, event: str, details: Json) -> None:
    """Tell the policy if an event is of a WebSocket, and hand a muted one the policy's answer."""
    if event.startswith("Network.webSocket"):
        policy.hear_socket(event.removeprefix("Network."), details)
    elif event == "Runtime.consoleAPICalled":
        match [each.get("value") for each in details["args"]]:
            case [notice, str(url), number, str() | None as text, serial] if notice == MUTED:
                run = partial(session.send, "Runtime.evaluate", contextId=details["executionContextId"])
                send = partial(run, expression=call(f"{HAND_FRAME}.send", number, serial))
                for frame in policy.answer_held_message(url, text, send):
                    run(expression=call(HAND_FRAME, number, frame))


def _hear(session: Session, policy: Callable[[], RequestPolicy], event: str, details: Json) -> None:
    if event == "Target.attachedToTarget":
        adopt_worker(session.connection.sessions[details["sessionId"]], policy)
    elif event == "Inspector.targetReloadedAfterCrash":  # A service worker that had stopped starts again.
        adopt_worker(session, policy, is_service_worker=True)
    elif event == "Debugger.paused":
        fetch_preloads(session)
    else:
        hear_socket(policy(), session, event, details)
