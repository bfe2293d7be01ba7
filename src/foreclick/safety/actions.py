"""What an action on a page does: which control it sets off, and what the rule for controls says of that.

The tree is enough. The DOM, where there is one, adds each control's form, attributes and listeners.
"""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from foreclick.core.actions import Action
from foreclick.core.text import clip
from foreclick.core.tree import FIELD_ROLES, Tree
from foreclick.core.types import Observation
from foreclick.safety.addresses import COMMANDS
from foreclick.safety.controls import (
    WRITE_METHODS,
    Control,
    Effect,
    FormField,
    effect_of,
    effect_of_address,
    effect_of_question,
    in_doubt,
    method_of,
)
from foreclick.safety.words import is_search, sense_of, warns_of_no_way_back

_FOCUSED = re.compile(r"^\s*\[([\w-]+)\] .*(?:, focused\b(?!=False)| focused: True)", re.MULTILINE)
_PRESSED = frozenset({"button", "link", "menuitem", "switch"})
_CHOICES = frozenset({"checkbox", "radio", "option", "listbox", "menuitemcheckbox", "menuitemradio"})
_VIEWS = frozenset({"tab", "treeitem", "DisclosureTriangle"})
_CONTROLS = _PRESSED | _CHOICES | _VIEWS | FIELD_ROLES
_MAY_BE_BUTTONS = frozenset({"generic", "image", "img", "StaticText"})  # Not every tree says `clickable`.
_BLIND = frozenset({"mouse_click", "mouse_dblclick", "mouse_up", "mouse_drag_and_drop", "drag_and_drop"})
_TYPING = frozenset({"keyboard_type", "keyboard_insert_text"})
_EDITING = _TYPING | {"fill", "clear", "select_option"}
_EDIT_EVENTS = frozenset({"input", "change", "blur", "focusout", "keyup", "keydown", "keypress", "click"})
_LINES_BEFORE, _LINES_AFTER = 12, 60
_NAME_CHARS = 50


class Markup(NamedTuple):
    """What the DOM says of a control, and the tree does not. `form` is empty outside a form."""

    tag: str = ""
    attributes: Mapping[str, str] = {}
    form: str = ""
    submits_to: str = ""
    method: str = ""  # In capitals. Empty for a form that names no method or address, as a script's does.
    fields: Sequence[FormField] = ()
    listeners: Collection[str] = ()  # The events that a script hears from it, where they were asked for.

    @property
    def type(self) -> str:
        return self.attributes.get("type", "submit" if self.tag == "BUTTON" else "").lower()

    @property
    def submits(self) -> bool:
        return bool(self.form) and self.type in ("submit", "image")


def form_method(address: str, named: str) -> str:
    """Give `Markup.method` for a form with this address, and the method that it names, if any."""
    is_scripted = address.startswith(("#", "javascript:")) or not address
    return named.upper() or ("" if is_scripted else "GET")


def effect_of_action(seen: Observation, action: Action, markup: Mapping[str, Markup] | None = None) -> Effect:
    """Say what an action would do on the page `seen`. `markup` is by id."""
    if action.name == "goto":
        return _goto(seen, action.text, markup or {})
    if action.name == "accept_dialog":
        return effect_of_question(seen.dialogs[-1].text) if seen.dialogs else in_doubt("it answers yes")
    if action.name in _BLIND:
        return in_doubt("what a drag or a click at a point does cannot be read from the tree")
    if action.name.endswith("upload_file"):
        return Effect("writes", "It hands a file to the site.")
    key = _key_of(action)
    if (line := seen.parsed.find(target_of(seen, action))) is not None:
        element = _TreeElement(seen.parsed, line, markup or {})
        if key == "Enter" and element.role in FIELD_ROLES:
            return element.entered()
        if action.name in _EDITING or (action.name == "press" and element.role in FIELD_ROLES):
            return element.edited()
        if key or action.name in ("click", "dblclick", "check", "uncheck"):
            return element.holder().pressed()
    if key == "Enter":
        return in_doubt("Enter may submit a form, and the tree does not say what has the focus")
    if action.name in ("press", "keyboard_press") and action.text.lower().endswith("delete"):
        return in_doubt("outside a field, the Delete key may delete what is selected")
    return Effect("reads", f"{action.name} presses no control.")


