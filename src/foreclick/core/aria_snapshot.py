"""Reading the aria snapshots of Playwright, its MCP server and agent-browser.

They are YAML with one node a line. A YAML parser is not needed for that, and would turn `no` into false.
"""

import re

from foreclick.core.tree import FIELD_ROLES, unquoted
from foreclick.core.tree_lines import (
    ARIA_ROLES,
    CONTROL_ROLES,
    TYPED_ROLES,
    ConvertedLine,
    render_lines,
    with_holders,
)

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


def is_aria_snapshot(text: str) -> bool:
    first = _FIRST_ROLE.match(_snapshot_in(text))
    return bool((first and first[1] in ARIA_ROLES) or _HAS_REF.search(text))


def rewrite_aria_snapshot(text: str) -> str:
    """Return the snapshot in BrowserGym's form. It raises `ValueError` for a line that is no node."""
    page = {key: said.strip() for key, said in _ABOUT_THE_PAGE.findall(text)}
    written = enumerate(_snapshot_in(text).split("\n"), start=1)
    found = (line for number, each in written if each.strip() for line in _lines_of(each.rstrip(), number))
    lines = []
    for line, holder, _ in with_holders(found):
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
    return render_lines(lines, page.get("Title", ""), page.get("URL", ""))


def _snapshot_in(text: str) -> str:
    """The MCP server puts it in a code fence, below the page's address and title."""
    _, *fenced = _FENCE.split(text)
    return _ABOUT_THE_PAGE.sub("", fenced[-2] if len(fenced) > 1 else fenced[0] if fenced else text)


def _lines_of(written: str, number: int) -> list[ConvertedLine]:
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
    role, name, attributes = node[1], unquoted(node[2] or ""), dict(_ATTRIBUTE.findall(node[3]))
    text = node[4] or ""
    text = unquoted(text) if text.startswith('"') and text.endswith('"') else text
    line = ConvertedLine(2 * len(item[1]), _ROLES.get(role, role), name, attributes.get("ref", ""))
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
        return [line, ConvertedLine(line.indent + 1, name=text)]
    else:
        line.name = name or text
    return [line]
