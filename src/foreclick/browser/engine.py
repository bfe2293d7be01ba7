"""One running Chromium. It hands each event to the profile that it concerns."""

import asyncio
from contextlib import suppress

from foreclick.browser.cdp import DevToolsPipe, Json, unless_refused
from foreclick.browser.network import (
    EVERYTHING,
    PATTERNS,
    PausedRequest,
    RequestPolicy,
    RequestVerdict,
    StubResponse,
    decide,
    read_request,
)
from foreclick.browser.network.workers import attach_to
from foreclick.browser.network.writes import acts_by_get
from foreclick.browser.options import Options
from foreclick.browser.profile import Profile
from foreclick.browser.tab import Tab

_CLOSE_SECONDS = 10


class _Unclaimed(RequestPolicy):
    """For a frame that no visit knows. Its write could be a read-only page's."""

    async def judge(self, request: PausedRequest) -> RequestVerdict | StubResponse:
        return (
            RequestVerdict.HOLD
            if request.has_write_method or acts_by_get(request, None)
            else RequestVerdict.SEND
        )


class Engine:
    def __init__(self, connection: DevToolsPipe) -> None:
        self.session = connection.browser
        self.profiles: dict[str, Profile] = {}
        self._decisions: set[asyncio.Task[None]] = set()
        self._asset_watchers: set[object] = set()
        self.session.listener = self._hear

    async def start(self) -> None:
        attach_to(self.session, "page", "service_worker", "shared_worker")
        await self.session.send("Fetch.enable", patterns=PATTERNS)

    async def watch_assets(self, watcher: object) -> None:
        """Stop pictures, styles and scripts too. That costs a round trip each, so only while it is needed."""
        if watcher not in self._asset_watchers:
            self._asset_watchers.add(watcher)
            await unless_refused(self.session.send("Fetch.enable", patterns=EVERYTHING))

    def unwatch_assets(self, watcher: object) -> None:
        self._asset_watchers.discard(watcher)
        if not self._asset_watchers:
            self.session.send("Fetch.enable", patterns=PATTERNS)

    async def close(self) -> None:
        """Pages go first: once the pipe is closed, nothing stops what they send as they unload."""
        with suppress(TimeoutError):
            async with asyncio.timeout(_CLOSE_SECONDS):
                await asyncio.gather(*[profile.close() for profile in self.profiles.values()])

    async def new_profile(self, options: Options, prelude: str) -> Profile:
        context = (await self.session.send("Target.createBrowserContext"))["browserContextId"]
        profile = self.profiles[context] = Profile(self, context, options, prelude)
        try:
            profile.send("Browser.setDownloadBehavior", behavior="deny", eventsEnabled=True)
            async with asyncio.timeout(options.step_seconds):
                await profile.open_tab()
        except BaseException:
            await profile.close()
            raise
        return profile

    def _hear(self, event: str, details: Json) -> None:
        match event:
            case "Fetch.requestPaused":
                tab = self._tab_with(details["frameId"])
                guard = tab.profile.guard if tab else self._guard_of(details["frameId"])
                decision = asyncio.create_task(
                    decide(self.session, details, read_request(details, tab), guard)
                )
                self._decisions.add(decision)
                decision.add_done_callback(self._decisions.discard)
            case "Target.attachedToTarget":
                session = self.session.connection.sessions[details["sessionId"]]
                if profile := self.profiles.get(details["targetInfo"].get("browserContextId")):
                    profile.adopt(session, details["targetInfo"])
                else:
                    session.send("Runtime.runIfWaitingForDebugger")
            case "Browser.downloadWillBegin" if tab := self._tab_with(details["frameId"]):
                tab.profile.note_download(details["frameId"], details["suggestedFilename"])
            case "ended":
                for profile in self.profiles.values():
                    profile.fail("Chromium has exited")

    def _guard_of(self, target: str) -> RequestPolicy:
        """That of a worker, or of a tab or frame that has closed."""
        owners = (
            each for each in self.profiles.values() if target in each.workers or each.guard.knows(target)
        )
        return next((each.guard for each in owners), _Unclaimed())

    def _tab_with(self, frame: str) -> Tab | None:
        tabs = (tab for profile in self.profiles.values() for tab in profile.tabs)
        return next((tab for tab in tabs if frame in tab.frames), None)
