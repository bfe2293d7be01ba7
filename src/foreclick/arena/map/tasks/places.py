"""Finding places, reading their pages and asking for directions."""

from collections.abc import Iterator
from itertools import cycle, pairwise

from foreclick.arena.map.tasks import steps
from foreclick.arena.map.tasks.steps import DISTINCTIVE
from foreclick.arena.screen import Screen, impossible, stop
from foreclick.arena.templates import Case, Content, Template, by_ordinal
from foreclick.core.checks import Exact, Impossible, Url

_BUSINESSES = (
    f"{DISTINCTIVE} WHERE (kind IN ('Restaurant', 'Cafe', 'Pub') OR kind LIKE '% shop') AND address != ''"
)
_PHONE_GOALS = (
    "What phone number does the map give for {place}?",
    "I need to call {place}. Look up its phone number on the map.",
)
MODES = ("car", "bike", "foot")


def _listed_phones(content: Content) -> Iterator[Case]:
    for place in content.shuffled("map", f"{_BUSINESSES} AND phone LIKE '+358 %' AND phone NOT LIKE '%;%'"):
        digits = "".join(filter(str.isdigit, place["phone"]))
        yield Case({"place": place["name"]}, [Exact(value=place["phone"], also=(f"+{digits}",))])


def _unlisted_phones(content: Content) -> Iterator[Case]:
    for place in content.shuffled("map", f"{_BUSINESSES} AND phone = ''"):
        yield Case({"place": place["name"]}, [Impossible()])


def _read_phone(screen: Screen, place: str) -> str:
    if action := steps.open_place(screen, place):
        return action
    if not screen.find("rowheader", "Phone"):
        return impossible(f"The map has no phone number for {place}.")
    return stop(steps.detail(screen, "Phone"))


def _closing_time(hours: str) -> tuple[bool, str]:
    """Sorts a time after midnight last."""
    opens, closes = hours.split("-")
    return closes <= opens, closes


def _late_closers(content: Content) -> Iterator[Case]:
    sql = """SELECT name, opening.hours FROM places JOIN distinctive USING (id) JOIN opening ON place = id
        WHERE kind = ? AND day = ? AND opening.hours GLOB '*-*' AND opening.hours NOT GLOB '*-00:00'
        AND opening.hours NOT GLOB '00:*' AND substr(opening.hours, 7) NOT BETWEEN '06' AND '12'"""
    days = cycle(("Saturday", "Tuesday", "Friday", "Sunday", "Thursday"))
    for kind, day in zip(("Restaurant", "Cafe", "Restaurant", "Pub") * 10, days, strict=False):
        places = content.shuffled("map", sql, kind, day)[:4]
        *_, runner_up, last = sorted(places, key=lambda place: _closing_time(place["hours"]))
        if _closing_time(runner_up["hours"]) < _closing_time(last["hours"]):
            yield Case({"day": day, **by_ordinal(places, "name")}, [Exact(value=last["name"])])


def _find_latest(screen: Screen, day: str, **places: str) -> str:
    closing = screen.notes.setdefault("closing", {})
    if (shown := steps.shown_place(screen)) in places.values():
        closing[shown] = _closing_time(steps.detail(screen, day))
    unread = [place for place in places.values() if place not in closing]
    return (unread and steps.open_place(screen, unread[0])) or stop(max(closing, key=closing.get))


def _nearest_of_a_kind(content: Content) -> Iterator[Case]:
    kinds = cycle(("Pharmacy", "Supermarket", "Cafe", "Bookshop", "Pub", "Hairdresser", "Bank"))
    for origin, kind in zip(steps.landmarks(content), kinds, strict=False):
        candidates = content.rows("map", "SELECT * FROM places WHERE kind = ?", kind)
        if nearest := steps.clearly_nearest(content, origin, candidates):
            values = {"kind": kind.lower(), "origin": origin["name"]}
            yield Case(values, [Url(any_of=(f"map/place/{nearest['id']}",))])


def _open_nearest(screen: Screen, kind: str, origin: str) -> str:
    return steps.open_nearest(screen, origin, kind=kind.capitalize()) or stop()


