"""Which of many things are asked for, and in what order."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Sequence
from fnmatch import fnmatchcase
from typing import TypeVar

Item = TypeVar("Item")


def several(given: str | Iterable[str]) -> Sequence[str]:
    """Return the texts as a list. One text is a list of one, and never a list of its letters."""
    return [given] if isinstance(given, str) else list(given)


def is_picked(identifier: str, patterns: str | Sequence[str]) -> bool:
    """Whether the id matches any of the patterns, such as "shop.*". Without a pattern, every id does."""
    patterns = several(patterns)
    return not patterns or any(fnmatchcase(identifier, each) for each in patterns)


def in_turns(
    items: Iterable[Item], kind_of: Callable[[Item], Hashable], of_a_kind: int | None = None
) -> list[Item]:
    """The first of each kind, then the second of each, and so on. So any number of them is a mix."""
    earlier, turns = Counter[Hashable](), []
    for item in items:
        earlier[kind := kind_of(item)] += 1
        if of_a_kind is None or earlier[kind] <= of_a_kind:
            turns.append((earlier[kind], item))
    return [item for _, item in sorted(turns, key=lambda turn: turn[0])]
