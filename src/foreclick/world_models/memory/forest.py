"""A random forest as plain arrays: it is stored without a pickle, and runs without scikit-learn."""

from dataclasses import dataclass, fields
from typing import Self

import numpy as np
from numpy.typing import NDArray

from foreclick.core.arrays import Arrays

_TREES = 40
_MOST_ROWS_A_TREE = 20_000


@dataclass(frozen=True)
class Forest:
    """The nodes of all trees, in one table. A leaf's children are itself."""

    roots: NDArray[np.int32]
    children: NDArray[np.int32]
    features: NDArray[np.int32]
    thresholds: NDArray[np.float64]
    values: NDArray[np.float32]

    @classmethod
    def fit(cls, rows: NDArray[np.float32], targets: NDArray[np.float32], seed: int) -> Self:
        from sklearn.ensemble import RandomForestRegressor

        forest = RandomForestRegressor(
            _TREES,
            max_depth=16,
            min_samples_leaf=8,
            max_features=0.25,
            max_samples=min(len(rows), _MOST_ROWS_A_TREE),
            random_state=seed,
            n_jobs=-1,
        )
        trees = [each.tree_ for each in forest.fit(rows, targets).estimators_]
        roots = np.cumsum([0, *(tree.node_count for tree in trees[:-1])])
        offsets = np.repeat(roots, [tree.node_count for tree in trees])[:, None]
        children = np.concatenate([np.c_[tree.children_left, tree.children_right] for tree in trees])
        return cls(
            roots.astype(np.int32),
            np.where(children < 0, np.arange(len(children))[:, None], children + offsets).astype(np.int32),
            np.concatenate([tree.feature.clip(0) for tree in trees]).astype(np.int32),
            np.concatenate([tree.threshold for tree in trees]),
            np.concatenate([tree.value[:, :, 0] for tree in trees]).astype(np.float32),
        )

    @classmethod
    def empty(cls) -> Self:
        """One leaf that says 0, for when there was nothing to learn from."""
        first = np.zeros(1, np.int32)
        return cls(first, np.zeros((1, 2), np.int32), first, np.zeros(1), np.zeros((1, 1), np.float32))

    def as_arrays(self, prefix: str) -> Arrays:
        return {f"{prefix}_{name}": array for name, array in vars(self).items()}

    @classmethod
    def from_arrays(cls, arrays: Arrays, prefix: str) -> Self:
        return cls(*(arrays[f"{prefix}_{field.name}"] for field in fields(cls)))

    def predict(self, rows: NDArray[np.float32]) -> NDArray[np.float32]:
        """One row of targets for each row of features."""
        nodes = np.tile(self.roots, (len(rows), 1))
        while True:
            goes_right = np.take_along_axis(rows, self.features[nodes], axis=1) > self.thresholds[nodes]
            lower = self.children[nodes, goes_right.astype(np.intp)]
            if np.array_equal(lower, nodes):
                means: NDArray[np.float32] = self.values[nodes].mean(axis=1)
                return means
            nodes = lower
