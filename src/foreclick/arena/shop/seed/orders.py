"""The shop's past orders."""

from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from itertools import pairwise
from random import Random
from typing import Any

from django.contrib.auth.models import User
from django.db.models import Count, F, Max, Sum
from oscar.apps.address.models import UserAddress
from oscar.apps.analytics.models import ProductRecord, UserRecord
from oscar.apps.basket.models import Basket
from oscar.apps.order import models as orders
from oscar.apps.partner.models import StockRecord

from foreclick.arena import company
from foreclick.arena.catalogue import EPOCH
from foreclick.arena.shop.app.overrides import METHODS
from foreclick.arena.shop.app.settings import MANAGER
from foreclick.arena.shop.seed.gear import TRADE, days_ago, insert
from foreclick.arena.shop.seed.products import Ware

_FIRST_NUMBER = 100_000  # Oscar adds the id of the basket.
_PROGRESS = ("Pending", "Processing", "Shipped", "Delivered")
_OPEN = _PROGRESS[:2]


def add_orders(chance: Random, wares: Sequence[Ware], addresses: Sequence[UserAddress]) -> None:
    manager = User.objects.get(username=MANAGER.username)
    stocked = [ware for ware in wares if ware.stock.num_in_stock]
    rows: list[Any] = []
    for number, (placed, address) in enumerate(calendar := _calendar(chance, addresses), 1):
        rows += _order(
            chance, number, placed, address, chance.sample(stocked, chance.choice((1, 2, 2, 3, 4)))
        )
        if chance.random() < 0.1:
            note = chance.choice(TRADE["order_notes"])
            dates = dict.fromkeys(("date_created", "date_updated"), placed + timedelta(minutes=40))
            rows.append(orders.OrderNote(order_id=number, user=manager, message=note, **dates))
    insert(rows)
    Basket.objects.create(id=len(calendar) + 1, owner=User.objects.get(username=company.USER.username))
    Basket.objects.create(owner=manager)
    for name in ("Dispatched", "Returned"):
        orders.ShippingEventType.objects.create(name=name)
    for name in ("Paid", "Refunded"):
        orders.PaymentEventType.objects.create(name=name)
    _allocate_stock()
    insert(_analytics(chance))


def _calendar(chance: Random, addresses: Sequence[UserAddress]) -> list[tuple[datetime, UserAddress]]:
    own = [address for address in addresses if address.user.username == company.USER.username]
    others = [address for address in addresses if address not in own]
    dates = [
        *(days_ago(chance, 21, 400) for _ in range(150)),
        *(days_ago(chance, 1, 20) for _ in range(62)),
        *(EPOCH - timedelta(minutes=chance.randint(60, 1200)) for _ in range(6)),
    ]
    calendar = [
        *((days_ago(chance, age, age + 18), chance.choice(own)) for age in range(3, 550, 25)),
        *((date, chance.choice(others)) for date in dates),
    ]
    return sorted(calendar, key=lambda entry: entry[0])


def _history(chance: Random, placed: datetime) -> Sequence[str]:
    """The statuses that an order has had, a day apart."""
    age = (EPOCH - placed).days
    if age and chance.random() < 0.08:
        return ("Pending", "Cancelled")
    return _PROGRESS if age > 20 else _PROGRESS[: 1 + chance.randint(age // 12, min(age // 2, 3))]


def _order(
    chance: Random, number: int, placed: datetime, home: UserAddress, wares: Sequence[Ware]
) -> Iterator[Any]:
    history, method = _history(chance, placed), chance.choice(METHODS)
    address = orders.ShippingAddress()
    home.populate_alternative_model(address)
    address.id = number
    address.notes = chance.choice(TRADE["delivery_notes"]) if chance.random() < 0.2 else ""
    order = orders.Order(
        id=number,
        number=str(_FIRST_NUMBER + number),
        site_id=1,
        user=home.user,
        shipping_address=address,
        shipping_method=method.name,
        shipping_code=method.code,
        shipping_incl_tax=method.charge_incl_tax,
        shipping_excl_tax=method.charge_excl_tax,
        status=history[-1],
        date_placed=placed,
        analytics_tracked=True,
    )
    lines = [_line(order, ware, chance.choice((1, 1, 1, 2, 3))) for ware in wares]
    total = method.charge_incl_tax + sum(line.line_price_incl_tax for line in lines)
    order.total_incl_tax = order.total_excl_tax = total
    yield from (address, order, *lines)
    for day, (old, new) in enumerate(pairwise(history), 1):
        date = placed + timedelta(days=day)
        yield orders.OrderStatusChange(order=order, old_status=old, new_status=new, date_created=date)


def _line(order: orders.Order, ware: Ware, quantity: int) -> orders.Line:
    price = ware.stock.price
    return orders.Line(
        order=order,
        partner=ware.stock.partner,
        partner_name=ware.stock.partner.name,
        partner_sku=ware.stock.partner_sku,
        stockrecord=ware.stock,
        product=ware.product,
        title=ware.product.title,
        upc=ware.product.upc,
        quantity=quantity,
        num_allocated=quantity if order.status in _OPEN else 0,
        status=order.status,
        unit_price_incl_tax=price,
        unit_price_excl_tax=price,
        line_price_incl_tax=price * quantity,
        line_price_excl_tax=price * quantity,
        line_price_before_discounts_incl_tax=price * quantity,
        line_price_before_discounts_excl_tax=price * quantity,
    )


def _allocate_stock() -> None:
    """What open orders hold comes on top of what is for sale."""
    for line in orders.Line.objects.filter(status__in=_OPEN):
        StockRecord.objects.filter(id=line.stockrecord_id).update(
            num_in_stock=F("num_in_stock") + line.quantity, num_allocated=F("num_allocated") + line.quantity
        )


def _analytics(chance: Random) -> Iterator[Any]:
    for sales in orders.Line.objects.values("product_id").annotate(num_purchases=Sum("quantity")).order_by():
        additions = sales["num_purchases"] + chance.randint(0, 9)
        yield ProductRecord(
            num_basket_additions=additions, num_views=additions * chance.randint(4, 20), **sales
        )
    by_customer = orders.Order.objects.values("user_id").order_by("user_id")
    lines = by_customer.annotate(num_order_lines=Count("lines"), num_order_items=Sum("lines__quantity"))
    totals = by_customer.annotate(
        num_orders=Count("id"), total_spent=Sum("total_incl_tax"), date_last_order=Max("date_placed")
    )
    for counted, spent in zip(lines, totals, strict=True):
        yield UserRecord(**counted | spent)