def effect_of_link(seen: Observation, url: str, markup: Mapping[str, Markup]) -> Effect | None:
    """Say what the page's links to `url` do, if every one of them acts by GET."""
    tree = seen.parsed
    links = ((line, node.url) for line, node in enumerate(tree.nodes) if node.role == "link" and node.url)
    lines = (line for line, to in links if url in (to, _origin_in(url) + to))
    effects = [_TreeElement(tree, line, markup).pressed() for line in lines]
    return effects[0] if effects and all(each.by_get for each in effects) else None


def target_of(seen: Observation, action: Action) -> str | None:
    """The id of the element that the action names, or else of the one that its keys go to."""
    return focused_in(seen.tree) if action.name.startswith("keyboard_") else action.target


def focused_in(tree: str) -> str | None:
    """Return the id that has the focus: the last one marked, since its frame is marked too."""
    return next(reversed(_FOCUSED.findall(tree)), None)


def _goto(seen: Observation, url: str, markup: Mapping[str, Markup]) -> Effect:
    if "".join(url.lower().split()).startswith("javascript:"):
        return in_doubt("what a script does cannot be read from its address")
    return effect_of_link(seen, url, markup) or effect_of_address(url, seen.parsed.address)


def _origin_in(url: str) -> str:
    """A tree leaves the site's own origin out of its links."""
    return "/".join(url.split("/", 3)[:3])


def _key_of(action: Action) -> str:
    """The key that it presses, if that is one which sets off a control."""
    if action.get("press_enter") or (action.name == "keyboard_type" and "\n" in action.text):
        return "Enter"
    if action.name not in ("press", "keyboard_press", "keyboard_down"):
        return ""
    key = action.text.rpartition("+")[2].lower()
    return "Enter" if key in ("enter", "numpadenter", "return", "\n") else "Space" * (key in ("space", " "))


