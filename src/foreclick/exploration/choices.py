"""The options, radio buttons and boxes of a page, which may change what its buttons do."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from foreclick.core.actions import Action
from foreclick.core.records import picks_a_row
from foreclick.core.tree import Tree
from foreclick.exploration.variation import skeleton

_DECIDES = re.compile(r"action|status|state\b|selected|bulk|batch|visib|mode\b|event", re.IGNORECASE)
_NO_CHOICE = re.compile(r"\W|$|please|select\b|choose", re.IGNORECASE)
_FEW_TEXTS, _FEW_BOXES, _FEW_OPTIONS, _MOST_OPTIONS = 3, 4, 6, 16


class FormChoice(NamedTuple):
    """`option` is empty where one try stands for all, as with a list of countries or the boxes of rows.

    `decides` is for a choice that likely tells a button what to do, and is not just one more value to save.
    """

    field: str
    option: str
    decides: bool


ROW_BOX = FormChoice("row", "", decides=False)


def choices_in(tree: Tree) -> dict[int, FormChoice]:
    """By line, what is not chosen yet, and each box that can be changed."""
    return dict(_choices(tree))


def line_of_choice(tree: Tree, action: Action) -> int | None:
    """The line of an action's element, or of the option that it selects."""
    line = tree.find(action.target)
    if line is None or action.name != "select_option":
        return line
    return next((each for each in tree.descendants(line) if tree.nodes[each].name == action.text), line)


def open_list(tree: Tree) -> int | None:
    """The field whose options a script has drawn, often at the end of the page."""
    fields = (at for at, e in enumerate(tree.nodes) if e.role == "combobox" and "expanded" in e.states)
    return next(fields, None)


def _choices(tree: Tree) -> Iterator[tuple[int, FormChoice]]:
    for line, node in enumerate(tree.nodes):
        if node.role not in ("checkbox", "radio", "combobox", "listbox") or "disabled" in node.states:
            continue
        name, is_in_row = skeleton(node.name), picks_a_row(tree, line)
        if node.role == "checkbox":
            yield line, ROW_BOX if is_in_row else FormChoice(name, "", _box_decides(tree, line))
        elif node.role == "radio" and "checked" not in node.states:
            yield line, FormChoice("radio", "" if is_in_row else name, not is_in_row)
        elif node.role != "radio":
            yield from _options(tree, line)


def _options(tree: Tree, holder: int) -> Iterator[tuple[int, FormChoice]]:
    field = open_list(tree) if tree.nodes[holder].role == "listbox" else None
    field = holder if field is None else field
    options = [line for line in tree.descendants(holder) if tree.nodes[line].role == "option"]
    name = skeleton(tree.nodes[field].name)
    is_named = _DECIDES.search(name) and len(options) <= _MOST_OPTIONS
    decides = bool(is_named) or (len(options) <= _FEW_OPTIONS and _is_in_a_short_form(tree, field))
    for line in options[:_MOST_OPTIONS]:
        node = tree.nodes[line]
        # In a list that a script draws, "selected" may only mark where the keyboard is.
        is_chosen = "selected" in node.states and field == holder
        if not (is_chosen or "disabled" in node.states or _NO_CHOICE.match(node.name)):
            yield line, FormChoice(name, skeleton(node.name) if decides else "", decides)


def _in_form_of(tree: Tree, line: int, role: str) -> list[int]:
    form = next((each for each in tree.ancestors(line) if tree.nodes[each].role == "form"), 0)
    return [each for each in tree.descendants(form) if tree.nodes[each].role == role]


def _box_decides(tree: Tree, line: int) -> bool:
    """Each of many boxes is more likely a setting or a permission."""
    return sum(not picks_a_row(tree, each) for each in _in_form_of(tree, line, "checkbox")) <= _FEW_BOXES


def _is_in_a_short_form(tree: Tree, line: int) -> bool:
    texts = _in_form_of(tree, line, "textbox")
    return sum(tree.nodes[tree.ancestors(each)[0]].role != "combobox" for each in texts) <= _FEW_TEXTS
