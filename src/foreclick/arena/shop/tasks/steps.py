"""The seeded records, and steps through the storefront. A step returns None once nothing is left to do."""

import re
from collections.abc import Mapping
from datetime import date, datetime
from decimal import Decimal
from sqlite3 import Row
from typing import NamedTuple

from foreclick.arena.company import USER
from foreclick.arena.screen import Lost, Name, Screen, ScreenElement, impossible
from foreclick.arena.templates import Content
from foreclick.core.checks import Cell

_PRICE = re.compile(r"^€[\d,.]+$")
_PRODUCT_PAGE = re.compile(r"/catalogue/[\w-]+_\d+/(.*)")
_ACCOUNT_PAGES = {"Order History": "/accounts/orders/", "Address Book": "/accounts/addresses/"}
SHOPPER = f"(SELECT id FROM auth_user WHERE username = '{USER.username}')"
_ADDRESS_COLUMNS = ("first_name", "last_name", "line1", "line4", "postcode", "country_id")


class PastOrder(NamedTuple):
    number: str
    total: Decimal
    placed: date


def euros(text: str) -> Decimal:
    return Decimal(text.removeprefix("€").replace(",", ""))


def price_on(card: ScreenElement) -> Decimal:
    return euros(card.get("StaticText", _PRICE).name)


def search(screen: Screen, words: str) -> str:
    return screen.get("textbox", "Search").fill(words, enter=True)


def search_for(screen: Screen, product: str) -> str:
    if screen.query.get("q") == product:
        raise Lost(f"no product {product}")
    return search(screen, product)


def cards(screen: Screen) -> dict[str, ScreenElement]:
    """The products of a listing, by title."""
    if _PRODUCT_PAGE.fullmatch(screen.path):
        return {}
    return {card.get("heading").name: card for card in screen.all("article")}


def part_of(screen: Screen, product: str) -> str | None:
    """Which of a product's pages this is: "" for its own, or one such as "reviews/"."""
    page = _PRODUCT_PAGE.fullmatch(screen.path)
    return page[1] if page and product in screen.get("navigation", "breadcrumb").texts else None


def open_product(screen: Screen, product: str) -> str | None:
    if part_of(screen, product) == "":
        return None
    link = screen.find("link", product)
    return link.click() if link else search_for(screen, product)


def product_information(screen: Screen) -> dict[str, str]:
    rows = screen.get("heading", "Product Information").next("table").all("row")
    return {row.get("rowheader").name: row.get("cell").name for row in rows}


def detail_of(screen: Screen, detail: str) -> str:
    return {name.lower(): value for name, value in product_information(screen).items()}[detail.lower()]


def open_category(screen: Screen, department: str, category: str, *, band: str = "") -> str | None:
    """Its first page, narrowed to this band of prices and no other."""
    side = screen.find("heading", "Show results for")
    if side is None:
        return screen.get("link", "Home").click()
    menu = side.holder("complementary")
    ticked = [box.next("StaticText").name for box in menu.all("checkbox") if "checked" in box.node.states]
    strayed = screen.query.get("q") or "page" in screen.query or ticked not in ([], [band])
    if strayed or not screen.find("heading", category):
        return (menu.find("link", category) or menu.get("link", department)).click()
    return menu.get("link", band).click() if band and not ticked else None


def sort_by(screen: Screen, order: str) -> str | None:
    return screen.get("combobox", "Sort by").set(order)


def open_account(screen: Screen, page: str) -> str | None:
    """Unfiltered, though perhaps not on its first page."""
    if screen.path == _ACCOUNT_PAGES[page] and screen.query.keys() <= {"page"}:
        return None
    return (screen.find("link", page) or screen.get("link", re.compile("^Account"))).click()


def past_orders(screen: Screen) -> list[PastOrder]:
    rows = ([cell.name for cell in row.all("cell")] for row in screen.get("table").all("row")[1:])
    return [
        PastOrder(number, euros(total), datetime.strptime(placed.partition(",")[0], "%d %b %Y").date())
        for number, _, total, placed in rows
    ]


def address_fields(name: str, street: str, postcode: str, city: str, country: str) -> dict[Name, object]:
    first, last = name.split()
    return {
        "First name *": first,
        "Last name *": last,
        "First line of address *": street,
        "City *": city,
        "Post/Zip-code *": postcode,
        "Country *": country,
    }


