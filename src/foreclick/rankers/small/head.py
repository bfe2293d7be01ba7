"""One set of weights, and the score that it gives."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from foreclick.rankers.small.features import Features, Keys


@dataclass(frozen=True)
class Head:
    """`keys` are sorted. A feature that is not among them weighs nothing."""

    keys: Keys
    weights: NDArray[np.float32]

    def score(self, features: Features) -> float:
        if not len(self.keys):
            return features.offset
        at = np.searchsorted(self.keys, features.keys).clip(max=len(self.keys) - 1)
        known = self.keys[at] == features.keys
        return features.offset + float(np.sum(self.weights[at][known] * features.values[known], dtype=float))
