"""Finding the parts that two trees share, such as the menus of two pages of one site."""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from typing import NamedTuple


class KeyedLine(NamedTuple):
    """A line of a tree. Two lines are the same if their `content` is equal."""

    depth: int
    content: Hashable
    has_id: bool


class SharedRun(NamedTuple):
    """Neighbouring lines with all that they hold. `last` is the new tree's line of the last neighbour."""

    old: int
    new: int
    length: int
    last: int


def subtree_ends(depths: Sequence[int]) -> list[int]:
    """Give for each line the position after all that it holds."""
    ends, holders = [len(depths)] * len(depths), list[int]()
    for position, depth in enumerate(depths):
        while holders and depths[holders[-1]] >= depth:
            ends[holders.pop()] = position
        holders.append(position)
    return ends


def shared_runs(old: Sequence[KeyedLine], new: Sequence[KeyedLine]) -> Iterator[SharedRun]:
    """Yield the runs in the new tree's order. None has a root, and no two overlap in either tree.

    A run begins and ends with a part that has an id and that each tree has only once. So one of many
    "Delete" buttons is never taken for another, unless it lies between two such parts.
    """
    numbers: dict[Hashable, int] = {}
    (old_keys, old_ends), (new_keys, new_ends) = _subtrees(old, numbers), _subtrees(new, numbers)
    in_old, in_new = Counter(old_keys), Counter(new_keys)
    places = {key: at for at, key in enumerate(old_keys) if at and in_old[key] == in_new[key] == 1}

    start = 1
    while start < len(new):
        if not (new[start].has_id and new_keys[start] in places):
            start += 1
            continue
        first = there = places[new_keys[start]]
        here = last = start
        while (
            here < len(new)
            and there < len(old)
            and new_keys[here] == old_keys[there]
            and (new[here].depth, old[there].depth) == (new[start].depth, old[first].depth)
        ):
            last = here if new[here].has_id and new_keys[here] in places else last
            here, there = new_ends[here], old_ends[there]
        yield SharedRun(first, start, new_ends[last] - start, last)
        start = new_ends[last]


def _subtrees(lines: Sequence[KeyedLine], numbers: dict[Hashable, int]) -> tuple[list[int], list[int]]:
    """Number each line together with what it holds, so that equal parts have one number."""
    keys, ends = [0] * len(lines), subtree_ends([line.depth for line in lines])
    for at in reversed(range(len(lines))):
        held, child = [], at + 1
        while child < ends[at]:
            held.append((lines[child].depth - lines[at].depth, keys[child]))
            child = ends[child]
        keys[at] = numbers.setdefault((lines[at].content, *held), len(numbers))
    return keys, ends