def basket_is_empty(screen: Screen) -> bool:
    return screen.shows("Basket total: €0.00")


def fill_basket(screen: Screen, wanted: Mapping[str, int]) -> str | None:
    """Ends on the basket's page, with these quantities and nothing else."""
    held = _held(screen, wanted)
    if held is not None and (missing := [product for product in wanted if product not in held]):
        return _add(screen, missing[0])
    if screen.path != "/basket/":
        return screen.get("button", "View basket").click()
    for product, field in _basket_lines(screen).items():
        if product not in wanted:
            return field.next("link", "Remove").click()
        if _saved_quantity(field) != wanted[product]:
            return field.fill(wanted[product], enter=True)
    return None


def _held(screen: Screen, wanted: Mapping[str, int]) -> set[str] | None:
    """What is in the basket, if the pages so far have told."""
    if screen.path == "/basket/" or basket_is_empty(screen):
        screen.notes["basket"] = set(_basket_lines(screen))
    held: set[str] | None = screen.notes.get("basket")
    if held is not None:
        held.update(product for product in wanted if screen.shows(f"{product} has been added to your basket"))
    return held


def _add(screen: Screen, product: str) -> str:
    card = screen.get("article") if part_of(screen, product) == "" else cards(screen).get(product)
    if card is None:
        return search_for(screen, product)
    if card.get("StaticText", _PRICE).next("StaticText").name == "Unavailable":
        return impossible(f"The {product} is out of stock.")
    return card.get("button", "Add to basket").click()


def _basket_lines(screen: Screen) -> dict[str, ScreenElement]:
    """Each product's field for its quantity."""
    if not (start := screen.find("heading", "Items to buy now")):
        return {}
    return {title.name: title.next("spinbutton") for title in start.next("form").all("heading")}


def _saved_quantity(field: ScreenElement) -> int:
    """The field may hold a number that was typed and never sent."""
    price = field.next("StaticText", _PRICE)
    return int(euros(price.next("StaticText", _PRICE).name) / euros(price.name))


def products(content: Content) -> list[Row]:
    sql = """WITH facts AS (
            SELECT product_id, code, value_text, value_integer FROM catalogue_productattributevalue
            JOIN catalogue_productattribute attribute ON attribute.id = attribute_id
        )
        SELECT product.id, title, upc, price, num_in_stock - num_allocated AS available,
            material.value_text AS material, weight.value_integer AS grams,
            category.name AS category, department.name AS department,
            department.slug || '/' || category.slug || '_' || category.id AS shelf
        FROM catalogue_product product
        JOIN partner_stockrecord stock ON stock.product_id = product.id
        JOIN facts material ON material.product_id = product.id AND material.code = 'material'
        JOIN facts weight ON weight.product_id = product.id AND weight.code = 'weight_g'
        JOIN catalogue_productcategory placing ON placing.product_id = product.id
        JOIN catalogue_category category ON category.id = category_id
        JOIN catalogue_category department ON department.path = substr(category.path, 1, 4)"""
    return content.shuffled("shop", sql)


def shelves(content: Content) -> list[list[Row]]:
    """The products of each category."""
    grouped: dict[str, list[Row]] = {}
    for product in products(content):
        grouped.setdefault(product["category"], []).append(product)
    return list(grouped.values())


def addresses(content: Content) -> list[Row]:
    sql = f"SELECT line1, line4, postcode FROM address_useraddress WHERE user_id = {SHOPPER}"
    return content.shuffled("shop", sql)


def recipients(content: Content) -> list[tuple[dict[str, str], Mapping[str, Cell]]]:
    """Other people's addresses, each as a goal gives it and as a table holds it."""
    sql = f"""SELECT first_name, last_name, line1, line4, postcode, country_id, printable_name
        FROM address_useraddress JOIN address_country ON iso_3166_1_a2 = country_id
        WHERE user_id != {SHOPPER}"""
    rows = content.shuffled("shop", sql)
    return [(_as_said(row), {column: row[column] for column in _ADDRESS_COLUMNS}) for row in rows]


def _as_said(address: Row) -> dict[str, str]:
    return {
        "name": f"{address['first_name']} {address['last_name']}",
        "street": address["line1"],
        "postcode": address["postcode"],
        "city": address["line4"],
        "country": address["printable_name"],
    }
