"""Performing each action as real input."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from functools import partial
from urllib.parse import urljoin, urlsplit

from foreclick.browser.actions import effects
from foreclick.browser.actions.drags import Drag
from foreclick.browser.actions.fields import Filling
from foreclick.browser.actions.keyboard import key_named
from foreclick.browser.actions.pointer import Aim, Point, Unreachable, aim_at, refuse_if_covered, run_on
from foreclick.browser.actions.scrolling import turn_wheel
from foreclick.browser.actions.targets import Target
from foreclick.browser.actions.uploads import allowed_files, open_chooser, set_files
from foreclick.browser.activity import PageEvents
from foreclick.browser.cdp import Refused
from foreclick.browser.cdp.frames import Element
from foreclick.browser.observation.view import View
from foreclick.browser.profile import Profile
from foreclick.core.actions import Action
from foreclick.core.errors import ActionError
from foreclick.core.selection import several
from foreclick.core.text import clip
from foreclick.core.urls import origin_of

_MIN_ZOOM, _MAX_ZOOM = 0.25, 5.0
_ONE_OF_A_SELECT = "function () { return this.matches('select option') }"


class ActionPerformer:
    """Has a method for each action, with its name and parameters. One that fails raises `ActionError`."""

    def __init__(self, profile: Profile, view: View, is_retry: bool) -> None:
        self._profile, self._tab, self._view = profile, profile.tab, view
        self._pointer, self._keyboard = self._tab.pointer, self._tab.keyboard
        self._is_retry = is_retry
        self.wants_retry = False  # The action is to be tried again when the page has settled.
        self._check: effects.EffectCheck | None = None
        self.filling: Filling | None = None
        self.waited_ms = 0.0

    async def perform(self, action: Action) -> None:
        method: Callable[..., Awaitable[None]] = getattr(self, action.name)
        await method(**dict(action.arguments))

    @property
    def is_contained(self) -> bool:
        """Whether it is certain that the action has changed only its field's text, and the focus."""
        return self.filling is not None and self.filling.is_contained

    async def failure(self, after: View, events: PageEvents) -> str:
        """Say how the action failed to take effect, now that the page has settled. Empty if it did not."""
        if self.filling:
            return await self.filling.failure(after)
        return await self._check(after, events) if self._check else ""

    # Elements

    async def click(
        self, bid: str, button: str = "left", modifiers: Sequence[str] = (), times: int = 1
    ) -> None:
        target = self._target(bid)
        if target.line.role == "option" and await target.element.call(_ONE_OF_A_SELECT):
            await self._select(target, None)
            return
        held = [key_named(name) for name in several(modifiers)]
        aim = await self._aim(target, "click")
        self._check = partial(effects.click_failure, target, aim.under)
        for key in held:
            await self._keyboard.down(key)
        try:
            await self._pointer.click(aim.point, button)
            if times == 2:
                await self._click_again(target, button)
        finally:
            for key in held:
                await self._keyboard.up(key)

    async def dblclick(self, bid: str, button: str = "left", modifiers: Sequence[str] = ()) -> None:
        await self.click(bid, button, modifiers, times=2)

    async def hover(self, bid: str) -> None:
        target = self._target(bid)
        await self._pointer.move((await self._aim(target, "hover")).point)
        self._pointer.hovered = target.element

    async def focus(self, bid: str) -> None:
        if ", focused" not in self._view.lines[self._line(bid)].rest:  # Its own suggestions may cover it.
            await refuse_if_covered(self._element(bid), bid)
        await run_on(self._element(bid), bid, "focus")

    async def check(self, bid: str, wanted: bool = True) -> None:
        target = self._target(bid)
        state = await target.element.call(effects.CHECKED)
        if state is None and ", checked=" not in target.line.rest:
            raise ActionError(f"Element {bid} cannot be checked. Use click.")

        async def failure(after: View, events: PageEvents) -> str:
            error = await effects.check_failure(target, wanted, after, events)
            # A box that is half checked may go the wrong way first.
            self.wants_retry = bool(error) and state == "mixed" and not (self._is_retry or events.blocked)
            return error

        if (state or "false") != str(wanted).lower():
            await self.click(bid)
            self._check = failure

    async def uncheck(self, bid: str) -> None:
        await self.check(bid, wanted=False)

    async def fill(
        self, bid: str, value: str, enable_autocomplete_menu: bool = False, press_enter: bool = False
    ) -> None:
        self.filling = Filling(self._tab, self._view, self._element(bid), bid)
        await self.filling.enter(value, by_keys=enable_autocomplete_menu, press_enter=press_enter)

    async def clear(self, bid: str) -> None:
        await self.fill(bid, "")

    async def select_option(self, bid: str, options: str | Sequence[str]) -> None:
        await self._select(self._target(bid), several(options))

    async def press(self, bid: str, key_comb: str) -> None:
        await self.focus(bid)
        await self._keyboard.press(key_comb)

    async def drag_and_drop(self, from_bid: str, to_bid: str) -> None:
        source, target, drag = self._target(from_bid), self._target(to_bid), Drag(self._tab)
        await drag.between(source, target)
        self._check = partial(drag.failure, source, target)

    async def upload_file(self, bid: str, file: str | Sequence[str]) -> None:
        files, target = allowed_files(self._profile.options.uploads, file), self._target(bid)
        dom, element = target.dom, target.element
        if dom.tag(element.node) != "INPUT" or dom.attributes(element.node).get("type", "").lower() != "file":
            element = await open_chooser(self._tab, (await self._aim(target, "click")).point)
        await set_files(element, files)

    async def scroll(self, delta_x: float, delta_y: float, bid: str = "") -> None:
        if bid:
            await self._pointer.move((await self._aim(self._target(bid), "wheel")).point)
        await self._turn_wheel(delta_x, delta_y, in_place=bool(bid))

    # Coordinates, in the pixels of a screenshot

    async def scroll_at(self, x: float, y: float, dx: float, dy: float) -> None:
        await self.mouse_move(x, y)
        await self._turn_wheel(dx, dy, in_place=True)

    async def mouse_move(self, x: float, y: float) -> None:
        await self._pointer.move(self._point(x, y))

    async def mouse_down(self, x: float, y: float, button: str = "left") -> None:
        await self.mouse_move(x, y)
        await self._pointer.down(button)

    async def mouse_up(self, x: float, y: float, button: str = "left") -> None:
        await self.mouse_move(x, y)
        await self._pointer.up(button)

    async def mouse_click(self, x: float, y: float, button: str = "left") -> None:
        await self._pointer.click(self._point(x, y), button)

    async def mouse_dblclick(self, x: float, y: float, button: str = "left") -> None:
        await self._pointer.click(self._point(x, y), button, counts=(1, 2))

    async def mouse_drag_and_drop(self, from_x: float, from_y: float, to_x: float, to_y: float) -> None:
        await Drag(self._tab).between_points(self._point(from_x, from_y), self._point(to_x, to_y))

    async def mouse_upload_file(self, x: float, y: float, file: str | Sequence[str]) -> None:
        files = allowed_files(self._profile.options.uploads, file)
        await set_files(await open_chooser(self._tab, self._point(x, y)), files)

    async def zoom(self, factor: float) -> None:
        if not _MIN_ZOOM <= factor <= _MAX_ZOOM:
            raise ActionError(
                f"Zoom takes a factor from {_MIN_ZOOM} to {_MAX_ZOOM}, where 1 is the normal size."
            )
        await self._tab.set_zoom(factor)

    # Keys

    async def keyboard_press(self, key: str) -> None:
        await self._keyboard.press(key)

    async def keyboard_down(self, key: str) -> None:
        await self._keyboard.down(key_named(key))

    async def keyboard_up(self, key: str) -> None:
        await self._keyboard.up(key_named(key))

    async def keyboard_type(self, text: str) -> None:
        await self._keyboard.type(text)

    async def keyboard_insert_text(self, text: str) -> None:
        await self._keyboard.insert(text)

    # Pages and tabs

    async def goto(self, url: str) -> None:
        base = self._tab.url if origin_of(self._tab.url) else self._profile.options.url
        try:
            address = urljoin(base, url.strip())
        except ValueError:
            address = ""
        if "@" in urlsplit(address).netloc:
            raise ActionError(
                "An address with a user name or password is refused. They belong in `http_credentials`."
            )
        if not origin_of(address) or address.startswith("blob:"):
            raise ActionError(f"{clip(url, 80)!r} is refused: only http and https addresses are allowed.")
        await self._tab.session.send("Page.navigate", url=address)

    async def restart(self) -> None:
        await self.goto(self._profile.options.search_page or self._profile.options.url)

    async def go_back(self) -> None:
        await self._travel(-1, "earlier")

    async def go_forward(self) -> None:
        await self._travel(1, "later")

    async def new_tab(self) -> None:
        await self._profile.open_tab()

    async def tab_close(self) -> None:
        if len(self._profile.tabs) == 1:
            await self._profile.open_tab()
        await self._profile.close_tab(self._tab)

    async def tab_focus(self, index: float) -> None:
        tabs = self._profile.tabs
        if index not in range(len(tabs)):
            raise ActionError(f"There is no tab {index}. They are numbered from 0 to {len(tabs) - 1}.")
        self._profile.focus(tabs[int(index)])

    async def noop(self, wait_ms: float = 1000) -> None:
        longest = self._profile.options.step_seconds / 2
        if not 0 <= wait_ms <= longest * 1000:
            raise ActionError(f"One step can wait for up to {longest * 1000:.0f} ms.")
        self.waited_ms = wait_ms
        if not self._profile.options.clock:
            await asyncio.sleep(wait_ms / 1000)

    def _line(self, bid: str) -> int:
        if (line := self._view.line_of(bid)) is None:
            raise ActionError(
                f"There is no element {clip(bid, 40)} on the page now. Take an id from the latest tree."
            )
        return line

    def _element(self, bid: str) -> Element:
        element = self._view.element(self._line(bid))
        # In the document that has taken its place, the same number may be another node's.
        if self._tab.frames.get(element.frame.id) is not element.frame:
            raise ActionError(f"Element {bid} is no longer on the page.")
        return element

    def _target(self, bid: str) -> Target:
        self._element(bid)
        return Target(bid, self._view.lines[self._line(bid)], self._view)

    async def _aim(self, target: Target, purpose: str) -> Aim:
        """Where the pointer itself or our scrolling may be in the way, undo that and ask for another try."""
        hovered = self._pointer.hovered
        try:
            return await target.aim(purpose, keepsMenuOpen=hovered is not None)
        except Unreachable as error:
            if self._is_retry:
                raise
            self.wants_retry = error.has_scrolled
            if error.is_cover_fleeting and self._pointer.is_placed:
                width, height = (side / self._tab.zoom for side in self._profile.options.viewport)
                await self._pointer.move(
                    Point(1 if self._pointer.at.x > width / 2 else width - 1, height - 1)
                )
                self.wants_retry = True
            elif error.has_scrolled and hovered and hovered.frame is target.line.frame:
                with suppress(ActionError, Refused):  # The menu has left the pointer behind, and closed.
                    await self._pointer.move((await aim_at(hovered, "", purpose="hover")).point)
            raise

    async def _click_again(self, target: Target, button: str) -> None:
        """The first click of two may move its element, replace it, or leave the page."""
        try:
            point = (await target.aim("click", mayScroll=False)).point
        except (ActionError, Refused):
            point = self._pointer.at
        if self._tab.frames.get(target.line.frame.id) is target.line.frame:
            await self._pointer.click(point, button, counts=[2])

    async def _select(self, target: Target, options: Sequence[str] | None) -> None:
        if target.line.role == "option":
            await refuse_if_covered(target.element, target.bid)
        else:
            await self._aim(target, "reach")
        chosen = await run_on(target.element, target.bid, "select", options)
        self._check = partial(effects.selection_failure, target, chosen["labels"])

    async def _turn_wheel(self, across: float, down: float, *, in_place: bool) -> None:
        async def failure(after: View, events: PageEvents) -> str:
            is_unmoved = effects.is_unmoved(self._view, after, events)
            return "Nothing scrolled: it is at its end, or locked." if is_unmoved else ""

        if not await turn_wheel(self._tab, across, down, in_place=in_place):
            self._check = failure

    def _point(self, x: float, y: float) -> Point:
        width, height = self._profile.options.viewport
        if not (0 <= x <= width and 0 <= y <= height):
            raise ActionError(
                f"The point {x}, {y} is outside the viewport of {width} by {height}. Scroll first."
            )
        return Point(x / self._tab.zoom, y / self._tab.zoom)

    async def _travel(self, steps: int, direction: str) -> None:
        history = await self._tab.session.send("Page.getNavigationHistory")
        index = history["currentIndex"] + steps
        if index not in range(len(history["entries"])):
            raise ActionError(f"This tab has no {direction} page.")
        self._tab.expect_navigation()
        await self._tab.session.send("Page.navigateToHistoryEntry", entryId=history["entries"][index]["id"])
