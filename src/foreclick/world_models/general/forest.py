"""Boosted trees as plain arrays: they are stored without a pickle, and run without scikit-learn."""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np
from numpy.typing import NDArray

from foreclick.core.arrays import Arrays
from foreclick.world_models.general.network import Numbers

_DEPTH, _LEAVES, _ROWS_A_LEAF = 7, 31, 60
_TOTAL_RATE = 18.0  # The number of trees times the rate at which each learns.


@dataclass(frozen=True)
class Forest:
    """The nodes of all trees, in one table. A leaf's children are itself."""

    roots: NDArray[np.int32]
    children: NDArray[np.int32]
    features: NDArray[np.int32]
    thresholds: NDArray[np.float64]
    values: Numbers

    @classmethod
    def fit(
        cls, rows: Numbers, holds: NDArray[np.bool_], weights: Numbers | None, trees: int, seed: int
    ) -> Self:
        """Fit the log-odds that a row holds. Some rows must hold, and some must not."""
        from sklearn.ensemble import HistGradientBoostingClassifier

        boosted = HistGradientBoostingClassifier(
            learning_rate=min(_TOTAL_RATE / trees, 0.2),
            max_iter=trees,
            max_depth=_DEPTH,
            max_leaf_nodes=_LEAVES,
            min_samples_leaf=_ROWS_A_LEAF,
            max_features=0.3,
            max_bins=63,
            l2_regularization=10,
            early_stopping=False,
            random_state=seed,
        ).fit(rows, holds, sample_weight=weights)
        tables = [tree.nodes for [tree] in boosted._predictors]
        nodes, sizes = np.concatenate(tables), list(map(len, tables))
        roots = np.cumsum([0, *sizes[:-1]])
        lower = np.c_[nodes["left"], nodes["right"]] + np.repeat(roots, sizes)[:, None]
        return cls(
            roots.astype(np.int32),
            np.where(nodes["is_leaf"][:, None], np.arange(len(nodes))[:, None], lower).astype(np.int32),
            nodes["feature_idx"].astype(np.int32),
            nodes["num_threshold"].copy(),
            (nodes["value"] + boosted._baseline_prediction.item() / trees).astype(np.float32),
        )

    def as_arrays(self, prefix: str) -> Arrays:
        return {f"{prefix}_{name}": array for name, array in vars(self).items()}

    @classmethod
    def from_arrays(cls, arrays: Arrays, prefix: str) -> Self:
        return cls(*(arrays[f"{prefix}_{field.name}"] for field in fields(cls)))

    def log_odds(self, rows: Numbers) -> Numbers:
        nodes, starts = np.tile(self.roots, (len(rows), 1)), np.arange(len(rows))[:, None] * rows.shape[1]
        for _ in range(_DEPTH):
            goes_right = rows.take(starts + self.features.take(nodes)) > self.thresholds.take(nodes)
            nodes = self.children.take(2 * nodes + goes_right)
        sums: Numbers = self.values.take(nodes).sum(axis=1)
        return sums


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
