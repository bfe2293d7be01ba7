"""Bare numbers in a tree that only the layout shows to be phone numbers."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

from foreclick.core.tree import Node, Tree
from foreclick.safety.detectors import PHONE_LABEL

_LABEL = re.compile(rf"\W{{0,3}}(?:\w{{1,12}} )?{PHONE_LABEL}\W{{0,3}}", re.IGNORECASE)
_LABEL_LINE = re.compile(rf"\w++ ['\"]{_LABEL.pattern}['\"]", re.IGNORECASE)
_CELLS = frozenset({"cell", "gridcell", "columnheader", "rowheader"})


def is_phone_label(line: str) -> bool:
    """Whether the tree that has this line, given without its id, is worth parsing."""
    return _LABEL_LINE.match(line) is not None


def phone_fields(tree: Tree) -> Iterator[str]:
    """The text that follows a label such as "Phone:", or stands in a column with that heading."""
    for label, node in pairwise(tree.nodes):
        if label.role not in ("link", "columnheader") and _LABEL.fullmatch(label.name):
            yield node.value or node.name
    yield from _phone_cells(tree.nodes)


def _phone_cells(nodes: Sequence[Node]) -> Iterator[str]:
    column, is_phone_column = 0, dict[int, bool]()
    for node in nodes:
        column = 0 if node.role == "row" else column + (node.role in _CELLS)
        if node.role == "columnheader":
            is_phone_column[column] = _LABEL.fullmatch(node.name) is not None
        elif node.role in _CELLS and is_phone_column.get(column):
            yield node.name
