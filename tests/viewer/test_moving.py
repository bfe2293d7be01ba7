"""Keys, ways back, search and late predictions, in a real browser. The export must behave as the server."""

import threading

import pytest
from playwright.async_api import expect
from support.chat_server import ChatServer
from support.viewing import HOME, page_of, path, serving, stored

from foreclick import export_view

pytestmark = pytest.mark.anyio

LONG = page_of("Long", *(f"link '{'Wide ' * 60}{at}'" for at in range(200)))
HUB = page_of("Hub")


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    doors = [page_of(f"Door{at}", f"link 'Enter {at}'") for at in range(10)]
    return stored(
        tmp_path_factory.mktemp("moving"),
        path("Scroll", LONG, "click('1')", HOME, "click('3')", page_of("Shoes"), reward=1.0),
        path("Open the reference", HOME, reward=0.0),
        path("Edit preferences", HOME),
        path("Buy the Dry Bag, then tick “ändern”", HOME),
        *(path("Enter", door, "click('1')", HUB) for door in doors),
        *(path(f"Filler {at}", page_of(f"Filler{at}")) for at in range(45)),
    )


@pytest.fixture(scope="module")
def viewer(store):
    with serving(store) as url:
        yield url


@pytest.fixture(scope="module", params=["live", "exported"])
def home(request, store, tmp_path_factory):
    if request.param == "live":
        return request.getfixturevalue("viewer")
    return f"file://{export_view(store, tmp_path_factory.mktemp('copy')).index}"


async def press(page, key):
    async with page.expect_navigation():
        await page.keyboard.press(key)


async def search(page, query):
    await page.get_by_role("searchbox").fill(query)
    await press(page, "Enter")
    return await page.locator(".rows a span.line").all_inner_texts()


async def open_first(page):
    async with page.expect_navigation():
        await page.locator(".rows a").first.click()


async def test_a_key_never_traps_the_reader_or_takes_over_a_pane(page, viewer):
    await page.goto(f"{viewer}episode?id=1")
    await page.keyboard.press("?")
    await expect(page.get_by_role("dialog")).to_contain_text("The first or the last step")
    await page.keyboard.press("Escape")
    await page.get_by_role("button", name="Tree").click()
    await (pane := page.locator("[data-panel=tree]")).click()
    await page.keyboard.press("End")
    await expect(pane).not_to_have_js_property("scrollTop", 0)
    await page.keyboard.press("ArrowRight")
    await expect(pane).not_to_have_js_property("scrollLeft", 0)
    for key in ("/", "Escape"):
        await page.keyboard.press(key)
    await press(page, "j")
    assert page.url.endswith("step=1")

    await page.goto(f"{viewer}episodes")
    await page.keyboard.press("PageDown")
    await expect(page.locator("html")).not_to_have_js_property("scrollTop", 0)
    await press(page, "]")
    assert page.url.endswith("page=2")


async def test_the_graph_leads_back_to_the_step_and_to_the_state_just_left(page, home):
    await page.goto(home)
    for door in ("Door3", "Door9"):  # The last is not among the first ways in.
        await search(page, f'"Enter {door[-1]}"')
        await open_first(page)
        step = page.url
        await press(page, "g")
        await page.keyboard.press("ArrowRight")
        await press(page, "ArrowRight")
        await expect(page.locator(".node.left")).to_contain_text(door)
        await page.keyboard.press("ArrowLeft")
        await press(page, "ArrowLeft")
        await expect(page.locator("h1")).to_have_text(door)
        await expect(page.get_by_role("link", name="Back to step 1")).to_be_visible()
        await press(page, "e")
        assert page.url == step


async def test_search_finds_verdicts_whole_words_phrases_and_the_step(page, home):
    await page.goto(home)
    assert await search(page, "failed") == ["Open the reference"]
    assert await search(page, "reference") == ["Open the reference", "Edit preferences"]
    await expect(page.locator("mark")).to_have_text(["reference", "preferences"])
    assert await search(page, '"Bag Dry"') == []
    for query in ("Bag Dry", '"dry bag"', "'tick'", "andern"):
        assert len(await search(page, query)) == 1, query
    await search(page, "Sandals")
    await expect(page.locator(".hit")).to_have_text("step 2: click link “Sandals”")
    await open_first(page)
    await expect(page.locator("[aria-current=step]")).to_contain_text("Sandals")
    await search(page, "filler")
    await expect(page.locator("main .filters a")).to_have_text(["45 episodes", "45 states"])


async def test_each_list_of_a_search_has_its_own_pages(page, viewer):
    await page.goto(f"{viewer}search?q=filler")
    await page.get_by_role("link", name="Next").last.click()
    await expect(page.locator(".pager small")).to_have_text(["Page 1 of 3", "Page 2 of 3"])


async def test_a_slow_prediction_arrives_by_itself(page, store):
    may_answer = threading.Event()

    def answer(request):
        may_answer.wait(120)
        return "<predicted_state>It came late.</predicted_state>"

    models = "--world-model", "prompted", "--world-model", "rules", "--model", "slow"
    with ChatServer(answer) as endpoint, serving(store, *models, "--base-url", endpoint.url) as url:
        await page.goto(f"{url}episode?id=1&step=1")
        await expect(page.locator("[data-forecast]")).to_contain_text(["Waiting", 'Opens "Sandals"'])
        may_answer.set()
        await expect(page.locator("[data-forecast]").first).to_contain_text("It came late.")
        await page.goto("about:blank")
