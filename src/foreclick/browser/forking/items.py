"""Knowing an element by the item that it belongs to, such as a row or a card, wherever that is."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain
from typing import NamedTuple

from foreclick.browser.forking.patterns import numbers_in, outline, without_ignored, without_times
from foreclick.browser.observation.view import View

_LINES_OF_A_ROW, _LINES_OF_A_CARD = 40, 12
_ROWS, _WHOLE_PAGE = ("LI", "TR"), ("BODY", "HTML")
_ADDRESS = re.compile(r", url=(['\"])((?!javascript:).*?[^#])\1")


class Identity(NamedTuple):
    """What tells an element from the others of its role."""

    name: str
    item: str  # The text around it.
    address: str

    def text(self, ignored: Sequence[re.Pattern[str]]) -> str:
        texts = (without_ignored(text, ignored) for text in (self.name, *self.item.split("\n")))
        return without_times("\n".join(texts))


class Namesakes:
    """The lines of a view that have one role, and one name but for its numbers."""

    def __init__(self, view: View, positions: list[int]) -> None:
        self._view, self._positions = view, positions
        lines = [view.lines[at] for at in positions]
        self._lineages = [view.doms[line.frame].lineage(line.node) for line in lines]
        self._holders = Counter(chain.from_iterable(self._lineages))

    def identities(self) -> list[Identity]:
        found = []
        for index, at in enumerate(self._positions):
            line = self._view.lines[at]
            address = _ADDRESS.search(line.rest)
            found.append(Identity(line.name, "\n".join(self._item(index)), address[2] if address else ""))
        return found

    def _item(self, index: int) -> list[str]:
        """The text of the largest element that holds no namesake, if such elements stand side by side."""
        if not (at := self._positions[index]):
            return []
        frame, lineage = self._view.lines[at].frame, self._lineages[index]
        own = [node for node in lineage if self._holders[node] == 1]
        if not own or len(own) == len(lineage) or not self._is_repeated(index, len(lineage) - len(own)):
            return self._card(at, own)
        if len(span := self._span(at, own[-1], _LINES_OF_A_ROW)) > _LINES_OF_A_ROW:
            dom = self._view.doms[frame]
            first_text = dom.first_text(own[-1])
            return self._card(at, own) or [dom.drawn_text(first_text) if first_text else ""]
        if (texts := self._texts(span, at)) or self._view.doms[frame].tag(own[-1]) in _ROWS:
            return texts
        # No element holds the item, so its text may be before the line or after it.
        first = self._positions[index - 1] + 1 if index else at - 1
        end = self._positions[index + 1] if index + 1 < len(self._positions) else at + 1
        return self._texts(range(max(first, at - _LINES_OF_A_CARD, 1), min(end, at + _LINES_OF_A_CARD)), at)

    def _is_repeated(self, index: int, depth: int) -> bool:
        """Whether a neighbouring namesake is in an element of the same tag, so far from the root."""
        own, *near = (
            self._view.doms[self._view.lines[self._positions[each]].frame].tag(lineage[-1 - depth])
            for each in (index, index - 1, (index + 1) % len(self._positions))
            if len(lineage := self._lineages[each]) > depth
        )
        return own in near

    def _card(self, at: int, holders: list[int]) -> list[str]:
        """The text of a small row around a line, or else the headings of a small card."""
        lines = self._view.lines
        for node in holders:
            tag = self._view.doms[lines[at].frame].tag(node)
            if tag in _WHOLE_PAGE or len(span := self._span(at, node, _LINES_OF_A_CARD)) > _LINES_OF_A_CARD:
                break
            headings = [each for each in span if lines[each].role == "heading"]
            if texts := self._texts(span if tag in _ROWS else headings, at):
                return texts
        return []

    def _span(self, at: int, node: int, most: int) -> range:
        """The lines of an element around one of them. It stops once there are more than `most`."""
        lines, frame = self._view.lines, self._view.lines[at].frame
        dom = self._view.doms[frame]
        inside = set(dom.inside(node) if node in dom.index else ())

        def is_inside(each: int) -> bool:
            if lines[each].frame is not frame or lines[each].node not in dom.index:
                return each > at
            return lines[each].node in inside

        first, end = at, at + 1
        while first > 1 and end - first <= most and is_inside(first - 1):
            first -= 1
        while end < len(lines) and end - first <= most and is_inside(end):
            end += 1
        return range(first, end)

    def _texts(self, positions: Sequence[int], but: int) -> list[str]:
        lines = (self._view.lines[at] for at in positions if at != but)
        return [line.name for line in lines if line.name and line.role != "ListMarker"]


def namesakes_in(view: View, role: str, name: str, ignored: Sequence[re.Pattern[str]] = ()) -> list[int]:
    shape = _shape(name, ignored)
    return [
        at for at, line in enumerate(view.lines) if line.role == role and _shape(line.name, ignored) == shape
    ]


def counterparts(
    theirs: Sequence[Identity], ours: Sequence[Identity], ignored: Sequence[re.Pattern[str]]
) -> dict[int, int]:
    """Pair the namesakes of two views, by their indexes. One that is in doubt is left out."""
    texts = [[each.text(ignored) for each in side] for side in (theirs, ours)]
    links = [[each.address and f"{each.name} {each.address}" for each in side] for side in (theirs, ours)]
    whole = [
        [f"{text} {link}" for text, link in zip(*side, strict=True)]
        for side in zip(texts, links, strict=True)
    ]
    pairs: dict[int, int] = {}
    for keys in (whole, texts):
        for one, other in _groups(keys, pairs):
            pairs.update(zip(one, other, strict=False))
    for one, other in _groups(links, pairs):
        if links[0][one[0]] and links[0].count(links[0][one[0]]) == 1:
            pairs[one[0]] = other[0]
    shapes = [list(map(outline, side)) for side in texts]
    for one, other in _groups(shapes, {}):
        if len(one) == len(other):
            numbers = (
                [numbers_in(side[at]) for at in group]
                for side, group in zip(texts, (one, other), strict=True)
            )
            if _are_in_one_order(*numbers):
                taken = set(pairs.values())
                pairs.update(
                    (a, b) for a, b in zip(one, other, strict=True) if a not in pairs and b not in taken
                )
    return pairs


def twins_of(parent: View, fork: View, ignored: Sequence[re.Pattern[str]]) -> dict[int, int]:
    """For each of the fork's lines with an id, the parent's line for the same element of the same item."""
    if _are_line_for_line(parent, fork):
        return {at: at for at in range(len(fork.lines))}
    groups: defaultdict[tuple[str, str], tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
    for side, view in enumerate((parent, fork)):
        for at, line in enumerate(view.lines):
            if line.has_id:
                groups[line.role, _shape(line.name, ignored)][side].append(at)
    twins: dict[int, int] = {}
    for theirs, ours in filter(all, groups.values()):
        found = counterparts(
            Namesakes(parent, theirs).identities(), Namesakes(fork, ours).identities(), ignored
        )
        twins |= {ours[other]: theirs[one] for one, other in found.items()}
    return twins


def _are_line_for_line(parent: View, fork: View) -> bool:
    """The usual case: no line has moved, and names differ only in times or in a lone counter."""
    if [(line.depth, line.role) for line in parent.lines] != [(line.depth, line.role) for line in fork.lines]:
        return False
    changed = [at for at, body in enumerate(fork.bodies) if body != parent.bodies[at]]
    if {parent.bodies[at] for at in changed} & {fork.bodies[at] for at in changed}:
        return False
    return all(
        without_times(parent.lines[at].name) == without_times(line.name)
        or namesakes_in(parent, line.role, line.name) == [at]
        for at in changed
        if (line := fork.lines[at])
    )


def _shape(name: str, ignored: Sequence[re.Pattern[str]]) -> str:
    return outline(without_times(without_ignored(name, ignored)))


def _groups(keys: Sequence[Sequence[str]], paired: dict[int, int]) -> Iterator[tuple[list[int], list[int]]]:
    """Each side's indexes for each key that both have, without those that are paired."""
    found: defaultdict[str, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
    for side, taken in enumerate((set(paired), set(paired.values()))):
        for index, key in enumerate(keys[side]):
            if index not in taken:
                found[key][side].append(index)
    return filter(all, found.values())


def _are_in_one_order(theirs: list[list[float]], ours: list[list[float]]) -> bool:
    """Items that differ only in numbers: some number must name them alike, and none may have moved."""
    columns = list(zip(zip(*theirs, strict=False), zip(*ours, strict=False), strict=False))
    naming = [(one, other) for one, other in columns if len(set(one)) == len(one) and set(one) == set(other)]
    return len(theirs) == 1 or (bool(naming) and all(one == other for one, other in naming))
