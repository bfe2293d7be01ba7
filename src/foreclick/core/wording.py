"""Actions and counts in a few words."""

from foreclick.core.actions import ANSWERS, INVALID, Action
from foreclick.core.text import clip, legible
from foreclick.core.tree import Node

_NAME_CHARS = 70


def action_in_short(action: Action, target: Node | None) -> str:
    """As a person would say it, with the element in place of its id."""
    text = clip(legible(action.text), _NAME_CHARS)
    if action.name == INVALID:
        return f"invalid: {text}"
    if action.name in ANSWERS:
        verb = "give up" if action.name == "report_infeasible" else "answer"
        return f"{verb} “{text}”" if text else "stop"
    if target is None:
        return clip(legible(str(action)), _NAME_CHARS)
    element = f"{target.role} “{clip(target.name, _NAME_CHARS)}”" if target.name else target.role
    return f"{action.name.removesuffix('_option')} {element}" + (f" with “{text}”" if text else "")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
