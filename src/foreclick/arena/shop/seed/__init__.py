"""Fills an empty Oscar, and says which of its columns make a state."""

import shutil
from collections.abc import Sequence
from datetime import timedelta
from pathlib import Path
from random import Random
from typing import Any

from django.apps import apps
from django.conf import settings
from django.contrib.auth.models import User
from django.contrib.flatpages.models import FlatPage
from django.contrib.sites.models import Site
from django.db.models import Avg, OuterRef, Subquery
from oscar.apps.address.models import UserAddress
from oscar.apps.catalogue.models import Category, Product
from oscar.apps.catalogue.reviews.models import ProductReview
from oscar.apps.offer.models import Benefit, Condition, ConditionalOffer, Range
from oscar.apps.voucher.models import Voucher

from foreclick.arena import company
from foreclick.arena.catalogue import EPOCH
from foreclick.arena.shop.seed.gear import TRADE, days_ago, insert
from foreclick.arena.shop.seed.orders import add_orders
from foreclick.arena.shop.seed.people import add_people, add_wishes
from foreclick.arena.shop.seed.products import Ware, add_products, draw_pictures
from foreclick.arena.shop.seed.store import add_store_records

_OPENED = EPOCH - timedelta(days=900)
_REVIEWS_OF_A_PRODUCT = (0, 1, 1, 1, 2, 2, 2, 3, 4, 6)
_SCORES = (1, 2, 3, 3, 4, 4, 4, 5, 5, 5)
_UNCOUNTED_APPS = {"admin", "analytics", "contenttypes", "sessions", "sites"}
_UNCOUNTED_TABLES = {
    "auth_permission",
    "basket_basket",  # Any page opens one.
    "communication_email",
    "communication_notification",
    "order_communicationevent",
    "order_lineprice",
    "order_orderlinediscount",
    "order_orderstatuschange",
    "partner_stockalert",
    "voucher_voucherapplication",
}
_UNCOUNTED_COLUMNS = {
    "analytics_tracked",
    "date_created",
    "date_placed",
    "date_updated",
    "delta_votes",
    "hash",
    "key",
    "last_login",
    "num_applications",
    "num_basket_additions",
    "num_orders",
    "num_orders_as_billing_address",
    "num_orders_as_shipping_address",
    "password",
    "rating",
    "search_text",
    "total_discount",
    "total_votes",
}


def open_the_shop(media: Path) -> None:
    _backdate_new_rows()
    draw_pictures(media)
    shutil.copy(settings.STATIC_ROOT / "oscar/img" / settings.OSCAR_MISSING_IMAGE_URL, media)
    wares = add_products(Random("products"))
    addresses = add_people(Random("people"))
    _add_reviews(Random("reviews"), wares, addresses)
    add_orders(Random("orders"), wares, addresses)
    add_wishes(Random("wishes"), wares, addresses)
    _add_offers()
    _add_pages()
    add_store_records(Random("store"))


def _backdate_new_rows() -> None:
    """Django would stamp each row with the present, over any date that it is given."""
    for model in apps.get_models():
        for field in model._meta.concrete_fields:
            if getattr(field, "auto_now", False) or getattr(field, "auto_now_add", False):
                field.auto_now = field.auto_now_add = False
                field.default = _OPENED


def _add_offers() -> None:
    for terms in TRADE["offers"]:
        start, end = (EPOCH.replace(hour=0) + timedelta(days=days) for days in terms["days"])
        period = {"start_datetime": start, "end_datetime": end, "date_created": start}
        goods = _range(terms)
        offer = ConditionalOffer.objects.create(
            name=terms["name"],
            description=f"<p>{terms['description']}</p>",
            offer_type=ConditionalOffer.VOUCHER if "code" in terms else ConditionalOffer.SITE,
            condition=Condition.objects.create(range=goods, type=Condition.COUNT, value=1),
            benefit=Benefit.objects.create(range=goods, type=Benefit.PERCENTAGE, value=terms["percent"]),
            **period,
        )
        if "code" in terms:
            Voucher.objects.create(name=terms["name"], code=terms["code"], **period).offers.add(offer)


def _add_pages() -> None:
    Site.objects.update(name=company.COMPANY, domain="shop.example.com")
    for page in TRADE["pages"]:
        FlatPage.objects.create(**page).sites.set(Site.objects.all())


def _range(terms: dict[str, Any]) -> Range:
    categories = terms.get("categories", [])
    goods, _ = Range.objects.get_or_create(name=terms["range"], includes_all_products=not categories)
    goods.included_categories.set(Category.objects.filter(name__in=categories))
    return goods


def _add_reviews(chance: Random, wares: Sequence[Ware], addresses: Sequence[UserAddress]) -> None:
    reviewers = [address.user for address in addresses if address.user.username != company.USER.username]
    insert(
        _review(chance, ware, user)
        for ware in wares
        for user in chance.sample(reviewers, chance.choice(_REVIEWS_OF_A_PRODUCT))
    )
    scores = ProductReview.objects.filter(product=OuterRef("pk")).order_by().values("product")
    Product.objects.update(rating=Subquery(scores.annotate(mean=Avg("score")).values("mean")))


def _review(chance: Random, ware: Ware, user: User) -> ProductReview:
    score = chance.choice(_SCORES)
    verdict = TRADE["verdicts"][score - 1]
    praise = [chance.choice(ware.kind.praise)] if score >= 3 else []
    complaint = [chance.choice(ware.kind.complaints)] if score <= 3 else []
    return ProductReview(
        product=ware.product,
        user=user,
        score=score,
        title=chance.choice(verdict["titles"]),
        body=" ".join([*praise, *complaint, chance.choice(verdict["endings"])]),
        status=ProductReview.APPROVED,
        date_created=days_ago(chance, 1, 540),
    )


def counted_columns() -> dict[str, list[str]]:
    """Return the columns that people enter, by table. What Oscar works out by itself is left out."""
    models = (model._meta for model in apps.get_models(include_auto_created=True))
    return {
        model.db_table: _columns(model)
        for model in models
        if model.managed
        and model.app_label not in _UNCOUNTED_APPS
        and model.db_table not in _UNCOUNTED_TABLES
    }


def _columns(model: Any) -> list[str]:
    """A link between two rows is the same link when it is saved again under a new id."""
    fields = (field for field in model.concrete_fields if not (model.auto_created and field.primary_key))
    return [field.column for field in fields if field.column not in _UNCOUNTED_COLUMNS]
