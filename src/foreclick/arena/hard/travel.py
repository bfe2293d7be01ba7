"""Planning rounds on the map, where each leg and each place's hours have a page of their own."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import combinations, cycle, pairwise, permutations
from typing import NamedTuple

from foreclick.arena.hard.optimum import Order, best_visits
from foreclick.arena.hard.visits import address, once, open_page, visit, visiting, with_query
from foreclick.arena.map.seed.extract import Point, helsinki
from foreclick.arena.map.tasks import steps
from foreclick.arena.screen import Screen, stop
from foreclick.arena.templates import Case, Content, Template, inserted
from foreclick.core.checks import Exact

Legs = Sequence[Sequence[int]]  # From each place to each other. Place 0 is where a round starts and ends.
_LETTERS = "ABCDEFGH"
_STOPS = len(_LETTERS)
_EVERY_STOP = (2 << _STOPS) - 2
_ROUNDS = ("Catalogue round", "Poster round", "Sample round", "Leaflet round", "Banner round")
_OUTINGS = (("Saturday", "14:55"), ("Friday", "16:55"))  # Many shops close about an hour later.
_ALWAYS = (0, 48 * 60)


class _Walk(NamedTuple):
    metres: int
    minutes: int
    end: str


def _read_walks(screen: Screen, labels: Sequence[str]) -> dict[tuple[int, int], _Walk]:
    """Read the walk from each place to each later one."""

    def walk(page: Screen) -> _Walk:
        end = address(page, page.get("rowheader", "End").next("link"))
        return _Walk(steps.route_metres(page), int(steps.detail(page, "Time").split()[0]), end)

    walks = {}
    for (one, start), (other, end) in combinations(enumerate(labels), 2):
        url = with_query(screen, "/directions", **{"from": start, "to": end, "mode": "foot"})
        walks[one, other] = visit(screen, url, walk)
    return walks


def _both_ways(leg: Callable[[int, int], int]) -> Legs:
    places = range(_STOPS + 1)
    return [
        [leg(min(one, other), max(one, other)) if one != other else 0 for other in places] for one in places
    ]


def _is_symmetric(legs: Legs) -> bool:
    return all(legs[one][other] == legs[other][one] for one, other in combinations(range(len(legs)), 2))


class _Haul(NamedTuple):
    """`gains` has the kilograms that each place adds to the cart, which weighs `weight` at the start."""

    metres: Legs
    gains: Sequence[int]
    weight: int

    def best_two(self) -> list[tuple[int, Order]]:
        weights = [self.weight]  # After each set of stops.
        for gain in self.gains:
            weights += [weight + gain for weight in weights]

        def advance(effort: int, visited: int, here: int, there: int) -> int | None:
            is_allowed = weights[visited | 1 << there] <= self.weight
            return effort + weights[visited] * self.metres[here][there] if is_allowed else None

        ways = best_visits(_STOPS, advance)[_EVERY_STOP]
        return sorted((effort + weights[-1] * self.metres[way[-1]][0], way[1:]) for effort, way in ways)[:2]

    def effort(self, order: Order) -> float:
        weight, total = self.weight, 0
        for here, there in pairwise((0, *order, 0)):
            total, weight = total + weight * self.metres[here][there], weight + self.gains[there]
            if weight > self.weight:
                return float("inf")
        return total

    def by_eye(self) -> Order:
        """Go to the nearest stop each time, and then move single stops for as long as that helps."""
        order: Order = ()
        while left := [each for each in range(1, _STOPS + 1) if each not in order]:
            room = -sum(self.gains[each] for each in order)
            allowed = [each for each in left if self.gains[each] <= room]
            order += (min(allowed, key=self.metres[order[-1] if order else 0].__getitem__),)
        while (better := min(order, *_moves(order), key=self.effort)) != order:
            order = better
        return order


def _moves(order: Order) -> Iterator[Order]:
    yield order[::-1]
    for old, new in permutations(range(len(order)), 2):
        rest = order[:old] + order[old + 1 :]
        yield (*rest[:new], order[old], *rest[new:])


def _spelt(order: Order) -> str:
    return "".join(_LETTERS[number - 1] for number in order)


def _hauls(content: Content) -> Iterator[Case]:
    trips = content.rows("map", "SELECT origin, destination, metres FROM trips WHERE mode = 'foot'")
    metres = {(origin, destination): length for origin, destination, length in trips}
    landmarks, chance = steps.landmarks(content), content.chance
    while True:
        start, *stops = places = chance.sample(landmarks, _STOPS + 1)
        legs = [[metres[one["id"], other["id"]] for other in places] for one in places]
        drops, pickups = chance.sample(range(4, 25), 5), chance.sample(range(4, 19), 3)
        if not _is_symmetric(legs) or sum(pickups) > sum(drops) or min(sorted(row)[1] for row in legs) < 100:
            continue
        gains, cart = content.mixed([*(-each for each in drops), *pickups]), chance.randint(4, 9)
        haul = _Haul(legs, [0, *gains], cart + sum(drops))
        (least, best), (second, _) = haul.best_two()
        if least < second and haul.by_eye() != best:
            name = chance.choice(_ROUNDS)
            listed = "; ".join(
                f'{letter}: {"collect" if gain > 0 else "leave"} {abs(gain)} kg at "{place["label"]}"'
                for letter, gain, place in zip(_LETTERS, gains, stops, strict=True)
            )
            values = {"start": start["label"], "stops": listed, "cart": cart, "name": name}
            yield Case(values, [inserted("lists", name=name, description=_spelt(best))])


@visiting
def _plan_haul(screen: Screen, start: str, stops: str, cart: int, name: str) -> str:
    parsed = re.findall(r'(collect|leave) (\d+) kg at "(.+?)"', stops)
    gains = [int(kilograms) * (1 if verb == "collect" else -1) for verb, kilograms, _ in parsed]
    if screen.find("heading", name):
        return stop()
    walks = _read_walks(screen, [start, *(label for *_, label in parsed)])
    legs = _both_ways(lambda one, other: walks[one, other].metres)
    haul = _Haul(legs, [0, *gains], cart - sum(gain for gain in gains if gain < 0))
    (_, best), _ = once(screen, "best", haul.best_two)
    open_page(screen, address(screen, "/lists/new"))
    form = screen.fill_in({"Name": name, "Description": _spelt(best)})
    return form or screen.get("button", "Create list").click()


def _minute(time: str) -> int:
    hours, minutes = time.split(":")
    return 60 * int(hours) + int(minutes)


def _window(hours: str, start: str) -> tuple[int, int]:
    """Return when a place opens and closes, in minutes after the start."""
    opens, closes = map(_minute, hours.split("-"))
    return opens - _minute(start), closes + 24 * 60 * (closes <= opens) - _minute(start)


def _finishes(minutes: Legs, stays: Sequence[int], windows: Sequence[tuple[int, int]]) -> list[int]:
    """Return how soon both walkers can be back, for each way to share the stops. The soonest comes first."""

    def advance(now: int, _: int, here: int, there: int) -> int | None:
        opens, closes = windows[there - 1]
        done = max(now + minutes[here][there], opens) + stays[there - 1]
        return done if done <= closes else None

    back = {
        visited: min(now + minutes[way[-1]][0] for now, way in ways)
        for visited, ways in best_visits(_STOPS, advance).items()
        if ways
    }
    shares = ((one, _EVERY_STOP - one) for one in back if one & 2)
    return sorted(max(back[one], back[other]) for one, other in shares if other in back)


def _errands(content: Content) -> Iterator[Case]:
    from foreclick.arena.map.app.routes import Network  # SciPy is slow to import.

    # A name is the only one of its kind, or its address tells it from its namesakes.
    sql = """SELECT label, name, lat, lon, opening.hours FROM places JOIN opening ON place = id
        WHERE day = ? AND opening.hours LIKE '__:__-__:__' AND (kind LIKE '%shop' OR kind IN ('Cafe',
        'Optician', 'Pharmacy')) AND (id IN distinctive OR label = name || ', ' || address)"""
    network = Network(helsinki().ways, "foot")
    hotels = (place for place in steps.landmarks(content) if place["kind"] == "Hotel")
    for hotel, (day, time) in zip(hotels, cycle(_OUTINGS)):
        windows = {shop: _window(shop["hours"], time) for shop in content.shuffled("map", sql, day)}
        tight = [shop for shop, window in windows.items() if 30 <= window[1] <= 80][:4]
        loose = [shop for shop, (opens, closes) in windows.items() if opens <= 0 and closes > 80]
        namesake = next(shop for shop in loose if shop["label"] != shop["name"])
        stops = content.mixed([*dict.fromkeys([*tight, namesake, *loose])][:_STOPS])
        points = [Point(place["lat"], place["lon"]) for place in (hotel, *stops)]
        minutes = [[route.minutes for route in network.routes(point, points)] for point in points]
        if _is_symmetric(minutes) and (found := _stays(content, minutes, [windows[each] for each in stops])):
            stays, soonest = found
            listed = (f'{stay} min at "{each["label"]}"' for stay, each in zip(stays, stops, strict=True))
            values = {"start": hotel["label"], "day": day, "time": time, "stops": "; ".join(listed)}
            yield Case(values, [Exact(value=f"{soonest} minutes", also=(str(soonest),))])


def _stays(
    content: Content, minutes: Legs, windows: Sequence[tuple[int, int]]
) -> tuple[list[int], int] | None:
    """Draw stays for which one share of the stops is the best and the hours matter, with that best time."""
    for _ in range(5):
        stays = [content.chance.randint(8, 24) for _ in windows]
        finishes = _finishes(minutes, stays, windows)
        is_a_puzzle = len(finishes) >= 20 and finishes[0] < finishes[1]
        if is_a_puzzle and finishes[0] != _finishes(minutes, stays, [_ALWAYS] * _STOPS)[0]:
            return stays, finishes[0]
    return None


@visiting
def _time_errands(screen: Screen, start: str, day: str, time: str, stops: str) -> str:
    parsed = re.findall(r'(\d+) min at "(.+?)"', stops)
    walks = _read_walks(screen, [start, *(label for _, label in parsed)])
    pages = (walks[0, number].end for number in range(1, _STOPS + 1))
    windows = [_window(visit(screen, each, lambda page: steps.detail(page, day)), time) for each in pages]
    legs = _both_ways(lambda one, other: walks[one, other].minutes)
    return stop(_finishes(legs, [int(stay) for stay, _ in parsed], windows)[0])


_HAUL_RULES = (
    "The empty cart weighs {cart} kg. It sets out with all that I am to leave, and may never be heavier than "
    "it is then. What I collect comes back with me. The effort of a leg is the weight of the cart and its "
    "load, times the metres that the map gives for the route on foot, which are the same both ways."
)
_ERRAND_RULES = (
    "Each errand is done by one of us, in one stay that lies wholly within the place's opening hours on the "
    "map. We may wait for a place to open, and may finish just as it closes. Each walk takes the minutes "
    "that the map gives for the route on foot from one stop to the next, which are the same both ways."
)

TEMPLATES = (
    Template(
        name="map.plan-cart-round",
        skill="create",
        difficulty="hard",
        goals=(
            'I will push a cart from "{start}" to eight stops, once each, and back. They are {stops}. '
            f"{_HAUL_RULES} Find the order with the least total effort, the way back included. Make an empty "
            'list called "{name}", whose description is just the eight letters in that order, like HGFEDCBA.',
            'Make an empty list called "{name}". Its description is to be just the letters of these stops, '
            "written like HGFEDCBA, in the order that takes the least total effort: {stops}. I push a cart "
            f'from "{{start}}" to each stop once, and back again, which counts too. {_HAUL_RULES}',
        ),
        needs=("the length of the walk between each two of the places",),
        sources=("route from: {start}",),
        cases=_hauls,
        solve=_plan_haul,
        count=10,
        max_steps=100,
    ),
    Template(
        name="map.share-errands",
        skill="compare",
        difficulty="hard",
        goals=(
            'A colleague and I leave "{start}" at {time} on a {day}, and split up to run eight errands: '
            f"{{stops}}. {_ERRAND_RULES} At best, how many minutes after leaving are we both back there?",
            'Two of us share these errands on a {day}: {stops}. We both set out from "{start}" at {time}, '
            f"and return there. {_ERRAND_RULES} With the best plan, how many minutes pass until the later "
            "of us is back?",
        ),
        needs=("the time of the walk between each two of the places", "the hours of each on {day}"),
        sources=("route from: {start}", "place"),
        cases=_errands,
        solve=_time_errands,
        count=10,
        max_steps=100,
    ),
)
