"""Whether two addresses are the same page of two records, and how one record's addresses become another's."""

import re
from collections.abc import Mapping
from typing import NamedTuple, Self

from foreclick.mirror.markers import MARKER
from foreclick.sites.mirror.addresses import (
    address_of,
    join_query,
    joined_at,
    pairs_of,
    path_of,
    route_pairs,
    shape_of,
    without_asides,
)

_COLLECTION = re.compile(r"[a-z_-]+[^su]s")
_SHORTEST_RANDOM_ID = 8


def place_of(url: str) -> str:
    """Return a link's address, with its fragment where a script takes that for a route."""
    address, fragment = address_of(url) if url.startswith("/") else "", url.partition("#")[2]
    return f"{address}#{fragment}" if address and fragment.startswith(("/", "!")) else address


def parts_of(place: str) -> dict[str, str]:
    """Name each part by where it stands: "/2" in the path, "?id" in the query, and "#1" in a route."""
    address, _, route = place.partition("#")
    steps = {f"/{at}": step for at, step in enumerate(path_of(address).split("/")) if step}
    steps |= {f"#{at}": step for at, step in enumerate(route.split("/")) if step}
    return steps | {f"?{key}": value for key, value in pairs_of(without_asides(address))}


def _parts_as_in(model: str, place: str) -> dict[str, str]:
    """Where `model` has a made-up name, `place` may have one with slashes."""
    ours, theirs = (path_of(each.partition("#")[0]).split("/") for each in (model, place))
    at = next((at for at, each in enumerate(ours) if MARKER.search(each)), 0)
    if not at or len(theirs) <= len(ours) or any(map(str.isdecimal, theirs)):
        return parts_of(place)
    steps = {f"/{at}": step for at, step in enumerate(joined_at(theirs, at, len(ours))) if step}
    return steps | {key: part for key, part in parts_of(place).items() if key[0] != "/"}


def is_same(place: str, other: str) -> bool:
    return bool(place and other) and parts_of(place) == parts_of(other)


def is_alike(model: str, place: str) -> bool:
    """Whether `place` is `model` with another record's ids in the place of its numbers and markers."""
    ours, theirs = parts_of(model), _parts_as_in(model, place)
    routes = {f"?{key}" for each in (model, place) for key, _ in route_pairs(each.partition("#")[0])}
    if not (model and place) or any(key in routes or key[0] != "?" for key in ours.keys() ^ theirs.keys()):
        return False
    shared = (ours.keys() & theirs.keys()) - (holders_in(model) & holders_in(place))
    return all(_may_stand_for(ours[key], theirs[key]) for key in shared)


def holders_in(place: str) -> set[str]:
    """Return the parts that name what holds a collection, as the first two of "/ann/tools/issues/5" do."""
    steps = path_of(place.partition("#")[0]).split("/")
    last = max((at for at, each in enumerate(steps) if _COLLECTION.fullmatch(each)), default=0)
    # A word before a number is that number's collection.
    return {f"/{at}" for at in range(1, last) if not steps[at + 1].isdecimal()}


def _may_stand_for(part: str, other: str) -> bool:
    if part == other or MARKER.search(part):
        return True
    is_random = len(part) == len(other) >= _SHORTEST_RANDOM_ID and not (part.islower() or other.islower())
    return is_random or "*" in shape_of(f"/{part}") == shape_of(f"/{other}")


class Swap(NamedTuple):
    """Turns the addresses of one record into those of another. `parts` is by position and old value."""

    parts: Mapping[tuple[str, str], str] = {}

    @classmethod
    def between(cls, old: str, new: str) -> Self:
        ours, theirs = parts_of(old), _parts_as_in(old, new)
        return cls({(key, part): theirs[key] for key, part in ours.items() if theirs.get(key, part) != part})

    def __call__(self, place: str) -> str:
        if not self.parts:
            return place
        address, mark, route = place.partition("#")
        path = "/".join(self._part(f"/{at}", e) for at, e in enumerate(path_of(address).split("/")))
        route = "/".join(self._part(f"#{at}", each) for at, each in enumerate(route.split("/")))
        return join_query(path, [(k, self._part(f"?{k}", v)) for k, v in pairs_of(address)]) + mark + route

    def _part(self, key: str, part: str) -> str:
        """An id may stand elsewhere in the address of a form, or without its slug."""
        if (key, part) in self.parts:
            return self.parts[key, part]
        for (_, old), new in self.parts.items():
            if part == old:
                return new
            olds, news = (re.findall(r"\d+", each) for each in (old, new))
            if [part] == olds[-1:] and news:
                return str(news[-1])
        return part
