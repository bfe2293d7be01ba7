"""Finding things out in the catalogue."""

import re
from collections.abc import Iterator
from itertools import cycle
from math import inf
from sqlite3 import Row
from urllib.parse import urlencode

from foreclick.arena.screen import Screen, stop
from foreclick.arena.shop.tasks import steps
from foreclick.arena.templates import ORDINALS, Case, Content, Template, by_ordinal
from foreclick.core.checks import Exact, MustInclude, PageContent, Url

_EXTREMES = {"cheapest": "Price low to high", "most expensive": "Price high to low"}
ORDERS = {"Price low to high": "price-asc", "Price high to low": "price-desc", "Title A to Z": "title-asc"}
BANDS = {"Under €25": (0, 25), "€25 to €75": (25, 75), "€75 to €200": (75, 200), "Over €200": (200, inf)}
_PAGE = 12


def _details(content: Content) -> Iterator[Case]:
    for product, detail in zip(steps.products(content), cycle(("material", "UPC"))):
        yield Case({"product": product["title"], "detail": detail}, [Exact(value=product[detail.lower()])])


def _read_detail(screen: Screen, product: str, detail: str) -> str:
    return steps.open_product(screen, product) or stop(steps.detail_of(screen, detail))


def _extremes(content: Content) -> Iterator[Case]:
    for shelf, extreme in zip(steps.shelves(content), cycle(_EXTREMES)):
        stocked = [product for product in shelf if product["available"]]
        best, second, *_ = sorted(stocked, key=lambda each: each["price"], reverse=extreme != "cheapest")
        if best["price"] != second["price"]:
            values = {"department": best["department"], "category": best["category"], "extreme": extreme}
            yield Case(values, [Exact(value=best["title"])])


def _find_extreme(screen: Screen, department: str, category: str, extreme: str) -> str:
    return (
        steps.open_category(screen, department, category)
        or steps.sort_by(screen, _EXTREMES[extreme])
        or stop(next(title for title, card in steps.cards(screen).items() if "In stock" in card.texts))
    )


def priced_in(shelf: list[Row], band: str) -> tuple[str, ...]:
    low, high = BANDS[band]
    return tuple(each["title"] for each in shelf if low <= each["price"] <= high)


def listing_of(shelf: list[Row], band: str = "", order: str = "") -> Url:
    query = {"sort_by": ORDERS[order]} if order else {}
    if band:
        low, high = BANDS[band]
        query = {"selected_facets": f"price:[{low} TO {'*' if high == inf else high}]", **query}
    return Url(any_of=(f"shop/catalogue/category/{shelf[0]['shelf']}/?{urlencode(query)}".rstrip("?"),))


def _listings(content: Content) -> Iterator[Case]:
    choices = [(shelf, band) for shelf in steps.shelves(content) for band in BANDS]
    content.chance.shuffle(choices)
    for (shelf, band), order in zip(choices, cycle(ORDERS)):
        inside = priced_in(shelf, band)
        outside = tuple(each["title"] for each in shelf if each["title"] not in inside)
        address = listing_of(shelf, band, order)
        place = {name: shelf[0][name] for name in ("department", "category")}
        if 2 < len(inside) < _PAGE:
            listed = PageContent(shows=inside, hides=outside)
            yield Case(place | {"band": band, "order": order}, [address, listed])


def show_listing(screen: Screen, department: str, category: str, band: str = "", order: str = "") -> str:
    narrowing = steps.open_category(screen, department, category, band=band)
    return narrowing or (order and steps.sort_by(screen, order)) or stop()


def _comparisons(content: Content) -> Iterator[Case]:
    for shelf in steps.shelves(content):
        rivals = shelf[: len(ORDINALS)]
        lightest, second, *_ = sorted(rivals, key=lambda each: each["grams"])
        if lightest["grams"] < second["grams"]:
            yield Case(by_ordinal(rivals, "title"), [Exact(value=lightest["title"])])


