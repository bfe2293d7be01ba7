"""Finding out, before an action is taken, whether it could get to its element."""

from foreclick.browser.actions.pointer import refuse_if_covered
from foreclick.browser.actions.targets import Target
from foreclick.browser.cdp import Refused
from foreclick.browser.observation.view import View
from foreclick.browser.tab import Tab
from foreclick.core.actions import Action
from foreclick.core.errors import ActionError

_PURPOSES = {"click": "click", "hover": "hover", "select_option": "reach"}


async def is_in_reach(tab: Tab, view: View, action: Action) -> bool:
    if not action.target or (line := view.line_of(action.target)) is None:
        return False
    target = Target(action.target, view.lines[line], view)
    try:
        if purpose := _PURPOSES.get(action.name):
            await target.aim(purpose, keepsMenuOpen=tab.pointer.hovered is not None)
        elif action.name == "fill" or (action.name == "press" and ", focused" not in target.line.rest):
            await refuse_if_covered(target.element, target.bid)
    except (ActionError, Refused):
        return False
    return True
