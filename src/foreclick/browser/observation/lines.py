"""Chromium's accessibility nodes as the lines of a tree: every control and all text, and nothing twice."""

from collections.abc import Container, Iterator
from typing import NamedTuple

from foreclick.browser.cdp import Json
from foreclick.browser.cdp.frames import Frame
from foreclick.browser.observation.amended import AmendedNodes
from foreclick.browser.observation.dom import Dom
from foreclick.browser.observation.hints import hint_for
from foreclick.browser.observation.names import NAME_CHARS, heading_in, offered_name, text_before, text_beside
from foreclick.browser.observation.roles import (
    CONTROLS,
    FIELDS,
    LAYOUT,
    TEXT,
    TOGGLES,
    WHOLE_FIELDS,
    WRAPPERS,
    role_of,
)
from foreclick.browser.observation.tables import holds_data
from foreclick.browser.observation.uses import CLICKABLE, DROPPABLE, HOVERABLE
from foreclick.core.text import legible
from foreclick.core.tree import ROOT
from foreclick.safety.masker import bullets
from foreclick.safety.secret_labels import is_secret_input

_SKIPPED = frozenset({"LineBreak", "ListMarker"})
_UNSAID = WRAPPERS | LAYOUT
_NAMELESS = _UNSAID | {"group", "image", "SvgRoot", "Canvas"}
_PLAIN_TEXT = _UNSAID | {"listitem", "paragraph"}
_HOLD_CHOICES = frozenset({"combobox", "listbox"})
_HOLD_ICONS = _HOLD_CHOICES | {"option", "tab", "treeitem"}
_IN_A_TABLE = {"LayoutTable": "table", "LayoutTableRow": "row", "LayoutTableCell": "cell"}
_ROWS = frozenset({"table", "row"})
_ALWAYS_SAID = frozenset({"checked", "expanded", "pressed", "selected"})
_SAID_IF_SET = frozenset({"busy", "disabled", "hasPopup", "invalid", "modal", "multiselectable", "readonly"})
_FLAGS = frozenset({"focused", "required"})
_READ = (
    _ALWAYS_SAID
    | _SAID_IF_SET
    | _FLAGS
    | {"url", "valuemin", "valuemax", "valuetext", "editable", "focusable"}
)
_USED = tuple(f", {use}{hint}" for use in (CLICKABLE, "editable") for hint in ("", ", hint"))
_URL_CHARS = 2000


class TreeLine(NamedTuple):
    """One line of a tree. `node` is Chromium's number for it, and `rest` its value and properties."""

    depth: int
    role: str
    name: str
    rest: str
    frame: Frame
    node: int

    @property
    def has_id(self) -> bool:
        return self.role not in (TEXT, ROOT) and self.node > 0

    @property
    def is_control(self) -> bool:
        return self.role in CONTROLS or self.rest.endswith(_USED)

    def __str__(self) -> str:
        return f"{self.role} {self.name!r}{self.rest}"


# Where a node stands: its depth, the name and value of the line above (which text need not repeat), the role
# of the nearest control around it, and whether it is directly in a table or a row.
_Place = tuple[int, Container[str], str, bool]


