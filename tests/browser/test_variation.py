"""What a site varies by itself is left out of a fork's comparison, and nothing else is."""

import re
import secrets
import time
from collections import deque
from itertools import chain, count, cycle, repeat

import pytest
from browser.driving import SAY, act, click, do, hurry, id_of, said, shows
from support.web import Reply, redirect

from foreclick import ForkError

pytestmark = pytest.mark.anyio
QUOTES = ["Haste makes waste.", "Look before you leap, always!", "Time will tell", "No pain, no gain?"]


async def ignored_by_fork(page):
    async with page.fork() as fork:
        return fork.ignored


async def refused(page, match):
    with pytest.raises(ForkError, match=match):
        await ignored_by_fork(page)


def fetching(name, path):
    return f"""<button onclick="fetch('{path}').then((r) => r.text()).then((t) => t.split('|').forEach(say))">
      {name}</button>"""


async def test_what_each_load_changes_is_learnt_once_and_listed(show, web):
    views, times, quotes, lengths = count(1), cycle([7, 9, 9, 9, 12]), cycle(QUOTES), cycle([3, 1, 0, 2])

    def home(_):
        token, number = secrets.token_urlsafe(18), next(views)
        picks = "".join(f"<li><a href=/p{each}>Pick {number}-{each}</a>" for each in range(next(lengths)))
        return f"""<h1>Shop</h1><p>{number} view{"s" * (number != 1)} today</p><q>{next(quotes)}</q>
          <ul>{picks}</ul><a class="x{secrets.token_hex(4)} wide" href="/out?csrf={token}&to=1">Out</a>
          <img src="/dot.png?v={number}" alt=Dot><button onclick="say('Hit')">Retry {number}ms</button>
          <i id=data></i><footer>Cart: 0. Made in {next(times)}ms</footer>{SAY}<script>
          fetch("/data").then((r) => r.text()).then((t) => (data.textContent = t))
          document.body.className = "at" + Date.now()</script>"""

    web.serve(lambda _: Reply(f"Request {secrets.token_hex(12)}"), "/data")
    async with show(home) as page:
        seen = await click(page, "Retry 1ms")
        async with page.fork() as fork:
            assert await said(fork) == ["Hit"]
            assert id_of(await fork.observe(), "Out") == id_of(seen, "Out")
            listed = "\n".join(fork.ignored)
        for part in ("'Cart: 0. Made in …'", "Request …", "/out?csrf=…&to=1", "a list that varies: 'Pick"):
            assert part in listed
        for _ in range(3):
            await ignored_by_fork(page)
        loads = len(web.asked("/start"))
        await ignored_by_fork(page)
        assert len(web.asked("/start")) == loads + 1
    assert page.ignored == () and web.writes == []


async def test_learnt_variation_hides_no_change_beside_it(show):
    shop, times, lengths = (
        {"cart": 1, "sent": 1, "notice": "", "stock": "<p>Stock: 5</p>"},
        count(100),
        cycle([1, 3, 2]),
    )

    def home(_):
        tips = "".join(f"<p>Tip {secrets.token_hex(4)}</p>" for _ in range(next(lengths)))
        return f"""<h1>Shop</h1><div>{shop["notice"]}{tips}{shop["stock"]}
          <p>Cart: {shop["cart"]}, made in {next(times)}ms</p></div>
          <footer>Sent: {shop["sent"]}, made in {next(times)}ms</footer>"""

    async with show(home) as page:
        assert await ignored_by_fork(page)
        changes = {"sent": 2, "cart": 2, "notice": "<p class=flash>Sold out</p>", "stock": "<p>Stock: 4</p>"}
        for part, changed in changes.items():
            shop[part], was = changed, shop[part]
            await refused(page, "does not explain")
            shop[part] = was


async def test_a_difference_that_loads_did_not_explain_is_not_sampled_again(show, web):
    signs, times = chain(["Open"], repeat("Closed")), cycle([7, 9, 12])
    web.serve(lambda _: f"<p>Made in {next(times)}ms</p>", "/other")
    async with show(lambda _: f"<h1>Shop</h1><p>{next(signs)}</p><input aria-label=Name>") as page:
        await refused(page, "Closed")
        await act(page, "fill", "Name", "Ann")
        loads = len(web.asked("/start"))
        await refused(page, "Closed")
        assert len(web.asked("/start")) == loads + 1
        await do(page, f"goto('{web.url}/other')")
        assert await ignored_by_fork(page) == ("StaticText 'Made in …'",)


