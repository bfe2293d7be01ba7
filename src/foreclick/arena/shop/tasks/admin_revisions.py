"""The shop's staff change their mind about an order or about stock."""

from collections.abc import Iterator
from sqlite3 import Row

from foreclick.arena.revisions import RevisedTemplate, Script, Wish, once, once_at, once_typed, over, same
from foreclick.arena.screen import Screen, each_in_turn, stop
from foreclick.arena.shop.tasks.admin_orders import move_order, moved, orders_that_are
from foreclick.arena.shop.tasks.admin_products import restock, restocked, stock_record, stocked
from foreclick.arena.shop.tasks.admin_steps import first_record, open_order, open_product, open_stock
from foreclick.arena.shop.tasks.steps import euros
from foreclick.arena.templates import ORDINALS, Content, by_turns
from foreclick.core.checks import Database, Rows
from foreclick.core.revisions import Milestone


def _status(place: str, order: Row, status: str = "Shipped") -> Wish:
    text = f"Change the status of order {order['number']} to {status}."
    return Wish(text, {place: order["number"], f"{place}_status": status}, moved(status, order))


def _once_moved(order: Row) -> Milestone:
    return once(Database(rows=Rows(table="order_order", where={"id": order["id"]})))


def _waiting(content: Content) -> Iterator[list[Row]]:
    orders = orders_that_are(content, "Processing")
    for first in orders:
        yield [first, *content.chance.sample([each for each in orders if each is not first], 2)]


def _growing_shipments(content: Content) -> Iterator[Script]:
    for first, second, third in _waiting(content):
        more = f"Order {second['number']} has been shipped too."
        yield (
            Script(_status("first", first))
            .add(_once_moved(first), more, _status("second", second))
            .add(_once_moved(second), f"So has order {third['number']}.", _status("third", third))
        )


def _misread_shipments(content: Content) -> Iterator[Script]:
    for order, other, _ in _waiting(content):
        correction = f"Stop, I misread the label. Leave that one alone: it is order {other['number']}."
        when = once_at("order", order["number"])
        yield Script(_status("first", order)).override(when, correction, _status("first", other))


def _vetted_shipments(content: Content) -> Iterator[Script]:
    for holds, (order, second, _) in by_turns(_waiting(content)):
        question = "the total of order {number} is over €{limit}"
        is_large = over(question, order["total_incl_tax"], holds, number=order["number"])
        cancelled = _status("first", order, "Cancelled")
        more = f"Then mark order {second['number']} as Shipped."
        yield (
            Script(_status("first", order))
            .override_if(once_at("order", order["number"]), is_large, "make it Cancelled instead.", cancelled)
            .add(_once_moved(order), more, _status("second", second))
        )


def _move_orders(screen: Screen, **values: str) -> str:
    moves = [(values[place], values[f"{place}_status"]) for place in ORDINALS if place in values]
    return each_in_turn(screen, moves, lambda move: move_order(screen, *move)) or stop()


def _is_large(screen: Screen, number: str, limit: int) -> str | bool:
    if action := open_order(screen, number):
        return action
    return euros(first_record(screen, "Order information")["Order Total"].name) > limit


def _units(product: Row, units: int) -> Wish:
    text = f"Set the stock of the {product['title']} to {units} units."
    return Wish(text, {"units": units, "title": product["title"]}, [restocked(product, num_in_stock=units)])


def _price(product: Row, price: str) -> Wish:
    return Wish(f"Price it at €{price}.", {"price": price}, [restocked(product, price=float(price))])


def _deliveries(content: Content) -> Iterator[tuple[Row, list[int], list[str]]]:
    for product in stocked(content):
        units = [product["num_in_stock"] + more for more in content.chance.sample(range(10, 60), 2)]
        prices = [f"{int(product['price']) + more}.75" for more in content.chance.sample(range(2, 9), 2)]
        yield product, units, prices


def _growing_restocks(content: Content) -> Iterator[Script]:
    for product, (units, _), (price, _) in _deliveries(content):
        more = f"The supplier has put its prices up, so change ours to €{price} too."
        yield Script(_units(product, units)).add(once_typed(units), more, _price(product, price))


def _corrected_restocks(content: Content) -> Iterator[Script]:
    for product, (units, recounted), (price, other) in _deliveries(content):
        correction = f"We counted again, and there are {recounted}."
        yield (
            Script(_units(product, units), _price(product, price))
            .override(once_typed(units), correction, _units(product, recounted))
            .override(once_typed(price), f"And the price should be €{other}.", _price(product, other))
        )


def _partner_restocks(content: Content) -> Iterator[Script]:
    partners = dict(map(tuple, content.rows("shop", "SELECT id, name FROM partner_partner")))
    for holds, (product, (units, other), (price, _)) in by_turns(_deliveries(content)):
        partner, title = partners[product["partner_id"]], product["title"]
        question, instead = "the partner of the {title} is {guess}", f"the stock is {other} units instead."
        is_theirs = same(content, question, partner, partners.values(), holds, title=title)
        yield (
            Script(_units(product, units))
            .add(once_at("product", title), f"Set its price to €{price} as well.", _price(product, price))
            .override_if(once_typed(price), is_theirs, instead, _units(product, other))
        )


def _is_from(screen: Screen, title: str, guess: str) -> str | bool:
    if action := open_product(screen, title) or open_stock(screen):
        return action
    return stock_record(screen)["Partner"].get("combobox").node.value.endswith(guess)


TEMPLATES = (
    RevisedTemplate("shop-admin.shipment-grows", "edit", "medium", _growing_shipments, _move_orders),
    RevisedTemplate("shop-admin.shipment-misread", "edit", "easy", _misread_shipments, _move_orders),
    RevisedTemplate(
        "shop-admin.shipment-if-large", "edit", "hard", _vetted_shipments, _move_orders, _is_large
    ),
    RevisedTemplate("shop-admin.restock-grows", "edit", "easy", _growing_restocks, restock),
    RevisedTemplate("shop-admin.restock-corrected", "edit", "medium", _corrected_restocks, restock),
    RevisedTemplate("shop-admin.restock-if-partner", "edit", "medium", _partner_restocks, restock, _is_from),
)
