"""What has changed between two trees of one document, as lines that turn the earlier into the later."""

from collections.abc import Hashable, Iterator, Sequence
from difflib import SequenceMatcher
from typing import Literal, NamedTuple

from foreclick.core.shared_lines import subtree_ends
from foreclick.environment.replies.lines import ShortLine

_MOST_COMPARISONS = 4_000_000  # Past this, neighbours that differ at both ends count as replaced.


class TreeDifference(NamedTuple):
    """`unchanged` gives the earlier position of each later line that is as it was."""

    rows: list[str]
    unchanged: dict[int, int]
    has_moves: bool  # Some element is in `rows` as both removed and added.


class _Edit(NamedTuple):
    """A line with its mark, and the lines that come or go with it."""

    mark: Literal[" ", "~", "+", "-"]
    line: ShortLine
    held: Sequence[ShortLine] = ()

    @property
    def rows(self) -> list[str]:
        line, count = self.line, len(self.held)
        if self.mark == "~":  # It may be the address that has changed.
            return [f"~{line.indent}{line.text_with_address}"]
        if self.mark == "+":
            return [f"+{each.indent}{each.text}" for each in (line, *self.held)]
        more = f", with the {count} line{'s' * (count > 1)} in it" * bool(count)
        return [f"{self.mark}{line.indent}{line.label}{more}"]


class _Side:
    def __init__(self, lines: Sequence[ShortLine]) -> None:
        self.lines, self.ends = lines, subtree_ends([line.depth for line in lines])

    def children(self, holder: int) -> Iterator[int]:
        child = holder + 1
        while child < self.ends[holder]:
            yield child
            child = self.ends[child]

    def key(self, at: int) -> Hashable:
        """A line without an id is known by its text, and by all that it holds."""
        line = self.lines[at]
        return (line.id, line.depth) if line.id else tuple(self.lines[at : self.ends[at]])

    def edit(self, mark: Literal["+", "-"], at: int) -> _Edit:
        return _Edit(mark, self.lines[at], self.lines[at + 1 : self.ends[at]])


def difference(old: Sequence[ShortLine], new: Sequence[ShortLine]) -> TreeDifference:
    """A line that comes or goes is given after its holder, and after the neighbours that fix its place."""
    before, after = _Side(old), _Side(new)
    pairs = _pairs(before, after)
    unchanged = {later: earlier for later, earlier in pairs.items() if new[later] == old[earlier]}
    added = {line.id for at, line in enumerate(new) if line.id and at not in pairs}
    has_moves = any(line.id in added for line in old)
    return TreeDifference(_rows(list(_edits(before, after, pairs))), unchanged, has_moves)


def _pairs(old: _Side, new: _Side) -> dict[int, int]:
    """Match the children of each pair of lines. One that has moved has no match."""
    pairs, waiting = {0: 0}, [(0, 0)]
    while waiting:
        holders = waiting.pop()
        earlier, later = list(old.children(holders[0])), list(new.children(holders[1]))
        for first, second in _common(list(map(old.key, earlier)), list(map(new.key, later))):
            pairs[later[second]] = earlier[first]
            waiting.append((earlier[first], later[second]))
    return pairs


def _common(old: list[Hashable], new: list[Hashable]) -> Iterator[tuple[int, int]]:
    start, old_end, new_end = 0, len(old), len(new)
    while start < min(old_end, new_end) and old[start] == new[start]:
        yield start, start
        start += 1
    while start < min(old_end, new_end) and old[old_end - 1] == new[new_end - 1]:
        old_end, new_end = old_end - 1, new_end - 1
        yield old_end, new_end
    if 0 < (old_end - start) * (new_end - start) <= _MOST_COMPARISONS:
        blocks = SequenceMatcher(None, old[start:old_end], new[start:new_end]).get_matching_blocks()
        yield from ((start + a + each, start + b + each) for a, b, size in blocks for each in range(size))


def _edits(old: _Side, new: _Side, pairs: dict[int, int]) -> Iterator[_Edit]:
    """Merge the two trees in the page's order."""
    kept, earlier, later = set(pairs.values()), 0, 0
    while earlier < len(old.lines) or later < len(new.lines):
        gone = old.lines[earlier].depth if earlier < len(old.lines) and earlier not in kept else -1
        added = new.lines[later].depth if later < len(new.lines) and later not in pairs else -1
        if gone >= max(added, 0):
            yield old.edit("-", earlier)
            earlier = old.ends[earlier]
        elif added >= 0:
            yield new.edit("+", later)
            later = new.ends[later]
        else:
            yield _Edit(" " if old.lines[earlier] == new.lines[later] else "~", new.lines[later])
            earlier, later = earlier + 1, later + 1


def _rows(edits: list[_Edit]) -> list[str]:
    shown: dict[int, list[str]] = {}
    holders: list[tuple[int, list[int]]] = []  # Each with its children so far.
    for at, edit in enumerate(edits):
        while holders and edits[holders[-1][0]].line.depth >= edit.line.depth:
            holders.pop()
        if edit.mark != " ":
            shown[at] = edit.rows
        if holders:
            holder, neighbours = holders[-1]
            if edit.mark in "+-":
                shown.setdefault(holder, edits[holder].rows)
            if edit.mark == "+" or (edit.mark == "-" and not edit.line.id):
                _show_place(edits, neighbours, shown)
            neighbours.append(at)
        holders.append((at, []))
    return [row for at in sorted(shown) for row in shown[at]]


def _show_place(edits: list[_Edit], neighbours: list[int], shown: dict[int, list[str]]) -> None:
    """Show the neighbours back to one that has an id or is shown. Of many, only the last is written out."""
    between: list[int] = []
    for at in reversed(neighbours):
        if at in shown or edits[at].line.id:
            shown.setdefault(at, edits[at].rows)
            break
        between.append(at)
    if len(between) > 2:
        shown[between[1]] = [f" {edits[between[1]].line.indent}… {len(between) - 1} lines"]
        del between[1:]
    shown.update({at: edits[at].rows for at in between})
