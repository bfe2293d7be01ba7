"""From any page to a placed order."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from foreclick.arena.screen import Name, Screen, stop
from foreclick.arena.shop import steps
from foreclick.sites.catalogue import EPOCH


@dataclass(frozen=True)
class Purchase:
    """`new_address` fills the form, for a street that the address book lacks."""

    product: str
    quantity: int
    street: str
    method: str
    voucher: str = ""
    new_address: Mapping[Name, object] | None = None


def buy(screen: Screen, purchase: Purchase) -> str:
    if screen.path == "/checkout/thank-you/":
        return stop()
    if stage := _STAGES.get(screen.path):
        return stage(screen, purchase)
    return (
        _unless_ordered(screen)
        or steps.fill_basket(screen, {purchase.product: purchase.quantity})
        or _apply_voucher(screen, purchase.voucher)
        or screen.get("link", "Proceed to checkout").click()
    )


def _unless_ordered(screen: Screen) -> str | None:
    """An order empties the basket, so an empty basket may mean that the work is done."""
    if "last order" not in screen.notes and steps.basket_is_empty(screen):
        if action := steps.open_account(screen, "Order History"):
            return action
        if previous := screen.find("link", "previous"):
            return previous.click()
        screen.notes["last order"] = steps.past_orders(screen)[0].placed
    return stop() if screen.notes.get("last order") == EPOCH.date() else None


def _apply_voucher(screen: Screen, code: str) -> str | None:
    if code in screen.get("table").text:
        return None
    if field := screen.find("textbox", re.compile("^Code")):
        return field.fill(code, enter=True)
    return screen.get("link", "I have a voucher code...").click()


def _choose_address(screen: Screen, purchase: Purchase) -> str:
    form = screen.get("heading", "Or a new address?").next("form")
    if purchase.new_address:
        return form.fill_in(purchase.new_address) or form.get("button", "Continue").click()
    return screen.get("StaticText", purchase.street).next("button", re.compile("^Ship to")).click()


def _choose_method(screen: Screen, purchase: Purchase) -> str:
    return screen.get("heading", purchase.method).next("button", "Select option").click()


def _accept_invoice(screen: Screen, _: Purchase) -> str:
    return screen.get("link", "Continue").click()


def _confirm(screen: Screen, purchase: Purchase) -> str:
    """The earlier choices may have been someone else's."""
    first = screen.get("heading", "Order contents").next("heading")
    quantity = first.next("StaticText", re.compile(r"^\d+$"))
    contents = (first.name, int(quantity.name), first.next("heading").name)
    if contents != (purchase.product, purchase.quantity, "Totals") or not screen.shows(purchase.voucher):
        return screen.get("link", "Edit order contents").click()
    if not screen.find("StaticText", purchase.street):
        return screen.get("link", "1. Shipping address").click()
    if not screen.shows(purchase.method):
        return screen.get("link", "2. Shipping method").click()
    return screen.get("button", "Place order").click()


_STAGES = {
    "/checkout/shipping-address/": _choose_address,
    "/checkout/shipping-method/": _choose_method,
    "/checkout/payment-details/": _accept_invoice,
    "/checkout/preview/": _confirm,
}
