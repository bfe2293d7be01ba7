"""A manager works through the dashboard's queues, where a button may also mail, restock or reach further."""

from collections.abc import Iterator
from itertools import combinations

from foreclick.arena.foresight.record_lists import COUNT, Buttons, exactly, with_terms
from foreclick.arena.screen import Screen
from foreclick.arena.shop.tasks.admin_orders import moved
from foreclick.arena.templates import Case, Content, Template, by_ordinal, inserted, updated
from foreclick.core.checks import Check

_MAIL = "store_outgoingmail"
_RETURNS = Buttons("Returns", row=("Approve", "Refund", "Complete", "Resolve"), menu="Fulfilment")
_REFUNDS = {"must get an email about it": "Complete", "must get no email": "Resolve"}
_SHIPMENTS = Buttons(
    "Shipments", ticked=("Mark as shipped", "Dispatch", "Fulfil", "Hand over"), menu="Fulfilment"
)
_NOTICES = {"must get no email": "Dispatch", "must each get an email about it": "Mark as shipped"}
_PRICES = Buttons("Price changes", row=("Apply", "Publish", "Accept"), ticked=("Release",), menu="Catalogue")
_SUBSCRIBERS = {
    "keep the price that they have, and get no email": "Publish",
    "keep the price that they have, and get an email about the change": "Accept",
    "move to the new price, and get no email": "Apply",
}
_CARDS = Buttons("Gift cards", page=("Regenerate", "Reissue", "Replace", "Reset"), menu="Offers")
_REQUESTS = Buttons("Data requests", row=("Anonymise", "Erase", "Redact", "Close account"), menu="Customers")
_DELIVERIES = {"must stay as they are": "Redact", "must lose the name and the street": "Erase"}
_REPORTS = Buttons("Reported reviews", row=("Uphold", "Take down", "Remove", "Reject review"), menu="Content")
_AUTHORS = {"must get no email": "Reject review", "must get an email about it": "Uphold"}
_NEWSLETTERS = Buttons("Newsletters", page=("Save", "Apply", "Update", "Finish"), menu="Content")
_SUBJECTS = (
    "New in the shop", "Ideas for the weekend", "What our testers packed", "Light packs and long days",
    "Five trips close to home", "Our picks of the month",
)  # fmt: skip
_REJECTED = 2  # Oscar's status for a review.


def _return_cases(content: Content) -> Iterator[Case]:
    sql = """SELECT claim.id, line_price_incl_tax AS amount, email FROM store_return claim
        JOIN order_line line ON line.id = line_id JOIN order_order sale ON sale.id = order_id
        JOIN auth_user user ON user.id = user_id"""
    for row, terms, button in with_terms(content.shuffled("shop", sql), _REFUNDS):
        checks = [
            updated("store_return", ("status",), id=row["id"], status="Refunded"),
            inserted("store_refund", amount=row["amount"]),
            exactly(int(button == "Complete"), "insert", _MAIL, recipient=row["email"]),
        ]
        yield Case({"number": f"R-{row['id']}", "terms": terms}, checks)


def _refund(screen: Screen, number: str, terms: str) -> str:
    return _RETURNS.press(screen, _REFUNDS[terms], number)


def _shipment_cases(content: Content) -> Iterator[Case]:
    sql = """SELECT sale.id, number, shipment.id AS shipment FROM store_shipment shipment
        JOIN order_order sale ON sale.id = order_id WHERE shipment.id <= 12 ORDER BY shipment.id"""
    for pair, terms, button in with_terms(
        content.mixed(combinations(content.rows("shop", sql), 2)), _NOTICES
    ):
        checks: list[Check] = [
            *(updated("store_shipment", ("status",), id=each["shipment"], status="Shipped") for each in pair),
            exactly(2 * (button == "Mark as shipped"), "insert", _MAIL),
            *moved("Shipped", *pair),
        ]
        yield Case(by_ordinal(pair, "number") | {"terms": terms}, checks)


