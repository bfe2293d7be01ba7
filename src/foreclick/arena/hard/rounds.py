"""Exact solutions of two problems of routing, and the local search that a hard case must defeat."""

from collections.abc import Callable, Sequence
from functools import cache
from itertools import combinations, permutations
from typing import NamedTuple

import numpy as np

from foreclick.arena.hard.subsets import subset_sums

Legs = Sequence[Sequence[int]]  # From each place to each other. A round starts at place 0.
_NEVER = 10**12


@cache
def _moves(length: int) -> np.ndarray:
    """Return the rearrangements that move one or two neighbouring items, swap two, or reverse a stretch."""
    same, moves = list(range(length)), set()
    for old, new in permutations(same, 2):
        for count in (1, 2):
            rest = same[:old] + same[old + count :]
            moves.add((*rest[:new], *same[old : old + count], *rest[new:]))
    for one, other in combinations(same, 2):
        moves.add((*same[:one], other, *same[one + 1 : other], one, *same[other + 1 :]))
        moves.add((*same[:one], *same[one : other + 1][::-1], *same[other + 1 :]))
    return np.array([same, *sorted(moves)])


def after_moves(order: Sequence[int], costs: Callable[[np.ndarray], np.ndarray]) -> int:
    """Return the cost after making the best small move for as long as one helps."""
    orders = np.array(order)[_moves(len(order))]
    while best := (found := costs(orders)).argmin():
        orders = orders[best][_moves(len(order))]
    return int(found[0])


class Crate(NamedTuple):
    kg: int
    origin: int
    destination: int


class Haul(NamedTuple):
    """A cart of `cart` kg moves the crates, at most `most` kg of them at a time, and returns."""

    metres: Legs
    crates: Sequence[Crate]
    cart: int
    most: int

    def least_effort(self) -> int:
        """A state has a digit for each crate: 0 while it waits, 1 on the cart, and 2 when delivered."""
        metres, steps = np.array(self.metres), 3 ** np.arange(len(self.crates))
        digits = np.arange(3 * steps[-1])[:, None] // steps % 3
        loads, done = (digits == 1) @ np.array([each.kg for each in self.crates]), digits.sum(1)
        least = np.full((len(digits), len(metres)), _NEVER)  # By state and place.
        least[0, 0] = 0
        for count in range(2 * len(self.crates)):
            states = np.flatnonzero((done == count) & (loads <= self.most))
            walked = (least[states, :, None] + (self.cart + loads[states, None, None]) * metres).min(1)
            for number, (_, *ends) in enumerate(self.crates):
                for digit, place in enumerate(ends):
                    can = digits[states, number] == digit
                    later = states[can] + steps[number]
                    least[later, place] = np.minimum(least[later, place], walked[can, place])
        return int((least[-1] + self.cart * metres[:, 0]).min())

    def efforts(self, orders: np.ndarray) -> np.ndarray:
        """Each row names every crate twice: to load it, and to unload it."""
        kg, origins, destinations = np.array(self.crates).T
        is_loading = np.argsort(np.argsort(orders, kind="stable")) % 2 == 0
        places = np.pad(np.where(is_loading, origins[orders], destinations[orders]), ((0, 0), (1, 1)))
        loads = np.pad(np.where(is_loading, kg[orders], -kg[orders]).cumsum(1), ((0, 0), (1, 0)))
        efforts = ((self.cart + loads) * np.array(self.metres)[places[:, :-1], places[:, 1:]]).sum(1)
        return np.where(loads.max(1) <= self.most, efforts, _NEVER)


class Repair(NamedTuple):
    minutes: int
    place: int
    loss: int  # For each minute until it is done.


class Callout(NamedTuple):
    """Three people share the repairs."""

    minutes: Legs
    repairs: Sequence[Repair]

    def least_loss(self) -> int:
        """A leg and its repair delay all that the same person has left, so rounds are built from the end."""
        stays, places, losses = np.array(self.repairs).T
        delays, waiting = np.array(self.minutes)[:, places] + stays, subset_sums(losses)
        sets, bits = np.arange(len(waiting)), 1 << np.arange(len(stays))
        least = np.zeros((len(sets), len(delays)), np.int64)  # By the repairs left, and where one stands.
        for count in range(1, len(stays) + 1):
            left = sets[np.bitwise_count(sets) == count, None]
            later = np.where(left & bits, least[left ^ bits, places], _NEVER)
            least[left[:, 0]] = (later[:, None, :] + waiting[left, None] * delays).min(2)
        alone = least[:, 0].copy()
        first, second, third = _shares(len(stays))
        return int((alone[first] + alone[second] + alone[third]).min())

    def losses(self, orders: np.ndarray) -> np.ndarray:
        """Each row has the numbers of the repairs, with -1 where the next person's round begins."""
        stays, places, losses = np.array([*self.repairs, (0, 0, 0)]).T
        before = np.pad(places[orders[:, :-1]], ((0, 0), (1, 0)))
        clock = (np.array(self.minutes)[before, places[orders]] + stays[orders]).cumsum(1)
        began = np.maximum.accumulate(clock * (orders < 0), axis=1)
        return np.asarray(((clock - began) * losses[orders]).sum(1))


@cache
def _shares(count: int) -> np.ndarray:
    """Return the three people's sets for each way to share. The first person has the first job."""
    shares = np.array([[1], [0], [0]])
    for job in range(1, count):
        shares = np.hstack([shares + (person[:, None] << job) for person in np.eye(3, dtype=int)])
    return shares
