"""Lists of tags: browser-use 0's `[7]<button />`, and `@e7 [button] "Pay"` from agent-browser's guides."""

import re
from collections.abc import Iterator, Mapping

from foreclick.core.tree import FIELD_ROLES, QUOTED, dequote
from foreclick.core.tree_forms import ARIA_ROLES, CONTROL_ROLES
from foreclick.datasets.peer_forms.lines import PROTECTED, ListedLine, ListedPage, named
from foreclick.datasets.peer_forms.snapshots import split_header
from foreclick.safety.secret_labels import is_secret_input

# Bars mark shadow roots, frames and what scrolls. A star marks what is new since the last step.
_MARKS = r"(?:\|[\w ()]++\|)*+\*?(?:\|[\w +]++)?"
_NUMBER = r"(?:\[([\w-]++)\]\*?|(\d++)\[:\])"
_NUMBERED_TAG = re.compile(rf"^[\t ]*+{_MARKS}{_NUMBER}[\t ]*+<[A-Za-z]", re.MULTILINE)
_TAG = re.compile(rf"{_MARKS}(?:{_NUMBER}[\t ]*+)?<([A-Za-z][\w-]*+)(.*)")
_END = re.compile(r"(?:/>|</[\w-]++>)(?: <!--[^<>]*+>| \([^()]*+\))*+$")
_ATTRIBUTES = re.compile(r"""(?:='[^']*+'|="[^"]*+"|[^>])*+""")
_LISTED_ATTRIBUTE = re.compile(r"""(?<!\S)([\w-]++)=('[^']*+'(?!\S)|"[^"]*+"(?!\S)|.*?(?= [\w-]++=|$))""")
_NO_TEXT = re.compile(
    r"^(?:(?:\[(?:Start|End) of page\]|(?:Open|Closed) Shadow|Shadow End|\.\.\. .*scroll .*)$|_\[:\]|\[\])"
)
# What the message to the model has above the list.
_LIST_STARTS = re.compile(r"^Interactive elements.*:$", re.MULTILINE)
_TAB = re.compile(r"^Tab (\w++): (\S++) - (.*+)", re.MULTILINE)
_CURRENT = re.compile(r"^Current (?:tab|url): (\S++)", re.MULTILINE)
_LINES_OF_A_TAG = 50

_REF_FIRST = re.compile(r"\s*+@\w++ \[")
_REF_LINE = re.compile(
    rf'([\t ]*+)@(\w++) \[([A-Za-z][\w-]*+)((?:"[^"]*+"|[^\]"])*+)\]'
    rf'(?: ({QUOTED}))?((?:"[^"]*+"|[^#"])*+)(?:#.*)?'
)
_QUOTED_ATTRIBUTE = re.compile(r'([\w-]++)(?:=("[^"]*+"|\S*+))?')