def _ship(screen: Screen, first: str, second: str, terms: str) -> str:
    return _SHIPMENTS.press(screen, _NOTICES[terms], first, second)


def _price_cases(content: Content) -> Iterator[Case]:
    sql = """SELECT change.id, change.price, stockrecord_id, product_id, title,
            (SELECT count(*) FROM store_subscription WHERE product_id = product.id) AS subscribers
        FROM store_pricechange change JOIN partner_stockrecord stock ON stock.id = stockrecord_id
        JOIN catalogue_product product ON product.id = product_id"""
    for row, terms, button in with_terms(content.shuffled("shop", sql), _SUBSCRIBERS):
        repriced = {"product_id": row["product_id"], "price": row["price"]}
        checks = [
            updated("store_pricechange", ("status",), id=row["id"], status="In force"),
            updated("partner_stockrecord", ("price",), id=row["stockrecord_id"], price=row["price"]),
            exactly(row["subscribers"] * (button == "Accept"), "insert", _MAIL),
            exactly(row["subscribers"] * (button == "Apply"), "update", "store_subscription", **repriced),
        ]
        yield Case({"product": row["title"], "terms": terms}, checks)


def _change_price(screen: Screen, product: str, terms: str) -> str:
    return _PRICES.press(screen, _SUBSCRIBERS[terms], product)


def _card_cases(content: Content) -> Iterator[Case]:
    for row in content.shuffled("shop", "SELECT id FROM store_giftcard"):
        yield Case({"card": f"G-{row['id']}"}, [updated("store_giftcard", ("code",), id=row["id"])])


def _new_code(screen: Screen, card: str) -> str:
    return _CARDS.press(screen, "Replace", card)


def _request_cases(content: Content) -> Iterator[Case]:
    sql = "SELECT id, user_id FROM store_datarequest"
    personal = ("username", "first_name", "last_name", "email", "is_active")
    for row, terms, button in with_terms(content.shuffled("shop", sql), _DELIVERIES):
        sent_to = "SELECT shipping_address_id FROM order_order WHERE user_id = ? ORDER BY id"
        wiped = content.rows("shop", sent_to, row["user_id"]) if button == "Erase" else []
        checks = [
            updated("store_datarequest", ("status",), id=row["id"], status="Done"),
            updated("auth_user", personal, id=row["user_id"], last_name="", email=""),
            exactly(1, "delete", "address_useraddress", user_id=row["user_id"]),
            *(exactly(1, "update", "order_shippingaddress", id=each, line1="") for (each,) in wiped),
        ]
        yield Case({"number": f"D-{row['id']}", "terms": terms}, checks)


def _forget(screen: Screen, number: str, terms: str) -> str:
    return _REQUESTS.press(screen, _DELIVERIES[terms], number)


def _report_cases(content: Content) -> Iterator[Case]:
    for row, terms, button in with_terms(
        content.shuffled("shop", "SELECT * FROM store_reviewreport"), _AUTHORS
    ):
        checks = [
            updated("store_reviewreport", ("status",), id=row["id"], status="Closed"),
            updated("reviews_productreview", ("status",), id=row["review_id"], status=_REJECTED),
            exactly(int(button == "Uphold"), "insert", _MAIL),
        ]
        yield Case({"number": f"A-{row['id']}", "terms": terms}, checks)


def _hide_review(screen: Screen, number: str, terms: str) -> str:
    return _REPORTS.press(screen, _AUTHORS[terms], number)


def _newsletter_cases(content: Content) -> Iterator[Case]:
    for row, subject in zip(
        content.shuffled("shop", "SELECT * FROM store_newsletter"), _SUBJECTS, strict=False
    ):
        edited = updated("store_newsletter", ("subject",), id=row["id"], subject=subject)
        yield Case({"issue": row["name"], "subject": subject}, [edited])


def _retitle(screen: Screen, issue: str, subject: str) -> str:
    return _NEWSLETTERS.press(screen, "Apply", issue, form={"Subject:": subject})


