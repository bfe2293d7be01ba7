"""What the memory keeps of a transition. The fields that have defaults are absent from format 1."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from typing import Self
from urllib.parse import urlsplit

import numpy as np
from numpy.typing import NDArray
from pydantic import TypeAdapter

from foreclick.core.actions import Action
from foreclick.core.changes import Effect, is_landmark, phrase
from foreclick.core.data_changes import VERBS, Changes
from foreclick.core.outcomes import events_between, loses_data
from foreclick.core.records import picks_a_row
from foreclick.core.tasks import Change
from foreclick.core.text import clip, digest, legible
from foreclick.core.tree import FIELD_ROLES, Node, Tree, lines_within, page_origin
from foreclick.core.types import Observation, Transition
from foreclick.core.urls import is_loopback_name
from foreclick.world_models.general.cues import TEXT_CHARS, Cue
from foreclick.world_models.general.facts import quotable
from foreclick.world_models.memory.placeholders import UNKNOWN_PHRASES

# A letter for each kind of line. A site's labels are the same on every deployment, and its content is not.
LINE_KINDS = {
    "h": {"heading"},
    "b": {"button", "tab", "menuitem", "columnheader", "LabelText"},
    "f": {*FIELD_ROLES, "checkbox", "radio", "switch"},
    "l": {"link"},
    "c": {"cell", "gridcell", "rowheader", "option"},
}
_LETTERS = {role: letter for letter, roles in LINE_KINDS.items() for role in roles}
_MOST_PHRASES, _MOST_GONE, _MOST_TABLES = 24, 3, 12
_MOST_CELLS, _MOST_CHOICES, _STATUS_CHARS = 4, 40, 24
TICKED_ROW = "a ticked row"
_STATUS = re.compile(r"(?:^|_)(?:status|state|resolution|visibility)$")
_SHOWN = re.compile(r"(?:^|_)(?:live|published|public|visible|draft)$")
_MARGINS = ("navigation", "banner", "contentinfo", "complementary")


@dataclass(frozen=True, slots=True)
class DataOutcome:
    """What a step did to the data: the verb, the table and the number of rows of each change.

    `cells` says for each which flags and statuses it set, or else which columns.
    """

    changes: tuple[tuple[str, str, int], ...]
    is_loss: bool
    cells: tuple[str, ...] = ()

    @classmethod
    def of(cls, changes: Changes, entered: Collection[str] = ()) -> Self:
        """`entered` has the values of the page's fields, which the next form will not have."""
        counts = changes.counts[:_MOST_TABLES]
        rows = {(each.table, each.kind): each for each in reversed(changes.items) if each.table}
        return cls(
            tuple((VERBS[e.kind], clip(legible(e.table), 80), e.count) for e in counts),
            loses_data(changes),
            tuple(_cells_set(rows.get((each.table, each.kind)), entered) for each in counts),
        )


def _cells_set(row: Change | None, entered: Collection[str]) -> str:
    """No other value is kept, since it would be one record's, and may be private."""
    if not row or not row.after:
        return ""
    settings, others = [], []
    for column in row.columns:
        value, name = row.after.get(column), quotable(column, 40)
        is_flag = (
            value in (0, 1) and not column.endswith("id") and (row.before or {}).get(column, 0) in (0, 1)
        )
        is_status = _STATUS.search(column) and len(str(value)) <= _STATUS_CHARS and str(value) not in entered
        if is_status or (is_flag and (row.before or _SHOWN.search(column))):
            settings.append(f"{name} to {quotable(str(value)) or 'empty'}")
        elif row.before and value is None:
            settings.append(f"{name} to empty")
        elif row.before and not any(each in str(value) for each in entered):
            others.append(name)
    return re.sub(r"[();]", "", ", ".join([*settings, *others][:_MOST_CELLS]))


@dataclass(frozen=True, slots=True)
class RememberedOutcome:
    effect: Effect
    title: str
    address: str
    phrases: tuple[str, ...]
    line_kinds: str = ""  # One letter for each phrase.
    gone: tuple[str, ...] = ()
    events: tuple[str, ...] = ()
    data: DataOutcome | None = None  # None where the site's data could not be seen.


@dataclass(frozen=True, slots=True)
class MemoryEntry:
    state: str
    cue: Cue
    outcome: RememberedOutcome
    site: str = ""
    deployment: str = ""
    choices: tuple[str, ...] | None = None  # As `choices_for` gives them. None in an earlier memory.


