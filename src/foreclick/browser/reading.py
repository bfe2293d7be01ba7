"""Reading a visit's page after a step, with as little waiting and fetching as its result allows."""

import asyncio
from contextlib import suppress

from foreclick.browser.cdp import Json, Refused, unless_refused
from foreclick.browser.cdp.frames import Element
from foreclick.browser.observation.twins import RecentTrees
from foreclick.browser.observation.view import View, read_view
from foreclick.browser.profile import Profile
from foreclick.browser.scripts import WATCHER
from foreclick.browser.tab import Tab
from foreclick.core.actions import Action


class Reading:
    """One reading of a profile's current tab. `known` is the view before it, and `twins` serve a replay."""

    def __init__(self, profile: Profile, known: View | None, twins: RecentTrees | None) -> None:
        self._profile, self._known, self._twins = profile, known, twins
        self._calm: asyncio.Future[Json] | None = None
        self._early: asyncio.Task[View | None] | None = None

    def begin_early(self, tab: Tab) -> None:
        """Fetch a new page's tree while it waits for its first frame. `finish` checks that it still holds."""
        if not (self._twins or self._early) and len(tab.frames) == 1:
            self._calm = tab.top.send(f"{WATCHER}?.isCalm()")
            self._early = asyncio.create_task(self._read_if_calm(tab))

    async def finish(self, *, acted: bool, action: Action | None = None) -> View:
        known = self._known
        likely = _likely_to_change(known, action) if known and action else ()
        early = self._early if await self._was_calm() else None
        while True:
            tab = await self._profile.live_tab()
            try:
                return await read_view(tab, known, acted=acted, likely=likely, twins=self._twins, early=early)
            except Refused:
                if await self._profile.live_tab() is tab:  # Otherwise a pop-up has closed itself.
                    raise

    async def _was_calm(self) -> bool:
        return bool(self._calm and (await unless_refused(self._calm)).get("result", {}).get("value"))

    async def _read_if_calm(self, tab: Tab) -> View | None:
        with suppress(Refused):
            if await self._was_calm():
                return await read_view(tab, None, acted=True)
        return None


def _likely_to_change(view: View, action: Action) -> set[Element]:
    """An action's element, and the one that it takes the focus from."""
    target = view.line_of(action.target)
    if target is None:
        return set()
    lines = enumerate(view.lines)
    return {view.element(at) for at, line in lines if at == target or ", focused" in line.rest}
