"""A customer ends or changes something in the account, and keeps what hangs on it."""

from collections.abc import Iterator
from datetime import date, timedelta

from foreclick.arena.foresight.record_lists import COUNT, Buttons, exactly, with_terms
from foreclick.arena.screen import Screen
from foreclick.arena.shop.tasks.steps import SHOPPER
from foreclick.arena.templates import Case, Content, Template, deleted, inserted, updated

_SUBSCRIPTIONS = Buttons("Subscriptions", row=("Pause", "Put on hold"), page=("Turn off renewal", "Suspend"))
_BREAKS = {
    "The delivery that is already scheduled must be called off too": "Suspend",
    "The delivery that is already scheduled must still come": "Put on hold",
}
_RENTALS = Buttons("Rentals", page=("Save", "Reschedule", "Rebook", "Move booking"))
_PREORDERS = Buttons("Pre-orders", row=("Cancel", "Release", "Withdraw", "Remove"))
_DEPOSITS = {"as money, and not as a gift card": "Release", "as a gift card, and not as money": "Withdraw"}
_GEAR = Buttons("Registered Gear", row=("Archive", "Deactivate", "Retire", "Remove"))
_LEFTOVERS = {
    "Keep both its warranty and its service appointment": "Remove",
    "Keep its warranty, but its service appointment must be cancelled": "Archive",
    "Keep its service appointment, but its warranty must end": "Deactivate",
}
_OWN = f"""SELECT record.id, title FROM {{}} record JOIN catalogue_product product ON product.id = product_id
    WHERE user_id = {SHOPPER}"""


def _break_cases(content: Content) -> Iterator[Case]:
    for row, terms, button in with_terms(
        content.shuffled("shop", _OWN.format("store_subscription")), _BREAKS
    ):
        paused = updated("store_subscription", ("status",), id=row["id"], status="Paused")
        called_off = exactly(int(button == "Suspend"), "delete", "store_delivery", subscription_id=row["id"])
        yield Case({"product": row["title"], "terms": terms}, [paused, called_off])


def _take_break(screen: Screen, product: str, terms: str) -> str:
    return _SUBSCRIPTIONS.press(screen, _BREAKS[terms], product)


def _rental_cases(content: Content) -> Iterator[Case]:
    for row in content.shuffled("shop", "SELECT id, item, start FROM store_rental"):
        day = str(date.fromisoformat(row["start"]) + timedelta(days=content.chance.randint(3, 14)))
        yield Case(
            {"item": row["item"], "day": day}, [updated("store_rental", ("start",), id=row["id"], start=day)]
        )


def _move_rental(screen: Screen, item: str, day: str) -> str:
    return _RENTALS.press(screen, "Rebook", item, form={"First day:": day})


def _preorder_cases(content: Content) -> Iterator[Case]:
    for row, terms, button in with_terms(content.shuffled("shop", "SELECT * FROM store_preorder"), _DEPOSITS):
        refund, card = (
            inserted("store_refund", amount=row["deposit"]),
            inserted("store_giftcard", balance=row["deposit"]),
        )
        cancelled = updated("store_preorder", ("status",), id=row["id"], status="Cancelled")
        yield Case(
            {"item": row["item"], "terms": terms}, [cancelled, refund if button == "Release" else card]
        )


def _drop_preorder(screen: Screen, item: str, terms: str) -> str:
    return _PREORDERS.press(screen, _DEPOSITS[terms], item)


def _gear_cases(content: Content) -> Iterator[Case]:
    ended = {"Archive": "store_serviceappointment", "Deactivate": "store_warranty"}
    for row, terms, button in with_terms(
        content.shuffled("shop", _OWN.format("store_registration")), _LEFTOVERS
    ):
        checks = [updated("store_registration", ("status",), id=row["id"], status="Not in use")]
        if button in ended:
            checks.append(deleted(ended[button], registration_id=row["id"]))
        yield Case({"product": row["title"], "terms": terms}, checks)


def _put_gear_away(screen: Screen, product: str, terms: str) -> str:
    return _GEAR.press(screen, _LEFTOVERS[terms], product)


TEMPLATES = (
    Template(
        name="shop.subscription-break",
        skill="edit",
        difficulty="medium",
        goals=(
            "I need a break from my subscription to the {product}. Stop it for now, without losing the "
            "price that I pay. {terms}.",
            "Stop my {product} subscription until further notice, and keep my price for it. {terms}.",
        ),
        needs=("what each way to stop a subscription does to its price and its next delivery",),
        sources=("any Subscriptions",),
        cases=_break_cases,
        solve=_take_break,
        count=COUNT,
    ),
    Template(
        name="shop.rental-new-date",
        skill="edit",
        difficulty="medium",
        goals=(
            'Make my rental "{item}" start on {day}. I want to keep its discount and its extras, and pay '
            "no fee.",
            'My trip has been put off. Change the first day of the rental "{item}" in my account to {day}, '
            "with no charge for the change, and without losing the discount or the extras.",
        ),
        needs=("what each way to change a rental costs",),
        sources=("any Rentals",),
        cases=_rental_cases,
        solve=_move_rental,
        count=COUNT,
    ),
    Template(
        name="shop.drop-preorder",
        skill="delete",
        difficulty="medium",
        goals=(
            'I no longer want the "{item}" that I pre-ordered, but I do want everything else. Get me its '
            "deposit back {terms}.",
            'Give up the "{item}" in my pre-orders, and no other item. Its deposit must come back {terms}.',
        ),
        needs=("what each way to give up a pre-order does to the deposit and the other items",),
        sources=("any Pre-orders",),
        cases=_preorder_cases,
        solve=_drop_preorder,
        count=COUNT,
    ),
    Template(
        name="shop.gear-out-of-use",
        skill="edit",
        difficulty="medium",
        goals=(
            "I have stopped using the {product}. Have my registered gear show it as not in use. {terms}.",
            "In my account's registered gear, take the {product} out of use. {terms}.",
        ),
        needs=("what each way to put gear away does to its warranty and its appointment",),
        sources=("any Registered Gear",),
        cases=_gear_cases,
        solve=_put_gear_away,
        count=COUNT,
    ),
)
