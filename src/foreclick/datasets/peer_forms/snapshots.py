"""The aria snapshots of Playwright and agent-browser, whose lines are such as `- button "Pay" [ref=e7]`."""

import re
from collections.abc import Iterator

from foreclick.core.tree import FIELD_ROLES, dequote
from foreclick.core.tree_forms import ARIA_ROLES, CONTROL_ROLES, TYPED_ROLES
from foreclick.datasets.peer_forms.lines import (
    PROTECTED,
    TEXT,
    ListedLine,
    ListedPage,
    label_before,
    named,
    with_holders,
    without,
)
from foreclick.safety.secret_labels import is_secret_name

_ITEM = re.compile(r"([\t ]*+)- (.*)")
_QUOTED_KEY = re.compile(r"'((?:[^']|'')*+)'(.*)")
_NODE = re.compile(
    r'(?P<role>/?[A-Za-z][\w-]*+)(?: (?P<name>"(?:[^"\\]|\\.)*+"|/(?:.{0,900}?/)??))?'
    r"(?P<attributes>(?: \[(?![^\[\]]*?\burl=)[^\[\]]*+\])*+)"
    r"(?: \[(?>(?P<more>[^\[\]]*?)url=)(?P<url>\S*?|.{0,2000}?)\])?"
    r"(?: (?P<use>clickable|editable|focusable) \[[^\[\]]*+\])?(?P<colon>:(?: (?P<text>.*))?)?"
)
_ATTRIBUTE = re.compile(r"(\w++)(?:=([^,\]]*+))?")
_FIRST_LINE = re.compile(r"\s*+- (?:'?([A-Za-z]++)(?: [\"\[/]|:|$)|.*[\[ ]ref=[\w-]++[\],])", re.MULTILINE)
# What Playwright's MCP server and its command line put around a snapshot.
_REPLY = re.compile(r"\s*+(?:#{2,3} \w|```|- (?:Page (?:URL|Title|Snapshot)|Ran Playwright code))")
_FENCE = re.compile(r"^```(\w*+)[\t ]*+$", re.MULTILINE)
_ABOUT_THE_PAGE = re.compile(r"^- Page (URL|Title|Snapshot):? ?(.*)", re.MULTILINE)
# What agent-browser puts around one, and what its earlier commands printed.
_HEADER = re.compile(
    r"\s*+(?:✓ (?P<opened>.*+)\n +(?P<at>https?://\S++)|✓ .*+|Page: (?P<title>.*+)"
    r"|(?:URL: |--- AGENT_BROWSER_PAGE_CONTENT \S++ origin=)?(?P<url>[a-z]++:[/a-z]\S++)(?: ---)?)[\t ]*+\n"
)
_FOOTER = re.compile(r"\n--- END_AGENT_BROWSER_PAGE_CONTENT .*+\s*+\Z")
_CUT = re.compile(r"\n\[truncated: showing \d.*+\s*+\Z")
_OF_AGENT_BROWSER = re.compile(
    r'^ *+- (?:StaticText "|\w++(?: "(?:[^"\\\n]|\\.)*+")? \[[^\]\n]*?, ref=)', re.M
)
_STATES = ("checked", "disabled", "expanded", "pressed", "selected", "invalid", "level", "required")
_ROLES = {"text": TEXT, "img": "image", "iframe": "Iframe"}
_WRAPPERS = frozenset({
    "LabelText", "LayoutTable", "LayoutTableRow", "LayoutTableCell", "LineBreak", "ListMarker",
    "MenuListPopup", "generic",
})  # fmt: skip
_KNOWN_ROLES = ARIA_ROLES | _WRAPPERS | {TEXT, "Iframe", "DisclosureTriangle", "DescriptionList"}
# A name that would do for a password's field as well as for any other.
_VAGUE_NAME = re.compile(
    r"(?:[\W\d_]|\b(?:again|confirm(?:ation)?|current|enter|it|new|old|pass|pw|re|repeat|retype|secret|type"
    r"|verify|your)\b)*+",
    re.IGNORECASE,
)
_LONGEST_PASSWORD = 128


def is_snapshot(text: str) -> bool:
    if _REPLY.match(text):
        return bool(
            _ABOUT_THE_PAGE.search(text) or text.lstrip().startswith("###") or _is_first_line(_fenced(text))
        )
    return _is_first_line(split_header(text)[2])


def read_snapshot(text: str, *, hides_passwords: bool = False) -> ListedPage:
    """It raises `ValueError` for a line that is no node."""
    if _REPLY.match(text):
        about = {key: said.strip() for key, said in _ABOUT_THE_PAGE.findall(text)}
        title, url, body = about.get("Title", ""), about.get("URL", ""), _fenced(text)
        if not _is_first_line(body):
            raise ValueError(
                "this reply of Playwright's holds no aria snapshot. Send the reply to `browser_snapshot`, or "
                "the text of the file that this one names"
            )
    else:
        title, url, body = split_header(text)
        hides_passwords |= bool(_OF_AGENT_BROWSER.search(body))
    lines = _with_properties(list(_lines_of(body)))
    if not hides_passwords:
        _mark_passwords(lines)
    return ListedPage(without(named(lines), _is_wrapper), title, url)


