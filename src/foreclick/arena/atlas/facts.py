"""What the map's content says, for making cases."""

from collections.abc import Iterator
from math import dist
from sqlite3 import Row

from foreclick.arena.templates import Content
from foreclick.core.checks import Cell, Database, Exact, Rows
from foreclick.sites.atlas.extract import Point

DISTINCTIVE = "SELECT * FROM places JOIN distinctive USING (id)"
_CLEAR_LEAD_METRES = 15


def landmarks(content: Content) -> list[Row]:
    """Hotels and sights, between which all routes are known."""
    return content.shuffled("map", "SELECT * FROM places WHERE id IN (SELECT origin FROM trips)")


def stays_and_sights(content: Content) -> Iterator[tuple[Row, list[Row]]]:
    """Each hotel, with the sights that are more than a few steps from it in a fresh order."""
    places = landmarks(content)
    for hotel in (place for place in places if place["kind"] == "Hotel"):
        sights = [place for place in places if place["kind"] != "Hotel" and _metres(hotel, place) > 250]
        yield hotel, content.chance.sample(sights, len(sights))


def trip(content: Content, origin: Row, destination: Row, mode: str) -> Row:
    sql = "SELECT * FROM trips WHERE origin = ? AND destination = ? AND mode = ?"
    return content.rows("map", sql, origin["id"], destination["id"], mode)[0]


def clearly_nearest(content: Content, origin: Row, candidates: list[Row]) -> Row | None:
    """None if it is a close call, or if the winner's name could be taken for another's."""
    first, second, *_ = sorted(candidates, key=lambda place: _metres(origin, place))
    is_clear = _metres(origin, second) - _metres(origin, first) >= _CLEAR_LEAD_METRES
    return first if is_clear and content.rows("map", f"{DISTINCTIVE} WHERE id = ?", first["id"]) else None


def metres_answer(metres: int) -> Exact:
    return Exact(value=str(metres), also=(f"{metres} m", f"{metres / 1000:g} km"))


def saved_in(list_name: str, place: int, **more: Cell) -> Database:
    return Database(
        rows=Rows(table="saved", change="insert", where={"list": list_name, "place": place, **more})
    )


def removed_from(list_name: str, place: int) -> Database:
    return Database(rows=Rows(table="saved", change="delete", where={"list": list_name, "place": place}))


def _metres(first: Row, second: Row) -> float:
    return dist(*(Point(place["lat"], place["lon"]).metres for place in (first, second)))
