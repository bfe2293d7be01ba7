"""Reading the page forms of other tools: the aria snapshots of Playwright, and browser-use's element list."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from foreclick.core.tree import FIELD_ROLES, QUOTED, ROOT, dequote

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
_ITEM = re.compile(r"([\t ]*+)- (.*)")
_QUOTED_KEY = re.compile(r"'((?:[^']|'')*+)'(.*)")
_NODE = re.compile(
    r'(/?[A-Za-z][\w-]*+)(?: ("(?:[^"\\]|\\.)*+"|/(?:.{0,900}?/)??))?((?: \[[^\[\]]*+\])*+)(?::(?: (.*))?)?'
)
_ATTRIBUTE = re.compile(r"(\w++)(?:=([^,\]]*+))?")
_FIRST_ROLE = re.compile(r"\s*+- '?([a-z]++)(?: [\"\[/]|:|\r?$)", re.MULTILINE)
_HAS_REF = re.compile(r"^[\t ]*+- .*[\[ ]ref=[\w-]++[\],]", re.MULTILINE)
_FENCE = re.compile(r"^```(?:ya?ml)?[\t \r]*+$", re.MULTILINE)
_ABOUT_THE_PAGE = re.compile(r"^- Page (URL|Title|Snapshot):? ?(.*)", re.MULTILINE)
_STATES = ("checked", "disabled", "expanded", "pressed", "selected", "invalid", "level")
_ROLES = {"text": "StaticText", "img": "image", "iframe": "Iframe"}
# Bars mark shadow roots, frames and what scrolls. A star marks what is new since the last step.
_MARKS = r"(?:\|[\w ()]++\|)*+\*?(?:\|[\w +]++)?"
_NUMBER = r"(?:\[([\w-]++)\]\*?|(\d++)\[:\])"
_NUMBERED_TAG = re.compile(rf"^[\t ]*+{_MARKS}{_NUMBER}[\t ]*+<[A-Za-z]", re.MULTILINE)
_TAG = re.compile(rf"{_MARKS}(?:{_NUMBER}[\t ]*+)?<([A-Za-z][\w-]*+)(.*)")
_LISTED = re.compile(rf"\*?(?:\[([\w-]++)\] )?([A-Za-z][\w-]*+ (?:{QUOTED}))(.*)")
_NODE_WITH_MARKS = re.compile(rf"^[\t ]*+(?:\*\[\d++\] \w|\[\d++\] \w++ (?:{QUOTED}) = )", re.MULTILINE)
_SIGN = re.compile(r"<|\*\[| = ")  # Quick to look for, and most trees have none.
_END = re.compile(r"(?:/>|</[\w-]++>)(?: <!--[^<>]*+>| \([^()]*+\))*+$")
_ATTRIBUTES = re.compile(r"""(?:='[^']*+'|="[^"]*+"|[^>])*+""")
_LISTED_ATTRIBUTE = re.compile(r"""(?<!\S)([\w-]++)=('[^']*+'|"[^"]*+"|.*?(?= [\w-]++=|$))""")
_NO_TEXT = re.compile(r"^(?:\[(?:Start of page|End of page|/?state)\]$|_\[:\]|\[\])")
_ROLE_OF_TAG = {
    "a": "link",
    "button": "button",
    "img": "image",
    "option": "option",
    "select": "combobox",
    "summary": "button",
    "textarea": "textbox",
}
_ROLE_OF_INPUT = {
    **dict.fromkeys(("submit", "button", "reset", "image", "file"), "button"),
    "checkbox": "checkbox",
    "radio": "radio",
    "range": "slider",
    "number": "spinbutton",
    "search": "searchbox",
    "password": "textbox",
}
_LISTED_STATES = ("checked", "disabled", "expanded", "pressed", "selected")
_NAMES = ("placeholder", "title", "alt", "name", "id")


