"""One tab: its frames and what they are loading, kept current from Chromium's events."""

import asyncio
import re
from collections.abc import Callable, Iterable
from functools import partial

from foreclick.browser.actions.keyboard import Keyboard
from foreclick.browser.actions.pointer import Pointer
from foreclick.browser.activity import EVENTS_KEPT, Activity, PageEvents, Traffic
from foreclick.browser.approval import Pause
from foreclick.browser.cdp import Json, Session, unless_refused
from foreclick.browser.cdp.frames import OBJECT_GROUP, Frame, FrameSet, Partition
from foreclick.browser.clipboard import Clipboard
from foreclick.browser.console import ConsoleLog
from foreclick.browser.network import PausedRequest, RequestPolicy
from foreclick.browser.network.access import Authenticator, load_failure
from foreclick.browser.network.har import BODY_BYTES, Recorder
from foreclick.browser.network.outages import Outages
from foreclick.browser.network.workers import Workers, adopt_worker, attach_to, hear_socket, watch_network
from foreclick.browser.options import Options
from foreclick.browser.prelude import LIBRARY
from foreclick.browser.scripts import LEFT_BEHIND
from foreclick.core.text import clip
from foreclick.core.types import Dialog
from foreclick.core.urls import origin_of

BLANK = "about:blank"
_DIALOG_CHARS = 2000
_KEPT_A_WHILE = re.compile(r"max-age=0*[1-9]")
_DATA = frozenset({"Document", "XHR", "Fetch"})


class TabPolicy(RequestPolicy):
    """Also answers dialogs, and hears what tabs do. This base serves a profile that nobody is using."""

    action_count = 0  # How many have begun.

    def answer(self, kind: str, text: str) -> str | None:
        """Return what to answer a dialog with, or None to dismiss it. `text` is what it asks."""
        return ""

    def headers_for(self, paused: Json) -> dict[str, str]:
        """Return what a site with copies is to be told of a paused request."""
        return {}

    def knows(self, frame: str) -> bool:
        """Whether a tab or frame that has closed was under this policy."""
        return False

    def note_closed(self, frames: Iterable[str]) -> None: ...

    def note_departure(self, request: PausedRequest) -> None:
        """A tab has asked for a page, which a service worker may answer with no request to pause."""

    def prepare_for(self, url: str) -> None:
        """A request for this page is on its way, so there is time to work out what it would do."""

    def note_arrival(self, tab: "Tab") -> None: ...

    def note_outage(self, url: str, sign: str, *, is_page: bool) -> None:
        """A request has shown that its server is down. `sign` names it, and says how."""

    def note_challenge(self, url: str, why: str, *, is_page: bool) -> None:
        """A site or a proxy has asked for a password, and has not got one that it takes."""


class ProfileState:
    """What the tabs of one profile share, and write to."""

    def __init__(self, options: Options, prelude: str) -> None:
        self.options, self.prelude = options, prelude
        self.policy = TabPolicy()
        self.activity, self.events = Activity(), PageEvents()
        self.recorder = Recorder() if options.har else None
        self.authenticator = Authenticator(options.access)
        self.clipboard, self.console, self.pause = Clipboard(), ConsoleLog(), Pause()
        self.documents = 0  # How many have loaded, in any frame.
        # Those that it has met, with what each held if that has been read since a frame last showed it.
        self.partitions: dict[Partition, Json | None] = {}
        self.left_behind: dict[Partition, list[Json]] = {}  # The session's storage, which is a tab's own.
        self.workers = Workers()
        self.stub = ""  # The one address that is answered with an empty page.
        self.failure, self.boundary = "", "browser"
        self._next_address = BLANK
        self._cached_data = False

    def prepare_session(self, session: Session) -> None:
        """A new tab, or a frame with a process of its own, is about to run."""

    def hear_tab(self, session: Session, event: str, details: Json) -> None:
        self.console.hear(event, details)

    def expect_tab(self, address: str) -> None:
        self._next_address = address or BLANK
        self.activity.expect("pop-up")

    def fail(self, why: str, boundary: str = "browser") -> None:
        if not self.failure:
            self.failure, self.boundary = why, boundary
        self.activity.note()

    def note_response(self, details: Json) -> None:
        """Styles and scripts may stay in the cache, but not a page or data that could belong to one visit."""
        if details["type"] in _DATA:
            headers = {name.lower(): value for name, value in details["response"]["headers"].items()}
            control = headers.get("cache-control", "")
            expires = "expires" in headers and "no-" not in control and "max-age" not in control
            self._cached_data |= expires or bool(_KEPT_A_WHILE.search(control))


