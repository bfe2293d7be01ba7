"""The dashboard's queues of work, and its gift cards, newsletters and outgoing mail."""

from functools import partial
from typing import Any

from django.contrib.auth.models import User
from oscar.apps.order.models import ShippingAddress

from foreclick.arena.host.record_lists import RecordList, long_date, set_fields
from foreclick.arena.shop.app.store import models
from foreclick.arena.shop.app.store.common import euros, in_a_year, mail, new_code


def _settle(claim: Any, *, restocks: bool = False, tells: bool = False) -> None:
    """Hosted shops restock what they refund, unless they are told not to."""
    line, stock = claim.line, claim.line.stockrecord
    set_fields(claim, status="Refunded")
    models.Refund.objects.create(user=line.order.user, amount=line.line_price_incl_tax)
    if restocks and stock:
        models.StockMovement.objects.create(stockrecord=stock, quantity=line.quantity)
        set_fields(stock, num_in_stock=(stock.num_in_stock or 0) + line.quantity)
    if tells:
        mail(line.order.user, f"Your refund for order {line.order.number}")


def _ship(shipment: Any, *, invoices: bool = False, tells: bool = False) -> None:
    """Hosted shops mail the tracking number, and accounting systems invoice on delivery."""
    order = shipment.order
    set_fields(shipment, status="Shipped")
    if "Shipped" in order.available_statuses():
        order.set_status("Shipped")
    if invoices:
        models.Invoice.objects.create(order=order, amount=order.total_incl_tax)
    if tells:
        mail(order.user, f"Order {order.number} is on its way")


def _close_manifest(shipment: Any) -> None:
    """Shipping software hands over all that is packed for a carrier at once."""
    for each in models.Shipment.objects.filter(carrier=shipment.carrier, status=models.Shipment.FIRST):
        _ship(each)


def _subscriptions(change: Any) -> Any:
    return models.Subscription.objects.filter(product=change.stockrecord.product)


def _set_price(change: Any) -> None:
    set_fields(change, status="In force")
    set_fields(change.stockrecord, price=change.price)


def _set_price_for_all(change: Any) -> None:
    """Some billing systems move current subscribers to a plan's new price."""
    _set_price(change)
    _subscriptions(change).update(price=change.price)


def _announce_price(change: Any) -> None:
    _set_price(change)
    for each in _subscriptions(change):
        mail(each.user, f"A new price for the {each.product.title}")


def _set_price_list(change: Any) -> None:
    """Purchasing systems release a supplier's price list as a whole."""
    pending = models.PriceChange.objects.filter(status=models.PriceChange.FIRST)
    for each in pending.filter(stockrecord__partner=change.stockrecord.partner):
        _set_price(each)


def _change_code(card: Any, **also: object) -> None:
    set_fields(card, code=new_code(), **also)


def _change_codes_of_purchase(card: Any) -> None:
    """Cards that were bought together are one batch, whose codes are made together."""
    for each in models.GiftCard.objects.filter(purchase=card.purchase):
        _change_code(each)


def _forget(request: Any, *, keeps_reviews: bool, keeps_deliveries: bool) -> None:
    """Shops' privacy tools differ in whether they reach reviews, and orders that must be kept for tax."""
    user = request.user
    set_fields(request, status="Done")
    set_fields(user, username=f"former-{user.pk}", first_name="", last_name="", email="", is_active=False)
    user.addresses.all().delete()
    if not keeps_reviews:
        for review in user.reviews.all():
            review.delete()
    if not keeps_deliveries:
        ShippingAddress.objects.filter(order__user=user).update(first_name="", last_name="", line1="")


def _reject(report: Any, *, strikes: bool = False, tells: bool = False) -> None:
    """Review services tell an author of a rejection, and video sites count a takedown against the account."""
    review = report.review
    set_fields(report, status="Closed")
    set_fields(review, status=review.REJECTED)
    if strikes:
        models.Strike.objects.create(user=review.user, reason=report.reason)
    if tells:
        mail(review.user, "Your review is no longer shown")


def _send_proof(newsletter: Any) -> None:
    for user in User.objects.filter(is_staff=True):
        mail(user, f"Proof: {newsletter.subject}")


def _send(newsletter: Any) -> None:
    """In mailing services, the last step of the editor sends the campaign."""
    set_fields(newsletter, status="Sent")
    for user in User.objects.filter(pk__in=models.Subscription.objects.values("user"), is_active=True):
        mail(user, newsletter.subject)


