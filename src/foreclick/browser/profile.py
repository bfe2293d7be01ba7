"""A browser context: tabs with cookies and storage of their own. Cleared, it stays warm."""

import asyncio
import re
from typing import TYPE_CHECKING

from foreclick.browser.activity import Activity, PageEvents
from foreclick.browser.cdp import Json, Refused, Session, unless_refused
from foreclick.browser.network import STUB_PATH, RequestPolicy
from foreclick.browser.network.har import Recorder
from foreclick.browser.network.workers import adopt_worker
from foreclick.browser.options import Options
from foreclick.browser.tab import BLANK, Tab
from foreclick.core.urls import origin_of

if TYPE_CHECKING:
    from foreclick.browser.engine import Engine

_KEPT_A_WHILE = re.compile(r"max-age=0*[1-9]")
_DATA = frozenset({"Document", "XHR", "Fetch"})
_STORES = "indexeddb,file_systems,service_workers,cache_storage,storage_buckets"


class Profile:
    def __init__(self, engine: "Engine", context: str, options: Options, prelude: str) -> None:
        self.engine, self.context, self.options, self.prelude = engine, context, options, prelude
        self.tabs: list[Tab] = []
        self.guard = RequestPolicy()
        self.activity, self.news = Activity(), PageEvents()
        self.recorder = Recorder() if options.har else None
        self.origins: set[str] = set()
        self.workers: set[str] = set()  # Service workers and shared ones, which belong to no tab.
        self.stub = ""  # The one address that is answered with an empty page.
        self.failure, self.boundary = "", "browser"
        self._active: Tab | None = None
        self._next_address = BLANK
        self._cached_data = False

    @property
    def tab(self) -> Tab:
        """The one that the agent is in."""
        if self.failure or not self._active:
            raise Refused(self.failure or "the last tab has closed")
        return self._active

    async def live_tab(self) -> Tab:
        """A tab that was opened in vain is closed, and if none is left an empty one is opened."""
        for tab in [each for each in self.tabs if each.stillborn]:
            await self.close_tab(tab)
        if not self.tabs and not self.failure:
            await self.open_tab()
        return self.tab

    def send(self, method: str, /, **parameters: object) -> asyncio.Future[Json]:
        return self.engine.session.send(method, browserContextId=self.context, **parameters)

    async def open_tab(self) -> None:
        target = (await self.send("Target.createTarget", url=BLANK))["targetId"]
        while not self.failure and not any(tab.id == target for tab in self.tabs):
            await self.activity.change()
        # A navigation would otherwise overtake the commands that have it reported.
        await asyncio.gather(*(tab.ready for tab in self.tabs if tab.id == target))

    async def close_tab(self, tab: Tab) -> None:
        self.forget(tab)
        await unless_refused(self.engine.session.send("Target.closeTarget", targetId=tab.id))

    def focus(self, tab: Tab) -> None:
        self._active = tab
        tab.session.send("Page.bringToFront")
        self.activity.note()

    async def set_prelude(self, prelude: str) -> None:
        if prelude != self.prelude:
            self.prelude = prelude
            await asyncio.gather(*(tab.renew_prelude() for tab in self.tabs))

    async def stand_on(self, origin: str) -> None:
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
        self.guard = RequestPolicy()
        [origin], tab = self.origins, self.tab
        if tab.zoom != 1:
            tab.set_zoom(1)
        await self.stand_on(origin)
        await asyncio.gather(
            self.send("Storage.clearCookies"),
            tab.session.send("Storage.clearDataForOrigin", origin=origin, storageTypes=_STORES),
            *([tab.session.send("Network.clearBrowserCache")] if self._cached_data else []),
        )
        self._cached_data = False
        self.recorder = self.recorder and Recorder()

    async def close(self) -> None:
        self.guard = RequestPolicy()
        self.fail("the episode has ended")
        self.engine.profiles.pop(self.context, None)
        await unless_refused(self.send("Target.disposeBrowserContext"))

    # What the engine and the tabs report

    def adopt(self, session: Session, target: Json) -> None:
        if target["type"] != "page":
            self.workers.add(target["targetId"])
            for tab in self.tabs:
                tab.bypass_service_workers()
            adopt_worker(self, session)
            return
        announced, self._next_address = self._next_address, BLANK
        opened_by_page = "openerId" in target or announced != BLANK
        tab = Tab(self, session, target["targetId"], self._active if opened_by_page else None)
        self.tabs.append(tab)
        self._active = tab
        if announced != BLANK or target["url"] not in ("", BLANK):
            tab.expect_navigation()
        self.activity.arrived("pop-up")

    def expect_tab(self, address: str) -> None:
        self._next_address = address or BLANK
        self.activity.expect("pop-up")

    def forget(self, tab: Tab) -> None:
        if tab in self.tabs:
            self.tabs.remove(tab)
            self.guard.note_closed(tab.frames)
        if tab is self._active:
            self._active = tab.opener if tab.opener in self.tabs else next(reversed(self.tabs), None)
        self.activity.arrived(tab.id)

    def fail(self, why: str, boundary: str = "browser") -> None:
        if not self.failure:
            self.failure, self.boundary = why, boundary
        self.activity.note()

    def note_origin(self, url: str) -> None:
        if origin := origin_of(url):
            self.origins.add(origin)

    def note_response(self, details: Json) -> None:
        """Styles and scripts may stay in the cache, but not a page or data that could belong to one visit."""
        if details["type"] in _DATA:
            headers = {name.lower(): value for name, value in details["response"]["headers"].items()}
            control = headers.get("cache-control", "")
            expires = "expires" in headers and "no-" not in control and "max-age" not in control
            self._cached_data |= expires or bool(_KEPT_A_WHILE.search(control))

    def note_download(self, frame: str, name: str) -> None:
        self.news.downloads.append(name)
        self.activity.arrived("download")
        for tab in self.tabs:
            if tab.id == frame:
                tab.abandon_navigation()
