"""Each view in a real browser, on imported data."""

import re

import pytest
from playwright.async_api import expect
from support.errands import errand
from support.viewing import MARKUP, serving

from foreclick import export_view
from foreclick.store import StoreFolder

pytestmark = pytest.mark.anyio


@pytest.fixture(scope="session")
def exported(measured):
    return export_view(measured / "S", measured / "copy", [measured / "M"], limit=12)


@pytest.fixture(params=["live", "exported"])
def home(request):
    if request.param == "live":
        return request.getfixturevalue("viewer")
    return f"file://{request.getfixturevalue('exported').index}"


async def follow(page, name):
    await enter(page, page.get_by_role("link", name=name))


async def enter(page, links):
    async with page.expect_navigation():
        await links.first.click()


async def press(page, key):
    async with page.expect_navigation():
        await page.keyboard.press(key)


async def search(page, words):
    await page.keyboard.press("/")
    await page.keyboard.type(words)
    await press(page, "Enter")


async def test_the_overview_has_counts_benchmarks_with_controls_and_curves(page, home):
    await page.goto(home)
    await expect(page.locator(".tiles .card").first).to_have_text("112episodes")
    await expect(page.locator(".curve")).to_contain_text("sft: loss")
    for chart in await page.locator(".chart").all():
        await expect(chart.locator("a.control").filter(has_text="echo")).to_be_visible()
    assert await page.locator(".chart .interval").count()
    for link, shown in [("Matching accuracy", "no change"), ("Ranking", "no state"), ("tuned", "step 1")]:
        await follow(page, link)
        await expect(page.locator("main")).to_contain_text(shown)
        await page.go_back()


async def test_an_episode_is_stepped_through_by_keyboard(page, home):
    await page.goto(home)
    await search(page, "walk-58")
    await follow(page, "Look around")
    current = page.locator("[aria-current=step] small")
    for key, number in [("ArrowRight", "2"), ("j", "3"), ("End", "6"), ("ArrowLeft", "5"), ("Home", "1")]:
        await press(page, key)
        await expect(current).to_have_text(number)
    await press(page, "j")
    await page.reload()  # The address holds the step.
    await expect(current).to_have_text("2")
    await expect(page.locator(".versus h4")).to_have_text(["Expected", "Got"])
    target = re.search("“(.*?)”", await page.locator("[aria-current=step]").inner_text())[1]
    await expect(page.locator("[data-panel=page] [data-mark]")).to_be_visible()
    await page.keyboard.press("t")
    await expect(page.locator("[data-panel=tree].open [data-mark]")).to_contain_text(target)


async def test_candidates_stand_in_the_order_of_their_rank_with_their_cost(page, home):
    await page.goto(home)
    await search(page, "oddity fill")
    await follow(page, "Oddity")
    await expect(page.locator(".option b")).to_contain_text(["fill textbox", "click link"])
    await expect(page.locator(".option").first).to_contain_text("taken")
    await expect(page.locator(".story table")).to_contain_text("1,234")
    await expect(page.locator(".diff .added").first).to_contain_text("end2")


async def test_a_decision_point_has_predictions_outcomes_and_the_judges_choice(page, home):
    await page.goto(home)
    await follow(page, "Decision points")
    await follow(page, "shop.test")
    await enter(page, page.locator(".rows a"))
    arms = page.locator(".arm")
    await expect(arms.nth(1)).to_be_visible()
    for arm in await arms.all():
        await expect(arm.locator("h4")).to_have_text(["Predicted", "Happened"])
        await expect(arm.locator(".judged").first).to_contain_text("lexical judge")
    await expect(page.locator(".drawn .link").first).to_have_text("Home")


async def test_filters_leave_the_points_with_such_a_miss(page, viewer):
    await page.goto(f"{viewer}points")
    everything = await page.locator(".rows a").count()
    await follow(page, "misses")
    await follow(page, "link")
    rows = page.locator(".rows a")
    await expect(rows.first).to_be_visible()
    assert await rows.count() == await rows.filter(has_text="missed").count() < everything
    await enter(page, rows)
    await expect(page.locator(".arm").first.locator(".pill.failed")).to_be_visible()


async def test_the_graph_is_walked_by_keyboard(page, viewer):
    await page.goto(f"{viewer}search?q=common+questions")
    await enter(page, page.locator("a[href^='/state?']"))
    start = page.url
    await page.keyboard.press("ArrowLeft")
    await page.keyboard.press("ArrowDown")
    chosen = await page.locator(".node").nth(1).get_attribute("href")
    await press(page, "ArrowLeft")
    assert page.url.endswith(chosen)
    await enter(page, page.locator("[data-side=out] a", has_text="Common questions"))
    assert page.url == start


async def test_markup_stays_text_in_every_view(page, home):
    async def check():
        await expect(page.locator("main")).to_contain_text(MARKUP[:25])
        assert await page.locator(".injected, img[src=x], [href^=javascript]").count() == 0

    await page.goto(home)
    await check()
    for section in ("Episodes", "Decision points", "Graph"):
        await follow(page, section)
        await follow(page, MARKUP[:25])  # The site's filter.
        await check()
    await search(page, MARKUP)
    await check()
    await follow(page, "Oddity")
    await expect(page.locator(".option .said").last).to_have_text(MARKUP)
    await expect(page.locator("h1")).to_have_text(f"Oddity {MARKUP}")
    for key in "dg":
        await check()
        await press(page, key)
    await check()


async def test_nothing_is_wider_than_a_narrow_window(page, viewer):
    await page.set_viewport_size({"width": 800, "height": 800})
    seen, waiting = set(), ["/"]
    while waiting:
        await page.goto(viewer + waiting.pop()[1:])
        assert await page.evaluate("document.documentElement.scrollWidth") <= 800, page.url
        for href in await page.eval_on_selector_all("a[href]", "all => all.map(a => a.getAttribute('href'))"):
            if (view := href.partition("?")[0]) not in seen:
                seen.add(view)
                waiting.append(href)
    assert {"/episode", "/point", "/state", "/result", "/playground"} < seen


async def test_the_theme_follows_the_system_until_it_is_switched(page, viewer):
    async def is_dark():
        colour = await page.evaluate("getComputedStyle(document.body).backgroundColor")
        return int(re.search(r"\d+", colour)[0]) < 128

    await page.emulate_media(color_scheme="dark")
    await page.goto(viewer)
    assert await is_dark()
    await page.get_by_role("button", name="Light or dark").click()
    await follow(page, "Episodes")
    assert not await is_dark()


async def test_an_empty_store_says_what_to_do_and_fills_while_it_is_open(page, tmp_path):
    with StoreFolder(tmp_path, create=True) as store, serving(tmp_path) as url:
        for view in ("episodes", "points", "states", ""):
            await page.goto(url + view)
            await expect(page.locator(".empty pre")).to_contain_text(f"--store {tmp_path}")
        store.add([errand("Fetch a rope", 1)])
        await expect(page.locator(".tiles .card").first).to_have_text("1episodes")
        await page.goto("about:blank")