@dataclass(frozen=True)
class _TreeElement:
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
        return next(filter(None, names), "")

    @property
    def subject(self) -> str:
        return f'"{clip(self.label, _NAME_CHARS)}"' if self.label else f"This {self.role}"

    def holder(self) -> "_TreeElement":
        """A click on a picture or a word inside a button is that button's."""
        around = (self.line, *self.tree.ancestors(self.line))
        return self._at(next((at for at in around if self._at(at)._is_control()), self.line))

    def entered(self) -> Effect:
        """Enter presses the first button of the field's form."""
        markup, button = self.markup, self._default_button()
        if markup.tag == "TEXTAREA" and markup.form and markup.method:
            return self.edited()
        if self._is_for_searching():
            return Effect("reads", "Enter runs a search.")
        if not button and not markup.method:
            return Effect("writes", "Enter submits a field that is no search.")
        nameless = replace(self._control(submits=True), name="", attributes={})
        found = effect_of(button._control(submits=True) if button else nameless)
        found = found._replace(reason=f"{found.reason} Enter sets it off.")
        return found if found.writes or not (typed := self.edited()).writes else typed

    def edited(self) -> Effect:
        markup = self.markup
        if (method := method_of(self._control())) in WRITE_METHODS:
            return Effect("writes", f"{self.subject} sends a {method} request when it changes.", method)
        heard = {*markup.listeners, *(name[2:] for name in markup.attributes if name.startswith("on"))}
        if heard & _EDIT_EVENTS and not self._is_for_searching():
            return in_doubt(f"a script runs when {self.subject} changes, and it may save the change")
        return Effect("reads", "It changes a field or a choice, and submits nothing.")

    def pressed(self) -> Effect:
        node, control = self.tree.nodes[self.line], self._control()
        flags = dict(node.properties)
        if "disabled" in node.states:
            return Effect("reads", f"{self.subject} is disabled.")
        if method_of(control) in WRITE_METHODS:
            return effect_of(control)
        if node.role in _CHOICES:
            return self._list_or_self().edited()
        if node.role in FIELD_ROLES | _VIEWS:
            return Effect("reads", f"{self.subject} is a field or a view, and submits nothing.")
        if "expanded" in flags or flags.get("hasPopup", "false") != "false":
            return Effect("reads", f"{self.subject} only opens or closes a menu or a panel.")
        if node.role == "switch" and not self._is_for_searching():
            return Effect("writes", f"{self.subject} is a switch, which takes effect at once.")
        if self._is_control():
            return effect_of(control)
        if node.role in _MAY_BE_BUTTONS and (found := effect_of(control)).kind != "doubt":
            return found
        return Effect("reads", f"This {node.role} is no control.")

    def _control(self, *, submits: bool = False) -> Control:
        markup, is_link = self.markup, self.role == "link" and self._leads_elsewhere()
        submits = submits or markup.submits
        name = markup.attributes.get("name") if markup.submits else None
        own = [FormField(name, "submit", markup.attributes.get("value", ""))] if name else []
        return Control(
            is_link=is_link,
            name=self.label,
            address=self.tree.nodes[self.line].url if is_link else markup.submits_to if submits else "",
            submits=submits,
            method=markup.method,
            fields=(*markup.fields, *own) if submits else (),
            text=tuple(self._text_before()),
            attributes=markup.attributes,
            in_search=self._is_for_searching(),
            page=self.tree.address,
            name_is_hint="hint" in dict(self.tree.nodes[self.line].properties),
        )

    def _is_control(self) -> bool:
        return self.role in _CONTROLS or "clickable" in dict(self.tree.nodes[self.line].properties)

    def _list_or_self(self) -> "_TreeElement":
        """An option's change is its list's."""
        around = self.tree.ancestors(self.line) if self.role == "option" else ()
        lists = (at for at in around if self.tree.nodes[at].role in ("combobox", "listbox"))
        return self._at(next(lists, self.line))

    def _leads_elsewhere(self) -> bool:
        """A link to "#" or to a script is a button. So may be an icon whose address the tree leaves out."""
        url, here = self.tree.nodes[self.line].url, self.tree.address
        is_button = url.startswith("javascript:") or url in (f"{here}#", f"{here}#!", "#")
        return bool(url or self.label) and not is_button

    def _default_button(self) -> "_TreeElement | None":
        if form := self.markup.form:
            known = (self._at(line) for line, each in enumerate(self.tree.ids) if each in self.markups)
            return next((each for each in known if each.markup.form == form and each.markup.submits), None)
        later = range(self.line + 1, min(self.line + _LINES_AFTER, len(self.tree.nodes)))
        buttons = (self._at(line) for line in later if self.tree.nodes[line].role == "button")
        return next((each for each in buttons if not self.tree.nodes[each.line].states), None)

    def _is_for_searching(self) -> bool:
        around = [self.tree.nodes[each] for each in (self.line, *self.tree.ancestors(self.line)) if each]
        if self.markup.type == "search" or any(node.role in ("search", "searchbox") for node in around):
            return True
        groups = (node.name for node in around if node.role in ("form", "group", "region", "dialog"))
        name = "" if sense_of(self.label) in COMMANDS else self.label
        return is_search(name, self.markup.submits_to.partition("?")[0], *groups)

    def _text_before(self) -> Iterator[str]:
        """All of its dialog, or what stands since the last button. From further back, only a warning."""
        holders = self.tree.ancestors(self.line)
        dialog = next((each for each in holders if self.tree.nodes[each].role.endswith("dialog")), None)
        first, is_near = max(self.line - _LINES_BEFORE, 1) if dialog is None else dialog, True
        for line in range(self.line - 1, first - 1, -1):
            node = self.tree.nodes[line]
            if node.role in _PRESSED:
                is_near = is_near and (dialog is not None or sense_of(node.name) in ("reads", "moves on"))
            elif node.role not in _CONTROLS and not self._at(line).holder()._is_control():
                is_question = node.name.endswith("?") or node.role == "heading" or self.markup.submits
                if (is_near and (is_question or dialog is not None)) or warns_of_no_way_back(node.name):
                    yield node.name

    def _at(self, line: int) -> "_TreeElement":
        return _TreeElement(self.tree, line, self.markups)
