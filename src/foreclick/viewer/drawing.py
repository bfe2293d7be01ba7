"""A readable page from a tree alone. It comes out flat, as pieces, so the template escapes every word."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple

from foreclick.core.tree import FIELD_ROLES, ROOT, Node, Tree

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


class Piece(NamedTuple):
    """`mark` is the label of a marked line. `element` is a control's id."""

    kind: Literal["open", "text", "close"]
    text: str = ""  # Or, where it opens, its classes.
    mark: str = ""
    element: str = ""


@dataclass
class _Open:
    depth: int
    is_icon: bool  # A control that has only a picture to show.
    unsaid: str  # The part of its name that none of its children has shown yet.


def shape_of(node: Node) -> str:
    return _SHAPES.get(node.role, "text")


def drawn(tree: Tree, lines: range, marks: Mapping[int, str]) -> Iterator[Piece]:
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
