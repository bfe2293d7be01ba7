"""Estimates with 95% intervals. The values of one cluster, such as a goal, are resampled together."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Values = NDArray[np.float64]  # One for each question. NaN is unscored, or left out.
Clusters = NDArray[np.intp]

_RESAMPLES, _BATCH = 2000, 250


@dataclass(frozen=True)
class Estimate:
    """A figure with its 95% interval.

    Attributes:
        value: The figure.
        low, high: The ends of its interval. None where the data is too little for one.
        count: The questions or episodes behind it.
    """

    value: float
    low: float | None
    high: float | None
    count: int


def mean(values: Values, clusters: Clusters) -> Estimate | None:
    """Return the mean of the values that are not NaN, or None if there are none."""
    return ratio(values, np.ones_like(values), clusters)


def ratio(above: Values, below: Values, clusters: Clusters) -> Estimate | None:
    """The sum of `above` over the sum of `below`, or None where that is not above zero."""
    scored = ~np.isnan(above + below)
    if below[scored].sum() <= 0:
        return None
    members = np.unique(clusters[scored], return_inverse=True)[1]
    above, below = (np.bincount(members, values[scored]).astype(float) for values in (above, below))
    return Estimate(float(_quotient(above, below)), *_interval(above, below), int(scored.sum()))


def _interval(above: Values, below: Values) -> tuple[float | None, float | None]:
    if len(above) < 2:
        return None, None
    # Importing SciPy's bootstrap for this would double the time that a command takes to start.
    chance, count = np.random.default_rng(0), len(above)
    resamples = (chance.integers(count, size=(_BATCH, count)) for _ in range(_RESAMPLES // _BATCH))
    with np.errstate(all="ignore"):  # A resample may divide by 0.
        ends = np.quantile([_quotient(above[each], below[each]) for each in resamples], (0.025, 0.975))
    return (float(ends[0]), float(ends[1])) if np.isfinite(ends).all() else (None, None)


def _quotient(above: Values, below: Values) -> Values:
    quotient: Values = above.sum(-1) / below.sum(-1)
    return quotient
