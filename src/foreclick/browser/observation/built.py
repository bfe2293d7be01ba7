"""Accessibility nodes built from the DOM, for the parts of a page that Chromium has none for."""

from urllib.parse import urljoin

from foreclick.browser.cdp import Json
from foreclick.browser.observation.dom import Dom
from foreclick.browser.observation.names import referred_text
from foreclick.browser.observation.roles import CONTROLS, FIELDS, TEXT, TOGGLES
from foreclick.core.text import legible

_BY_TAG = {
    "ARTICLE": "article", "ASIDE": "complementary", "BLOCKQUOTE": "blockquote", "BUTTON": "button",
    "CANVAS": "Canvas", "CAPTION": "caption", "DD": "definition", "DETAILS": "group", "DIALOG": "dialog",
    "DL": "DescriptionList", "DT": "term", "FIELDSET": "group", "FIGCAPTION": "Figcaption",
    "FIGURE": "figure", "FORM": "form", "HR": "separator", "IFRAME": "Iframe", "IMG": "image",
    "LI": "listitem", "MAIN": "main", "METER": "meter", "NAV": "navigation", "OL": "list",
    "OPTGROUP": "group", "OPTION": "option", "OUTPUT": "status", "P": "paragraph",
    "PROGRESS": "progressbar", "SELECT": "combobox",
    "SUMMARY": "DisclosureTriangle", "TABLE": "table", "TD": "cell", "TEXTAREA": "textbox",
    "TH": "columnheader", "TR": "row", "UL": "list", **{f"H{level}": "heading" for level in range(1, 7)},
}  # fmt: skip
_BY_TYPE = {
    "checkbox": "checkbox", "color": "ColorWell", "date": "Date", "datetime-local": "DateTime",
    "month": "DateTime", "number": "spinbutton", "radio": "radio", "range": "slider", "search": "searchbox",
    "time": "InputTime", "week": "DateTime",
    **dict.fromkeys(("button", "file", "image", "reset", "submit"), "button"),
}  # fmt: skip
_RENAMED = {"img": "image", "presentation": "generic", "none": "generic"}
_NAMED_BY_CONTENTS = (CONTROLS - FIELDS) | {
    "cell",
    "columnheader",
    "gridcell",
    "heading",
    "rowheader",
    "term",
}
_CAPTIONS = frozenset({"LEGEND", "CAPTION"})
_DEFAULT_NAMES = {"submit": "Submit", "reset": "Reset", "file": "Choose File"}


def new_node(number: int, role: str = "generic", name: str = "", source: str = "attribute") -> Json:
    return {
        "nodeId": f"dom {number}",
        "backendDOMNodeId": number,
        "ignored": False,
        "role": {"value": role},
        "name": {"value": name, "sources": [{"type": source, "value": name}]},
        "childIds": [],
    }


