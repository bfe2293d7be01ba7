"""The views that need a real site: runs, screenshots and the playground."""

import asyncio

import pytest
from playwright.async_api import expect
from support.viewing import serving

import foreclick

pytestmark = [pytest.mark.anyio, pytest.mark.usefixtures("with_kept_apps")]


@pytest.fixture(scope="module")
def viewer(tmp_path_factory):
    store = tmp_path_factory.mktemp("runs")
    for policy in ("idle", "reference"):
        foreclick.run("arena", store, policy=policy, only=["shop.write-review.0"], screenshots=True)
    with serving(store) as url:
        yield url


async def test_two_runs_lead_to_the_task_that_flipped_and_the_reason(page, viewer):
    await page.goto(viewer)
    await page.get_by_role("link", name="reference (oracle)").click()
    await expect(page.locator(".tiles .card").first).to_contain_text("100")
    await page.get_by_role("link", name="idle").click()
    await expect(page.locator("h2")).to_have_text("Only B passed 1")
    await page.get_by_role("link", name="A failed").click()
    await expect(page.locator(".reason").first).to_contain_text("review")
    await page.go_back()
    await page.get_by_role("link", name="B passed").click()
    await expect(page.locator("[data-panel=screenshot].open .frame")).to_be_visible()
    image = await page.request.get(viewer + (await page.locator(".shot image").get_attribute("href"))[1:])
    assert (await image.body()).startswith(b"\x89PNG")
    await page.wait_for_load_state()
    await page.keyboard.press("End")
    await expect(page.locator(".diff .added").first).to_contain_text("review")
    await page.keyboard.press("ArrowLeft")
    await expect(page.locator(".data")).to_contain_text("adds 1 row of reviews_productreview")


async def test_the_playground_predicts_tries_in_a_fork_and_goes_on(page, viewer):
    await page.goto(f"{viewer}playground")
    await page.get_by_role("button", name="shop", exact=True).click()
    await expect(page.locator(".shot .spot").first).to_be_attached()
    address = page.locator(".pane > .bar small")
    start = await address.inner_text()
    await page.get_by_role("button", name="Page").click()
    await page.locator(".drawn .field .pick").first.click()
    await page.get_by_label("Text to type").fill("kettle")
    await page.get_by_role("button", name="Type and Enter").click()
    await expect(page.locator(".said")).to_contain_text("kettle")
    await expect(page.locator(".story b").first).to_contain_text("“kettle” and press Enter")
    await page.get_by_label("Text to type").fill("stove")
    for name in ("Try it in a fork", "Take it and go on"):
        await expect(page.get_by_role("button", name=name)).to_be_disabled()
    await page.get_by_label("Text to type").fill("kettle")
    await page.get_by_role("button", name="Try it in a fork").click()
    await expect(page.locator(".versus")).to_contain_text("q=kettle")
    await expect(page.locator(".data")).to_have_text("The data did not change.")
    await expect(address).to_have_text(start)
    stale = await page.locator("form", has_text="Take it").get_attribute("action")
    await page.get_by_role("button", name="Take it and go on").click()
    await expect(address).to_contain_text("q=kettle")
    again = await page.request.post(viewer + stale[1:], headers={"Origin": viewer.rstrip("/")})
    assert "The page has changed" in await again.text()


async def test_revisions_constraints_and_the_decisive_step_are_shown(page, tmp_path):
    await asyncio.to_thread(
        foreclick.run, "arena-revisions", tmp_path, policy="stale", only="forum.reply-moved.0"
    )
    [found] = (await asyncio.to_thread(foreclick.blame, tmp_path)).episodes
    with serving(tmp_path) as url:
        await page.goto(f"{url}episode?id={found.episode}")
        await expect(page.locator(".updates")).to_contain_text("Do not post it there")
        await expect(page.locator(".requirement .pill")).to_have_text(["met", "overridden", "unmet"])
        await page.get_by_role("link", name=f"Lost at step {found.decisive.step + 1}.").click()
        await expect(page.get_by_text("This lost the task.")).to_be_visible()
        await page.goto("about:blank")
