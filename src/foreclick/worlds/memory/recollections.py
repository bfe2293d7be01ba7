"""What the memory holds. It stays packed as in the model's file, since a query reads only a dozen."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from pydantic import TypeAdapter

from foreclick.core.changes import Effect
from foreclick.worlds.memory.cues import Cue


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
    """`packed` is a JSON list, in UTF-8."""

    def __init__(self, packed: NDArray[np.uint8]) -> None:
        self.packed = packed
        self._starts = np.array([*(found.start() for found in _OPENING.finditer(packed.data)), len(packed)])
        if not len(self) and packed.tobytes() != b"[]":
            raise ValueError("This is no list of recollections.")

    @classmethod
    def of(cls, recollections: Iterable[MemoryEntry]) -> Self:
        return cls._listing(map(_JSON.dump_json, recollections))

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
        return _JSON.validate_json(
            self.packed[self._starts[position] : self._starts[position + 1] - 1].tobytes()
        )

    def __iter__(self) -> Iterator[MemoryEntry]:
        return map(self.__getitem__, range(len(self)))