class Document:
    """One frame's nodes. `frames` are the documents that it holds, by their <iframe>."""

    def __init__(self, frame: Frame, nodes: dict[str, Json], dom: Dom) -> None:
        self.frame, self.dom = frame, dom
        self.frames: dict[int, Document] = {}
        self._nodes = AmendedNodes(nodes, dom)

    def secret_fields(self) -> set[int]:
        """Find the fields for a password, a card or a one-time code, and those that show bullets."""
        dom = self.dom
        return {
            node
            for node in dom.values
            if dom.hides_text(node) or is_secret_input(dom.attributes(node), self._label_of(node))
        }

    def lines(self, depth: int = 0) -> Iterator[TreeLine]:
        by_id, uses, frame = self._nodes.by_id, self._nodes.uses, self.frame
        # A page can nest deeper than Python can recurse.
        stack: list[tuple[Iterator[str], _Place]] = [(iter([self._nodes.root]), (depth, "", "", False))]
        entered: set[str] = set()  # A node that held itself would never end.
        while stack:
            siblings, place = stack[-1]
            depth, said, control, in_table = place
            for key in siblings:
                if key in entered or (node := by_id.get(key)) is None or (role := role_of(node)) in _SKIPPED:
                    continue
                number, inner = node.get("backendDOMNodeId", 0), place
                if role == TEXT:
                    text = node["name"]["value"].strip()
                    if text not in said and not node["ignored"] and legible(text):
                        yield TreeLine(depth, TEXT, text, "", frame, number)
                    continue
                if role in LAYOUT and (in_table or (role == "LayoutTable" and holds_data(self.dom, number))):
                    role = _IN_A_TABLE[role]
                is_hidden = node["ignored"] and not (number in uses and self._nodes.may_show(node))
                if not is_hidden and (found := self._describe(node, role, number, depth, control)):
                    line, value = found
                    yield line
                    if number in self.frames:
                        yield from self.frames[number].lines(depth + 1)
                    if number in frame.secret_fields or role in WHOLE_FIELDS:
                        continue
                    inner = (
                        depth + 1,
                        _said(node, line, value),
                        role if role in CONTROLS else control,
                        role in _ROWS,
                    )
                if children := node.get("childIds"):
                    entered.add(key)
                    stack.append((iter(children), inner))
                    break
            else:
                stack.pop()

    def _describe(
        self, node: Json, role: str, number: int, depth: int, control: str
    ) -> tuple[TreeLine, str] | None:
        name = node["name"].get("value", "").strip() if "name" in node and role not in LAYOUT else ""
        is_control = role in CONTROLS
        value = rest = use = ""
        if not is_control and number in self._nodes.uses:
            use = self._use_of(node, role, number, name, control)
        if node.get("properties") or "value" in node:
            properties = _read_properties(node)
            value = _value(node, properties) if "value" in node else ""
            if number in self.frame.secret_fields:
                value = bullets(value)
            rest = _rest(value, properties, role, name)
            if not is_control and properties.get("editable") and properties.get("focusable"):
                use = "editable"
        if role == ROOT and self.frame.parent:
            return (TreeLine(depth, role, name, "", self.frame, number), "") if name else None
        if use:
            rest += f", {use}"
        elif role in _UNSAID and not (name or rest):
            return None
        needs_name = use or role == "menu" or (is_control and not (control and role == "listbox"))
        if needs_name and not (name[:1].isalnum() or legible(name)):
            name, is_hint = self._name(node, role, number, use)
            rest += ", hint" * is_hint
        return TreeLine(depth, "generic" if role == "none" else role, name, rest, self.frame, number), value

    def _use_of(self, node: Json, role: str, number: int, name: str, control: str) -> str:
        use = self._nodes.uses[number]
        if control:
            return use if use == CLICKABLE and self._is_apart_from(control, node, number) else ""
        if use == HOVERABLE and (name or not self._needs_hover_line(node, role, number)):
            return ""
        return use

    def _is_apart_from(self, control: str, node: Json, number: int) -> bool:
        """Most parts of a control only set it off, but not a choice in a list or the cross on a tab."""
        if control in _HOLD_CHOICES and self._own_text(node):
            return True
        listens = control in _HOLD_ICONS and "click" in self.dom.marks.get(number, ())
        return listens and not any(map(str.isalnum, self.dom.text(number)))

    def _needs_hover_line(self, node: Json, role: str, number: int) -> bool:
        """Not if the pointer can be sent to a heading, a picture or a control that it begins with."""
        if role not in _PLAIN_TEXT and role not in ("image", "SvgRoot"):
            return False
        stack = self._nodes.children(node)[::-1]
        while stack:
            child = stack.pop()
            if role_of(child) == TEXT and legible(child["name"]["value"]):
                return True
            if (
                role_of(child) not in (TEXT, *_PLAIN_TEXT, *_SKIPPED)
                or child.get("backendDOMNodeId") in self._nodes.uses
            ):
                return False
            stack += self._nodes.children(child)[::-1]
        return bool((box := self.dom.box(number)) and box.width and box.height)

    def _name(self, node: Json, role: str, number: int, use: str) -> tuple[str, bool]:
        """Name what Chromium did not, and say whether the name is made up."""
        dom, face = self.dom, node.get("label", number)
        if (
            number not in dom.index
            or role == "option"
            or (name := self._shown_name(node, role, face, use)) is None
        ):
            return "", False
        name = name if len(name) <= NAME_CHARS else ""
        name = name or offered_name(dom, face) or self._label_beside(role, face)
        shows_words = number not in dom.values and use != DROPPABLE and dom.first_text(number)
        if name or shows_words or use == "editable":
            return name, False
        hint = hint_for(dom, number) or hint_for(dom, face)
        return hint, bool(hint)

    def _shown_name(self, node: Json, role: str, number: int, use: str) -> str | None:
        """The words on the page that stand for it. None if it is a container, which needs no name."""
        dom, uses = self.dom, self._nodes.uses
        if use == DROPPABLE:
            return (heading_in(dom, number, uses) if role != "list" else "") or text_before(dom, number, uses)
        if use == HOVERABLE:
            return legible(dom.drawn_text(text)) if (text := dom.first_text(number)) else ""
        if use != CLICKABLE and role != "menu":
            return "" if role in FIELDS or use else dom.text(number)
        if (own := self._own_text(node)) is None:
            return heading_in(dom, number, uses) if "drop" in dom.marks.get(number, ()) else None
        if role in _NAMELESS or (own and role in _PLAIN_TEXT):
            return own or dom.text(number)
        return "" if role == "menu" and not own else None

    def _label_of(self, field: int) -> str:
        if (node := self._nodes.node(field)) is None or role_of(node) not in FIELDS:
            return ""
        given: str = node.get("name", {}).get("value", "")
        return given or offered_name(self.dom, field) or text_before(self.dom, field)

    def _label_beside(self, role: str, number: int) -> str:
        if role in TOGGLES:
            return text_beside(self.dom, number)
        return text_before(self.dom, number) if role in FIELDS else ""

    def _own_text(self, node: Json) -> str | None:
        """What a clickable says. None if it is a container of other things."""
        texts: list[str] = []
        stack = self._nodes.children(node)[::-1]
        while stack:
            child = stack.pop()
            role, use = role_of(child), self._nodes.uses.get(child.get("backendDOMNodeId", 0))
            if (
                role in CONTROLS
                or (use == CLICKABLE and (not child["ignored"] or self._nodes.may_show(child)))
                or len(texts) > NAME_CHARS
            ):
                return None
            if role == TEXT:
                texts.append(legible(child["name"]["value"]))
            else:
                stack += self._nodes.children(child)[::-1]
        text = " ".join(filter(None, texts))
        return text if len(text) <= NAME_CHARS else None


