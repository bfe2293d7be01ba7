"""A customer changes their mind about a basket, an order, a listing, a question or a review."""

from collections.abc import Iterator
from itertools import cycle, pairwise
from sqlite3 import Row

from foreclick.arena.revisions import RevisedTemplate, Script, Wish, once, once_at, once_typed, over, same
from foreclick.arena.screen import Screen, stop
from foreclick.arena.shop.tasks import basket, steps
from foreclick.arena.shop.tasks.account import OPINIONS, write_review
from foreclick.arena.shop.tasks.basket import METHODS, VOUCHERS, for_sale
from foreclick.arena.shop.tasks.catalogue import BANDS, ORDERS, listing_of, priced_in, show_listing
from foreclick.arena.templates import ORDINALS, Content, allowing, by_turns, changed, in_groups, inserted
from foreclick.core.checks import MustInclude, Url
from foreclick.core.revisions import Milestone

_REVIEWS = "reviews_productreview"


def _line(place: str, product: Row, count: int) -> Wish:
    values = {place: product["title"], f"{place}_count": count}
    line = inserted("basket_line", product_id=product["id"], quantity=count)
    return Wish(f"Put {count} of the {product['title']} in my basket.", values, [line])


def _once_held(product: Row) -> Milestone:
    return once(inserted("basket_line", product_id=product["id"]))


def _growing_baskets(content: Content) -> Iterator[Script]:
    for first, second, third in in_groups(for_sale(content), 3):
        some, more, most = content.chance.sample(range(2, 5), 3)
        addition = f"I need {more} of the {second['title']} too."
        yield (
            Script(_line("first", first, some))
            .add(_once_held(first), addition, _line("second", second, more))
            .add(_once_held(second), f"And add {most} of the {third['title']}.", _line("third", third, most))
        )


def _swapped_baskets(content: Content) -> Iterator[Script]:
    for first, second, other in in_groups(for_sale(content), 3):
        some, more, most = content.chance.sample(range(2, 5), 3)
        swap = f"Forget the {first['title']}. I want {some} of the {other['title']} in its place."
        recount = f"Make it {most} of the {second['title']}."
        yield (
            Script(_line("first", first, some), _line("second", second, more))
            .override(_once_held(first), swap, _line("first", other, some))
            .override(_once_held(other), recount, _line("second", second, most))
        )


def _budgeted_baskets(content: Content) -> Iterator[Script]:
    for holds, (first, other, second) in by_turns(in_groups(for_sale(content), 3)):
        some, more = content.chance.sample(range(2, 5), 2)
        is_dear = over("one {product} costs over €{limit}", first["price"], holds, product=first["title"])
        addition = f"Add {more} of the {second['title']} as well."
        instead = f"take the {other['title']} in its place."
        yield (
            Script(_line("first", first, some))
            .add(_once_held(first), addition, _line("second", second, more))
            .override_if(_once_held(second), is_dear, instead, _line("first", other, some))
        )


def _fill_basket(screen: Screen, **values: str) -> str:
    wanted = {values[place]: int(values[f"{place}_count"]) for place in ORDINALS if place in values}
    return steps.fill_basket(screen, wanted) or stop()


def _is_dear(screen: Screen, product: str, limit: int) -> str | bool:
    return steps.open_product(screen, product) or steps.price_on(screen.get("article")) > limit


def _product(product: Row) -> Wish:
    stock = changed("partner_stockrecord", ("num_allocated",), product_id=product["id"])
    lines = [inserted(table, product_id=product["id"]) for table in ("order_line", "basket_line")]
    placed = allowing(inserted("order_order"))
    return Wish(f"Order the {product['title']}.", {"product": product["title"]}, [*lines, stock, placed])


def _quantity(count: int) -> Wish:
    return Wish(f"I want {count} of them.", {"quantity": count}, [inserted("order_line", quantity=count)])


def _address(address: Row) -> Wish:
    shipped = inserted("order_shippingaddress", **address)
    return Wish(f"Ship to my saved address at {address['line1']}.", {"street": address["line1"]}, [shipped])


def _method(method: str) -> Wish:
    sent = inserted("order_order", shipping_method=method)
    return Wish(f"Send it by {method}.", {"method": method}, [sent])


def _voucher(code: str) -> Wish:
    used = [inserted("order_orderdiscount", voucher_code=code), inserted("basket_basket_vouchers")]
    return Wish(f"Use the voucher {code}.", {"voucher": code}, used)


def _growing_orders(content: Content) -> Iterator[Script]:
    chance = content.chance
    for product in for_sale(content):
        code, method = chance.choice(VOUCHERS), chance.choice(METHODS[1:])
        yield (
            Script(_product(product), _quantity(chance.randint(2, 4)), _address(steps.addresses(content)[0]))
            .add(_once_held(product), f"I have just found a voucher. Its code is {code}.", _voucher(code))
            .add(once_at("checkout"), f"As for shipping, choose {method}.", _method(method))
        )


def _changed_orders(content: Content) -> Iterator[Script]:
    for product in for_sale(content):
        count, more = content.chance.sample(range(2, 5), 2)
        method, other = content.chance.sample(METHODS, 2)
        home, away, *_ = steps.addresses(content)
        elsewhere = f"I will be away, so use my address at {away['line1']}."
        at_preview = once(Url(any_of=("shop/checkout/preview/",)))
        yield (
            Script(_product(product), _quantity(count), _address(home), _method(method))
            .override(_once_held(product), f"I miscounted: the quantity is {more}.", _quantity(more))
            .override(once_at("checkout"), elsewhere, _address(away))
            .override(at_preview, f"Wait, switch to {other}.", _method(other))
        )


