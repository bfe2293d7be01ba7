"""Named places, and the search for them."""

import re
import sqlite3
from collections import Counter
from collections.abc import Iterable
from math import dist
from typing import NamedTuple

from foreclick.arena.map.seed.extract import Feature, Point, Tags, week_of

COMMON_KINDS = (
    *("Bank", "Bar", "Bookshop", "Cafe", "Cinema", "Clothes shop", "Fast food", "Hairdresser", "Hotel"),
    *("Library", "Museum", "Park", "Pharmacy", "Pub", "Restaurant", "Supermarket", "Theatre"),
)
_KIND_NAMES = {"atm": "ATM", "books": "Bookshop", "shoes": "Shoe shop", "toys": "Toy shop", "yes": "Shop"}
_PLAIN_SHOPS = {"bakery", "department_store", "florist", "hairdresser", "kiosk", "mall", "optician"}
_PLAIN_SHOPS |= {"supermarket", "travel_agency", "variety_store"}
_SCHEMA = """
CREATE TABLE places (
    id INTEGER PRIMARY KEY, name, english, kind, cuisine, address, postcode, phone, website, wheelchair,
    hours, lat, lon, label TEXT UNIQUE COLLATE NOCASE
);
CREATE TABLE opening (place INTEGER, day, hours, PRIMARY KEY (place, day)) WITHOUT ROWID;
CREATE VIRTUAL TABLE place_words USING fts5 (
    name, english, kind, cuisine, address, content=places, tokenize='porter unicode61 remove_diacritics 2'
);
"""
_BEST_FIRST = "bm25(place_words, 8, 6, 4, 4, 1), id"


class Place(NamedTuple):
    """`label` tells it from its namesakes."""

    id: int
    name: str
    english: str
    kind: str
    cuisine: str
    address: str
    postcode: str
    phone: str
    website: str
    wheelchair: str
    hours: str
    lat: float
    lon: float
    label: str

    @property
    def point(self) -> Point:
        return Point(self.lat, self.lon)

    def metres_to(self, other: "Place") -> int:
        return round(dist(self.point.metres, other.point.metres))


class Places:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db

    def create(self, features: Iterable[Feature]) -> None:
        places = _labelled([_place(number, *each) for number, each in enumerate(features, 1)])
        days = [(place.id, *day) for place in places for day in week_of(place.hours).items()]
        self._db.executescript(_SCHEMA)
        self._db.executemany(f"INSERT INTO places VALUES ({', '.join('?' * len(Place._fields))})", places)
        self._db.executemany("INSERT INTO opening VALUES (?, ?, ?)", days)
        self._db.execute("INSERT INTO place_words (place_words) VALUES ('rebuild')")

    def get(self, number: int) -> Place | None:
        return next(iter(self._where("id = ?", number)), None)

    def resolve(self, text: str) -> Place | None:
        """The place that someone who types this most likely means."""
        found = self._where("label = ?", text) or (self.search(text) if text else [])
        return found[0] if found else None

    def search(self, text: str, kind: str = "", near: Place | None = None) -> list[Place]:
        """The nearest first or, with no `near`, the best match."""
        found = self._matching(text) if text else self._where("true ORDER BY name COLLATE NOCASE, id")
        found = [place for place in found if kind in ("", place.kind) and place != near]
        if near:
            return sorted(found, key=near.metres_to)
        return sorted(found, key=lambda place: place.name.casefold() != text.casefold())

    def _matching(self, text: str) -> list[Place]:
        """Whole words or, failing that, their beginnings."""
        words = re.findall(r"\w+", text)
        sql = "SELECT places.* FROM place_words(?) JOIN places ON id = place_words.rowid ORDER BY "
        for ending in ("", "*") if words else ():
            query = " ".join(f'"{word}"{ending}' for word in words)
            if rows := self._db.execute(sql + _BEST_FIRST, (query,)).fetchall():
                return [Place(*row) for row in rows]
        return []

    def _where(self, condition: str, *values: object) -> list[Place]:
        return [Place(*row) for row in self._db.execute(f"SELECT * FROM places WHERE {condition}", values)]


def _place(number: int, tags: Tags, point: Point) -> Place:
    street, english = tags.get("addr:street", ""), tags.get("name:en", "")
    return Place(
        id=number,
        name=tags["name"],
        english="" if english == tags["name"] else english,
        kind=_kind(tags),
        cuisine=", ".join(_readable(each) for each in tags.get("cuisine", "").split(";")),
        address=street and f"{street} {tags.get('addr:housenumber', '')}".strip(),
        postcode=tags.get("addr:postcode", ""),
        phone=tags.get("phone", ""),
        website=tags.get("website", ""),
        wheelchair=_readable(tags.get("wheelchair", "")),
        hours=tags.get("opening_hours", ""),
        lat=point.lat,
        lon=point.lon,
        label=tags["name"],
    )


def _kind(tags: Tags) -> str:
    keys = ("amenity", "shop", "railway", "place", "tourism", "leisure", "historic", "office")
    key = next(key for key in keys if key in tags)
    value = tags[key].partition(";")[0]
    if key == "office":
        return "Office"
    suffix = " shop" if key == "shop" and value not in _PLAIN_SHOPS else ""
    return _KIND_NAMES.get(value, _readable(value) + suffix)


def _readable(value: str) -> str:
    return value.replace("_", " ").strip().capitalize()


def _labelled(places: list[Place]) -> list[Place]:
    for detail in ("{0.address}", "{0.kind}", "{0.lat}, {0.lon}"):
        uses = Counter(place.label.casefold() for place in places)
        places = [
            place._replace(label=f"{place.label}, {detail.format(place)}".removesuffix(", "))
            if uses[place.label.casefold()] > 1
            else place
            for place in places
        ]
    return places