class NodeBuilder:
    """Gives elements the roles, names and states that Chromium would."""

    def __init__(self, dom: Dom) -> None:
        self._dom = dom
        self._chosen = dom.flagged("inputChecked") | dom.flagged("optionSelected")
        self._unspoken = set(dom.marked("unspoken"))
        self._focused = dom.marked("focused")

    def subtree(self, root: int) -> list[Json]:
        """The nodes for an element and all that it shows. Its own comes first."""
        dom, found = self._dom, [self.element(root)]
        for node in found:
            number = node["backendDOMNodeId"]
            for child in () if dom.tag(number) in ("OPTION", "TEXTAREA") else dom.children(number):
                if self._is_left_out(child):
                    continue
                if dom.is_text(child):
                    made = new_node(child, TEXT, " ".join(dom.drawn_text(child).split()))
                else:
                    made = self.element(child) if self._is_drawn(child) else new_node(child)
                node["childIds"].append(made["nodeId"])
                found.append(made)
        return found

    def element(self, number: int) -> Json:
        tag, attributes = self._dom.tag(number), self._dom.attributes(number)
        role = self._role(number, tag, attributes)
        name = self._given_name(number, tag, attributes)
        contents = self._contents(number) if role in _NAMED_BY_CONTENTS and not name else ""
        name = name or contents or self._last_name(role, attributes)
        if tag == "SECTION" and name and role == "generic":
            role = "region"
        node = new_node(number, role, name, "contents" if contents else "attribute")
        states = self._states(number, tag, role, attributes)
        node["properties"] = [
            {"name": key, "value": {"value": value}} for key, value in states.items() if value is not None
        ]
        if value := self._value(number, tag, role, attributes):
            node["value"] = {"value": value}
        return node

    def _is_left_out(self, number: int) -> bool:
        attributes = self._dom.attributes(number)
        is_hidden = attributes.get("aria-hidden") == "true" and number not in self._unspoken
        return is_hidden or "inert" in attributes or self._dom.is_folded(number)

    def _is_drawn(self, number: int) -> bool:
        """The options of a closed list are not laid out."""
        dom = self._dom
        if dom.tag(number) not in ("OPTION", "OPTGROUP"):
            return dom.is_visible(number)
        return any(dom.tag(each) == "SELECT" and dom.is_visible(each) for each in dom.lineage(number)[1:3])

    def _role(self, number: int, tag: str, attributes: dict[str, str]) -> str:
        dom, given = self._dom, attributes.get("role", "").strip().lower().partition(" ")[0]
        if given.isascii() and given.isalpha():
            return _RENAMED.get(given, given)
        if tag == "INPUT":
            typed_into = "combobox" if "list" in attributes else "textbox"
            return _BY_TYPE.get(attributes.get("type", "").lower(), typed_into)
        if tag == "SELECT" and ("multiple" in attributes or attributes.get("size", "1") not in ("0", "1")):
            return "listbox"
        if tag == "TH" and "TD" in map(dom.tag, dom.children(dom.parent(number) or 0)):
            return "rowheader"
        if tag == "IMG" and attributes.get("alt") == "":
            return "generic"
        return "link" if tag == "A" and "href" in attributes else _BY_TAG.get(tag, "generic")

    def _given_name(self, number: int, tag: str, attributes: dict[str, str]) -> str:
        dom = self._dom
        labels = dom.labels.get(number, [])
        if tag in ("FIELDSET", "TABLE"):
            labels = [each for each in dom.children(number) if dom.tag(each) in _CAPTIONS]
        return legible(
            referred_text(dom, attributes.get("aria-labelledby", ""))
            or attributes.get("aria-label")
            or " ".join(filter(None, map(self._contents, labels)))
            or attributes.get("alt")
            or (attributes.get("label") or dom.written_text(number) if tag == "OPTION" else "")
            or (attributes.get("label", "") if tag == "OPTGROUP" else "")
        )

    def _last_name(self, role: str, attributes: dict[str, str]) -> str:
        if role == "generic":
            return ""
        kind = attributes.get("type", "").lower()
        value = attributes.get("value") if role == "button" and kind != "file" else ""
        given = value or attributes.get("title") or attributes.get("placeholder")
        return legible(given or _DEFAULT_NAMES.get(kind, ""))

    def _contents(self, number: int) -> str:
        dom = self._dom
        pieces, stack = [], dom.children(number)[::-1]
        while stack:
            if (each := stack.pop()) == 0:  # The end of a block.
                pieces.append(" ")
            elif self._is_left_out(each):
                continue
            elif dom.is_text(each):
                pieces.append(dom.drawn_text(each))
            else:
                attributes = dom.attributes(each)
                if (name := attributes.get("aria-label") or attributes.get("alt")) and dom.is_visible(each):
                    pieces.append(f" {name} " * (each not in dom.labels))
                else:
                    gap = [0] * dom.parts_words(each)
                    stack += [*gap, *dom.children(each)[::-1], *gap]
        return legible("".join(pieces))

    def _value(self, number: int, tag: str, role: str, attributes: dict[str, str]) -> str:
        dom = self._dom
        if tag == "SELECT" and role == "combobox":
            return next((dom.written_text(each) for each in dom.inside(number) if each in self._chosen), "")
        if tag == "INPUT" and attributes.get("type", "").lower() == "file":
            return dom.values.get(number, "").rpartition("\\")[2] or "No file chosen"
        given = attributes.get("aria-valuetext") or attributes.get("aria-valuenow", "")
        return dom.values.get(number, given) if role in FIELDS else given

    def _states(self, number: int, tag: str, role: str, attributes: dict[str, str]) -> Json:
        """In Chromium's order. None stands for a state that it does not have."""

        def flag(name: str) -> bool | None:
            return {"true": True, "false": False}.get(attributes.get(f"aria-{name}", ""))

        def has(name: str) -> bool:
            return (name in attributes and role in CONTROLS) or bool(flag(name))

        is_chosen, is_list = number in self._chosen, tag == "SELECT" and role == "combobox"
        is_editable = attributes.get("contenteditable", "false") != "false"
        is_open = "open" in self._dom.attributes(self._dom.parent(number) or number)
        popup = attributes.get("aria-haspopup", "true" if is_list else "false")
        address = attributes.get("href" if role == "link" else "src" if role == "image" else "")
        return {
            "disabled": has("disabled"),
            "focusable": is_editable,
            "focused": number in self._focused,
            "editable": is_editable,
            "hasPopup": "menu" if popup == "true" else popup,
            "multiselectable": tag == "SELECT" and "multiple" in attributes,
            "readonly": has("readonly"),
            "required": has("required"),
            "checked": str(is_chosen).lower()
            if tag == "INPUT" and role in TOGGLES
            else attributes.get("aria-checked"),
            "pressed": attributes.get("aria-pressed"),
            "expanded": is_open if tag == "SUMMARY" else False if is_list else flag("expanded"),
            "modal": flag("modal"),
            "selected": is_chosen if tag == "OPTION" else flag("selected"),
            "url": address and self._absolute(address),
        }

    def _absolute(self, address: str) -> str:
        try:
            return urljoin(self._dom.base_url, address.strip()) + "#" * address.endswith("#")
        except ValueError:
            return ""
