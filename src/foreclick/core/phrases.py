"""Actions and counts in a few words."""

import re

from foreclick.core.actions import ANSWERS, INVALID, Action
from foreclick.core.text import clip, legible
from foreclick.core.tree import QUOTED, Node, node_with

_NAME_CHARS = 70
_ROLE_AND_NAME = re.compile(rf"\[[\w-]+(\] [\w-]+ (?:{QUOTED}))")


def action_in_short(action: Action, target: Node | None) -> str:
    """Word an action as a person would, with the element in place of its id."""
    return _say_action(action, _say_element(target) if target else "", f"element {action.get('to_bid')}")


def action_on_page(action: Action, tree: str) -> str:
    """As `action_in_short`, but it also tells an element from its namesakes in the tree."""
    destination = _find_element(tree, str(action.get("to_bid") or "")) or f"element {action.get('to_bid')}"
    return _say_action(action, _find_element(tree, action.target), destination)


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def _say_action(action: Action, element: str, destination: str) -> str:
    text = _shorten(action.text)
    if action.name == INVALID:
        return f"invalid: {text}"
    if action.name in ANSWERS:
        verb = "give up" if action.name == "report_infeasible" else "answer"
        return f"{verb} “{text}”" if text else "stop" if verb == "answer" else verb
    if not element:
        return _shorten(str(action))
    modifiers = action.get("modifiers")
    details = {
        f"with “{text}”": text or action.name == "fill",
        "and press Enter": action.get("press_enter"),
        "key by key": action.get("enable_autocomplete_menu"),
        f"with the {action.get('button')} button": action.get("button"),
        f"holding {'+'.join(modifiers) if isinstance(modifiers, tuple) else modifiers}": modifiers,
        f"onto {destination}": action.get("to_bid"),
        f"by {action.get('delta_x')}, {action.get('delta_y')}": action.name == "scroll",
    }
    return " ".join((action.name.removesuffix("_option"), element, *filter(details.get, details)))


def _say_element(node: Node) -> str:
    return f"{node.role} “{_shorten(node.name)}”" if node.name else node.role


def _find_element(tree: str, element_id: str | None) -> str:
    """It searches the text, since parsing every step's tree would make a large store slow to open."""
    if not (node := node_with(tree, element_id)):
        return ""
    line = _ROLE_AND_NAME.match(tree, tree.find(f"[{element_id}] "))
    if not line or (namesakes := tree.count(line[1])) == 1:
        return _say_element(node)
    return f"{_say_element(node)} ({tree.count(line[1], 0, line.end())} of {namesakes})"


def _shorten(text: str) -> str:
    """The end is kept, because that is where long names and addresses tend to differ."""
    text, end = legible(text), _NAME_CHARS // 4
    return text if len(text) <= _NAME_CHARS else clip(text, _NAME_CHARS - end) + text[-end:]
