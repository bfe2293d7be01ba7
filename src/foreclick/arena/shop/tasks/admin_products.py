"""Stock, prices, new products and vouchers."""

import sqlite3
from collections.abc import Iterator
from datetime import date, timedelta
from itertools import cycle

from foreclick.arena.screen import Screen, ScreenElement, stop
from foreclick.arena.shop.tasks import admin_steps as steps
from foreclick.arena.templates import Case, Content, Template, changed, in_groups, inserted
from foreclick.core.checks import Contains, Database, Exact

STOCK = "partner_stockrecord"
_STOCKED = f"""
SELECT stock.id, title, price, num_in_stock, num_allocated, partner_id
FROM catalogue_product product JOIN {STOCK} stock ON product_id = product.id WHERE num_in_stock > 0"""
# A department is a product type too. The shelf's last product shows what its things are called and cost.
_SHELVES = """
SELECT shelf.id, shelf.name, type.name AS type, type.id AS type_id, max(product.id), title, price
FROM catalogue_category shelf
JOIN catalogue_productcategory shelved ON category_id = shelf.id
JOIN catalogue_product product ON product.id = shelved.product_id
JOIN catalogue_productclass type ON type.id = product_class_id
JOIN partner_stockrecord stock ON stock.product_id = product.id
GROUP BY shelf.id"""
_OCCASIONS = (
    "Scout camp", "Paddling club", "Student week", "Book fair", "Newsletter", "Trail volunteers", "Open day",
    "Photo contest", "Orienteering relay", "Repair evening", "Ski club", "Berry festival", "Night hike",
    "Climbing gym", "Birders",
)  # fmt: skip
# In a goal's words: as it is stored, and as the form puts it.
_USAGES = {
    "once by one customer": ("Single use", "Can be used once by one customer"),
    "once per customer": ("Once per customer", "Can only be used once per customer"),
}
_RUNNING_OFFERS = """
SELECT id, name FROM offer_conditionaloffer WHERE offer_type = 'Voucher' AND end_datetime > '2025-06-25'"""


def stocked(content: Content) -> list[sqlite3.Row]:
    """With nothing set aside for orders, "in stock" has one meaning."""
    return [product for product in content.shuffled("shop", _STOCKED) if not product["num_allocated"]]


def restocked(product: sqlite3.Row, **cells: float) -> Database:
    return changed(STOCK, ("price", "num_in_stock"), id=product["id"], **cells)


def stock_record(screen: Screen) -> dict[str, ScreenElement]:
    return steps.first_record(screen, "Stock and pricing")


def _set_number(cell: ScreenElement, number: object) -> str | None:
    box = cell.get("spinbutton")
    return None if cell.name and float(cell.name) == float(str(number)) else box.fill(number)


def _stock_total_cases(content: Content) -> Iterator[Case]:
    for first, second in in_groups(stocked(content), 2):
        total = first["num_in_stock"] + second["num_in_stock"]
        yield Case({"first": first["title"], "second": second["title"]}, [Exact(value=str(total))])


def _stock_total(screen: Screen, **titles: str) -> str:
    units = screen.notes.setdefault("units", {})
    for title in titles.values():
        if title not in units:
            if action := steps.open_product(screen, title) or steps.open_stock(screen):
                return action
            units[title] = int(stock_record(screen)["Num in stock"].name)
    return stop(sum(units.values()))


def _restock_cases(content: Content) -> Iterator[Case]:
    for product in stocked(content):
        euros = int(product["price"]) + content.chance.randint(2, 9)
        price = f"{euros}.{content.chance.choice((25, 75, 99))}"
        units = product["num_in_stock"] + content.chance.randint(10, 60)
        saved = restocked(product, price=float(price), num_in_stock=units)
        yield Case({"title": product["title"], "price": price, "units": units}, [saved])


def restock(screen: Screen, title: str, units: int, price: str = "") -> str:
    is_edited = screen.notes.get("typed") == (units, price)
    if is_edited and screen.shows(f"Updated product '{title}'"):
        return stop()
    if action := steps.open_product(screen, title) or steps.open_stock(screen):
        return action
    record = stock_record(screen)
    action = _set_number(record["Num in stock"], units) or (price and _set_number(record["Price"], price))
    if action:
        screen.notes["typed"] = units, price
        return action
    return screen.get("button", "Save").click() if is_edited else stop()


def _new_product_cases(content: Content) -> Iterator[Case]:
    [[new_id]] = content.rows("shop", "SELECT max(id) + 1 FROM catalogue_product")
    partners = content.shuffled("shop", "SELECT id, name FROM partner_partner")
    for shelf in content.shuffled("shop", _SHELVES):
        brand, _, thing = shelf["title"].split(maxsplit=2)
        title, partner = f"{brand} Solstice {thing}", content.chance.choice(partners)
        sku, price = f"NEW-{content.chance.randint(1000, 9999)}", f"{int(shelf['price'])}.99"
        units = content.chance.randint(10, 90)
        stock = {"partner_id": partner["id"], "partner_sku": sku, "price": float(price)}
        checks = [
            inserted("catalogue_product", title=title, product_class_id=shelf["type_id"], is_public=1),
            inserted("catalogue_productcategory", product_id=new_id, category_id=shelf["id"]),
            inserted(STOCK, product_id=new_id, **stock, num_in_stock=units),
        ]
        product = {"title": title, "kind": shelf["type"], "category": shelf["name"]}
        supply = {"partner": partner["name"], "sku": sku, "price": price, "units": units}
        yield Case(product | supply, checks)


