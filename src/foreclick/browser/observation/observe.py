"""A visit as an `Observation`, with secrets masked.

Where things are and how they look. Nothing here runs unless an observation asks for it.
"""

import asyncio
import base64
import io
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from foreclick.browser.activity import PageEvents
from foreclick.browser.cdp import Refused, unless_refused
from foreclick.browser.cdp.frames import Frame
from foreclick.browser.observation.view import View
from foreclick.browser.tab import Tab
from foreclick.browser.visit import Visit
from foreclick.core.text import encodable
from foreclick.core.types import Box, Dialog, Observation, OpenTab

NO_WRITES = "Writes are not allowed here."
_MARK_COLOURS = ("#c1121f", "#1d4ed8", "#047857", "#7e22ce", "#b45309")
# The element's box includes its border and padding, and the document starts inside them.
_CONTENT = """function () {
  const style = getComputedStyle(this), { clientLeft, clientTop, offsetWidth } = this;
  return [clientLeft + parseFloat(style.paddingLeft), clientTop + parseFloat(style.paddingTop), offsetWidth];
}"""


async def observation(visit: Visit, lines: list[int] | None = None, *, masked: bool = True) -> Observation:
    """Only a check that names a secret needs one that is not `masked`."""
    mask = visit.episode.secrets.text if masked else str
    news, tab = visit.news, await visit.profile.live_tab()
    root, newline, rest = visit.view.render(lines).partition("\n")
    tree = "\n\t".join((root, *_notices(news))) + newline + rest
    tabs = []
    for each in list(visit.profile.tabs):
        title = visit.view.lines[0].name
        if each is not tab:
            about = await unless_refused(each.session.send("Target.getTargetInfo"))
            title = about.get("targetInfo", {}).get("title", "")
        tabs.append(OpenTab(encodable(mask(title)), mask(each.url), each is tab))
    return Observation(
        tree=mask(tree),
        url=mask(tab.url),
        error=encodable(mask(" ".join((*dict.fromkeys(news.errors), *_refusal(news))))),
        tabs=tuple(tabs),
        dialogs=tuple(Dialog(kind, encodable(mask(text))) for kind, text in news.dialogs),
        downloads=tuple(map(mask, news.downloads)),
        blocked=tuple(map(mask, news.blocked)),
        settled=news.settled,
    )


async def detailed_observation(
    visit: Visit, *, picture: bool, marks: bool, html: bool, boxes: bool, viewport_only: bool
) -> Observation:
    tab, view = visit.profile.tab, visit.view
    secret = visit.episode.secrets.lines_with_secrets(view) if picture or marks else []
    geometry = await Geometry.of(tab, view) if marks or boxes or viewport_only or secret else None
    shown = geometry.lines_in_sight() if geometry and viewport_only else None
    seen = await observation(visit, shown)
    if geometry and boxes:
        seen = replace(seen, boxes=geometry.boxes(shown or list(range(len(view.lines)))))
    if picture or marks:
        png = await screenshot(tab)
        if geometry and secret:
            png = await asyncio.to_thread(_covered, png, list(filter(None, map(geometry.box, secret))))
        if geometry and marks:
            controls = [line for line in geometry.lines_in_sight() if view.lines[line].is_control]
            png = await asyncio.to_thread(marked, png, geometry.boxes(controls))
        seen = replace(seen, screenshot=png)
    if html:
        source = await tab.session.send(
            "DOM.getOuterHTML", backendNodeId=view.lines[0].node, includeShadowDOM=True
        )
        seen = replace(seen, html=encodable(visit.episode.secrets.mask_html(source["outerHTML"])))
    return seen


def _covered(png: bytes, boxes: Iterable[Box]) -> bytes:
    from PIL import Image, ImageDraw

    image = Image.open(io.BytesIO(png)).convert("RGB")
    draw = ImageDraw.Draw(image)
    for box in boxes:
        draw.rectangle((box.x - 1, box.y - 1, box.x + box.width + 1, box.y + box.height + 1), fill="black")
    image.save(result := io.BytesIO(), "PNG", compress_level=1)
    return result.getvalue()


def _notices(news: PageEvents) -> list[str]:
    """What happened outside the page goes in the tree too, so that it is part of the recorded outcome."""
    return [
        *(f"alertdialog {f'{kind}: {text}'!r}" for kind, text in news.dialogs),
        *(f"status {f'Downloaded {name}'!r}" for name in news.downloads),
        *(f"status {notice!r}" for notice in news.blocked),
    ]


def _refusal(news: PageEvents) -> list[str]:
    return [f"{NO_WRITES} This {', and '.join(news.blocked)}."] if news.blocked else []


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
