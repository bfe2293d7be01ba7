"""Scoring options by measures that mean the same for any goal, and by how often their like was taken."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from foreclick.agents.linear.chooser import softmax
from foreclick.agents.linear.transfer.network import Numbers, OptionNetwork
from foreclick.core.arrays import Arrays

_SLOTS = 1 << 20
_SHARES = (0.45, 0.3, 0.25)  # Of examples rated by other kinds of task, by other sites, and by nothing.
_UNRATED = 0.35

Counts = NDArray[np.float32]  # Two rows, by slot: how often it was on offer, and how often taken.


class OptionTable(NamedTuple):
    """A row of `measures` for each option. Each of `slots` belongs to a cell: an option's family of keys."""

    measures: Numbers
    slots: NDArray[np.int32]
    cells: NDArray[np.int32]
    families: int

    @classmethod
    def of(cls, described: Sequence[tuple[Sequence[float], Sequence[Iterable[str]]]]) -> Self:
        families = len(described[0][1])
        keyed = [
            (crc32(key.encode(errors="replace"), family) % _SLOTS, at * families + family)
            for at, (_, keys) in enumerate(described)
            for family, own in enumerate(keys)
            for key in own
        ]
        slots, cells = np.array(keyed, np.int32).reshape(-1, 2).T
        return cls(np.array([row for row, _ in described], np.float16), slots, cells, families)

    def rows(self, counts: Counts | None) -> Numbers:
        """The measures and, for each family, the most that a key was taken, and was passed over."""
        offered, taken = np.zeros((2, len(self.slots))) if counts is None else counts[:, self.slots].clip(0)
        rates, passed = np.zeros((2, len(self.measures) * self.families), np.float32)
        np.maximum.at(rates, self.cells, np.sqrt(taken / (offered + 0.5)))
        np.maximum.at(passed, self.cells, np.log1p(offered / (1 + 20 * taken)) / 4)
        shape, measures = (-1, self.families), self.measures.astype(np.float32)
        squashed = np.sign(measures) * np.log1p(np.abs(measures))
        return np.hstack([squashed, rates.reshape(shape), passed.reshape(shape)])


class ScorerExample(NamedTuple):
    """One choice. `kind` is shared by the episodes of one kind of task.

    Where an option was seen to fail, all the others count as `right`, and none `was_taken`.
    """

    options: OptionTable
    right: list[int]
    was_taken: bool
    site: str
    kind: str
    episode: str


@dataclass(frozen=True)
class Scorer:
    counts: Counts
    network: OptionNetwork

    def chances(self, options: OptionTable) -> NDArray[np.float64]:
        """A new goal may need just the control that was always passed over, so rates decide only a part."""
        rated, unrated = (softmax(self.network.scores(options.rows(each))) for each in (self.counts, None))
        return (1 - _UNRATED) * rated + _UNRATED * unrated

    @classmethod
    def fit(cls, examples: Sequence[ScorerExample], seed: int) -> Self | None:
        """Each example is rated without its own kind of task or site, as a new one will be.

        Returns None if the examples hold no choice.
        """
        if not any(each.was_taken and len(each.right) < len(each.options.measures) for each in examples):
            return None
        episodes = Counter(
            kind for kind, _ in {(each.kind, each.episode) for each in examples if each.was_taken}
        )
        by_site: dict[str, dict[str, list[ScorerExample]]] = defaultdict(lambda: defaultdict(list))
        for each in examples:
            by_site[each.site][each.kind].append(each)
        total, chance, parts = _count(examples, episodes), np.random.default_rng(seed), []
        for kinds in by_site.values():
            elsewhere = total - _count([each for own in kinds.values() for each in own], episodes)
            for own in kinds.values():
                others = total - _count(own, episodes)
                for each in own:
                    rows = each.options.rows((others, elsewhere, None)[chance.choice(3, p=_SHARES)])
                    parts.append((rows, each.right))
        return cls(total, OptionNetwork.fit(parts, seed))

    def as_arrays(self, prefix: str) -> Arrays:
        return {f"{prefix}_counts": self.counts, **self.network.as_arrays(prefix)}

    @classmethod
    def from_arrays(cls, arrays: Arrays, prefix: str) -> Self | None:
        if f"{prefix}_counts" not in arrays:
            return None
        return cls(arrays[f"{prefix}_counts"], OptionNetwork.from_arrays(arrays, prefix))


def _count(examples: Iterable[ScorerExample], episodes: Counter[str]) -> Counts:
    """A kind of task counts once, however many episodes it has."""
    counts = np.zeros((2, _SLOTS), np.float32)
    for options, right, was_taken, _, kind, _ in examples:
        if was_taken:
            counts[0, options.slots] += 1 / episodes[kind]
            counts[1, options.slots[np.isin(options.cells // options.families, right)]] += 1 / episodes[kind]
    return counts
