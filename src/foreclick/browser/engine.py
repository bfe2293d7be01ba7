"""One running Chromium, and the profiles in it."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress

from foreclick.browser.cdp import Connection, Json, Session, unless_refused
from foreclick.browser.network import (
    EVERYTHING,
    PATTERNS,
    STUB_PATH,
    PausedRequest,
    RequestPolicy,
    RequestVerdict,
    StubResponse,
    decide,
    is_reply,
    resolve,
)
from foreclick.browser.network.access import decline, proxy_settings, unasked_credentials, with_headers
from foreclick.browser.network.workers import attach_to
from foreclick.browser.network.writes import acts_by_get
from foreclick.browser.options import Options
from foreclick.browser.profile import Profile
from foreclick.browser.tab import Tab

_CLOSE_SECONDS = 10


class _UnclaimedPolicy(RequestPolicy):
    """Holds the writes of a frame that no visit knows, since they could be a read-only page's."""

    async def judge(self, request: PausedRequest) -> RequestVerdict | StubResponse:
        if request.url.endswith(STUB_PATH):
            return StubResponse.page()
        writes = request.has_write_method or acts_by_get(request, None)
        return RequestVerdict.HOLD if writes else RequestVerdict.SEND


class Engine:
    """Makes profiles, and hands each event and paused request to the one that it concerns."""

    def __init__(self, connection: Connection) -> None:
        self.session = connection.root
        self.profiles: dict[str, Profile] = {}
        self._decisions: set[asyncio.Task[None]] = set()
        self._asset_watchers: set[object] = set()
        self.session.listener = self._hear

    async def start(self) -> None:
        attach_to(self.session, "page", "service_worker", "shared_worker")
        await self._pause(PATTERNS)

    async def watch_assets(self, watcher: object) -> None:
        """Stop pictures, styles and scripts too. That costs a round trip each, so only while it is needed."""
        if watcher not in self._asset_watchers:
            self._asset_watchers.add(watcher)
            await unless_refused(self._pause(EVERYTHING))

    def unwatch_assets(self, watcher: object) -> None:
        self._asset_watchers.discard(watcher)
        if not self._asset_watchers:
            self._pause(PATTERNS)

    def _pause(self, patterns: Sequence[Json]) -> asyncio.Future[Json]:
        """Only the challenges of requests that are paused can be answered."""
        return self.session.send("Fetch.enable", patterns=patterns, handleAuthRequests=True)

    async def close(self) -> None:
        """Close the pages first: once the pipe is closed, nothing stops what they send as they unload."""
        with suppress(TimeoutError):
            async with asyncio.timeout(_CLOSE_SECONDS):
                await asyncio.gather(*[profile.close() for profile in self.profiles.values()])

    async def new_profile(self, options: Options, prelude: str) -> Profile:
        made = await self.session.send("Target.createBrowserContext", **proxy_settings(options.access))
        context = made["browserContextId"]
        profile = Profile(self.session, context, options, prelude, lambda: self.profiles.pop(context, None))
        self.profiles[context] = profile
        profile.send("Browser.setDownloadBehavior", behavior="deny", eventsEnabled=True)
        return await self._with_first_tab(profile)

    async def _with_first_tab(self, profile: Profile) -> Profile:
        try:
            async with asyncio.timeout(profile.options.step_seconds):
                await profile.open_tab()
        except BaseException:
            await profile.close()
            raise
        return profile

    def _hear(self, event: str, details: Json) -> None:
        match event:
            case "Fetch.requestPaused":
                profile, tab = self._owners_of(details["frameId"])
                self.begin_decision(
                    self.session, details, profile or self._profile_of(details["frameId"]), tab
                )
            case "Fetch.authRequired":
                self._authenticate(details)
            case "Target.attachedToTarget":
                self._adopt(self.session.connection.sessions[details["sessionId"]], details["targetInfo"])
            case "Browser.downloadWillBegin" if profile := self._owners_of(details["frameId"])[0]:
                profile.note_download(details["frameId"], details["suggestedFilename"])
            case "ended":
                for profile in self.profiles.values():
                    profile.fail("Chromium has exited")

    def _adopt(self, session: Session, target: Json) -> None:
        if profile := self.profiles.get(target.get("browserContextId", "")):
            profile.adopt(session, target)
        else:
            session.send("Runtime.runIfWaitingForDebugger")

    def begin_decision(
        self, session: Session, paused: Json, profile: Profile | None, tab: Tab | None
    ) -> None:
        """Put a request that `session` has paused to the policy that its profile has now."""
        policy = profile.policy if profile else _UnclaimedPolicy()
        changes = unasked_credentials(profile.options.access, paused) if profile else {}
        if profile and not changes and not is_reply(paused):
            changes = with_headers(paused, profile.policy.headers_for(paused))
        decision = asyncio.create_task(self._decide(session, paused, tab, policy, changes))
        self._decisions.add(decision)
        decision.add_done_callback(self._decisions.discard)

    async def _decide(
        self, session: Session, paused: Json, tab: Tab | None, policy: RequestPolicy, changes: Json
    ) -> None:
        request = PausedRequest.of(paused, in_top_frame=tab is not None and tab.id == paused["frameId"])
        profile = tab.profile if tab else self._profile_of(paused["frameId"])
        if profile and profile.workers.has_service_worker:
            request = profile.workers.identify(paused, request)
        if not (tab and request.tab_id) or is_reply(paused):
            await decide(session, paused, request, policy, **changes)
        elif request.url == tab.profile.stub:
            resolve(session, paused, StubResponse.page())
        else:
            tab.began_request()
            if await decide(session, paused, request, policy, **changes):
                tab.abandon_navigation()

    def _authenticate(self, asked: Json) -> None:
        profile, tab = self._owners_of(frame := asked["frameId"])
        if not (profile := profile or self._profile_of(frame)):
            decline(self.session, asked)
        elif why := profile.authenticator.answer(self.session, asked):
            is_page = tab is not None and tab.id == frame and asked["resourceType"] == "Document"
            profile.policy.note_challenge(asked["request"]["url"], why, is_page=is_page)

    def _profile_of(self, target: str) -> Profile | None:
        """Find the profile of a worker, or of a tab or frame that has closed."""
        for profile in self.profiles.values():
            if target in profile.workers or profile.policy.knows(target):
                return profile
        return None

    def _owners_of(self, frame: str) -> tuple[Profile, Tab] | tuple[None, None]:
        owners = ((each, tab) for each in self.profiles.values() for tab in each.tabs if frame in tab.frames)
        return next(owners, (None, None))
