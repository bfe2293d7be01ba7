"""Fills an empty Oscar."""

import shutil
from datetime import timedelta
from pathlib import Path
from random import Random

from django.apps import apps
from django.conf import settings

from foreclick.sites.catalogue import EPOCH
from foreclick.sites.shop.pictures import draw_pictures
from foreclick.sites.shop.seeding.marketing import add_offers, add_pages
from foreclick.sites.shop.seeding.orders import add_orders
from foreclick.sites.shop.seeding.people import add_people, add_wishes
from foreclick.sites.shop.seeding.products import add_products
from foreclick.sites.shop.seeding.reviews import add_reviews

_OPENED = EPOCH - timedelta(days=900)


def open_the_shop(media: Path) -> None:
    _backdate_new_rows()
    draw_pictures(media)
    shutil.copy(settings.STATIC_ROOT / "oscar/img" / settings.OSCAR_MISSING_IMAGE_URL, media)
    wares = add_products(Random("products"))
    addresses = add_people(Random("people"))
    add_reviews(Random("reviews"), wares, addresses)
    add_orders(Random("orders"), wares, addresses)
    add_wishes(Random("wishes"), wares, addresses)
    add_offers()
    add_pages()


def _backdate_new_rows() -> None:
    """Django would stamp each row with the present, over any date that it is given."""
    for model in apps.get_models():
        for field in model._meta.concrete_fields:
            if getattr(field, "auto_now", False) or getattr(field, "auto_now_add", False):
                field.auto_now = field.auto_now_add = False
                field.default = _OPENED
