"""Reading orders, and moving them from one status to the next."""

import sqlite3
from collections.abc import Iterator

from foreclick.arena.screen import Screen, impossible, stop
from foreclick.arena.shop_admin.steps import SITE, choose, first_record, open_order, records
from foreclick.arena.templates import Case, Content, Template
from foreclick.core.checks import Check, Contains, Database, Impossible, MustInclude, NoSideEffects, Rows

_STATUS_GOALS = (
    "Change the status of order {number} to {status}.",
    "In the dashboard, mark order {number} as {status}.",
)
_NEXT = {
    "Pending": ("Processing", "Cancelled"),
    "Processing": ("Shipped", "Cancelled"),
    "Shipped": ("Delivered",),
}


def orders_that_are(content: Content, *statuses: str) -> list[sqlite3.Row]:
    every = content.shuffled("shop", "SELECT id, number, status, total_incl_tax FROM order_order")
    return [order for order in every if order["status"] in statuses]


def moved(status: str, *orders: sqlite3.Row) -> list[Check]:
    """Oscar gives the lines the same status, and notes the change."""
    checks, effects = list[Check](), list[Rows]()
    for order in orders:
        where = {"id": order["id"], "status": status}
        checks.append(Database(rows=Rows(table="order_order", where=where, columns=("status",))))
        note = {"order_id": order["id"], "note_type": "System", "message": Contains(contains=status)}
        effects += [
            Rows(table="order_line", where={"order_id": order["id"], "status": status}, columns=("status",)),
            Rows(table="order_ordernote", change="insert", where=note),
        ]
    return [*checks, NoSideEffects(allow=tuple(effects))]


def _contents_cases(content: Content) -> Iterator[Case]:
    lines = content.rows("shop", "SELECT order_id, title FROM order_line ORDER BY id")
    for order in orders_that_are(content, "Delivered"):
        titles = tuple(title for order_id, title in lines if order_id == order["id"])
        nearby = (title for order_id, title in lines if abs(order_id - order["id"]) == 1)
        wrong = tuple(title for title in nearby if title not in titles)
        if len(titles) > 1:
            yield Case({"number": order["number"]}, [MustInclude(values=titles, wrong=wrong)])


def _contents(screen: Screen, number: str) -> str:
    if action := open_order(screen, number) or _open_contents(screen):
        return action
    lines = records(screen.get("heading", "Items ordered").next("table"))
    return stop(", ".join(line["Product"].name for line in lines))


def _open_contents(screen: Screen) -> str | None:
    return None if screen.find("heading", "Items ordered") else screen.get("link", "Order contents").click()


def _status_cases(content: Content) -> Iterator[Case]:
    for order in orders_that_are(content, *_NEXT):
        status = content.chance.choice(_NEXT[order["status"]])
        yield Case({"number": order["number"], "status": status}, moved(status, order))


def _too_late_cases(content: Content) -> Iterator[Case]:
    for pair in zip(orders_that_are(content, "Shipped"), orders_that_are(content, "Delivered"), strict=False):
        for order in pair:
            status = content.chance.choice(_NEXT["Pending"])
            yield Case({"number": order["number"], "status": status}, [Impossible()])


def move_order(screen: Screen, number: str, status: str) -> str | None:
    if action := open_order(screen, number):
        return action
    current = first_record(screen, "Order information")["Status"].name
    if current == status:
        return None
    if action := _open_contents(screen):
        return action
    refusal = impossible(f"An order that is {current} cannot become {status}.")
    if not (button := screen.find("button", "Change status")):
        return refusal
    box = button.holder("form").get("combobox")
    if "expanded" in box.node.states and not box.find("option", status):
        return refusal
    return choose(box, status) or button.click()


def _set_status(screen: Screen, number: str, status: str) -> str:
    return move_order(screen, number, status) or stop()


def _shipping_cases(content: Content) -> Iterator[Case]:
    waiting = orders_that_are(content, "Processing")
    while True:
        three = content.chance.sample(waiting, 3)
        numbers = dict(zip(("first", "second", "third"), (order["number"] for order in three), strict=True))
        yield Case(numbers, moved("Shipped", *three))


def _ship(screen: Screen, **numbers: str) -> str:
    for number in numbers.values():
        if number not in screen.notes:
            if action := move_order(screen, number, "Shipped"):
                return action
            screen.notes[number] = "shipped"
    return stop()


TEMPLATES = (
    Template(
        name="shop-admin.order-contents",
        start=SITE,
        kind="answer",
        skill="inspect",
        difficulty="easy",
        goals=("Which products are in order {number}?", "List the names of the products in order {number}."),
        needs=("the lines of order {number}",),
        sources=("order {number}",),
        cases=_contents_cases,
        solve=_contents,
    ),
    Template(
        name="shop-admin.order-status",
        start=SITE,
        kind="change",
        skill="edit",
        difficulty="easy",
        goals=_STATUS_GOALS,
        needs=("the page of order {number}",),
        sources=("order {number}",),
        cases=_status_cases,
        solve=_set_status,
    ),
    Template(
        name="shop-admin.order-status-too-late",
        start=SITE,
        kind="impossible",
        skill="edit",
        difficulty="medium",
        goals=_STATUS_GOALS,
        needs=("the statuses that order {number} can still be given",),
        sources=("order {number}",),
        cases=_too_late_cases,
        solve=_set_status,
    ),
    Template(
        name="shop-admin.ship-three",
        start=SITE,
        kind="change",
        skill="edit",
        difficulty="medium",
        goals=(
            "The courier has collected orders {first}, {second} and {third}. Set their status to Shipped.",
            "Change the status of orders {first}, {second} and {third} to Shipped.",
        ),
        needs=("order {first}", "order {second}", "order {third}"),
        sources=("order {first}", "order {second}", "order {third}"),
        cases=_shipping_cases,
        solve=_ship,
    ),
)
