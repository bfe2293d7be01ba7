"""Chromium's accessibility nodes as the lines of a tree: every control and all text, and nothing twice."""

from collections import defaultdict
from collections.abc import Container, Iterator
from typing import Any, NamedTuple

from foreclick.browser.cdp import Json
from foreclick.browser.cdp.frames import Frame
from foreclick.browser.observation.dom import Dom
from foreclick.core.text import clip, legible
from foreclick.core.tree import ROOT
from foreclick.safety.masker import bullets
from foreclick.safety.secret_labels import is_secret_input

TEXT = "StaticText"

_SKIPPED = frozenset({"LineBreak", "ListMarker"})
_GENERIC = frozenset({"generic", "none"})
# These only style or lay out what they hold. One gets a line if it has a name or a state, or is clickable.
_WRAPPERS = _GENERIC | {
    "LabelText", "Legend", "MenuListPopup", "Pre", "Section", "Abbr", "code", "emphasis", "rowgroup",
    "strong", "subscript", "superscript", "time", "sectionheader", "sectionfooter",
}  # fmt: skip
_LAYOUT = frozenset({"LayoutTable", "LayoutTableRow", "LayoutTableCell"})
_CONTROLS = frozenset({
    "button", "checkbox", "combobox", "DisclosureTriangle", "link", "listbox", "menuitem", "menuitemcheckbox",
    "menuitemradio", "option", "radio", "searchbox", "slider", "spinbutton", "switch", "tab", "textbox",
    "treeitem", "Date", "DateTime", "InputTime", "ColorWell",
})  # fmt: skip
# `fill` sets these whole, so the parts that Chromium builds them from are left out.
_WHOLE_FIELDS = frozenset({"Date", "DateTime", "InputTime"})
_NAMELESS = _WRAPPERS | _LAYOUT | {"group", "image", "SvgRoot", "Canvas"}
_ALWAYS_SAID = frozenset({"checked", "expanded", "pressed", "selected"})
_SAID_IF_SET = frozenset({"busy", "disabled", "hasPopup", "invalid", "modal", "multiselectable", "readonly"})
_FLAGS = frozenset({"focused", "required"})
_HIDDEN = frozenset(
    {"ariaHiddenElement", "ariaHiddenSubtree", "inertElement", "inertSubtree", "activeModalDialog"}
)
_NAME_CHARS, _URL_CHARS = 100, 2000
_ICON_PIXELS = 64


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
        return self.role in _CONTROLS or self.rest.endswith((", clickable", ", editable"))

    def __str__(self) -> str:
        return f"{self.role} {self.name!r}{self.rest}"


class _Place(NamedTuple):
    depth: int
    said: Container[str]  # The name and value of the line above, which text below need not repeat.
    in_control: bool


