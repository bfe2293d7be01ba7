"""Errands in a shop whose shelves have numbers for names: only what a shelf holds tells which to open."""

import random

from foreclick import parse_action
from foreclick.core.types import Observation, Step, Trajectory
from foreclick.store import StoreFolder

STOCK = [
    f"{one}{two}" for one in ("ba", "ko", "mi", "su", "ta", "vo") for two in ("rg", "lt", "nk", "mp", "sh")
]
SHELVES = 5


def goods_on(shelf, aisle=0):
    return STOCK[(shelf + aisle) % SHELVES :: SHELVES]


def hall(first_id=10, aisle=0):
    links = "".join(
        f"\n\t[{first_id + n}] link 'Shelf {n}', url='http://shop.test/{aisle}/{n}'" for n in range(SHELVES)
    )
    return Observation(f"RootWebArea 'Hall', url='http://shop.test/{aisle}/'{links}")


def shelf_page(shelf, aisle):
    goods = "".join(f"\n\t[{90 + at}] heading {name!r}" for at, name in enumerate(goods_on(shelf, aisle)))
    return Observation(f"RootWebArea 'Shelf {shelf}', url='http://shop.test/{aisle}/{shelf}'{goods}")


def errand(goal, shelf, first_id=10, reward=1.0, aisle=0):
    click = parse_action(f"click('{first_id + shelf}')")
    steps = (
        Step(0, hall(first_id, aisle), click, f"Shelf {shelf} will do."),
        Step(1, shelf_page(shelf, aisle), parse_action("stop('done')")),
    )
    return Trajectory("", "shop", goal, steps, reward)


def errand_store(folder, count=120):
    """Each aisle keeps the goods on other shelves, so a ranker cannot learn their places by heart."""
    chance, errands = random.Random(0), []
    for number in range(count):
        aisle, shelf = divmod(number % SHELVES**2, SHELVES)
        goal = f"Fetch {chance.choice(goods_on(shelf, aisle))} for order x{number}"
        errands.append(errand(goal, shelf, chance.choice([10, 50]), aisle=aisle))
    with StoreFolder(folder, create=True) as store:
        store.add(errands)
    return folder
