"""How a solution gets about the dashboard. A step returns None once it has arrived."""

from foreclick.arena.screen import Lost, Screen, ScreenElement

_SECTIONS = {
    "Orders": ("Fulfilment", "/dashboard/orders/"),
    "Products": ("Catalogue", "/dashboard/catalogue/"),
    "Customers": ("Customers", "/dashboard/users/"),
    "Vouchers": ("Offers", "/dashboard/vouchers/"),
}


def open_section(screen: Screen, section: str) -> str | None:
    """By the breadcrumb if it leads there, and otherwise by the menu."""
    menu, path = _SECTIONS[section]
    if screen.path == path:
        return None
    links = (link for bar in screen.all("navigation") for link in bar.all("link", section))
    return (next(links, None) or screen.get("button", menu)).click()


def search(screen: Screen, section: str, field: str, words: object) -> str | None:
    if action := open_section(screen, section):
        return action
    if [value for value in screen.query.values() if value] == [str(words)]:
        return None
    stale = (box for box in screen.get("textbox", field).holder("form").all("textbox") if box.name != field)
    if box := next((box for box in stale if box.node.value), None):
        return box.fill("")
    return screen.get("textbox", field).fill(words, enter=True)


def open_order(screen: Screen, number: object) -> str | None:
    if screen.find("heading", f"Order #{number}"):
        return None
    link = screen.find("link", str(number))
    return link.click() if link else search(screen, "Orders", "Order number:", number)


def open_product(screen: Screen, title: str) -> str | None:
    """A form that someone else opened may hold unsaved values, so it is opened again."""
    is_listed = screen.path == _SECTIONS["Products"][1]
    if not is_listed and screen.notes.get("opened") == title and screen.find("heading", title):
        return None
    if is_listed and (link := screen.find("link", title)):
        screen.notes["opened"] = title
        return link.click()
    return search(screen, "Products", "Product title:", title) or screen.get("link", title).click()


def open_stock(screen: Screen) -> str | None:
    tab = "Stock and pricing"
    return None if screen.find("table", tab) else screen.get("link", tab).click()


def records(table: ScreenElement) -> list[dict[str, ScreenElement]]:
    """The cells of each full row, by the headings of their columns."""
    header, *rows = table.all("row")
    names = [cell.name for cell in header.all("columnheader")]
    cells = (row.all("cell") for row in rows)
    return [dict(zip(names, row, strict=True)) for row in cells if len(row) == len(names)]


def first_record(screen: Screen, table: str) -> dict[str, ScreenElement]:
    if found := records(screen.get("table", table)):
        return found[0]
    raise Lost(f"no rows in {table}")


def choose(box: ScreenElement, choice: str) -> str | None:
    """The dashboard's lists are Select2 widgets, which show their options only once they are opened."""
    if "expanded" in box.node.states:
        return box.get("option", choice).click()
    return None if box.node.value.removeprefix("× ") == choice else box.click()  # noqa: RUF001
