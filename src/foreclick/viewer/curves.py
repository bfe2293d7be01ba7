"""A training curve as lines to draw, in a box of 100 by 100."""

from collections.abc import Iterator, Sequence
from math import ceil, isfinite
from statistics import fmean
from typing import NamedTuple

from foreclick.reports.keeping import Curve

_MOST_POINTS = 120
_MAIN = ("reward", "loss", "success")  # A stage is known by the first of these that it has.


class CurveLine(NamedTuple):
    stage: str
    measure: str
    points: str
    low: float
    high: float
    last: float
    steps: tuple[int, int]
    is_main: bool


def lines_of(curve: Curve) -> Iterator[CurveLine]:
    for stage, points in curve.stages.items():
        measures = dict.fromkeys(name for point in points for name in point if name != "step")
        main = next((name for name in _MAIN if name in measures), None)
        for name in sorted(measures, key=lambda each: each != main):
            if known := [
                (each["step"], each[name]) for each in points if name in each and isfinite(each[name])
            ]:
                yield _line(stage, name, known, name == main)


def _line(stage: str, measure: str, known: Sequence[tuple[float, float]], is_main: bool) -> CurveLine:
    """A long run is averaged in stretches."""
    stretch = ceil(len(known) / _MOST_POINTS)
    steps, values = (
        [fmean(each[at : at + stretch]) for at in range(0, len(each), stretch)]
        for each in zip(*known, strict=True)
    )
    places = zip(_spread(steps), _spread(values), strict=True)
    points = " ".join(f"{x:.1f},{100 - y:.1f}" for x, y in places)
    ends = int(known[0][0]), int(known[-1][0])
    margin = 0 if max(values) > min(values) else abs(values[0]) or 1  # A flat line is drawn in the middle.
    return CurveLine(
        stage, measure, points, min(values) - margin, max(values) + margin, known[-1][1], ends, is_main
    )


def _spread(values: list[float]) -> list[float]:
    low, high = min(values), max(values)
    return [100 * (each - low) / (high - low) if high > low else 50.0 for each in values]
