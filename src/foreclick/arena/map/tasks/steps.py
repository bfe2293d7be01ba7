"""The seeded places, and steps on the map. A step returns the next action, or None once it has arrived."""

import re
from collections.abc import Iterator, Mapping
from math import dist
from sqlite3 import Row

from foreclick.arena.map.seed.extract import Point
from foreclick.arena.screen import Screen, ScreenElement
from foreclick.arena.templates import Content, deleted, inserted
from foreclick.core.checks import Cell, Database, Exact

DISTINCTIVE = "SELECT * FROM places JOIN distinctive USING (id)"
_CLEAR_LEAD_METRES = 15


def search(screen: Screen, text: str = "", *, kind: str = "", near: str = "") -> str | None:
    asked = {"q": text, "kind": kind, "near": near}
    if screen.path == "/search" and screen.query == {key: value for key, value in asked.items() if value}:
        return None
    form = screen.get("search")
    if form.find("textbox", "Near"):
        return _submit(form, {"Kind": kind or "Any", "Search the map": text, "Near": near})
    if kind or near:
        return screen.get("link", "Helsinki Map").click()
    return _submit(form, {"Search the map": text})


def results(screen: Screen) -> list[ScreenElement]:
    return screen.get("list", "Results").all("link")


def open_place(screen: Screen, name: str) -> str | None:
    if shown_place(screen) == name:
        return None
    if link := screen.find("link", name):
        return link.click()
    return search(screen, name) or screen.get("link", name).click()


def open_nearest(screen: Screen, origin: str, text: str = "", *, kind: str = "") -> str | None:
    if "nearest" not in screen.notes:
        if action := search(screen, text, kind=kind, near=origin):
            return action
        screen.notes["nearest"] = results(screen)[0].name
    return open_place(screen, screen.notes["nearest"])


def shown_place(screen: Screen) -> str | None:
    return screen.get("heading").name if re.fullmatch(r"/place/\d+", screen.path) else None


def detail(screen: Screen, heading: str) -> str:
    """Of a place or a route, such as "Phone", "Monday" or "Distance"."""
    return screen.get("rowheader", heading).next("cell").name


def show_route(screen: Screen, origin: str, destination: str, mode: str) -> str | None:
    if screen.path != "/directions":
        return screen.get("link", "Directions").click()
    if screen.query == {"from": origin, "to": destination, "mode": mode}:
        return None
    fields = {"Travel by": mode.capitalize(), "From": origin, "To": destination}
    return _submit(screen.get("form", "Route"), fields)


def route_metres(screen: Screen) -> int:
    return int(detail(screen, "Distance").removesuffix(" m"))


def open_lists(screen: Screen) -> str | None:
    is_open = screen.path == "/lists" and not screen.query
    return None if is_open else screen.get("link", "Saved places").click()


def open_list(screen: Screen, name: str) -> str | None:
    if re.fullmatch(r"/lists/\d+", screen.path) and screen.get("heading").name == name:
        return None
    if link := screen.find("link", name):
        return link.click()
    return open_lists(screen) or screen.get("link", name).click()


def create_list(screen: Screen, name: str) -> str | None:
    if screen.find("link", name) or screen.find("heading", name) or screen.find("option", name):
        screen.notes["list exists"] = True
    if screen.notes.get("list exists"):
        return None
    if screen.path == "/lists/new" and "list exists" in screen.notes:
        return _submit(screen.get("textbox", "Name").holder("form"), {"Name": name})
    if action := open_lists(screen):
        return action
    screen.notes["list exists"] = False
    return screen.get("link", "New list").click()


def save_place(screen: Screen, place: str, list_name: str, note: str = "") -> str | None:
    """A place's page links to the lists that it is in."""
    saved = screen.notes.setdefault("saved", {})
    if shown_place(screen) == place:
        saved[place] = bool(screen.find("link", list_name))
    if saved.get(place):
        return None
    if place in saved and screen.get("heading").name == f"Save {place}":
        return screen.fill_in({"List": list_name, "Note": note}) or screen.get("button", "Save").click()
    return open_place(screen, place) or screen.get("link", "Save to a list").click()


def _submit(form: ScreenElement, fields: Mapping[str, str]) -> str:
    """Enter in the last text field to be filled saves a click."""
    controls = {each.name: each for each in form.all(None) if each.node.role.endswith("box")}
    unset = [(controls[name], value) for name, value in fields.items() if controls[name].set(value)]
    if not unset:
        return form.get("button").click()
    field, value = unset[0]
    if field.node.role == "combobox":
        return str(field.set(value))
    return field.fill(value, enter=len(unset) == 1)


def landmarks(content: Content) -> list[Row]:
    """Hotels and sights, between which all routes are known."""
    return content.shuffled("map", "SELECT * FROM places WHERE id IN (SELECT origin FROM trips)")


def stays_and_sights(content: Content) -> Iterator[tuple[Row, list[Row]]]:
    """Each hotel, with the sights that are more than a few steps from it in a fresh order."""
    places = landmarks(content)
    for hotel in (place for place in places if place["kind"] == "Hotel"):
        sights = [place for place in places if place["kind"] != "Hotel" and _metres(hotel, place) > 250]
        yield hotel, content.mixed(sights)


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
    return inserted("saved", list=list_name, place=place, **more)


def removed_from(list_name: str, place: int) -> Database:
    return deleted("saved", list=list_name, place=place)


def _metres(first: Row, second: Row) -> float:
    return dist(*(Point(place["lat"], place["lon"]).metres for place in (first, second)))
