"""What cases are drawn from."""

from collections.abc import Mapping
from sqlite3 import Row

from foreclick.arena.templates import Content
from foreclick.core.checks import Cell
from foreclick.sites.cast import USER

SHOPPER = f"(SELECT id FROM auth_user WHERE username = '{USER.username}')"
_ADDRESS_COLUMNS = ("first_name", "last_name", "line1", "line4", "postcode", "country_id")


def products(content: Content) -> list[Row]:
    return content.shuffled(
        "shop",
        """WITH facts AS (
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
        JOIN catalogue_category department ON department.path = substr(category.path, 1, 4)""",
    )


def shelves(content: Content) -> list[list[Row]]:
    """The products of each category."""
    grouped: dict[str, list[Row]] = {}
    for product in products(content):
        grouped.setdefault(product["category"], []).append(product)
    return list(grouped.values())


def addresses(content: Content) -> list[Row]:
    return content.shuffled(
        "shop", f"SELECT line1, line4, postcode FROM address_useraddress WHERE user_id = {SHOPPER}"
    )


def recipients(content: Content) -> list[tuple[dict[str, str], Mapping[str, Cell]]]:
    """Other people's addresses, each as a goal gives it and as a table holds it."""
    rows = content.shuffled(
        "shop",
        f"""SELECT first_name, last_name, line1, line4, postcode, country_id, printable_name
        FROM address_useraddress JOIN address_country ON iso_3166_1_a2 = country_id
        WHERE user_id != {SHOPPER}""",
    )
    return [(_as_said(row), {column: row[column] for column in _ADDRESS_COLUMNS}) for row in rows]


def _as_said(address: Row) -> dict[str, str]:
    return {
        "name": f"{address['first_name']} {address['last_name']}",
        "street": address["line1"],
        "postcode": address["postcode"],
        "city": address["line4"],
        "country": address["printable_name"],
    }
