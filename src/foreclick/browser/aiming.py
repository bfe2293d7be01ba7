"""From an element to a point where the pointer really reaches it, through any frames."""

from typing import NamedTuple

from foreclick.browser.devtools import Json
from foreclick.browser.frames import Element
from foreclick.browser.pointer import Point
from foreclick.browser.scripts import WATCHER, script
from foreclick.core.errors import ActionError


class Aim(NamedTuple):
    point: Point
    under: str  # The decoration that lies on the element there, if one does.


class Covered(ActionError):
    """Something is in the way, such as a modal."""


async def run_on(element: Element, label: str, name: str, *values: object) -> Json:
    """Run a script on the element. A problem that it reports is the action's error."""
    result: Json = await element.call(script(name), *values)
    if "problem" in result:
        raise (Covered if "covered" in result else ActionError)(f"Element {label} {result['problem']}.")
    return result


async def aim_at(element: Element, label: str) -> Aim:
    # The element may be in sight within its frame while that frame is not.
    for force_scroll in (False, True):
        found = await run_on(element, label, "aim", force_scroll)
        if found["scrolled"]:
            # Scroll handlers may move things, and the browser routes input by what it last drew.
            await next_frames(element, 2 if element.frame.parent else 1)
            found = await run_on(element, label, "aim", False)
        point: Json | None = found
        for frame in element.frame.lineage[:-1]:
            point = point and await (await frame.holder()).call(script("through"), point)
        if point:
            return Aim(Point(point["x"], point["y"]), found.get("under", ""))
    raise Covered(f"Element {label} is in a frame that is covered. Close or move what covers it first.")


async def refuse_if_covered(element: Element, label: str) -> None:
    """Keys can reach an element that is out of sight, but not one behind a modal."""
    try:
        await aim_at(element, label)
    except ActionError as error:
        if isinstance(error, Covered):
            raise


async def next_frames(element: Element, count: int) -> None:
    for _ in range(count):
        await element.frame.lineage[-1].evaluate(f"{WATCHER}?.nextFrame()")
