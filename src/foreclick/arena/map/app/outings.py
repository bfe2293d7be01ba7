"""Outings, which colleagues plan together, and what each of their buttons does.

As in shared boards and trip planners, buttons for one purpose differ in what else they do.
"""

import sqlite3
from collections.abc import Mapping
from typing import NamedTuple

from foreclick.arena.map.app.places import Place
from foreclick.arena.map.app.saved import Refusal, Saved

COUNTED = {
    "outings": ("name",),
    "members": ("outing", "person"),
    "stops": ("outing", "place", "note", "added_by"),
    "votes": ("outing", "place", "person"),
    "outbox": ("recipient", "subject"),
}
_SCHEMA = """
CREATE TABLE outings (id INTEGER PRIMARY KEY AUTOINCREMENT, name TEXT UNIQUE COLLATE NOCASE);
CREATE TABLE members (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    outing TEXT REFERENCES outings (name) ON DELETE CASCADE,
    person TEXT
);
CREATE TABLE stops (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    outing TEXT REFERENCES outings (name) ON DELETE CASCADE,
    place INTEGER REFERENCES places,
    note TEXT,
    added_by TEXT,
    UNIQUE (outing, place)
);
CREATE TABLE votes (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    outing TEXT,
    place INTEGER,
    person TEXT,
    FOREIGN KEY (outing, place) REFERENCES stops (outing, place) ON DELETE CASCADE
);
CREATE TABLE outbox (id INTEGER PRIMARY KEY AUTOINCREMENT, recipient TEXT, subject TEXT);
"""

_LEAVE = "DELETE FROM members WHERE outing = :outing AND person = :person"
_DROP_VOTES = "DELETE FROM votes WHERE outing = :outing AND person = :person"
MEMBER_ACTIONS = {
    "Remove": (_LEAVE, _DROP_VOTES, "DELETE FROM stops WHERE outing = :outing AND added_by = :person"),
    "Unshare": (_LEAVE,),
    "Uninvite": (_LEAVE, _DROP_VOTES),
    "Revoke access": (
        "DELETE FROM members WHERE person = :person",
        "DELETE FROM votes WHERE person = :person",
    ),
}

_SAVE = """INSERT INTO saved (list, place, note) SELECT :list, place, note FROM stops WHERE outing = :outing
    ON CONFLICT (list, place) DO """
_SAVE_NEW = f"{_SAVE} NOTHING"
_THANK = """INSERT INTO outbox (recipient, subject)
    SELECT DISTINCT added_by, 'Your places were saved from ' || outing FROM stops WHERE outing = :outing"""
LIST_ACTIONS = {
    "Save": (_SAVE_NEW, _THANK),
    "Copy": (f"{_SAVE} UPDATE SET note = excluded.note",),
    "Merge": (_SAVE_NEW, "DELETE FROM outings WHERE name = :outing"),
    "Import": (_SAVE_NEW,),
}

_WITH_STOPS = (
    "INSERT INTO outings (name) VALUES (:name)",
    "INSERT INTO stops SELECT NULL, :name, place, note, added_by FROM stops WHERE outing = :outing",
)
_MEMBERS = "INSERT INTO members SELECT NULL, :name, person FROM members WHERE outing = :outing"
_VOTES = "INSERT INTO votes SELECT NULL, :name, place, person FROM votes WHERE outing = :outing"
_INVITE = "INSERT INTO outbox SELECT NULL, person, 'Join ' || outing FROM members WHERE outing = :name"
COPY_ACTIONS = {
    "Duplicate": (*_WITH_STOPS, _MEMBERS, _VOTES),
    "Clone": (*_WITH_STOPS, _MEMBERS),
    "Plan again": (*_WITH_STOPS, _MEMBERS, _INVITE),
    "Reuse": _WITH_STOPS,
}


class OutingStop(NamedTuple):
    note: str
    added_by: str
    voters: str | None
    place: Place


class Outings:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def create(self) -> None:
        self._db.executescript(_SCHEMA)

    def names(self) -> dict[int, str]:
        return dict(self._db.execute("SELECT id, name FROM outings ORDER BY name"))

    def members(self, outing: str) -> list[str]:
        rows = self._db.execute("SELECT person FROM members WHERE outing = ? ORDER BY person", (outing,))
        return [person for (person,) in rows]

    def stops(self, outing: str) -> list[OutingStop]:
        rows = self._db.execute(
            """SELECT note, added_by, (SELECT group_concat(person, ', ') FROM votes
                WHERE (votes.outing, votes.place) = (stops.outing, stops.place)), places.*
            FROM stops JOIN places ON places.id = place WHERE outing = ? ORDER BY stops.id""",
            (outing,),
        )
        return [OutingStop._make((*row[:3], Place(*row[3:]))) for row in rows]

    def act(self, outing: str, fields: Mapping[str, str]) -> None:
        """Do what the button `fields["action"]` does."""
        action = fields["action"]
        values = {"outing": outing, **{key: fields[key] for key in ("person", "list", "name")}}
        if action in MEMBER_ACTIONS:
            if values["person"] not in self.members(outing):
                raise Refusal("That person is not in this outing.")
        elif action in LIST_ACTIONS:
            if values["list"] not in (each.name for each in Saved(self._db).lists().values()):
                raise Refusal("Choose a list.")
        elif action not in COPY_ACTIONS:
            raise Refusal("Use one of the buttons.")
        elif not values["name"]:
            raise Refusal("Give the new outing a name.")
        elif values["name"].casefold() in (each.casefold() for each in self.names().values()):
            raise Refusal(f"You already have an outing called {values['name']}.")
        for statement in {**MEMBER_ACTIONS, **LIST_ACTIONS, **COPY_ACTIONS}[action]:
            self._db.execute(statement, values)
