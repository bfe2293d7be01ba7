"""The records of the shop's own features."""

from typing import Any

from django.core.validators import MinValueValidator
from django.db import models

from foreclick.arena.catalogue import EPOCH


def _link(model: Any, name: str = "+") -> Any:
    return models.ForeignKey(model, models.CASCADE, related_name=name)


def _euros() -> Any:
    return models.DecimalField(max_digits=8, decimal_places=2)


def _text() -> Any:
    return models.CharField(max_length=120)


class Tracked(models.Model):
    """A record that can be acted on for as long as it has its first status."""

    FIRST = "Open"
    status = _text()

    class Meta:
        abstract = True

    @property
    def is_open(self) -> bool:
        return bool(self.status == self.FIRST)


class OutgoingMail(models.Model):
    recipient, subject = _text(), _text()


class Refund(models.Model):
    user, amount = _link("auth.User"), _euros()


class Fee(models.Model):
    user, amount = _link("auth.User"), _euros()


class Subscription(Tracked):
    FIRST = "Active"
    user, product, price = _link("auth.User"), _link("catalogue.Product"), _euros()
    weeks = models.PositiveIntegerField()


class Delivery(models.Model):
    subscription, due = _link(Subscription, "deliveries"), models.DateField()


class Rental(Tracked):
    FIRST = "Booked"
    user, item = _link("auth.User"), _text()
    start = models.DateField("first day", validators=[MinValueValidator(EPOCH.date())])
    days, discount = models.PositiveIntegerField(), models.PositiveIntegerField()


class RentalExtra(models.Model):
    rental, name = _link(Rental, "extras"), _text()


class Preorder(Tracked):
    FIRST = "Waiting"
    user, number, item, deposit = _link("auth.User"), _text(), _text(), _euros()


class Registration(Tracked):
    FIRST = "In use"
    user, product = _link("auth.User"), _link("catalogue.Product")


class Warranty(models.Model):
    registration, ends = _link(Registration, "warranties"), models.DateField()


class ServiceAppointment(models.Model):
    registration, day = _link(Registration, "appointments"), models.DateField()


class GiftCard(Tracked):
    FIRST = "Active"
    user, purchase, code = _link("auth.User"), _text(), _text()
    value, balance, expires = _euros(), _euros(), models.DateField()


class Return(Tracked):
    line, reason = _link("order.Line"), _text()


class StockMovement(models.Model):
    stockrecord, quantity = _link("partner.StockRecord"), models.IntegerField()


class Shipment(Tracked):
    FIRST = "Packed"
    order, carrier = _link("order.Order"), _text()


class Invoice(models.Model):
    order, amount = _link("order.Order"), _euros()


class PriceChange(Tracked):
    FIRST = "Pending"
    stockrecord, price = _link("partner.StockRecord"), _euros()


class DataRequest(Tracked):
    user, received = _link("auth.User"), models.DateField()


class ReviewReport(Tracked):
    review, reason = _link("reviews.ProductReview"), _text()


class Strike(models.Model):
    user, reason = _link("auth.User"), _text()


class Newsletter(Tracked):
    FIRST = "Scheduled"
    name, subject, send_on = _text(), _text(), models.DateField()