async def test_sampling_ends_when_its_time_is_up(show, web, monkeypatch):
    monkeypatch.setattr("foreclick.browser.forking.sampling._CAPS_FOR_SAMPLING", 0)
    counts = chain([1], repeat(2))
    async with show(lambda _: f"<h1>Shop</h1><p>Cart: {next(counts)}</p>") as page:
        await refused(page, "Cart: 2")
    assert len(web.asked("/start")) == 4  # The parent, the fork and two samples.


async def test_a_shuffled_list_keeps_its_ids_and_must_keep_its_items(show):
    teas = deque(["Green", "Black", "White"])

    def menu(_):
        teas.rotate()
        return "<h1>Teas</h1><ul>" + "".join(f"<li><a href=/{tea}>{tea}</a>" for tea in teas)

    async with show(menu) as page:
        async with page.fork() as fork:
            assert id_of(await fork.observe(), "Green") == id_of(await page.observe(), "Green")
        teas[0] = "Mint"
        await refused(page, "does not explain")


@pytest.mark.parametrize(
    "later",
    [
        repeat("<title>Club</title><h1>Sign in</h1><input type=password aria-label=Password>"),
        cycle(f"<title>Club</title><h1>{quote}</h1><p>{quote * 2}</p>" for quote in QUOTES),
    ],
    ids=["signed out", "another page each time"],
)
async def test_a_page_that_is_wholly_different_is_refused(show, later):
    pages = chain(["<title>Club</title><h1>Welcome back</h1><p>Ann</p>"], later)
    async with show(lambda _: next(pages)) as page:
        await refused(page, "Welcome back")


async def test_data_that_an_action_fetches_may_vary_but_not_count_or_roll(show, web):
    likes, times = count(1), count(20, 7)
    web.serve(lambda _: Reply(f"Green tea|Found in {next(times)} ms|Trace {secrets.token_hex(8)}1"), "/find")
    web.serve(lambda _: Reply(f"Thanks|Now at {next(likes)}"), "/more")
    web.serve(lambda _: Reply(f"Your number is 1{secrets.token_hex(8)}"), "/luck")
    body = SAY + fetching("Find", "/find") + fetching("More", "/more") + fetching("Luck", "/luck")
    async with show(body) as page:
        await click(page, "Find")
        assert await ignored_by_fork(page) == ("StaticText 'Found in … ms'", "StaticText 'Trace …'")
        await click(page, "More")
        await refused(page, "Now at")
        assert len(web.asked("/more")) == 2
        await page.reset()
        await click(page, "Luck")
        await refused(page, "Your number")


async def test_a_result_in_the_place_of_a_quote_is_compared(show, web):
    quotes, answers = cycle(QUOTES), chain(["Yours now"], repeat("Gone already"))
    web.serve(lambda _: Reply(next(answers)), "/ask")
    ask = "fetch('/ask').then((r) => r.text()).then((t) => (spot.textContent = t))"
    async with show(lambda _: f'<p id=spot>{next(quotes)}</p><button onclick="{ask}">Ask</button>') as page:
        assert await ignored_by_fork(page)
        await click(page, "Ask")
        await refused(page, "Yours now")


async def test_clocks_and_ages_may_move_only_as_far_as_the_time_has(show):
    def clock(ahead):
        return time.strftime("%H:%M", time.gmtime(time.time() + ahead * 60))

    shown = {"now": clock(-1), "age": 3, "due": clock(200)}
    body = "<p>It is {now}</p><p>Sent {age} minutes ago</p><p>Due at {due}</p>"
    async with show(lambda _: body.format(**shown)) as page:
        shown |= {"now": clock(0), "age": 4}
        assert await ignored_by_fork(page) == ("StaticText 'It is …'", "StaticText 'Sent … minutes ago'")
        shown["due"] = clock(201)
        await refused(page, "Due at")