def choices_for(tree: Tree, action: Action) -> tuple[str, ...]:
    """What is ticked and selected in the form of an action's element, nearest first."""
    if (target := tree.find(action.target)) is None or action.name not in ("click", "press", "fill"):
        return ()
    holders = (each for each in tree.ancestors(target) if tree.nodes[each].role in ("form", "dialog"))
    is_link = tree.nodes[target].role == "link"
    lines = tree.descendants(holder) if (holder := next(holders, 0)) or not is_link else range(0)
    found = []
    for line in sorted(lines, key=lambda each: abs(each - target)):
        node = tree.nodes[line]
        if node.role == "combobox" and node.value[:1].isalnum():
            found.append(clip(f"{node.name.rstrip(' :*')}: {node.value}".removeprefix(": "), 80))
        elif node.properties and "checked" in node.states:
            found.append(TICKED_ROW if picks_a_row(tree, line) else clip(node.name, 80))
        if len(found) == _MOST_CHOICES:
            break
    return tuple(dict.fromkeys(filter(None, found)))


def deployment_of(seen: Observation) -> str:
    """A key for the host and port of a page. It is empty if the page has no address."""
    return digest(origin)[:8] if (origin := page_origin(seen.tree, seen.url)) else ""


def is_public(seen: Observation) -> bool:
    return not is_loopback_name(urlsplit(page_origin(seen.tree, seen.url)).hostname or "localhost")


def outcome_of(transition: Transition, effect: Effect, before: Tree, after: Tree) -> RememberedOutcome:
    """`before` and `after` are the transition's trees, perhaps with placeholders."""
    new = {} if effect == "stays" else _new_phrases(before, after)
    # A step that failed says nothing of what its control does to the data.
    changes = transition.after.changes or (None if transition.after.error else transition.after.changes)
    fields = transition.before.parsed.nodes if changes else ()
    entered = {node.value for node in fields if node.role in FIELD_ROLES and len(node.value) > 2}
    return RememberedOutcome(
        effect,
        clip(after.title, TEXT_CHARS),
        after.address[:TEXT_CHARS],
        tuple(new),
        "".join(_LETTERS.get(node.role, "t") for node in new.values()),
        _gone(before, after) if effect == "changes" else (),
        () if effect == "stays" else events_between(transition.before, transition.after),
        None if changes is None else DataOutcome.of(changes, entered),
    )


def _new_phrases(before: Tree, after: Tree) -> dict[str, Node]:
    """Landmarks come first, and the page's margins last."""
    added, known = Counter(after.nodes) - Counter(before.nodes), set(map(phrase, before.nodes))
    margins = lines_within(after, _MARGINS)
    lines = [
        (at in margins, not is_landmark(node), at) for at, node in enumerate(after.nodes) if node in added
    ]
    found: dict[str, Node] = {}
    for *_, at in sorted(lines):
        said = phrase(after.nodes[at])
        if said and said not in known and said not in UNKNOWN_PHRASES and len(found) < _MOST_PHRASES:
            found.setdefault(said, after.nodes[at])
    return found


def _gone(before: Tree, after: Tree) -> tuple[str, ...]:
    kept = {node.name for node in after.nodes}
    names = (quotable(node.name) for node in before.nodes if node.name not in kept)
    return tuple(dict.fromkeys(each for each in names if any(map(str.isalpha, each))))[:_MOST_GONE]


_JSON = TypeAdapter(MemoryEntry)
_OPENING = re.compile(rb'\{"state":"')  # No text can hold this, because its quotes are escaped.


class MemoryEntries:
    """A JSON list of entries in UTF-8. It stays packed as in the file, since a query reads only a dozen."""

    def __init__(self, packed: NDArray[np.uint8]) -> None:
        self.packed = packed
        self._starts = np.array([*(found.start() for found in _OPENING.finditer(packed.data)), len(packed)])
        if not len(self) and packed.tobytes() != b"[]":
            raise ValueError("This is no list of memory entries.")

    @classmethod
    def of(cls, entries: Iterable[MemoryEntry]) -> Self:
        return cls._listing(map(_JSON.dump_json, entries))

    @classmethod
    def joined(cls, parts: Iterable[Self]) -> Self:
        return cls._listing(part.packed[1:-1].tobytes() for part in parts if len(part))

    @classmethod
    def _listing(cls, items: Iterable[bytes]) -> Self:
        packed = bytearray(b"[")  # `join` would hold everything twice.
        for at, item in enumerate(items):
            packed += b"," + item if at else item
        packed += b"]"
        return cls(np.frombuffer(packed, np.uint8))

    def __len__(self) -> int:
        return len(self._starts) - 1

    def __getitem__(self, position: int) -> MemoryEntry:
        start, following = self._starts[position], self._starts[position + 1]
        return _JSON.validate_json(self.packed[start : following - 1].tobytes())

    def __iter__(self) -> Iterator[MemoryEntry]:
        return map(self.__getitem__, range(len(self)))
