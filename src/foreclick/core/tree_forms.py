"""Trees from outside: whether one is understood, and an action on it too."""

import re

from foreclick.core.actions import Action
from foreclick.core.errors import ActionError, Unscored
from foreclick.core.grammar import MAX_ACTION_CHARS, has_several_calls, parse_action
from foreclick.core.text import clip
from foreclick.core.tree import QUOTED, ROOT, written_after
from foreclick.core.types import Observation

FORMS = (
    "The forms that are read are BrowserGym's and WebArena's `[7] button 'Pay'`, the aria snapshots of "
    'Playwright and agent-browser, `- button "Pay" [ref=e7]`, and browser-use\'s `[7]<button>Pay</button>` '
    "and `[state]` lists"
)
CHECKABLE_ROLES = frozenset({"checkbox", "radio", "switch", "menuitemcheckbox", "menuitemradio"})
TYPED_ROLES = frozenset({"textbox", "searchbox", "spinbutton"})
NAMED_BY_TEXT = CHECKABLE_ROLES | {"button", "link", "menuitem", "option", "tab", "treeitem"}
CONTROL_ROLES = NAMED_BY_TEXT | TYPED_ROLES | {"combobox", "listbox", "slider"}
_OTHER_ROLES = """
    alert alertdialog application article banner blockquote caption cell code columnheader comment
    complementary contentinfo definition deletion dialog directory document emphasis feed figure form generic
    grid gridcell group heading iframe image img insertion list listitem log main mark marquee math menu
    menubar meter navigation none note paragraph presentation progressbar radiogroup region row rowgroup
    rowheader scrollbar search sectionfooter sectionheader separator status strong subscript suggestion
    superscript table tablist tabpanel term text time timer toolbar tooltip tree treegrid
"""
ARIA_ROLES = CONTROL_ROLES.union(_OTHER_ROLES.split())
_NODE = re.compile(
    rf"^\ufeff*+[\t ]*+(?:\[([\w-]++)\] )?([A-Za-z][\w-]*+)(?: ({QUOTED})(?=[ ,\r]|$)|(?=,|\r?$))",
    re.MULTILINE,
)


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
        raise ActionError(f"The tree is empty. {FORMS}.")
    if not _has_a_node(text):
        raise ActionError(f"The tree is plain text, or in a form that is not read. {FORMS}.")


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
                raise ActionError(f"The line with {shown} has no role and name that can be read. {FORMS}.")
        elif not may_be_missing:
            fix = f"It has no ids at all. {FORMS}"
            if any(seen.parsed.ids):
                fix = "Use one that it has, or send the whole tree"
            raise ActionError(f"The tree has no line with {shown}. {fix}.")


def is_role(role: str, *, has_name: bool) -> bool:
    """Chromium's own roles have capitals. "Button" is none of them, and would not be taken for a button."""
    if role in ARIA_ROLES or role == ROOT or role.startswith(("doc-", "graphics-")):
        return True
    is_chromiums = role[0].isupper() and not role.isupper() and role.lower() not in ARIA_ROLES
    return role == "Iframe" or (has_name and is_chromiums)


def _has_a_node(text: str) -> bool:
    return any(_is_node(line) and (line[1] or line[3] or line[2] == ROOT) for line in _NODE.finditer(text))


def _is_node(line: re.Match[str]) -> bool:
    return is_role(line[2], has_name=line[3] is not None)
