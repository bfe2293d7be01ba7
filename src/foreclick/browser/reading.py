"""Reading a visit's page after a step, with as little waiting and fetching as its result allows."""

import asyncio
from collections.abc import Callable, Collection, Sequence
from contextlib import suppress

from foreclick.browser.cdp import Json, Refused
from foreclick.browser.cdp.frames import Element
from foreclick.browser.observation.leaves import depth_for_next
from foreclick.browser.observation.sources import ChangedNodes, EarlyNodes, ShallowNodes, TwinNodes
from foreclick.browser.observation.twins import RecentTrees
from foreclick.browser.observation.typed import after_typing
from foreclick.browser.observation.view import NodeSource, View, read_view
from foreclick.browser.profile import Profile
from foreclick.browser.tab import Tab
from foreclick.core.actions import Action


class PageReader:
    """Reads a profile's current tab, and expects each new page to be like the one before it."""

    def __init__(self, profile: Profile) -> None:
        self._profile = profile
        self._view: View | None = None
        self._loads_calmly = False  # The last page did nothing after it had loaded.
        self._early: asyncio.Task[View | None] | None = None
        self._has_loaded = False
        self._shallow: ShallowNodes | None = None

    def note_load(self, tab: Tab) -> None:
        """Fetch a new page's tree while it waits for its first frame. `read` checks that it still holds."""
        self._has_loaded = True
        if self._loads_calmly and not self._early and len(tab.frames) == 1:
            self._early = asyncio.create_task(self._read_early(tab))

    async def look(self, twins: RecentTrees | None) -> View:
        """Catch up with what the page has done by itself."""
        return await self._read(lambda tab: self._sources(tab, None, twins))

    async def read(self, action: Action | None, reports: Sequence[Json], twins: RecentTrees | None) -> View:
        """Read what a step has left. `reports` are those of its settling."""
        early, has_loaded, self._early, self._has_loaded = self._early, self._has_loaded, None, False
        if has_loaded:
            self._loads_calmly = not any(report["waited"] for report in reports)
        if not early:
            touched = _likely_to_change(self._view, action) if self._view and action else ()
            return await self._read(lambda tab: self._sources(tab, touched, twins))
        is_final = reports and reports[-1].get("final")
        if is_final and (view := await early) and self._profile.tab.top in view.readings:
            self._view = view
            return view
        return await self._read(lambda _: [EarlyNodes(early)])

    async def read_typed(self, action: Action, twins: RecentTrees | None) -> View:
        """Read what a step has left that is known to have changed only its field's text, and the focus."""
        if self._view and (view := await after_typing(self._view, _likely_to_change(self._view, action))):
            self._view = view
            return view
        return await self.read(action, (), twins)

    async def _read(self, sources_for: Callable[[Tab], list[NodeSource]]) -> View:
        while True:
            tab = await self._profile.live_tab()
            try:
                self._view = await read_view(tab, *sources_for(tab))
                return self._view
            except Refused:
                if await self._profile.live_tab() is tab:  # Otherwise a pop-up has closed itself.
                    raise

    async def _read_early(self, tab: Tab) -> View | None:
        with suppress(Refused):
            return await read_view(tab, *self._sources(tab, None, None))
        return None

    def _sources(
        self, tab: Tab, touched: Collection[Element] | None, twins: RecentTrees | None
    ) -> list[NodeSource]:
        last, copied = self._view, [TwinNodes(twins)] if twins else []
        if last and last.readings.keys() == set(tab.frames.values()):
            changed = ChangedNodes(last, touched)
            return [changed, *copied] if touched is None else [*copied, changed]
        if copied or not last or tab.top in last.readings:
            return [*copied]
        if not (self._shallow and self._shallow.has_served):
            depth = depth_for_next(last.readings[last.lines[0].frame].nodes)
            self._shallow = ShallowNodes(depth) if depth else None
        return [self._shallow] if self._shallow else []


def _likely_to_change(view: View, action: Action) -> set[Element]:
    """An action's element, and the one that it takes the focus from."""
    target = view.line_of(action.target)
    if target is None:
        return set()
    lines = enumerate(view.lines)
    return {view.element(at) for at, line in lines if at == target or ", focused" in line.rest}
