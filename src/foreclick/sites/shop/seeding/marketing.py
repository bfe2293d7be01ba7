from datetime import timedelta
from typing import Any

from django.contrib.flatpages.models import FlatPage
from django.contrib.sites.models import Site
from oscar.apps.catalogue.models import Category
from oscar.apps.offer.models import Benefit, Condition, ConditionalOffer, Range
from oscar.apps.voucher.models import Voucher

from foreclick.sites import cast
from foreclick.sites.catalogue import EPOCH
from foreclick.sites.shop.gear import TRADE


def add_offers() -> None:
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


def add_pages() -> None:
    Site.objects.update(name=cast.COMPANY, domain="shop.example.com")
    for page in TRADE["pages"]:
        FlatPage.objects.create(**page).sites.set(Site.objects.all())


def _range(terms: dict[str, Any]) -> Range:
    categories = terms.get("categories", [])
    goods, _ = Range.objects.get_or_create(name=terms["range"], includes_all_products=not categories)
    goods.included_categories.set(Category.objects.filter(name__in=categories))
    return goods
