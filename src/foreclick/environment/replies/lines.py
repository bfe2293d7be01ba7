"""A page's tree as a client is given it: each line in full for `observe`, and shortened for other replies."""

import re
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from foreclick.core.text import clip
from foreclick.core.tree import QUOTED, dequote
from foreclick.core.types import Observation
from foreclick.core.urls import origin_of

_LINE = re.compile(rf"(\t*+)(?:\[(\d++)\] )?(\S*+)(?: ({QUOTED}))?(.*)", re.DOTALL)
# A quoted value is matched whole, so that no text in it is taken for a property.
_PROPERTY = re.compile(
    rf", (?:url=(?P<url>{QUOTED})|(?P<focus>focused\b)|(?P<usual>selected=False))|{QUOTED}"
)
_NOTICES = ("alertdialog", "status")
_CELLS = frozenset({"cell", "gridcell", "columnheader", "rowheader"})
_HOLDERS = _CELLS | {
    "article", "banner", "complementary", "contentinfo", "definition", "DescriptionList", "form", "group",
    "list", "listitem", "main", "navigation", "paragraph", "row", "rowgroup", "table",
}  # fmt: skip
_EMPTY = "''"
_LABEL_CHARS = 40


@dataclass(frozen=True, slots=True)
class ShortLine:
    """A line of a tree. `name` has its quotes, and `address` is a link's, where `text` leaves that out."""

    depth: int
    id: str
    role: str
    name: str = ""
    rest: str = ""
    address: str = ""
    full: str = field(default="", compare=False)

    @property
    def text(self) -> str:
        return self._with(self.name) + self.rest

    @property
    def text_with_address(self) -> str:
        return self.text + f", url={self.address!r}" * bool(self.address)

    @property
    def short_name(self) -> str:
        return repr(clip(dequote(self.name), _LABEL_CHARS)) if self.name else ""

    @property
    def label(self) -> str:
        """Enough to know it again."""
        return self._with(self.short_name)

    @property
    def indent(self) -> str:
        return "\t" * self.depth

    def _with(self, name: str) -> str:
        return f"[{self.id}] " * bool(self.id) + self.role + f" {name}" * bool(name)


class ShortTree(NamedTuple):
    """The focus and the last step's notices are kept apart from the lines, since they are no change."""

    lines: list[ShortLine]
    focus: str
    notices: list[str]


def short_tree(seen: Observation) -> ShortTree:
    lines, focus, notices = list[ShortLine](), "", list[str]()
    origin, page = origin_of(seen.url), seen.url.partition("#")[0]
    for parts in filter(None, map(_LINE.fullmatch, seen.tree.split("\n"))):
        line, has_focus = _shortened(parts, origin, page if lines else "")
        focus = line.id if has_focus else focus
        if len(lines) == 1 and not line.id and line.role in _NOTICES:
            notices.append(line.text)
            continue
        above = lines[-1] if lines else line
        if above.role in _CELLS and above.depth < line.depth and above.name == line.name:
            lines[-1] = replace(above, name="")
        lines.append(line)
    return ShortTree(lines, focus, notices)


def _shortened(parts: re.Match[str], origin: str, page: str) -> tuple[ShortLine, bool]:
    """A link whose name says where it leads on this site does without its address."""
    indent, identifier, role, name, rest = parts.groups("")
    address, has_focus = "", False

    def shortened(found: re.Match[str]) -> str:
        nonlocal address, has_focus
        has_focus |= bool(found["focus"])
        if not found["url"]:
            return "" if found["focus"] or found["usual"] else found[0]
        if (url := _relative(dequote(found["url"]), origin, page)) is None:
            return found[0]
        if role == "link" and name != _EMPTY and not rest.endswith(", hint"):
            address = url
            return ""
        return f", url={url!r}"

    short_rest = _PROPERTY.sub(shortened, rest)
    name = "" if name == _EMPTY and role in _HOLDERS else name
    return ShortLine(len(indent), identifier, role, name, short_rest, address, parts[0]), has_focus


def _relative(url: str, origin: str, page: str) -> str | None:
    """Write an address of this origin as `goto` takes it too."""
    if page and url.startswith(f"{page}#"):
        return url[len(page) :]
    is_own = origin and url.startswith(f"{origin}/") and not url.startswith(f"{origin}//")
    return url[len(origin) :] if is_own else None
