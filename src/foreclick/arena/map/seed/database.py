"""The first state of the map's database."""

import sqlite3
import tomllib
from random import Random

from foreclick.arena.map.app.places import Place, Places
from foreclick.arena.map.app.routes import MODES, Network
from foreclick.arena.map.app.saved import Saved
from foreclick.arena.map.seed.extract import DATA, Extract, week_of
from foreclick.arena.map.seed.outings import plan_outings

_LANDMARK_KINDS = ("Hotel", "Museum", "Theatre", "Cinema", "Library", "Place of worship")
_FOR_TASKS = """
CREATE TABLE distinctive (id INTEGER PRIMARY KEY);
CREATE TABLE trips (origin, destination, mode, metres, minutes, PRIMARY KEY (origin, destination, mode))
WITHOUT ROWID;
"""


def seed(db: sqlite3.Connection, extract: Extract) -> None:
    """No page reads `distinctive` or `trips`. They tell tasks which names are safe to use, and the routes."""
    places = Places(db)
    places.create(extract.places)
    distinctive = _distinctive(places.search(""))
    _save_some(Saved(db), distinctive)
    plan_outings(db, distinctive)
    db.executescript(_FOR_TASKS)
    db.executemany("INSERT INTO distinctive VALUES (?)", [(place.id,) for place in distinctive])
    _record_trips(db, extract, [place for place in distinctive if place.kind in _LANDMARK_KINDS])


def _distinctive(places: list[Place]) -> list[Place]:
    """Those whose name is part of no other's."""
    names = "\n".join(place.name for place in places).casefold()
    return [place for place in places if names.count(place.name.casefold()) == 1]


def _save_some(saved: Saved, places: list[Place]) -> None:
    chance = Random(0)
    saved.create()
    for each in tomllib.loads((DATA / "lists.toml").read_text(encoding="utf-8"))["lists"]:
        saved.write_list(each["name"], each["description"])
        fitting = [place for place in places if place.kind in each["kinds"]]
        with_hours = [place for place in fitting if week_of(place.hours)]
        chosen = chance.sample(
            with_hours if len(with_hours) >= len(each["notes"]) else fitting, len(each["notes"])
        )
        for place, note in zip(chosen, each["notes"], strict=True):
            saved.add(place, each["name"], note)


def _record_trips(db: sqlite3.Connection, extract: Extract, landmarks: list[Place]) -> None:
    points = [place.point for place in landmarks]
    for mode in MODES:
        network = Network(extract.ways, mode)
        trips = (
            (origin.id, destination.id, mode, route.metres, route.minutes)
            for origin in landmarks
            for destination, route in zip(landmarks, network.routes(origin.point, points), strict=True)
        )
        db.executemany("INSERT INTO trips VALUES (?, ?, ?, ?, ?)", trips)