_ROLE_OF_TAG = {
    **{role: role for role in ARIA_ROLES - {"text", "menu"}},
    **{f"h{level}": "heading" for level in range(1, 7)},
    "a": "link",
    "footer": "contentinfo",
    "header": "banner",
    "iframe": "Iframe",
    "img": "image",
    "label": "LabelText",
    "li": "listitem",
    "nav": "navigation",
    "select": "combobox",
    "summary": "DisclosureTriangle",
    "svg": "image",
    "td": "cell",
    "textarea": "textbox",
    "th": "columnheader",
    "tr": "row",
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
_NEED_NO_MARK = CONTROL_ROLES | {"DisclosureTriangle", "Iframe", "LabelText"}
_STATES = ("checked", "disabled", "expanded", "pressed", "selected", "required")
_NAMES = ("title", "alt", "placeholder", "name", "id")


def is_element_list(text: str) -> bool:
    return "<" in text and bool(_NUMBERED_TAG.search(text))


def is_ref_list(text: str) -> bool:
    return bool(_REF_FIRST.match(split_header(text)[2]))


def read_element_list(text: str, *, is_in_a_tree: bool) -> ListedPage:
    """In a tree of BrowserGym's form, the other lines stay as they are."""
    title = url = ""
    if (
        not is_in_a_tree
        and (start := _LIST_STARTS.search(text))
        and _has_header(above := text[: start.start()])
    ):
        title, url = _current_tab(above)
        text = text[start.end() :]
        text = text.rpartition("</browser_state>")[0] or text
    lines = []
    for written in _whole_lines(text.split("\n")):
        indent, body = len(written) - len(written.lstrip()), _NO_TEXT.sub("", written.strip())
        tag = _TAG.fullmatch(body)
        if tag and (tag[1] or tag[2] or body.startswith("|") or body.endswith("/>") or _END.search(body)):
            lines.append(_listed_element(indent, tag[1] or tag[2] or "", tag[3].lower(), tag[4]))
        elif body:  # A text's later lines are printed with no indent.
            lines.append(ListedLine(indent, name=_END.sub("", body).strip(), written=body * is_in_a_tree))
    return ListedPage(named(lines), title, url)


def read_ref_list(text: str) -> ListedPage:
    """It raises `ValueError` for a line that is no element."""
    title, url, body = split_header(text)
    lines = []
    for number, written in enumerate(body.split("\n"), start=1):
        if found := _REF_LINE.fullmatch(written.rstrip()):
            indent, ref, tag, inside, name, after = found.groups("")
            given = {key: dequote(value) for key, value in _QUOTED_ATTRIBUTE.findall(f"{inside} {after}")}
            line = _element(len(indent), ref, tag.lower(), given)
            line.name = dequote(name) or line.name
            lines.append(line)
        elif written.strip():
            raise ValueError(
                f"this is a list of agent-browser's, and its line {number} cannot be read. Send a whole one, "
                'with lines such as `@e7 [button] "Pay"`'
            )
    return ListedPage(named(lines), title, url)


def _has_header(above: str) -> bool:
    """The same words may stand on the page, below its first element."""
    return "<browser_state>" in above or not _NUMBERED_TAG.search(above)


def _current_tab(header: str) -> tuple[str, str]:
    current, tabs = next(reversed(_CURRENT.findall(header)), ""), _TAB.findall(header)
    shown = ((title, url) for tab, url, title in tabs if current in (tab, url) or len(tabs) == 1)
    return next(shown, ("", current if "://" in current else ""))


def _whole_lines(written: list[str]) -> Iterator[str]:
    """Join a tag that the line breaks in an attribute have split."""
    at = 0
    while at < len(written):
        end = at
        if _NUMBERED_TAG.match(written[at]) and ">" not in written[at]:
            for later in range(at + 1, min(at + _LINES_OF_A_TAG, len(written))):
                if _NUMBERED_TAG.match(written[later]):
                    break
                if _END.search(written[later]):
                    end = later
                    break
        yield " ".join(written[at : end + 1])
        at = end + 1


def _listed_element(indent: int, number: str, tag: str, rest: str) -> ListedLine:
    rest = _END.sub("", rest).partition(" compound_components=")[0]
    inside = found[0] if (found := _ATTRIBUTES.match(rest)) else ""
    text = re.sub(r"</?\w[^<>]*+>", " ", rest[len(inside) + 1 :]).strip()
    given = {key.lower(): dequote(value.strip()) for key, value in _LISTED_ATTRIBUTE.findall(inside)}
    # The oldest versions print values with no names, between semicolons.
    bare = [each.strip() for each in _LISTED_ATTRIBUTE.sub("", inside).split(";") if each.strip()]
    kinds = {"type": next((each for each in bare if each in _ROLE_OF_INPUT), "")}
    line = _element(indent, number, tag, {each: "" for each in bare if each in _STATES} | kinds | given)
    if number and line.role not in _NEED_NO_MARK:  # Only what can be acted on has a number.
        line.properties["clickable"] = ""
    line.fallback = line.fallback or " ".join(bare)
    if line.role not in FIELD_ROLES:
        line.name = " ".join(dict.fromkeys(filter(None, (line.name, text))))
    elif line.name or line.fallback:
        line.value = line.value or text
    else:
        line.name = text
    return line


def _element(indent: int, element_id: str, tag: str, given: Mapping[str, str]) -> ListedLine:
    kind = given.get("type", "").lower()
    role = _ROLE_OF_INPUT.get(kind, "textbox") if tag == "input" else _ROLE_OF_TAG.get(tag, "generic")
    role = given["role"] if given.get("role") in ARIA_ROLES else role
    line = ListedLine(indent, role, given.get("aria-label", ""), element_id, url=given.get("href", ""))
    for state in _STATES:
        if (setting := given.get(state, given.get(f"aria-{state}"))) is not None:
            line.properties[state] = setting.lower() if setting.lower() in ("false", "mixed") else "true"
    line.fallback = next(filter(None, map(given.get, _NAMES)), "")
    if role in FIELD_ROLES:
        line.name, line.value = line.name or given.get("placeholder", ""), given.get("value", "")
        if tag == "input" and is_secret_input(given, line.name):
            line.properties[PROTECTED] = ""
    elif tag == "input" and role == "button":
        line.name = line.name or given.get("value", "")
    return line
