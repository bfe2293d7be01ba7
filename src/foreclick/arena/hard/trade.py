"""Baskets that must be the best under several limits, from facts that only the products' own pages have."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import date, datetime
from functools import partial
from itertools import cycle
from typing import NamedTuple

from foreclick.arena.hard.subsets import Selection, fullest, stands_alone
from foreclick.arena.hard.visits import address, once, open_page, take, visit, visit_list, visiting
from foreclick.arena.screen import Screen, stop
from foreclick.arena.shop.tasks import steps
from foreclick.arena.templates import Case, Content, Template, inserted
from foreclick.core.checks import Check

_CHEAPEST = 6
# None of these has a discount.
_KIT = (
    "Sleeping Mats", "Hammocks", "Dry Bags", "Rain Jackets", "Fleeces", "Hiking Trousers", "Mittens",
    "Stoves", "Cook Pots", "Flasks", "Mugs",
)  # fmt: skip
_KINDS_IN_A_KIT, _THINGS_IN_A_KIT, _OF_A_COLOUR = 4, 8, 2
_BOUGHT_AGAIN = 7
_MONTH = "%B %Y"


class Gear(NamedTuple):
    title: str
    category: str
    cents: int
    grams: int
    colour: str


def cents(price: object) -> int:
    """Of a price as a page or a table has it."""
    return round(steps.euros(str(price)) * 100)


def _in_basket(content: Content, titles: Iterable[str]) -> list[Check]:
    [[basket]] = content.rows("shop", f"SELECT id FROM basket_basket WHERE owner_id = {steps.SHOPPER}")
    ids = {e["title"]: e["id"] for e in content.rows("shop", "SELECT title, id FROM catalogue_product")}
    return [
        inserted("basket_line", basket_id=basket, product_id=ids[each], quantity=1) for each in sorted(titles)
    ]


def _add_to_basket(screen: Screen, titles: Iterable[str], urls: Mapping[str, str]) -> str:
    def add(title: str) -> None:
        if not screen.shows(f"{title} has been added to your basket"):
            open_page(screen, urls[title])
            take(screen.get("button", "Add to basket").click())

    for title in sorted(titles):
        once(screen, f"added {title}", partial(add, title))
    return stop()


def _kits(gear: Sequence[Gear], budget: int, grams: int) -> list[Selection]:
    """What must reach a least amount is counted as negative."""
    options = {
        e.title: {"cents": e.cents, "grams": -e.grams, "most": 1, "least": -1, e.category: -1, e.colour: 1}
        for e in gear
    }
    limits = {"cents": 100 * budget, "grams": -grams, "most": _THINGS_IN_A_KIT, "least": -_THINGS_IN_A_KIT}
    limits |= {each.category: -1 for each in gear} | {each.colour: _OF_A_COLOUR for each in gear}
    return fullest(options, limits, ["cents", "grams"])


def _usual(content: Content, amounts: Sequence[int], count: int) -> int:
    """Draw an amount near the mean sum of so many, which the most choices come close to."""
    return round(sum(amounts) * count / len(amounts) * content.chance.uniform(0.93, 1.03))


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
        budget = _usual(content, [each.cents for each in gear], _THINGS_IN_A_KIT) // 100
        grams = _usual(content, [each.grams for each in gear], _THINGS_IN_A_KIT) // 10 * 10
        ranked = _kits(gear, budget, grams)
        if shelves in seen or not stands_alone(ranked):
            continue
        # Several kits cost the amount, and none meets the weight exactly, which would end the search.
        if ranked[-1].totals[0] == 100 * budget and ranked[0].totals[1] != -grams:
            seen.add(shelves)
            values = {"categories": "; ".join(shelves)}
            yield Case({**values, "budget": budget, "grams": grams}, _in_basket(content, ranked[0].names))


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
def _buy_kit(screen: Screen, categories: str, budget: int, grams: int) -> str:
    departments, urls = visit(screen, address(screen, "/catalogue/"), _menu), dict[str, str]()
    for shelf in categories.split("; "):
        department, category = shelf.split(" > ")
        listing = visit(screen, departments[department], _menu)[category]
        urls.update(visit(screen, f"{listing}?sort_by=price-asc", _in_stock)[:_CHEAPEST])
    gear = [visit(screen, url, _gear) for url in urls.values()]
    return _add_to_basket(screen, once(screen, "best", lambda: _kits(gear, budget, grams))[0].names, urls)


def _baskets(bought: Mapping[str, tuple[int, int]], amount: int, grams: int) -> list[Selection]:
    """From the price and weight of each product."""
    options = {
        title: {"cents": price, "grams": weight, "most": 1, "least": -1}
        for title, (price, weight) in bought.items()
    }
    limits = {"cents": 100 * amount, "grams": grams, "most": _BOUGHT_AGAIN, "least": -_BOUGHT_AGAIN}
    return fullest(options, limits, ["cents", "grams"])


def _gift_card_cases(content: Content) -> Iterator[Case]:
    sql = f"""SELECT date(date_placed, 'start of month'), line.title
        FROM order_order sale JOIN order_line line ON order_id = sale.id
        WHERE user_id = {steps.SHOPPER} AND sale.status = 'Delivered' ORDER BY line.id"""
    lines = [(date.fromisoformat(month), title) for month, title in content.rows("shop", sql)]
    products = {each["title"]: each for each in steps.products(content)}
    months = sorted({month for month, _ in lines})
    periods, seen = [(first, last) for first in months for last in months], set[frozenset[str]]()
    for first, last in cycle(content.mixed(periods)):
        rows = [products[title] for month, title in lines if first <= month <= last]
        bought = {each["title"]: (cents(each["price"]), each["grams"]) for each in rows}
        if not 22 <= len(bought) <= 24 or not all(each["available"] for each in rows):
            continue
        prices, weights = zip(*bought.values(), strict=True)
        amount = _usual(content, prices, _BOUGHT_AGAIN) * 9 // 1000
        grams = _usual(content, weights, _BOUGHT_AGAIN) // 50 * 50
        ranked = _baskets(bought, amount, grams)
        # Several baskets use up the card, so it is not enough to find one.
        if stands_alone(ranked) and ranked[-1].totals[0] == 100 * amount and ranked[0].names not in seen:
            seen.add(ranked[0].names)
            values = {"first": f"{first:{_MONTH}}", "last": f"{last:{_MONTH}}"}
            yield Case({**values, "amount": amount, "grams": grams}, _in_basket(content, ranked[0].names))


def _past_orders(screen: Screen) -> list[tuple[steps.PastOrder, str]]:
    return [(each, address(screen, screen.get("link", each.number))) for each in steps.past_orders(screen)]


def _delivered_products(screen: Screen) -> dict[str, str]:
    if screen.get("heading", "Status").next("paragraph").text != "Delivered":
        return {}
    links = (cell.get("link") for cell in screen.get("table").all("paragraph"))
    return {link.name: address(screen, link) for link in links}


def _price_and_weight(screen: Screen) -> tuple[int, int]:
    facts = steps.product_information(screen)
    return cents(facts["Price (incl. tax)"]), int(facts["Weight (g)"])


@visiting
def _spend_gift_card(screen: Screen, first: str, last: str, amount: int, grams: int) -> str:
    start, end = (datetime.strptime(month, _MONTH).date() for month in (first, last))
    urls = dict[str, str]()
    for order, page in visit_list(screen, address(screen, "/accounts/orders/"), _past_orders):
        if start <= order.placed.replace(day=1) <= end:
            urls.update(visit(screen, page, _delivered_products))
    bought = {title: visit(screen, url, _price_and_weight) for title, url in urls.items()}
    best = once(screen, "best", lambda: _baskets(bought, amount, grams)[0])
    return _add_to_basket(screen, best.names, urls)


TEMPLATES = (
    Template(
        name="shop.lightest-kit",
        skill="compare",
        difficulty="hard",
        goals=(
            "I need a kit for a race whose rules say that it must weigh at least {grams} g. It is eight "
            "different products from these four categories, with at least one from each: {categories}. In "
            "each category, consider only the six cheapest products that are in stock. At most two products "
            "may have the same colour. My voucher gives no change, so the eight prices must add up to "
            "exactly €{budget}, shipping aside. Put the lightest such kit in my basket, one of each product, "
            "and order nothing.",
            "Our club must spend a grant of exactly €{budget}, shipping aside, on eight different products "
            "for a training pack. Each must be among the six cheapest in-stock products of one of these "
            "categories, and each category must be used: {categories}. No three may share a colour, and "
            "together they must weigh {grams} g or more. Of all such sets, put the one with the least total "
            "weight in my basket, one of each product. Do not order.",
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
            "seven different products from my delivered orders that were placed from the start of {first} to "
            "the end of {last}. They must fit a parcel of at most {grams} g, by their listed weights. "
            "Today's listed prices, before any discount or shipping, must add up to as much as possible "
            "without passing €{amount}. If several sets cost that much, take the heaviest that fits. Put one "
            "of each in my basket, and order nothing.",
            "Look at the orders that I placed in {first} through {last} and that were delivered. Put exactly "
            "seven different products from them in my basket, one of each. Together they may weigh {grams} g "
            "at most. Going by today's listed prices, with no discount or shipping, their total must be the "
            "highest possible that is not over €{amount}. Of the sets with that total, I want the one that "
            "comes closest to the weight limit. Do not order.",
        ),
        needs=("the products of my orders from {first} to {last}", "the price and weight of each"),
        sources=("orders", "order", "product"),
        cases=_gift_card_cases,
        solve=_spend_gift_card,
        count=10,
        max_steps=100,
    ),
)