class Tab(FrameSet):
    """One tab, which reports to its profile's state and policy. It calls `on_end` when it has closed."""

    def __init__(
        self,
        profile: ProfileState,
        session: Session,
        target: str,
        opener: "Tab | None",
        on_end: Callable[["Tab"], None],
    ) -> None:
        super().__init__(session, target)
        self.profile, self.opener, self._on_end = profile, opener, on_end
        self.url, self.zoom = BLANK, 1.0
        self.traffic = Traffic(profile.activity)
        self.outages = Outages(target)
        self.keyboard = Keyboard(session, lambda edit: profile.clipboard.prepare(self.scripted_frames, edit))
        self.pointer = Pointer(session, self.keyboard)
        self.loading: set[str] = set()
        self.navigating = False  # Until the new document arrives, Chromium holds back what we ask of the old.
        self.is_abandoned = False  # Opened for a download, or for an address that was refused.
        self.unreachable = False  # It shows Chromium's error page.
        self.file_chooser: Json | None = None
        self._document_request = ""
        self._preludes: dict[Session, asyncio.Future[Json]] = {}
        self.set_zoom(1.0)
        session.send("Emulation.setFocusEmulationEnabled", enabled=True)
        session.send("Input.setInterceptDrags", enabled=True)
        self.ready = self._watch(session)

    @property
    def scripted_frames(self) -> list[Frame]:
        return [frame for frame in self.frames.values() if frame.context or not frame.parent]

    def set_zoom(self, factor: float) -> asyncio.Future[Json]:
        """Zoom as a browser does: the same pixels show fewer of the page's."""
        self.zoom = factor
        width, height = (round(side / factor) for side in self.profile.options.viewport)
        metrics = {"width": width, "height": height, "deviceScaleFactor": factor, "mobile": False}
        return self.session.send("Emulation.setDeviceMetricsOverride", **metrics)

    async def renew_prelude(self) -> None:
        for session, added in list(self._preludes.items()):
            if (old := await unless_refused(added)) and not session.ended:
                session.send("Page.removeScriptToEvaluateOnNewDocument", identifier=old["identifier"])
                self._add_prelude(session)
        # A navigation that the browser starts could otherwise overtake the change.
        await asyncio.gather(*map(unless_refused, self._preludes.values()))

    def release_objects(self) -> None:
        """Let the page collect what it has logged, and the elements that we have held."""
        for session in {frame.session for frame in self.frames.values()}:
            session.send("Runtime.discardConsoleEntries")
            session.send("Runtime.releaseObjectGroup", objectGroup=OBJECT_GROUP)

    def expect_navigation(self) -> None:
        self.profile.activity.expect(self.id)

    def began_request(self) -> None:
        """Note that this tab has asked for a document."""
        self.navigating = True
        self.loading.add(self.id)
        self.profile.activity.arrived(self.id)

    def abandon_navigation(self) -> None:
        self.navigating = False
        self.loading.discard(self.id)
        self.is_abandoned = self.url == BLANK and self.opener is not None
        self.profile.activity.arrived(self.id)

    def _watch(self, session: Session) -> asyncio.Future[Json]:
        session.listener = partial(self._hear, session)
        session.send("Page.enable")
        session.send("Page.getFrameTree").add_done_callback(partial(self._catch_up, session))
        session.send("Runtime.enable")
        watch_network(session, BODY_BYTES if self.profile.recorder else 1)
        session.send("Page.setInterceptFileChooserDialog", enabled=True)
        self.profile.prepare_session(session)
        attach_to(session, "iframe", "worker")
        session.send("Page.addScriptToEvaluateOnNewDocument", source=LIBRARY, runImmediately=True)
        self._add_prelude(session, at_once=True)
        return session.send("Runtime.runIfWaitingForDebugger")

    def _catch_up(self, session: Session, reply: asyncio.Future[Json]) -> None:
        """A pop-up's first document can arrive before its process has begun to report to us."""
        if session is self.session and self.url == BLANK and not reply.exception():
            frame = reply.result()["frameTree"]["frame"]
            if frame["url"].startswith(("http", "blob:", "chrome-error:")):
                self._arrive(session, frame)

    def _add_prelude(self, session: Session, at_once: bool = False) -> None:
        self._preludes[session] = session.send(
            "Page.addScriptToEvaluateOnNewDocument", source=self.profile.prelude, runImmediately=at_once
        )

    def _hear(self, session: Session, event: str, details: Json) -> None:
        self.profile.hear_tab(session, event, details)
        match event.partition("."):
            case "Runtime", _, "consoleAPICalled" if self.profile.clipboard.hear(session, details):
                self.profile.activity.note()
            case "Runtime", _, "consoleAPICalled" if details["executionContextId"] == self.top.context:
                self._hear_console(session, details)
            case _, _, name if name == "consoleAPICalled" or name.startswith("webSocket"):
                hear_socket(self.profile.policy, session, event, details)
                if name == "webSocketFrameSent":
                    self.traffic.methods.add("MESSAGE")
            case "Network", _, name:
                self._hear_network(name, details)
                if self.profile.recorder:
                    self.profile.recorder.hear(session, name, details)
            case "Page", _, name:
                self._hear_page(session, name, details)
            case "Runtime", _, "executionContextCreated":
                about = details["context"].get("auxData", {})
                if about.get("isDefault") and (frame := self.frames.get(about["frameId"])):
                    frame.session, frame.context = session, details["context"]["id"]
                    if self.profile.stub:
                        self.profile.activity.note()
            case "Runtime", _, "executionContextDestroyed" | "executionContextsCleared":
                for frame in self.frames.values():
                    is_meant = details.get("executionContextId") in (frame.context, None)
                    if is_meant and frame.parent and frame.session is session:
                        frame.context = None
            case "Input", _, "dragIntercepted":
                self.pointer.dragged = details["data"]
            case "Target", _, "attachedToTarget":
                self._adopt(session.connection.sessions[details["sessionId"]], details["targetInfo"])
            case "Inspector", _, "targetCrashed":
                if session is self.session:
                    self.profile.fail("the page crashed")
                session.end("the page crashed")
            case "ended", _, _:
                self._preludes.pop(session, None)
                if session is self.session:
                    self._on_end(self)

    def _adopt(self, session: Session, target: Json) -> None:
        if target["type"] == "worker":
            adopt_worker(session, lambda: self.profile.policy)
            return
        if frame := self.frames.get(target["targetId"]):
            self._replace(Frame(frame.id, session, frame.parent))
        self._watch(session)

    def _hear_console(self, session: Session, details: Json) -> None:
        values = [each.get("value") for each in details["args"]]
        if values[:1] == [LEFT_BEHIND] and session is self.session:
            items = zip(values[1::2], values[2::2], strict=False)
            self.profile.left_behind[self.top.partition] = [{"name": k, "value": v} for k, v in items]
        else:
            hear_socket(self.profile.policy, session, "Runtime.consoleAPICalled", details)

    def _hear_network(self, name: str, details: Json) -> None:
        self.outages.hear(name, details, self.profile.policy)
        if name == "requestWillBeSent" and self.profile.workers.has_service_worker:
            self._announce(details)
        match name:
            case "requestWillBeSent" if details.get("type") == "Document" and details["frameId"] == self.id:
                self._document_request = details["requestId"]
            case "requestWillBeSent":
                self.traffic.sent(details)
            case "responseReceived":
                self.profile.note_response(details)
                # The page itself waits for a body that it fetches, and a mirror's quiet stream never ends.
                is_quiet = details["response"]["headers"].get("content-type", "").endswith("; quiet=1")
                if details["type"] == "Fetch" or is_quiet:
                    self.traffic.ended(details["requestId"])
            case "loadingFailed" if details["requestId"] == self._document_request:
                if not details.get("canceled"):
                    self.profile.events.errors.append(load_failure(details["errorText"]))
            case "loadingFinished" | "loadingFailed":
                self.traffic.ended(details["requestId"])

    def _announce(self, details: Json) -> None:
        is_page = details.get("type") == "Document" and details["frameId"] == self.id
        request = self.profile.workers.announce(details, self.id if is_page else "")
        if is_page and origin_of(request.url):
            self.began_request()
            self.profile.policy.note_departure(request)

    def _hear_page(self, session: Session, name: str, details: Json) -> None:
        activity, frame = self.profile.activity, details.get("frameId", "")
        match name:
            case "frameAttached" if frame not in self.frames and details["parentFrameId"] in self.frames:
                self.frames[frame] = Frame(frame, session, self.frames[details["parentFrameId"]])
            case "frameDetached" if details["reason"] == "remove":
                self._drop(frame)
                self.loading.discard(frame)
                activity.arrived(frame)
            case "frameNavigated":
                self._arrive(session, details["frame"])
            case "navigatedWithinDocument":
                self.url = details["url"] if frame == self.id else self.url
                activity.arrived(frame)
            case "frameRequestedNavigation" if details["url"].startswith(("http", "blob:")):
                if details["disposition"] == "currentTab":
                    activity.expect(frame)
                    self.profile.policy.prepare_for(details["url"])
                else:
                    self.profile.expect_tab(details["url"])
            case "frameStartedLoading":
                self.loading.add(frame)
                activity.arrived(frame)
            case "frameStoppedLoading":
                self.loading.discard(frame)
                self.navigating &= frame != self.id
                activity.note()
            case "windowOpen":
                self.profile.expect_tab(details["url"])
            case "javascriptDialogOpening":
                self._answer(session, details)
            case "fileChooserOpened":
                self.file_chooser = details
                activity.arrived("file chooser")

    def _arrive(self, session: Session, details: Json) -> None:
        frame = Frame(details["id"], session, self.frames.get(details.get("parentId", "")))
        if frame.id != self.id and not frame.parent:
            return
        # A document that may run no scripts can keep the window of its empty one, and is not announced again.
        if frame.parent and (earlier := self.frames.get(frame.id)) and earlier.session is session:
            frame.context = earlier.context
        self._replace(frame)
        self.profile.documents += 1
        frame.origin = origin_of(details["url"])
        if frame.origin:
            self.profile.partitions[frame.partition] = None
        if frame.id == self.id:
            self.url = details.get("unreachableUrl") or details["url"] + details.get("urlFragment", "")
            self.navigating = self.is_abandoned = False
            self.unreachable = "unreachableUrl" in details
            self.profile.policy.note_arrival(self)
        if details["url"] != BLANK or frame.id != self.id:
            self.profile.activity.arrived(frame.id)

    def _replace(self, frame: Frame) -> None:
        self._drop(frame.id)
        self.frames[frame.id] = frame

    def _drop(self, identifier: str) -> None:
        for frame in list(self.frames.values()):
            if any(holder.id == identifier for holder in frame.lineage):
                del self.frames[frame.id]
                if frame.parent:
                    frame.end()
                self.profile.policy.note_closed([frame.id])
                self.traffic.forget(frame.id)
                if frame.id != identifier:
                    self.loading.discard(frame.id)

    def _answer(self, session: Session, dialog: Json) -> None:
        answer = self.profile.policy.answer(dialog["type"], dialog["message"])
        typed = answer or dialog.get("defaultPrompt", "")
        session.send("Page.handleJavaScriptDialog", accept=answer is not None, promptText=typed)
        if dialog["type"] == "beforeunload" and answer is None:
            self.abandon_navigation()
        if len(dialogs := self.profile.events.dialogs) < EVENTS_KEPT:
            dialogs.append(Dialog(dialog["type"], clip(dialog["message"], _DIALOG_CHARS)))
