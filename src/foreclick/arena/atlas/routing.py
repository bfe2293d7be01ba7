"""Asking for directions."""

from collections.abc import Iterator
from itertools import cycle, pairwise

from foreclick.arena.atlas.facts import metres_answer, stays_and_sights, trip
from foreclick.arena.atlas.steps import route_metres, show_route
from foreclick.arena.screen import Screen, stop
from foreclick.arena.templates import Case, Content, Template

MODES = ("car", "bike", "foot")


def _single_trips(content: Content) -> Iterator[Case]:
    """A route in another mode has another length."""
    for (hotel, sights), mode in zip(stays_and_sights(content), cycle(MODES)):
        metres = {each: trip(content, hotel, sights[0], each)["metres"] for each in MODES}
        if len(set(metres.values())) == len(MODES):
            values = {"origin": hotel["name"], "destination": sights[0]["name"], "mode": mode}
            yield Case(values, [metres_answer(metres[mode])])


def measure_trip(screen: Screen, origin: str, destination: str, mode: str) -> str:
    return show_route(screen, origin, destination, mode) or stop(route_metres(screen))


def _tours(content: Content) -> Iterator[Case]:
    for (hotel, sights), mode in zip(stays_and_sights(content), cycle(MODES)):
        stops = {"hotel": hotel, "first": sights[0], "second": sights[1], "third": sights[2]}
        legs = [trip(content, *leg, mode)["metres"] for leg in pairwise([*stops.values(), hotel])]
        if all(legs):
            names = {key: place["name"] for key, place in stops.items()}
            yield Case({"mode": mode, **names}, [metres_answer(sum(legs))])


def _measure_tour(screen: Screen, mode: str, hotel: str, first: str, second: str, third: str) -> str:
    metres = screen.notes.setdefault("legs", {})
    for leg in pairwise((hotel, first, second, third, hotel)):
        if leg not in metres:
            if action := show_route(screen, *leg, mode):
                return action
            metres[leg] = route_metres(screen)
    return stop(sum(metres.values()))


TEMPLATES = (
    Template(
        name="map.route-length",
        start=("map",),
        kind="answer",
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
        start=("map",),
        kind="answer",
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
