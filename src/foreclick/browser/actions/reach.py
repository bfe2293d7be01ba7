"""Finding out, before an action is taken, whether it could get to its element."""

from foreclick.browser.actions.pointer import AIM, refuse_if_covered
from foreclick.browser.actions.targets import Target
from foreclick.browser.cdp import Refused
from foreclick.browser.observation.view import View
from foreclick.browser.scripts import script
from foreclick.browser.tab import Tab
from foreclick.core.actions import Action
from foreclick.core.errors import ActionError

_PURPOSES = {"click": "click", "hover": "hover", "select_option": "reach"}
_REACH_FIELD = f"function () {{ return {script('fill')}.call(this, null, {AIM}) }}"


async def is_in_reach(tab: Tab, view: View, action: Action) -> bool:
    if not action.target or (line := view.line_of(action.target)) is None:
        return False
    target = Target(action.target, view.lines[line], view)
    try:
        if purpose := _PURPOSES.get(action.name):
            await target.aim(purpose, keepsMenuOpen=tab.pointer.hovered is not None)
        elif action.name == "fill":
            return "problem" not in await target.element.call(_REACH_FIELD)
        elif action.name == "press" and ", focused" not in target.line.rest:
            await refuse_if_covered(target.element, target.bid)
    except (ActionError, Refused):
        return False
    return True


def ids_before_the_page(view: View) -> set[str]:
    """Those that are put above the page or to its left, where no scrolling leads, until they are wanted."""
    found = set()
    for line, number in zip(view.lines, view.ids, strict=True):
        dom = view.doms[line.frame]
        if number and (box := dom.box(line.node)):
            right, bottom = box.x + box.width + dom.scroll[0], box.y + box.height + dom.scroll[1]
            if min(right, bottom) < 0:
                found.add(str(number))
    return found
