"""The storefront and its dashboard, on the real Oscar."""

import pytest
from support.conforming import Visitor

from foreclick.arena.reference import Reference
from foreclick.arena.shop.tasks import TEMPLATES, steps
from foreclick.arena.templates import Content
from foreclick.graders.grade import Graders
from foreclick.llm.roles import Roles

pytestmark = pytest.mark.anyio

FIRST_PRODUCT = "shop-admin/dashboard/catalogue/products/1/"


@pytest.fixture
def visitor(browser):
    return Visitor(browser)


@pytest.fixture
def go(browser):
    return lambda place: f"goto({browser.arena.url(place)!r})"


def count(rows):
    return Content("").rows("shop", f"SELECT count(*) FROM {rows}")[0][0]


def save(screen):
    return screen.get("button", "Save").click()


def test_the_shop_is_well_stocked():
    assert count("catalogue_product") == count("catalogue_productimage") >= 500
    assert count("(SELECT DISTINCT title FROM catalogue_product)") == count("catalogue_product")
    assert count("reviews_productreview") >= 1000
    assert count("order_order") >= 200
    assert count(f"order_order WHERE user_id = {steps.SHOPPER}") >= 20
    assert count("(SELECT DISTINCT status FROM order_order)") == 5


async def test_a_wish_list_is_seen_in_its_own_fork_only(visitor, go):
    async def write(page, text):
        form = go("shop/accounts/wishlists/create/")
        await visitor.do(page, form, lambda screen: screen.get("textbox", "Name *").fill(text, enter=True))

    async def read(page, _):
        return (await visitor.do(page, go("shop/accounts/wishlists/"))).tree

    assert await visitor.problems("shop", write, read) == []


async def test_a_renamed_product_is_found_in_its_own_fork_only(visitor, go):
    async def write(page, text):
        await visitor.do(page, go(FIRST_PRODUCT), lambda screen: screen.fill_in({"Title": text}), save)

    async def read(page, word):
        return (await visitor.do(page, go(f"shop-admin/search/?q={word}"))).tree

    assert await visitor.problems("shop-admin", write, read) == []


async def test_a_new_price_reorders_the_catalogue_and_changes_nothing_else(browser, visitor, go):
    async with browser.browse(FIRST_PRODUCT) as page:
        await visitor.do(
            page,
            lambda screen: screen.get(None, "Stock and pricing").click(),
            lambda screen: screen.get("spinbutton").holder("row").all("spinbutton")[-1].fill(1000),
            save,
            go("shop-admin/catalogue/?sort_by=price-desc"),
        )
        dearest, *_ = steps.cards(await visitor.screen(page)).values()
        [change] = await browser.arena.site("shop").changes(page.site_copy)
    assert "€1,000.00" in dearest.texts
    assert change.after == change.before | {"price": 1000}


@pytest.mark.parametrize(
    ("site", "titles"),
    [
        (
            "shop",
            {"search/?q=%22green+tent": "green tent", "catalogue/any_1/": "Duffel", "basket/": "Basket"},
        ),
        ("shop-admin", {"dashboard/orders/100200/": "Order 100200", "dashboard/vouchers/": "Vouchers"}),
    ],
)
async def test_browsing_changes_nothing(browser, visitor, go, site, titles):
    async with browser.browse(site) as page:
        for path, title in titles.items():
            assert title in (await visitor.do(page, go(f"{site}/{path}"))).parsed.title
        assert await browser.arena.site(site).changes(page.site_copy) == ()


async def test_a_review_with_another_score_fails(browser):
    [template] = [each for each in TEMPLATES if each.name == "shop.write-review"]
    task = template.tasks()[0]
    misheard = task.model_copy(update={"values": {**task.values, "score": task.values["score"] - 1}})
    async with browser.episode(task) as episode:
        await episode.play(Reference(template, misheard, browser.arena))
        grade = await Graders(Roles()).grade(task, await episode.evidence(), episode.trajectory())
    assert any("unintended insert in reviews_productreview" in failure for failure in grade.failures)
