"""The customer's own orders, addresses, reviews and wish lists."""

from collections.abc import Iterator
from datetime import date, datetime
from decimal import Decimal
from itertools import cycle

from foreclick.arena.screen import Name, Screen, stop
from foreclick.arena.shop.tasks import steps
from foreclick.arena.templates import Case, Content, Template, by_ordinal, in_groups, inserted
from foreclick.core.checks import Database, Exact, Rows

_MONTH = "%B %Y"
OPINIONS = (
    (5, "Simply superb", "It came through two weeks in Lapland without a fault."),
    (2, "Not as hoped", "It looked worn after a single weekend."),
    (4, "Good buy", "Well made, if a little heavier than I would like."),
    (1, "Broke at once", "It failed on the first day of the trip."),
    (3, "Only average", "It works, but there is better gear at this price."),
)
_TRIPS = (
    "Nuuksio weekend",
    "Koli in autumn",
    "Midsummer",
    "Canoe trip",
    "Halti ascent",
    "Birthday",
    "Ski tour",
)


def _spans(content: Content) -> Iterator[Case]:
    sql = f"SELECT date(date_placed), total_incl_tax FROM order_order WHERE user_id = {steps.SHOPPER}"
    orders = content.rows("shop", sql)
    totals = [(date.fromisoformat(day).replace(day=1), Decimal(str(total))) for day, total in orders]
    months = sorted({month for month, _ in totals})
    spans = [span for gap in (1, 2) for span in zip(months, months[gap:], strict=False)]
    content.chance.shuffle(spans)
    for first, last in spans:
        spent = sum(total for month, total in totals if first <= month <= last)
        yield Case({"first": f"{first:{_MONTH}}", "last": f"{last:{_MONTH}}"}, [Exact(value=f"€{spent:.2f}")])


def _add_up(screen: Screen, first: str, last: str) -> str:
    if action := steps.open_account(screen, "Order History"):
        return action
    start, end = (datetime.strptime(month, _MONTH).date() for month in (first, last))
    pages, number = screen.notes.setdefault("orders", {}), int(screen.query.get("page", 1))
    pages[number] = steps.past_orders(screen)
    if number > 1 and number - 1 not in pages:
        return screen.get("link", "previous").click()
    needs_older = pages[number][-1].placed >= start and number + 1 not in pages
    if needs_older and (older := screen.find("link", "next")):
        return older.click()
    orders = (order for page in pages.values() for order in page)
    return stop(f"€{sum(each.total for each in orders if start <= each.placed.replace(day=1) <= end)}")


def _addresses(content: Content) -> Iterator[Case]:
    for said, held in steps.recipients(content):
        yield Case(said, [inserted("address_useraddress", **held)])


def _add_address(screen: Screen, **address: str) -> str:
    if screen.path == "/accounts/addresses/add/" and not screen.shows("already in your address book"):
        return screen.fill_in(steps.address_fields(**address)) or screen.get("button", "Save").click()
    if action := steps.open_account(screen, "Address Book"):
        return action
    if screen.shows(f"{address['name']} {address['street']} {address['city']}"):
        return stop()
    return screen.get("link", "Add a new address").click()


def _reviews(content: Content) -> Iterator[Case]:
    for product, (score, title, body) in zip(steps.products(content), cycle(OPINIONS)):
        review: dict[str, str | int] = {"score": score, "title": title, "body": body}
        saved = inserted("reviews_productreview", **review, product_id=product["id"])
        yield Case(review | {"product": product["title"]}, [saved])


def write_review(screen: Screen, product: str, score: int, title: str, body: str) -> str:
    if steps.part_of(screen, product) == "reviews/add/":
        form: dict[Name, object] = {"Title *": title, "Score *": score, "Body *": body}
        return screen.fill_in(form) or screen.get("button", "Save review").click()
    if action := steps.open_product(screen, product):
        return action
    invitation = screen.find("link", "Write a review")  # It is withdrawn from those who have written one.
    return invitation.click() if invitation else stop()


def _wish_lists(content: Content) -> Iterator[Case]:
    old_lists_stay = [
        Database(rows=Rows(table="wishlists_line", where={"wishlist_id": old}), count=0)
        for (old,) in content.rows("shop", "SELECT id FROM wishlists_wishlist ORDER BY id")
    ]
    for name, pair in zip(cycle(_TRIPS), in_groups(steps.products(content), 2)):
        lines = [inserted("wishlists_line", product_id=each["id"], quantity=1) for each in pair]
        values = {"name": name, **by_ordinal(pair, "title")}
        yield Case(values, [inserted("wishlists_wishlist", name=name), *lines, *old_lists_stay])


def _make_wish_list(screen: Screen, name: str, first: str, second: str) -> str:
    if screen.find("heading", "Create a new wish list") and screen.notes.get("no such list"):
        return screen.fill_in({"Name *": name}) or screen.get("button", "Save").click()
    listed = screen.notes.setdefault("listed", set())
    listed.update(product for product in (first, second) if _is_listed(screen, product, name))
    for product in (first, second):
        if product not in listed:
            return steps.open_product(screen, product) or _add_to_list(screen, name)
    return stop()


def _is_listed(screen: Screen, product: str, name: str) -> bool:
    if steps.part_of(screen, product) == "":
        return screen.find("link", f"'{name}'") is not None
    return bool(screen.find("heading", name) and screen.find("cell", product))


def _add_to_list(screen: Screen, name: str) -> str:
    if not (create := screen.find("link", "Create a new wishlist")):
        return screen.get("link", "Add to wish list").click()
    add = screen.find("link", f"Add to '{name}' wish list")
    screen.notes["no such list"] = add is None
    return (add or create).click()


TEMPLATES = (
    Template(
        name="shop.spent-between",
        skill="count",
        difficulty="medium",
        goals=(
            "What do my orders from the start of {first} to the end of {last} add up to, with shipping? "
            "Count cancelled ones too.",
            "Add up the totals of all my orders placed in {first} through {last}, whatever their status.",
        ),
        needs=("the date and total of each order from {first} to {last}",),
        sources=("orders",),
        cases=_spans,
        solve=_add_up,
    ),
    Template(
        name="shop.add-address",
        skill="create",
        difficulty="medium",
        goals=(
            "Add {name}, {street}, {postcode} {city}, {country} to my address book.",
            "Save a new address for {name}: {street} in {city}, {country}, postcode {postcode}.",
        ),
        needs=("the address book's form for a new address",),
        sources=("address-form",),
        cases=_addresses,
        solve=_add_address,
    ),
    Template(
        name="shop.write-review",
        skill="create",
        difficulty="medium",
        goals=(
            'Review the {product} with a score of {score}, the title "{title}" and the text "{body}"',
            'Give the {product} {score} out of 5. Call the review "{title}", and write "{body}"',
        ),
        needs=("the review form of the {product}",),
        sources=("review-form",),
        cases=_reviews,
        solve=write_review,
    ),
    Template(
        name="shop.new-wish-list",
        skill="create",
        difficulty="hard",
        goals=(
            'Make a wish list called "{name}" that holds the {first} and the {second}.',
            'Save the {first} and the {second} to a new wish list, "{name}".',
        ),
        needs=("the form for a new wish list", "the {first}", "the {second}"),
        sources=("wish-list-form", "product {first}", "product {second}"),
        cases=_wish_lists,
        solve=_make_wish_list,
        held_out=True,
    ),
)
