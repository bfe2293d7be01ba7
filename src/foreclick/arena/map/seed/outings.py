"""The outings that are being planned. Each has two stops that the user has also saved."""

import sqlite3
from itertools import cycle
from random import Random

from foreclick.arena.company import STAFF
from foreclick.arena.map.app.outings import Outings
from foreclick.arena.map.app.places import Place

_LISTS = {
    "Lunch tour": "Team lunches",
    "Coffee tasting": "Coffee meetings",
    "Hotel inspection": "Hotels for guests",
    "Culture day": "Rainy day ideas",
    "Shop front walk": "Window displays",
    "Midsummer pub round": "After work",
}
_NOTES = (
    "Ring ahead.",
    "Half an hour is enough.",
    "A customer recommended it.",
    "Skip it if we run late.",
    "Quietest before noon.",
    "Ask for the manager.",
    "The tram stops outside.",
    "Take a group photo here.",
    "We liked it last year.",
    "Check the way in for wheelchairs.",
    "A good place to finish.",
)


def plan_outings(db: sqlite3.Connection, places: list[Place]) -> None:
    chance = Random("outings")
    Outings(db).create()
    teams = [person.name for person in STAFF[:6]]
    for number, (name, list_name) in enumerate(_LISTS.items()):
        saved = [place for (place,) in db.execute("SELECT place FROM saved WHERE list = ?", (list_name,))]
        kinds = {place.kind for place in places if place.id in saved}
        others = [place.id for place in places if place.kind in kinds and place.id not in saved]
        stops = [*chance.sample(sorted(saved), 2), *chance.sample(others, len(_NOTES) - 2)]
        chance.shuffle(stops)
        people = (teams * 2)[number : number + 3]
        db.execute("INSERT INTO outings VALUES (NULL, ?)", (name,))
        for place, note, person in zip(stops, _NOTES, cycle(people)):
            db.execute("INSERT INTO stops VALUES (NULL, ?, ?, ?, ?)", (name, place, note, person))
        for person in people:
            db.execute("INSERT INTO members VALUES (NULL, ?, ?)", (name, person))
            for place in chance.sample(stops, chance.randint(2, 3)):
                db.execute("INSERT INTO votes VALUES (NULL, ?, ?, ?)", (name, place, person))
