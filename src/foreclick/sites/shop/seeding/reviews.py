from collections.abc import Sequence
from random import Random

from django.contrib.auth.models import User
from django.db.models import Avg, OuterRef, Subquery
from oscar.apps.address.models import UserAddress
from oscar.apps.catalogue.models import Product
from oscar.apps.catalogue.reviews.models import ProductReview

from foreclick.sites import cast
from foreclick.sites.shop.gear import TRADE
from foreclick.sites.shop.seeding.products import Ware
from foreclick.sites.shop.seeding.rows import days_ago, insert

_REVIEWS_OF_A_PRODUCT = (0, 1, 1, 1, 2, 2, 2, 3, 4, 6)
_SCORES = (1, 2, 3, 3, 4, 4, 4, 5, 5, 5)


def add_reviews(chance: Random, wares: Sequence[Ware], addresses: Sequence[UserAddress]) -> None:
    reviewers = [address.user for address in addresses if address.user.username != cast.USER.username]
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
