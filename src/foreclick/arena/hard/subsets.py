"""The choice of options that comes closest to a limit, among up to millions, where bounds do not help."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

RANKED = 5
_TWO_SWAPS = 4


class Selection(NamedTuple):
    totals: tuple[int, ...]
    names: frozenset[str]


def subset_sums(amounts: Iterable[int]) -> np.ndarray:
    """Return the sum of every subset. Its index has a bit for each amount."""
    sums = np.zeros(1, np.int64)
    for amount in amounts:
        sums = np.concatenate([sums, sums + amount])
    return sums


def named(bits: int, names: Iterable[str]) -> frozenset[str]:
    return frozenset(name for place, name in enumerate(names) if bits >> place & 1)


def fullest(
    options: Mapping[str, Mapping[str, int]], limits: Mapping[str, int], aims: Sequence[str]
) -> list[Selection]:
    """Return the best few choices within the limits: those with most of the first aim, then of the next.

    A lower limit is an upper one on negative amounts. Each half's subsets are listed, and then paired.
    """
    rows = [*aims, *(name for name in limits if name not in aims)]
    uses, half = list(options.values()), len(options) // 2
    left, right = (
        np.array([subset_sums(each.get(row, 0) for each in part) for row in rows])
        for part in (uses[:half], uses[half:])
    )
    order = np.argsort(right[0], kind="stable")
    ascending, room = right[0, order], limits[rows[0]] - left[0]
    ends, gap = np.searchsorted(ascending, room, "right"), 0
    while True:
        starts = np.searchsorted(ascending, room - gap)
        counts = ends - starts
        one = np.repeat(np.arange(len(room)), counts)
        other = order[np.arange(len(one)) + np.repeat(ends - counts.cumsum(), counts)]
        totals = left[:, one] + right[:, other]
        fitting = np.flatnonzero(([limits[row] for row in rows] >= totals.T).all(1))
        if len(fitting) >= RANKED or not starts.any():
            break
        gap = 4 * gap + 5
    top = fitting[np.lexsort(-totals[: len(aims), fitting][::-1])[:RANKED]]
    return [
        Selection(tuple(totals[: len(aims), at].tolist()), named(int(one[at] | other[at] << half), options))
        for at in top
    ]


def stands_alone(ranked: Sequence[Selection]) -> bool:
    """There is one best choice, and swapping one or two options of a runner-up does not lead to it."""
    return len(ranked) == RANKED and all(
        each.totals < ranked[0].totals and len(each.names ^ ranked[0].names) > _TWO_SWAPS
        for each in ranked[1:]
    )
