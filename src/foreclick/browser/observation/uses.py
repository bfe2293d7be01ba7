"""What a person can do with elements whose role does not say: click them, hover over them, drop on them."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import filterfalse, pairwise

from foreclick.browser.observation.dom import Dom
from foreclick.browser.observation.roles import CONTROLS

CLICKABLE, HOVERABLE, DROPPABLE = "clickable", "hoverable", "droppable"

_FIELD_TAGS = frozenset({"BUTTON", "INPUT", "SELECT", "TEXTAREA"})
_POPUPS = frozenset({"listbox", "menu"})
_ROW_TAGS = frozenset({"DIV", "LI", "TR"})
_LINE_PIXELS, _ROW_PIXELS = 40, 120


def uses_in(dom: Dom) -> dict[int, str]:
    """Say how each such element is used. One that can be used in several ways gets the plainest."""
    zones = dom.marked("drop", "dragover")
    dragged = _dragged(dom, zones)
    clicked = dom.clickable | dom.usable(dragged)
    items = [*_pressed(dom, clicked), *_popup_items(dom), *_delegated_items(dom, dom.marked("click"))]
    hovered = dom.marked("reveals", "mouseenter", "mouseover", "pointerenter", "pointerover")
    found = dict.fromkeys(dom.usable(hovered), HOVERABLE)
    found |= dict.fromkeys(clicked | dom.usable(items), CLICKABLE)
    for zone in dom.usable([*zones, *_columns(dom, dragged)]):
        held = dom.inside(zone)[1:]
        holds_cards = _sorts(dom, zone) or not dragged.isdisjoint(held)
        if holds_cards or not (zone in clicked or _only_wraps_controls(dom, zone, held)):
            found[zone] = DROPPABLE
    return found


def is_control(dom: Dom, node: int) -> bool:
    tag, attributes = dom.tag(node), dom.attributes(node)
    return tag in _FIELD_TAGS or (tag == "A" and "href" in attributes) or attributes.get("role") in CONTROLS


def _dragged(dom: Dom, zones: list[int]) -> set[int]:
    found = {node for node, value in dom.with_attribute("draggable").items() if value != "false"}
    found |= dom.with_cursor("grab")
    for zone in zones:
        if zone not in found and _sorts(dom, zone) and found.isdisjoint(dom.inside(zone)):
            found.update(filter(dom.first_text, filterfalse(dom.is_text, dom.children(zone))))
    return found.union(_delegated_items(dom, dom.marked("pointerdown", "mousedown", "dblclick")))


def _sorts(dom: Dom, zone: int) -> bool:
    """A list that takes drops and listens for a press makes what is pressed in it draggable."""
    events = dom.marks.get(zone, frozenset())
    return "click" not in events and not events.isdisjoint(("pointerdown", "mousedown"))


def _only_wraps_controls(dom: Dom, zone: int, held: list[int]) -> bool:
    """On a line of links or buttons, a drop can be aimed at one of those."""
    controls = [each for each in held if is_control(dom, each) and dom.first_text(each)]
    return bool(controls) and _height(dom, zone) < _LINE_PIXELS


def _pressed(dom: Dom, clicked: set[int]) -> Iterator[int]:
    """A panel listens for these to learn that it was touched. A row with buttons may itself be opened."""
    pressed = dom.marked("pointerdown", "pointerup", "dblclick", "contextmenu")
    usable = clicked.union(pressed)
    for node in pressed:
        is_opened = dom.marks[node] & {"dblclick", "contextmenu"} and dom.tag(node) in _ROW_TAGS
        is_row = is_opened and _height(dom, node) < _ROW_PIXELS and "role" not in dom.attributes(node)
        if is_row or not any(each in usable or is_control(dom, each) for each in dom.inside(node)[1:]):
            yield node


def _popup_items(dom: Dom) -> Iterator[int]:
    """Each block of text in a list of choices is one. A menu's captions look unlike its items."""
    roles = dom.with_attribute("role")
    for popup in (node for node, role in roles.items() if role in _POPUPS and dom.is_visible(node)):
        inside = dom.inside(popup)
        kinds = {_kind(dom, each) for each in inside if roles.get(each, "").startswith("menuitem")}
        captions = {
            name for each in inside for name in dom.attributes(each).get("aria-labelledby", "").split()
        }
        for block in _text_blocks(dom, popup, roles):
            kind = _kind(dom, block)
            looks_right = not kinds or (kind[1] and kind in kinds) or dom.style(block, "cursor") == "pointer"
            if looks_right and dom.attributes(block).get("id") not in captions:
                yield block


def _text_blocks(dom: Dom, popup: int, roles: dict[int, str]) -> Iterator[int]:
    stack = list(dom.children(popup))
    while stack:
        node = stack.pop()
        if dom.is_text(node) or is_control(dom, node) or roles.get(node) in _POPUPS:
            continue
        holds_more = any(each in roles or is_control(dom, each) for each in dom.inside(node)[1:])
        if holds_more or roles.get(node) == "group" or _alike(dom, node):
            stack += dom.children(node)
        elif node not in roles and dom.first_text(node):
            yield node


def _delegated_items(dom: Dom, listening: list[int]) -> Iterator[int]:
    """One listener often serves a list of like items, which may lie in a wrapper."""
    for node in (each for each in listening if not is_control(dom, each)):
        for holder in (node, *dom.children(node)):
            items = _alike(dom, holder)
            if not any(is_control(dom, each) for item in items for each in dom.inside(item)):
                yield from items


def _alike(dom: Dom, holder: int) -> list[int]:
    """Its children, if they are one-line rows of one class, each with text."""
    rows = [(each, box) for each in dom.children(holder) if not dom.is_text(each) and (box := dom.box(each))]
    if len(rows) < 2 or any(box.height > _ROW_PIXELS / 2 for _, box in rows):
        return []
    is_stacked = all(upper.y + upper.height <= lower.y + 1 for (_, upper), (_, lower) in pairwise(rows))
    items = [each for each, _ in rows]
    kinds = {_kind(dom, each) for each in items}
    is_list = is_stacked and len(kinds) == 1 and kinds.pop()[1] and all(map(dom.first_text, items))
    return items if is_list else []


def _columns(dom: Dom, dragged: Iterable[int]) -> Iterator[int]:
    """What holds things that are dragged takes them too, if others like it stand beside it or its holder."""
    holders = {holder for node in dragged if (holder := dom.parent(node))}
    kinds = {kind for holder in holders if (kind := _kind(dom, holder))[1]}
    alike = defaultdict(list)
    for node in dom.with_attribute("class") if kinds else ():
        if (kind := _kind(dom, node)) in kinds:
            alike[kind, len(lineage := dom.lineage(node)), *lineage[2:3]].append(node)
    for group in alike.values():
        if len(group) > 1 and not holders.isdisjoint(group):
            yield from group


def _height(dom: Dom, node: int) -> float:
    return box.height if (box := dom.box(node)) else 0


def _kind(dom: Dom, node: int) -> tuple[str, str]:
    return dom.tag(node), next(iter(dom.attributes(node).get("class", "").split()), "")