def _new_product(screen: Screen, title: str, kind: str, category: str, **stock: str) -> str:
    if screen.find("link", title):
        return stop()
    if not (screen.notes.get("is_missing") and "/products/create/" in screen.path):
        return _begin_product(screen, title, kind)
    if field := screen.find("textbox", "Title"):
        return field.set(title) or screen.get("link", "Categories").click()
    if table := screen.find("table", "Category"):
        return steps.choose(table.get("combobox"), f"{kind} > {category}") or str(steps.open_stock(screen))
    return _fill_stock(stock_record(screen), **stock) or screen.get("button", "Save").click()


def _begin_product(screen: Screen, title: str, kind: str) -> str:
    """A search first, so that it is not added twice."""
    if action := steps.search(screen, "Products", "Product title:", title):
        return action
    screen.notes["is_missing"] = True
    button = screen.get("button", "New Product")
    return steps.choose(button.holder("form").get("combobox"), kind) or button.click()


def _fill_stock(
    record: dict[str, ScreenElement], partner: str, sku: str, price: str, units: str
) -> str | None:
    return (
        steps.choose(record["Partner"].get("combobox"), partner)
        or record["SKU"].get("textbox").set(sku)
        or _set_number(record["Num in stock"], units)
        or _set_number(record["Price"], price)
    )


def _voucher_cases(content: Content) -> Iterator[Case]:
    offers = content.shuffled("shop", _RUNNING_OFFERS)
    for name, usage, offer in zip(_OCCASIONS, cycle(_USAGES), cycle(offers)):
        code = f"{name.split()[0].upper()}{content.chance.randint(10, 99)}"
        end = f"{date(2025, 6, 10) + timedelta(days=content.chance.randrange(15))} 18:00"
        (stored_usage, _), ending = _USAGES[usage], Contains(contains=end)
        issued = inserted("voucher_voucher", name=name, code=code, usage=stored_usage, end_datetime=ending)
        linked = inserted("voucher_voucher_offers", conditionaloffer_id=offer["id"])
        values = {"name": name, "code": code, "usage": usage, "end": end, "offer": offer["name"]}
        yield Case(values, [issued, linked])


def _issue(screen: Screen, name: str, code: str, usage: str, end: str, offer: str) -> str:
    if not (screen.notes.get("is_missing") and screen.find("heading", "Create voucher")):
        if action := steps.open_section(screen, "Vouchers"):
            return action
        screen.notes["is_missing"] = True
        return stop() if screen.find("cell", code) else screen.get("link", "Create new voucher").click()
    usages, offers = screen.all("combobox")
    return (
        screen.fill_in({"Name *": name, "Code *": code, "End datetime *": f"{end}:00"})
        or steps.choose(usages, _USAGES[usage][1])
        or steps.choose(offers, offer)
        or screen.get("button", "Save").click()
    )


TEMPLATES = (
    Template(
        name="shop-admin.stock-total",
        skill="count",
        difficulty="medium",
        goals=(
            "How many units do we have in stock of the {first} and the {second} together?",
            "Add up the stock of two products: {first} and {second}.",
        ),
        needs=("the stock of the {first}", "the stock of the {second}"),
        sources=("product {first}", "product {second}"),
        cases=_stock_total_cases,
        solve=_stock_total,
    ),
    Template(
        name="shop-admin.restock",
        skill="edit",
        difficulty="medium",
        goals=(
            "Set the stock of the {title} to {units} units, and its price to €{price}.",
            "After a delivery we have {units} of the {title} in all. Record that, and price it at €{price}.",
        ),
        needs=("the stock record of the {title}",),
        sources=("product {title}",),
        cases=_restock_cases,
        solve=restock,
    ),
    Template(
        name="shop-admin.new-product",
        skill="create",
        difficulty="hard",
        goals=(
            'Add a product of type {kind} called "{title}", in the category {category}. '
            "{partner} holds {units} of it under the SKU {sku}, and its price is €{price}.",
            'Put "{title}" on sale at €{price}: type {kind}, category {category}, '
            "partner {partner}, SKU {sku}, {units} in stock.",
        ),
        needs=("the form for a new product of type {kind}",),
        sources=("product-form",),
        cases=_new_product_cases,
        solve=_new_product,
    ),
    Template(
        name="shop-admin.new-voucher",
        skill="create",
        difficulty="hard",
        goals=(
            'Create a voucher named "{name}" with the code {code} for the offer "{offer}". '
            "It ends at {end} and can be used {usage}.",
            'Issue the voucher code {code}, called "{name}", valid until {end} and usable {usage}. '
            'It should give the offer "{offer}".',
        ),
        needs=("the form for a new voucher",),
        sources=("voucher-form",),
        cases=_voucher_cases,
        solve=_issue,
        held_out=True,
    ),
)
