"""What every reader makes of a page: lines that are tidied as Foreclick's own are, and then written out."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import takewhile
from typing import NamedTuple
from urllib.parse import urljoin

from foreclick.core.text import legible
from foreclick.core.tree import FIELD_ROLES, MAX_TREE_CHARS, ROOT
from foreclick.core.tree_forms import CHECKABLE_ROLES, CONTROL_ROLES, NAMED_BY_TEXT

TEXT = "StaticText"
PROTECTED = "protected"  # The property of a field whose value the masker takes for a secret.
_LINES_OF_A_NAME, _LABEL_CHARS, _NAME_CHARS = 12, 60, 500


@dataclass(eq=False)
class ListedLine:
    """`fallback` names it if no text does. `written` is for a line that is in BrowserGym's form already."""

    indent: int
    role: str = TEXT
    name: str = ""
    element_id: str = ""
    value: str = ""
    url: str = ""
    properties: dict[str, str] = field(default_factory=dict)
    fallback: str = ""
    written: str = ""

    @property
    def is_control(self) -> bool:
        return self.role in CONTROL_ROLES or "clickable" in self.properties

    def __str__(self) -> str:
        if self.written:
            return self.written
        unchecked = {"checked": "false"} if self.role in CHECKABLE_ROLES else {}
        properties = unchecked | self.properties | ({"url": self.url} if self.url else {})
        head = f"[{self.element_id}] " * bool(self.element_id) + f"{self.role} {self.name!r}"
        rest = (f", {key}={setting!r}" if setting else f", {key}" for key, setting in properties.items())
        return head + f" value={self.value!r}" * bool(self.value) + "".join(rest)


class ListedPage(NamedTuple):
    lines: list[ListedLine]
    title: str = ""
    url: str = ""

    def render(self, given_url: str) -> str:
        """Write the lines in BrowserGym's form, under a root that holds the title and the address."""
        lines, base = self.lines, self.url or given_url
        _spoil_repeated_ids(lines)
        links = [line for line in lines if line.url]
        for line in links if len(links) * len(base) <= MAX_TREE_CHARS else ():
            line.url = _resolved(line.url, base)
        # The shipped model learnt from pages with titles, and takes many a save for a payment without one.
        title = self.title or _main_heading(lines)
        root = [] if lines and ROOT in lines[0].written else [ListedLine(-1, ROOT, title, url=self.url)]
        return "\n".join("\t" * len(around) + str(line) for line, around in with_holders([*root, *lines]))


def with_holders(lines: Iterable[ListedLine]) -> Iterator[tuple[ListedLine, list[ListedLine]]]:
    """Yield each line with those that hold it, the innermost last."""
    around: list[ListedLine] = []
    for line in lines:
        while around and around[-1].indent >= line.indent:
            around.pop()
        yield line, around
        around.append(line)


def label_before(lines: list[ListedLine], at: int) -> str:
    """The short text that stands just before a field, with no control between."""
    earlier = takewhile(lambda line: line.role not in CONTROL_ROLES, reversed(lines[max(at - 4, 0) : at]))
    text = next((line.name for line in earlier if any(map(str.isalpha, line.name))), "")
    return text.strip() if len(text) <= _LABEL_CHARS else ""


def named(lines: list[ListedLine]) -> list[ListedLine]:
    """Name each control by the text in it and each field by its label, and leave out repeated text."""
    for at, line in enumerate(lines):
        if legible(line.name) or line.written:
            continue
        if line.role in FIELD_ROLES:
            line.name = label_before(lines, at) or line.fallback
        elif line.is_control or line.role == "heading":
            line.name = _text_inside(lines, at) or _text_beside(lines, at) or line.fallback
        else:
            line.name = line.fallback
    return without(lines, _is_repeated)


def without(
    lines: list[ListedLine], is_unwanted: Callable[[ListedLine, ListedLine], bool]
) -> list[ListedLine]:
    """Leave out lines, each judged beside its holder. What one held takes its place."""
    kept, nowhere = [], ListedLine(-1)
    inner_depths = {nowhere: 0}
    for line, around in with_holders(lines):
        holder = around[-1] if around else nowhere
        inner_depths[line] = depth = inner_depths[holder]
        if not is_unwanted(line, holder):
            kept.append(replace(line, indent=depth))
            inner_depths[line] += 1
    return kept


def _text_inside(lines: list[ListedLine], at: int) -> str:
    """Nothing for what only holds other controls."""
    later = lines[at + 1 : at + 1 + _LINES_OF_A_NAME]
    inside = list(takewhile(lambda line: line.indent > lines[at].indent, later))
    is_heading = lines[at].role == "heading"
    if not (is_heading or lines[at].role in NAMED_BY_TEXT) and any(e.role in CONTROL_ROLES for e in inside):
        return ""
    own = takewhile(lambda line: is_heading or line.role not in CONTROL_ROLES, inside)
    return " ".join(dict.fromkeys(filter(None, (legible(line.name) for line in own))))


def _text_beside(lines: list[ListedLine], at: int) -> str:
    """A box's label follows it."""
    later = lines[at + 1 : at + 2] if lines[at].role in CHECKABLE_ROLES else ()
    return next((line.name for line in later if line.role == TEXT and len(line.name) <= _LABEL_CHARS), "")


def _is_repeated(line: ListedLine, holder: ListedLine) -> bool:
    if line.role != TEXT or line.element_id or line.written:
        return False
    return not (text := legible(line.name)) or text in holder.name[:_NAME_CHARS]


def _main_heading(lines: list[ListedLine]) -> str:
    headings = (line for line in lines if line.role == "heading" and line.name)
    return min(headings, key=lambda line: line.properties.get("level", "9"), default=ListedLine(0)).name


def _resolved(link: str, base: str) -> str:
    """A bare "#" shows a link to be a button. `urljoin` would drop it."""
    path, mark, fragment = link.partition("#")
    if not base and mark and fragment in ("", "!"):  # agent-browser puts the page's own address before it.
        return mark
    try:
        return urljoin(base.partition("#")[0], path) + mark + fragment
    except ValueError:
        return link


def _spoil_repeated_ids(lines: list[ListedLine]) -> None:
    """Some tools print a page's text as it is, so that can pose as a line. Then neither is believed."""
    by_id = defaultdict(list)
    for line in lines:
        by_id[line.element_id].append(line)
    for element_id, alike in by_id.items():
        if element_id and len({(line.role, line.name, line.url) for line in alike}) > 1:
            alike[0].written = f"[{element_id}] (several lines have this id)"
            for line in alike[1:]:
                line.element_id = ""
