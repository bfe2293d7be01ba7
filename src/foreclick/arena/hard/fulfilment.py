"""Choosing the open orders that best fill a day's work or a van, and changing their status."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from itertools import cycle
from sqlite3 import Row
from typing import NamedTuple

from foreclick.arena.hard.knapsack import Knapsack, Packable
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
_STEPS = (("Pending", "Processing"), ("Processing", "Shipped"))
_CLOSE_CENTS = 5000
_ORDERS_FOR_A_VAN = 13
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
    product_url: str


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
        Line(int(row["Quantity"].name), row["Supplier"].name, address(screen, row["Product"].get("link")))
        for row in records(screen.get("heading", "Items ordered").next("table"))
    ]


def _change_status(screen: Screen, numbers: Sequence[str], old: str, new: str) -> str:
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


def _to_pick(number: str, total: int, is_abroad: bool, lines: Sequence[tuple[int, str]]) -> Packable:
    units = Counter(supplier for quantity, supplier in lines for _ in range(quantity))
    return Packable(number, number, total, {**units, "abroad": int(is_abroad)})


def _picking(options: Sequence[Packable], abroad: int, units: Mapping[str, int]) -> Knapsack:
    return Knapsack(options, {"abroad": abroad, **{_SUPPLIERS[each]: most for each, most in units.items()}})


def _value_of_a_unit(option: Packable) -> float:
    return option.value / sum(option.uses.get(each, 0) for each in _SUPPLIERS.values())


def _picking_cases(content: Content) -> Iterator[Case]:
    orders, seen = {old: _orders(content, old) for old, _ in _STEPS}, set[tuple[str, ...]]()
    for old, new in cycle(_STEPS):
        options = [
            _to_pick(
                number,
                cents(lines[0]["total_incl_tax"]),
                lines[0]["country_id"] != "FI",
                [(line["quantity"], line["partner_name"]) for line in lines],
            )
            for number, lines in orders[old].items()
        ]
        while True:
            units = {each: content.chance.randint(7, 12) for each in _SUPPLIERS}
            problem = _picking(options, abroad := content.chance.randint(2, 4), units)
            best = problem.best()
            shortcuts = (problem.greedy(), problem.greedy(_value_of_a_unit), *seen)
            if best.is_well_hidden and best.lead <= _CLOSE_CENTS and best.names not in shortcuts:
                break
        seen.add(best.names)
        checks = moved(new, *(orders[old][number][0] for number in best.names))
        yield Case({"old": old, "new": new, "abroad": abroad, **units}, checks)


@visiting
def _pick(screen: Screen, old: str, new: str, abroad: int, **units: int) -> str:
    options = []
    for order in visit_list(screen, _list_of(screen, old), listed_orders):
        lines = [(line.quantity, line.supplier) for line in visit(screen, order.url, _lines)]
        options.append(_to_pick(order.number, order.cents, order.is_abroad, lines))
    return _change_status(screen, once(screen, "best", _picking(options, abroad, units).best).names, old, new)


def _to_load(number: str, grams: int, is_abroad: bool) -> Packable:
    return Packable(number, number, grams, {"grams": grams, "abroad": int(is_abroad)})


def _van_cases(content: Content) -> Iterator[Case]:
    orders, seen = _orders(content, "Processing"), set[tuple[str, ...]]()
    parcels = [
        _to_load(number, sum(e["quantity"] * e["grams"] for e in lines), lines[0]["country_id"] != "FI")
        for number, lines in orders.items()
    ]
    for start in cycle(content.mixed(range(len(parcels) - _ORDERS_FOR_A_VAN + 1))):
        options = parcels[start : start + _ORDERS_FOR_A_VAN]
        grams = round(sum(each.value for each in options) * content.chance.uniform(0.35, 0.55) / 50) * 50
        problem = Knapsack(options, {"grams": grams, "abroad": (abroad := content.chance.randint(3, 4))})
        best, careless = problem.best(), Knapsack(options, {"grams": grams, "abroad": len(options)}).best()
        if best.is_well_hidden and best.names not in (problem.greedy(), careless.names, *seen):
            seen.add(best.names)
            checks = moved("Shipped", *(orders[number][0] for number in best.names))
            span = {"first": options[0].name, "last": options[-1].name}
            yield Case({**span, "grams": grams, "abroad": abroad}, checks)


def _weight(screen: Screen) -> int:
    return int(screen.get("spinbutton", "Weight (g)").node.value)


@visiting
def _load_van(screen: Screen, first: str, last: str, grams: int, abroad: int) -> str:
    options = []
    for order in visit_list(screen, _list_of(screen, "Processing"), listed_orders):
        if first <= order.number <= last:
            weight = sum(
                line.quantity * visit(screen, f"{line.product_url}#product_attributes", _weight)
                for line in visit(screen, order.url, _lines)
            )
            options.append(_to_load(order.number, weight, order.is_abroad))
    best = once(screen, "best", Knapsack(options, {"grams": grams, "abroad": abroad}).best)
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
            "shipping included, add up to the most. Change the status of just those orders to {new}.",
            "Move some of the {old} orders to {new}, and leave the rest. Choose whole orders, so the sum "
            "of their totals with shipping is as high as it can be. Their lines' quantities may add up "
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
            "The courier's van has room for {grams} g more. Consider the orders from {first} to {last}, both "
            "included, whose status is Processing. An order weighs what its products do, by their Weight "
            "attribute and their quantities, and cannot be split. The van takes at most {abroad} orders for "
            "addresses outside Finland. Find the heaviest load that fits, and mark just its orders Shipped.",
            "Of the Processing orders numbered {first} to {last}, mark as Shipped the set that weighs as "
            "much as possible without passing {grams} g, and that has at most {abroad} orders going outside "
            "Finland. Ship only whole orders. Use each product's Weight attribute times its quantity, and "
            "count no packaging.",
        ),
        needs=("the lines and country of each order from {first} to {last}", "the weight of each product"),
        sources=("orders", "order", "product"),
        cases=_van_cases,
        solve=_load_van,
        count=10,
        max_steps=150,
    ),
)