@dataclass
class _ConvertedLine:
    """`written` is for a line that is in BrowserGym's form already."""

    indent: int
    role: str = "StaticText"
    name: str = ""
    element_id: str = ""
    value: str = ""
    url: str = ""
    properties: dict[str, str] = field(default_factory=dict)
    written: str = ""

    def __str__(self) -> str:
        if self.written:
            return self.written
        unchecked = {"checked": "false"} if self.role in CHECKABLE_ROLES else {}
        properties = unchecked | self.properties | ({"url": self.url} if self.url else {})
        head = f"[{self.element_id}] " * bool(self.element_id) + f"{self.role} {self.name!r}"
        rest = (f", {key}={setting!r}" if setting else f", {key}" for key, setting in properties.items())
        return head + f" value={self.value!r}" * bool(self.value) + "".join(rest)


def is_element_list(text: str) -> bool:
    return bool(_SIGN.search(text) and (_NUMBERED_TAG.search(text) or _NODE_WITH_MARKS.search(text)))


def is_aria_snapshot(text: str) -> bool:
    first = _FIRST_ROLE.match(_snapshot_in(text))
    return bool((first and first[1] in ARIA_ROLES) or _HAS_REF.search(text))


def rewrite_aria_snapshot(text: str) -> str:
    """Return the snapshot in BrowserGym's form. It raises `ValueError` for a line that is no node."""
    page = {key: said.strip() for key, said in _ABOUT_THE_PAGE.findall(text)}
    written = enumerate(_snapshot_in(text).split("\n"), start=1)
    found = (line for number, each in written if each.strip() for line in _lines_of(each.rstrip(), number))
    lines = []
    for line, holder, _ in _with_holders(found):
        if holder and line.role == "/url":
            holder.url = line.name
        elif holder and line.role == "/placeholder":
            holder.name = holder.name or line.name
        elif holder and line.role == "StaticText" and holder.role in TYPED_ROLES and not holder.value:
            holder.value = line.name
        elif not line.role.startswith("/"):
            lines.append(line)
        if holder and holder.role == "combobox" and line.properties.get("selected") == "true":
            holder.value = holder.value or line.name
    return _render_lines(lines, page.get("Title", ""), page.get("URL", ""))


def rewrite_element_list(text: str, *, is_in_a_tree: bool) -> str:
    """Return the list in BrowserGym's form. In a tree of that form, the other lines stay as they are."""
    numbers = {first or second for first, second in _NUMBERED_TAG.findall(text)}
    lines, fallbacks = [], []
    for written in text.split("\n"):
        indent, body = len(written) - len(written.lstrip()), _NO_TEXT.sub("", written.strip())
        tag, node = _TAG.fullmatch(body), _LISTED.fullmatch(body)
        if tag and (tag[1] or tag[2] or body.startswith("|") or body.endswith("/>")):
            line, fallback = _element(indent, tag[1] or tag[2] or "", tag[3].lower(), tag[4])
            lines.append(line)
            fallbacks.append((line, fallback))
        elif node and node[1] and node[1] not in numbers:
            rest = re.sub("^ = ", " value=", node[3])
            lines.append(_ConvertedLine(indent, written=f"[{node[1]}] {node[2]}{rest}"))
        elif body:
            lines.append(_ConvertedLine(indent, name=_END.sub("", body).strip(), written=body * is_in_a_tree))
    for line, holder, _ in _with_holders(lines):
        is_text = line.role == "StaticText" and not line.written
        if is_text and holder and (holder.role in NAMED_BY_TEXT or "clickable" in holder.properties):
            holder.name = holder.name or line.name
    for line, fallback in fallbacks:
        line.name = line.name or fallback
    return _render_lines(lines)


def _snapshot_in(text: str) -> str:
    """The MCP server puts it in a code fence, below the page's address and title."""
    _, *fenced = _FENCE.split(text)
    return _ABOUT_THE_PAGE.sub("", fenced[-2] if len(fenced) > 1 else fenced[0] if fenced else text)


