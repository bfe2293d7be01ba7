"""What an action changed that a reader can see, and which of a prediction's claims came true."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import takewhile
from operator import eq
from typing import NamedTuple

from foreclick.core.actions import Action
from foreclick.core.changes import Effect, effect_of, phrase, visible_part
from foreclick.core.checks import Cell
from foreclick.core.claims import CheckedClaim, check_claims
from foreclick.core.tasks import Change
from foreclick.core.text import clip, legible
from foreclick.core.tree import Node
from foreclick.core.types import Observation

_CHARS = 160
_NAMES_A_ROW = ("id", "name", "title")


class DiffLine(NamedTuple):
    """An element as it is listed. If it `is_changed`, `note` may say what it had before."""

    role: str
    name: str
    value: str
    states: str
    is_changed: bool = False
    note: str = ""


@dataclass(frozen=True)
class Diff:
    before: Observation
    after: Observation
    action: Action | None

    @property
    def effect(self) -> Effect:
        return effect_of(self.before.parsed, self.after.parsed)

    @cached_property
    def added(self) -> list[DiffLine]:
        """The elements whose value or state changed come first, and on a new page its new words."""
        old, new = self._unmatched
        known = {node.name for node in self._nodes[0]} if self.effect == "opens" else set()
        changed = [
            _line(now, [was])._replace(is_changed=True, note=_say_what_was(was, now))
            for was, now in self._changed
        ]
        return changed + [_line(each, old) for each in sorted(new, key=lambda node: node.name in known)]

    @cached_property
    def removed(self) -> list[DiffLine]:
        old, new = self._unmatched
        return [_line(each, new) for each in old]

    @property
    def has_moved(self) -> bool:
        """For a change that lists no line: whether the same lines stand in another order."""
        return self._nodes[0] != self._nodes[1]

    def checked(self, prediction: str) -> Iterator[tuple[str, CheckedClaim | None]]:
        """The text in pieces, each with its claim if it is one that was decided."""
        end = 0
        for claim in check_claims(prediction, self.before, self.after, self.action):
            yield prediction[end : claim.start], None
            yield claim.text, None if claim.is_true is None else claim
            end = claim.end
        yield prediction[end:], None

    @cached_property
    def _nodes(self) -> list[list[Node]]:
        trees = self.before.parsed, self.after.parsed
        return [[visible_part(node) for node in tree.nodes if node is not tree.root] for tree in trees]

    @cached_property
    def _changed(self) -> list[tuple[Node, Node]]:
        """Namesakes are paired in page order, where both pages have as many."""
        if self.effect != "changes":
            return []
        old, new = map(_by_name, self._nodes)
        pairs = (zip(old[key], new[key], strict=True) for key in new if len(old[key]) == len(new[key]))
        return [(was, now) for each in pairs for was, now in each if was != now]

    @cached_property
    def _unmatched(self) -> list[list[Node]]:
        """What only the old page has, and what only the new one has, apart from what has changed."""
        sides = []
        for side in (0, 1):
            changed = [pair[side] for pair in self._changed]
            # A field's text is also a line of its own inside the field.
            accounted = Counter(changed) + Counter(Node("StaticText", each.value) for each in changed)
            spare = Counter(self._nodes[1 - side]) - Counter(pair[1 - side] for pair in self._changed)
            sides.append(_without(self._nodes[side], spare + accounted))
        # Lines without words are left out, unless nothing else differs.
        worded = [list(filter(phrase, each)) for each in sides]
        return worded if self._changed or any(worded) else sides


def describe_cells(change: Change) -> str:
    """List a row's cells or a file's text. An update has only what it changed, after the row's id or name."""
    row = change.after or change.before or {}
    columns = [each for each in change.columns if not (change.file and each == "digest")]
    if change.before is None or change.after is None:
        return ", ".join(f"{name} = {_cell(row[name])}" for name in columns if row[name] not in (None, ""))
    names = [each for each in _NAMES_A_ROW if each in row and each not in columns][:2]
    pairs = ((name, change.before.get(name), change.after.get(name)) for name in columns)
    changed = (f"{name} = {_cell(now, was)} (was {_cell(was, now)})" for name, was, now in pairs)
    return ", ".join((*(f"{name} = {_cell(row[name])}" for name in names), *changed))


def _cell(cell: Cell, rival: Cell = "") -> str:
    if isinstance(cell, str):
        return f"“{_excerpt(legible(cell), [legible(str(rival))])}”"
    return "null" if cell is None else str(cell)


def _by_name(nodes: Sequence[Node]) -> defaultdict[tuple[str, str], list[Node]]:
    found = defaultdict(list)
    for node in nodes:
        found[node.role, node.name].append(node)
    return found


def _without(nodes: Sequence[Node], spare: Counter[Node]) -> list[Node]:
    found = []
    for node in nodes:
        spare[node] -= 1
        if spare[node] < 0:
            found.append(node)
    return found


def _say_what_was(was: Node, now: Node) -> str:
    """A state that has an opposite needs no note: "checked" says it all."""
    kept = dict(now.properties)
    lost = Node("", properties=tuple(pair for pair in was.properties if pair[0] not in kept)).states
    notes = [f"no longer {state}" for state in lost]
    if was.value != now.value:
        notes.append(f"was “{_excerpt(was.value, [now.value])}”" if was.value else "was empty")
    return ", ".join(notes)


def _line(node: Node, others: Sequence[Node]) -> DiffLine:
    """`others` are the lines on the other side, from which this one must be seen to differ."""
    rivals = others[:50] if max(len(node.name), len(node.value)) > _CHARS else ()
    name = _excerpt(node.name, [each.name for each in rivals if each.name != node.name])
    value = _excerpt(node.value, [each.value for each in rivals if each.value != node.value])
    return DiffLine(node.role, name, value, " ".join(node.states))


def _excerpt(text: str, rivals: Sequence[str]) -> str:
    """A long text is cut around the place where it differs from the most similar rival."""
    shared = max((sum(takewhile(bool, map(eq, text, each))) for each in rivals), default=0)
    if len(text) <= _CHARS or shared < _CHARS // 2:
        return clip(text, _CHARS)
    return "…" + clip(text[shared - _CHARS // 4 :], _CHARS)
