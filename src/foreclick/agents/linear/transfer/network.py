"""A network with one hidden layer that scores options, fitted so that the right ones get the most chance."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Self

import numpy as np
from numpy.typing import NDArray

from foreclick.agents.linear.chooser import softmax
from foreclick.core.arrays import Arrays

Numbers = NDArray[np.float32]

_HIDDEN, _BATCH, _EPOCHS, _MOST_UPDATES = 256, 16, 10, 2000
_RATE, _DECAY, _DROPPED = 0.001, 1.0, 0.1


@dataclass(frozen=True)
class OptionNetwork:
    first: Numbers
    bias: Numbers
    second: Numbers

    def scores(self, rows: Numbers) -> Numbers:
        scores: Numbers = np.maximum(rows @ self.first + self.bias, 0) @ self.second
        return scores

    @classmethod
    def fit(cls, choices: Sequence[tuple[Numbers, Sequence[int]]], seed: int) -> Self:
        """Fit with Adam on choices, each a row for every option and the positions of the right ones."""
        chance, width = np.random.default_rng(seed), choices[0][0].shape[1]
        shapes = ((width, _HIDDEN), (_HIDDEN,), (_HIDDEN,))
        network = cls(*(chance.normal(0, 0.05, each).astype(np.float32) for each in shapes))
        weights = list(vars(network).values())
        means, squares = ([np.zeros_like(each) for each in weights] for _ in range(2))
        updates = min(max(_EPOCHS * len(choices) // _BATCH, 200), _MOST_UPDATES)
        for update in range(updates):
            batch = [choices[at] for at in chance.integers(len(choices), size=_BATCH)]
            rate = _RATE * min((update + 1) / 100, 1 - update / updates)
            slopes = network._slopes(batch, chance)
            for weight, mean, square, slope in zip(weights, means, squares, slopes, strict=True):
                mean += 0.1 * (slope - mean)
                square += 0.01 * (slope**2 - square)
                weight -= rate * (mean / (np.sqrt(square) + 1e-6) + _DECAY * weight)
        return network

    def _slopes(
        self, batch: Sequence[tuple[Numbers, Sequence[int]]], chance: np.random.Generator
    ) -> tuple[Numbers, Numbers, Numbers]:
        """Each choice loses some of its measures, so that no score relies on one alone."""
        masks = (chance.random((len(batch), len(self.first))) > _DROPPED) / np.float32(1 - _DROPPED)
        rows = np.concatenate([own * mask for (own, _), mask in zip(batch, masks, strict=True)])
        hidden = np.maximum(rows @ self.first + self.bias, 0)
        scores, errors, start = hidden @ self.second, np.zeros(len(rows), np.float32), 0
        for own, right in batch:
            span, chosen = slice(start, start + len(own)), start + np.asarray(right)
            errors[span] = softmax(scores[span])
            errors[chosen] -= softmax(scores[chosen])
            start += len(own)
        felt = np.abs(errors) > 1e-3
        errors, hidden = errors[felt], hidden[felt]
        back = np.outer(errors, self.second) * (hidden > 0)
        return rows[felt].T @ back, back.sum(axis=0), errors @ hidden

    def as_arrays(self, prefix: str) -> Arrays:
        return {f"{prefix}_{name}": array for name, array in vars(self).items()}

    @classmethod
    def from_arrays(cls, arrays: Arrays, prefix: str) -> Self:
        return cls(*(arrays[f"{prefix}_{field.name}"] for field in fields(cls)))
