"""The OpenStreetMap data that the map is made of."""

import json
import lzma
from functools import cache
from math import cos, radians
from pathlib import Path
from typing import NamedTuple

from pydantic import TypeAdapter

DATA = Path(__file__).with_name("data")
Tags = dict[str, str]

_METRES_NORTH = 111_195  # To a degree. A city is small enough to be flat.
_METRES_EAST = _METRES_NORTH * cos(radians(60.17))


class Point(NamedTuple):
    lat: float
    lon: float

    @property
    def metres(self) -> tuple[float, float]:
        """East and north."""
        return self.lon * _METRES_EAST, self.lat * _METRES_NORTH


class Feature(NamedTuple):
    tags: Tags
    point: Point


class Way(NamedTuple):
    tags: Tags
    points: list[Point]


class Area(NamedTuple):
    tags: Tags
    outlines: list[list[Point]]
    holes: list[list[Point]]


class Extract(NamedTuple):
    bounds: tuple[Point, Point]  # South-west and north-east.
    places: list[Feature]
    ways: list[Way]
    areas: list[Area]


@cache
def helsinki() -> Extract:
    parts = json.loads(lzma.decompress((DATA / "helsinki.json.xz").read_bytes()))
    return TypeAdapter(Extract).validate_python(parts)


def is_underground(tags: Tags) -> bool:
    return tags.get("tunnel") == "yes" or tags.get("layer", "").startswith("-")