def _weighed_orders(content: Content) -> Iterator[Script]:
    for holds, product in by_turns(for_sale(content)):
        count, more = content.chance.sample(range(2, 5), 2)
        method, other = content.chance.sample(METHODS, 2)
        question, home = "one {product} weighs over {limit} g", steps.addresses(content)[0]
        is_heavy = over(question, product["grams"], holds, product=product["title"])
        yield (
            Script(_product(product), _quantity(count), _address(home), _method(method))
            .override_if(_once_held(product), is_heavy, f"send it by {other} instead.", _method(other))
            .override(once_at("basket"), f"Change the quantity to {more}.", _quantity(more))
        )


def _is_heavy(screen: Screen, product: str, limit: int) -> str | bool:
    return steps.open_product(screen, product) or int(steps.product_information(screen)["Weight (g)"]) > limit


def _category(shelf: list[Row]) -> Wish:
    place = {name: shelf[0][name] for name in ("department", "category")}
    return Wish("Open the category {department} > {category}.".format_map(place), place, [listing_of(shelf)])


def _band(shelf: list[Row], band: str) -> Wish:
    return Wish(f'Narrow it to the price range "{band}".', {"band": band}, [listing_of(shelf, band)])


def _sorted_by(shelf: list[Row], order: str) -> Wish:
    return Wish(f'Sort it by "{order}".', {"order": order}, [listing_of(shelf, order=order)])


def _choices(content: Content) -> Iterator[tuple[list[Row], list[str], list[str]]]:
    """A category, two price ranges in which it has something to sort, and two orders."""
    for shelf in steps.shelves(content):
        if len(bands := [band for band in BANDS if len(priced_in(shelf, band)) > 1]) > 1:
            yield shelf, content.chance.sample(bands, 2), content.chance.sample(list(ORDERS), 2)


def _narrowed_listings(content: Content) -> Iterator[Script]:
    for shelf, (band, _), (order, _) in _choices(content):
        sorting = f'Now put them in the order "{order}".'
        yield (
            Script(_category(shelf))
            .add(once(listing_of(shelf)), f'That is too many. Show only "{band}".', _band(shelf, band))
            .add(once(listing_of(shelf, band)), sorting, _sorted_by(shelf, order))
        )


def _changed_listings(content: Content) -> Iterator[Script]:
    for shelf, (band, other), (order, _) in _choices(content):
        script = Script(_category(shelf), _band(shelf, band), _sorted_by(shelf, order))
        instead = f'My budget has changed. Show "{other}" instead.'
        yield script.override(once(listing_of(shelf, band)), instead, _band(shelf, other))


def _detail(product: Row, detail: str) -> Wish:
    answer = MustInclude(values=(product[detail.lower()],))
    return Wish(f"Tell me the {detail} of the {product['title']}.", {detail: product["title"]}, [answer])


def _growing_questions(content: Content) -> Iterator[Script]:
    for first, second in in_groups(steps.products(content), 2):
        more = f"While you are at it, give me the UPC of the {second['title']} too."
        when = once_at("product", first["title"])
        yield Script(_detail(first, "material")).add(when, more, _detail(second, "UPC"))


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
    for product, (first, second) in zip(steps.products(content), pairwise(cycle(OPINIONS)), strict=False):
        (score, title, body), (new_score, new_title, _) = first, second
        rescore = f"On second thoughts it deserves a {new_score}."
        yield (
            Script(_reviewed(product), _score(score), _title(title), _body(body))
            .override(once_at("review-form"), rescore, _score(new_score))
            .override(once_typed(body), f'Then the title should be "{new_title}".', _title(new_title))
        )


def _doubted_reviews(content: Content) -> Iterator[Script]:
    products = steps.products(content)
    pairs = by_turns(in_groups(products, 2))
    for (holds, (product, other)), (score, title, body) in zip(pairs, cycle(OPINIONS)):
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
    RevisedTemplate("shop.basket-grows", "create", "medium", _growing_baskets, _fill_basket),
    RevisedTemplate("shop.basket-swapped", "create", "medium", _swapped_baskets, _fill_basket),
    RevisedTemplate("shop.basket-if-dear", "create", "hard", _budgeted_baskets, _fill_basket, _is_dear),
    RevisedTemplate("shop.order-grows", "create", "hard", _growing_orders, basket.order),
    RevisedTemplate("shop.order-changed", "create", "hard", _changed_orders, basket.order),
    RevisedTemplate("shop.order-if-heavy", "create", "hard", _weighed_orders, basket.order, _is_heavy),
    RevisedTemplate("shop.listing-narrowed", "filter", "easy", _narrowed_listings, show_listing),
    RevisedTemplate("shop.listing-changed", "filter", "easy", _changed_listings, show_listing),
    RevisedTemplate("shop.question-grows", "inspect", "easy", _growing_questions, _read_details),
    RevisedTemplate("shop.review-changed", "create", "medium", _changed_reviews, write_review),
    RevisedTemplate("shop.review-if-made-of", "create", "hard", _doubted_reviews, write_review, _is_made_of),
)
