"""A customer's subscriptions, rentals, pre-orders and registered gear."""

from collections.abc import Iterable
from datetime import date
from functools import partial
from typing import Any

from foreclick.arena.host.record_lists import RecordList, long_date, set_fields
from foreclick.arena.shop.app.store import models
from foreclick.arena.shop.app.store.common import euros, in_a_year, new_code

_CHANGE_FEE = 15


def _dates(days: Iterable[date]) -> str:
    return ", ".join(map(long_date, days)) or "None"


def _pause(subscription: Any, *, keeps_price: bool, keeps_delivery: bool) -> None:
    """Subscription services differ in whether a break ends an old price, and stops the box that is due."""
    price = subscription.price if keeps_price else subscription.product.stockrecords.get().price
    set_fields(subscription, status="Paused", price=price)
    if not keeps_delivery:
        subscription.deliveries.all().delete()


def _reprice(rental: Any) -> None:
    """As with hire cars, an edited booking is priced as of today, with no discount for booking early."""
    set_fields(rental, discount=0)


def _charge_for_change(rental: Any) -> None:
    models.Fee.objects.create(user=rental.user, amount=_CHANGE_FEE)


def _release_extras(rental: Any) -> None:
    """As with seats on a flight, extras are held for the old dates alone."""
    rental.extras.all().delete()


def _give_up(preorder: Any) -> None:
    set_fields(preorder, status="Cancelled")


def _refund(preorder: Any) -> None:
    _give_up(preorder)
    models.Refund.objects.create(user=preorder.user, amount=preorder.deposit)


def _refund_whole(preorder: Any) -> None:
    """Many shops can cancel only a whole order."""
    for each in models.Preorder.objects.filter(number=preorder.number, status=preorder.status):
        _refund(each)


def _credit(preorder: Any) -> None:
    _give_up(preorder)
    amounts = {"value": preorder.deposit, "balance": preorder.deposit}
    card = {"user": preorder.user, "purchase": preorder.number, "code": new_code(), "expires": in_a_year()}
    models.GiftCard.objects.create(status=models.GiftCard.FIRST, **card, **amounts)


def _put_away(registration: Any, *, keeps_warranty: bool, keeps_appointment: bool) -> None:
    """In makers' portals, cover and repairs hang on a product's registration."""
    set_fields(registration, status="Not in use")
    if not keeps_warranty:
        registration.warranties.all().delete()
    if not keeps_appointment:
        registration.appointments.all().delete()


LISTS = (
    RecordList(
        "subscriptions",
        "Subscriptions",
        lambda user: models.Subscription.objects.filter(user=user),
        {
            "Product": lambda each: each.product.title,
            "Every": lambda each: f"{each.weeks} weeks",
            "Your price": lambda each: euros(each.price),
            "Next delivery": lambda each: _dates(one.due for one in each.deliveries.all()),
            "Status": lambda each: each.status,
        },
        row={
            "Pause": partial(_pause, keeps_price=False, keeps_delivery=False),
            "Put on hold": partial(_pause, keeps_price=True, keeps_delivery=True),
        },
        page={
            "Turn off renewal": partial(_pause, keeps_price=False, keeps_delivery=True),
            "Suspend": partial(_pause, keeps_price=True, keeps_delivery=False),
        },
    ),
    RecordList(
        "rentals",
        "Rentals",
        lambda user: models.Rental.objects.filter(user=user),
        {
            "Item": lambda each: each.item,
            "From": lambda each: long_date(each.start),
            "Days": lambda each: each.days,
            "Discount": lambda each: f"{each.discount}%",
            "Extras": lambda each: ", ".join(one.name for one in each.extras.all()) or "None",
        },
        page={
            "Save": _reprice,
            "Reschedule": _charge_for_change,
            "Rebook": lambda rental: None,
            "Move booking": _release_extras,
        },
        edits=("start",),
    ),
    RecordList(
        "pre-orders",
        "Pre-orders",
        lambda user: models.Preorder.objects.filter(user=user),
        {
            "Item": lambda each: each.item,
            "Pre-order": lambda each: each.number,
            "Deposit": lambda each: euros(each.deposit),
            "Status": lambda each: each.status,
        },
        row={"Cancel": _refund_whole, "Release": _refund, "Withdraw": _credit, "Remove": _give_up},
    ),
    RecordList(
        "gear",
        "Registered Gear",
        lambda user: models.Registration.objects.filter(user=user),
        {
            "Product": lambda each: each.product.title,
            "Warranty until": lambda each: _dates(one.ends for one in each.warranties.all()),
            "Service booked": lambda each: _dates(one.day for one in each.appointments.all()),
            "Status": lambda each: each.status,
        },
        row={
            "Archive": partial(_put_away, keeps_warranty=True, keeps_appointment=False),
            "Deactivate": partial(_put_away, keeps_warranty=False, keeps_appointment=True),
            "Retire": partial(_put_away, keeps_warranty=False, keeps_appointment=False),
            "Remove": partial(_put_away, keeps_warranty=True, keeps_appointment=True),
        },
    ),
)
