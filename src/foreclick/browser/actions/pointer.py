"""The mouse, and aiming it at an element. Its events go through hit testing, as a person's do."""

import asyncio
from typing import NamedTuple

from foreclick.browser.actions.keyboard import Keyboard
from foreclick.browser.cdp import Json, Session
from foreclick.browser.cdp.frames import Element
from foreclick.browser.scripts import WATCHER, script
from foreclick.core.errors import ActionError

_BUTTONS = {"left": 1, "right": 2, "middle": 4}
# Drag libraries take the first move as the start, and look for a target on later ones.
_DRAG_MOVES = 4
_FURTHEST_SCROLL = 1_000_000


class Point(NamedTuple):
    """In the CSS pixels of the tab's viewport."""

    x: float
    y: float


class Pointer:
    def __init__(self, session: Session, keyboard: Keyboard) -> None:
        self._session, self._keyboard = session, keyboard
        self.at = Point(0, 0)
        self.held: list[str] = []
        self.dragged: Json | None = None  # Chromium hands us an HTML drag instead of asking the system.

    async def move(self, to: Point) -> None:
        """With a button down it travels, and otherwise it jumps."""
        start, moves = self.at, _DRAG_MOVES if self.held else 1
        for count in range(1, moves + 1):
            self.at = Point(*(old + (new - old) * count / moves for old, new in zip(start, to, strict=True)))
            if self.dragged:
                await self._drag("dragEnter", "dragOver")
            else:
                await self._send("mouseMoved", self.held[-1] if self.held else "none")

    def withdraw(self) -> None:
        """Chromium remembers where it was, and would hover over whatever a new page has there."""
        if self.at != Point(0, 0):
            self.at = Point(-1, -1)
            self._send("mouseMoved", "none")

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

    async def click(self, at: Point, button: str = "left", times: int = 1) -> None:
        # Sent together: a move on its own is held back until the next frame.
        self.at = at
        sent = [self._send("mouseMoved", "none")]
        for count in range(1, times + 1):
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


class _Covered(ActionError):
    """Something is in the way, such as a modal."""


async def run_on(element: Element, label: str, name: str, *values: object) -> Json:
    """Run a script on the element. A problem that it reports is the action's error."""
    result: Json = await element.call(script(name), *values)
    if "problem" in result:
        raise (_Covered if "covered" in result else ActionError)(f"Element {label} {result['problem']}.")
    return result


async def aim_at(element: Element, label: str) -> Aim:
    """Find a point where the pointer really reaches the element, through any frames."""
    # The element may be in sight within its frame while that frame is not.
    for force_scroll in (False, True):
        found = await run_on(element, label, "aim", force_scroll)
        if found["scrolled"]:
            # Scroll handlers may move things, and the browser routes input by what it last drew.
            for _ in range(2 if element.frame.parent else 1):
                await element.frame.lineage[-1].evaluate(f"{WATCHER}?.nextFrame()")
            found = await run_on(element, label, "aim", False)
        point: Json | None = found
        for frame in element.frame.lineage[:-1]:
            point = point and await (await frame.holder()).call(script("through"), point)
        if point:
            return Aim(Point(point["x"], point["y"]), found.get("under", ""))
    raise _Covered(f"Element {label} is in a frame that is covered. Close or move what covers it first.")


async def refuse_if_covered(element: Element, label: str) -> None:
    """Keys can reach an element that is out of sight, but not one behind a modal."""
    try:
        await aim_at(element, label)
    except ActionError as error:
        if isinstance(error, _Covered):
            raise
