"""A visit as an `Observation`, with secrets masked. Boxes and pictures are made only on request."""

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
    """Render the visit's latest view. Only a check that names a secret needs one that is not `masked`."""
    mask = visit.session.secrets.text if masked else str
    events, tab = visit.events, await visit.profile.live_tab()
    root, newline, rest = visit.view.render(lines).partition("\n")
    tree = "\n\t".join((root, *_notices(events))) + newline + rest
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
        error=encodable(mask(" ".join((*dict.fromkeys(events.errors), *_refusal(events))))),
        tabs=tuple(tabs),
        dialogs=tuple(Dialog(kind, encodable(mask(text))) for kind, text in events.dialogs),
        downloads=tuple(map(mask, events.downloads)),
        blocked=tuple(map(mask, events.blocked)),
        settled=events.settled,
        changes=visit.session.secrets.value(events.changes) if visit.session.server.reports_changes else None,
    )


async def observe_in_detail(
    visit: Visit, screenshot: bool, marks: bool, html: bool, boxes: bool, viewport_only: bool
) -> Observation:
    """As `observation`, with the screenshot, source and boxes that are asked for."""
    tab, view = visit.profile.tab, visit.view
    secret = visit.session.secrets.lines_with_secrets(view) if screenshot or marks else []
    geometry = await _Geometry.of(tab, view) if marks or boxes or viewport_only or secret else None
    shown = geometry.visible_lines() if geometry and viewport_only else None
    seen = await observation(visit, shown)
    if geometry and boxes:
        seen = replace(seen, boxes=geometry.boxes(shown or list(range(len(view.lines)))))
    if screenshot or marks:
        taken = await tab.session.send("Page.captureScreenshot", format="png", optimizeForSpeed=True)
        png = base64.b64decode(taken["data"])
        if geometry and (secret or marks):
            hidden = list(filter(None, map(geometry.box, secret)))
            controls = [line for line in geometry.visible_lines() if marks and view.lines[line].is_control]
            png = await asyncio.to_thread(_draw_on, png, hidden, geometry.boxes(controls))
        seen = replace(seen, screenshot=png)
    if html:
        root = view.lines[0].node
        source = await tab.session.send("DOM.getOuterHTML", backendNodeId=root, includeShadowDOM=True)
        seen = replace(seen, html=encodable(visit.session.secrets.mask_html(source["outerHTML"])))
    return seen


def _notices(events: PageEvents) -> list[str]:
    """What happened outside the page goes in the tree too, so that it is part of the recorded outcome."""
    return [
        *(f"alertdialog {f'{kind}: {text}'!r}" for kind, text in events.dialogs),
        *(f"status {message!r}, gone" for message in events.messages),
        *(f"status {f'Downloaded {name}'!r}" for name in events.downloads),
        *(f"status {notice!r}" for notice in events.blocked),
    ]


def _refusal(events: PageEvents) -> list[str]:
    return [f"{NO_WRITES} This {', and '.join(events.blocked)}."] if events.blocked else []


class _Window(NamedTuple):
    """Where a frame's document is drawn, and the part of the screen in which it can be seen."""

    x: float
    y: float
    scale: float
    visible: Box

    def on_screen(self, box: Box) -> Box:
        x, y, width, height = (each * self.scale for each in box)
        return Box(self.x + x, self.y + y, width, height)


class _Geometry:
    """A box for each line that has one, in the pixels of a screenshot."""

    def __init__(self, view: View, windows: dict[Frame, _Window]) -> None:
        self._view, self._windows = view, windows

    @classmethod
    async def of(cls, tab: Tab, view: View) -> "_Geometry":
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
                        windows[frame] = _Window(x, y, scale, _overlap(box, outer.visible))
        return cls(view, windows)

    def boxes(self, lines: list[int]) -> dict[str, Box]:
        found = ((self._view.ids[line], self.box(line)) for line in lines)
        return {str(name): Box(*(round(each, 1) for each in box)) for name, box in found if name and box}

    def visible_lines(self) -> list[int]:
        """List them with all that hold them. A line with no box, such as an option, goes with its holder."""
        kept: set[int] = {0}
        holders: list[tuple[int, bool]] = []
        for position, line in enumerate(self._view.lines):
            del holders[line.depth :]
            box = self.box(position)
            inherited = bool(holders) and holders[-1][1]
            seen = all(_overlap(box, self._windows[line.frame].visible)[2:]) if box else inherited
            holders.append((position, seen))
            if seen:
                kept.update(each for each, _ in holders)
        return sorted(kept)

    def box(self, position: int) -> Box | None:
        line = self._view.lines[position]
        box = self._view.doms[line.frame].box(line.node)
        return self._windows[line.frame].on_screen(box) if box and line.frame in self._windows else None


def _draw_on(png: bytes, hidden: Iterable[Box], marks: Mapping[str, Box]) -> bytes:
    """Black out secrets and draw ids. Both go on the picture, never in the page."""
    from PIL import Image, ImageDraw, ImageFont

    image = Image.open(io.BytesIO(png)).convert("RGB")
    draw, font = ImageDraw.Draw(image), ImageFont.load_default(12)
    for box in hidden:
        draw.rectangle((box.x - 1, box.y - 1, box.x + box.width + 1, box.y + box.height + 1), fill="black")
    for name, box in marks.items():
        colour = _MARK_COLOURS[int(name) % len(_MARK_COLOURS)]
        draw.rectangle((box.x, box.y, box.x + box.width, box.y + box.height), outline=colour, width=2)
        x, y = max(box.x, 0), max(box.y - 13, 0)
        draw.rectangle((x, y, x + draw.textlength(name, font) + 4, y + 13), fill=colour)
        draw.text((x + 2, y - 1), name, "white", font)
    image.save(result := io.BytesIO(), "PNG", compress_level=1)
    return result.getvalue()


def _overlap(one: Box, other: Box) -> Box:
    x, y = max(one.x, other.x), max(one.y, other.y)
    right = min(one.x + one.width, other.x + other.width)
    bottom = min(one.y + one.height, other.y + other.height)
    return Box(x, y, max(right - x, 0), max(bottom - y, 0))
