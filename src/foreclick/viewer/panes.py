"""A state in up to three ways, each with the same elements marked: screenshot, drawn page and tree."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from io import BytesIO
from typing import Literal, NamedTuple

from PIL import Image

from foreclick.core.tree import FIELD_ROLES, ROOT, Node, Tree, source_lines
from foreclick.core.types import Box, Observation
from foreclick.viewer.request import ViewRequest

_SHAPES = {
    role: shape
    for shape, roles in {
        "link": "link",
        "button": "button DisclosureTriangle",
        "item": "menuitem tab treeitem option",
        "field": "textbox searchbox spinbutton slider Date DateTime",
        "choice": "combobox",
        "tick": "checkbox switch menuitemcheckbox",
        "radio": "radio menuitemradio",
        "picture": "image img graphics-symbol Canvas",
        "heading": "heading",
        "strong": "strong term Legend caption",
        "table": "table grid",
        "group": "rowgroup",
        "row": "row",
        "cell": "cell gridcell",
        "header": "columnheader rowheader",
        "band": "banner contentinfo",
        "bar": "navigation menubar tablist toolbar menu",
        "list": "list DescriptionList",
        "entry": "listitem",
        "box": "dialog alertdialog alert complementary article",
        "block": "main form search region group paragraph Section section tabpanel blockquote figure Iframe",
        "rule": "separator",
    }.items()
    for role in roles.split()
}
# Their names are labels for a screen reader, which the page does not show.
_SILENT = frozenset({"table", "group", "row", "band", "bar", "list", "box", "block", "rule"})
_HIDDEN = frozenset({"ListMarker", "LineBreak", "MenuListPopup"})
CONTROLS = frozenset({"link", "button", "item", "field", "choice", "tick", "radio"})
TARGET = "●"
_MOST_LINES = 2500


class Piece(NamedTuple):
    """`mark` is the label of a marked line. `element` is a control's id."""

    kind: Literal["open", "text", "close"]
    text: str = ""  # Or, where it opens, its classes.
    mark: str = ""
    element: str = ""


class PaneImage(NamedTuple):
    """`image` is a stored one's key, or a data: address. `boxes` has those that lie on it, by id."""

    image: str
    width: int
    height: int
    boxes: Mapping[str, Box]


@dataclass(frozen=True)
class Pane:
    """One state to show. `marks` has labels by line, the main one first. A long tree is cut around that."""

    seen: Observation
    marks: Mapping[int, str]
    shot: PaneImage | None = None
    whole: bool = False

    @property
    def lines(self) -> range:
        total = len(self.seen.parsed.nodes)
        size = total if self.whole else min(total, _MOST_LINES)
        start = min(max(0, next(iter(self.marks), 0) - size // 2), total - size)
        return range(start, start + size)

    @property
    def pieces(self) -> Iterator[Piece]:
        return _draw_page(self.seen.parsed, self.lines, self.marks)

    @property
    def runs(self) -> Iterator[tuple[str, str]]:
        """The tree's text, with each marked line apart and its label beside it."""
        text, lines = source_lines(self.seen.tree), self.lines
        start = lines.start
        for line in sorted(each for each in self.marks if each in lines):
            yield "\n".join(text[start:line]), ""
            yield text[line], self.marks[line]
            start = line + 1
        yield "\n".join(text[start : lines.stop]), ""

    @property
    def frames(self) -> list[tuple[Box, str]]:
        boxes, ids = self.shot.boxes if self.shot else {}, self.seen.parsed.ids
        return [(box, label) for line, label in self.marks.items() if (box := boxes.get(ids[line] or ""))]

    @property
    def shot_has_target(self) -> bool:
        main = next(iter(self.marks), None)
        return bool(self.shot and (main is None or self.seen.parsed.ids[main] in self.shot.boxes))


def stored_pane(
    request: ViewRequest, episode: int, number: int, seen: Observation, marks: Mapping[int, str]
) -> Pane:
    """Make the pane of a stored step, with its screenshot if it has one."""
    stored = request.store.screenshots.of(episode, number)
    png, shot = stored and request.store.screenshots.png(stored.image), None
    with suppress(OSError):  # With a damaged image, the page is drawn from its tree.
        shot = shot_of(stored.image, png, stored.boxes) if stored and png else None
    return Pane(seen, marks, shot, bool(request.text("whole")))


def shot_of(image: str, png: bytes, boxes: Mapping[str, Box]) -> PaneImage:
    width, height = Image.open(BytesIO(png)).size
    on_it = {key: e for key, e in boxes.items() if -e.width < e.x < width and -e.height < e.y < height}
    return PaneImage(image, width, height, on_it)


def shape_of(node: Node) -> str:
    return _SHAPES.get(node.role, "text")


@dataclass
class _Open:
    depth: int
    is_icon: bool  # A control that has only a picture to show.
    unsaid: str  # The part of its name that none of its children has shown yet.


def _draw_page(tree: Tree, lines: range, marks: Mapping[int, str]) -> Iterator[Piece]:
    """Draw a readable page from a tree. It comes out flat, as pieces, so the template escapes every word."""
    holders: list[_Open] = []
    folded = range(0)
    for line in lines:
        node, depth, shape = tree.nodes[line], tree.depths[line], shape_of(tree.nodes[line])
        while holders and holders[-1].depth >= depth:
            yield from _closed(holders.pop())
        is_ornament = shape == "picture" and not node.name and not (holders and holders[-1].is_icon)
        if (line in folded or node.role in _HIDDEN or is_ornament) and line not in marks:
            continue
        if node.role in FIELD_ROLES:  # Its options, or its value once more.
            folded = tree.descendants(line)
        yield from _words_before(node, holders)
        classes = [shape, *node.states, *["blank"] * (node.role in FIELD_ROLES and not node.value)]
        element = (shape in CONTROLS and tree.ids[line]) or ""
        yield Piece("open", " ".join(classes), marks.get(line, ""), element)
        words = "" if shape in _SILENT or node.role == ROOT else node.value or node.name
        holders.append(_Open(depth, shape in CONTROLS and not words, words))
    for holder in reversed(holders):
        yield from _closed(holder)


def _words_before(node: Node, holders: list[_Open]) -> Iterator[Piece]:
    """A cell's name runs through its links' names. Each word is drawn once, where it stands."""
    if node.name and (holder := next((each for each in holders[:-6:-1] if each.unsaid), None)):
        before, found, after = holder.unsaid.partition(node.name)
        if found:
            holder.unsaid = after.strip()
            if before.strip():
                yield Piece("text", before)


def _closed(holder: _Open) -> Iterator[Piece]:
    if holder.unsaid:
        yield Piece("text", holder.unsaid)
    yield Piece("close")