def field_line(line: TreeLine, node: Json) -> TreeLine:
    """Give a text field's line the value and states that its node has now."""
    properties = _read_properties(node)
    value = _value(node, properties) if "value" in node else ""
    hint = ", hint" * line.rest.endswith(", hint")
    return line._replace(rest=_rest(value, properties, line.role, line.name) + hint)


def _said(node: Json, line: TreeLine, value: str) -> Container[str]:
    """A group labelled "1 to 10" has not said that it holds "1". A name made of its contents has."""
    if line.role == ROOT or not (line.name or value):
        return ""
    for source in node.get("name", {}).get("sources", ()):
        if "value" in source:
            if source["type"] == "contents":
                return f"{line.name}\n{value}"
            break
    return f"{line.name}\n{value}" if line.is_control else (line.name, value)


def _value(node: Json, properties: Json) -> str:
    """Chromium holds a number in 32 bits, which are good for seven digits. Its text is exact."""
    value = properties.get("valuetext") or node["value"].get("value", "")
    return f"{value:.7g}" if isinstance(value, float) else str(value)


def _read_properties(node: Json) -> Json:
    listed = node.get("properties", ())
    return {each["name"]: each["value"].get("value") for each in listed if each["name"] in _READ}


def _rest(value: str, properties: Json, role: str, name: str) -> str:
    said, has_url = [f" value={value!r}"] if value else [], role != "image" or not name
    for key, state in properties.items():
        if key in _ALWAYS_SAID or (key in _SAID_IF_SET and state and state != "false"):
            said.append(f", {key}={state!r}")
        elif key in _FLAGS and state and role != ROOT:
            said.append(f", {key}")
        elif key == "url" and state and has_url and not state.startswith(("data:", "blob:")):
            said.append(f", url={state[:_URL_CHARS]!r}")
        elif key in ("valuemin", "valuemax") and role == "slider":
            said.append(f", {key}={state!r}")
    return "".join(said)