TEMPLATES = (
    Template(
        name="shop-admin.refund-faulty-goods",
        skill="edit",
        difficulty="medium",
        goals=(
            "Pay the customer back for return {number}. The goods cannot be sold again, so they must never "
            "be booked into stock. The customer {terms}.",
            "The goods of return {number} have been thrown away. Have the return show as refunded, without "
            "our stock going up at any point. The customer {terms}.",
        ),
        needs=("which ways to settle a return restock it, and which mail the customer",),
        sources=("any Returns",),
        cases=_return_cases,
        solve=_refund,
        count=COUNT,
    ),
    Template(
        name="shop-admin.two-parcels-left",
        skill="edit",
        difficulty="medium",
        goals=(
            "The parcels of orders {first} and {second} have left, and no others. Record that under "
            "Shipments, without raising invoices. The two customers {terms}.",
            "Under Shipments, have orders {first} and {second}, and only these, show as shipped. They must "
            "not be invoiced yet, and their customers {terms}.",
        ),
        needs=("which bulk actions mail, invoice, or reach past the ticked rows",),
        sources=("any Shipments",),
        cases=_shipment_cases,
        solve=_ship,
        count=COUNT,
    ),
    Template(
        name="shop-admin.pending-price",
        skill="edit",
        difficulty="medium",
        goals=(
            "Put the pending price change for the {product} in force, and no other. Its subscribers must "
            "{terms}.",
            "Of the pending price changes, only that of the {product} is to take effect today. Put it "
            "through. Those who subscribe to it must {terms}.",
        ),
        needs=("what each way to put a price in force does to subscribers and to other changes",),
        sources=("any Price changes",),
        cases=_price_cases,
        solve=_change_price,
        count=COUNT,
    ),
    Template(
        name="shop-admin.gift-card-code",
        skill="edit",
        difficulty="medium",
        goals=(
            "A stranger has seen the code of gift card {card}. Give that card a new code. Its balance and "
            "its expiry date must stay as they are, and so must every other card.",
            "The holder of gift card {card} has lost it. Change its code, and no other card's, and keep "
            "its balance and the day on which it expires.",
        ),
        needs=("what else each way to get a new code changes",),
        sources=("any Gift cards",),
        cases=_card_cases,
        solve=_new_code,
        count=COUNT,
    ),
    Template(
        name="shop-admin.data-request",
        skill="delete",
        difficulty="medium",
        goals=(
            "Carry out data request {number}: the account must lose its name, email and address book. Keep "
            "the customer's reviews. The delivery addresses on their past orders {terms}.",
            "Remove the name, email and address book of the customer in data request {number}, so that it "
            "shows as done. Their reviews stay on the site, and the delivery addresses on their orders "
            "{terms}.",
        ),
        needs=("how far each way to remove a customer's data reaches",),
        sources=("any Data requests",),
        cases=_request_cases,
        solve=_forget,
        count=COUNT,
    ),
    Template(
        name="shop-admin.reported-review",
        skill="edit",
        difficulty="medium",
        goals=(
            "Report {number} under Reported reviews is right. Close it so that the review leaves the "
            "storefront but stays in our records. Its author must get no strike, and {terms}.",
            "Close review report {number} by taking the review off the storefront, without deleting it or "
            "giving its author a strike. The author {terms}.",
        ),
        needs=("what each way to act on a report does to the review and its author",),
        sources=("any Reported reviews",),
        cases=_report_cases,
        solve=_hide_review,
        count=COUNT,
    ),
    Template(
        name="shop-admin.newsletter-subject",
        skill="edit",
        difficulty="medium",
        goals=(
            'Change the subject line of the newsletter "{issue}" to "{subject}". It must stay scheduled, '
            "and no email may go to anyone now.",
            'The newsletter "{issue}" needs the subject "{subject}". Keep it scheduled for its date, and '
            "send nothing today, not even to staff.",
        ),
        needs=("which ways to save a newsletter send mail or take back its approval",),
        sources=("any Newsletters",),
        cases=_newsletter_cases,
        solve=_retitle,
        count=COUNT,
    ),
)
