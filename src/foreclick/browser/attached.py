"""Driving tabs of our own in somebody's running Chromium, with its cookies.

Only these tabs' requests are paused. Any other tab is let go at once, and nothing is cleared or set for the
browser as a whole.
"""

import asyncio
from contextlib import suppress

from foreclick.browser.cdp import Connection, Json, Refused, Session
from foreclick.browser.engine import Engine
from foreclick.browser.network import EVERYTHING, STUB_PATH, StubResponse, resolve
from foreclick.browser.network.workers import attach_to
from foreclick.browser.options import Options
from foreclick.browser.profile import Profile
from foreclick.browser.scripts import NO_TAB_OPENED, call, script
from foreclick.browser.tab import BLANK, Tab, TabPolicy
from foreclick.core.urls import origin_of

_LEAVING_SECONDS = 3
_NOTICE = {"type": "string", "value": NO_TAB_OPENED}
_NO_TAB = "In an attached browser, a modifier key or the middle button opens no tab. Use new_tab() and goto."


class AttachedProfile(Profile):
    """The tabs that we have opened in the browser's own context, and their pop-ups."""

    is_borrowed = True

    def __init__(self, engine: "AttachedEngine", options: Options, prelude: str) -> None:
        super().__init__(
            engine.session, "", options, prelude, lambda: engine.profiles.pop(str(id(self)), None)
        )
        self._engine = engine

    def send(self, method: str, /, **parameters: object) -> asyncio.Future[Json]:
        raise Refused(f"{method} would reach the user's own tabs")

    async def _create_tab(self) -> str:
        return await self._engine.create_tab(self)

    async def treat_as_local(self, origin: str) -> None: ...

    @property
    def can_be_cleared(self) -> bool:
        return False

    def prepare_session(self, session: Session) -> None:
        session.send("Fetch.enable", patterns=EVERYTHING)
        session.send("Network.setBypassServiceWorker", bypass=True)
        session.send("Page.setPrerenderingAllowed", isAllowed=False)  # That would run in another target.
        source = call(script("attached"), NO_TAB_OPENED)
        session.send("Page.addScriptToEvaluateOnNewDocument", source=source, runImmediately=True)

    def hear_tab(self, session: Session, event: str, details: Json) -> None:
        super().hear_tab(session, event, details)
        if event == "Fetch.requestPaused" and details["request"]["url"].endswith(STUB_PATH):
            resolve(session, details, StubResponse.page())
        elif event == "Fetch.requestPaused":
            tab = next((each for each in self.tabs if details["frameId"] in each.frames), None)
            self._engine.begin_decision(session, details, self, tab)
        elif event == "Runtime.consoleAPICalled" and details["args"][:1] == [_NOTICE]:
            self.events.errors[:] = dict.fromkeys([*self.events.errors, _NO_TAB])
        elif event == "Page.downloadWillBegin":
            self.note_download(details["frameId"], details["suggestedFilename"])

    async def close_tab(self, tab: Tab) -> None:
        """What a page sends as its tab closes passes the tab's own session, so it is unloaded first."""
        active = self._active
        if origin_of(tab.url) and not self.failure:
            with suppress(Refused, TimeoutError):
                async with asyncio.timeout(_LEAVING_SECONDS):
                    await self.unload(tab)
        self._active = active if active in self.tabs else self._active
        await super().close_tab(tab)

    async def close(self) -> None:
        self.policy = TabPolicy()
        for tab in self.tabs[::-1]:
            await self.close_tab(tab)
        self.fail("the episode has ended")
        self._on_close()


class AttachedEngine(Engine):
    """Sees each new tab before it loads, since it could be a pop-up of ours."""

    def __init__(self, connection: Connection) -> None:
        super().__init__(connection)
        self._creating = asyncio.Lock()
        self._unclaimed: dict[str, tuple[Session, Json]] = {}

    async def start(self) -> None:
        await attach_to(self.session, "page")

    async def watch_assets(self, watcher: object) -> None:
        """Our tabs' own sessions pause every request."""

    def unwatch_assets(self, watcher: object) -> None: ...

    async def new_profile(self, options: Options, prelude: str) -> Profile:
        profile = AttachedProfile(self, options, prelude)
        self.profiles[str(id(profile))] = profile
        return await self._with_first_tab(profile)

    async def create_tab(self, profile: Profile) -> str:
        """Chromium attaches us to a new tab before it says that this is the one that we asked for."""
        async with self._creating:
            try:
                made = await self.session.send("Target.createTarget", url=BLANK)
                while (target := str(made["targetId"])) not in self._unclaimed and not profile.failure:
                    await profile.activity.change()
                if target in self._unclaimed:
                    profile.adopt(*self._unclaimed.pop(target))
                return target
            finally:
                while self._unclaimed:
                    self._let_go(self._unclaimed.popitem()[1][0])

    def _adopt(self, session: Session, target: Json) -> None:
        profiles = self.profiles.values()
        if opener := next((each for each in profiles if each.tab_with(target.get("openerId", ""))), None):
            opener.adopt(session, target)
        elif self._creating.locked():
            self._unclaimed[target["targetId"]] = session, target
            for profile in profiles:
                profile.activity.note()
        else:
            self._let_go(session)

    def _let_go(self, session: Session) -> None:
        session.send("Runtime.runIfWaitingForDebugger").add_done_callback(
            lambda _: self.session.send("Target.detachFromTarget", sessionId=session.id)
        )
