"""Trees from outside: which form one is in, and whether it and an action on it are understood."""

import re

from foreclick.core.actions import Action
from foreclick.core.errors import ActionError, Unscored
from foreclick.core.foreign_trees import (
    ARIA_ROLES,
    is_aria_snapshot,
    is_element_list,
    rewrite_aria_snapshot,
    rewrite_element_list,
)
from foreclick.core.grammar import MAX_ACTION_CHARS, has_several_calls, parse_action
from foreclick.core.text import clip
from foreclick.core.tree import QUOTED, ROOT, checked_tree, source_lines, written_after
from foreclick.core.types import Observation

_FORMS = (
    "The forms that are read are BrowserGym's and WebArena's `[7] button 'Pay'`, Playwright's aria snapshot "
    '`- button "Pay" [ref=e7]` and browser-use\'s `[7]<button>Pay</button>`'
)
_NODE = re.compile(
    rf"^\ufeff*+[\t ]*+(?:\[([\w-]++)\] )?([A-Za-z][\w-]*+)(?: ({QUOTED})(?=[ ,\r]|$)|(?=,|\r?$))",
    re.MULTILINE,
)
_ROOT_FIRST = re.compile(rf"\s*+(?:Tab 0.*+\s*+)?(?:\[[\w-]++\] )?{ROOT}\b")
_MARKUP = {
    "HTML or XML": re.compile(r"[\ufeff\s]*+<[!?A-Za-z]"),
    "JSON": re.compile(r"""[\ufeff\s]*+(?:\[\s*+)?\{\s*+["']"""),
}


def read_tree(text: str) -> str:
    """Return a tree from outside in BrowserGym's or WebArena's form, which the rest of Foreclick reads.

    It raises `ValueError` past a limit, and for markup. Plain text stays: see `check_tree_is_understood`.
    """
    bare = checked_tree(text).lstrip("\ufeff")
    has_root = bool(_ROOT_FIRST.match(bare))
    if is_element_list(bare):
        return rewrite_element_list("\n".join(source_lines(bare)), is_in_a_tree=has_root)
    if not has_root and is_aria_snapshot(bare):
        return rewrite_aria_snapshot(bare)
    for form, start in _MARKUP.items():
        if start.match(text):
            raise ValueError(f"the tree is {form}, which is not read. {_FORMS}")
    return text


def action_on(seen: Observation, text: str) -> Action:
    """Read the one action that is asked about, or raise `ActionError`.

    A slip is an error here. To say that it changes nothing would clear the action that was meant.
    """
    if len(text) <= MAX_ACTION_CHARS and has_several_calls(text):
        raise ActionError("The text holds more than one action. Ask about each by itself.")
    try:
        action = parse_action(text)
    except ActionError as error:
        raise ActionError(f"The action was not understood: {error.problem}.") from None
    check_elements(seen, action)
    return action


def check_tree_is_understood(text: str) -> None:
    """Raise `ActionError` unless some line of the tree is a node."""
    if not text.strip():
        raise ActionError(f"The tree is empty. {_FORMS}.")
    if not _has_a_node(text):
        raise ActionError(f"The tree is plain text, or in a form that is not read. {_FORMS}.")


def require_own_form(seen: Observation) -> None:
    """Raise `Unscored` if a world model is called directly with a tree in another tool's form."""
    if seen.parsed.nodes and not seen.parsed.has_root and not _has_a_node(seen.tree):
        raise Unscored(
            "world model",
            "the tree is not in BrowserGym's or WebArena's form. `foreclick.predict` reads other forms too.",
        )


def check_elements(seen: Observation, action: Action, *, may_be_missing: bool = False) -> None:
    """Raise `ActionError` unless the tree is understood, and so is the line of each element of the action."""
    check_tree_is_understood(seen.tree)
    for element_id in (str(value) for key, value in action.arguments if key.endswith("bid")):
        shown = f"the id [{clip(element_id, 20)}]"
        if seen.parsed.find(element_id) is not None:
            line = _NODE.match((written_after(seen.tree, element_id) or "").rstrip())
            if not line or line[1] or not _is_node(line):
                raise ActionError(f"The line with {shown} has no role and name that can be read. {_FORMS}.")
        elif not may_be_missing:
            fix = f"It has no ids at all. {_FORMS}"
            if any(seen.parsed.ids):
                fix = "Use one that it has, or send the whole tree"
            raise ActionError(f"The tree has no line with {shown}. {fix}.")


def _has_a_node(text: str) -> bool:
    return any(_is_node(line) and (line[1] or line[3] or line[2] == ROOT) for line in _NODE.finditer(text))


def _is_node(line: re.Match[str]) -> bool:
    """Chromium's own roles have capitals. "Button" is none of them, and would not be taken for a button."""
    role, has_name = line[2], line[3] is not None
    if role in ARIA_ROLES or role == ROOT or role.startswith(("doc-", "graphics-")):
        return True
    is_chromiums = role[0].isupper() and not role.isupper() and role.lower() not in ARIA_ROLES
    return role == "Iframe" or (has_name and is_chromiums)
