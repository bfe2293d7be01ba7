"""The mouse, and aiming it at an element. Its events go through hit testing, as a person's do."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable
from typing import NamedTuple
from weakref import WeakSet

from foreclick.browser.actions.keyboard import Keyboard
from foreclick.browser.cdp import Json, Session
from foreclick.browser.cdp.frames import Element, Frame
from foreclick.browser.scripts import WATCHER, script
from foreclick.core.errors import ActionError

_BUTTONS = {"left": 1, "right": 2, "middle": 4}
# Drag libraries take the first move as the start, and look for a target on later ones.
_DRAG_MOVES = 4
_FURTHEST_SCROLL = 1_000_000
_SCROLLS = 3  # A header may appear because the page has scrolled, and call for more.
AIM = f"""function (wishes) {{
  return {script("aim")}(this, wishes, {{ spotsOf: {script("spots")}, describe: {script("describe")} }});
}}"""
# The scripts are long, so a document's watcher keeps them after their first use.
_AIM_FIRST = f"function (wishes) {{ return (({WATCHER}?.press ?? {{}}).aim = {AIM}).call(this, wishes) }}"
_AIM_AGAIN = f"function (wishes) {{ return {WATCHER}?.press.aim?.call(this, wishes) }}"
_AIMED_IN: WeakSet[Frame] = WeakSet()


class Point(NamedTuple):
    """In the CSS pixels of the tab's viewport."""

    x: float
    y: float


_START, _WITHDRAWN = Point(0, 0), Point(-1, -1)


class Pointer:
    def __init__(self, session: Session, keyboard: Keyboard) -> None:
        self._session, self._keyboard = session, keyboard
        self.at = _START
        self.held: list[str] = []
        self.dragged: Json | None = None  # Chromium hands us an HTML drag instead of asking the system.
        self.hovered: Element | None = None  # What it was put on by `hover`, until it moves on.

    @property
    def is_placed(self) -> bool:
        return self.at not in (_START, _WITHDRAWN)

    async def move(self, to: Point, after_each: Callable[[], Awaitable[object]] | None = None) -> None:
        """With a button down it travels in several moves, and otherwise it jumps."""
        start, moves, self.hovered = self.at, _DRAG_MOVES if self.held else 1, None
        for count in range(1, moves + 1):
            self.at = Point(*(old + (new - old) * count / moves for old, new in zip(start, to, strict=True)))
            if self.dragged:
                await self._drag("dragEnter", "dragOver")
            else:
                await self._send("mouseMoved", self.held[-1] if self.held else "none")
            if after_each:
                await after_each()

    def place(self, at: Point) -> None:
        """Before a page loads. Chromium remembers where it was, and hovers over what a new page has there."""
        if (at, self.at) != (_START, _START):
            self.at = _WITHDRAWN if at == _START else at
            self._send("mouseMoved", "none")
        self.at = at

    def down(self, button: str, count: int = 1) -> asyncio.Future[Json]:
        if button not in _BUTTONS:
            raise ActionError(f"There is no mouse button {button!r}. Use left, middle or right.")
        self.held = [*(each for each in self.held if each != button), button]
        return self._send("mousePressed", button, clickCount=count)

    async def up(self, button: str) -> None:
        if self.dragged:
            await self._drag("dragEnter", "dragOver", "drop")
            self.dragged, self.held = None, []
        else:
            await self._up(button, 1)

    async def click(self, at: Point, button: str = "left", counts: Iterable[int] = (1,)) -> None:
        """`counts` has each click's place in its series, so a double click is 1 and 2."""
        # Sent together: a move on its own is held back until the next frame.
        self.at, self.hovered = at, None
        sent = [self._send("mouseMoved", "none")]
        for count in counts:
            sent += self.down(button, count), self._up(button, count)
        await asyncio.gather(*sent)

    async def wheel(self, across: float, down: float) -> None:
        across, down = (max(-_FURTHEST_SCROLL, min(each, _FURTHEST_SCROLL)) for each in (across, down))
        await self._send("mouseWheel", "none", deltaX=across, deltaY=down)

    def _up(self, button: str, count: int) -> asyncio.Future[Json]:
        self.held = [each for each in self.held if each != button]
        return self._send("mouseReleased", button, clickCount=count)

    def _send(self, kind: str, button: str, **more: float) -> asyncio.Future[Json]:
        buttons = sum(_BUTTONS[each] for each in self.held)
        return self._session.send(
            "Input.dispatchMouseEvent", type=kind, button=button, buttons=buttons, **self._where(), **more
        )

    async def _drag(self, *kinds: str) -> None:
        for kind in kinds:
            await self._session.send("Input.dispatchDragEvent", type=kind, data=self.dragged, **self._where())

    def _where(self) -> Json:
        return {"x": self.at.x, "y": self.at.y, "modifiers": self._keyboard.modifiers}


class Aim(NamedTuple):
    point: Point
    under: str  # The decoration that lies on the element there, if one does.


class Unreachable(ActionError):
    """The pointer cannot get to an element. `found` is what aim.js says of that."""

    def __init__(self, message: str, found: Json) -> None:
        super().__init__(message)
        self.is_covered, self.is_cover_fleeting = "covered" in found, bool(found.get("fleeting"))
        self.has_scrolled = bool(found.get("scrolled"))


async def run_on(element: Element, label: str, name: str, *values: object) -> Json:
    """Run a script on the element. A problem that it reports is the action's error."""
    result: Json = await element.call(script(name), *values)
    if "problem" in result:
        raise ActionError(f"Element {label} {result['problem']}.")
    return result


async def aim_at(element: Element, label: str, **wishes: object) -> Aim:
    """Find a point where the pointer reaches the element, through any frames. `wishes` go to aim.js."""
    wishes = {"purpose": "reach", "name": "", "listeners": [], **wishes}
    # The element may be in sight within its frame while that frame is not.
    for forced in ({}, {"forceScroll": True}):
        found = await _find(element, wishes | forced)
        has_scrolled = found.get("scrolled")
        for _ in range(_SCROLLS):
            if not found.get("scrolled"):
                break
            # Scroll handlers may move things, and the browser routes input by what it last drew.
            for _ in range(2 if element.frame.parent else 1):
                await element.frame.lineage[-1].evaluate(f"{WATCHER}?.nextFrame()")
            found = await _find(element, wishes | {"forceScroll": False})
        if "problem" in found:
            raise Unreachable(f"Element {label} {found['problem']}.", found | {"scrolled": has_scrolled})
        point: Json | None = found
        for frame in element.frame.lineage[:-1]:
            point = point and await (await frame.holder()).call(script("through"), point)
        if point:
            return Aim(Point(point["x"], point["y"]), found.get("under", ""))
    advice = "Close or move what covers it first."
    raise Unreachable(f"Element {label} is in a frame that is covered. {advice}", {"covered": True})


async def refuse_if_covered(element: Element, label: str, **wishes: object) -> None:
    """Keys can reach an element that is out of sight, but not one behind a modal."""
    try:
        await aim_at(element, label, **wishes)
    except Unreachable as error:
        if error.is_covered:
            raise


async def _find(element: Element, wishes: Json) -> Json:
    found: Json | None = await element.call(_AIM_AGAIN, wishes) if element.frame in _AIMED_IN else None
    _AIMED_IN.add(element.frame)
    return found or await element.call(_AIM_FIRST, wishes)
