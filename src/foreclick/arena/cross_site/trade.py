"""The shop's products and customers, as they come up on the other sites."""

import re
from collections.abc import Iterator
from decimal import Decimal
from itertools import cycle

from foreclick.arena.company import USER
from foreclick.arena.forum.tasks import steps as forum
from foreclick.arena.forum.tasks.steps import topics
from foreclick.arena.screen import Screen, carry, stop
from foreclick.arena.shop.tasks import admin_steps as dashboard
from foreclick.arena.shop.tasks import steps as shop
from foreclick.arena.shop.tasks.steps import products
from foreclick.arena.templates import Case, Content, Template, inserted
from foreclick.arena.tracker.tasks import steps as trac
from foreclick.arena.tracker.tasks.tickets import file_ticket
from foreclick.core.checks import Contains, Exact

_RATES = "ShippingRates"
_PARCEL_COST = re.compile(r"\|\| (\w+) \|\| €([\d.]+) \|\|")


def _checklist_items(content: Content) -> Iterator[Case]:
    for product, priority in zip(products(content), cycle(("minor", "trivial"))):
        summary = f"Add the {product['title']} to the packing list"
        description = Contains(contains=_about_the_product(product["material"], product["upc"]))
        filed = inserted("ticket", summary=summary, description=description, type="task", priority=priority)
        yield Case({"product": product["title"], "summary": summary, "priority": priority}, [filed])


def _about_the_product(material: str, upc: str) -> str:
    return f"Made of {material} with UPC {upc}"


def _file_product(screen: Screen, product: str, summary: str, priority: str) -> str:
    def describe() -> str:
        facts = shop.product_information(screen)
        return _about_the_product(facts["Material"], facts["UPC"])

    def file(description: str) -> str:
        return file_ticket(screen, summary=summary, description=description, type="task", priority=priority)

    return carry(
        screen, ("shop", "dev"), reach=lambda: shop.open_product(screen, product), read=describe, use=file
    )


def _prizes(content: Content) -> Iterator[Case]:
    sql = "SELECT text FROM wiki WHERE name = ? ORDER BY version DESC LIMIT 1"
    [[page]] = content.rows("wiki", sql, _RATES)
    for product, (country, cost) in zip(products(content), cycle(_PARCEL_COST.findall(page))):
        total = Decimal(str(product["price"])) + Decimal(cost)
        yield Case({"product": product["title"], "country": country}, [Exact(value=f"€{total:.2f}")])


def _cost_prize(screen: Screen, product: str, country: str) -> str:
    def add_price(parcel: str) -> str:
        if action := shop.open_product(screen, product):
            return action
        return stop(f"€{shop.price_on(screen.get('article')) + shop.euros(parcel)}")

    return carry(
        screen,
        ("wiki", "shop"),
        reach=lambda: trac.open_page(screen, _RATES),
        read=lambda: screen.get("cell", country).next("cell").name,
        use=add_price,
    )


def _authors_who_buy(content: Content) -> Iterator[Case]:
    sql = """SELECT username, number, max(date_placed) FROM auth_user user
        JOIN order_order ON user_id = user.id WHERE username != ? GROUP BY user.id HAVING count(*) > 1"""
    newest = {row["username"]: row["number"] for row in content.rows("shop", sql, USER.username)}
    for topic in topics(content):
        if number := newest.pop(topic["username"], None):
            yield Case({"title": topic["title"]}, [Exact(value=number)])


def _find_newest_order(screen: Screen, title: str) -> str:
    def look_up(name: str) -> str:
        if not (re.fullmatch(r"/dashboard/users/\d+/", screen.path) and screen.find("cell", name)):
            return (
                dashboard.search(screen, "Customers", "Name:", name)
                or screen.get("cell", name).holder("row").get("link").click()
            )
        if not (orders := screen.find("table", "Orders")):
            return screen.get("tablist").get("link", "Orders").click()
        return stop(max(order["Order Number"].name for order in dashboard.records(orders)))

    return carry(
        screen,
        ("forum", "shop-admin"),
        reach=lambda: forum.open_topic(screen, title),
        read=lambda: forum.opening(screen).author.next("StaticText").name,
        use=look_up,
    )


TEMPLATES = (
    Template(
        name="across.file-product-ticket",
        sites=("shop", "dev"),
        skill="create",
        difficulty="hard",
        goals=(
            'File a ticket of the type task and {priority} priority, with the summary "{summary}". Describe '
            'it as "Made of X with UPC Y", using the material and UPC that the shop gives for the {product}.',
            "Look up the material (X) and the UPC (Y) of the {product} in the shop. Then create a {priority} "
            'task in the tracker, with the summary "{summary}" and the description "Made of X with UPC Y".',
        ),
        needs=("the material and UPC of the {product}", "the form for a new ticket"),
        sources=("product {product}", "new-ticket"),
        cases=_checklist_items,
        solve=_file_product,
    ),
    Template(
        name="across.cost-of-prize",
        sites=("wiki", "shop"),
        skill="count",
        difficulty="medium",
        goals=(
            "We are sending the {product} to a contest winner in {country}. What is its price in the shop "
            "plus what the wiki says a parcel there costs us?",
            "Add the wiki's parcel cost for {country} to the shop's listed price of the {product}. What is "
            "the total?",
        ),
        needs=("the parcel cost for {country}", "the price of the {product}"),
        sources=("wiki-page", "any {product}"),
        cases=_prizes,
        solve=_cost_prize,
    ),
    Template(
        name="across.newest-order-of-author",
        sites=("forum", "shop-admin"),
        skill="search",
        difficulty="hard",
        goals=(
            'The person who started the forum topic "{title}" is a customer of the shop. What is the number '
            "of their most recent order?",
            'Who began "{title}" on the forum? Find them in the shop\'s dashboard, and give me only the '
            "number of their newest order.",
        ),
        needs=('who started "{title}"', "the orders of that customer"),
        sources=("topic {title}", "customer"),
        cases=_authors_who_buy,
        solve=_find_newest_order,
        held_out=True,
    ),
)
