"""What `approve` is told of a write, and what the agent is told of a refusal."""

import asyncio
import io
import json

import pytest
from PIL import Image
from support.ways_to_write import until
from support.web import Reply, redirect
from websockets.asyncio.client import connect
from websockets.exceptions import InvalidStatus

import foreclick

pytestmark = pytest.mark.anyio

PLANTS = """<title>Plants</title><table>
<tr><td>Fern<td>3 left<td><form method=post action=/plants/1><input type=hidden name=op value=remove>
<button>Delete</button></form>
<tr><td>Ivy<td>9 left<td><form method=post action=/plants/2><input type=hidden name=op value=remove>
<button>Delete</button></form></table>"""


async def open_page(guarded, url):
    await (page := await guarded.context.new_page()).goto(url)
    return page


@pytest.mark.parametrize("how", ["mouse", "script", "keys"])
async def test_a_write_names_its_control_and_row_however_it_is_pressed(guarded, site, how):
    guarded.approver.answer = lambda write: not write.preview.irreversible
    page = await open_page(guarded, url := site.serve(PLANTS))
    button = page.get_by_role("button").nth(1)
    await {
        "mouse": button.click,
        "keys": lambda: button.press("Enter"),
        "script": lambda: button.dispatch_event("click"),
    }[how]()
    await page.get_by_role("alert").wait_for()
    [write] = guarded.approver.writes
    assert (write.method, write.url, write.fields) == ("POST", f"{site.url}/plants/2", {"op": "remove"})
    assert (write.control, write.page, write.preview.writes) == ("Delete", url, True)
    assert "Ivy" in write.near and "Fern" not in write.near
    assert "guard refused POST" in await page.inner_text("body") and not site.asked("/plants/2")
    assert (225, 29, 72) in {colour for _, colour in Image.open(io.BytesIO(write.picture)).getcolors(10**6)}


async def test_the_request_shows_what_a_harmless_control_hides(guarded, site):
    page = await open_page(
        guarded, site.serve("<button onclick=\"fetch('/a/1', {method: 'DELETE'})\">Tidy</button>")
    )
    await page.click("button")
    await until(lambda: site.asked("/a/1"))
    assert guarded.approver.writes[0].preview.irreversible


async def test_a_refusal_shows_even_where_the_page_claims_success(guarded, site):
    guarded.approver.answer = lambda write: False
    sends = f"fetch('{site.other_url}/save', {{method: 'POST'}}).then(r => document.title = r.status)"
    page = await open_page(guarded, site.serve(f'<button onclick="{sends}">Save &lt;b></button>'))
    await page.click("button")
    await page.wait_for_function("document.title === '403'")
    assert 'from "Save <b>"' in await page.get_by_role("alert").inner_text()


async def test_secrets_are_masked_and_the_site_gets_them_whole(guarded, site):
    form = """<form method=post action="/in?api_key=k3y-of-the-page"><input name=user aria-label=User>
    <input name=p type=password><input name=note aria-label=Note>
    <input type=hidden name=csrf_token value=0a1b2c3d4e5f60718293><button>Sign in</button></form>"""
    page = await open_page(guarded, site.serve(form))
    await page.get_by_label("User").fill("ann")
    await page.locator("[type=password]").press_sequentially("annual rent")
    await page.get_by_label("Note").fill("mine is annual rent")
    await page.get_by_label("Note").press("Enter")
    await until(lambda: site.asked("/in"))
    [write] = guarded.approver.writes
    assert write.fields["user"] == "ann" and write.fields["note"].startswith("mine is •")
    assert not any(secret in repr(write) for secret in ("annual", "0a1b2c3d", "k3y-of"))
    assert "p=annual+rent" in site.asked("/in")[0].body


async def test_a_link_that_acts_is_held_when_its_address_is_opened_too(guarded, site):
    guarded.approver.answer = lambda write: False
    page = await open_page(guarded, site.serve('<a href="/x/7">Delete</a> <a href="/y/7">Details</a>'))
    assert (await page.goto(f"{site.url}/x/7")).status == 403
    await page.go_back()
    await page.get_by_text("Details").click()
    assert [each.control for each in guarded.approver.writes] == ["Delete"]
    assert (len(site.asked("/x/7")), len(site.asked("/y/7"))) == (0, 1)


