"""The OpenStreetMap data that the map is made of."""

import json
import lzma
import re
from functools import cache
from math import cos, radians
from pathlib import Path
from typing import NamedTuple

from pydantic import TypeAdapter

DATA = Path(__file__).with_name("data")
Tags = dict[str, str]

_METRES_NORTH = 111_195  # To a degree. A city is small enough to be flat.
_METRES_EAST = _METRES_NORTH * cos(radians(60.17))
DAYS = ("Monday", "Tuesday", "Wednesday", "Thursday", "Friday", "Saturday", "Sunday")
CLOSED = "Closed"

_SHORT = [day[:2] for day in DAYS]
_DAY = f"(?:{'|'.join(_SHORT)})"
_RULE = re.compile(rf"({_DAY}(?:(?:-|, ?){_DAY})*) (?:(\d\d:\d\d-\d\d:\d\d)|off|closed)")
_BETWEEN_RULES = re.compile(r"(?:;|(?<=\d),) ?")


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


def week_of(notation: str) -> dict[str, str]:
    """Return each day's hours, from "Mo-Fr 10:00-18:00; Su off". Empty with seasons, holidays or breaks."""
    week = dict.fromkeys(DAYS, CLOSED)
    for text in _BETWEEN_RULES.split(notation.replace("24/7", "Mo-Su 00:00-24:00")):
        if not (rule := _RULE.fullmatch(text)):
            return {}
        for span in rule[1].split(","):
            week |= dict.fromkeys(_days(span.strip()), rule[2] or CLOSED)
    return week


def _days(span: str) -> list[str]:
    first, last = _SHORT.index(span[:2]), _SHORT.index(span[-2:])
    return [DAYS[(first + later) % 7] for later in range((last - first) % 7 + 1)]
