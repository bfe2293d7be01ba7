"""A traveller changes their mind about a list or a route."""

from collections.abc import Iterator
from itertools import cycle
from sqlite3 import Row

from foreclick.arena.map.seed.extract import CLOSED
from foreclick.arena.map.tasks import steps
from foreclick.arena.map.tasks.places import MODES, measure_trip
from foreclick.arena.map.tasks.steps import DISTINCTIVE, metres_answer, saved_in, stays_and_sights, trip
from foreclick.arena.revisions import RevisedTemplate, Script, Wish, once, once_at, over
from foreclick.arena.screen import Screen, stop
from foreclick.arena.templates import ORDINALS, Content, by_turns, in_groups
from foreclick.core.revisions import Condition

_LISTS = ("Team lunches", "After work", "Coffee meetings")
_MEALS = f"{DISTINCTIVE} WHERE kind = 'Restaurant' AND id NOT IN (SELECT place FROM saved)"


def _saved(place: str, meal: Row, list_name: str) -> Wish:
    text = f'Save "{meal["name"]}" to my list "{list_name}".'
    return Wish(text, {place: meal["name"], "list_name": list_name}, [saved_in(list_name, meal["id"])])


def _growing_lists(content: Content) -> Iterator[Script]:
    for (first, second), name in zip(in_groups(content.shuffled("map", _MEALS), 2), cycle(_LISTS)):
        when, more = once(saved_in(name, first["id"])), f'Put "{second["name"]}" there too.'
        yield Script(_saved("first", first, name)).add(when, more, _saved("second", second, name))


def _sunday_lists(content: Content) -> Iterator[Script]:
    with_hours = f"{_MEALS} AND id IN (SELECT place FROM opening WHERE day = 'Sunday' AND (hours = ?) = ?)"
    closed, opened = (content.shuffled("map", with_hours, CLOSED, is_closed) for is_closed in (True, False))
    for holds, name in by_turns(cycle(_LISTS)):
        meal, other, second = (closed if holds else opened).pop(), opened.pop(), opened.pop()
        question = f'"{meal["name"]}" is closed on Sundays'
        is_shut = Condition(text=question, holds=holds, values={"place": meal["name"]})
        instead, more = f'save "{other["name"]}" in its place.', f'Add "{second["name"]}" to the same list.'
        yield (
            Script(_saved("first", meal, name))
            .override_if(once_at("place", meal["name"]), is_shut, instead, _saved("first", other, name))
            .add(once_at("", "Save"), more, _saved("second", second, name))
        )


def _save_all(screen: Screen, list_name: str, **places: str) -> str:
    actions = (steps.save_place(screen, places[each], list_name) for each in ORDINALS if each in places)
    return next(filter(None, actions), stop())


def _is_shut_on_sundays(screen: Screen, place: str) -> str | bool:
    return steps.open_place(screen, place) or steps.detail(screen, "Sunday") == CLOSED


def _length(content: Content, origin: Row, destination: Row, mode: str) -> Wish:
    return Wish(
        f"How many metres long is the route from {origin['name']} to {destination['name']} by {mode}?",
        {"mode": mode, "origin": origin["name"], "destination": destination["name"]},
        [metres_answer(trip(content, origin, destination, mode)["metres"])],
    )


def _journeys(content: Content) -> Iterator[tuple[Row, Row, Row]]:
    """A hotel and two sights. Each route to them has a length of its own."""
    for hotel, (first, second, *_) in stays_and_sights(content):
        lengths = [trip(content, hotel, sight, mode)["metres"] for sight in (first, second) for mode in MODES]
        if len(set(lengths)) == len(lengths):
            yield hotel, first, second


def _changed_routes(content: Content) -> Iterator[Script]:
    for hotel, sight, other in _journeys(content):
        mode, new_mode = content.chance.sample(MODES, 2)
        elsewhere, otherwise = _length(content, hotel, other, mode), _length(content, hotel, other, new_mode)
        yield (
            Script(_length(content, hotel, sight, mode))
            .override(once_at("route", sight["name"]), f"We are going to {other['name']} instead.", elsewhere)
            .override(once_at("route", other["name"]), f"And we will go by {new_mode}.", otherwise)
        )


def _long_routes(content: Content) -> Iterator[Script]:
    for holds, (hotel, sight, other) in by_turns(_journeys(content)):
        question = "it is over {limit} metres by foot from {origin} to {destination}"
        metres = trip(content, hotel, other, "foot")["metres"]
        is_far = over(question, metres, holds, origin=hotel["name"], destination=other["name"])
        walk, drive = (_length(content, hotel, other, mode) for mode in ("foot", "car"))
        yield (
            Script(_length(content, hotel, sight, "foot"))
            .override(once_at("route", sight["name"]), f"Make the destination {other['name']}.", walk)
            .override_if(once_at("route", other["name"]), is_far, "give me the length by car instead.", drive)
        )


def _is_far(screen: Screen, origin: str, destination: str, limit: int) -> str | bool:
    return steps.show_route(screen, origin, destination, "foot") or steps.route_metres(screen) > limit


TEMPLATES = (
    RevisedTemplate("map.list-grows", "create", "medium", _growing_lists, _save_all),
    RevisedTemplate("map.list-if-closed", "create", "hard", _sunday_lists, _save_all, _is_shut_on_sundays),
    RevisedTemplate("map.route-changed", "inspect", "easy", _changed_routes, measure_trip),
    RevisedTemplate("map.route-if-far", "inspect", "medium", _long_routes, measure_trip, _is_far),
)
