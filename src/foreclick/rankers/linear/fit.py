"""Fitting a head. Every head is tuned on the same grid, so that a comparison of two is fair."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Literal, get_args

import numpy as np
from numpy.typing import NDArray

from foreclick.core.progress import progress
from foreclick.rankers.linear import Head
from foreclick.rankers.linear.features import Features, Keys

Objective = Literal["listwise", "pairwise"]
Example = Sequence[Features]  # The chosen candidate's, then those of at least one other.
Numbers = NDArray[np.float64]
_Loss = Callable[[Numbers, NDArray[np.intp]], tuple[float, Numbers]]

_PENALTIES = (10.0, 3.0, 1.0, 0.3)  # Strongest first: each fit starts from the one before.
_UNTUNED_PENALTY = 3.0
_MOST_ITERATIONS = 60


@dataclass(frozen=True)
class Tuning:
    """The setting of the small ranker that did best on validation.

    Attributes:
        objective: "listwise" or "pairwise".
        penalty: The strength of the L2 penalty.
        validation: Its best-of-N accuracy on validation, or None if no goal fell there.
    """

    objective: Objective
    penalty: float
    validation: float | None


def fit_head(
    train: Sequence[Example], validation: Sequence[Example], objective: Objective | None = None
) -> tuple[Head, Tuning]:
    """Fit a head for each setting, and return the best. Without an `objective`, validation chooses it too."""
    objectives: tuple[Objective, ...] = (objective,) if objective else get_args(Objective)
    grid = list(product(_PENALTIES, objectives)) if validation else [(_UNTUNED_PENALTY, objectives[0])]
    keys = _repeated_keys(train)
    table, held_out = _FeatureMatrix(train, keys), _FeatureMatrix(validation, keys) if validation else None
    weights, fits = np.zeros(len(keys)), []
    for penalty, each in progress(grid, "Tuning the ranker"):
        weights = table.fit(_LOSSES[each], penalty, weights)
        accuracy = held_out.best_of_n(weights) if held_out else None
        fits.append((Head(keys, weights.astype(np.float32)), Tuning(each, penalty, accuracy)))
    return max(fits, key=lambda fit: fit[1].validation or 0)


def _repeated_keys(examples: Sequence[Example]) -> Keys:
    """Most crosses occur once, and can teach nothing."""
    every = np.concatenate([row.keys for each in examples for row in each])
    keys, counts = np.unique(every, return_counts=True)
    repeated: Keys = keys[counts > 1]
    return repeated


class _FeatureMatrix:
    """A row for each candidate. `_starts` has the row of each example's chosen one."""

    def __init__(self, examples: Sequence[Example], keys: Keys) -> None:
        from scipy.sparse import csr_array  # SciPy is slow to import, and only training needs it.

        rows = [row for each in examples for row in each]
        self._starts = np.cumsum([0, *map(len, examples[:-1])])
        self._offsets = np.array([row.offset for row in rows])
        found = np.concatenate([row.keys for row in rows])
        known = np.isin(found, keys)
        ends = np.cumsum(known)[np.cumsum([len(row.keys) for row in rows]) - 1]
        values = np.concatenate([row.values for row in rows])[known]
        columns = np.searchsorted(keys, found[known])
        self._matrix = csr_array((values.astype(float), columns, np.r_[0, ends]), (len(rows), len(keys)))

    def fit(self, loss: _Loss, penalty: float, start: Numbers) -> Numbers:
        from scipy.optimize import minimize

        # Common features are far stiffer than rare ones. Evening that out saves most of the iterations.
        scale = 1 / np.sqrt(penalty + self._matrix.power(2).sum(axis=0) / 20)

        def cost(scaled: Numbers) -> tuple[float, Numbers]:
            weights = scaled * scale
            value, slopes = loss(self._matrix @ weights + self._offsets, self._starts)
            gradient = (slopes @ self._matrix + penalty * weights) * scale
            return value + penalty * weights @ weights / 2, gradient

        if not len(start):
            return start
        options = {"maxiter": _MOST_ITERATIONS, "maxcor": 5, "ftol": 1e-4}
        best: Numbers = minimize(cost, start / scale, jac=True, method="L-BFGS-B", options=options).x * scale
        return best

    def best_of_n(self, weights: Numbers) -> float:
        scores = self._matrix @ weights + self._offsets
        chosen = scores[self._starts]
        scores[self._starts] = -np.inf
        return float(np.mean(chosen > np.maximum.reduceat(scores, self._starts)))


def _listwise(scores: Numbers, starts: NDArray[np.intp]) -> tuple[float, Numbers]:
    """The chosen candidate's negative log softmax, and its slope by each score."""
    totals = np.logaddexp.reduceat(scores, starts)
    slopes = np.exp(scores - np.repeat(totals, np.diff(starts, append=len(scores))))
    slopes[starts] -= 1
    return float(np.sum(totals - scores[starts])), slopes


def _pairwise(scores: Numbers, starts: NDArray[np.intp]) -> tuple[float, Numbers]:
    """Bradley-Terry, over the chosen candidate and each of the others."""
    from scipy.special import expit

    deficits = scores - np.repeat(scores[starts], np.diff(starts, append=len(scores)))
    deficits[starts] = -np.inf
    slopes = expit(deficits)
    slopes[starts] = -np.add.reduceat(slopes, starts)
    return float(np.sum(np.logaddexp(0, deficits))), slopes


_LOSSES: dict[Objective, _Loss] = {"listwise": _listwise, "pairwise": _pairwise}
