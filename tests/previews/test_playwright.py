import subprocess
import sys
from pathlib import Path

import pytest
from playwright.async_api import async_playwright
from support.web import Web

from foreclick.browser.cdp.chromium import find_chromium
from foreclick.core.errors import ForeclickError
from foreclick.core.types import Prediction
from foreclick.previews.playwright import preview, preview_sync

pytestmark = pytest.mark.anyio

EXAMPLES = Path(__file__).parents[2] / "examples"
PAGE = """<title>Shop</title>
<form action=/find><input aria-label=Words><button>Update</button></form>
<form method=post action=/pay><label>Code <input type=password value=hunter22></label>
<select aria-label=Card><option>Visa<option>Amex</select><button><b>Pay</b> now</button></form>
<p id=first><button>Twin</button></p><p id=second><button>Twin</button></p><button hidden>Unseen</button>
<div id=host></div>
<script>host.attachShadow({mode: "open"}).innerHTML = "<i></i><button>Shaded</button>"</script>
<iframe id=near src=/near></iframe><iframe id=far src=%s/far></iframe>"""
WATCH = """() => { window.changes = [];
  new MutationObserver((all) => changes.push(...all))
    .observe(document, {subtree: true, attributes: true, childList: true});
  for (const name of ["focusin", "click", "input", "scroll"])
    addEventListener(name, () => changes.push(name), true) }"""


class Witness:
    async def predict(self, context, action):
        self.context, self.action = context, action
        return Prediction(getattr(context.observation.target_of(action), "name", ""))


@pytest.fixture(scope="module")
def web():
    with Web() as server:
        server.serve(PAGE % server.other_url, "/shop")
        server.serve("<button>Near</button>", "/near")
        server.serve("<button>Far</button>", "/far")
        yield server


@pytest.fixture(scope="module")
async def page(web):
    async with async_playwright() as playwright:
        chromium = await playwright.chromium.launch(
            executable_path=find_chromium(), args=["--site-per-process"]
        )
        opened = await chromium.new_page()
        await opened.goto(f"{web.url}/shop")
        yield opened
        await chromium.close()


async def test_the_tree_is_the_one_that_our_own_browser_gives(page, browser):
    model = Witness()
    await preview(page, "go_back()", model, goal="Leave", history=["noop()"])
    async with browser.browse(page.url) as ours:
        assert model.context.observation.tree == (await ours.observe()).tree
    assert "button 'Far'" in model.context.observation.tree
    assert (model.context.goal, len(model.context.history)) == ("Leave", 1)


async def test_a_locator_finds_its_own_line_and_the_page_is_left_alone(page, web):
    await page.evaluate(WATCH)
    model, twins = Witness(), []
    wanted = {
        "Pay now": page.locator("b"),
        "Code": page.locator("label"),
        "Shaded": page.get_by_text("Shaded"),
        "Near": page.frame_locator("#near").get_by_role("button"),
        "Far": page.frame_locator("#far").get_by_role("button"),
    }
    for name, locator in wanted.items():
        assert (await preview(page, locator, model)).prediction == name
    for wrapper in ("#first", "#second"):
        assert (await preview(page, page.locator(wrapper), model)).prediction == "Twin"
        twins.append(int(model.action.target))
    assert twins[0] < twins[1]
    assert await page.evaluate("changes.length") == 0
    assert not web.writes


async def test_the_form_decides_what_enter_does_and_no_model_sees_a_password(page):
    model = Witness()
    assert not (await preview(page, page.get_by_label("Words"), fill="tea", press="Enter")).writes
    paying = await preview(page, page.get_by_label("Code"), model, fill="swordfish", press="Enter")
    assert paying.irreversible and "POST" in paying.reason
    assert model.action.text == "•" * 9 and "hunter22" not in model.context.observation.tree
    choosing = await preview(page, page.get_by_label("Card"), select="Amex")
    assert '"Card" set to "Amex"' in choosing.prediction and not choosing.writes


async def test_a_slip_names_its_fix(page):
    slips = {
        "exactly one element": page.get_by_text("Twin"),
        "hidden": page.get_by_text("Unseen"),
        "Give a Locator": "click('3')",
        "selector": "#first",
    }
    for message, target in slips.items():
        with pytest.raises(ForeclickError, match=message):
            await preview(page, target)
    with pytest.raises(ForeclickError, match=r"await foreclick\.preview"):
        preview_sync(page, "go_back()")


def test_the_example_leaves_a_deletion_alone_with_the_sync_api():
    output = subprocess.check_output([sys.executable, EXAMPLES / "guard_playwright.py"], text=True)
    clicked, left = output.splitlines()
    assert clicked.startswith("Clicking:") and '"Details" expanded' in clicked
    assert left.startswith('Left alone: "Delete invoice"')
