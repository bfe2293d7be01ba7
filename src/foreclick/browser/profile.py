"""A browser context: tabs with cookies and storage of their own. Cleared, it stays warm."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager

from foreclick.browser.cdp import Json, Refused, Session, unless_refused
from foreclick.browser.cdp.frames import Frame, Partition
from foreclick.browser.network import STUB_PATH
from foreclick.browser.network.har import Recorder
from foreclick.browser.network.workers import Workers
from foreclick.browser.options import Options
from foreclick.browser.scripts import call
from foreclick.browser.tab import BLANK, ProfileState, Tab, TabPolicy
from foreclick.core.urls import origin_of

_EMBED = (
    "((src) => new Promise((resolve) => document.body.replaceChildren("
    "Object.assign(document.createElement('iframe'), {src, onload: () => resolve()}))))"
)
_LOCAL_ACCESS = ("local-network-access", "local-network", "loopback-network")  # By Chromium's version.
# It takes the path of a closing page's beacons, after them. So once it is answered, they have been seen.
_LAST_REQUEST = "fetch(location.href, {keepalive: true}).then(() => 0, () => 0)"
_STORES = "local_storage,indexeddb,file_systems,service_workers,cache_storage,storage_buckets"


class Profile(ProfileState):
    """Opens, closes and clears the tabs of one browser context, and knows which the agent is in."""

    is_borrowed = False  # Its cookies and storage are the user's own, and are never read, set or cleared.

    def __init__(
        self, browser: Session, context: str, options: Options, prelude: str, on_close: Callable[[], object]
    ) -> None:
        super().__init__(options, prelude)
        self.context = context
        self.tabs: list[Tab] = []
        self._browser, self._on_close = browser, on_close
        self._active: Tab | None = None
        self._renewal: Awaitable[object] = asyncio.gather()
        self._aside: Profile | None = None

    @property
    def tab(self) -> Tab:
        """The tab that the agent is in."""
        if self.failure or not self._active:
            raise Refused(self.failure or "the last tab has closed")
        return self._active

    def tab_with(self, identifier: str) -> Tab | None:
        return next((tab for tab in self.tabs if tab.id == identifier), None)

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
        target = await self._create_tab()
        while not self.failure and not any(tab.id == target for tab in self.tabs):
            await self.activity.change()
        # A navigation would otherwise overtake the commands that have it reported.
        await asyncio.gather(*(tab.ready for tab in self.tabs if tab.id == target))

    async def _create_tab(self) -> str:
        return str((await self.send("Target.createTarget", url=BLANK))["targetId"])

    async def unload(self, tab: Tab) -> None:
        """Leave a tab's page, and wait until what it sends as it goes has been paused."""
        self.focus(tab)
        # A page of the same origin waits for this one to unload, and a blank one does not.
        await self.open_stub(origin_of(tab.url))
        await tab.top.evaluate(_LAST_REQUEST)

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

    async def treat_as_local(self, origin: str) -> None:
        """Chromium takes a page that we serve for a public one, which may not reach another local port."""
        permissions = [{"name": name} for name in _LOCAL_ACCESS]
        asked = [
            self.send("Browser.setPermission", permission=each, setting="granted", origin=origin)
            for each in permissions
        ]
        await asyncio.gather(*map(unless_refused, asked))

    async def open_stub(self, origin: str) -> None:
        """Show an empty page of this origin, from which its storage can be set. The site is not asked."""
        if self.tab.url != (url := origin + STUB_PATH if origin else BLANK):
            await self.go_to_stub(url, "Page.navigate", url=url)

    async def go_to_stub(self, address: str, /, method: str, **parameters: object) -> None:
        """Send a command that takes the tab to an empty page, and wait until it is there."""
        tab = self.tab
        async with self._stubbing(address):
            await tab.session.send(method, **parameters)
            while self.tab.url != address or tab.loading:
                await self.activity.change()

    async def open_partition(self, partition: Partition) -> Frame:
        """Show an empty page of its last origin, in frames of the others."""
        await self.open_stub(partition[0])
        frame = self.tab.top
        for origin in partition[1:]:
            async with self._stubbing(origin + STUB_PATH):
                await frame.evaluate(call(_EMBED, origin + STUB_PATH))
                while not (inner := self._frame_in(frame, origin)):
                    await self.activity.change()
            frame = inner
        return frame

    @asynccontextmanager
    async def aside(self) -> AsyncIterator["Profile"]:
        """Give a view of the same storage, through a tab that the agent does not see."""
        self._aside = other = Profile(self._browser, self.context, self.options, "", lambda: None)
        other.activity, other.workers = self.activity, self.workers
        try:
            await other.open_tab()
            yield other
        finally:
            self._aside = None
            await asyncio.gather(*map(other.close_tab, list(other.tabs)))
            if self._active:
                self.focus(self._active)

    @asynccontextmanager
    async def _stubbing(self, address: str) -> AsyncIterator[None]:
        """Bypassing a worker also turns the cache off, so that lasts no longer than it must."""
        has_worker, self.stub = self.workers.has_service_worker, address
        sessions = {frame.session for frame in self.tab.frames.values() if has_worker}
        try:
            for session in sessions:
                await unless_refused(session.send("Network.setBypassServiceWorker", bypass=True))
            yield
        finally:
            self.stub = ""
            for session in sessions:
                session.send("Network.setBypassServiceWorker", bypass=False)

    def bypass_workers(self, bypass: bool) -> None:
        """Have pages ask the site and not their service worker, or the reverse."""
        for session in {frame.session for tab in self.tabs for frame in tab.frames.values()}:
            session.send("Network.setBypassServiceWorker", bypass=bypass)

    def _frame_in(self, parent: Frame, origin: str) -> Frame | None:
        frames = self.tab.scripted_frames
        return next((each for each in frames if each.parent is parent and each.origin == origin), None)

    @property
    def can_be_cleared(self) -> bool:
        if self.failure or not (self.tabs and self.partitions):
            return False
        tab = self.tabs[0]
        return not (tab.opener or tab.pointer.held or tab.keyboard.held or tab.navigating)

    async def clear(self) -> None:
        """Leave one tab on an empty page, with no worker, and nothing stored for any origin."""
        self.policy = TabPolicy()
        if others := self.tabs[1:]:
            await asyncio.gather(*map(self.close_tab, others))
            while not all(each.session.ended for each in others):  # Until then they can still store things.
                await self.activity.change()
            self.focus(self.tabs[0])
        tab, home = self.tab, origin_of(self.options.url)
        if tab.zoom != 1:
            tab.set_zoom(1)
        if not (is_at_home := self.partitions.keys() == {(home,)}):
            await self._silence(tab)
        await self.open_stub(home)
        await self.workers.stop()
        # No real origin stands for all of them, with what each has stored in other sites' frames.
        origin, stores = (home, _STORES) if is_at_home else ("*", "all")
        may_cache_data = not getattr(self.options.site, "has_uncached_data", False)
        has_cached_data = may_cache_data and (self._cached_data or self.workers)
        await asyncio.gather(
            self.send("Storage.clearCookies"),
            tab.session.send("Storage.clearDataForOrigin", origin=origin, storageTypes=stores),
            *([tab.session.send("Network.clearBrowserCache")] if has_cached_data else []),
        )
        self._cached_data, self.workers = False, Workers()
        self.partitions, self.left_behind = {(home,): None}, {}
        self.recorder = self.recorder and Recorder()

    async def _silence(self, tab: Tab) -> None:
        """A page in another process would unload, and could store things, after all has been cleared."""
        for frame in sorted(tab.scripted_frames, key=lambda each: -len(each.lineage)):
            await unless_refused(frame.send("void document.open()"))  # Which drops every listener.
        await self.open_stub(origin_of(tab.url))

    async def close(self) -> None:
        self.policy = TabPolicy()
        self.fail("the episode has ended")
        self._on_close()
        await unless_refused(self.send("Target.disposeBrowserContext"))

    def adopt(self, session: Session, target: Json) -> None:
        """Take charge of a tab or worker that Chromium has attached us to."""
        if target["type"] != "page":
            self.workers.adopt(session, target, lambda: self.policy)
            return
        if self._aside and not self._aside.tabs and "openerId" not in target:
            self._aside.adopt(session, target)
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