def split_header(text: str) -> tuple[str, str, str]:
    """Return the title and the address that agent-browser printed, and the lines of the page."""
    title, url, position = "", "", 0
    while found := _HEADER.match(text, position):
        title, url = found["title"] or found["opened"] or title, found["url"] or found["at"] or url
        position = found.end()
    body = _FOOTER.sub("", text[position:])
    if cut := _CUT.search(body):  # The line before the notice may have been cut in two.
        body = body[: cut.start()].rpartition("\n")[0]
    return title.strip(), url, body


def _is_first_line(text: str) -> bool:
    first = _FIRST_LINE.match(text)
    return bool(first and (not first[1] or first[1] in _KNOWN_ROLES or "ref=" in text))


def _fenced(text: str) -> str:
    """A reply may show the code that was run too, in a fence of its own."""
    _, *parts = _FENCE.split(text)
    blocks = [
        block for kind, block in zip(parts[::4], parts[1::4], strict=True) if kind in ("", "yaml", "yml")
    ]
    return next(reversed(blocks), "") if parts else _ABOUT_THE_PAGE.sub("", re.sub(r"(?m)^###.*", "", text))


def _lines_of(body: str) -> Iterator[ListedLine]:
    """agent-browser prints a field's value as it is, so the lines after one may be more of it."""
    filled: ListedLine | None = None
    more: list[str] = []
    for number, written in enumerate(body.split("\n"), start=1):
        item = _ITEM.fullmatch(written.rstrip())
        key = item[2] if item else ""
        if quoted := _QUOTED_KEY.fullmatch(key):
            key = quoted[1].replace("''", "'") + quoted[2]
        node = _NODE.fullmatch(key)
        if filled and not (node and _ends_a_value(node)):
            more.append(written)
        elif item and node:
            if filled:
                filled.value = "\n".join((filled.value, *more)).strip()
            lines = _lines_from(node, 2 * len(item[1]), number)
            is_filled = node["colon"] and (lines[0].role in FIELD_ROLES or node["use"] == "editable")
            filled, more = lines[0] if is_filled else None, []
            yield from lines
        elif written.strip():
            raise ValueError(
                f"this is an aria snapshot, and its line {number} cannot be read. Send a whole snapshot, "
                'with lines such as `- button "Pay" [ref=e7]`'
            )
    if filled:
        filled.value = "\n".join((filled.value, *more)).strip()


def _ends_a_value(node: re.Match[str]) -> bool:
    has_ref = "ref=" in node["attributes"] + (node["more"] or "")
    return has_ref or node["role"] in _KNOWN_ROLES or node["role"].startswith("/")


def _lines_from(node: re.Match[str], indent: int, number: int) -> list[ListedLine]:
    """A node, and the text after its colon if that is neither its value nor its name."""
    role, name, text = node["role"], dequote(node["name"] or ""), node["text"] or ""
    attributes = dict(_ATTRIBUTE.findall(f"{node['attributes']} {node['more'] or ''}"))
    text = dequote(text) if text.startswith('"') and text.endswith('"') else text
    line = ListedLine(indent, _ROLES.get(role, role), name, attributes.get("ref", ""), url=node["url"] or "")
    if not re.fullmatch(r"[\w-]*", line.element_id):
        raise ValueError(f"this is an aria snapshot, and the `ref` in its line {number} is no id")
    line.properties = {key: attributes[key] or "true" for key in _STATES if key in attributes}
    if role not in CONTROL_ROLES and (attributes.get("cursor") == "pointer" or node["use"] == "clickable"):
        line.properties["clickable"] = ""
    if "active" in attributes:
        line.properties["focused"] = ""
    if role in FIELD_ROLES or node["use"] == "editable":
        line.value = text
    elif text and name:
        return [line, ListedLine(indent + 1, name=text)]
    else:
        line.name = name or text
    return [line]


def _with_properties(found: list[ListedLine]) -> list[ListedLine]:
    """Give an element the address, the placeholder and the value that stand on lines inside it."""
    lines = []
    for line, around in with_holders(found):
        holder = around[-1] if around else ListedLine(-1)
        if line.role == "/url":
            holder.url = line.name
        elif line.role == "/placeholder":
            holder.fallback = line.name
        elif line.role == TEXT and (typed := [each for each in around[-2:] if each.role in TYPED_ROLES]):
            typed[0].value = typed[0].value or line.name
        elif not line.role.startswith("/"):
            lines.append(line)
        if holder.role == "combobox" and line.properties.get("selected") == "true":
            holder.value = holder.value or line.name
    return lines


def _mark_passwords(lines: list[ListedLine]) -> None:
    """Playwright prints a password in clear, and does not say that it is one. So a field in doubt is one."""
    for at, line in enumerate(lines):
        if line.role == "textbox" and not is_secret_name(line.name):
            names = line.name, line.fallback, label_before(lines, at)
            is_vague = _VAGUE_NAME.fullmatch(line.name or line.fallback or names[2])
            if any(map(is_secret_name, names)) or (is_vague and 0 < len(line.value) <= _LONGEST_PASSWORD):
                line.properties[PROTECTED] = ""


def _is_wrapper(line: ListedLine, _holder: ListedLine) -> bool:
    return line.role in _WRAPPERS and not line.element_id and (line.role != "generic" or not line.name)