def _lines_of(written: str, number: int) -> list[_ConvertedLine]:
    """A node, and the text after its colon if that is neither its value nor its name."""
    item = _ITEM.fullmatch(written)
    body = item[2] if item else ""
    if quoted := _QUOTED_KEY.fullmatch(body):
        body = quoted[1].replace("''", "'") + quoted[2]
    if not item or not (node := _NODE.fullmatch(body)):
        raise ValueError(
            f"this is an aria snapshot, and its line {number} cannot be read. Send a whole snapshot, with "
            'lines such as `- button "Pay" [ref=e7]`'
        )
    role, name, attributes = node[1], dequote(node[2] or ""), dict(_ATTRIBUTE.findall(node[3]))
    text = node[4] or ""
    text = dequote(text) if text.startswith('"') and text.endswith('"') else text
    line = _ConvertedLine(2 * len(item[1]), _ROLES.get(role, role), name, attributes.get("ref", ""))
    if not re.fullmatch(r"[\w-]*", line.element_id):
        raise ValueError(f"this is an aria snapshot, and the `ref` in its line {number} is no id")
    line.properties = {key: attributes[key] or "true" for key in _STATES if key in attributes}
    if attributes.get("cursor") == "pointer" and role not in CONTROL_ROLES:
        line.properties["clickable"] = ""
    if "active" in attributes:
        line.properties["focused"] = ""
    if role in FIELD_ROLES:
        line.value = text
    elif text and name:
        return [line, _ConvertedLine(line.indent + 1, name=text)]
    else:
        line.name = name or text
    return [line]


def _element(indent: int, number: str, tag: str, rest: str) -> tuple[_ConvertedLine, str]:
    """Also return what names it if no text does."""
    rest = _END.sub("", rest)
    inside = found[0] if (found := _ATTRIBUTES.match(rest)) else ""
    text = re.sub(r"</?\w[^<>]*+>", " ", rest[len(inside) + 1 :]).strip()
    given = {key.lower(): dequote(value.strip()) for key, value in _LISTED_ATTRIBUTE.findall(inside)}
    bare = [each.strip() for each in _LISTED_ATTRIBUTE.sub("", inside).split(";") if each.strip()]
    kind = given.get("type", next((each for each in bare if each in _ROLE_OF_INPUT), "")).lower()
    role = _ROLE_OF_INPUT.get(kind, "textbox") if tag == "input" else _ROLE_OF_TAG.get(tag, "generic")
    role = given["role"] if given.get("role") in ARIA_ROLES else role
    line = _ConvertedLine(indent, role, element_id=number, url=given.get("href", ""))
    for state in _LISTED_STATES:
        setting = given.get(state, given.get(f"aria-{state}", "" if state in bare else None))
        if setting is not None:
            line.properties[state] = setting.lower() if setting.lower() in ("false", "mixed") else "true"
    if number and role not in CONTROL_ROLES:  # Only what can be acted on has a number.
        line.properties["clickable"] = ""
    label, value = given.get("aria-label", ""), given.get("value", "")
    fallback = next(filter(None, (*map(given.get, _NAMES), " ".join(bare))), "")
    if role not in FIELD_ROLES:
        line.name = " ".join(dict.fromkeys(filter(None, (label, text)))) or value
        return line, fallback
    line.name = label or fallback or text
    line.value = value or (text if label or fallback else "")
    if kind == "password" and "password" not in line.name.lower():  # A tree shows a secret field by its name.
        line.name = f"{line.name} (password)".strip()
    return line, fallback


def _with_holders(
    lines: Iterable[_ConvertedLine],
) -> Iterator[tuple[_ConvertedLine, _ConvertedLine | None, int]]:
    """Yield each line with the line that holds it, and the number of lines around it."""
    around: list[_ConvertedLine] = []
    for line in lines:
        while around and around[-1].indent >= line.indent:
            around.pop()
        yield line, around[-1] if around else None, len(around)
        around.append(line)


def _render_lines(lines: list[_ConvertedLine], title: str = "", url: str = "") -> str:
    """Write the lines in BrowserGym's form, under a root that holds the title and the address."""
    has_root = lines and ROOT in lines[0].written
    root = [] if has_root else [_ConvertedLine(-1, ROOT, title, url=url)]
    return "\n".join("\t" * depth + str(line) for line, _, depth in _with_holders([*root, *lines]))