@pytest.mark.parametrize("is_in_header", [False, True])
async def test_a_link_that_acts_is_not_fetched_ahead(guarded, site, is_in_header):
    guarded.approver.answer, path = lambda write: False, f"/ahead{is_in_header}/1/delete"
    rules = json.dumps({"prefetch": [{"urls": [path]}]})
    site.serve(Reply(rules, headers={"Content-Type": "application/speculationrules+json"}), "/rules")
    body = f'<a href="{path}">Delete</a>' + f"<script type=speculationrules>{rules}</script>" * (
        not is_in_header
    )
    headers = {"Speculation-Rules": '"/rules"'} if is_in_header else {}
    page = await open_page(guarded, site.serve(Reply(body, headers=headers)))
    await until(lambda: site.asked("/rules") or not is_in_header)
    await page.click("a")
    assert "refused" in await page.inner_text("body") and not site.asked(path)


@pytest.mark.parametrize("how", [{"button": "middle"}, {"modifiers": ["Control"]}])
async def test_a_link_that_acts_is_held_when_it_opens_a_tab(guarded, site, how):
    guarded.approver.answer = lambda write: False
    await (await open_page(guarded, site.serve('<a href="/tab/7">Delete</a>'))).click("a", **how)
    await until(lambda: guarded.approver.writes or site.asked("/tab/7"))
    assert not site.asked("/tab/7")


async def test_a_link_that_acts_is_held_although_its_press_has_sent_another_write(guarded, site):
    guarded.approver.answer = lambda write: False
    link = """<a href="/own/7" onclick="fetch('/other', {method: 'POST'});
    setTimeout(() => location = href, 300); return false">Delete</a>"""
    await (await open_page(guarded, site.serve(link))).click("a")
    await until(lambda: len(guarded.approver.writes) == 2 or site.asked("/own/7"))
    assert not site.asked("/own/7")


async def test_a_poll_is_no_write_of_the_button_that_was_pressed(guarded, site):
    poll = "const poll = () => fetch('/news?_=' + Date.now()).then(r => document.title += r.status); poll()"
    page = await open_page(
        guarded, site.serve(f"<button onclick=poll()>Delete</button><script>{poll}</script>")
    )
    await page.click("button")
    await page.wait_for_function("document.title === '200200'")
    assert not guarded.approver.writes


async def test_a_delayed_write_names_the_press_before_too(guarded, site):
    cards = "".join(
        f"<div><b>{each}</b><div><button>Delete</button></div></div>" for each in ("Tax", "Notes")
    )
    later = "<script>let n = 0; onclick = () => n++ && fetch('/cards/1', {method: 'DELETE'})</script>"
    page = await open_page(guarded, site.serve(cards + later))
    for button in await page.get_by_role("button").all():
        await button.click()
    await until(lambda: site.asked("/cards/1"))
    assert [(each.near, each.earlier) for each in guarded.approver.writes] == [
        ("Notes", '"Delete" beside Tax')
    ]


@pytest.mark.parametrize(("button", "earlier"), [("Star", 'typing in "Body"'), ("Save", "")])
async def test_typing_that_nothing_has_saved_is_named_too(guarded, site, button, earlier):
    sends = f"fetch('/{button}', {{method: 'POST'}})"
    page = await open_page(
        guarded, site.serve(f'<input aria-label=Body><button onclick="{sends}">{button}</button>')
    )
    await page.fill("input", "a")
    await page.click("button")
    await until(lambda: site.asked(f"/{button}"))
    assert [each.earlier for each in guarded.approver.writes] == [earlier]


async def test_what_follows_a_yes_to_the_page_is_a_write(guarded, site):
    page = await open_page(
        guarded, site.serve("<button onclick=\"confirm('Erase Ivy?') && fetch('/z')\">Go</button>")
    )
    page.on("dialog", lambda dialog: dialog.accept())
    await page.click("button")
    await until(lambda: site.asked("/z"))
    assert [(each.near, each.preview.irreversible) for each in guarded.approver.writes] == [
        ("Erase Ivy?", True)
    ]


