"""The records of the shop's own features. None of Oscar's rows is changed."""

from datetime import date, timedelta
from decimal import Decimal
from random import Random
from typing import Any

from django.contrib.auth.models import User
from oscar.apps.catalogue.reviews.models import ProductReview
from oscar.apps.order.models import Line, Order
from oscar.apps.partner.models import StockRecord

from foreclick.arena import company
from foreclick.arena.catalogue import EPOCH
from foreclick.arena.shop.app.store import models
from foreclick.arena.shop.app.store.common import new_code
from foreclick.arena.shop.seed.gear import TRADE

_STORE = TRADE["store"]
_OF_A_LIST = 8


def add_store_records(chance: Random) -> None:
    shopper = User.objects.get(username=company.USER.username)
    others = list(User.objects.filter(is_staff=False).exclude(pk=shopper.pk).order_by("pk"))
    stock = list(StockRecord.objects.filter(num_in_stock__gt=0).order_by("pk"))
    cheap = chance.sample([each for each in stock if each.price < 30], 2 * _OF_A_LIST)
    for each in cheap[:_OF_A_LIST]:
        _subscribe(chance, shopper, each)
    for each in cheap[_OF_A_LIST:]:
        _add(models.PriceChange, stockrecord=each, price=each.price + chance.randint(1, 4))
        for user in chance.sample(others, chance.randint(2, 4)):
            _subscribe(chance, user, each)
    _add_bookings(chance, shopper)
    for each in chance.sample([each for each in stock if each.price > 150], _OF_A_LIST):
        registration = _add(models.Registration, user=shopper, product=each.product)
        registration.warranties.create(ends=_day(chance.randint(200, 900)))
        registration.appointments.create(day=_day(chance.randint(7, 60)))
    _add_gift_cards(chance, others)
    _add_queues(chance, others)
    for week, (name, subject) in enumerate(_STORE["newsletters"].items(), 1):
        _add(models.Newsletter, name=name, subject=subject, send_on=_day(7 * week + 1))


def _add(model: Any, **values: object) -> Any:
    return model.objects.create(status=model.FIRST, **values)


def _day(from_today: int) -> date:
    return EPOCH.date() + timedelta(days=from_today)


def _subscribe(chance: Random, user: User, stock: StockRecord) -> None:
    terms = {"price": round(stock.price * Decimal("0.8"), 2), "weeks": chance.choice((8, 12, 26))}
    subscription = _add(models.Subscription, user=user, product=stock.product, **terms)
    subscription.deliveries.create(due=_day(chance.randint(4, 25)))


def _add_bookings(chance: Random, shopper: User) -> None:
    for item, extras in _STORE["rentals"].items():
        terms = {"days": chance.randint(2, 7), "discount": chance.choice((10, 15, 20))}
        rental = _add(models.Rental, user=shopper, item=item, start=_day(chance.randint(12, 70)), **terms)
        for name in extras:
            rental.extras.create(name=name)
    for number, items in _STORE["preorders"].items():
        for item in items:
            _add(models.Preorder, user=shopper, number=number, item=item, deposit=chance.choice((20, 30, 50)))


def _add_gift_cards(chance: Random, customers: list[User]) -> None:
    for place, user in enumerate(chance.sample(customers, 12)):
        batch = place // 3
        value = (50, 100, 75, 150)[batch]
        terms = {"purchase": f"B-{410 + 7 * batch}", "value": value, "expires": _day(60 + 45 * batch)}
        _add(
            models.GiftCard, user=user, code=new_code(chance), balance=value - chance.randint(6, 40), **terms
        )


def _add_queues(chance: Random, customers: list[User]) -> None:
    for place, order in enumerate(Order.objects.filter(status="Processing").order_by("pk")):
        _add(models.Shipment, order=order, carrier=_STORE["carriers"][place % len(_STORE["carriers"])])
    delivered = Order.objects.filter(status="Delivered", user__in=customers).order_by("-date_placed")
    for order in delivered[:_OF_A_LIST]:
        _add(
            models.Return,
            line=Line.objects.filter(order=order).earliest("pk"),
            reason=chance.choice(_STORE["faults"]),
        )
    for review in chance.sample(list(ProductReview.objects.filter(score=1).order_by("pk")), _OF_A_LIST):
        _add(models.ReviewReport, review=review, reason=chance.choice(_STORE["complaints"]))
    reported = set(models.ReviewReport.objects.values_list("review__user", flat=True))
    served = [each for each in customers if {one.status for one in each.orders.all()} == {"Delivered"}]
    for user in chance.sample([e for e in served if e.reviews.exists() and e.pk not in reported], _OF_A_LIST):
        _add(models.DataRequest, user=user, received=_day(-chance.randint(1, 20)))
