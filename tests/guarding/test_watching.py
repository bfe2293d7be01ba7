"""A Chromium that is running already, a saved login, and the steps that are stored."""

import json

import pytest
from support.ways_to_write import until
from support.web import redirect

import foreclick
from foreclick.browser.cdp.chromium import find_chromium
from foreclick.guarding.wording import describe_question

pytestmark = pytest.mark.anyio

SOCKET = "socket = new WebSocket('/open'); new Promise(go => socket.onopen = go)"
POSTER = """onmessage = (e) => fetch(e.data, {method: 'POST'}).finally(() => e.target.postMessage(0));
onconnect = (e) => e.ports[0].onmessage = onmessage"""


async def test_pages_that_were_open_before_are_guarded_and_then_let_go(playwright, web, tmp_path):
    options = {"executable_path": find_chromium(), "args": ["--remote-debugging-port=0"]}
    async with await playwright.chromium.launch_persistent_context(tmp_path, **options) as theirs:
        page = await theirs.new_page()
        await page.goto(web.serve(f'<iframe src="{web.serve("").replace(web.url, web.other_url)}"></iframe>'))
        await page.evaluate(SOCKET)
        source = f"URL.createObjectURL(new Blob([`{POSTER}`]))"
        await page.evaluate(f"workers = [new Worker({source}), new SharedWorker({source}).port]; 0")
        writes = f"""socket.send('x'); fetch('/page', {{method: 'POST'}});
        Promise.all(workers.map((each, at) => new Promise((go) => {{
          each.onmessage = go; each.postMessage('{web.url}/worker' + at) }})))"""
        await page.evaluate(writes)
        await until(lambda: len(web.writes) == 4)

        async with foreclick.guard(attach=tmp_path, approve=lambda write: False) as guarded:
            await page.evaluate(writes)
            await page.frames[1].evaluate("fetch('/frame', {method: 'POST'}).then(() => 0)")
            await until(lambda: len(guarded.rulings) == 4)
        assert len(web.writes) == 4

        await page.evaluate(writes)
        await until(lambda: len(web.writes) == 8)


async def test_steps_are_stored_and_a_memory_learns_from_them(playwright, web, tmp_path):
    web.serve("<title>Thanks</title><h1>Your note is on the board</h1>", "/thanks")
    web.serve(redirect("/thanks"), "/notes")
    form = web.serve(
        """<title>New note</title><form method=post action=/notes><input name=t aria-label=Title>
        <input type=password name=p aria-label=Word><select aria-label=Size><option>S<option>L</select>
        <button>Pin it</button><button formaction=/wipe>Delete all</button></form>"""
    )
    cookie = {"name": "session", "value": "c00kie-of-ann", "domain": "127.0.0.1", "path": "/"}
    saved = {"origin": web.url, "localStorage": [{"name": "theme", "value": "dark"}]}
    (login := tmp_path / "login.json").write_text(json.dumps({"cookies": [cookie], "origins": [saved]}))
    writes = []

    def approve(write):
        writes.append(write)
        return not write.preview.irreversible

    options = {"approve": approve, "headless": True, "store": tmp_path / "S", "login": login}
    async with foreclick.guard(
        web.serve(f'<a href="{form}">Write</a>'), world_model="memory", **options
    ) as guarded:
        page = (await playwright.chromium.connect_over_cdp(guarded.cdp)).contexts[0].pages[0]
        assert await page.evaluate("localStorage.theme") == "dark"
        await page.get_by_text("Write").click()
        await page.get_by_label("Title").press_sequentially("Seeds")
        await page.get_by_label("Word").fill("marigold-7")
        await page.get_by_label("Size").select_option("L")
        await page.get_by_text("Pin it").click()
        for name in ("Pin it", "Delete all"):
            await page.goto(form)
            await page.get_by_text(name).click()
        await page.get_by_role("alert").wait_for()

    assert web.asked("/notes")[0].cookies == {"session": "c00kie-of-ann"}
    assert "/thanks" not in "".join(describe_question(writes[:1])) and "/thanks" in "".join(
        describe_question(writes[1:2])
    )
    with foreclick.Store(tmp_path / "S") as store:
        [trajectory] = store.trajectories()
    steps = trajectory.steps
    said = [
        (each.action.name, getattr(each.observation.target_of(each.action), "name", ""), each.action.text)
        for each in steps[:-1]
    ]
    assert said[:5] == [
        ("click", "Write", ""), ("fill", "Title", "Seeds"), ("fill", "Word", "•" * 10),
        ("select_option", "Size", "L"), ("click", "Pin it", ""),
    ]  # fmt: skip
    assert [each.number for each in steps] == [*range(9), 10]
    assert "refused POST" in steps[-1].observation.error and "marigold" not in repr(steps)
    foreclick.train_world(tmp_path / "S", tmp_path / "M", split=foreclick.Split("all"))
    guess = await foreclick.predict_async(
        tmp_path / "M", steps[4].observation.tree, str(steps[4].action), url=form
    )
    assert "Your note is on the board" in guess.text
