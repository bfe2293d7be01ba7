"""Masking what is made for sharing: e-mail addresses, phone numbers and tokens. No report holds a value.

It takes two passes, because a number that one page labels as a phone stands bare on another: `KnownValues`
learns from everything, and then `Scan` finds each value wherever it is.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from foreclick.core.actions import Action
from foreclick.core.cache import LINES, cached
from foreclick.core.text import digest
from foreclick.core.tree import Node, Tree
from foreclick.core.types import Observation, Step, Trajectory
from foreclick.safety.detectors import KINDS, PHONE_LABEL, Kind, Span, detect, looks_random, repeats
from foreclick.safety.masker import Item, map_texts, mask_trajectory

_PLACES_A_KIND = 5
_REMEMBERED_TREES = 1 << 13
_SHORTEST_WITH_HINT = 10

# A tree's line without its indent and id: the part that recurs, and the only part that may be masked.
_LINE_BODY = re.compile(r"^[\t ]*+(?:\[[\w-]++\] )?+(.+)", re.MULTILINE)
# An imported trajectory without an id, and a run's episode, are named by a digest of their unmasked text.
_DIGEST_IN_NAME = re.compile(r"^[\da-f]{24}$|(?<=^run/)(.*)/[\da-f]{8}$")

_PLAIN = "[{}-{}]"
_QUOTED = f"'{_PLAIN}'"  # At the start of a tree's line, a bare placeholder would read as an id.

_LABEL = re.compile(rf"\W{{0,3}}(?:\w{{1,12}} )?{PHONE_LABEL}\W{{0,3}}", re.IGNORECASE)
_LABEL_LINE = re.compile(rf"\w++ ['\"]{_LABEL.pattern}['\"]", re.IGNORECASE)
_CELLS = frozenset({"cell", "gridcell", "columnheader", "rowheader"})

_Replacement = tuple[Span, str]


@dataclass(frozen=True)
class MaskedPlace:
    """Where a value was masked, with a `hint` by which someone who knows the value can recognise it."""

    trajectory: int
    step: int
    column: str
    hint: str


_NOWHERE = MaskedPlace(0, 0, "", "")


@dataclass(frozen=True)
class MaskedKind:
    """How many values of one kind were masked. `places` are where the first few first occur."""

    kind: Kind
    occurrences: int
    distinct: int
    places: list[MaskedPlace]


class KnownValues:
    """The phone numbers and tokens that gave themselves away at least once."""

    def __init__(self, trajectories: Iterable[Trajectory] = (), texts: Iterable[str] = ()) -> None:
        self.phones: set[str] = set()
        self.tokens: set[str] = set()
        self._seen_trees: set[str] = set()
        self._learn_line = cached(LINES)(self._learn_line_once)
        for trajectory in trajectories:
            self._learn(trajectory.goal)
            for step in trajectory.steps:
                self._learn_step(step)
        for text in texts:
            self._learn(text)
        del self._seen_trees, self._learn_line

    def _learn_step(self, step: Step) -> None:
        seen, typed = step.observation, step.action.text if step.action else ""
        for text in (seen.url, seen.error, step.thought, typed):
            self._learn(text)
        self._learn_tree(seen)
        for row in (row for change in seen.changes or () for row in (change.before, change.after) if row):
            for column, cell in row.items():
                self._learn_line(f"{column}: {cell}")
        if step.action and any(map(str.isdigit, typed)) and (field := seen.target_of(step.action)):
            self._learn(f"{field.name}: {typed}")

    def _learn_tree(self, seen: Observation) -> None:
        if (address := digest(seen.tree)) in self._seen_trees:
            return
        self._seen_trees.add(address)
        if sum(map(self._learn_line, _LINE_BODY.findall(seen.tree))):
            for text in _phone_fields(seen.parsed):
                self._learn(f"phone: {text}")

    def _learn_line_once(self, line: str) -> bool:
        """Also say whether it labels a phone number, which makes its tree worth parsing."""
        self._learn(line)
        return _LABEL_LINE.match(line) is not None

    def _learn(self, text: str) -> None:
        for span in detect(text):
            if span.kind == "phone":
                self.phones.add(span.value)
            # A password that is also a word would be masked in every sentence.
            elif span.kind == "token" and (looks_random(span.value) or any(map(str.isdigit, span.value))):
                self.tokens.add(span.value)


class Scan:
    """Counts what each row holds. With `mask`, a value becomes the same placeholder in every row."""

    def __init__(self, known: KnownValues, *, mask: bool = True) -> None:
        self._known, self._mask = known, mask
        # The values in a text, from left to right and without overlaps.
        self.spans = cached(LINES)(self._find)
        self._trees: dict[str, list[_Replacement]] = {}
        self._occurrences: Counter[Kind] = Counter()
        self._numbers: dict[Kind, dict[str, int]] = {kind: {} for kind in KINDS}
        self._places: dict[Kind, list[MaskedPlace]] = {kind: [] for kind in KINDS}

    def findings(self) -> list[MaskedKind]:
        return [
            MaskedKind(kind, self._occurrences[kind], len(self._numbers[kind]), list(self._places[kind]))
            for kind in KINDS
        ]

    def text(self, text: str, place: MaskedPlace = _NOWHERE) -> str:
        return self._replaced(text, [(span, _PLAIN) for span in self.spans(text)], place)

    def tree(self, tree: str, place: MaskedPlace = _NOWHERE) -> str:
        address = digest(tree)
        if address not in self._trees:
            if len(self._trees) >= _REMEMBERED_TREES:
                self._trees.clear()
            self._trees[address] = list(self._find_in_tree(tree))
        return self._replaced(tree, self._trees[address], place)

    def action(self, action: Action, place: MaskedPlace = _NOWHERE) -> Action:
        return map_texts(action, lambda text, _: self.text(text, place))

    def value(self, value: Item, place: MaskedPlace = _NOWHERE) -> Item:
        """Scan every text in a dataclass, a record, JSON data or a container. A field `tree` is a tree."""

        def scanned(text: str, field: str) -> str:
            return (self.tree if field == "tree" else self.text)(text, replace(place, column=field))

        return map_texts(value, scanned)

    def trajectory(self, trajectory: Trajectory, number: int = 0) -> Trajectory:
        """Scan a whole trajectory, which reports call `number`.

        With `mask`, it also loses the secrets that an older store kept, the digest in its name, which would
        confirm a guess, and the screenshot of each page on which something was masked.
        """
        if self._mask:
            name = _DIGEST_IN_NAME.sub(r"\1", trajectory.name)
            trajectory = replace(mask_trajectory(trajectory), name=name)
        heading = self.value(replace(trajectory, steps=()), MaskedPlace(number, 0, "", ""))
        return replace(heading, steps=tuple(self._step(step, number) for step in trajectory.steps))

    def _step(self, step: Step, trajectory: int) -> Step:
        scanned = self.value(step, MaskedPlace(trajectory, step.number, "", ""))
        if scanned.observation.tree == step.observation.tree:
            return scanned
        return replace(scanned, observation=replace(scanned.observation, screenshot=None))

    def _find_in_tree(self, tree: str) -> Iterator[_Replacement]:
        for line in _LINE_BODY.finditer(tree):
            for start, end, kind, value in self.spans(line[1]):
                offset = line.start(1)
                yield Span(offset + start, offset + end, kind, value), _PLAIN if start else _QUOTED

    def _replaced(self, text: str, replacements: Iterable[_Replacement], place: MaskedPlace) -> str:
        pieces, position = [], 0
        for span, form in replacements:
            pieces += [text[position : span.start], form.format(span.kind, self._record(span, place))]
            position = span.end
        return "".join(pieces) + text[position:] if self._mask else text

    def _find(self, text: str) -> tuple[Span, ...]:
        return tuple(_disjoint([*detect(text), *repeats(text, self._known.phones, self._known.tokens)]))

    def _record(self, span: Span, place: MaskedPlace) -> int:
        """Count one occurrence and number its value: in order, since a hash would confirm a guess."""
        self._occurrences[span.kind] += 1
        numbers = self._numbers[span.kind]
        if span.value not in numbers and len(numbers) < _PLACES_A_KIND:
            self._places[span.kind].append(replace(place, hint=_hint(span)))
        return numbers.setdefault(span.value, len(numbers) + 1)


def _disjoint(spans: Iterable[Span]) -> Iterator[Span]:
    """Left to right. Of two that start together, the one listed first."""
    end = 0
    for span in sorted(spans, key=lambda span: span.start):
        if span.start >= end:
            end = span.end
            yield span


def _hint(span: Span) -> str:
    """Enough to recognise a value that one already knows."""
    shown = 2 if len(span.value) >= _SHORTEST_WITH_HINT else 0
    if span.kind == "email":
        return f"{span.value[: shown // 2]}…@….{span.value.rpartition('.')[2]}"
    if span.kind == "phone":
        return f"…{span.value[len(span.value) - shown :]} ({len(span.value)} digits)"
    return f"{span.value[:shown]}… ({len(span.value)} characters)"


def _phone_fields(tree: Tree) -> Iterator[str]:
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
