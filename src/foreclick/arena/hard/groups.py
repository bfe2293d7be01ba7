"""The best way to split people into groups of one size, when each pair in a group adds to its score."""

from collections.abc import Sequence
from functools import cache
from itertools import combinations
from random import Random

import numpy as np

from foreclick.arena.hard.subsets import subset_sums

_TRIES = 8


def group_scores(pairs: Sequence[Sequence[int]]) -> np.ndarray:
    """Return the sum over the pairs of every group. Its index has a bit for each person."""
    scores = np.zeros(1, np.int64)
    for person, row in enumerate(pairs):
        scores = np.concatenate([scores, scores + subset_sums(row[:person])])
    return scores


@cache
def _choices(people: int, size: int) -> list[tuple[np.ndarray, np.ndarray]]:
    """For each round: the sets of people who may be left, and the groups that the first of them can join."""
    rounds, left = [], np.array([(1 << people) - 1])
    for count in range(people, 0, -size):
        members = 1 << np.nonzero(left[:, None] >> np.arange(people) & 1)[1].reshape(len(left), count)
        groups = members[:, [(0, *mates) for mates in combinations(range(1, count), size - 1)]].sum(2)
        rounds.append((left, groups))
        left = np.unique(left[:, None] - groups)
    return rounds


def lowest_total(scores: np.ndarray, size: int) -> tuple[int, int]:
    """Return the lowest sum of the groups' scores, and the number of ways to reach it."""
    lowest, ways = np.zeros_like(scores), np.ones_like(scores)
    for left, groups in reversed(_choices(len(scores).bit_length() - 1, size)):
        rest = left[:, None] - groups
        totals = scores[groups] + lowest[rest]
        lowest[left] = totals.min(1)
        ways[left] = (ways[rest] * (totals == lowest[left, None])).sum(1)
    return int(lowest[-1]), int(ways[-1])


def _after_swaps(scores: np.ndarray, size: int, order: Sequence[int]) -> int:
    """Fill the groups in this order, and make the best swap of two people for as long as one helps."""
    bits, seats = 1 << np.array(order), np.arange(len(order))
    one, other = np.nonzero(seats[:, None] // size < seats // size)
    while True:
        groups = bits.reshape(-1, size).sum(1)
        first, second, moved = groups[one // size], groups[other // size], bits[one] | bits[other]
        change = scores[first ^ moved] + scores[second ^ moved] - scores[first] - scores[second]
        if change[best := change.argmin()] >= 0:
            return int(scores[groups].sum())
        bits[[one[best], other[best]]] = bits[[other[best], one[best]]]


def hidden_total(scores: np.ndarray, size: int, chance: Random) -> int | None:
    """Return the lowest total if one split has it, and swaps miss it from several starts."""
    (lowest, ways), people = lowest_total(scores, size), range(len(scores).bit_length() - 1)
    starts = (people, *(chance.sample(people, len(people)) for _ in range(_TRIES)))
    return lowest if ways == 1 and all(_after_swaps(scores, size, each) > lowest for each in starts) else None
