"""Baskets that must be the best under several limits, from facts that only the products' own pages have."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date, datetime
from functools import partial
from itertools import cycle
from typing import NamedTuple

from foreclick.arena.hard.knapsack import Knapsack, Packable
from foreclick.arena.hard.visits import address, once, open_page, take, visit, visit_list, visiting
from foreclick.arena.screen import Screen, stop
from foreclick.arena.shop.tasks import steps
from foreclick.arena.templates import Case, Content, Template, inserted
from foreclick.core.checks import Check

_CHEAPEST = 6
# Their weights vary about equally, so no one category decides. None has a discount.
_KIT = (
    "Sleeping Mats", "Hammocks", "Dry Bags", "Rain Jackets", "Fleeces", "Hiking Trousers", "Mittens",
    "Stoves", "Cook Pots", "Flasks", "Mugs",
)  # fmt: skip
_KINDS_IN_A_KIT = 5
_CLOSE_GRAMS = 25
_BOUGHT_AGAIN = 5
_MONTH = "%B %Y"
_POOR_SCORE = re.compile("^[12] of 5")


class Gear(NamedTuple):
    title: str
    category: str
    cents: int
    grams: int
    colour: str


class Bought(NamedTuple):
    title: str
    order: str
    cents: int
    is_criticised: bool


def cents(price: object) -> int:
    """Of a price as a page or a table has it."""
    return round(steps.euros(str(price)) * 100)


def _in_basket(content: Content, titles: Iterable[str]) -> list[Check]:
    [[basket]] = content.rows("shop", f"SELECT id FROM basket_basket WHERE owner_id = {steps.SHOPPER}")
    ids = {e["title"]: e["id"] for e in content.rows("shop", "SELECT title, id FROM catalogue_product")}
    return [inserted("basket_line", basket_id=basket, product_id=ids[each], quantity=1) for each in titles]


def _add_to_basket(screen: Screen, titles: Sequence[str], urls: Mapping[str, str]) -> str:
    def add(title: str) -> None:
        if not screen.shows(f"{title} has been added to your basket"):
            open_page(screen, urls[title])
            take(screen.get("button", "Add to basket").click())

    for title in titles:
        once(screen, f"added {title}", partial(add, title))
    return stop()


def _kit(gear: Sequence[Gear], budget: int, *, minds_colour: bool = True) -> Knapsack:
    options = []
    for each in gear:
        uses = {"cents": each.cents, each.title.split()[0]: 1, each.colour: int(minds_colour)}
        options.append(Packable(each.title, each.category, -each.grams, uses))
    return Knapsack(options, {"cents": budget * 100}, _KINDS_IN_A_KIT)


def _cheapest_gear(content: Content) -> dict[str, list[Gear]]:
    """Leave out a category in which a tie makes it unclear which are the cheapest."""
    sql = """SELECT product_id, value_text FROM catalogue_productattributevalue
        JOIN catalogue_productattribute attribute ON attribute.id = attribute_id WHERE code = 'colour'"""
    colours = {each["product_id"]: each["value_text"] for each in content.rows("shop", sql)}
    cheapest = {}
    for shelf in steps.shelves(content):
        stocked = sorted((each for each in shelf if each["available"]), key=lambda each: each["price"])
        if shelf[0]["category"] in _KIT and stocked[_CHEAPEST - 1]["price"] < stocked[_CHEAPEST]["price"]:
            cheapest[f"{shelf[0]['department']} > {shelf[0]['category']}"] = [
                Gear(
                    each["title"], each["category"], cents(each["price"]), each["grams"], colours[each["id"]]
                )
                for each in stocked[:_CHEAPEST]
            ]
    return cheapest


def _kit_cases(content: Content) -> Iterator[Case]:
    cheapest, seen = _cheapest_gear(content), set()
    while True:
        shelves = tuple(sorted(content.chance.sample(sorted(cheapest), _KINDS_IN_A_KIT)))
        gear = [each for shelf in shelves for each in cheapest[shelf]]
        usual = sum(each.cents for each in gear) // _CHEAPEST // 100
        budget = usual - content.chance.randint(0, usual // 20)
        best = _kit(gear, budget).best()
        if shelves in seen or not best.is_well_hidden or best.lead > _CLOSE_GRAMS:
            continue
        shortcuts = (_kit(gear, 2 * budget), _kit(gear, budget, minds_colour=False))
        if all(each.best().names != best.names for each in shortcuts):
            seen.add(shelves)
            yield Case({"categories": "; ".join(shelves), "budget": budget}, _in_basket(content, best.names))


def _menu(screen: Screen) -> dict[str, str]:
    menu = screen.get("heading", "Show results for").holder("complementary")
    return {link.name: address(screen, link) for link in menu.all("link")}


def _in_stock(screen: Screen) -> list[tuple[str, str]]:
    cards = steps.cards(screen).items()
    return [(title, address(screen, card.get("link"))) for title, card in cards if "In stock" in card.texts]


def _gear(screen: Screen) -> Gear:
    facts, (*_, category) = (
        steps.product_information(screen),
        screen.get("navigation", "breadcrumb").all("link"),
    )
    title, price = screen.get("article").get("heading").name, cents(facts["Price (incl. tax)"])
    return Gear(title, category.name, price, int(facts["Weight (g)"]), facts["Colour"])


@visiting
def _buy_kit(screen: Screen, categories: str, budget: int) -> str:
    departments, urls = visit(screen, address(screen, "/catalogue/"), _menu), dict[str, str]()
    for shelf in categories.split("; "):
        department, category = shelf.split(" > ")
        listing = visit(screen, departments[department], _menu)[category]
        urls.update(visit(screen, f"{listing}?sort_by=price-asc", _in_stock)[:_CHEAPEST])
    gear = [visit(screen, url, _gear) for url in urls.values()]
    return _add_to_basket(screen, once(screen, "best", _kit(gear, budget).best).names, urls)


def _gift_card(bought: Sequence[Bought], amount: int, *, minds_reviews: bool = True) -> Knapsack:
    options = [
        Packable(each.title, each.order, each.cents, {"cents": each.cents, each.title: 1})
        for each in bought
        if not (minds_reviews and each.is_criticised)
    ]
    return Knapsack(options, {"cents": amount * 100}, _BOUGHT_AGAIN)


def _gift_card_cases(content: Content) -> Iterator[Case]:
    sql = f"""SELECT date(date_placed, 'start of month'), line.title, number, price,
            line.product_id IN (SELECT product_id FROM reviews_productreview WHERE score <= 2)
        FROM order_order sale JOIN order_line line ON order_id = sale.id
        JOIN partner_stockrecord stock ON stock.product_id = line.product_id
        WHERE user_id = {steps.SHOPPER} AND sale.status = 'Delivered' ORDER BY line.id"""
    lines = [
        (date.fromisoformat(month), Bought(title, order, cents(price), bool(is_criticised)))
        for month, title, order, price, is_criticised in content.rows("shop", sql)
    ]
    months = sorted({month for month, _ in lines})
    periods, seen = [(first, last) for first in months for last in months], set[tuple[str, ...]]()
    for first, last in cycle(content.mixed(periods)):
        bought = [each for month, each in lines if first <= month <= last]
        if not 23 <= len(bought) <= 26:
            continue
        amount = content.chance.randrange(400, 700, 5)
        problem = _gift_card(bought, amount)
        best, careless = problem.best(), _gift_card(bought, amount, minds_reviews=False).best()
        if best.is_well_hidden and best.names not in (problem.greedy(), careless.names, *seen):
            seen.add(best.names)
            values = {"first": f"{first:{_MONTH}}", "last": f"{last:{_MONTH}}"}
            yield Case({**values, "amount": amount}, _in_basket(content, best.names))


def _past_orders(screen: Screen) -> list[tuple[steps.PastOrder, str]]:
    return [(each, address(screen, screen.get("link", each.number))) for each in steps.past_orders(screen)]


def _delivered_products(screen: Screen) -> dict[str, str]:
    if screen.get("heading", "Status").next("paragraph").text != "Delivered":
        return {}
    links = (cell.get("link") for cell in screen.get("table").all("paragraph"))
    return {link.name: address(screen, link) for link in links}


def _is_criticised(screen: Screen) -> bool:
    return screen.find("heading", _POOR_SCORE) is not None


def _price_and_reviews(screen: Screen) -> tuple[int, bool, str]:
    """A product's page has only some reviews. The last value is the address of all, if it is needed."""
    facts, shown = steps.product_information(screen), screen.all("heading", re.compile(r"^\d of 5"))
    is_unclear = len(shown) < int(facts["Number of reviews"]) and not _is_criticised(screen)
    reviews = address(screen, screen.get("link", "See all reviews")) if is_unclear else ""
    return cents(facts["Price (incl. tax)"]), _is_criticised(screen), reviews


