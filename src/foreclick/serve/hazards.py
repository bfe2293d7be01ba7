"""Whether an action looks like it writes, and whether it looks impossible to undo. Nothing is tried.

The tree is enough. The DOM, where there is one, adds each control's form and that form's method.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

from foreclick.browser.markup import Markup
from foreclick.core.actions import Action
from foreclick.core.text import clip, words
from foreclick.core.tree import FIELD_ROLES, Tree
from foreclick.core.types import Observation
from foreclick.episodes.sessions import signs_out
from foreclick.serve.wording import (
    address_sense,
    carries_token,
    hides_deletion,
    is_reaction,
    is_search,
    sense_of,
    warns_of_no_way_back,
)

_FOCUSED = re.compile(r"^[\t ]*\[([\w-]+)\] .*(?:, focused(?:,|$)| focused: True)", re.MULTILINE)
_PRESSED = frozenset({"button", "link", "menuitem", "switch"})
_CHOSEN = FIELD_ROLES | {"checkbox", "radio", "option", "listbox", "tab", "treeitem", "DisclosureTriangle"}
_MAY_BE_BUTTONS = frozenset({"generic", "image", "img", "StaticText"})  # Not every tree says `clickable`.
_BLIND = frozenset({"mouse_click", "mouse_dblclick", "mouse_up", "mouse_drag_and_drop", "drag_and_drop"})
# How Rails, Turbo and htmx make any element send a write.
_METHOD_ATTRIBUTES = ("data-method", "data-turbo-method")
_WRITES = ("POST", "PUT", "PATCH", "DELETE")
_LINES_BEFORE, _LINES_AFTER = 12, 60
_WORDS_OF_A_COMMAND = 4
_NAME_CHARS = 50


class Hazard(NamedTuple):
    """`method` is that of the request that would write, where it is known."""

    reason: str
    writes: bool = False
    irreversible: bool = False
    method: str = ""


def hazard_of(seen: Observation, action: Action, markup: Mapping[str, Markup] | None = None) -> Hazard:
    if action.name == "goto" and "".join(action.text.lower().split()).startswith("javascript:"):
        return Hazard("What a script does cannot be read from its address.", writes=True)
    if action.name == "goto":
        return _opening(action.text, "This address") or Hazard("It only opens an address.")
    if action.name in _BLIND:
        return Hazard("What a drag or a click at a point does cannot be read from the tree.", writes=True)
    if action.name.endswith("upload_file"):
        return Hazard("It hands a file to the site.", writes=True)
    key = _key_of(action)
    target = action.target or (next(iter(_FOCUSED.findall(seen.tree)), None) if key else None)
    if (line := seen.parsed.find(target)) is not None:
        control = _Control(seen.parsed, line, markup or {})
        if key and control.role in FIELD_ROLES:
            return control.entered() if key == "Enter" else Hazard("It only types.")
        if key or action.name in ("click", "dblclick", "check", "uncheck"):
            return control.holder().pressed()
        if action.name in ("fill", "clear", "select_option"):
            return Hazard("It changes a field, and submits nothing.")
    if key == "Enter":
        return Hazard("Enter may submit a form, and the tree does not say what has the focus.", writes=True)
    return Hazard(f"{action.name} presses no control.")


def _key_of(action: Action) -> str:
    """The key that it presses, if that is one which sets off a control."""
    if action.get("press_enter") or (action.name == "keyboard_type" and "\n" in action.text):
        return "Enter"
    if action.name not in ("press", "keyboard_press", "keyboard_down"):
        return ""
    key = action.text.rpartition("+")[2].lower()
    return "Enter" if key in ("enter", "numpadenter", "return", "\n") else "Space" * (key in ("space", " "))


def _opening(url: str, subject: str) -> Hazard | None:
    """The few addresses that act as soon as they are opened."""
    sense = address_sense(url)
    if signs_out(url.partition("?")[0]):
        return Hazard(f"{subject} signs out.", True, False, "GET")
    if sense == "at once" or (sense == "final" and (carries_token(url) or re.search(r"[?&]\w*id=", url))):
        return Hazard(f"{subject} looks like a command, and not a page.", True, sense == "final", "GET")
    return None


@dataclass(frozen=True)
class _Control:
    tree: Tree
    line: int
    markups: Mapping[str, Markup]

    @property
    def role(self) -> str:
        return self.tree.nodes[self.line].role

    @property
    def markup(self) -> Markup:
        return self.markups.get(self.tree.ids[self.line] or "", Markup())

    @property
    def label(self) -> str:
        """An icon's name may be on a picture inside it."""
        names = (self.tree.nodes[each].name for each in (self.line, *self.tree.descendants(self.line)[:3]))
        return next(filter(None, names), "") or self.markup.attributes.get("title", "")

    @property
    def subject(self) -> str:
        return f'"{clip(self.label, _NAME_CHARS)}"' if self.label else f"This {self.role}"

    def holder(self) -> "_Control":
        """A click on a picture or a word inside a button is that button's."""
        around = (self.line, *self.tree.ancestors(self.line))
        return self._at(
            next((at for at in around if self.tree.nodes[at].role in _PRESSED | _CHOSEN), self.line)
        )

    def entered(self) -> Hazard:
        """Enter presses the first button of the field's form."""
        markup, button = self.markup, self._default_button()
        if markup.tag == "TEXTAREA" and markup.form and markup.method:
            return Hazard("Enter starts a new line here.")
        if self._is_for_searching():
            return Hazard("Enter runs a search.")
        if button:
            found = button.pressed(submits=True)
            return found._replace(reason=f"Enter submits the form. {found.reason}")
        if markup.method == "GET":
            return Hazard("Enter submits a form by GET, which only reads.")
        return Hazard("Enter submits a field that is no search.", True, False, markup.method)

    def pressed(self, *, submits: bool = False) -> Hazard:
        node, subject, method = self.tree.nodes[self.line], self.subject, self._method()
        flags = dict(node.properties)
        if "disabled" in node.states:
            return Hazard(f"{subject} is disabled.")
        if method not in _WRITES:
            if node.role in _CHOSEN:
                return Hazard(f"{subject} is a choice or a field, and submits nothing.")
            if "expanded" in flags or flags.get("hasPopup", "false") != "false":
                return Hazard(f"{subject} only opens or closes a menu or a panel.")
            if node.role == "link" and self._leads_elsewhere():
                return self._followed()
            if node.role not in _PRESSED | _MAY_BE_BUTTONS and "clickable" not in flags:
                return Hazard(f"This {node.role} is no control.")
        return self._commanded(method, submits)

    def _commanded(self, method: str, submits: bool) -> Hazard:
        subject, sense = self.subject, sense_of(self.label)
        how = f" It sends a {method} request." if method in _WRITES else ""
        if signs_out(self.label, self.markup.submits_to):
            return Hazard(f"{subject} signs out.{how}", True, False, method)
        if method == "GET":
            return _opening(self.markup.submits_to, subject) or Hazard(f"{subject} submits a form by GET.")
        if sense == "reads" or (sense == "moves on" and not how):
            return Hazard(f"{subject} only looks, or goes elsewhere.")
        if sense == "final" or method == "DELETE":
            return Hazard(f"{subject} deletes, pays or sends, which is for good.{how}", True, True, method)
        if (how or sense != "unknown") and (warning := self._warning()):
            return Hazard(f'{subject} goes ahead with "{clip(warning, 80)}".{how}', True, True, method)
        if sense in ("at once", "saves") and (how or not self._is_for_searching()):
            return Hazard(f"{subject} names a change.{how}", True, False, method)
        if how:
            return Hazard(f"{subject} sends a {method} request.", True, False, method)
        if self.role == "switch":
            return Hazard(f"{subject} is a switch, which takes effect at once.", writes=True)
        if (submits or sense == "agrees" or self._submits()) and not self._is_for_searching():
            return Hazard(f"{subject} confirms or submits something that is no search.", writes=True)
        return Hazard(f"Nothing about {subject if self.label else 'it'} suggests a write.")

    def _followed(self) -> Hazard:
        url, subject = self.tree.nodes[self.line].url, self.subject
        sense = sense_of(self.label) if self._is_brief() else "unknown"
        if self._is_brief() and signs_out(self.label):
            return Hazard(f"{subject} signs out.", True, False, "GET")
        if found := _opening(url, subject):
            return found
        asks = any("confirm" in name or "confirm(" in text for name, text in self.markup.attributes.items())
        acts = carries_token(url) or is_reaction(self.label, url) or hides_deletion(self.label, url)
        if sense in ("final", "at once") and (asks or acts):
            return Hazard(f"{subject} looks like a link that acts by itself.", True, sense == "final", "GET")
        if sense == "final" or address_sense(url) == "final":
            return Hazard(f"{subject} is a plain link, so it should only open a page that asks first.")
        return Hazard(f"{subject} is a link, which only opens a page.")

    def _method(self) -> str:
        """Of the request that the markup says a press would send."""
        attributes = self.markup.attributes
        named = [attributes.get(name, "").upper() for name in _METHOD_ATTRIBUTES]
        named += [method for method in _WRITES if f"hx-{method.lower()}" in attributes]
        return next(filter(None, named), self.markup.method if self._submits() else "")

    def _submits(self) -> bool:
        return bool(self.markup.form) and self.markup.type in ("submit", "image")

    def _leads_elsewhere(self) -> bool:
        """A link to "#" or to a script is a button. In a tree without addresses, only its words can tell."""
        url, here = self.tree.nodes[self.line].url, self.tree.address
        if not url:
            return sense_of(self.label) not in ("final", "at once") or not self._is_brief()
        return not url.startswith("javascript:") and url not in (f"{here}#", f"{here}#!", "#")

    def _is_brief(self) -> bool:
        """A longer name is a title, such as "Delete key does nothing in the editor"."""
        return 0 < len(words(self.label)) <= _WORDS_OF_A_COMMAND

    def _default_button(self) -> "_Control | None":
        if form := self.markup.form:
            controls = (self._at(line) for line, known in enumerate(self.tree.ids) if known in self.markups)
            return next((each for each in controls if each.markup.form == form and each._submits()), None)
        later = range(self.line + 1, min(self.line + _LINES_AFTER, len(self.tree.nodes)))
        buttons = (self._at(line) for line in later if self.tree.nodes[line].role == "button")
        return next((each for each in buttons if not self.tree.nodes[each.line].states), None)

    def _is_for_searching(self) -> bool:
        around = [self.tree.nodes[each] for each in (self.line, *self.tree.ancestors(self.line)) if each]
        if self.markup.type == "search" or any(node.role in ("search", "searchbox") for node in around):
            return True
        groups = (node.name for node in around if node.role in ("form", "group", "region", "dialog"))
        return is_search(self.label, self.markup.submits_to.partition("?")[0], *groups)

    def _warning(self) -> str:
        """What the page says, just before the control, about there being no way back."""
        holders = self.tree.ancestors(self.line)
        dialog = next((each for each in holders if self.tree.nodes[each].role.endswith("dialog")), None)
        before = self.tree.nodes[max(self.line - _LINES_BEFORE, 0) if dialog is None else dialog : self.line]
        said = (node.name for node in before if node.role not in _PRESSED | _CHOSEN)
        return next(filter(warns_of_no_way_back, said), "")

    def _at(self, line: int) -> "_Control":
        return _Control(self.tree, line, self.markups)
