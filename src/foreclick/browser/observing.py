"""A visit as an `Observation`, with secrets masked."""

import asyncio
import io
from collections.abc import Iterable
from dataclasses import replace

from foreclick.browser.activity import PageEvents
from foreclick.browser.devtools import unless_refused
from foreclick.browser.pictures import Geometry, marked, screenshot
from foreclick.browser.visit import Visit
from foreclick.core.text import encodable
from foreclick.core.types import Box, Dialog, Observation, OpenTab

NO_WRITES = "Writes are not allowed here."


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
