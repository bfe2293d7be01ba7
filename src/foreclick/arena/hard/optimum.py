"""Exact solutions of small problems of sharing, and a test for a hard knapsack."""

from collections.abc import Sequence

import numpy as np

from foreclick.arena.hard.knapsack import Knapsack, Packable

Order = tuple[int, ...]
_ONE_EXCHANGE = 3  # Such as to give up one option for two others.


def far_from_greedy(problem: Knapsack) -> tuple[str, ...]:
    """Return the best choice if it is the only one, and no exchange leads to it from a greedy choice."""

    def density(option: Packable) -> float:
        shares = (amount / max(1, problem.limits.get(name, 1)) for name, amount in option.uses.items())
        return option.value / sum(shares)

    best = problem.best()
    distance = min(len({*best.names} ^ {*each}) for each in (problem.greedy(), problem.greedy(density)))
    return best.names if best.lead and distance > _ONE_EXCHANGE else ()


def evenest_shares(loads: Sequence[int], costs: Sequence[Sequence[int]]) -> list[Order]:
    """Return up to two ways to give each job to a person, so that the greatest load is as low as can be.

    `costs` has, for each job, what it adds to the load of each person.
    """
    totals = np.array(loads, np.int16)[:, None]
    for cost in costs:
        totals = (totals[:, :, None] + np.diag(np.array(cost, np.int16))[:, None, :]).reshape(len(loads), -1)
    greatest, shape = totals.max(axis=0), [len(loads)] * len(costs)
    best = np.flatnonzero(greatest == greatest.min())[:2]
    return [tuple(map(int, np.unravel_index(way, shape))) for way in best]
