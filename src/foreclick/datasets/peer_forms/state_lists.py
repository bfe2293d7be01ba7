"""The list that browser-use 1 prints between `[state]` and `[/state]`."""

import re

from foreclick.core.tree import dequote
from foreclick.core.tree_forms import CONTROL_ROLES, is_role
from foreclick.datasets.peer_forms.lines import ListedLine, ListedPage, named

_START = re.compile(r"^\[state\](?: (.*+))?$", re.MULTILINE)
# Without its first line, the list is known by a star for what is new, or by the sign before a value.
_MARKED_LINE = re.compile(r'^(?:\*\[\d++\] \w|\[\d++\] \w++ (?:"[^"\n]*+" )?= ")', re.MULTILINE)
# A name's own quotation marks are not escaped, as a value's are.
_ELEMENT = re.compile(
    r'\*?\[(?P<id>\d++)\] (?P<role>[A-Za-z][\w-]*+)(?: "(?P<name>.{0,400}?)")?'
    r'(?: = (?P<value>"(?:[^"\\]|\\.)*+"))?'
    r"(?P<states>(?: (?:(?:un)?checked|expanded|collapsed|selected|disabled|focused|\(hidden\)))*+)"
    r"(?:  options: (?P<options>.*+))?"
)
_NOTICE = re.compile(r"\[/state\]|\[dialog \w++\] .*|--- frame .* ---|\.\.\. \d++ lines cut here .*")
_ROLES = {"select": "combobox", "file": "button"}
_STATES = {
    **{state: (state, "true") for state in ("checked", "expanded", "selected", "disabled")},
    "unchecked": ("checked", "false"),
    "collapsed": ("expanded", "false"),
    "focused": ("focused", ""),
}


def is_state_list(text: str) -> bool:
    return bool(_START.search(text) or _MARKED_LINE.search(text))


def read_state_list(text: str) -> ListedPage:
    """What was printed before the list is left out. It raises `ValueError` for several lists."""
    *before, body = _START.split(text)
    if len(before) > 2:
        raise ValueError("this text of browser-use's has several `[state]` lists. Send only the last")
    header = (before[1] if before else None) or ""
    title, _, url = re.sub(r" \| loading: \d+$", "", header).rpartition("| ")
    written = filter(None, map(str.strip, (body.rpartition("[/state]")[0] or body).split("\n")))
    lines = [line for each in written if not _NOTICE.fullmatch(each) for line in _lines_from(each)]
    return ListedPage(named(lines), title.strip(), url.strip())


def _lines_from(written: str) -> list[ListedLine]:
    if written.startswith("## "):
        return [ListedLine(0, "heading", written[3:])]
    found = _ELEMENT.fullmatch(written)
    role = _ROLES.get(found["role"], found["role"]) if found else ""
    if not found or not is_role(role, has_name=found["name"] is not None):
        return [ListedLine(0, name=written)]
    line = ListedLine(0, role, found["name"] or "", found["id"], dequote(found["value"] or ""))
    line.properties = dict(_STATES[each] for each in found["states"].split() if each in _STATES)
    if role not in CONTROL_ROLES and role.islower():  # Only what takes the focus has a number.
        line.properties["clickable"] = ""
    options = (found["options"] or "").split(" | ")
    return [line, *(ListedLine(1, "option", each) for each in options if each and not each.startswith("… "))]
