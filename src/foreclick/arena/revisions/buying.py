"""A customer changes their mind about a basket or an order."""

from collections.abc import Iterator
from sqlite3 import Row

from foreclick.arena.revisions.conditions import by_turns, over
from foreclick.arena.revisions.scripts import RevisedTemplate, Script, Wish, once, once_at
from foreclick.arena.screen import Screen, stop
from foreclick.arena.shop import records, steps
from foreclick.arena.shop.buying import METHODS, VOUCHERS, for_sale
from foreclick.arena.shop.checkout import Purchase, buy
from foreclick.arena.templates import ORDINALS, Content, in_groups, inserted
from foreclick.core.checks import Database, NoSideEffects, Rows, Url
from foreclick.core.revisions import Milestone

_USUAL_METHOD = METHODS[0]


def _line(place: str, product: Row, count: int) -> Wish:
    return Wish(
        f"Put {count} of the {product['title']} in my basket.",
        {place: product["title"], f"{place}_count": count},
        [inserted("basket_line", product_id=product["id"], quantity=count)],
    )


def _once_held(product: Row) -> Milestone:
    return once(inserted("basket_line", product_id=product["id"]))


def _growing_baskets(content: Content) -> Iterator[Script]:
    for first, second, third in in_groups(for_sale(content), 3):
        some, more, most = content.chance.sample(range(2, 5), 3)
        yield (
            Script(_line("first", first, some))
            .add(
                _once_held(first),
                f"I need {more} of the {second['title']} too.",
                _line("second", second, more),
            )
            .add(_once_held(second), f"And add {most} of the {third['title']}.", _line("third", third, most))
        )


def _swapped_baskets(content: Content) -> Iterator[Script]:
    for first, second, other in in_groups(for_sale(content), 3):
        some, more, most = content.chance.sample(range(2, 5), 3)
        swap = f"Forget the {first['title']}. I want {some} of the {other['title']} in its place."
        yield (
            Script(_line("first", first, some), _line("second", second, more))
            .override(_once_held(first), swap, _line("first", other, some))
            .override(
                _once_held(other), f"Make it {most} of the {second['title']}.", _line("second", second, most)
            )
        )


def _budgeted_baskets(content: Content) -> Iterator[Script]:
    for holds, (first, other, second) in by_turns(in_groups(for_sale(content), 3)):
        some, more = content.chance.sample(range(2, 5), 2)
        is_dear = over("one {product} costs over €{limit}", first["price"], holds, product=first["title"])
        yield (
            Script(_line("first", first, some))
            .add(
                _once_held(first),
                f"Add {more} of the {second['title']} as well.",
                _line("second", second, more),
            )
            .override_if(
                _once_held(second),
                is_dear,
                f"take the {other['title']} in its place.",
                _line("first", other, some),
            )
        )


def _fill_basket(screen: Screen, **values: str) -> str:
    wanted = {values[place]: int(values[f"{place}_count"]) for place in ORDINALS if place in values}
    return steps.fill_basket(screen, wanted) or stop()


def _is_dear(screen: Screen, product: str, limit: int) -> str | bool:
    return steps.open_product(screen, product) or steps.price_on(screen.get("article")) > limit


def _product(product: Row) -> Wish:
    stock = Rows(table="partner_stockrecord", where={"product_id": product["id"]}, columns=("num_allocated",))
    lines = [inserted(table, product_id=product["id"]) for table in ("order_line", "basket_line")]
    placed = NoSideEffects(allow=(inserted("order_order").rows,))
    return Wish(
        f"Order the {product['title']}.",
        {"product": product["title"]},
        [*lines, Database(rows=stock), placed],
    )


def _quantity(count: int) -> Wish:
    return Wish(f"I want {count} of them.", {"quantity": count}, [inserted("order_line", quantity=count)])


def _address(address: Row) -> Wish:
    return Wish(
        f"Ship to my saved address at {address['line1']}.",
        {"street": address["line1"]},
        [inserted("order_shippingaddress", **address)],
    )


def _method(method: str) -> Wish:
    return Wish(
        f"Send it by {method}.", {"method": method}, [inserted("order_order", shipping_method=method)]
    )


def _voucher(code: str) -> Wish:
    used = [inserted("order_orderdiscount", voucher_code=code), inserted("basket_basket_vouchers")]
    return Wish(f"Use the voucher {code}.", {"voucher": code}, used)


def _growing_orders(content: Content) -> Iterator[Script]:
    chance = content.chance
    for product in for_sale(content):
        code, method = chance.choice(VOUCHERS), chance.choice(METHODS[1:])
        yield (
            Script(
                _product(product), _quantity(chance.randint(2, 4)), _address(records.addresses(content)[0])
            )
            .add(_once_held(product), f"I have just found a voucher. Its code is {code}.", _voucher(code))
            .add(once_at("checkout"), f"As for shipping, choose {method}.", _method(method))
        )


def _changed_orders(content: Content) -> Iterator[Script]:
    for product in for_sale(content):
        (count, more), (method, other) = (
            content.chance.sample(range(2, 5), 2),
            content.chance.sample(METHODS, 2),
        )
        home, away, *_ = records.addresses(content)
        yield (
            Script(_product(product), _quantity(count), _address(home), _method(method))
            .override(_once_held(product), f"I miscounted: the quantity is {more}.", _quantity(more))
            .override(
                once_at("checkout"), f"I will be away, so use my address at {away['line1']}.", _address(away)
            )
            .override(
                once(Url(any_of=("shop/checkout/preview/",))), f"Wait, switch to {other}.", _method(other)
            )
        )


def _weighed_orders(content: Content) -> Iterator[Script]:
    for holds, product in by_turns(for_sale(content)):
        (count, more), (method, other) = (
            content.chance.sample(range(2, 5), 2),
            content.chance.sample(METHODS, 2),
        )
        is_heavy = over(
            "one {product} weighs over {limit} g", product["grams"], holds, product=product["title"]
        )
        yield (
            Script(
                _product(product), _quantity(count), _address(records.addresses(content)[0]), _method(method)
            )
            .override_if(_once_held(product), is_heavy, f"send it by {other} instead.", _method(other))
            .override(once_at("basket"), f"Change the quantity to {more}.", _quantity(more))
        )


def _order(
    screen: Screen, product: str, quantity: int, street: str, method: str = _USUAL_METHOD, voucher: str = ""
) -> str:
    return buy(screen, Purchase(product, quantity, street, method, voucher))


def _is_heavy(screen: Screen, product: str, limit: int) -> str | bool:
    return steps.open_product(screen, product) or int(steps.product_information(screen)["Weight (g)"]) > limit


TEMPLATES = (
    RevisedTemplate("shop.basket-grows", "create", "medium", _growing_baskets, _fill_basket),
    RevisedTemplate("shop.basket-swapped", "create", "medium", _swapped_baskets, _fill_basket),
    RevisedTemplate("shop.basket-if-dear", "create", "hard", _budgeted_baskets, _fill_basket, _is_dear),
    RevisedTemplate("shop.order-grows", "create", "hard", _growing_orders, _order),
    RevisedTemplate("shop.order-changed", "create", "hard", _changed_orders, _order),
    RevisedTemplate("shop.order-if-heavy", "create", "hard", _weighed_orders, _order, _is_heavy),
)
