"""Finding customers, and what they have ordered."""

import re
import sqlite3
from collections.abc import Iterator

from foreclick.arena.screen import Screen, ScreenElement, stop
from foreclick.arena.shop_admin.steps import SITE, first_record, open_order, records, search
from foreclick.arena.templates import Case, Content, Template
from foreclick.core.checks import Database, Exact, Rows, Url

_CUSTOMERS = """
SELECT user.id, first_name || ' ' || last_name AS name, count(*) AS orders,
    max(date_placed), number AS last_number, total_incl_tax AS last_total
FROM auth_user user JOIN order_order ON user_id = user.id
WHERE username != 'rmarsh' GROUP BY user.id"""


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
        closed = Rows(table="auth_user", where={"id": customer["id"], "is_active": 0}, columns=("is_active",))
        yield Case({"name": customer["name"]}, [Database(rows=closed)])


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
        name="shop-admin.last-order-total",
        start=SITE,
        kind="answer",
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
        start=SITE,
        kind="navigate",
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
        start=SITE,
        kind="change",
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