def _single_trips(content: Content) -> Iterator[Case]:
    """A route in another mode has another length."""
    for (hotel, sights), mode in zip(steps.stays_and_sights(content), cycle(MODES)):
        metres = {each: steps.trip(content, hotel, sights[0], each)["metres"] for each in MODES}
        if len(set(metres.values())) == len(MODES):
            values = {"origin": hotel["name"], "destination": sights[0]["name"], "mode": mode}
            yield Case(values, [steps.metres_answer(metres[mode])])


def measure_trip(screen: Screen, origin: str, destination: str, mode: str) -> str:
    return steps.show_route(screen, origin, destination, mode) or stop(steps.route_metres(screen))


def _tours(content: Content) -> Iterator[Case]:
    for (hotel, sights), mode in zip(steps.stays_and_sights(content), cycle(MODES)):
        stops = {"hotel": hotel, "first": sights[0], "second": sights[1], "third": sights[2]}
        legs = [steps.trip(content, *leg, mode)["metres"] for leg in pairwise([*stops.values(), hotel])]
        if all(legs):
            names = {key: place["name"] for key, place in stops.items()}
            yield Case({"mode": mode, **names}, [steps.metres_answer(sum(legs))])


def _measure_tour(screen: Screen, mode: str, hotel: str, first: str, second: str, third: str) -> str:
    metres = screen.notes.setdefault("legs", {})
    for leg in pairwise((hotel, first, second, third, hotel)):
        if leg not in metres:
            if action := steps.show_route(screen, *leg, mode):
                return action
            metres[leg] = steps.route_metres(screen)
    return stop(sum(metres.values()))


TEMPLATES = (
    Template(
        name="map.phone-of",
        skill="search",
        difficulty="easy",
        goals=_PHONE_GOALS,
        needs=("the phone number on the page of {place}",),
        sources=("place {place}",),
        cases=_listed_phones,
        solve=_read_phone,
    ),
    Template(
        name="map.unlisted-phone",
        skill="inspect",
        difficulty="easy",
        goals=_PHONE_GOALS,
        needs=("whether the page of {place} has a phone number",),
        sources=("place {place}",),
        cases=_unlisted_phones,
        solve=_read_phone,
    ),
    Template(
        name="map.closes-latest",
        skill="compare",
        difficulty="hard",
        goals=(
            'Which closes latest on {day}: "{first}", "{second}", "{third}" or "{fourth}"?',
            'On {day}, which stays open latest: "{first}", "{second}", "{third}" or "{fourth}"?',
        ),
        needs=("the hours on {day} of each of the four places",),
        sources=("place {first}", "place {second}", "place {third}", "place {fourth}"),
        cases=_late_closers,
        solve=_find_latest,
    ),
    Template(
        name="map.open-nearest",
        skill="filter",
        difficulty="medium",
        goals=(
            "Open the page of the {kind} that is nearest to {origin} in a straight line.",
            "I am at {origin}. Show me the page of the closest {kind}, as the crow flies.",
        ),
        needs=("the distance of each {kind} from {origin}",),
        sources=("search {origin}",),
        cases=_nearest_of_a_kind,
        solve=_open_nearest,
    ),
    Template(
        name="map.route-length",
        skill="inspect",
        difficulty="easy",
        goals=(
            "How many metres long is the route from {origin} to {destination} by {mode}?",
            "Get directions by {mode} from {origin} to {destination}. What is the distance in metres?",
        ),
        needs=("the length of the route by {mode} from {origin} to {destination}",),
        sources=("route from: {origin}, to: {destination}",),
        cases=_single_trips,
        solve=measure_trip,
    ),
    Template(
        name="map.tour-length",
        skill="count",
        difficulty="hard",
        goals=(
            "Our guests will go by {mode} from {hotel} to {first}, then to {second}, then to {third}, and "
            "back to the hotel. How many metres is that in all?",
            "Add up the metres of a round trip by {mode} that starts and ends at {hotel}, and visits "
            "{first}, {second} and {third} in that order.",
        ),
        needs=("the length by {mode} of each of the four legs",),
        sources=(
            "route from: {hotel}, to: {first}",
            "route from: {first}, to: {second}",
            "route from: {second}, to: {third}",
            "route from: {third}, to: {hotel}",
        ),
        cases=_tours,
        solve=_measure_tour,
        held_out=True,
    ),
)
