"""Choosing the open orders that best fill a day's work or a van, and changing their status."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import cycle
from sqlite3 import Row
from typing import NamedTuple

from foreclick.arena.hard.subsets import Selection, fullest, stands_alone
from foreclick.arena.hard.trade import cents
from foreclick.arena.hard.visits import address, once, open_page, visit, visit_list, visiting
from foreclick.arena.screen import Screen, stop
from foreclick.arena.shop.tasks.admin_orders import moved
from foreclick.arena.shop.tasks.admin_steps import choose, records
from foreclick.arena.templates import Case, Content, Template

_SUPPLIERS = {
    "helsinki": "Helsinki Warehouse",
    "lapland": "Lapland Gear Supply",
    "baltic": "Baltic Outdoor Trade",
}
Uses = Mapping[str, Mapping[str, int]]  # What each order takes of each limit, by its number.
_STEPS = (("Pending", "Processing"), ("Processing", "Shipped"))
_MOST_PICKED = 8  # Each takes an action.
_LINES = """
SELECT sale.id, number, total_incl_tax, country_id, quantity, partner_name, value_integer AS grams
FROM order_order sale JOIN order_shippingaddress address ON address.id = shipping_address_id
JOIN order_line line ON order_id = sale.id
JOIN catalogue_productattributevalue fact ON fact.product_id = line.product_id
JOIN catalogue_productattribute attribute ON attribute.id = attribute_id AND attribute.code = 'weight_g'
WHERE sale.status = ? ORDER BY number"""


class Listed(NamedTuple):
    """An order as the dashboard lists it."""

    number: str
    cents: int
    is_abroad: bool
    status: str
    customer: str
    url: str


class Line(NamedTuple):
    quantity: int
    supplier: str


def listed_orders(screen: Screen) -> list[Listed]:
    return [
        Listed(
            row["Order number"].name,
            cents(row["Total inc tax"].name),
            not row["Shipping address"].name.endswith("Finland"),
            row["Status"].name,
            row["Customer"].name,
            address(screen, row["Order number"].get("link")),
        )
        for row in records(screen.get("table"))
    ]


def _list_of(screen: Screen, status: str) -> str:
    return address(screen, f"/dashboard/orders/?order_number=&status={status}")


def _lines(screen: Screen) -> list[Line]:
    return [
        Line(int(row["Quantity"].name), row["Supplier"].name)
        for row in records(screen.get("heading", "Items ordered").next("table"))
    ]


def _change_status(screen: Screen, numbers: Collection[str], old: str, new: str) -> str:
    """All at once, in the list. The orders that have a status fit on one page."""
    if screen.notes.get("is_sent"):
        return stop()
    open_page(screen, _list_of(screen, old))
    for row in records(screen.get("table")):
        order = row["Order number"]
        if action := order.holder("row").get("checkbox").set(order.name in numbers):
            return action
    if action := choose(screen.get("heading", "Change order status:").next("combobox"), new):
        return action
    screen.notes["is_sent"] = True
    return screen.get("button", "Change status").click()


def _orders(content: Content, status: str) -> dict[str, list[Row]]:
    """The lines of each order, by its number."""
    orders: dict[str, list[Row]] = {}
    for line in content.rows("shop", _LINES, status):
        orders.setdefault(line["number"], []).append(line)
    return orders


def _uses(total: int, is_abroad: bool, lines: Iterable[Line]) -> dict[str, int]:
    units = Counter(supplier for quantity, supplier in lines for _ in range(quantity))
    return {**units, "units": units.total(), "cents": total, "abroad": int(is_abroad)}


def _seeded_uses(orders: Mapping[str, list[Row]]) -> Uses:
    return {
        number: _uses(
            cents(lines[0]["total_incl_tax"]),
            lines[0]["country_id"] != "FI",
            (Line(line["quantity"], line["partner_name"]) for line in lines),
        )
        for number, lines in orders.items()
    }


def _read_uses(screen: Screen, status: str) -> Uses:
    return {
        order.number: _uses(order.cents, order.is_abroad, visit(screen, order.url, _lines))
        for order in visit_list(screen, _list_of(screen, status), listed_orders)
    }


def _share(content: Content, orders: Uses, name: str, least: float, most: float) -> int:
    """Draw a share of what all the orders use. Near a half, the most sets of orders come close to it."""
    return round(sum(each.get(name, 0) for each in orders.values()) * content.chance.uniform(least, most))


def _picks(orders: Uses, euros: int, abroad: int, units: Mapping[str, int]) -> list[Selection]:
    limits = {_SUPPLIERS[each]: most for each, most in units.items()}
    return fullest(orders, {**limits, "cents": 100 * euros, "abroad": abroad}, ["cents"])


def _picking_cases(content: Content) -> Iterator[Case]:
    orders, seen = {old: _orders(content, old) for old, _ in _STEPS}, set[frozenset[str]]()
    for old, new in cycle(_STEPS):
        uses = _seeded_uses(orders[old])
        while True:
            units = {each: _share(content, uses, name, 0.5, 0.6) for each, name in _SUPPLIERS.items()}
            euros = _share(content, uses, "cents", 0.4, 0.55) // 100
            ranked = _picks(uses, euros, abroad := _share(content, uses, "abroad", 0.5, 0.7), units)
            # A set that met the limit exactly would show that the search can stop.
            is_hidden = stands_alone(ranked) and ranked[0].totals[0] < 100 * euros
            if is_hidden and len(ranked[0].names) <= _MOST_PICKED and ranked[0].names not in seen:
                break
        seen.add(ranked[0].names)
        checks = moved(new, *(orders[old][number][0] for number in sorted(ranked[0].names)))
        yield Case({"old": old, "new": new, "euros": euros, "abroad": abroad, **units}, checks)


@visiting
def _pick(screen: Screen, old: str, new: str, euros: int, abroad: int, **units: int) -> str:
    best = once(screen, "best", lambda: _picks(_read_uses(screen, old), euros, abroad, units)[0])
    return _change_status(screen, best.names, old, new)


def _loads(orders: Uses, weights: str, grams: int, euros: int, units: int) -> list[Selection]:
    parcels = {
        number: {**orders[number], "grams": int(weight)}
        for number, weight in re.findall(r"(\d+): (\d+) g", weights)
    }
    return fullest(parcels, {"grams": grams, "cents": 100 * euros, "units": units}, ["grams", "cents"])


def _van_cases(content: Content) -> Iterator[Case]:
    orders = _orders(content, "Processing")
    uses = _seeded_uses(orders)
    while True:
        packed = {
            number: sum(each["quantity"] * each["grams"] for each in lines) + content.chance.randint(150, 900)
            for number, lines in orders.items()
        }
        weights = "; ".join(f"{number}: {weight} g" for number, weight in packed.items())
        limits = {
            "grams": round(sum(packed.values()) * content.chance.uniform(0.46, 0.52) / 50) * 50,
            "euros": _share(content, uses, "cents", 0.47, 0.52) // 1000 * 10,
            "units": _share(content, uses, "units", 0.52, 0.58),
        }
        ranked = _loads(uses, weights, **limits)
        # Several loads fill the van to the gram, so it is not enough to find one.
        if stands_alone(ranked) and ranked[-1].totals[0] == limits["grams"]:
            checks = moved("Shipped", *(orders[number][0] for number in sorted(ranked[0].names)))
            yield Case({"weights": weights, **limits}, checks)


@visiting
def _load_van(screen: Screen, weights: str, **limits: int) -> str:
    best = once(screen, "best", lambda: _loads(_read_uses(screen, "Processing"), weights, **limits)[0])
    return _change_status(screen, best.names, "Processing", "Shipped")


TEMPLATES = (
    Template(
        name="shop-admin.best-orders-to-pick",
        skill="compare",
        difficulty="hard",
        goals=(
            "Today Helsinki Warehouse can hand over {helsinki} units, Lapland Gear Supply {lapland} and "
            "Baltic Outdoor Trade {baltic}. An order takes, for each of its lines, that line's quantity from "
            "that line's supplier, and cannot be split. At most {abroad} orders may go to addresses outside "
            "Finland. Among the orders that are {old}, find the set within these limits whose order totals, "
            "shipping included, add up to the most without passing €{euros}, which is all that our "
            "insurance covers. Change the status of just those orders to {new}.",
            "Move some of the {old} orders to {new}, and leave the rest. Choose whole orders, so the sum "
            "of their totals with shipping is as high as it can be without passing the insured €{euros}. "
            "Their lines' quantities may add up "
            "to at most {helsinki} for the supplier Helsinki Warehouse, {lapland} for Lapland Gear Supply, "
            "and {baltic} for Baltic Outdoor Trade. At most {abroad} of the orders may go outside Finland.",
        ),
        needs=(
            "the total and country of each {old} order",
            "the quantity and supplier of each of their lines",
        ),
        sources=("orders", "order"),
        cases=_picking_cases,
        solve=_pick,
        count=10,
        max_steps=100,
    ),
    Template(
        name="shop-admin.fill-the-van",
        skill="compare",
        difficulty="hard",
        goals=(
            "The Processing orders are packed, and weigh: {weights}. The courier's van has room for {grams} "
            "g more. Its load may hold at most {units} items, by the quantities of the orders' lines, and "
            "the order totals, shipping included, may add up to at most the insured €{euros}. Find the "
            "heaviest load of whole orders within these limits. If several are equally heavy, take the one "
            "with the highest sum of totals. Mark just its orders Shipped.",
            "Mark as Shipped the set of Processing orders that weighs as much as possible without passing "
            "{grams} g. Their totals with shipping may add up to €{euros} at most, and their lines' "
            "quantities to {units} at most. Of equally heavy sets, choose the one whose totals add up to the "
            "most. Ship only whole orders, and go by these packed weights: {weights}.",
        ),
        needs=("the total of each Processing order", "the quantities of its lines"),
        sources=("orders", "order"),
        cases=_van_cases,
        solve=_load_van,
        count=10,
        max_steps=100,
    ),
)