async def test_a_fork_has_the_message_that_its_parent_was_shown_once(show, web):
    messages = []
    web.serve(lambda _: messages.append("Saved") or redirect("/list"), "/save")
    web.serve(
        lambda _: Reply(
            f"<p>{messages.pop() if messages else ''}</p>{SAY}{fetching('Ask', '/ok')}",
            headers={"Set-Cookie": "seen=1"},
        ),
        "/list",
    )
    async with show("<form method=post action=/save><button>Save</button></form>") as page:
        seen = await click(page, "Save")
        async with page.fork() as fork, fork.fork() as deeper:
            assert "Saved" in seen.tree == (await deeper.observe()).tree
            await click(deeper, "Ask")
            assert web.asked("/ok")[0].cookies == {"seen": "1"}
            assert "Saved" not in (await do(fork, f"goto('{web.url}/list?again')")).tree
    assert web.writes == ["POST /save"]


async def test_a_page_that_follows_a_write_and_never_ends_is_still_shown(show, web):
    web.serve(redirect("/log"), "/build")
    web.serve(Reply("<p>Building</p>" + " " * 2000, headers={"Content-Length": 9000}), "/log")
    async with show("<form method=post action=/build><button>Build</button></form>") as page:
        hurry(page, settle_seconds=0.5)
        await page.step(f"click('{id_of(await page.observe(), 'Build')}')")
        await shows(page, "Building")
    assert web.writes == ["POST /build"]


async def test_a_list_of_what_was_opened_last_may_gain_only_what_was_opened(show, web):
    opened = []

    def room(request):
        recent = "".join(f"<li><a href={path}>{path[1:]}</a>" for path in opened)
        opened[:] = [request.path, *(path for path in opened if path != request.path)]
        return (
            f"<h1>{request.path}</h1><a href=/hall>Go</a><h2>Recent</h2><ul>{recent}</ul><button>End</button>"
        )

    web.serve(room, "/hall")
    async with show(room) as page:
        seen = await click(page, "Go")
        async with page.fork() as fork:
            assert fork.ignored == ("a list of what was opened last: 'start'",)
            assert id_of(await fork.observe(), "End") == id_of(seen, "End")
        opened.append("/cellar")
        await refused(page, "listitem")


async def test_pixels_pictures_shapes_and_panes_are_compared(show):
    body = """<canvas id=sheet></canvas><img id=photo alt=Photo src=/a.png>
      <svg><path id=line d="M0 0L9 9"/></svg>
      <div id=pane style="height: 50px; overflow: auto"><div style="height: 500px">Long</div></div>
      <script>pen = sheet.getContext("2d"); pen.fillText(Math.random(), 9, 9)</script>"""
    changes = {
        "scrolled to 0, 40": "pane.scrollTop = 40",
        "canvas": "pen.fillRect(20, 20, 5, 5)",
        "L5 5": "line.setAttribute('d', 'M0 0L5 5')",
        "b.png": "photo.src = '/b.png'",
    }
    async with show(body) as page:
        assert await ignored_by_fork(page) == ()
        for shown, change in changes.items():  # Each comes earlier in the comparison than the last.
            await page.evaluate(change)
            await refused(page, shown)


async def test_a_canvas_that_never_stands_still_is_left_out(show):
    body = """<canvas id=sheet></canvas><input aria-label=Name><script>pen = sheet.getContext("2d");
      (function draw(time) { pen.reset(); pen.fillText(time, 9, 9);
      requestAnimationFrame(draw) })()</script>"""
    async with show(body) as page:
        await act(page, "fill", "Name", "Ann")
        assert await ignored_by_fork(page) == ("what keeps changing: Canvas",)


ROWS = {
    "list": "<li><h3>{0}</h3><i>Priced in {1} ms</i><button {2}>Add</button></li>",
    "cards": "<div><p>{0}</p><div><b>$5</b><button {2}>Add</button></div></div>",
    "numbers": "<li>Order {3} <button {2}>Add</button></li>",
}


def shelf(row, orders):
    times = count(10)

    def page(_):
        add = "onclick=\"window.item = '{0}'; fetch('/add/{0}')\""
        rows = (row.format(each, next(times), add.format(each), ord(each[0])) for each in next(orders))
        return f"<h1>Shop</h1><ul>{''.join(rows)}</ul>"

    return page


async def add_first(page, seen):
    await do(page, "click('{}')".format(re.search(r"\[(\d+)\] button 'Add'", seen.tree)[1]))
    return await page.evaluate("item")


