"""The basket and the checkout, up to a placed order."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from sqlite3 import Row

from foreclick.arena.catalogue import EPOCH
from foreclick.arena.screen import Name, Screen, stop
from foreclick.arena.shop.tasks import steps
from foreclick.arena.templates import (
    Case,
    Content,
    Template,
    allowing,
    by_ordinal,
    changed,
    in_groups,
    inserted,
)
from foreclick.core.checks import Cell, Database, Impossible

METHODS = ("Standard delivery", "Express delivery", "Parcel locker")
VOUCHERS = ("WELCOME10", "TRAIL15")
_ON_OFFER = ("Headlamps", "Lanterns")  # Their discount would displace a voucher's.
_MOST = 4


def for_sale(content: Content) -> list[Row]:
    plentiful = (each for each in steps.products(content) if each["available"] >= _MOST)
    return [each for each in plentiful if each["category"] not in _ON_OFFER]


def _baskets(content: Content) -> Iterator[Case]:
    [[basket]] = content.rows("shop", f"SELECT id FROM basket_basket WHERE owner_id = {steps.SHOPPER}")
    for three in in_groups(for_sale(content), 3):
        some, more = content.chance.sample(range(2, _MOST + 1), 2)
        lines = [
            inserted("basket_line", basket_id=basket, product_id=product["id"], quantity=quantity)
            for product, quantity in zip(three, (some, more, 1), strict=True)
        ]
        yield Case(by_ordinal(three, "title") | {"some": some, "more": more}, lines)


def _fill_basket(screen: Screen, first: str, second: str, third: str, some: int, more: int) -> str:
    return steps.fill_basket(screen, {first: some, second: more, third: 1}) or stop()


def _ordered(product: Row, quantity: int, method: str, address: Mapping[str, Cell]) -> list[Database]:
    return [
        inserted("order_order", shipping_method=method),
        inserted("order_shippingaddress", **address),
        inserted("order_line", product_id=product["id"], quantity=quantity),
        inserted("basket_line", product_id=product["id"]),
        changed("partner_stockrecord", ("num_allocated",), product_id=product["id"]),
    ]


def _purchases(content: Content, products: list[Row]) -> Iterator[Case]:
    addresses, chance = steps.addresses(content), content.chance
    for product in products:
        address, quantity, method = chance.choice(addresses), chance.randint(2, _MOST), chance.choice(METHODS)
        values = {"product": product["title"], "quantity": quantity, "street": address["line1"]}
        yield Case(values | {"method": method}, _ordered(product, quantity, method, dict(address)))


def _orders(content: Content) -> Iterator[Case]:
    return _purchases(content, for_sale(content))


def _sold_out_orders(content: Content) -> Iterator[Case]:
    sold_out = [each for each in steps.products(content) if not each["available"]]
    return (Case(each.values, [Impossible()]) for each in _purchases(content, sold_out))


def order(
    screen: Screen, product: str, quantity: int, street: str, method: str = METHODS[0], voucher: str = ""
) -> str:
    return _buy(screen, Purchase(product, quantity, street, method, voucher))


def _gifts(content: Content) -> Iterator[Case]:
    for product, (said, held) in zip(for_sale(content), steps.recipients(content), strict=False):
        method, voucher = content.chance.choice(METHODS), content.chance.choice(VOUCHERS)
        checks = [
            *_ordered(product, 1, method, held),
            inserted("order_orderdiscount", voucher_code=voucher),
            inserted("basket_basket_vouchers"),
        ]
        values = said | {"product": product["title"], "method": method, "voucher": voucher}
        yield Case(values, [*checks, allowing(inserted("address_useraddress", **held))])


def _send_gift(screen: Screen, product: str, method: str, voucher: str, **address: str) -> str:
    form = steps.address_fields(**address)
    return _buy(screen, Purchase(product, 1, address["street"], method, voucher, form))


_ORDER = Template(
    name="shop.order",
    skill="create",
    difficulty="hard",
    goals=(
        "Order {quantity} of the {product} to my saved address at {street}, by {method}.",
        "Buy the {product}, {quantity} of them. Use {street} from my address book, and choose {method}.",
        "Place an order for {quantity} x {product}, shipped by {method} to my address at {street}.",
    ),
    needs=("whether the {product} is in stock", "the saved address at {street}", "the method {method}"),
    sources=("any {product}", "checkout"),
    cases=_orders,
    solve=order,
)

TEMPLATES = (
    Template(
        name="shop.fill-basket",
        skill="create",
        difficulty="medium",
        goals=(
            "Put {some} of the {first}, {more} of the {second} and one {third} in my basket. Order nothing.",
            "Fill my basket, without ordering yet: {some} x {first}, {more} x {second}, 1 x {third}.",
        ),
        needs=("the {first}", "the {second}", "the {third}", "the quantities in the basket"),
        sources=("any {first}", "any {second}", "any {third}"),
        cases=_baskets,
        solve=_fill_basket,
    ),
    _ORDER,
    replace(
        _ORDER,
        name="shop.order-sold-out",
        difficulty="medium",
        sources=("any {product}",),
        cases=_sold_out_orders,
    ),
    Template(
        name="shop.send-gift",
        skill="create",
        difficulty="hard",
        goals=(
            "Send one {product} as a gift to {name}, {street}, {postcode} {city}, {country}. "
            "Use the voucher {voucher}, and {method}.",
            "Order one {product} with the voucher code {voucher}. It goes by {method} to {name} at {street} "
            "in {city}, {country}, postcode {postcode}.",
        ),
        needs=("the {product}", "the basket's voucher form", "the checkout's form for a new address"),
        sources=("any {product}", "basket", "checkout"),
        cases=_gifts,
        solve=_send_gift,
    ),
)


@dataclass(frozen=True)
class Purchase:
    """What is to be ordered. `new_address` fills the form, for a street that the address book lacks."""

    product: str
    quantity: int
    street: str
    method: str
    voucher: str = ""
    new_address: Mapping[Name, object] | None = None


def _buy(screen: Screen, purchase: Purchase) -> str:
    if screen.path == "/checkout/thank-you/":
        return stop()
    if stage := _STAGES.get(screen.path):
        return stage(screen, purchase)
    return (
        _unless_ordered(screen)
        or steps.fill_basket(screen, {purchase.product: purchase.quantity})
        or _apply_voucher(screen, purchase.voucher)
        or screen.get("link", "Proceed to checkout").click()
    )


def _unless_ordered(screen: Screen) -> str | None:
    """An order empties the basket, so an empty basket may mean that the work is done."""
    if "last order" not in screen.notes and steps.basket_is_empty(screen):
        if action := steps.open_account(screen, "Order History"):
            return action
        if previous := screen.find("link", "previous"):
            return previous.click()
        screen.notes["last order"] = steps.past_orders(screen)[0].placed
    return stop() if screen.notes.get("last order") == EPOCH.date() else None


def _apply_voucher(screen: Screen, code: str) -> str | None:
    if code in screen.get("table").text:
        return None
    if field := screen.find("textbox", re.compile("^Code")):
        return field.fill(code, enter=True)
    return screen.get("link", "I have a voucher code...").click()


def _choose_address(screen: Screen, purchase: Purchase) -> str:
    form = screen.get("heading", "Or a new address?").next("form")
    if purchase.new_address:
        return form.fill_in(purchase.new_address) or form.get("button", "Continue").click()
    return screen.get("StaticText", purchase.street).next("button", re.compile("^Ship to")).click()


def _choose_method(screen: Screen, purchase: Purchase) -> str:
    return screen.get("heading", purchase.method).next("button", "Select option").click()


def _accept_invoice(screen: Screen, _: Purchase) -> str:
    return screen.get("link", "Continue").click()


def _confirm(screen: Screen, purchase: Purchase) -> str:
    """The earlier choices may have been someone else's."""
    first = screen.get("heading", "Order contents").next("heading")
    quantity = first.next("StaticText", re.compile(r"^\d+$"))
    contents = (first.name, int(quantity.name), first.next("heading").name)
    if contents != (purchase.product, purchase.quantity, "Totals") or not screen.shows(purchase.voucher):
        return screen.get("link", "Edit order contents").click()
    if not screen.find("StaticText", purchase.street):
        return screen.get("link", "1. Shipping address").click()
    if not screen.shows(purchase.method):
        return screen.get("link", "2. Shipping method").click()
    return screen.get("button", "Place order").click()


_STAGES = {
    "/checkout/shipping-address/": _choose_address,
    "/checkout/shipping-method/": _choose_method,
    "/checkout/payment-details/": _accept_invoice,
    "/checkout/preview/": _confirm,
}
