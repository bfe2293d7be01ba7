"""A person's questions: how few there are, the page, the terminal, the rules and the log."""

import asyncio
import json
import os
import pty
import re
import signal
import sys

import httpx
import pytest
from support.ways_to_write import until

import foreclick
from foreclick.browser.cdp.chromium import find_chromium

pytestmark = pytest.mark.anyio

POST = "const post = (url, body, method = 'POST') => fetch(url, {method, body: JSON.stringify(body)});"
MARKUP = "<img src=x onerror=alert(1)><b>bold</b>"


@pytest.fixture(scope="module")
async def asking(playwright, site, tmp_path_factory):
    folder = tmp_path_factory.mktemp("guard")
    files = {"rules": folder / "rules.toml", "log": folder / "log.jsonl"}
    async with foreclick.guard(site.serve(""), headless=True, **files) as guarded:
        guarded.files = files
        guarded.agent = (await playwright.chromium.connect_over_cdp(guarded.cdp)).contexts[0].pages[0]
        async with await playwright.chromium.launch(executable_path=find_chromium()) as own:
            guarded.person = await own.new_page()
            await guarded.person.goto(guarded.questions)
            yield guarded


async def press(asking, site, name, script):
    pressed = f"onclick = async () => {{ {script}; document.title = 'done' }}"
    await asking.agent.goto(site.serve(f"<button>{name}</button><script>{POST} {pressed}</script>"))
    await asking.agent.click("button")


async def answer(asking, heading, key):
    await asking.person.get_by_role("heading", name=heading).wait_for()
    await asking.person.locator(".allow:enabled").wait_for()
    number = await asking.person.get_attribute("main", "data-question")
    await asking.person.keyboard.press(key)
    await asking.person.locator(f"main:not([data-question='{number}'])").wait_for()


async def finished(asking):
    await asking.agent.wait_for_function("document.title === 'done'")


async def test_one_action_is_one_question_unless_it_becomes_graver(asking, site):
    script = (
        "await Promise.all([post('/a1'), post('/a2')]); await post('/a3'); await post('/a4', {}, 'DELETE')"
    )
    await press(asking, site, "Save", script)
    await answer(asking, '"Save" will send a change', "y")
    await answer(asking, '"Save" cannot be undone', "n")
    await finished(asking)
    assert [len(site.asked(f"/a{each}")) for each in (1, 2, 3, 4)] == [1, 1, 1, 0]


async def test_a_script_of_the_agent_does_not_share_an_approval(asking, site):
    await press(asking, site, "Save", "await post('/b1')")
    await answer(asking, "Save", "y")
    status = asyncio.create_task(asking.agent.evaluate("fetch('/b2', {method: 'POST'}).then(r => r.status)"))
    await answer(asking, "A request will send a change", "n")
    assert await status == 403


async def test_a_second_press_is_a_second_question_which_says_so(asking, site):
    await press(asking, site, "Order", "await post('/c1')")
    await asking.agent.click("button")
    await asking.person.get_by_text("1 more waiting").wait_for()
    assert "already allowed" not in await asking.person.content()
    await answer(asking, "Order", "y")
    await asking.person.get_by_text("already allowed").wait_for()
    await answer(asking, "Order", "n")
    await until(lambda: site.asked("/c1"))
    assert len(site.asked("/c1")) == 1


async def test_what_is_no_change_needs_no_question(asking, site):
    script = """navigator.sendBeacon('/analytics'); await post('/search', {q: 'delete'});
    await post('/graphql', {query: 'query { notes }'}); await post('/notes/3/autosave', {text: 'a'})"""
    await press(asking, site, "Show more", script)
    await finished(asking)
    assert all(site.asked(each) for each in ("/search", "/graphql", "/notes/3/autosave"))


