"""What can be tried on a page: single actions, and whole forms, filled with made-up values."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass

from foreclick.core.actions import Action
from foreclick.core.grammar import make_action
from foreclick.core.text import digest, words
from foreclick.core.tree import Node, Tree
from foreclick.exploration.values import FieldDescription, values_for
from foreclick.exploration.variation import MASK
from foreclick.safety.actions import Markup
from foreclick.safety.sessions import signs_out

Plan = tuple[Action, ...]

_TYPED_INTO = frozenset(
    {"textbox", "searchbox", "spinbutton", "slider", "Date", "DateTime", "InputTime", "ColorWell"}
)
_CLICKED = frozenset({
    "link", "button", "checkbox", "radio", "switch", "tab", "menuitem", "menuitemcheckbox", "menuitemradio",
    "treeitem", "option", "combobox", "DisclosureTriangle",
})  # fmt: skip
_FIELDS_A_FORM = 12
_ORDINARY_WORD_CHARS = range(4, 13)


def control_name(node: Node) -> str:
    return f"{node.role} {node.name!r}" + (f" at {node.url.partition('?')[0]}" if node.url else "")


@dataclass(frozen=True)
class PageMoves:
    """Lists the plans for one page. `avoided` has the `control_name` of whatever ended the session."""

    tree: Tree
    markup: Mapping[str, Markup]
    allows: Callable[[str], bool]
    avoided: Collection[str]
    seed: int

    def plans(self) -> list[Plan]:
        actions = dict(self._actions())
        forms = defaultdict(list)
        for line in actions:
            if form := self.markup_at(line).form:
                forms[form].append(line)
        whole = (self._form(lines, actions) for lines in forms.values())
        lone = (self._typed_and_entered(line, actions) for line in actions if not self.markup_at(line).form)
        return [*filter(None, (*whole, *lone)), *((action,) for action in actions.values())]

    def lines(self) -> Iterator[int]:
        """The lines with an id. The parts of a <select> or a date field are not acted on singly."""
        inside = range(0)
        for line, element_id in enumerate(self.tree.ids):
            if not element_id or line in inside:
                continue
            if self.markup_at(line).tag in ("SELECT", "INPUT"):
                inside = self.tree.descendants(line)
            yield line

    def _actions(self) -> Iterator[tuple[int, Action]]:
        for line in self.lines():
            is_usable = "disabled" not in self.tree.nodes[line].states and self.markup_at(line).type != "file"
            if (
                is_usable
                and (action := self._action(line, self.tree.ids[line] or ""))
                and self.may_touch(line)
            ):
                yield line, action

    def may_touch(self, line: int) -> bool:
        """Whether it keeps the session, and stays on the site."""
        node, markup = self.tree.nodes[line], self.markup_at(line)
        if control_name(node) in self.avoided:
            return False
        # A click on a row or a menu entry lands on whatever is in its middle.
        within = (self.tree.nodes[each] for each in self.tree.descendants(line) if markup.tag != "SELECT")
        around = (self.tree.nodes[each] for each in self.tree.ancestors(line) if each)
        related = (node, *within, *(each for each in around if each.role in ("link", "button", "menuitem")))
        if signs_out(markup.submits_to) or any(signs_out(each.name, each.url) for each in related):
            return False
        return not node.url or node.url.startswith(("/", "javascript:")) or self.allows(node.url)

    def _action(self, line: int, element_id: str) -> Action | None:
        node, markup = self.tree.nodes[line], self.markup_at(line)
        flags = dict(node.properties)
        if markup.tag == "SELECT":
            options = self.options(line)
            return make_action("select_option", element_id, options[0]) if options else None
        if self.is_typed_into(line):
            value = value_for(node, markup, self.tree, self.seed)
            unchangeable = "readonly" in flags or value == node.value
            return None if unchangeable else make_action("fill", element_id, value)
        if node.role in _CLICKED or "clickable" in flags:
            return make_action("click", element_id)
        return make_action("hover", element_id) if "hoverable" in flags else None

    def is_typed_into(self, line: int) -> bool:
        node = self.tree.nodes[line]
        is_field = self.markup_at(line).tag in ("INPUT", "TEXTAREA") and node.role in {
            *_TYPED_INTO,
            "combobox",
        }
        return is_field or node.role == "textbox" or "editable" in dict(node.properties)

    def options(self, line: int) -> list[str]:
        """What a <select> could be changed to, in the order of the seed."""
        options = (self.tree.nodes[each] for each in self.tree.descendants(line))
        others = [
            node.name
            for node in options
            if node.role == "option"
            and not {"selected", "disabled"} & set(node.states)
            and MASK not in node.name
            and any(map(str.isalnum, node.name))
            and not signs_out(node.name)
        ]
        return sorted(others, key=lambda name: digest(self.seed, name))

    def _form(self, lines: list[int], actions: Mapping[int, Action]) -> Plan:
        """Required fields come first when there are too many, and what is filled in already stays."""
        missing = [line for line in lines if self._is_missing(line, actions[line])]
        groups = {self._group(line): line for line in reversed(missing)}
        by_need = sorted(groups.values(), key=lambda line: (not self._is_required(line), line))
        filling = tuple(actions[line] for line in sorted(by_need[:_FIELDS_A_FORM]))
        if not filling:
            return ()
        buttons = [line for line in lines if self.markup_at(line).type in ("submit", "image")]
        if following := [line for line in buttons if line > min(by_need)] or buttons:
            return (*filling, actions[following[0]])
        typed = [action for action in filling if action.name == "fill"]
        return (*filling, make_action("press", typed[-1].target, "Enter")) if typed else ()

    def _typed_and_entered(self, line: int, actions: Mapping[int, Action]) -> Plan:
        """A field outside any form is often a search that a script runs."""
        action = actions[line]
        if action.name != "fill" or self.tree.nodes[line].role not in ("textbox", "searchbox", "combobox"):
            return ()
        return action, make_action("press", action.target, "Enter")

    def _is_missing(self, line: int, action: Action) -> bool:
        node = self.tree.nodes[line]
        if action.name == "fill":
            return not node.value
        if action.name == "select_option":  # "-- Choose --" is no choice.
            return self._is_required(line) or not node.value[:1].isalnum()
        return self._is_required(line) and "unchecked" in node.states

    def _is_required(self, line: int) -> bool:
        return "required" in {*self.markup_at(line).attributes, *dict(self.tree.nodes[line].properties)}

    def _group(self, line: int) -> object:
        markup = self.markup_at(line)
        return markup.attributes.get("name", line) if markup.type == "radio" else line

    def markup_at(self, line: int) -> Markup:
        return self.markup.get(self.tree.ids[line] or "", Markup())


def value_for(field: Node, markup: Markup, tree: Tree, seed: int) -> str:
    """Make up a value for a field. It is the same for the same field, page and seed."""
    return values_for(describe_field(field, markup), word=_word_from(tree, seed))[0]


def describe_field(field: Node, markup: Markup, beside: str = "") -> FieldDescription:
    by_role = {"spinbutton": "number", "slider": "range", "searchbox": "search"}.get(field.role)
    kind = by_role or markup.type or ("text" if markup.tag == "INPUT" else "textarea")
    return FieldDescription(kind, field.name, markup.attributes, beside)


def _word_from(tree: Tree, seed: int) -> str:
    """A word of the page's content, so that a search for it tends to find something."""
    for roles in (("cell", "gridcell"), ("link", "heading", "StaticText")):
        found = {word for node in tree.nodes if node.role in roles for word in words(node.name)}
        if ordinary := [word for word in found if word.isalpha() and len(word) in _ORDINARY_WORD_CHARS]:
            return min(ordinary, key=lambda word: digest(seed, tree.page, word))
    return "example"
