"""Performing each action as real input. Uploads come only from the folder that the user allowed."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from pathlib import Path
from urllib.parse import urljoin, urlsplit

from foreclick.browser.actions.fields import Filling
from foreclick.browser.actions.keyboard import key_named
from foreclick.browser.actions.pointer import Point, aim_at, refuse_if_covered, run_on
from foreclick.browser.activity import PageEvents
from foreclick.browser.cdp import Json
from foreclick.browser.cdp.frames import Element
from foreclick.browser.observation.view import View
from foreclick.browser.profile import Profile
from foreclick.browser.scripts import WATCHER
from foreclick.browser.tab import Tab
from foreclick.core.actions import Action
from foreclick.core.errors import ActionError
from foreclick.core.selection import several
from foreclick.core.text import clip
from foreclick.core.urls import origin_of

_MIN_ZOOM, _MAX_ZOOM = 0.25, 5.0
_DRAG_START_PIXELS = 6
_ONE_OF_A_SELECT = "function () { return this.matches('select option') }"
_IS_CHECKED = "function () { return this.checked ?? [this.ariaChecked, this.ariaPressed].includes('true') }"


class ActionPerformer:
    """Has a method for each action, with its name and parameters. One that fails raises `ActionError`."""

    def __init__(self, profile: Profile, view: View) -> None:
        self._profile, self._tab, self._view = profile, profile.tab, view
        self._pointer, self._keyboard = self._tab.pointer, self._tab.keyboard
        self._doubt = ""  # What to report if the page turns out not to have changed.
        self._filling: Filling | None = None
        self.waited_ms = 0.0

    async def perform(self, action: Action) -> None:
        method: Callable[..., Awaitable[None]] = getattr(self, action.name)
        await method(**dict(action.arguments))

    async def failure(self, after: View, events: PageEvents) -> str:
        """Say how the action failed to take effect, now that the page has settled. Empty if it did not."""
        if self._filling:
            return await self._filling.failure(after, events)
        return self._doubt if self._doubt and _is_unmoved(self._view, after, events) else ""

    # Elements

    async def click(
        self, bid: str, button: str = "left", modifiers: Sequence[str] = (), times: int = 1
    ) -> None:
        line = self._view.lines[self._line(bid)]
        if line.role == "option" and await self._element(bid).call(_ONE_OF_A_SELECT):
            await run_on(self._element(bid), bid, "select", None)
            return
        held = [key_named(name) for name in several(modifiers)]
        point = await self._aim(bid)
        for key in held:
            await self._keyboard.down(key)
        try:
            await self._pointer.click(point, button, times)
        finally:
            for key in held:
                await self._keyboard.up(key)

    async def dblclick(self, bid: str, button: str = "left", modifiers: Sequence[str] = ()) -> None:
        await self.click(bid, button, modifiers, times=2)

    async def hover(self, bid: str) -> None:
        await self._pointer.move((await aim_at(self._element(bid), bid)).point)

    async def focus(self, bid: str) -> None:
        if ", focused" not in self._view.lines[self._line(bid)].rest:  # Its own suggestions may cover it.
            await refuse_if_covered(self._element(bid), bid)
        await run_on(self._element(bid), bid, "focus")

    async def check(self, bid: str, wanted: bool = True) -> None:
        element = self._element(bid)
        if not any(state in self._view.lines[self._line(bid)].rest for state in (", checked=", ", pressed=")):
            raise ActionError(f"Element {bid} cannot be checked. Use click.")
        if await element.call(_IS_CHECKED) != wanted:
            await self.click(bid)
            self._doubt = f"Element {bid} was clicked, but it is still {'un' * wanted}checked."

    async def uncheck(self, bid: str) -> None:
        await self.check(bid, wanted=False)

    async def fill(
        self, bid: str, value: str, enable_autocomplete_menu: bool = False, press_enter: bool = False
    ) -> None:
        self._filling = Filling(self._element(bid), bid, self._keyboard)
        await self._filling.enter(value, by_keys=enable_autocomplete_menu, press_enter=press_enter)

    async def clear(self, bid: str) -> None:
        await self.fill(bid, "")

    async def select_option(self, bid: str, options: str | Sequence[str]) -> None:
        element = self._element(bid)
        if self._view.lines[self._line(bid)].role != "option":
            await aim_at(element, bid)
        await run_on(element, bid, "select", several(options))

    async def press(self, bid: str, key_comb: str) -> None:
        await self.focus(bid)
        await self._keyboard.press(key_comb)

    async def drag_and_drop(self, from_bid: str, to_bid: str) -> None:
        self._line(to_bid)
        await self._pointer.move(await self._aim(from_bid))
        await self._pointer.down("left")
        try:
            # The drag has to begin while its source is in sight, and aiming at the target may scroll.
            await self._pointer.move(Point(*(each + _DRAG_START_PIXELS for each in self._pointer.at)))
            await self._pointer.move(await self._aim(to_bid))
        finally:
            await self._pointer.up("left")

    async def upload_file(self, bid: str, file: str | Sequence[str]) -> None:
        files, element = _allowed_files(self._profile.options.uploads, file), self._element(bid)
        dom = self._view.doms[element.frame]
        if dom.tag(element.node) != "INPUT" or dom.attributes(element.node).get("type", "").lower() != "file":
            element = await _open_chooser(self._tab, await self._aim(bid))
        await _set_files(element, files)

    async def scroll(self, delta_x: float, delta_y: float, bid: str = "") -> None:
        if bid:
            await self.hover(bid)
        await self._pointer.wheel(delta_x / self._tab.zoom, delta_y / self._tab.zoom)
        # The wheel moves the picture first, and the page hears of it a frame later.
        await self._tab.top.evaluate(f"{WATCHER}?.nextFrame()")

    # Coordinates, in the pixels of a screenshot

    async def scroll_at(self, x: float, y: float, dx: float, dy: float) -> None:
        await self.mouse_move(x, y)
        await self.scroll(dx, dy)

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
        await self._pointer.click(self._point(x, y), button, times=2)

    async def mouse_drag_and_drop(self, from_x: float, from_y: float, to_x: float, to_y: float) -> None:
        self._point(to_x, to_y)
        await self.mouse_down(from_x, from_y)
        await self.mouse_up(to_x, to_y)

    async def mouse_upload_file(self, x: float, y: float, file: str | Sequence[str]) -> None:
        files = _allowed_files(self._profile.options.uploads, file)
        await _set_files(await _open_chooser(self._tab, self._point(x, y)), files)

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

    async def _aim(self, bid: str) -> Point:
        aim = await aim_at(self._element(bid), bid)
        if aim.under:
            self._doubt = f"Nothing happened. Element {bid} lies under {aim.under}, which took the click."
        return aim.point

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


def _allowed_files(folder: Path | None, names: str | Sequence[str]) -> list[str]:
    if not folder:
        raise ActionError("Uploads are not allowed. The option `uploads` names a folder to take them from.")
    return [_file_in(folder, name) for name in several(names)]


async def _open_chooser(tab: Tab, point: Point) -> Element:
    """Click there, and return the field whose file chooser opens."""
    activity = tab.profile.activity
    tab.file_chooser = None
    activity.expect("file chooser")
    await tab.pointer.click(point)
    while not tab.file_chooser and activity.expecting:
        await activity.change()
    chooser: Json = tab.file_chooser or {}
    if "backendNodeId" not in chooser or chooser["frameId"] not in tab.frames:
        raise ActionError("The click did not open a file chooser.")
    return Element(tab.frames[chooser["frameId"]], chooser["backendNodeId"])


async def _set_files(field: Element, files: list[str]) -> None:
    if await field.call("function () { return this.disabled }"):
        raise ActionError("That field is disabled.")
    if len(files) > 1 and not await field.call("function () { return this.multiple }"):
        raise ActionError("That field takes one file.")
    await field.frame.session.send("DOM.setFileInputFiles", files=files, backendNodeId=field.node)


def _file_in(folder: Path, name: str) -> str:
    """Links are followed first, so that none leads out of the folder."""
    try:
        file = (folder / name).resolve(strict=True)
        if file.is_relative_to(folder.resolve()) and file.is_file():
            return str(file)
    except (OSError, ValueError, RuntimeError):
        pass
    raise ActionError(f"{clip(name, 80)!r} is not a file in the folder that uploads are allowed from.")


def _is_unmoved(before: View, after: View, events: PageEvents) -> bool:
    has_loaded = "navigation" in events.settled or "requests" in events.settled
    if has_loaded or events.dialogs or events.downloads or events.blocked:
        return False
    one, other = ([body.replace(", focused", "") for body in view.bodies] for view in (before, after))
    return one == other
