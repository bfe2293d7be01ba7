"""Dragging at the pace that the page asks for. A drag rests only where the page is seen to measure time."""

import asyncio
import math
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial

from foreclick.browser.actions.effects import is_unmoved
from foreclick.browser.actions.pointer import Point, refuse_if_covered
from foreclick.browser.actions.targets import Target
from foreclick.browser.activity import PageEvents
from foreclick.browser.cdp import Json
from foreclick.browser.observation.looks import looks_of
from foreclick.browser.observation.view import View
from foreclick.browser.scripts import WATCHER, call, script
from foreclick.browser.settle import ask
from foreclick.browser.tab import Tab

# The longest timer that is waited for, and how long a page that reads the clock is given, in milliseconds.
_HOLD, _LIFT = (1500, 500), (100, 0)
_DRAG = f"{WATCHER}?.press.drag"
_LIFT_PIXELS = 12
_PAST_MIDDLE, _MOST_PIXELS_PAST = 0.125, 6
# What a page sets in order to carry an element, and may leave behind.
_CARRYING = re.compile(
    r"(?<![\w-])(?:transform|translate|transition|z-index|cursor|pointer-events|(?:-webkit-)?user-select)"
    r"[\w-]*\s*:[^;]*;?\s*"
)


class Drag:
    """One drag in a tab, from the press to the release."""

    def __init__(self, tab: Tab) -> None:
        self._tab, self._pointer = tab, tab.pointer
        self._is_html = self._was_dropped = False

    async def between_points(self, start: Point, end: Point) -> None:
        share = _LIFT_PIXELS / max(math.dist(start, end), _LIFT_PIXELS)
        lifted = Point(*(old + (new - old) * share for old, new in zip(start, end, strict=True)))
        async with self._holding(start, lifted):
            await self._carry(end)

    async def between(self, source: Target, target: Target) -> None:
        # Once the button is down, there is no way to let go that does nothing.
        await refuse_if_covered(target.element, target.bid, purpose="hover")
        start = (await source.aim("grab")).point
        # The drag has to begin while its source is in sight, and aiming at the target may scroll.
        async with self._holding(start, self._lifted(source, start)):
            # Many pages scroll by themselves while something is held near an edge.
            if await self._hold_over(source, target, centred=False):
                await self._hold_over(source, target, centred=True)

    async def failure(self, source: Target, target: Target, after: View, events: PageEvents) -> str:
        if not (source.is_in(after) and target.is_in(after)):
            return ""
        before = source.view
        has_sent = "requests" in events.settled or self._tab.traffic.methods or events.blocked
        if has_sent or events.dialogs or _place(source, target, before) != _place(source, target, after):
            return ""
        # Without HTML's drop, the page may say that its drag is over, but that is no effect.
        if self._was_dropped or not self._is_html:
            has_changed = not is_unmoved(before, after, events) or _looks(source, before) != _looks(
                source, after
            )
            if has_changed or events.messages or any(_is_drawn(each) for each in (source, target)):
                return ""
        return f"Element {source.bid} was dragged to element {target.bid}, but nothing took the drop."

    @asynccontextmanager
    async def _holding(self, start: Point, lifted: Point) -> AsyncIterator[None]:
        """Press, and move far enough for the page to take it as a drag. Let go at the end."""
        await self._pointer.move(start)
        await self._ask(call(script("drag")))
        try:
            await self._pointer.down("left")
            await self._rest(*_HOLD)
            await self._pointer.move(lifted)
            await self._rest(*_LIFT)
            yield
        finally:
            self._is_html = self._pointer.dragged is not None
            await self._pointer.up("left")
            self._was_dropped = any(each["dropped"] for each in await self._ask(f"{_DRAG}?.end()"))

    def _lifted(self, source: Target, start: Point) -> Point:
        """Along its longer side and towards the middle of the viewport, so as to stay off its neighbours."""
        box = source.dom.box(source.line.node)
        width, height = (side / self._tab.zoom for side in self._tab.profile.options.viewport)
        if box and box.height > box.width:
            return Point(start.x, start.y + _LIFT_PIXELS * _sign(height / 2 - start.y or 1))
        return Point(start.x + _LIFT_PIXELS * _sign(width / 2 - start.x or 1), start.y)

    async def _hold_over(self, source: Target, target: Target, *, centred: bool) -> bool:
        """Returns whether something scrolled meanwhile."""
        x, y = (await target.aim("drop", forceScroll=centred)).point
        dom, box = target.dom, target.dom.box(target.line.node)
        if box and source.dom is dom and dom.parent(source.line.node) == dom.parent(target.line.node):
            # In a list, an item makes way once its middle has been passed. Some rows look only at the height.
            across, down = _offset(source, target, source.view)
            x += _sign(across) * min(box.width * _PAST_MIDDLE, _MOST_PIXELS_PAST)
            y += _sign(down or across) * min(box.height * _PAST_MIDDLE, _MOST_PIXELS_PAST)
        return await self._carry(Point(x, y))

    async def _carry(self, to: Point) -> bool:
        # Under a controlled clock, nothing else lets time pass between two moves.
        is_clock_still = self._tab.profile.options.clock is not None
        await self._pointer.move(to, partial(self._rest, *_LIFT) if is_clock_still else None)
        return await self._rest(*_HOLD)

    async def _rest(self, longest: int, patience: int) -> bool:
        return any(each["scrolled"] for each in await self._ask(call(f"{_DRAG}?.rest", longest, patience)))

    async def _ask(self, question: str) -> list[Json]:
        answers = await asyncio.gather(*(ask(frame, question) for frame in self._tab.scripted_frames))
        return list(filter(None, answers))


def _sign(number: float) -> int:
    return (number > 0) - (number < 0)


def _offset(source: Target, target: Target, view: View) -> tuple[int, int]:
    """From the middle of one to the middle of the other. Zero unless both have a box in one document."""
    one, other = (view.doms[each.line.frame].box(each.line.node) for each in (source, target))
    if not (one and other and source.line.frame is target.line.frame):
        return 0, 0
    across, down = (
        other.x - one.x + (other.width - one.width) / 2,
        other.y - one.y + (other.height - one.height) / 2,
    )
    return round(across), round(down)


def _place(source: Target, target: Target, view: View) -> tuple[object, ...]:
    """Where the source is in its document and on the screen. Scrolling moves it and its target alike."""
    dom, node = view.doms[source.line.frame], source.line.node
    box = [round(each) for each in dom.box(node) or ()]
    is_near = source.line.frame is target.line.frame
    return dom.places[node], _offset(source, target, view), box[2:] if is_near else box


def _looks(source: Target, view: View) -> list[object]:
    """What the tree leaves out. The style of what was carried does not count, since its place does."""
    found: list[object] = []
    for frame, dom in view.doms.items():
        carried, looks = dom.lineage(source.line.node) if frame is source.line.frame else [], looks_of(dom)
        for node, (tag, classes, style, drawing) in zip(looks.nodes, looks.parts, strict=True):
            found.append(
                (
                    tag,
                    classes.split(),
                    "" if node in carried else _CARRYING.sub("", style).strip("; "),
                    drawing,
                )
            )
        found.append(list(dom.values.values()))
    return found


def _is_drawn(target: Target) -> bool:
    """What a drop does to a canvas cannot be read."""
    return "CANVAS" in map(target.dom.tag, target.dom.inside(target.line.node))
