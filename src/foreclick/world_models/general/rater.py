"""The forests that rate a fact before it becomes a claim."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from foreclick.core.arrays import Arrays
from foreclick.core.forest import Forest, Numbers


@dataclass(frozen=True)
class Rater:
    """Two forests over a fact's features: whether it holds, and whether it tells its outcome from others."""

    truth: Forest
    match: Forest

    def log_odds(self, rows: Numbers) -> Numbers:
        """Two columns, for truth and for match."""
        return np.stack([self.truth.log_odds(rows), self.match.log_odds(rows)], axis=1)

    def as_arrays(self, prefix: str) -> Arrays:
        return self.truth.as_arrays(f"{prefix}_truth") | self.match.as_arrays(f"{prefix}_match")

    @classmethod
    def from_arrays(cls, arrays: Arrays, prefix: str) -> Self:
        return cls(*(Forest.from_arrays(arrays, f"{prefix}_{part}") for part in ("truth", "match")))
