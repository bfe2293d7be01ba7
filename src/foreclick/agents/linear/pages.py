"""A page apart from any goal: what each line is called, which lines are alike, and the numbers on them."""

import re
from collections import defaultdict
from functools import cached_property

from foreclick.core.cache import LINES, PAGES, cached
from foreclick.core.text import words
from foreclick.core.tree import Tree

NUMBER = re.compile(r"(?<![\w.])[#€$£]?\d+(?:[.,:-]\d+)*")
_RECORDS = frozenset({"row", "article", "listitem"})
_CELLS = frozenset({"cell", "gridcell", "rowheader", "columnheader"})
_LABEL_REACH = 6


@cached(LINES)
def spaced(text: str) -> str:
    """Return a text's words with a space on each side of each, so that `in` finds whole words only."""
    return f" {' '.join(said)} " if (said := words(text)) else ""


@cached(LINES)
def outline(text: str) -> str:
    """Return a text's words with every number as 0, so that texts which differ only in numbers are equal."""
    return re.sub(r"\d+", "0", spaced(text))[:60]


@cached(LINES)
def url_outline(url: str) -> str:
    """Return a URL without its ids, slugs and query values."""
    path, _, query = url.partition("#")[0].partition("?")
    parts = ("*" if re.search(r"\d|[A-Z]|-.*-", part) else part for part in path.split("/"))
    keys = sorted({pair.partition("=")[0] for pair in query.split("&")})[:3]
    return f"{re.sub(r'/[*]/[^/]*-[^/]*', '/*/*', '/'.join(parts))}?{'&'.join(keys)}"


def quantity(text: str) -> float | None:
    """The last number in a text. A date or a time becomes a number that sorts as it does."""
    if not (found := NUMBER.findall(text)):
        return None
    digits = re.sub(r"[^\d.]", "", found[-1])
    return float(digits) if digits.count(".") < 2 and len(digits) < 20 else None


class Layout:
    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        self.texts = [spaced(node.name) for node in tree.nodes]
        self.holders = [tree.ancestors(line) for line in range(len(tree.nodes))]

    @cached_property
    def kind(self) -> str:
        """What pages of one kind share: the start of their address."""
        return "/".join(url_outline(self.tree.address).partition("?")[0].split("/")[:5]) or self.tree.title

    @cached_property
    def labels(self) -> list[str]:
        """For each line its column's or row's header or, failing that, the text before it."""
        return [header or self._text_before(line) for line, header in enumerate(self._line_headers)]

    @cached_property
    def records(self) -> list[int]:
        """The row or item that holds each line; 0 where there is none."""
        records = {line for line, node in enumerate(self.tree.nodes) if node.role in _RECORDS}
        return [next((each for each in holders if each in records), 0) for holders in self.holders]

    @cached_property
    def series(self) -> list[list[int]]:
        """For each line, all that play its part in a list or a table."""
        nodes = self.tree.nodes
        alike: dict[object, list[int]] = defaultdict(list)
        found = []
        for line, node in enumerate(nodes):
            holders, column = self.holders[line], self._line_headers[line]
            look = url_outline(node.url).rpartition("*")[0] if node.url else ""
            name = outline(node.name) if node.role == "button" or (node.url and not look) else ""
            found.append(alike[node.role, look, name, column, *(nodes[each].role for each in holders[:3])])
            found[-1].append(line)
        return found

    @cached_property
    def quantities(self) -> dict[str, float]:
        """Each number, by its label and by the words just before it."""
        found: dict[str, float] = {}
        for node, label in zip(self.tree.nodes, self.labels, strict=True):
            text = node.value or node.name
            if (number := quantity(text)) is not None:
                found.setdefault(outline(node.name) if node.value and node.name else label, number)
                found.setdefault(" ".join(outline(text).partition("0")[0].split()[-2:]), number)
        return found

    def _text_before(self, line: int) -> str:
        earlier = range(line - 1, max(line - _LABEL_REACH, 0), -1)
        own = self.texts[line]
        others = (at for at in earlier if self.texts[at] not in ("", own) and at not in self.holders[line])
        return next((outline(self.tree.nodes[at].name) for at in others), "")

    @cached_property
    def _line_headers(self) -> list[str]:
        """For each line, the header of the innermost cell that holds it and has one."""
        nodes, found = self.tree.nodes, {}
        columns: dict[int, dict[int, str]] = defaultdict(dict)
        cells: dict[int, list[int]] = defaultdict(list)
        for line, node in enumerate(nodes):
            if node.role in _CELLS and self.holders[line]:
                cells[self.holders[line][0]].append(line)
        for row, lines in cells.items():
            table = next((each for each in self.holders[row] if nodes[each].role in ("table", "grid")), 0)
            beside = ""
            for position, line in enumerate(lines):
                role, name = nodes[line].role, outline(nodes[line].name)
                if role == "columnheader":
                    columns[table][position] = name
                elif header := columns[table].get(position) or (role != "rowheader" and beside):
                    found[line] = header
                beside = name if role == "rowheader" else beside
        lineages = ((line, *holders) for line, holders in enumerate(self.holders))
        return [next((found[each] for each in lineage if each in found), "") for lineage in lineages]


@cached(PAGES)
def layout_of(tree: Tree) -> Layout:
    return Layout(tree)
