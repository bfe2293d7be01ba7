"""Whether a click or a choice took effect, judged once the page has settled. A check returns the error."""

from collections.abc import Awaitable, Callable, Sequence

from foreclick.browser.actions.targets import Target
from foreclick.browser.activity import PageEvents
from foreclick.browser.cdp import Refused
from foreclick.browser.cdp.frames import Element
from foreclick.browser.observation.lines import TreeLine
from foreclick.browser.observation.view import View
from foreclick.browser.scripts import WATCHER
from foreclick.browser.settle import ask

EffectCheck = Callable[[View, PageEvents], Awaitable[str]]

# "true", "false" or "mixed". A label has the state of its field. Null if there is no such state.
CHECKED = """function () {
  const box = (this.localName === "label" && this.control) || this;
  if (box.matches("input:is([type=checkbox], [type=radio])")) {
    return box.type === "checkbox" && box.indeterminate ? "mixed" : String(box.checked);
  }
  const said = box.ariaChecked ?? box.ariaPressed;
  return said === null ? null : ["true", "mixed"].includes(said) ? said : "false";
}"""
_SELECTED = """function () {
  const chosen = [...(this.control ?? this).closest("select").selectedOptions];
  const labels = chosen.map((option) => option.label.replace(/\\s+/g, " ").trim());
  return { labels, isPrompt: chosen.every((option) => option.disabled || !option.value) };
}"""


def is_unmoved(before: View, after: View, events: PageEvents) -> bool:
    """Whether nothing at all came of an action, apart from a move of the focus."""
    has_loaded = "navigation" in events.settled or "requests" in events.settled
    if has_loaded or events.dialogs or events.downloads or events.blocked:
        return False
    return before.equals_apart_from_focus(after)


async def click_failure(target: Target, under: str, after: View, events: PageEvents) -> str:
    """A button may work and show nothing, so an unchanged page is an error only with a reason for doubt."""
    frame, before = target.line.frame, target.view
    if frame not in after.doms:
        return ""
    doubt = ""
    if under:
        doubt = f"lies under {under}, which took the click"
    elif ", disabled=True" in target.line.rest:
        doubt = "is in a part of the page that is disabled"
    is_replaced = not target.is_in(after) and is_unmoved(before, after, events)
    if len(after.doms) > 1 or is_replaced:
        heard = await ask(frame, f"{WATCHER} && {{ last: {WATCHER}.press.heard }}") or {}
        if heard.get("last") == "" and not await ask(frame, "matchMedia('(scripting: none)').matches"):
            return f"The click did not reach element {target.bid}: another document came in between."
        if heard.get("last") == "pointerdown" and is_replaced:
            doubt = "was replaced while it was pressed"
    is_failure = doubt and is_unmoved(before, after, events)
    return f"Nothing happened. Element {target.bid} {doubt}." if is_failure else ""


async def check_failure(target: Target, wanted: bool, after: View, events: PageEvents) -> str:
    """A box that has gone, as a finished task's does, is taken to have worked."""
    state, line = str(wanted).lower(), _successor(target, after, events)
    if not line or f", checked='{state}'" in line.rest:
        return ""
    if await _read(Element(line.frame, line.node), CHECKED) in (state, None):
        return ""
    return f"Element {target.bid} was clicked, but it is still {'un' * wanted}checked."


async def selection_failure(target: Target, labels: Sequence[str], after: View, events: PageEvents) -> str:
    line = _successor(target, after, events)
    if not line or (len(labels) == 1 and line.rest.startswith(f" value={labels[0]!r}")):
        return ""
    now = await _read(Element(line.frame, line.node), _SELECTED)
    if not isinstance(now, dict) or set(labels) == set(now["labels"]):
        return ""
    # A list of commands, such as "Move to", does the chosen one and shows its prompt again.
    is_refused = events.dialogs or _complaints(after) - _complaints(target.view)
    if now["isPrompt"] and not is_refused and not is_unmoved(target.view, after, events):
        return ""
    shown = ", ".join(map(repr, now["labels"])) or "nothing"
    return f"The page did not keep that choice in element {target.bid}. It has {shown} selected."


def _successor(target: Target, after: View, events: PageEvents) -> TreeLine | None:
    """The line that the element has now, or that of the one drawn in its place. None if that is in doubt."""
    old = target.line
    if old.frame not in after.doms:
        return None
    earlier, later = (
        [line for line in view.lines if line.frame is old.frame and line.has_id and line[1:3] == old[1:3]]
        for view in (target.view, after)
    )
    is_same_list = len(earlier) == len(later)
    if target.is_in(after):
        # Behind a modal it has no line. In a list that has changed, its node may now show another item.
        is_hidden = not any(line.frame is old.frame and line.node == old.node for line in after.lines)
        kept = (line for line in later if line.node == old.node and is_same_list)
        return old._replace(rest="") if is_hidden else next(kept, None)
    # The next question of a quiz has the same radio buttons, and equal rows may have changed places.
    is_certain = (len(later) == 1 and old.role != "radio") or is_unmoved(target.view, after, events)
    return later[earlier.index(old)] if is_same_list and is_certain else None


def _complaints(view: View) -> set[str]:
    """The lines of alerts, and of fields that are invalid."""
    found, alert_depth = set(), None
    for line, body in zip(view.lines, view.bodies, strict=True):
        if alert_depth is None or line.depth <= alert_depth:
            alert_depth = line.depth if line.role in ("alert", "alertdialog") else None
        if alert_depth is not None or ", invalid=" in line.rest:
            found.add(body.replace(", focused", ""))
    return found


async def _read(element: Element, function: str) -> object:
    try:
        return await element.call(function)
    except Refused:  # It has gone since the page was read.
        return None
