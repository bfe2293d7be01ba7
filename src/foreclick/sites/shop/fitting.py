"""What Oscar has no setting for."""

import random

from oscar.apps.search.facets import base_sqs
from oscar.apps.search.views import base as listings
from oscar.apps.shipping.repository import Repository
from oscar.apps.voucher import utils as vouchers
from oscar.apps.wishlists import abstract_models as wishlists

from foreclick.sites.shop.shipping import METHODS


def fit_oscar() -> None:
    Repository.methods = METHODS
    listings.base_sqs = lambda: base_sqs().load_all()  # Or each card loads its own product.
    vouchers.get_random_string = wishlists.get_random_string = _repeatable_string


def _repeatable_string(length: int, allowed_chars: str) -> str:
    """Voucher codes and the keys of wish lists show on pages. `random` is seeded for each request."""
    return "".join(random.choices(allowed_chars, k=length))
