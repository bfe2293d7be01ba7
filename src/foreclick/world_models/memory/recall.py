"""The memory's entries, and the search for those whose cues are most like a new one."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple, Self
from zlib import crc32

import numpy as np
from numpy.typing import NDArray
from pydantic import TypeAdapter

from foreclick.core.actions import Action
from foreclick.core.arrays import Arrays
from foreclick.core.cache import LINES, cached
from foreclick.core.changes import Effect
from foreclick.core.text import words
from foreclick.core.tree import Tree
from foreclick.core.types import Context
from foreclick.world_models.memory.cues import Cue, extract_cue
from foreclick.world_models.memory.placeholders import PlaceholderFinder, Placeholders, has_placeholder

Signature = NDArray[np.uint32]

_NEIGHBOURS = 12


@dataclass(frozen=True, slots=True)
class RememberedOutcome:
    effect: Effect
    title: str
    address: str
    phrases: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class MemoryEntry:
    state: str
    cue: Cue
    outcome: RememberedOutcome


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


class Neighbour(NamedTuple):
    entry: MemoryEntry
    likeness: float
    agreement: list[float]  # With the new cue, from 0 to 1, for each trait.


class _Trait(NamedTuple):
    """Something that two cues can share. It is a set, compared by `width` MinHash values."""

    weight: float
    width: int
    members: Callable[[Cue, Tree], Iterable[object]]


def _shape(address: str) -> str:
    """An address without what varies between pages of one kind: numbers, long slugs and query values."""
    return re.sub(r"=[^&]*|\d+|(?<=/)[^/?]{25,}", "", address)


# Signatures are stored, so a change to a trait's width or members is a change of the model's format.
TRAITS = {
    "name": _Trait(3.0, 1, lambda cue, _: [cue.name]),
    "name words": _Trait(2.0, 8, lambda cue, _: words(cue.name)),
    "link": _Trait(4.0, 1, lambda cue, _: [cue.link]),
    "link parts": _Trait(2.0, 8, lambda cue, _: words(cue.link)),
    "link shape": _Trait(1.0, 1, lambda cue, _: [_shape(cue.link)]),
    "text": _Trait(1.0, 1, lambda cue, _: [cue.text]),
    "states": _Trait(2.0, 1, lambda cue, _: [cue.states]),
    "scope": _Trait(1.0, 1, lambda cue, _: [cue.scope]),
    "neighbours": _Trait(1.5, 8, lambda cue, _: words(cue.neighbours)),
    "position": _Trait(0.5, 1, lambda cue, _: [cue.position + 1]),
    "title words": _Trait(1.0, 8, lambda cue, _: words(cue.title)),
    "address": _Trait(0.5, 1, lambda cue, _: [cue.address]),
    "address shape": _Trait(1.0, 1, lambda cue, _: [_shape(cue.path)]),
    "fields": _Trait(1.0, 8, lambda cue, _: cue.fields or ["none"]),
    "switches": _Trait(0.5, 1, lambda cue, _: [cue.switches]),
    "last verb": _Trait(0.5, 1, lambda cue, _: [cue.last_verb or "none"]),
    "page text": _Trait(3.0, 32, lambda _, tree: {node.name for node in tree.nodes}),
}
_WEIGHTS = np.array([trait.weight for trait in TRAITS.values()], np.float32)
_WIDTHS = np.array([trait.width for trait in TRAITS.values()])
_STARTS = np.cumsum(_WIDTHS) - _WIDTHS
# Each weight over its width is a whole number of these points, and small integers add up fastest.
_POINTS_A_WEIGHT = 32
_COLUMN_POINTS = np.repeat(_WEIGHTS * _POINTS_A_WEIGHT / _WIDTHS, _WIDTHS).astype(np.uint8)
SIGNATURE_WIDTH = len(_COLUMN_POINTS)
_ODD_MULTIPLIERS = np.array([crc32(bytes([n])) | 1 for n in range(_WIDTHS.max())], np.uint32)
_IN_SIGNATURE = np.arange(_WIDTHS.max()) < _WIDTHS[:, None]
_ABSENT = 0


def signature(cue: Cue, tree: Tree) -> Signature:
    """Return the MinHash values by which a cue is compared with others."""
    hashes: list[int] = []
    starts = []
    for trait in TRAITS.values():
        starts.append(len(hashes))
        hashes += list(map(_hash, filter(None, trait.members(cue, tree)))) or [_ABSENT]
    shuffled = np.array(hashes, np.uint32) * _ODD_MULTIPLIERS[:, None]
    lowest: Signature = np.minimum.reduceat(shuffled, starts, axis=1).T[_IN_SIGNATURE]
    return lowest


@cached(LINES)
def _hash(member: object) -> int:
    return crc32(ascii(member).encode())


class Recall:
    """An index of entries by their signatures. Its attributes' names are part of an agent's stored name."""

    def __init__(self, entries: MemoryEntries, signatures: Signature) -> None:
        self.recollections, self.signatures = entries, signatures
        members: dict[str, list[int]] = defaultdict(list)
        for position, each in enumerate(entries):
            members[each.cue.family].append(position)
        self._families = {
            family: (np.array(at), np.ascontiguousarray(signatures[at].T)) for family, at in members.items()
        }

    def as_arrays(self) -> Arrays:
        return {"recollections": self.recollections.packed, "signatures": self.signatures}

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        return cls(MemoryEntries(arrays["recollections"]), arrays["signatures"])

    def look_up(
        self,
        context: Context,
        action: Action,
        finder: PlaceholderFinder | None,
        hidden: NDArray[np.bool_] | None = None,
    ) -> tuple[Cue, list[Neighbour]]:
        """The action's cue and its neighbours. `finder` is for a memory that holds placeholders."""
        cue, tree = extract_cue(context, action), context.observation.parsed
        if finder is None:
            return cue, self.neighbours(cue, signature(cue, tree), hidden)
        page = Placeholders(finder, action, tree)
        is_same = page.tree is tree and page.action is action
        masked = cue if is_same else extract_cue(context, page.action, page.tree)
        found = self.neighbours(masked, signature(masked, page.tree), hidden)
        return cue, [each._replace(entry=_fill(page, each.entry)) for each in found]

    def neighbours(
        self, cue: Cue, sought: Signature, hidden: NDArray[np.bool_] | None = None
    ) -> list[Neighbour]:
        """The most alike first. `hidden` marks the entries to do without."""
        if cue.family not in self._families:
            return []
        positions, columns = self._families[cue.family]
        present = sought != _ABSENT
        lacking = np.zeros(len(positions), np.int16)
        for column in np.flatnonzero(present):
            lacking += (columns[column] != sought[column]).view(np.uint8) * _COLUMN_POINTS[column]
        known = np.arange(len(positions)) if hidden is None else np.flatnonzero(~hidden[positions])
        best = known[np.argsort(lacking[known], kind="stable")[:_NEIGHBOURS]]  # For 16 bits, a linear sort.
        equal = (sought == columns[:, best].T) & present
        agreements = np.add.reduceat(equal, _STARTS, axis=1, dtype=np.float32) / _WIDTHS
        # Likeness is 0 for a cue that shares all that this one has, and falls with each thing that it lacks.
        likenesses = [-int(lacking[at]) / _POINTS_A_WEIGHT for at in best]
        entries = [self.recollections[positions[at]] for at in best]
        return list(map(Neighbour, entries, likenesses, agreements.tolist()))


def _fill(page: Placeholders, entry: MemoryEntry) -> MemoryEntry:
    """Most hold no placeholder, and looking is quicker than filling."""
    return page.fill(entry) if has_placeholder(repr(entry)) else entry
