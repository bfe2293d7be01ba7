"""A browser context: tabs with cookies and storage of their own. Cleared, it stays warm."""

import asyncio
from collections.abc import Awaitable, Callable

from foreclick.browser.cdp import Json, Refused, Session, unless_refused
from foreclick.browser.network import STUB_PATH
from foreclick.browser.network.har import Recorder
from foreclick.browser.network.workers import adopt_worker
from foreclick.browser.options import Options
from foreclick.browser.tab import BLANK, ProfileState, Tab, TabPolicy

_STORES = "indexeddb,file_systems,service_workers,cache_storage,storage_buckets"


class Profile(ProfileState):
    """Opens, closes and clears the tabs of one browser context, and knows which the agent is in."""

    def __init__(
        self, browser: Session, context: str, options: Options, prelude: str, on_close: Callable[[], object]
    ) -> None:
        super().__init__(options, prelude)
        self.context = context
        self.tabs: list[Tab] = []
        self._browser, self._on_close = browser, on_close
        self._active: Tab | None = None
        self._renewal: Awaitable[object] = asyncio.gather()

    @property
    def tab(self) -> Tab:
        """The tab that the agent is in."""
        if self.failure or not self._active:
            raise Refused(self.failure or "the last tab has closed")
        return self._active

    async def live_tab(self) -> Tab:
        """Return the current tab, after closing any that was opened in vain. If none is left, open one."""
        for tab in [each for each in self.tabs if each.is_abandoned]:
            await self.close_tab(tab)
        if not self.tabs and not self.failure:
            await self.open_tab()
        return self.tab

    def send(self, method: str, /, **parameters: object) -> asyncio.Future[Json]:
        return self._browser.send(method, browserContextId=self.context, **parameters)

    async def open_tab(self) -> None:
        target = (await self.send("Target.createTarget", url=BLANK))["targetId"]
        while not self.failure and not any(tab.id == target for tab in self.tabs):
            await self.activity.change()
        # A navigation would otherwise overtake the commands that have it reported.
        await asyncio.gather(*(tab.ready for tab in self.tabs if tab.id == target))

    async def close_tab(self, tab: Tab) -> None:
        self._forget(tab)
        await unless_refused(self._browser.send("Target.closeTarget", targetId=tab.id))

    def focus(self, tab: Tab) -> None:
        self._active = tab
        tab.session.send("Page.bringToFront")
        self.activity.note()

    def set_prelude(self, prelude: str) -> Awaitable[object]:
        """Only a navigation that the browser starts has to wait for the result."""
        if prelude != self.prelude:
            self.prelude = prelude
            self._renewal = asyncio.gather(*(tab.renew_prelude() for tab in self.tabs))
        return self._renewal

    async def open_stub(self, origin: str) -> None:
        """Show an empty page of this origin, from which its storage can be set. The site is not asked."""
        tab = self.tab
        if tab.url != origin + STUB_PATH:
            self.stub = origin + STUB_PATH
            await tab.session.send("Page.navigate", url=self.stub)
            while self.tab.url != self.stub or tab.loading:
                await self.activity.change()
            self.stub = ""

    @property
    def is_simple(self) -> bool:
        """Clearing and restoring cover one origin in one tab, with no key or button held."""
        if self.failure or len(self.tabs) != 1 or len(self.origins) != 1:
            return False
        return not (self.tab.opener or self.tab.pointer.held or self.tab.keyboard.held or self.tab.navigating)

    @property
    def can_be_cleared(self) -> bool:
        return self.is_simple and not self.workers

    async def clear(self) -> None:
        self.policy = TabPolicy()
        [origin], tab = self.origins, self.tab
        if tab.zoom != 1:
            tab.set_zoom(1)
        await self.open_stub(origin)
        await asyncio.gather(
            self.send("Storage.clearCookies"),
            tab.session.send("Storage.clearDataForOrigin", origin=origin, storageTypes=_STORES),
            *([tab.session.send("Network.clearBrowserCache")] if self._cached_data else []),
        )
        self._cached_data = False
        self.recorder = self.recorder and Recorder()

    async def close(self) -> None:
        self.policy = TabPolicy()
        self.fail("the episode has ended")
        self._on_close()
        await unless_refused(self.send("Target.disposeBrowserContext"))

    def adopt(self, session: Session, target: Json) -> None:
        """Take charge of a tab or worker that Chromium has attached us to."""
        if target["type"] != "page":
            self.workers.add(target["targetId"])
            for tab in self.tabs:
                tab.bypass_service_workers()
            adopt_worker(session, lambda: self.policy)
            return
        announced, self._next_address = self._next_address, BLANK
        opened_by_page = "openerId" in target or announced != BLANK
        tab = Tab(self, session, target["targetId"], self._active if opened_by_page else None, self._forget)
        self.tabs.append(tab)
        self._active = tab
        if announced != BLANK or target["url"] not in ("", BLANK):
            tab.expect_navigation()
        self.activity.arrived("pop-up")

    def _forget(self, tab: Tab) -> None:
        if tab in self.tabs:
            self.tabs.remove(tab)
            self.policy.note_closed(tab.frames)
        if tab is self._active:
            self._active = tab.opener if tab.opener in self.tabs else next(reversed(self.tabs), None)
        self.activity.arrived(tab.id)

    def note_download(self, frame: str, name: str) -> None:
        self.events.downloads.append(name)
        self.activity.arrived("download")
        for tab in self.tabs:
            if tab.id == frame:
                tab.abandon_navigation()
