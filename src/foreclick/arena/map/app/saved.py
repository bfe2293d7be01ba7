"""The user's lists of places."""

import sqlite3
from typing import NamedTuple

from foreclick.arena.map.app.places import Place

COUNTED = {"lists": ("name", "description"), "saved": ("list", "place", "note")}
_SCHEMA = """
CREATE TABLE lists (id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT UNIQUE COLLATE NOCASE, description TEXT);
CREATE TABLE saved (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    list TEXT REFERENCES lists (name) ON UPDATE CASCADE ON DELETE CASCADE,
    place INTEGER REFERENCES places,
    note TEXT,
    UNIQUE (list, place)
);
"""


class Refusal(Exception):
    """Why a form was not saved, in words for the user."""


class PlaceList(NamedTuple):
    id: int
    name: str
    description: str
    size: int


class Entry(NamedTuple):
    id: int
    list_id: int
    list_name: str
    note: str
    place: Place


class Saved:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def create(self) -> None:
        self._db.executescript(_SCHEMA)

    def lists(self) -> dict[int, PlaceList]:
        sql = "SELECT *, (SELECT count(*) FROM saved WHERE list = name) FROM lists ORDER BY name"
        return {row[0]: PlaceList(*row) for row in self._db.execute(sql)}

    def entries(self) -> dict[int, Entry]:
        rows = self._db.execute(
            "SELECT saved.id, lists.id, list, note, places.* FROM saved JOIN lists ON lists.name = list "
            "JOIN places ON places.id = place ORDER BY places.name COLLATE NOCASE, place, list"
        )
        return {row[0]: Entry._make((*row[:4], Place(*row[4:]))) for row in rows}

    def write_list(self, name: str, description: str, replacing: PlaceList | None = None) -> int:
        if not name:
            raise Refusal("Give the list a name.")
        if any(
            each.name.casefold() == name.casefold() and each != replacing for each in self.lists().values()
        ):
            raise Refusal(f"You already have a list called {name}.")
        [(number,)] = self._db.execute(
            "INSERT INTO lists VALUES (?, ?, ?) ON CONFLICT (id) "
            "DO UPDATE SET name = excluded.name, description = excluded.description RETURNING id",
            (replacing and replacing.id, name, description),
        )
        return int(number)

    def delete_list(self, doomed: PlaceList) -> None:
        self._db.execute("DELETE FROM lists WHERE id = ?", (doomed.id,))

    def add(self, place: Place, list_name: str, note: str, replacing: Entry | None = None) -> None:
        """An edit is a removal and an addition, so both ways to move a place leave the same changes."""
        if list_name not in (each.name for each in self.lists().values()):
            raise Refusal("Choose a list.")
        others = (each for each in self.entries().values() if each != replacing)
        if any((each.place, each.list_name) == (place, list_name) for each in others):
            raise Refusal(f"{place.name} is already in {list_name}.")
        if replacing:
            self.remove(replacing)
        self._db.execute("INSERT INTO saved VALUES (NULL, ?, ?, ?)", (list_name, place.id, note))

    def remove(self, entry: Entry) -> None:
        self._db.execute("DELETE FROM saved WHERE id = ?", (entry.id,))
