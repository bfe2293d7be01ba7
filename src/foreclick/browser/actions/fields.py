"""Putting text into a field in place of its own."""

from foreclick.browser.actions.keyboard import Keyboard, key_named
from foreclick.browser.actions.pointer import aim_at, run_on
from foreclick.browser.activity import PageEvents
from foreclick.browser.cdp.frames import Element
from foreclick.browser.observation.view import View


class Filling:
    """One `fill`: it enters the text, and once the page has settled says whether the field took it."""

    def __init__(self, element: Element, label: str, keyboard: Keyboard) -> None:
        self._element, self._label, self._keyboard = element, label, keyboard

    async def enter(self, value: str, *, by_keys: bool, press_enter: bool) -> None:
        await aim_at(self._element, self._label)
        if (await run_on(self._element, self._label, "fill", value))["type"]:
            if not value:
                await self._keyboard.press("Delete")
            elif by_keys:
                await self._keyboard.type(value)
            else:
                await self._keyboard.insert(value)
                await self._keyboard.up(key_named(value[-1]))  # Older filters and counters listen for this.
        if press_enter:
            await self._keyboard.press("Enter")

    async def failure(self, after: View, events: PageEvents) -> str:
        return ""