@visiting
def _spend_gift_card(screen: Screen, first: str, last: str, amount: int) -> str:
    start, end = (datetime.strptime(month, _MONTH).date() for month in (first, last))
    bought, urls = [], {}
    for order, page in visit_list(screen, address(screen, "/accounts/orders/"), _past_orders):
        if start <= order.placed.replace(day=1) <= end:
            for title, url in visit(screen, page, _delivered_products).items():
                price, is_criticised, reviews = visit(screen, url, _price_and_reviews)
                is_criticised = visit(screen, reviews, _is_criticised) if reviews else is_criticised
                bought.append(Bought(title, order.number, price, is_criticised))
                urls[title] = url
    return _add_to_basket(screen, once(screen, "best", _gift_card(bought, amount).best).names, urls)


TEMPLATES = (
    Template(
        name="shop.lightest-kit",
        skill="compare",
        difficulty="hard",
        goals=(
            "Put the lightest possible kit in my basket, and order nothing. A kit is a product from each of "
            "these five categories: {categories}. In each category, consider only the six cheapest products "
            "that are in stock. The five prices may add up to €{budget} at most. No two products may be of "
            "the same brand, and no two of the same colour.",
            "I have at most €{budget}, shipping aside, for one product from each of these five categories: "
            "{categories}. Each must be among the six cheapest in-stock products of its category. I want "
            "five different brands and five different colours. Of all such sets, put the one with the least "
            "total weight in my basket. Do not order.",
        ),
        needs=("the six cheapest products in stock of each category", "the weight and colour of each"),
        sources=("category", "product"),
        cases=_kit_cases,
        solve=_buy_kit,
        count=10,
        max_steps=150,
    ),
    Template(
        name="shop.use-up-gift-card",
        skill="compare",
        difficulty="hard",
        goals=(
            "I want to use up a gift card of €{amount} on things that I have bought before. Choose exactly "
            "five different products from my delivered orders that were placed from the start of {first} to "
            "the end of {last}, no two from the same order. Leave out any product that has a review of one "
            "or two stars. The five listed prices, before any discount or shipping, must add up to as much "
            "as possible without passing €{amount}. Put one of each in my basket, and order nothing.",
            "Look at the orders that I placed in {first} through {last} and that were delivered. Put exactly "
            "five different products from them in my basket, one of each, and each from another order. None "
            "may have any review with fewer than three stars. Going by listed prices, with no discount or "
            "shipping, their total must be the highest possible that is not over €{amount}. Do not order.",
        ),
        needs=("the products of my orders from {first} to {last}", "the price and every review of each"),
        sources=("orders", "order", "product"),
        cases=_gift_card_cases,
        solve=_spend_gift_card,
        count=10,
        max_steps=100,
    ),
)
