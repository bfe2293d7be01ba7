"""A picture of a tab for a question, with the control outlined and known secrets blacked out."""

import asyncio
import base64
import io
from collections.abc import Iterable

from foreclick.browser.cdp import Refused, Session
from foreclick.browser.observation.view import View
from foreclick.browser.secrets import Secrets
from foreclick.core.types import Box
from foreclick.guarding.action import AgentAction

_SECONDS = 2
_OUTLINE, _OUTLINE_PIXELS = "#e11d48", 4


async def take_picture(
    session: Session, tab_id: str, action: AgentAction | None, secrets: Secrets
) -> bytes | None:
    """Chromium takes one even while it holds a form."""
    try:
        async with asyncio.timeout(_SECONDS):
            taken = await session.send("Page.captureScreenshot", format="png", optimizeForSpeed=True)
    except (Refused, TimeoutError):
        return None
    png = base64.b64decode(taken["data"])
    if not (action and (control := action.control)):
        return png
    is_at_top = action.frame_id == tab_id
    outlined = control.box if is_at_top and action.name != "goto" else None
    hidden = _secret_boxes(action.before.view, secrets) if action.before else ()
    return await asyncio.to_thread(_draw_on, png, control.page_width * is_at_top, outlined, hidden)


def _secret_boxes(view: View, secrets: Secrets) -> list[Box]:
    """A secret in a frame takes the whole frame with it."""
    top, lines = view.lines[0].frame, (view.lines[each] for each in secrets.lines_with_secrets(view))
    nodes = (line.node if line.frame is top else line.frame.lineage[-2].owner for line in lines)
    return [box for node in nodes if node and (box := view.doms[top].box(node))]


def _draw_on(png: bytes, page_width: float, outlined: Box | None, hidden: Iterable[Box]) -> bytes:
    from PIL import Image, ImageDraw

    image = Image.open(io.BytesIO(png)).convert("RGB")
    draw, scale = ImageDraw.Draw(image), image.width / (page_width or image.width)

    def corners(box: Box, margin: int) -> list[float]:
        edges = (box.x - margin, box.y - margin, box.x + box.width + margin, box.y + box.height + margin)
        return [each * scale for each in edges]

    for box in hidden:
        draw.rectangle(corners(box, 1), fill="black")
    if outlined:
        draw.rectangle(corners(outlined, 2 * _OUTLINE_PIXELS), outline=_OUTLINE, width=_OUTLINE_PIXELS)
    image.save(result := io.BytesIO(), "PNG", compress_level=1)
    return result.getvalue()
