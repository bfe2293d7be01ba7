"""Where things are and how they look. Nothing here runs unless an observation asks for it."""

import base64
import io
from collections.abc import Mapping

from foreclick.browser.frames import Frame
from foreclick.browser.tab import Tab
from foreclick.browser.view import View
from foreclick.core.types import Box

_MARK_COLOURS = ("#c1121f", "#1d4ed8", "#047857", "#7e22ce", "#b45309")
# The element's box includes its border and padding, and the document starts inside them.
_CONTENT_CORNER = """function () {
  const style = getComputedStyle(this);
  return [this.clientLeft + parseFloat(style.paddingLeft), this.clientTop + parseFloat(style.paddingTop)];
}"""


class Geometry:
    """A box for each line that has one, in the pixels of a screenshot."""

    def __init__(self, view: View, windows: dict[Frame, tuple[Box, Box]], zoom: float) -> None:
        self._view, self._windows, self._zoom = view, windows, zoom

    @classmethod
    async def of(cls, tab: Tab, view: View) -> "Geometry":
        screen = Box(0, 0, *(side / tab.zoom for side in tab.profile.options.viewport))
        windows = {tab.top: (screen, screen)}  # Each frame's place, and the part of it that is in sight.
        for frame in dict.fromkeys(line.frame for line in view.lines):
            if frame.parent and frame.parent in windows:
                holder = await frame.holder()
                if box := view.doms[frame.parent].box(holder.node):
                    left, top = await holder.call(_CONTENT_CORNER)
                    outer, in_sight = windows[frame.parent]
                    place = Box(
                        outer.x + box.x + left,
                        outer.y + box.y + top,
                        box.width - 2 * left,
                        box.height - 2 * top,
                    )
                    windows[frame] = place, _overlap(place, in_sight)
        return cls(view, windows, tab.zoom)

    def boxes(self, lines: list[int]) -> dict[str, Box]:
        found = ((self._view.ids[line], self._box(line)) for line in lines)
        return {
            str(number): Box(*(round(each * self._zoom, 1) for each in box))
            for number, box in found
            if number and box
        }

    def lines_in_sight(self) -> list[int]:
        """With all that hold them. A line with no box, such as an option, goes with its holder."""
        kept: set[int] = {0}
        holders: list[tuple[int, bool]] = []
        for position, line in enumerate(self._view.lines):
            del holders[line.depth :]
            box = self._box(position)
            seen = (
                all(_overlap(box, self._windows[line.frame][1])[2:])
                if box
                else bool(holders) and holders[-1][1]
            )
            holders.append((position, seen))
            if seen:
                kept.update(each for each, _ in holders)
        return sorted(kept)

    def _box(self, position: int) -> Box | None:
        line = self._view.lines[position]
        box = self._view.doms[line.frame].box(line.node)
        if not box or line.frame not in self._windows:
            return None
        place = self._windows[line.frame][0]
        return box._replace(x=box.x + place.x, y=box.y + place.y)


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
