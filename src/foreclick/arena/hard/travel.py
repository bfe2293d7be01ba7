"""Planning rounds on the map, where each leg has a page of its own."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import combinations, permutations

from foreclick.arena.hard.rounds import Callout, Crate, Haul, Legs, Repair, after_moves
from foreclick.arena.hard.visits import visit, visiting, with_query
from foreclick.arena.map.tasks import steps
from foreclick.arena.screen import Screen, stop
from foreclick.arena.templates import Case, Content, Template
from foreclick.core.checks import Exact

_LETTERS = "ABCDEFGH"
_CRATES, _REPAIRS = 9, 13
_TRIES = 3


def _read_legs(screen: Screen, start: str, places: str, read: Callable[[Screen], int]) -> Legs:
    labels = [start, *re.findall('"(.+?)"', places)]
    legs = [[0] * len(labels) for _ in labels]
    for (one, origin), (other, end) in combinations(enumerate(labels), 2):
        url = with_query(screen, "/directions", **{"from": origin, "to": end, "mode": "foot"})
        legs[one][other] = legs[other][one] = visit(screen, url, read)
    return legs


def _districts(content: Content, measure: str, shortest: int) -> Iterator[tuple[dict[str, str], Legs]]:
    """Draw a start and the lettered places, with legs that are the same both ways."""
    trips = content.rows("map", f"SELECT origin, destination, {measure} FROM trips WHERE mode = 'foot'")
    lengths = {(origin, destination): length for origin, destination, length in trips}
    landmarks = steps.landmarks(content)
    while True:
        start, *stops = places = content.chance.sample(landmarks, len(_LETTERS) + 1)
        legs = [[0 if one is end else lengths[one["id"], end["id"]] for end in places] for one in places]
        if all(shortest <= legs[a][b] == legs[b][a] for a, b in combinations(range(len(legs)), 2)):
            listed = (f'{letter} is "{each["label"]}"' for letter, each in zip(_LETTERS, stops, strict=True))
            yield {"start": start["label"], "places": "; ".join(listed)}, legs


def _letter(place: int) -> str:
    return _LETTERS[place - 1]


def _place(letter: str) -> int:
    return _LETTERS.index(letter) + 1


def _hauls(content: Content) -> Iterator[Case]:
    chance, stops = content.chance, range(1, len(_LETTERS) + 1)
    for where, legs in _districts(content, "metres", 100):
        ends: Sequence[tuple[int, ...]] = ()
        while len({place for pair in ends for place in pair}) < len(stops):
            ends = chance.sample(list(permutations(stops, 2)), _CRATES)
        crates = [Crate(chance.randint(6, 24), *pair) for pair in ends]
        haul = Haul(legs, crates, chance.randint(14, 26), chance.randint(42, 54))
        least = haul.least_effort()
        starts = (content.mixed(range(_CRATES)) for _ in range(_TRIES))
        if all(after_moves([e for e in each for _ in range(2)], haul.efforts) > least for each in starts):
            listed = "; ".join(f"{kg} kg from {_letter(one)} to {_letter(end)}" for kg, one, end in crates)
            values = {**where, "crates": listed}
            yield Case({**values, "cart": haul.cart, "most": haul.most}, [Exact(value=str(least))])


@visiting
def _plan_haul(screen: Screen, start: str, places: str, crates: str, cart: int, most: int) -> str:
    parsed = re.findall(r"(\d+) kg from (\w) to (\w)", crates)
    loads = [Crate(int(kg), _place(one), _place(end)) for kg, one, end in parsed]
    return stop(Haul(_read_legs(screen, start, places, steps.route_metres), loads, cart, most).least_effort())


def _errands(content: Content) -> Iterator[Case]:
    chance, stops = content.chance, range(1, len(_LETTERS) + 1)
    for where, legs in _districts(content, "minutes", 2):
        places = sorted([*stops, *chance.sample(stops, _REPAIRS - len(stops))])
        # A longer repair loses more, so no repair is plainly the most urgent.
        stays = [chance.randint(6, 29) for _ in places]
        repairs = [
            Repair(stay, place, stay + chance.randint(-3, 6))
            for stay, place in zip(stays, places, strict=True)
        ]
        callout = Callout(legs, repairs)
        least = callout.least_loss()
        starts = (content.mixed([*range(_REPAIRS), -1, -1]) for _ in range(_TRIES))
        if all(after_moves(each, callout.losses) > least for each in starts):
            listed = (f"{stay} min at {_letter(place)}, €{loss} a minute" for stay, place, loss in repairs)
            yield Case(
                {**where, "repairs": "; ".join(listed)}, [Exact(value=f"€{least}", also=(str(least),))]
            )


@visiting
def _share_repairs(screen: Screen, start: str, places: str, repairs: str) -> str:
    parsed = re.findall(r"(\d+) min at (\w), €(\d+)", repairs)
    legs = _read_legs(screen, start, places, lambda page: int(steps.detail(page, "Time").split()[0]))
    jobs = [Repair(int(stay), _place(letter), int(loss)) for stay, letter, loss in parsed]
    return stop(f"€{Callout(legs, jobs).least_loss()}")


_HAUL_RULES = (
    "The cart weighs {cart} kg, and holds at most {most} kg of crates at a time. A crate stays on it until "
    "it is unloaded at its destination. I may come to a place more than once, and need not take all that "
    "waits there. A leg goes straight to the next place where I load or unload, or at the end back to the "
    "start. Its effort is the kilograms of the cart and its load, times the metres that the map gives for "
    "the route on foot, which are the same both ways."
)
_ERRAND_RULES = (
    "Each machine loses its amount for every minute from when we set out until its own repair is finished. "
    "One person does a whole repair, and one repair at a time. Several of us may work at one place. Each "
    "walks straight to their next repair, in the minutes that the map gives for the route on foot, which are "
    "the same both ways. Opening hours and the way back do not matter."
)

TEMPLATES = (
    Template(
        name="map.plan-cart-round",
        skill="compare",
        difficulty="hard",
        goals=(
            'I set out from "{start}" with an empty cart, move nine crates, and return. The crates are: '
            f"{{crates}}. On the map, {{places}}. {_HAUL_RULES} What is the least total effort, the way back "
            "included? Give just the number.",
            'On the map, {places}. Nine crates must be moved: {crates}. My cart starts empty at "{start}" '
            f"and must end there. {_HAUL_RULES} Give just the number that is the lowest possible sum of the "
            "efforts of all legs.",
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
            'Three of us leave "{start}" together, and split up to repair thirteen machines. Each has its '
            f"repair time, place and loss: {{repairs}}. On the map, {{places}}. {_ERRAND_RULES} What is the "
            "least that the machines can lose in all, in euros?",
            "On the map, {places}. Thirteen machines there are broken, with these repair times and losses: "
            f'{{repairs}}. Three of us set out from "{{start}}" at once. {_ERRAND_RULES} With the best '
            "plan, how many euros are lost in total?",
        ),
        needs=("the time of the walk between each two of the places",),
        sources=("route from: {start}",),
        cases=_errands,
        solve=_share_repairs,
        count=10,
        max_steps=100,
    ),
)
