"""The basket and the checkout."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from sqlite3 import Row

from foreclick.arena.screen import Screen, stop
from foreclick.arena.shop import records, steps
from foreclick.arena.shop.checkout import Purchase, buy
from foreclick.arena.templates import Case, Content, Template, inserted
from foreclick.core.checks import Cell, Database, Impossible, NoSideEffects, Rows

METHODS = ("Standard delivery", "Express delivery", "Parcel locker")
VOUCHERS = ("WELCOME10", "TRAIL15")
_ON_OFFER = ("Headlamps", "Lanterns")  # Their discount would displace a voucher's.
_MOST = 4


def for_sale(content: Content) -> list[Row]:
    plentiful = (each for each in records.products(content) if each["available"] >= _MOST)
    return [each for each in plentiful if each["category"] not in _ON_OFFER]


def _baskets(content: Content) -> Iterator[Case]:
    [[basket]] = content.rows("shop", f"SELECT id FROM basket_basket WHERE owner_id = {records.SHOPPER}")
    stock = iter(for_sale(content))
    for first, second, third in zip(stock, stock, stock, strict=False):
        some, more = content.chance.sample(range(2, _MOST + 1), 2)
        titles = {"first": first["title"], "second": second["title"], "third": third["title"]}
        lines = [
            inserted("basket_line", basket_id=basket, product_id=product["id"], quantity=quantity)
            for product, quantity in ((first, some), (second, more), (third, 1))
        ]
        yield Case(titles | {"some": some, "more": more}, lines)


def _fill_basket(screen: Screen, first: str, second: str, third: str, some: int, more: int) -> str:
    return steps.fill_basket(screen, {first: some, second: more, third: 1}) or stop()


def _ordered(product: Row, quantity: int, method: str, address: Mapping[str, Cell]) -> list[Database]:
    stock = Rows(table="partner_stockrecord", where={"product_id": product["id"]}, columns=("num_allocated",))
    return [
        inserted("order_order", shipping_method=method),
        inserted("order_shippingaddress", **address),
        inserted("order_line", product_id=product["id"], quantity=quantity),
        inserted("basket_line", product_id=product["id"]),
        Database(rows=stock),
    ]


def terms(content: Content, products: list[Row]) -> Iterator[tuple[Row, Row, int, str]]:
    book, chance = records.addresses(content), content.chance
    return (
        (each, chance.choice(book), chance.randint(2, _MOST), chance.choice(METHODS)) for each in products
    )


def _wish(product: Row, address: Row, quantity: int, method: str) -> dict[str, str | int]:
    return {"product": product["title"], "quantity": quantity, "street": address["line1"], "method": method}


def _orders(content: Content) -> Iterator[Case]:
    for product, address, quantity, method in terms(content, for_sale(content)):
        yield Case(
            _wish(product, address, quantity, method), _ordered(product, quantity, method, dict(address))
        )


def _sold_out_orders(content: Content) -> Iterator[Case]:
    sold_out = [each for each in records.products(content) if not each["available"]]
    return (Case(_wish(*terms), [Impossible()]) for terms in terms(content, sold_out))


def _order(screen: Screen, product: str, quantity: int, street: str, method: str) -> str:
    return buy(screen, Purchase(product, quantity, street, method))


def _gifts(content: Content) -> Iterator[Case]:
    for product, (said, held) in zip(for_sale(content), records.recipients(content), strict=False):
        method, voucher = content.chance.choice(METHODS), content.chance.choice(VOUCHERS)
        checks = [
            *_ordered(product, 1, method, held),
            inserted("order_orderdiscount", voucher_code=voucher),
            inserted("basket_basket_vouchers"),
        ]
        remembered = NoSideEffects(allow=(Rows(table="address_useraddress", change="insert", where=held),))
        yield Case(
            said | {"product": product["title"], "method": method, "voucher": voucher}, [*checks, remembered]
        )


def _send_gift(screen: Screen, product: str, method: str, voucher: str, **address: str) -> str:
    form = steps.address_fields(**address)
    return buy(screen, Purchase(product, 1, address["street"], method, voucher, form))


_ORDER = Template(
    name="shop.order",
    start=("shop",),
    kind="change",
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
    solve=_order,
)

TEMPLATES = (
    Template(
        name="shop.fill-basket",
        start=("shop",),
        kind="change",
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
        kind="impossible",
        difficulty="medium",
        sources=("any {product}",),
        cases=_sold_out_orders,
    ),
    Template(
        name="shop.send-gift",
        start=("shop",),
        kind="change",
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
