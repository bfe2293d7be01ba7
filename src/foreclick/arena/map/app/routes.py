"""The quickest route, and its directions. One-way streets and access rules count; banned turns do not."""

from collections.abc import Callable, Iterator, Sequence
from itertools import groupby, pairwise
from math import atan2, degrees, dist
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components, dijkstra
from scipy.spatial import KDTree

from foreclick.arena.map.seed.extract import Point, Tags, Way, is_underground

Speeds = tuple[float, float]  # In km/h, along a way and against it. 0 is no entry.

_STREETS = {"primary", "primary_link", "secondary", "tertiary", "tertiary_link", "unclassified"}
_STREETS |= {"residential", "service"}
_COMPASS = ("north", "northeast", "east", "southeast", "south", "southwest", "west", "northwest")
_BESIDE_METRES, _SHORTEST_METRES, _SIGHT_METRES, _SAMPLE_METRES = 20, 30, 25, 8
_WALKING, _PUSHING, _ON_STEPS, _CYCLING = 4.8, 4.0, 2.4, 15.0
_SHARE_OF_THE_LIMIT = 0.6  # Lights and traffic take the rest.


class Edge(NamedTuple):
    start: Point
    end: Point
    name: str
    metres: float
    seconds: float


class Route(NamedTuple):
    edges: list[Edge]

    @property
    def metres(self) -> int:
        return int(round(sum(edge.metres for edge in self.edges), -1))

    @property
    def minutes(self) -> int:
        return max(1, round(sum(edge.seconds for edge in self.edges) / 60))

    @property
    def points(self) -> list[Point]:
        return [edge.start for edge in self.edges[:1]] + [edge.end for edge in self.edges]


def _on_foot(tags: Tags) -> Speeds:
    speed = _ON_STEPS if tags["highway"] == "steps" else _WALKING
    return (speed, speed) if _admits(tags, "foot") else (0, 0)


def _by_bike(tags: Tags) -> Speeds:
    pushing = min(_PUSHING, _on_foot(tags)[0])
    is_for_bikes = tags["highway"] in _STREETS | {"cycleway", "path"} or "bicycle" in tags
    if not (is_for_bikes and _admits(tags, "bicycle", "vehicle")) or tags["highway"] == "steps":
        return pushing, pushing
    return _CYCLING, pushing if _is_one_way(tags) and tags.get("oneway:bicycle") != "no" else _CYCLING


def _by_car(tags: Tags) -> Speeds:
    if tags["highway"] not in _STREETS or not _admits(tags, "motorcar", "motor_vehicle", "vehicle"):
        return 0, 0
    speed = _SHARE_OF_THE_LIMIT * int(tags.get("maxspeed", 10 if tags["highway"] == "service" else 30))
    return speed, 0 if _is_one_way(tags) else speed


def _admits(tags: Tags, *keys: str) -> bool:
    """The most specific key comes first, and decides."""
    rule = next((tags[key] for key in (*keys, "access") if key in tags), "yes")
    return rule not in ("no", "private", "use_sidepath") and tags["highway"] != "construction"


def _is_one_way(tags: Tags) -> bool:
    return tags.get("oneway") == "yes" or tags.get("junction") == "roundabout"


MODES: dict[str, Callable[[Tags], Speeds]] = {"foot": _on_foot, "bike": _by_bike, "car": _by_car}


class Network:
    """The roads for one mode. A route joins them at the nearest point above ground that reaches the rest."""

    def __init__(self, ways: Sequence[Way], mode: str) -> None:
        roads = [way for way in ways if "highway" in way.tags]
        edges = sorted(_edges(roads, MODES[mode]), key=lambda edge: -edge.seconds)
        points = sorted({point for edge in edges for point in (edge.start, edge.end)})
        number = {point: index for index, point in enumerate(points)}
        self._edges = {(number[edge.start], number[edge.end]): edge for edge in edges}  # The quickest stays.
        seconds = [edge.seconds for edge in self._edges.values()]
        self._graph = csr_array((seconds, np.array([*self._edges], np.int32).T), shape=(len(points),) * 2)
        _, parts = connected_components(self._graph, connection="strong")
        outdoors = {point for way in roads if not is_underground(way.tags) for point in way.points}
        main = np.flatnonzero(parts == np.bincount(parts).argmax())
        self._entrances = [int(index) for index in main if points[index] in outdoors]
        self._nearby = KDTree([points[index].metres for index in self._entrances])

    def routes(self, origin: Point, destinations: Sequence[Point]) -> Iterator[Route]:
        first = self._entrance(origin)
        previous = dijkstra(self._graph, indices=first, return_predecessors=True)[1].tolist()
        for destination in destinations:
            path = [self._entrance(destination)]
            while path[-1] != first:
                path.append(previous[path[-1]])
            yield Route([self._edges[pair] for pair in pairwise(reversed(path))])

    def _entrance(self, point: Point) -> int:
        return self._entrances[int(self._nearby.query(point.metres)[1])]


def _edges(roads: Sequence[Way], speeds_on: Callable[[Tags], Speeds]) -> Iterator[Edge]:
    for tags, points in roads:
        for speed, direction in zip(speeds_on(tags), (points, points[::-1]), strict=True):
            for start, end in pairwise(direction):
                if speed and (metres := dist(start.metres, end.metres)):
                    yield Edge(start, end, tags.get("name", ""), metres, 3.6 * metres / speed)


class Turn(NamedTuple):
    instruction: str
    metres: int


class Stretch(NamedTuple):
    street: str
    edges: list[Edge]


class Guide:
    """Puts a route into words. Pavements have no names, so they take that of the street beside them."""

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
