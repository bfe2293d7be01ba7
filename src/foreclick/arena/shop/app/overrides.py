"""What Oscar has no setting for."""

import random
from decimal import Decimal

from oscar.apps.search.facets import base_sqs
from oscar.apps.search.views import base as listings
from oscar.apps.shipping.methods import FixedPrice
from oscar.apps.shipping.repository import Repository
from oscar.apps.voucher import utils as vouchers
from oscar.apps.wishlists import abstract_models as wishlists


def fit_oscar() -> None:
    Repository.methods = METHODS
    listings.base_sqs = lambda: base_sqs().load_all()  # Or each card loads its own product.
    vouchers.get_random_string = wishlists.get_random_string = _repeatable_string


def _repeatable_string(length: int, allowed_chars: str) -> str:
    """Voucher codes and the keys of wish lists show on pages. `random` is seeded for each request."""
    return "".join(random.choices(allowed_chars, k=length))


def _method(code: str, name: str, description: str, charge: str) -> FixedPrice:
    method = FixedPrice(Decimal(charge), Decimal(charge))
    method.code, method.name, method.description = code, name, description
    return method


METHODS = (
    _method("standard", "Standard delivery", "To the door in 3 to 5 working days.", "5.90"),
    _method("express", "Express delivery", "To the door on the next working day.", "14.90"),
    _method("locker", "Parcel locker", "To the nearest locker in 2 to 4 working days.", "3.90"),
)