@pytest.mark.parametrize("row", ROWS.values(), ids=ROWS)
async def test_ids_and_replays_keep_to_their_item_in_shuffled_rows(show, row):
    later = cycle([("Pan", "Jug", "Mug"), ("Jug", "Mug", "Pan")])
    async with show(shelf(row, chain([("Mug", "Pan", "Jug")], later))) as page:
        seen = await page.observe()
        async with page.fork() as fork:
            assert any(each.startswith("the order of a list") for each in fork.ignored)
            assert await add_first(fork, seen) == "Mug"
        await add_first(page, seen)
        async with page.fork() as fork:
            assert await fork.evaluate("item") == "Mug"


@pytest.mark.parametrize(
    "row", [*ROWS.values(), "<h3>{0}</h3><button {2}>Add</button>"], ids=[*ROWS, "no wrapper"]
)
async def test_a_replay_does_not_act_on_another_item(show, web, row):
    async with show(shelf(row, chain([("Mug", "Pan")], repeat(("Tin", "Pan"))))) as page:
        await add_first(page, await page.observe())
        await refused(page, "another row or card")
    assert web.asked("/add/Mug") and not web.asked("/add/Tin") and not web.asked("/add/Pan")


async def test_a_page_that_adds_with_each_load_is_refused_unless_it_counts_views(show, web):
    added, views, served = count(1), count(1), count(1)
    web.serve(lambda _: f"<h1>Basket</h1><p>Mug, quantity {next(added)}</p>", "/basket")
    web.serve(lambda _: f"<h1>Mug</h1><p>{next(views)} views</p><footer>No. {next(served)}</footer>", "/mug")
    links = "<a href=/mug>Mug</a><a href=/basket>Blue</a>"
    async with show(lambda _: f"{links}<footer>No. {next(served)}</footer>") as page:
        await click(page, "Blue")
        for loads in (3, 4):  # The parent, the fork and one sample, and then only the next fork.
            await refused(page, "quantity .* rises each time")
            assert len(web.asked("/basket")) == loads
        await page.reset()
        await click(page, "Mug")
        assert await ignored_by_fork(page) == ("StaticText '… views'", "StaticText 'No. …'")


async def test_hidden_inputs_are_compared_but_for_tokens_and_never_shown(show, web):
    agreed = chain(["yes"], repeat(""))
    web.serve(lambda _: Reply(f"gold1{secrets.token_hex(8)}"), "/plan")
    web.serve(lambda _: Reply(next(agreed)), "/terms")
    button = "<button onclick=\"fetch('/{0}').then((r) => r.text()).then((t) => ({1} = t))\">{0}</button>"

    def form(_):
        values = {"csrf": secrets.token_hex(2), "state": secrets.token_hex(16), "at": time.time(), "plan": ""}
        inputs = "".join(f"<input type=hidden id={name} value='{value}'>" for name, value in values.items())
        buttons = button.format("plan", "plan.value") + button.format("terms", "box.checked")
        return f"{inputs}<input type=checkbox id=box aria-label=Agreed>{buttons}"

    async with show(form) as page:
        assert {"hidden input 'state'", "hidden input 'at'"} <= set(await ignored_by_fork(page))
        assert len(web.asked("/start")) == 2
        for name, shown in (("plan", "hidden input 'plan'.* another value"), ("terms", "checkbox 'Agreed'")):
            await page.reset()
            await click(page, name)
            with pytest.raises(ForkError, match=shown) as refusal:
                await ignored_by_fork(page)
            assert not re.search("gold|`ignore`", str(refusal.value))


async def test_a_refusal_shows_where_two_long_lines_part(show):
    words = ["before"]
    async with show(lambda _: f"<p>{'Terms apply. ' * 30}{words[-1]}</p>") as page:
        words.append("after")
        with pytest.raises(ForkError, match=r"after'\] where its parent has .*before'\]"):
            async with page.fork():
                pass


async def test_the_order_of_custom_properties_is_no_difference(show):
    styles = ["--ink: red; --paper: tan"]
    async with show(lambda _: f"<p style='{styles[-1]}'>Tea</p>") as page:
        styles.append("--paper: tan; --ink: red;")
        async with page.fork() as fork:
            assert not fork.ignored
        styles.append("--paper: red; --ink: tan")
        with pytest.raises(ForkError, match="--ink"):
            async with page.fork():
                pass
