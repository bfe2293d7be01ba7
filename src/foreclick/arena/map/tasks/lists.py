"""Keeping lists of places."""

from collections.abc import Iterator
from itertools import cycle, product

from foreclick.arena.map.tasks import steps
from foreclick.arena.map.tasks.steps import DISTINCTIVE
from foreclick.arena.screen import Screen, stop
from foreclick.arena.templates import Case, Content, Template, inserted

_CUISINES = ("sushi", "pizza", "Chinese", "Italian", "Mexican", "Thai", "Indian", "Nepalese", "Vietnamese")
_NOTES = (
    "Book for eight people",
    "Try after the sales meeting",
    "Ask about a set menu",
    "Good for a quick lunch",
)
_OCCASIONS = ("Supplier visit", "Summer party", "Trainee week", "Press day", "Board weekend")
_SEASONS = ("June", "August", "September")
_TARGETS = {
    "Coffee meetings": "Team lunches",
    "Team lunches": "After work",
    "After work": "Rainy day ideas",
    "Window displays": "Gift ideas",
    "Gift ideas": "Window displays",
}
_MOMENTS = [(day, time) for day in ("Monday", "Saturday", "Sunday") for time in ("11:30", "18:30", "22:30")]


def _nearest_meals(content: Content) -> Iterator[Case]:
    """The nearest is the same whether the cuisine is read from a place's page or only searched for."""
    sql = "SELECT places.* FROM place_words(?) JOIN places ON id = place_words.rowid"
    listed = {row["place"] for row in content.rows("map", "SELECT place FROM saved")}
    for origin, cuisine, note in zip(steps.landmarks(content), cycle(_CUISINES), cycle(_NOTES)):
        nearest = steps.clearly_nearest(content, origin, content.rows("map", sql, cuisine))
        if nearest and cuisine.capitalize() in nearest["cuisine"] and nearest["id"] not in listed:
            values = {"cuisine": cuisine, "origin": origin["name"], "list_name": "Team lunches", "note": note}
            yield Case(values, [steps.saved_in("Team lunches", nearest["id"], note=note)])


def _save_nearest(screen: Screen, cuisine: str, origin: str, list_name: str, note: str) -> str:
    if "nearest" not in screen.notes and (action := steps.open_nearest(screen, origin, cuisine)):
        return action
    return steps.save_place(screen, screen.notes["nearest"], list_name, note) or stop()


def _new_lists(content: Content) -> Iterator[Case]:
    meals = content.shuffled("map", f"{DISTINCTIVE} WHERE kind = 'Restaurant'")
    names = (f"{occasion} in {month}" for month in _SEASONS for occasion in _OCCASIONS)
    for name, first, second in zip(names, steps.landmarks(content), meals, strict=False):
        created = inserted("lists", name=name)
        values = {"name": name, "first": first["name"], "second": second["name"]}
        yield Case(values, [created, steps.saved_in(name, first["id"]), steps.saved_in(name, second["id"])])


def _make_list(screen: Screen, name: str, first: str, second: str) -> str:
    return (
        steps.create_list(screen, name)
        or steps.save_place(screen, first, name)
        or steps.save_place(screen, second, name)
        or stop()
    )


def _moves(content: Content) -> Iterator[Case]:
    for entry in content.shuffled("map", "SELECT * FROM saved JOIN places ON places.id = place"):
        if target := _TARGETS.get(entry["list"]):
            removed = steps.removed_from(entry["list"], entry["place"])
            saved = steps.saved_in(target, entry["place"], note=entry["note"])
            yield Case({"place": entry["name"], "source": entry["list"], "target": target}, [removed, saved])


def _move(screen: Screen, place: str, source: str, target: str) -> str:
    if screen.get("heading").name == f"Edit {place}":
        return screen.fill_in({"List": target}) or screen.get("button", "Save").click()
    if action := steps.open_place(screen, place):
        return action
    entry = screen.find("link", source)
    return entry.next("link", "Edit").click() if entry else stop()


def _is_open(hours: str, time: str) -> bool:
    opens, _, closes = hours.partition("-")
    return bool(closes) and opens <= time and (time < closes or closes <= opens)


def _prunings(content: Content) -> Iterator[Case]:
    sql = """SELECT place, hours FROM saved LEFT JOIN opening USING (place)
        WHERE list = ? AND ifnull(day, ?) = ?"""
    names = (each["name"] for each in content.shuffled("map", "SELECT name FROM lists"))
    for name, (day, time) in content.mixed(product(names, _MOMENTS)):
        entries = content.rows("map", sql, name, day, day)
        if all(each["hours"] and time not in each["hours"] for each in entries):
            shut = [each["place"] for each in entries if not _is_open(each["hours"], time)]
            if 0 < len(shut) < len(entries):
                removed = [steps.removed_from(name, each) for each in shut]
                yield Case({"name": name, "day": day, "time": time}, removed)


def _prune(screen: Screen, name: str, day: str, time: str) -> str:
    kept = screen.notes.setdefault("kept", set())
    if (place := steps.shown_place(screen)) and (entry := screen.find("link", name)):
        if not _is_open(steps.detail(screen, day), time):
            return entry.next("button", "Remove").click()
        kept.add(place)
    if action := steps.open_list(screen, name):
        return action
    headings = screen.get("list", "Places in this list").all("heading")
    return next((each.get("link").click() for each in headings if each.name not in kept), stop())


TEMPLATES = (
    Template(
        name="map.save-nearest-meal",
        skill="create",
        difficulty="medium",
        goals=(
            "Find the place that serves {cuisine} food nearest to {origin} in a straight line. Save it to my "
            'list "{list_name}" with the note "{note}".',
            'Add the {cuisine} place closest to {origin}, as the crow flies, to the list "{list_name}". '
            'Its note should be "{note}".',
        ),
        needs=("the {cuisine} place nearest to {origin}",),
        sources=("search {origin}",),
        cases=_nearest_meals,
        solve=_save_nearest,
    ),
    Template(
        name="map.make-list",
        skill="create",
        difficulty="hard",
        goals=(
            'Make a list called "{name}", and save "{first}" and "{second}" to it.',
            'I want "{first}" and "{second}" in a new list of saved places. Name it "{name}".',
        ),
        needs=("the page of {first}", "the page of {second}"),
        sources=("place {first}", "place {second}"),
        cases=_new_lists,
        solve=_make_list,
    ),
    Template(
        name="map.move-saved-place",
        skill="edit",
        difficulty="medium",
        goals=(
            'Move "{place}" from my list "{source}" to "{target}", and keep its note.',
            'I saved "{place}" in "{source}" by mistake. It belongs in "{target}", with the same note.',
        ),
        needs=("the entry for {place} in {source}",),
        sources=("any {place}",),
        cases=_moves,
        solve=_move,
    ),
    Template(
        name="map.prune-list",
        skill="delete",
        difficulty="hard",
        goals=(
            'Remove from my list "{name}" every place that is closed at {time} on a {day}.',
            'In the list "{name}", keep only the places that are open on {day} at {time}.',
        ),
        needs=("the places in {name}", "the hours of each on {day}"),
        sources=("list {name}", "place"),
        cases=_prunings,
        solve=_prune,
        held_out=True,
    ),
)
