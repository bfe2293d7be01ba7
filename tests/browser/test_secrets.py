"""Secrets in what a page hands out besides its tree: HTML, screenshots and archives."""

import io
import json

import pytest
from browser.driving import act, click
from PIL import Image

pytestmark = pytest.mark.anyio
KEY = "sk-" + "Ab3dEf6hIj9kLm2nOp5qRs8t"


@pytest.mark.parametrize("password", ["salt&pepper9", "made up(pw)!", "q7"])
async def test_a_password_that_a_script_copies_is_masked(episode, password):
    body = """<input id=f type=password aria-label=Key oninput="setAttribute('value', value)">
    <button onclick="location.hash = 'pwd=' + encodeURIComponent(f.value)">Go</button>"""
    async with episode(body) as page:
        await act(page, "fill", "Key", password)
        await click(page, "Go")
        seen = await page.observe(html=True)
    assert f'value="{"•" * len(password)}"' in seen.html
    assert seen.url.endswith("#pwd=" + "•" * len(password))


async def test_a_screenshot_covers_what_the_tree_masks(episode):
    body = f"""<input aria-label=Number autocomplete=cc-number><input aria-label=City>
    <h1 style="width: fit-content">{KEY}</h1>"""
    async with episode(body) as page:
        await act(page, "fill", "Number", "4242 4242 4242 4242")
        await act(page, "fill", "City", "Springfield")
        seen = await page.observe(screenshot=True, boxes=True)
    picture = Image.open(io.BytesIO(seen.screenshot)).convert("L")
    covered = {}
    for element_id, node in zip(seen.parsed.ids, seen.parsed.nodes, strict=True):
        if element_id:
            x, y, width, height = seen.boxes[element_id]
            covered[node.name] = picture.crop((x, y, x + width, y + height)).getextrema() == (0, 0)
    assert covered == {"Number": True, "City": False, "•" * len(KEY): True}


async def test_an_archive_has_no_card(episode, web):
    web.serve("{}", "/pay")
    body = """<input id=n aria-label=A autocomplete=cc-number><input id=c aria-label=B autocomplete=cc-csc>
    <button onclick="fetch('/pay', {method: 'POST',
      body: JSON.stringify({n: n.value, cvc: c.value, size: 'XL'})})">Go</button>"""
    async with episode(body, har=True) as page:
        await act(page, "fill", "A", "4242 4242 4242 4242")
        await act(page, "fill", "B", "737")
        await click(page, "Go")
        request = (await page.har())["log"]["entries"][-1]["request"]
    assert json.loads(request["postData"]["text"]) == {"n": "•" * 19, "cvc": "removed", "size": "XL"}


async def test_a_login_s_values_are_masked_and_its_settings_are_not(episode, tmp_path):
    values = {"sid": "c00k1e/made+up", "menu": "expanded"}
    cookies = [{"name": name, "value": value, "domain": "127.0.0.1"} for name, value in values.items()]
    (login := tmp_path / "login.json").write_text(json.dumps({"cookies": cookies}))
    async with episode("<a href=/feed?of=c00k1e%2Fmade%2Bup>expanded</a>", login=login) as page:
        seen = await page.observe(html=True)
    assert "link 'expanded'" in seen.tree
    assert "c00k1e" not in seen.tree + seen.html


async def test_a_text_with_two_actions_takes_neither_and_its_password_is_learnt(episode):
    async with episode("<input type=password aria-label=Word><p>hunter22</p><button>Go</button>") as page:
        before = await page.observe()
        seen = await page.step(f"fill('{before.parsed.ids[1]}', 'hunter22'); keyboard_press('Enter')")
    assert "only one action is taken" in seen.error
    assert seen.tree == before.tree.replace("hunter22", "•" * 8) != before.tree
