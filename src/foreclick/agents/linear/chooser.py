"""Choosing among options: a weight for each pair of an option's trait and a fact of the situation."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

_BITS = 22
_MIXER = np.uint32(2654435761)
_EPOCHS = 8
_RATE = 0.02
_KEPT = 0.6
_WITHOUT_WORDING = 0.2
_NEGLIGIBLE = 0.003

Hashes = NDArray[np.uint32]


class Choice(NamedTuple):
    """The traits of all options, one after another. `particular` marks facts that need a known wording."""

    situation: Hashes
    particular: NDArray[np.bool_]
    traits: Hashes
    owners: NDArray[np.int32]

    @classmethod
    def of(cls, situation: Sequence[str], options: Sequence[Sequence[str]]) -> Self:
        owners = np.repeat(np.arange(len(options), dtype=np.int32), [len(each) for each in options])
        particular = np.array([each.startswith("kind") for each in situation])
        return cls(_hashes(situation), particular, _hashes([t for each in options for t in each]), owners)


class ChoiceExample(NamedTuple):
    choice: Choice
    right: list[int]


@dataclass(frozen=True)
class Chooser:
    weights: NDArray[np.float32]

    def chances(self, choice: Choice) -> NDArray[np.float64]:
        distinct, spread = np.unique(choice.traits, return_inverse=True)
        worth = self.weights[_slots(distinct, choice.situation)].sum(axis=1) * _KEPT
        return softmax(np.bincount(choice.owners, worth[spread]))

    @classmethod
    def fit(cls, examples: Sequence[ChoiceExample], seed: int, start: Self | None = None) -> Self:
        """Each step sees part of the situation, so that no weight relies on a fact that may be missing."""
        chance = np.random.default_rng(seed)
        weights = start.weights.copy() if start else np.zeros(1 << _BITS, np.float32)
        folded = [np.unique(each.choice.traits, return_inverse=True) for each in examples]
        for epoch in range(_EPOCHS):
            rate = _RATE * (1 - epoch / _EPOCHS)
            for at in chance.permutation(len(examples)):
                (choice, right), (distinct, spread) = examples[at], folded[at]
                kept = chance.random(len(choice.situation)) < _KEPT
                if chance.random() < _WITHOUT_WORDING:
                    kept &= ~choice.particular
                slots = _slots(distinct, choice.situation[kept])
                scores = np.bincount(choice.owners, weights[slots].sum(axis=1)[spread])
                errors = -softmax(scores)
                errors[right] += softmax(scores[right])
                pulls = np.bincount(spread, errors[choice.owners])
                felt = np.abs(pulls) > _NEGLIGIBLE
                weights[slots[felt]] += rate * pulls[felt, None]
        return cls(weights)


def _hashes(texts: Sequence[str]) -> Hashes:
    return np.array([crc32(text.encode(errors="replace")) for text in texts], np.uint32)


def _slots(traits: Hashes, situation: Hashes) -> Hashes:
    slots = ((traits * _MIXER)[:, None] ^ situation) * _MIXER >> (32 - _BITS)
    return slots.astype(np.uint32, copy=False)


def softmax(scores: NDArray[np.number]) -> NDArray[np.float64]:
    odds = np.exp(scores - scores.max(), dtype=np.float64)
    chances: NDArray[np.float64] = odds / odds.sum()
    return chances