LISTS = (
    RecordList(
        "returns",
        "Returns",
        lambda _: models.Return.objects.all(),
        {
            "Return": lambda each: f"R-{each.pk}",
            "Order": lambda each: each.line.order.number,
            "Goods": lambda each: f"{each.line.quantity} x {each.line.title}",
            "Reason": lambda each: each.reason,
            "Status": lambda each: each.status,
        },
        row={
            "Approve": partial(_settle, restocks=True, tells=True),
            "Refund": partial(_settle, restocks=True),
            "Complete": partial(_settle, tells=True),
            "Resolve": _settle,
        },
        done="refunded",
    ),
    RecordList(
        "shipments",
        "Shipments",
        lambda _: models.Shipment.objects.all(),
        {
            "Order": lambda each: each.order.number,
            "Customer": lambda each: each.order.user.get_full_name(),
            "Carrier": lambda each: each.carrier,
            "Status": lambda each: each.status,
        },
        ticked={
            "Mark as shipped": partial(_ship, tells=True),
            "Dispatch": _ship,
            "Fulfil": partial(_ship, invoices=True, tells=True),
            "Hand over": _close_manifest,
        },
        done="shipped",
    ),
    RecordList(
        "price-changes",
        "Price changes",
        lambda _: models.PriceChange.objects.all(),
        {
            "Product": lambda each: each.stockrecord.product.title,
            "Supplier": lambda each: each.stockrecord.partner.name,
            "Price now": lambda each: euros(each.stockrecord.price or 0),
            "New price": lambda each: euros(each.price),
            "Subscribers": lambda each: _subscriptions(each).count(),
            "Status": lambda each: each.status,
        },
        row={"Apply": _set_price_for_all, "Publish": _set_price, "Accept": _announce_price},
        ticked={"Release": _set_price_list},
    ),
    RecordList(
        "gift-cards",
        "Gift cards",
        lambda _: models.GiftCard.objects.all(),
        {
            "Card": lambda each: f"G-{each.pk}",
            "Holder": lambda each: each.user.get_full_name(),
            "Purchase": lambda each: each.purchase,
            "Code": lambda each: each.code,
            "Balance": lambda each: f"{euros(each.balance)} of {euros(each.value)}",
            "Expires": lambda each: long_date(each.expires),
        },
        page={
            "Regenerate": _change_codes_of_purchase,
            "Reissue": lambda card: _change_code(card, expires=in_a_year()),
            "Replace": _change_code,
            "Reset": lambda card: _change_code(card, balance=card.value),
        },
    ),
    RecordList(
        "data-requests",
        "Data requests",
        lambda _: models.DataRequest.objects.all(),
        {
            "Request": lambda each: f"D-{each.pk}",
            "Customer": lambda each: each.user.get_full_name() or "-",
            "Received": lambda each: long_date(each.received),
            "Status": lambda each: each.status,
        },
        row={
            "Anonymise": partial(_forget, keeps_reviews=False, keeps_deliveries=True),
            "Erase": partial(_forget, keeps_reviews=True, keeps_deliveries=False),
            "Redact": partial(_forget, keeps_reviews=True, keeps_deliveries=True),
            "Close account": partial(_forget, keeps_reviews=False, keeps_deliveries=False),
        },
        done="carried out",
    ),
    RecordList(
        "reported-reviews",
        "Reported reviews",
        lambda _: models.ReviewReport.objects.all(),
        {
            "Report": lambda each: f"A-{each.pk}",
            "Review": lambda each: f"{each.review.title}, by {each.review.reviewer_name}",
            "Product": lambda each: each.review.product.title,
            "Reason": lambda each: each.reason,
            "Status": lambda each: each.status,
        },
        row={
            "Uphold": partial(_reject, tells=True),
            "Take down": partial(_reject, strikes=True),
            "Remove": lambda report: report.review.delete(),
            "Reject review": _reject,
        },
        done="dealt with",
    ),
    RecordList(
        "newsletters",
        "Newsletters",
        lambda _: models.Newsletter.objects.all(),
        {
            "Issue": lambda each: each.name,
            "Subject line": lambda each: each.subject,
            "Goes out": lambda each: long_date(each.send_on),
            "Status": lambda each: each.status,
        },
        page={
            # As in review tools, an edit takes back the approval that the old text had.
            "Save": lambda newsletter: set_fields(newsletter, status="Needs approval"),
            "Apply": lambda newsletter: None,
            "Update": _send_proof,
            "Finish": _send,
        },
        edits=("subject",),
    ),
    RecordList(
        "outgoing-mail",
        "Outgoing mail",
        lambda _: models.OutgoingMail.objects.all(),
        {"To": lambda each: each.recipient, "Subject": lambda each: each.subject},
    ),
)
