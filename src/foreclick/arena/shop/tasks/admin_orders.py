"""Finding customers and orders on the dashboard, and moving an order from one status to the next."""

import re
import sqlite3
from collections.abc import Iterator

from foreclick.arena.screen import Screen, ScreenElement, each_in_turn, impossible, stop
from foreclick.arena.shop.tasks.admin_steps import choose, first_record, open_order, records, search
from foreclick.arena.templates import Case, Content, Template, allowing, by_ordinal, changed, inserted
from foreclick.core.checks import Check, Contains, Database, Exact, Impossible, MustInclude, Url

_STATUS_GOALS = (
    "Change the status of order {number} to {status}.",
    "In the dashboard, mark order {number} as {status}.",
)
_NEXT = {
    "Pending": ("Processing", "Cancelled"),
    "Processing": ("Shipped", "Cancelled"),
    "Shipped": ("Delivered",),
}
_CUSTOMERS = """
SELECT user.id, first_name || ' ' || last_name AS name, count(*) AS orders,
    max(date_placed), number AS last_number, total_incl_tax AS last_total
FROM auth_user user JOIN order_order ON user_id = user.id
WHERE username != 'rmarsh' GROUP BY user.id"""


def orders_that_are(content: Content, *statuses: str) -> list[sqlite3.Row]:
    every = content.shuffled("shop", "SELECT id, number, status, total_incl_tax FROM order_order")
    return [order for order in every if order["status"] in statuses]


def moved(status: str, *orders: sqlite3.Row) -> list[Check]:
    """Oscar gives the lines the same status, and notes the change."""
    checks = [changed("order_order", ("status",), id=order["id"], status=status) for order in orders]
    effects, note = list[Database](), Contains(contains=status)
    for order in orders:
        effects.append(changed("order_line", ("status",), order_id=order["id"], status=status))
        effects.append(inserted("order_ordernote", order_id=order["id"], note_type="System", message=note))
    return [*checks, allowing(*effects)]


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
        yield Case(by_ordinal(three, "number"), moved("Shipped", *three))


def _ship(screen: Screen, **numbers: str) -> str:
    return each_in_turn(screen, numbers.values(), lambda each: move_order(screen, each, "Shipped")) or stop()


def _customers(content: Content) -> list[sqlite3.Row]:
    return content.shuffled("shop", _CUSTOMERS)


def _listed(screen: Screen, name: str) -> dict[str, ScreenElement] | None:
    if screen.path != "/dashboard/users/":
        return None
    return next((row for row in records(screen.get("table")) if row["Name"].name == name), None)


def _look_up(screen: Screen, name: str) -> str:
    return search(screen, "Customers", "Name:", name) or screen.get("link", "Reset").click()


def _open_customer(screen: Screen, name: str) -> str | None:
    if re.fullmatch(r"/dashboard/users/\d+/", screen.path) and screen.find("cell", name):
        return None
    row = _listed(screen, name)
    return row["Email address"].get("link").click() if row else _look_up(screen, name)


def _last_total_cases(content: Content) -> Iterator[Case]:
    for customer in _customers(content):
        if customer["orders"] > 1:
            yield Case({"name": customer["name"]}, [Exact(value=f"€{customer['last_total']:.2f}")])


def _last_total(screen: Screen, name: str) -> str:
    """The totals on a customer's page leave out shipping."""
    if "number" not in screen.notes:
        if action := _open_customer(screen, name):
            return action
        if not (table := screen.find("table", "Orders")):
            return screen.get("tablist").get("link", "Orders").click()
        screen.notes["number"] = max(order["Order Number"].name for order in records(table))
    if action := open_order(screen, screen.notes["number"]):
        return action
    return stop(first_record(screen, "Order information")["Order Total"].name)


def _buyer_cases(content: Content) -> Iterator[Case]:
    for customer in _customers(content):
        place = f"shop-admin/dashboard/users/{customer['id']}/"
        yield Case({"number": customer["last_number"]}, [Url(any_of=(place,))])


def _open_buyer(screen: Screen, number: str) -> str:
    if "buyer" not in screen.notes:
        if action := open_order(screen, number):
            return action
        screen.notes["buyer"] = first_record(screen, "Customer Information")["Name"].name
    return _open_customer(screen, screen.notes["buyer"]) or stop()


def _deactivation_cases(content: Content) -> Iterator[Case]:
    for customer in _customers(content):
        closed = changed("auth_user", ("is_active",), id=customer["id"], is_active=0)
        yield Case({"name": customer["name"]}, [closed])


def _deactivate(screen: Screen, name: str) -> str:
    if not (wanted := _listed(screen, name)):
        return _look_up(screen, name)
    if wanted["Active"].name == "False":
        return stop()
    for row in records(screen.get("table")):
        if action := row["Name"].holder("row").get("checkbox").set(row == wanted):
            return action
    return screen.get("radio", "Make inactive").set(True) or screen.get("button", "Go!").click()


TEMPLATES = (
    Template(
        name="shop-admin.order-contents",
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
    Template(
        name="shop-admin.last-order-total",
        skill="search",
        difficulty="medium",
        goals=(
            "What was the total, with shipping, of the last order that {name} placed, whatever its status?",
            "Find the newest of the orders of the customer {name}. What is its total, shipping included?",
        ),
        needs=("the dates and totals of the orders of {name}",),
        sources=("customer", "order"),
        cases=_last_total_cases,
        solve=_last_total,
        held_out=True,
    ),
    Template(
        name="shop-admin.open-buyer",
        skill="navigate",
        difficulty="medium",
        goals=(
            "Open the dashboard's page about the customer who placed order {number}.",
            "Who placed order {number}? Leave their customer page open.",
        ),
        needs=("who placed order {number}",),
        sources=("any {number}",),
        cases=_buyer_cases,
        solve=_open_buyer,
    ),
    Template(
        name="shop-admin.deactivate-customer",
        skill="edit",
        difficulty="medium",
        goals=(
            "Make the account of the customer {name} inactive.",
            "{name} has asked us to close their account. Deactivate it.",
        ),
        needs=("{name} in the list of customers",),
        sources=("customers",),
        cases=_deactivation_cases,
        solve=_deactivate,
    ),
)
