"""Reading browser-use's list of a page's elements: numbered tags, with text in them or on lines below."""

import re

from foreclick.core.tree import FIELD_ROLES, QUOTED, unquoted
from foreclick.core.tree_lines import (
    ARIA_ROLES,
    CONTROL_ROLES,
    NAMED_BY_TEXT,
    ConvertedLine,
    render_lines,
    with_holders,
)

# Bars mark shadow roots, frames and what scrolls. A star marks what is new since the last step.
_MARKS = r"(?:\|[\w ()]++\|)*+\*?(?:\|[\w +]++)?"
_NUMBER = r"(?:\[([\w-]++)\]\*?|(\d++)\[:\])"
_NUMBERED_TAG = re.compile(rf"^[\t ]*+{_MARKS}{_NUMBER}[\t ]*+<[A-Za-z]", re.MULTILINE)
_TAG = re.compile(rf"{_MARKS}(?:{_NUMBER}[\t ]*+)?<([A-Za-z][\w-]*+)(.*)")
_NODE = re.compile(rf"\*?(?:\[([\w-]++)\] )?([A-Za-z][\w-]*+ (?:{QUOTED}))(.*)")
_NODE_WITH_MARKS = re.compile(rf"^[\t ]*+(?:\*\[\d++\] \w|\[\d++\] \w++ (?:{QUOTED}) = )", re.MULTILINE)
_SIGN = re.compile(r"<|\*\[| = ")  # Quick to look for, and most trees have none.
_END = re.compile(r"(?:/>|</[\w-]++>)(?: <!--[^<>]*+>| \([^()]*+\))*+$")
_ATTRIBUTES = re.compile(r"""(?:='[^']*+'|="[^"]*+"|[^>])*+""")
_ATTRIBUTE = re.compile(r"""(?<!\S)([\w-]++)=('[^']*+'|"[^"]*+"|.*?(?= [\w-]++=|$))""")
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
_STATES = ("checked", "disabled", "expanded", "pressed", "selected")
_NAMES = ("placeholder", "title", "alt", "name", "id")


def is_element_list(text: str) -> bool:
    return bool(_SIGN.search(text) and (_NUMBERED_TAG.search(text) or _NODE_WITH_MARKS.search(text)))


def rewrite_element_list(text: str, *, is_in_a_tree: bool) -> str:
    """Return the list in BrowserGym's form. In a tree of that form, the other lines stay as they are."""
    numbers = {first or second for first, second in _NUMBERED_TAG.findall(text)}
    lines, fallbacks = [], []
    for written in text.split("\n"):
        indent, body = len(written) - len(written.lstrip()), _NO_TEXT.sub("", written.strip())
        tag, node = _TAG.fullmatch(body), _NODE.fullmatch(body)
        if tag and (tag[1] or tag[2] or body.startswith("|") or body.endswith("/>")):
            line, fallback = _element(indent, tag[1] or tag[2] or "", tag[3].lower(), tag[4])
            lines.append(line)
            fallbacks.append((line, fallback))
        elif node and node[1] and node[1] not in numbers:
            lines.append(
                ConvertedLine(indent, written=f"[{node[1]}] {node[2]}{re.sub('^ = ', ' value=', node[3])}")
            )
        elif body:
            lines.append(ConvertedLine(indent, name=_END.sub("", body).strip(), written=body * is_in_a_tree))
    for line, holder, _ in with_holders(lines):
        is_text = line.role == "StaticText" and not line.written
        if is_text and holder and (holder.role in NAMED_BY_TEXT or "clickable" in holder.properties):
            holder.name = holder.name or line.name
    for line, fallback in fallbacks:
        line.name = line.name or fallback
    return render_lines(lines)


def _element(indent: int, number: str, tag: str, rest: str) -> tuple[ConvertedLine, str]:
    """Also return what names it if no text does."""
    rest = _END.sub("", rest)
    inside = found[0] if (found := _ATTRIBUTES.match(rest)) else ""
    text = re.sub(r"</?\w[^<>]*+>", " ", rest[len(inside) + 1 :]).strip()
    given = {key.lower(): unquoted(value.strip()) for key, value in _ATTRIBUTE.findall(inside)}
    bare = [each.strip() for each in _ATTRIBUTE.sub("", inside).split(";") if each.strip()]
    kind = given.get("type", next((each for each in bare if each in _ROLE_OF_INPUT), "")).lower()
    role = _ROLE_OF_INPUT.get(kind, "textbox") if tag == "input" else _ROLE_OF_TAG.get(tag, "generic")
    role = given["role"] if given.get("role") in ARIA_ROLES else role
    line = ConvertedLine(indent, role, element_id=number, url=given.get("href", ""))
    for state in _STATES:
        if (
            setting := given.get(state, given.get(f"aria-{state}", "" if state in bare else None))
        ) is not None:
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
