"""Reading a visit's page after a step, with as little waiting and fetching as its result allows."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress

from foreclick.browser.cdp import Json, Refused
from foreclick.browser.cdp.frames import Element
from foreclick.browser.observation.twins import RecentTrees
from foreclick.browser.observation.typed import after_typing
from foreclick.browser.observation.view import Expected, View, read_view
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

    def note_load(self, tab: Tab) -> None:
        """Fetch a new page's tree while it waits for its first frame. `read` checks that it still holds."""
        self._has_loaded = True
        if self._loads_calmly and not self._early and len(tab.frames) == 1:
            self._early = asyncio.create_task(self._read_early(tab))

    async def look(self, twins: RecentTrees | None) -> View:
        """Catch up with what the page has done by itself."""
        return await self._read(False, Expected(twins=twins))

    async def read(self, action: Action | None, reports: Sequence[Json], twins: RecentTrees | None) -> View:
        """Read what a step has left. `reports` are those of its settling."""
        early, has_loaded, self._early, self._has_loaded = self._early, self._has_loaded, None, False
        if has_loaded:
            self._loads_calmly = not any(report["waited"] for report in reports)
        is_final = reports and reports[-1].get("final")
        if early and is_final and (view := await early) and self._profile.tab.top in view.readings:
            self._view = view
            return view
        likely = _likely_to_change(self._view, action) if self._view and action else ()
        return await self._read(True, Expected(likely, twins, early))

    async def read_typed(self, action: Action, twins: RecentTrees | None) -> View:
        """Read what a step has left that is known to have changed only its field's text, and the focus."""
        if self._view and (view := await after_typing(self._view, _likely_to_change(self._view, action))):
            self._view = view
            return view
        return await self.read(action, (), twins)

    async def _read(self, acted: bool, expected: Expected) -> View:
        while True:
            tab = await self._profile.live_tab()
            try:
                view = await read_view(tab, self._view, acted=acted, expected=self._with_depth(tab, expected))
            except Refused:
                if await self._profile.live_tab() is tab:  # Otherwise a pop-up has closed itself.
                    raise
            else:
                self._view = view
                return view

    async def _read_early(self, tab: Tab) -> View | None:
        with suppress(Refused):
            return await read_view(tab, None, acted=True, expected=self._with_depth(tab, Expected()))
        return None

    def _with_depth(self, tab: Tab, expected: Expected) -> Expected:
        last = self._view
        return (
            expected._replace(depth=last.depth_for_next)
            if last and tab.top not in last.readings
            else expected
        )


def _likely_to_change(view: View, action: Action) -> set[Element]:
    """An action's element, and the one that it takes the focus from."""
    target = view.line_of(action.target)
    if target is None:
        return set()
    lines = enumerate(view.lines)
    return {view.element(at) for at, line in lines if at == target or ", focused" in line.rest}