async def test_reads_are_not_held_and_nor_is_the_way_on_from_a_write(guarded, site):
    site.serve(Reply(status=307, headers={"Location": "/kept/"}), "/kept")
    site.serve(redirect("/notes/3/delete"), "/kept/")
    script = """await fetch('/graphql', {method: 'POST', body: JSON.stringify({query: '{ notes { id } }'})});
    await fetch('/kept', {method: 'POST'}); await fetch('/list'); document.title = 'done'"""
    page = await open_page(
        guarded, site.serve(f'<button onclick="(async () => {{ {script} }})()">Delete</button>')
    )
    await page.click("button")
    await page.wait_for_function("document.title === 'done'")
    assert [each.url for each in guarded.approver.writes] == [f"{site.url}/kept"]


@pytest.mark.parametrize("answer", [lambda write: 1 / 0, lambda write: "no", lambda write: None])
async def test_only_true_approves(guarded, site, answer):
    guarded.approver.answer = answer
    page = guarded.context.pages[0]
    assert await page.evaluate("fetch('/never', {method: 'POST'}).then(r => r.status)") == 403
    assert not site.asked("/never") and guarded.approver.writes[0].control == ""


async def test_a_socket_keeps_its_order_when_answers_do_not(guarded, site):
    first = asyncio.Event()

    async def answer(write):
        if write.fields.get("n") == "1":
            await first.wait()
        return write.fields.get("n") != "2"

    guarded.approver.answer = answer
    sends = "s = new WebSocket(location.origin.replace('http', 'ws') + '/ordered'); s.onopen = () => "
    await guarded.context.pages[0].evaluate(sends + "[1, 2, 3].map(n => s.send(JSON.stringify({n}))); 0")
    await until(lambda: len([each for each in guarded.rulings if "/ordered" in each.write.url]) == 2)
    assert len(site.asked("/ordered")) == 1  # Its opening.
    await guarded.context.pages[0].evaluate("s.send('ping')")  # It keeps the socket open meanwhile.
    await until(lambda: len(site.asked("/ordered")) == 2)
    first.set()
    await until(lambda: len(site.asked("/ordered")) == 4)


async def test_a_write_that_the_page_gave_up_is_logged_as_not_sent(guarded, site):
    page = guarded.context.pages[0]

    async def answer(write):
        await page.evaluate("stop.abort(); fetch('/read').then(() => 0)")
        return True

    guarded.approver.answer = answer
    await page.evaluate(
        "stop = new AbortController(); fetch('/gone', {method: 'POST', signal: stop.signal}); 0"
    )
    await until(lambda: guarded.rulings and guarded.rulings[-1].by == "page")
    assert not site.asked("/gone") and "Try again" in await page.get_by_role("alert").inner_text()


async def test_only_the_whole_address_lets_an_agent_in_and_none_can_close_the_browser(guarded):
    with pytest.raises(InvalidStatus):
        await connect(guarded.cdp[:-1], proxy=None)
    async with connect(guarded.cdp, proxy=None) as agent:
        await agent.send(json.dumps({"id": 1, "method": "Page.enable", "sessionId": "A" * 32}))
        assert "error" in json.loads(await agent.recv())
        await agent.send(json.dumps({"id": 2, "method": "Browser.close"}))
        assert json.loads(await agent.recv()) == {"id": 2, "result": {}}
    assert await guarded.context.pages[0].inner_text("h1") == "Start"


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"url": "example.com"}, "The URL"),
        ({"url": None}, "Give the address"),
        ({"timeout": 0}, "above 0"),
        ({"approve": print, "rules": "r.toml"}, "Leave out `rules`"),
        ({"attach": 9, "login": "l.json"}, "keeps its own"),
        ({"attach": "no/such/folder"}, "No Chromium answers at no/such/folder"),
        ({"log": "/dev/null/log"}, "cannot be written"),
    ],
)
async def test_wrong_options_are_named(site, options, said):
    with pytest.raises(foreclick.ForeclickError, match=said):
        async with foreclick.guard(**{"url": site.url} | options):
            pass