async def test_always_allow_writes_a_rule_that_can_be_edited(asking, site):
    await press(asking, site, "Add to basket", "await post('/basket/7', {action: 'add'})")
    await answer(asking, "Add to basket", "a")
    await press(asking, site, "Add to basket", "await post('/basket/8', {action: 'add'})")
    await finished(asking)
    rules = asking.files["rules"]
    assert f'url = "{site.url}/basket/*"\ncontrol = "Add to basket"' in rules.read_text()
    rules.write_text(
        rules.read_text().replace("\n[[allow]]", "\n[[refuse]]")
        + f'[[ask]]\nmethod = "GET"\nurl = "{site.url}/run"'
    )
    await press(asking, site, "Add to basket", "await post('/basket/9', {action: 'add'})")
    await finished(asking)
    await press(asking, site, "Next", "await fetch('/run')")
    await answer(asking, "Next", "n")
    assert [len(site.asked(each)) for each in ("/basket/7", "/basket/8", "/basket/9", "/run")] == [1, 1, 0, 0]
    logged = [json.loads(each) for each in asking.files["log"].read_text().splitlines()]
    decided = [
        (each["version"], each["approved"], each["by"]) for each in logged if "/basket/" in each["url"]
    ]
    assert decided == [(1, True, "person"), (1, True, "rule"), (1, False, "rule")]


@pytest.mark.parametrize("width", [1280, 800])
async def test_the_page_keeps_markup_as_text_and_works_by_keyboard(asking, site, width):
    await (person := asking.person).set_viewport_size({"width": width, "height": 720})
    fields = json.dumps({MARKUP: MARKUP, "password": "swordfish-9", "long": "x" * 5000})
    await press(asking, site, "Pay &lt;i>now", f"await post('/pay{width}', {fields})")
    await person.get_by_role("heading", name='"Pay <i>now" cannot be undone').wait_for()
    assert await person.get_by_role("cell", name=MARKUP).count() == 1
    assert await person.locator("main i, table b, table img").count() == 0
    assert "swordfish" not in await person.content()
    assert (
        await person.evaluate("document.images[0].decode().then(() => document.documentElement.scrollWidth)")
        <= width
    )
    await person.locator(".allow:enabled").wait_for()
    for key in ("Tab", "Tab", "Enter"):
        await person.keyboard.press(key)
    await finished(asking)
    assert len(site.asked(f"/pay{width}")) == 1
    assert "swordfish" not in asking.files["log"].read_text()


async def test_the_agent_cannot_reach_the_page(asking, site):
    for address in (asking.questions, asking.questions.replace("127.0.0.1", "localhost")):
        assert (await asking.agent.goto(address)).status == 403
        assert await asking.agent.evaluate("fetch(location).then(r => r.status)") == 403
    async with httpx.AsyncClient(trust_env=False) as client:
        assert (await client.get(asking.questions[:-3])).status_code == 404
        assert (await client.get(asking.questions, headers={"Host": "example.com"})).status_code == 421


async def test_the_command_asks_on_its_terminal_and_refuses_as_it_stops(playwright, site, tmp_path):
    url = site.serve("<button onclick=\"fetch('/t', {method: 'POST', body: 'a=%1B[2J'})\">Save</button>")
    ours, theirs = pty.openpty()
    start = "import os, runpy; os.login_tty(0); runpy.run_module('foreclick', run_name='__main__')"
    process = await asyncio.create_subprocess_exec(
        sys.executable, "-c", start, "guard", url, "--headless", stdin=theirs, cwd=tmp_path
    )
    shown = bytearray()
    asyncio.get_running_loop().add_reader(ours, lambda: shown.extend(os.read(ours, 4096)))
    try:
        await until(lambda: b"Ctrl-C" in shown, 60)
        address = re.search(rb"ws://\S+", shown)[0].decode()
        page = (await playwright.chromium.connect_over_cdp(address)).contexts[0].pages[0]
        os.write(ours, b"y\n")  # Typed too early, it answers nothing.
        for number, typed in enumerate((b"n\n", b"y\n", b"\x03"), start=1):
            await page.click("button")
            await until(lambda: shown.count(b"Send it?") == number)  # noqa: B023
            os.write(ours, typed)
            await until(lambda: shown.count(b"Refused POST") + len(site.asked("/t")) == number)  # noqa: B023
        assert await process.wait() == 0
    finally:
        asyncio.get_running_loop().remove_reader(ours)
        if process.returncode is None:
            process.send_signal(signal.SIGKILL)
        os.close(ours), os.close(theirs)
    logged = [json.loads(each) for each in (tmp_path / "foreclick-guard.jsonl").read_text().splitlines()]
    assert [(each["approved"], each["by"]) for each in logged] == [
        (False, "person"),
        (True, "person"),
        (False, "stop"),
    ]
    assert len(site.asked("/t")) == 1 and b"\x1b" not in shown
