"""A route in words."""

from collections.abc import Sequence
from itertools import groupby, pairwise
from math import atan2, degrees, dist
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from foreclick.sites.atlas.extract import Point, Way, is_underground
from foreclick.sites.atlas.roads import Edge, Route

_COMPASS = ("north", "northeast", "east", "southeast", "south", "southwest", "west", "northwest")
_BESIDE_METRES, _SHORTEST_METRES, _SIGHT_METRES, _SAMPLE_METRES = 20, 30, 25, 8


class Turn(NamedTuple):
    instruction: str
    metres: int


class Stretch(NamedTuple):
    street: str
    edges: list[Edge]


class Guide:
    """Pavements have no names, so they take that of the street beside them."""

    def __init__(self, ways: Sequence[Way]) -> None:
        samples = [
            (way.tags["name"], spot)
            for way in ways
            if {"name", "highway"} <= set(way.tags) and not is_underground(way.tags)
            for start, end in pairwise(point.metres for point in way.points)
            for spot in np.linspace(start, end, 2 + int(dist(start, end) / _SAMPLE_METRES))
        ]
        self._names = [name for name, _ in samples]
        self._nearby = KDTree([spot for _, spot in samples])

    def turns(self, route: Route) -> list[Turn]:
        stretches = self._stretches(route.edges)
        return [
            Turn(_instruction(before, stretch), Route(stretch.edges).metres)
            for before, stretch in zip([None, *stretches], stretches, strict=False)
        ]

    def _stretches(self, edges: list[Edge]) -> list[Stretch]:
        """A crossing is too short to mention, and counts towards what came before it."""
        runs = _merged([Stretch(edge.name or self._street_beside(edge), [edge]) for edge in edges])
        long = [run for run in runs if Route(run.edges).metres >= _SHORTEST_METRES]
        street, renamed = long[0].street if long else "", []
        for run in runs:
            street = run.street if run in long else street
            renamed.append(Stretch(street, run.edges))
        return _merged(renamed)

    def _street_beside(self, edge: Edge) -> str:
        metres, index = self._nearby.query(np.mean([edge.start.metres, edge.end.metres], axis=0))
        return self._names[int(index)] if metres <= _BESIDE_METRES else ""


def _merged(stretches: list[Stretch]) -> list[Stretch]:
    runs = groupby(stretches, lambda stretch: stretch.street)
    return [Stretch(street, [edge for each in run for edge in each.edges]) for street, run in runs]


def _instruction(before: Stretch | None, stretch: Stretch) -> str:
    street, heading = stretch.street or "an unnamed way", _bearing(Route(stretch.edges).points)
    if before is None:
        return f"Head {_COMPASS[round(heading / 45) % 8]} on {street}"
    angle = (heading - _bearing(Route(before.edges).points[::-1])) % 360 - 180
    if abs(angle) < 25:
        return f"Continue onto {street}"
    return f"{'Bear' if abs(angle) < 55 else 'Turn'} {'right' if angle > 0 else 'left'} onto {street}"


def _bearing(points: list[Point]) -> float:
    """In degrees from north, as seen from the first point."""
    start, *rest = (point.metres for point in points)
    ahead = next((each for each in rest if dist(start, each) >= _SIGHT_METRES), rest[-1])
    return degrees(atan2(ahead[0] - start[0], ahead[1] - start[1]))
