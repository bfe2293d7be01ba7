"""Where things are and how they look. Nothing here runs unless an observation asks for it."""

import base64
import io
from collections.abc import Mapping
from contextlib import suppress
from typing import NamedTuple

from foreclick.browser.devtools import Refused
from foreclick.browser.frames import Frame
from foreclick.browser.tab import Tab
from foreclick.browser.view import View
from foreclick.core.types import Box

_MARK_COLOURS = ("#c1121f", "#1d4ed8", "#047857", "#7e22ce", "#b45309")
# The element's box includes its border and padding, and the document starts inside them.
_CONTENT = """function () {
  const style = getComputedStyle(this), { clientLeft, clientTop, offsetWidth } = this;
  return [clientLeft + parseFloat(style.paddingLeft), clientTop + parseFloat(style.paddingTop), offsetWidth];
}"""


class _Window(NamedTuple):
    """Where a frame's document is drawn, and the part of the screen in which it can be seen."""

    x: float
    y: float
    scale: float
    in_sight: Box

    def on_screen(self, box: Box) -> Box:
        x, y, width, height = (each * self.scale for each in box)
        return Box(self.x + x, self.y + y, width, height)


class Geometry:
    """A box for each line that has one, in the pixels of a screenshot."""

    def __init__(self, view: View, windows: dict[Frame, _Window]) -> None:
        self._view, self._windows = view, windows

    @classmethod
    async def of(cls, tab: Tab, view: View) -> "Geometry":
        windows = {view.lines[0].frame: _Window(0, 0, tab.zoom, Box(0, 0, *tab.profile.options.viewport))}
        for frame in dict.fromkeys(line.frame for line in view.lines):
            if frame.parent and (outer := windows.get(frame.parent)):
                with suppress(Refused):  # It has gone since it was read.
                    holder = await frame.holder()
                    left, top, width = await holder.call(_CONTENT)
                    if width and (own := view.doms[frame.parent].box(holder.node)):
                        box = outer.on_screen(own)
                        scale = box.width / width
                        x, y = box.x + left * scale, box.y + top * scale
                        windows[frame] = _Window(x, y, scale, _overlap(box, outer.in_sight))
        return cls(view, windows)

    def boxes(self, lines: list[int]) -> dict[str, Box]:
        found = ((self._view.ids[line], self.box(line)) for line in lines)
        return {
            str(number): Box(*(round(each, 1) for each in box)) for number, box in found if number and box
        }

    def lines_in_sight(self) -> list[int]:
        """With all that hold them. A line with no box, such as an option, goes with its holder."""
        kept: set[int] = {0}
        holders: list[tuple[int, bool]] = []
        for position, line in enumerate(self._view.lines):
            del holders[line.depth :]
            box = self.box(position)
            seen = (
                all(_overlap(box, self._windows[line.frame].in_sight)[2:])
                if box
                else bool(holders) and holders[-1][1]
            )
            holders.append((position, seen))
            if seen:
                kept.update(each for each, _ in holders)
        return sorted(kept)

    def box(self, position: int) -> Box | None:
        line = self._view.lines[position]
        box = self._view.doms[line.frame].box(line.node)
        return self._windows[line.frame].on_screen(box) if box and line.frame in self._windows else None


async def screenshot(tab: Tab) -> bytes:
    picture = await tab.session.send("Page.captureScreenshot", format="png", optimizeForSpeed=True)
    return base64.b64decode(picture["data"])


def marked(png: bytes, boxes: Mapping[str, Box]) -> bytes:
    """The marks are drawn on the picture, never in the page."""
    from PIL import Image, ImageDraw, ImageFont

    image = Image.open(io.BytesIO(png)).convert("RGB")
    draw, font = ImageDraw.Draw(image), ImageFont.load_default(12)
    for name, box in boxes.items():
        colour = _MARK_COLOURS[int(name) % len(_MARK_COLOURS)]
        draw.rectangle((box.x, box.y, box.x + box.width, box.y + box.height), outline=colour, width=2)
        x, y = max(box.x, 0), max(box.y - 13, 0)
        draw.rectangle((x, y, x + draw.textlength(name, font) + 4, y + 13), fill=colour)
        draw.text((x + 2, y - 1), name, "white", font)
    image.save(result := io.BytesIO(), "PNG", compress_level=1)
    return result.getvalue()


def _overlap(one: Box, other: Box) -> Box:
    x, y = max(one.x, other.x), max(one.y, other.y)
    right, bottom = (
        min(one.x + one.width, other.x + other.width),
        min(one.y + one.height, other.y + other.height),
    )
    return Box(x, y, max(right - x, 0), max(bottom - y, 0))