class Document:
    """One frame's nodes. `frames` are the documents that it holds, by their <iframe>."""

    def __init__(self, frame: Frame, nodes: dict[str, Json], dom: Dom) -> None:
        self.frame, self.dom = frame, dom
        self.frames: dict[int, Document] = {}
        self._by_id = dict(nodes)  # The nodes serve the next reading too, so none is changed in place.
        self._known = {node.get("backendDOMNodeId", 0) for node in nodes.values()}
        self._restore_clickables()

    def secret_fields(self) -> set[int]:
        """Find the fields for a password, a card or a one-time code, and those that show bullets."""
        dom = self.dom
        labels = {
            number: node["name"].get("value", "")
            for node in (self._by_id.values() if dom.values else ())
            if (number := node.get("backendDOMNodeId")) in dom.values and "name" in node
        }
        return {
            node
            for node in dom.values
            if dom.hides_text(node) or is_secret_input(dom.attributes(node), labels.get(node, ""))
        }

    def lines(self, depth: int = 0) -> Iterator[TreeLine]:
        # A page can nest deeper than Python can recurse.
        stack = [(next(iter(self._by_id.values())), _Place(depth, "", False))]
        while stack:
            node, place = stack.pop()
            role = role_of(node)
            if role in _SKIPPED:
                continue
            number = node.get("backendDOMNodeId", 0)
            if role == TEXT:
                text = node["name"]["value"].strip()
                if text not in place.said and not node["ignored"] and legible(text):
                    yield TreeLine(place.depth, TEXT, text, "", self.frame, number)
                continue
            if found := self._describe(node, role, number, place):
                line, value = found
                yield line
                if inner := self.frames.get(number):
                    yield from inner.lines(place.depth + 1)
                if number in self.frame.secret_fields or role in _WHOLE_FIELDS:
                    continue
                said = "" if role == ROOT else _said(node, line, value)
                place = _Place(place.depth + 1, said, place.in_control or role in _CONTROLS)
            stack += [(child, place) for child in reversed(self._children(node))]

    def _describe(self, node: Json, role: str, number: int, place: _Place) -> tuple[TreeLine, str] | None:
        clickable = number in self.dom.clickable and role not in _CONTROLS and not place.in_control
        if node["ignored"] and not (clickable and self._is_shown(node, number)):
            return None
        name = node["name"].get("value", "").strip() if "name" in node and role not in _LAYOUT else ""
        properties = {each["name"]: each["value"].get("value") for each in node.get("properties", ())}
        value = _value(node, properties) if "value" in node else ""
        if number in self.frame.secret_fields:
            value = bullets(value)
        rest = (f" value={value!r}" if value else "") + _properties(properties, role, name)
        if role == ROOT and self.frame.parent:
            return (TreeLine(place.depth, role, name, "", self.frame, number), "") if name else None
        if properties.get("editable") and properties.get("focusable") and role not in _CONTROLS:
            rest += ", editable"
        elif clickable:
            rest += ", clickable"
            name = name or (self._own_text(node, number) if role in _NAMELESS else "")
        if (role in _WRAPPERS or role in _LAYOUT) and not (name or rest):
            return None
        role = "generic" if role == "none" else role
        return TreeLine(place.depth, role, name, rest, self.frame, number), value

    def _is_shown(self, node: Json, number: int) -> bool:
        """Pages hide an icon from screen readers even when it is the only thing to click."""
        if (reasons := _hidden_by(node)) != {"ariaHiddenElement"}:
            return not reasons
        box = self.dom.box(number)
        return box is not None and all(0 < side <= _ICON_PIXELS for side in box[2:])

    def _children(self, node: Json) -> list[Json]:
        return [self._by_id[each] for each in node.get("childIds", ()) if each in self._by_id]

    def _own_text(self, node: Json, number: int) -> str:
        """What a clickable says, if it is no container of other things."""
        texts: list[str] = []
        stack = self._children(node)[::-1]
        while stack:
            child = stack.pop()
            role, is_clickable = role_of(child), child.get("backendDOMNodeId") in self.dom.clickable
            if role in _CONTROLS or is_clickable or len(texts) > _NAME_CHARS:
                return ""
            if role == TEXT:
                texts.append(legible(child["name"]["value"]))
            else:
                stack += self._children(child)[::-1]
        text = " ".join(filter(None, texts)) or clip(self.dom.hint(number), _NAME_CHARS)
        return text if len(text) <= _NAME_CHARS else ""

    def _restore_clickables(self) -> None:
        """Chromium leaves out a <span> whose clicks are handled further up. Put each back."""
        missing = self.dom.clickable - self._known
        if not missing:
            return
        restored: dict[int, Json] = {}
        for parent in list(self._by_id.values()):
            kept = []
            for child in self._children(parent):
                holder = self.dom.parent(child.get("backendDOMNodeId", 0))
                while holder and holder not in missing and holder not in self._known:
                    holder = self.dom.parent(holder)
                if holder is None or holder not in missing:
                    kept.append(child["nodeId"])
                    continue
                if holder not in restored:
                    restored[holder] = self._add_generic(holder)
                    kept.append(restored[holder]["nodeId"])
                restored[holder]["childIds"].append(child["nodeId"])
            self._by_id[parent["nodeId"]] = parent | {"childIds": kept}
        self._restore_icons(missing - restored.keys())

    def _restore_icons(self, icons: set[int]) -> None:
        by_parent = defaultdict(list)
        for icon in sorted(icons, key=self.dom.index.__getitem__):
            if (box := self.dom.box(icon)) and box.width and box.height:
                holder = self.dom.parent(icon)
                while holder and holder not in self._known and self._is_plain_span(holder):
                    holder = self.dom.parent(holder)
                by_parent[holder].append(icon)
        for node in list(self._by_id.values()):
            if not _hidden_by(node) and (held := by_parent.pop(node.get("backendDOMNodeId", 0), None)):
                added = [self._add_generic(icon)["nodeId"] for icon in held]
                self._by_id[node["nodeId"]] = node | {"childIds": node["childIds"] + added}

    def _is_plain_span(self, number: int) -> bool:
        hides = self.dom.attributes(number).keys() & {"aria-hidden", "inert"}
        return self.dom.tag(number) == "SPAN" and not hides and number not in self.dom.clickable

    def _add_generic(self, number: int) -> Json:
        node = {"nodeId": f"dom {number}", "ignored": False, "childIds": [], "backendDOMNodeId": number}
        self._by_id[f"dom {number}"] = node
        return node


def role_of(node: Json) -> str:
    return node["role"]["value"] if "role" in node else "none"


def _hidden_by(node: Json) -> frozenset[str]:
    return _HIDDEN.intersection(reason["name"] for reason in node.get("ignoredReasons", ()))


def _said(node: Json, line: TreeLine, value: str) -> Container[str]:
    """A group labelled "1 to 10" has not said that it holds "1". A name made of its contents has."""
    sources = (each["type"] for each in node.get("name", {}).get("sources", ()) if "value" in each)
    is_summary = line.is_control or next(sources, "") == "contents"
    return f"{line.name}\n{value}" if is_summary else (line.name, value)


def _value(node: Json, properties: Json) -> str:
    """Chromium holds a number in 32 bits, which are good for seven digits. Its text is exact."""
    value = properties.get("valuetext") or node["value"].get("value", "")
    return f"{value:.7g}" if isinstance(value, float) else str(value)


def _properties(properties: dict[str, Any], role: str, name: str) -> str:
    said, has_url = [], role != "image" or not name
    for key, value in properties.items():
        if key in _ALWAYS_SAID or (key in _SAID_IF_SET and value and value != "false"):
            said.append(f", {key}={value!r}")
        elif key in _FLAGS and value and role != ROOT:
            said.append(f", {key}")
        elif key == "url" and value and has_url and not value.startswith(("data:", "blob:")):
            said.append(f", url={value[:_URL_CHARS]!r}")
        elif key in ("valuemin", "valuemax") and role == "slider":
            said.append(f", {key}={value!r}")
    return "".join(said)
