"""Telling what stands for one record, on a page or in an address, from what is the same for all of them."""

import re
from itertools import islice

from foreclick.core.tree import Tree

_NAMES_A_RECORD = re.compile(r"[\d%▒]|-.*-.*-|^[A-Z][^.]*$")
_QUOTED = re.compile(r" ['\"“].*| \(\d+\)$")
_TABLES, _LINES_OF_A_HEAD, _LEAST_ROWS = ("table", "grid", "treegrid"), 12, 3


def path_without_records(path: str) -> str:
    """Such as "/orders/*/edit"."""
    return "/".join("*" if _NAMES_A_RECORD.search(part) else part for part in path.split("/"))


def name_without_record(name: str) -> str:
    """A control's name up to what it quotes, or to a number in brackets."""
    return _QUOTED.sub("", name)


def picks_a_row(tree: Tree, line: int) -> bool:
    """Whether a box or a radio button picks a record. A table that only lays out a form has no headings."""
    node = tree.nodes[line]
    twins = (each for each in tree.nodes if each.role == "checkbox" and each.name == node.name)
    if node.role == "checkbox" and next(islice(twins, _LEAST_ROWS - 1, None), None):
        return True
    table = next((each for each in tree.ancestors(line) if tree.nodes[each].role in _TABLES), None)
    if table is None:
        return False
    head = (tree.nodes[each].role for each in tree.descendants(table)[:_LINES_OF_A_HEAD])
    return not node.name or node.name.casefold().startswith("select") or "columnheader" in head
