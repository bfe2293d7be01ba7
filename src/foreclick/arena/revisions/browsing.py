"""A customer changes their mind about a listing, a question or a review."""

from collections.abc import Iterator
from itertools import cycle, pairwise
from sqlite3 import Row

from foreclick.arena.revisions.conditions import by_turns, same
from foreclick.arena.revisions.scripts import RevisedTemplate, Script, Wish, once, once_at, once_typed
from foreclick.arena.screen import Screen, stop
from foreclick.arena.shop import records, steps
from foreclick.arena.shop.account import OPINIONS, write_review
from foreclick.arena.shop.browsing import BANDS, ORDERS, listing_of, priced_in, show_listing
from foreclick.arena.templates import Content, in_groups, inserted
from foreclick.core.checks import MustInclude

_REVIEWS = "reviews_productreview"


def _category(shelf: list[Row]) -> Wish:
    place = {name: shelf[0][name] for name in ("department", "category")}
    return Wish("Open the category {department} > {category}.".format_map(place), place, [listing_of(shelf)])


def _band(shelf: list[Row], band: str) -> Wish:
    return Wish(f'Narrow it to the price range "{band}".', {"band": band}, [listing_of(shelf, band)])


def _order(shelf: list[Row], order: str) -> Wish:
    return Wish(f'Sort it by "{order}".', {"order": order}, [listing_of(shelf, order=order)])


def _choices(content: Content) -> Iterator[tuple[list[Row], list[str], list[str]]]:
    """A category, two price ranges in which it has something to sort, and two orders."""
    for shelf in records.shelves(content):
        if len(bands := [band for band in BANDS if len(priced_in(shelf, band)) > 1]) > 1:
            yield shelf, content.chance.sample(bands, 2), content.chance.sample(list(ORDERS), 2)


def _narrowed_listings(content: Content) -> Iterator[Script]:
    for shelf, (band, _), (order, _) in _choices(content):
        yield (
            Script(_category(shelf))
            .add(once(listing_of(shelf)), f'That is too many. Show only "{band}".', _band(shelf, band))
            .add(once(listing_of(shelf, band)), f'Now put them in the order "{order}".', _order(shelf, order))
        )


def _changed_listings(content: Content) -> Iterator[Script]:
    for shelf, (band, other), (order, _) in _choices(content):
        yield Script(_category(shelf), _band(shelf, band), _order(shelf, order)).override(
            once(listing_of(shelf, band)),
            f'My budget has changed. Show "{other}" instead.',
            _band(shelf, other),
        )


def _detail(product: Row, detail: str) -> Wish:
    return Wish(
        f"Tell me the {detail} of the {product['title']}.",
        {detail: product["title"]},
        [MustInclude(values=(product[detail.lower()],))],
    )


def _growing_questions(content: Content) -> Iterator[Script]:
    for first, second in in_groups(records.products(content), 2):
        more = f"While you are at it, give me the UPC of the {second['title']} too."
        yield Script(_detail(first, "material")).add(
            once_at("product", first["title"]), more, _detail(second, "UPC")
        )


def _read_details(screen: Screen, **products: str) -> str:
    found = screen.notes.setdefault("details", {})
    for detail, product in products.items():
        if detail not in found:
            if action := steps.open_product(screen, product):
                return action
            found[detail] = steps.detail_of(screen, detail)
    return stop("; ".join(found.values()))


def _reviewed(product: Row) -> Wish:
    written = inserted(_REVIEWS, product_id=product["id"])
    return Wish(f"Review the {product['title']}.", {"product": product["title"]}, [written])


def _score(score: int) -> Wish:
    return Wish(f"Give it a score of {score}.", {"score": score}, [inserted(_REVIEWS, score=score)])


def _title(title: str) -> Wish:
    return Wish(f'Call the review "{title}".', {"title": title}, [inserted(_REVIEWS, title=title)])


def _body(body: str) -> Wish:
    return Wish(f'Write "{body}"', {"body": body}, [inserted(_REVIEWS, body=body)])


def _changed_reviews(content: Content) -> Iterator[Script]:
    for product, (first, second) in zip(records.products(content), pairwise(cycle(OPINIONS)), strict=False):
        (score, title, body), (new_score, new_title, _) = first, second
        yield (
            Script(_reviewed(product), _score(score), _title(title), _body(body))
            .override(
                once_at("review-form"), f"On second thoughts it deserves a {new_score}.", _score(new_score)
            )
            .override(once_typed(body), f'Then the title should be "{new_title}".', _title(new_title))
        )


def _doubted_reviews(content: Content) -> Iterator[Script]:
    products = records.products(content)
    for (holds, (product, other)), (score, title, body) in zip(
        by_turns(in_groups(products, 2)), cycle(OPINIONS)
    ):
        materials, new_score = (each["material"] for each in products), score % 5 + 1
        question = "the material of the {product} is {guess}"
        is_wrong = same(content, question, product["material"], materials, holds, product=product["title"])
        mistake = f"I have mixed them up: review the {other['title']} instead."
        yield (
            Script(_reviewed(product), _score(score), _title(title), _body(body))
            .override_if(once_at("product", product["title"]), is_wrong, mistake, _reviewed(other))
            .override(once_typed(title), f"Make the score {new_score}.", _score(new_score))
        )


def _is_made_of(screen: Screen, product: str, guess: str) -> str | bool:
    return steps.open_product(screen, product) or steps.detail_of(screen, "material") == guess


TEMPLATES = (
    RevisedTemplate("shop.listing-narrowed", "filter", "easy", _narrowed_listings, show_listing),
    RevisedTemplate("shop.listing-changed", "filter", "easy", _changed_listings, show_listing),
    RevisedTemplate("shop.question-grows", "inspect", "easy", _growing_questions, _read_details),
    RevisedTemplate("shop.review-changed", "create", "medium", _changed_reviews, write_review),
    RevisedTemplate("shop.review-if-made-of", "create", "hard", _doubted_reviews, write_review, _is_made_of),
)