def _find_lightest(screen: Screen, **rivals: str) -> str:
    grams = screen.notes.setdefault("grams", {})
    for product in rivals.values():
        if steps.part_of(screen, product) == "":
            grams[product] = int(steps.product_information(screen)["Weight (g)"])
    for product in rivals.values():
        if product not in grams and (action := steps.open_product(screen, product)):
            return action
    return stop(min(grams, key=grams.get))


def _critics(content: Content) -> Iterator[Case]:
    reviewed = """SELECT product.id, product.title FROM reviews_productreview
        JOIN catalogue_product product ON product.id = product_id
        GROUP BY product.id HAVING count(*) > 3 AND sum(score <= 2) BETWEEN 2 AND count(*) - 1"""
    scores = """SELECT first_name || ' ' || last_name, score FROM reviews_productreview
        JOIN auth_user ON auth_user.id = user_id WHERE product_id = ? ORDER BY 1"""
    for product, title in content.shuffled("shop", reviewed):
        reviews = content.rows("shop", scores, product)
        unhappy = tuple(name for name, score in reviews if score <= 2)
        others = tuple(name for name, score in reviews if score > 2)
        yield Case({"product": title}, [MustInclude(values=unhappy, wrong=others)])


def _name_critics(screen: Screen, product: str) -> str:
    if steps.part_of(screen, product) != "reviews/":
        return steps.open_product(screen, product) or screen.get("link", "See all reviews").click()
    scores = screen.all("heading", re.compile("^[12] of 5"))
    return stop(", ".join(each.next("StaticText", "Reviewed by").next("StaticText").name for each in scores))


TEMPLATES = (
    Template(
        name="shop.detail-of",
        skill="inspect",
        difficulty="easy",
        goals=(
            "What is the {detail} of the {product}?",
            "Look up the {product} and tell me its {detail}.",
            "Which {detail} does the shop list for the {product}?",
        ),
        needs=("the {detail} in the product information of the {product}",),
        sources=("product {product}",),
        cases=_details,
        solve=_read_detail,
    ),
    Template(
        name="shop.extreme-in-category",
        skill="filter",
        difficulty="medium",
        goals=(
            "Which is the {extreme} product in stock under {department} > {category}? Give its name.",
            "Name the {extreme} item in {category}, in the {department} department, that I can buy today.",
            "Of the {category} in {department} that are not sold out, what is the {extreme} one called?",
        ),
        needs=("the products of {category}, ordered by price", "which of them are in stock"),
        sources=("category {category}",),
        cases=_extremes,
        solve=_find_extreme,
    ),
    Template(
        name="shop.show-listing",
        skill="navigate",
        difficulty="medium",
        goals=(
            'Open the category {department} > {category}, narrowed to "{band}" and sorted by "{order}".',
            'Show me the {category} category of {department}, with the price range "{band}" only, '
            'in the order "{order}".',
        ),
        needs=("the category {category}", "its price filter and its sort order"),
        sources=("category {category}",),
        cases=_listings,
        solve=show_listing,
    ),
    Template(
        name="shop.lightest-of",
        skill="compare",
        difficulty="hard",
        goals=(
            "Which is the lightest: the {first}, the {second}, the {third} or the {fourth}?",
            "I am counting grams. Name the one that weighs least of {first}, {second}, {third} and {fourth}.",
        ),
        needs=tuple(f"the weight of the {{{place}}}" for place in ORDINALS),
        sources=("product {first}", "product {second}", "product {third}", "product {fourth}"),
        cases=_comparisons,
        solve=_find_lightest,
    ),
    Template(
        name="shop.unhappy-reviewers",
        skill="filter",
        difficulty="medium",
        goals=(
            "Who gave the {product} two stars or fewer? List their full names.",
            "Give the full name of everyone whose review of the {product} has fewer than three stars.",
        ),
        needs=("the score and author of every review of the {product}",),
        sources=("product {product}",),
        cases=_critics,
        solve=_name_critics,
        held_out=True,
    ),
)
