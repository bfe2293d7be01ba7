"""A fork is in its parent's state, or it raises."""

import asyncio
from contextlib import suppress
from itertools import count

import pytest
from browser.driving import SAY, act, click, do, hurry, id_of, said, shows
from support.patience import PATIENT
from support.web import Reply, redirect

from foreclick.browser.cdp import Session
from foreclick.browser.observation import twins
from foreclick.core.errors import ForkError

pytestmark = pytest.mark.anyio
TALLY = f"""{SAY}<script>hidden = 0</script><button onclick="window.hidden++">Add</button>
  <button onclick="say(window.hidden)">Tell</button><input aria-label=Note><a href=/tally>Again</a>"""
STORES = f"""{SAY}<input id=word aria-label=Word><button onclick=keep()>Keep</button>
  <button onclick=tell()>Tell</button><a href="?again">Again</a><script>
  const shelf = (use) => new Promise((resolve) => {{
    const opening = indexedDB.open("db");
    opening.onupgradeneeded = () => opening.result.createObjectStore("s");
    opening.onsuccess = () => {{
      const work = opening.result.transaction("s", "readwrite"), asked = use(work.objectStore("s"));
      work.oncomplete = () => resolve(asked.result);
    }};
  }});
  const STORES = {{
    cookie: [(key) => (document.cookie = key + "=1"),
             () => document.cookie.split("; ").map((c) => c.slice(0, -2))],
    local: [(key) => (localStorage[key] = 1), () => Object.keys(localStorage)],
    session: [(key) => (sessionStorage[key] = 1), () => Object.keys(sessionStorage)],
    database: [(key) => shelf((store) => store.put(1, key)), () => shelf((store) => store.getAllKeys())],
  }};
  const [write, read] = STORES["%s"];
  const keep = async () => {{
    const key = word.value;
    await write(key);
    onpagehide = () => write(key);
    say("Kept");
  }};
  const tell = async () => say("Holds " + (await read()).sort());
</script>"""
TICKING = {
    "counter": "setInterval(() => (spot.textContent = Date.now()), 200)",
    "chain": "(function tick() { spot.textContent = Date.now(); setTimeout(tick, 200) })()",
    "poll": "setInterval(() => fetch('/').then(() => (spot.textContent = Date.now())), 200)",
    "banner": "setInterval(() => (spot.innerHTML = `<a href=#>${Date.now()}</a>`.repeat(1 + n++ % 3)), 400)",
}


async def assert_same_fork(page):
    async with page.fork() as fork:
        assert await fork.observe() == await page.observe()
        assert fork.history == page.history


async def keep(page, word):
    await act(page, "fill", "Word", word)
    await click(page, "Keep")
    await shows(page, "Kept")


async def holds(page):
    await click(page, "Again", "Tell")
    await shows(page, "Holds")
    return (await said(page))[-1].removeprefix("Holds ")


@pytest.mark.parametrize("way", [[], ["Again"]], ids=["replayed", "restored"])
async def test_a_fork_has_the_tree_ids_and_hidden_state_and_gives_nothing_back(show, web, way):
    web.serve(TALLY, "/tally")
    async with show(TALLY) as page:
        await click(page, *way, "Add", "Add")
        before = await act(page, "fill", "Note", "typed")
        async with page.fork() as fork:
            assert await fork.observe() == before
            await do(fork, f"click('{id_of(before, 'Add')}')", f"click('{id_of(before, 'Tell')}')")
            async with fork.fork() as deeper:
                await click(deeper, "Add", "Tell")
                assert await said(deeper) == ["3", "4"]
            assert await said(fork) == ["3"]
        assert await page.observe() == before
        await click(page, "Tell")
        assert await said(page) == ["2"]


async def test_a_fork_starts_from_the_last_page_and_not_the_first(show, web):
    web.serve(TALLY, "/tally")
    async with show("<a href=/tally>Start</a>") as page:
        await click(page, "Start", "Add")
        web.requests.clear()
        await assert_same_fork(page)
    assert [request.path for request in web.requests] == ["/tally"]


async def test_concurrent_forks_while_the_parent_goes_on(show):
    async def branch(page, times):
        async with page.fork() as fork:
            await click(fork, *["Add"] * times, "Tell")
            return await said(fork)

    async with show(TALLY) as page:
        await click(page, "Add")
        *told, _ = await asyncio.gather(*(branch(page, times) for times in range(4)), click(page, "Add"))
    assert told == [["1"], ["2"], ["3"], ["4"]]


@pytest.mark.parametrize("store", ["cookie", "local", "session", "database"])
async def test_storage_is_inherited_and_never_shared(browser, web, store):
    url = web.serve(STORES % store)
    async with browser.browse(url) as page:
        await keep(page, "parent")
        await click(page, "Again")
        for word in ("one", "two"):
            async with page.fork() as fork:
                await keep(fork, word)
                assert await holds(fork) == ",".join(sorted(["parent", word]))
                await keep(fork, "last")
        assert await holds(page) == "parent"
        async with browser.browse(url) as stranger:
            assert await holds(stranger) == ""
        await page.reset()
        assert await holds(page) == ""


async def test_a_sibling_does_not_get_a_cached_page(show, web):
    fresh = {"Expires": "Fri, 01 Jan 2100 00:00:00 GMT"}
    web.serve(lambda request: Reply(f"For {request.cookies['who']}", headers=fresh), "/mine")
    body = "<input aria-label=Who oninput='document.cookie = `who=${value}`'><a href=/mine>Mine</a>"
    async with show(body) as page:
        for name in ("ann", "bob"):
            async with page.fork() as fork:
                await act(fork, "fill", "Who", name)
                assert f"For {name}" in (await click(fork, "Mine")).tree


async def test_a_sibling_leaves_no_pointer_zoom_or_history_behind(show, web):
    body = """<style>#menu a { display: none } #menu:hover a { display: block }</style>
      <div id=menu><button>Menu</button><a href=/far>Item</a></div>"""
    async with show(body) as page:
        for _ in range(2):
            async with page.fork() as fork:
                assert await fork.observe() == await page.observe()
                assert await fork.evaluate("[innerWidth, history.length]") == [1280, 1]
                await act(fork, "hover", "Menu")
                await click(fork, "Item")
                await do(fork, "zoom(2)", "mouse_move(30, 30)")


async def test_forks_along_a_tabs_history(show, web):
    web.serve(TALLY, "/tally")
    async with show("<input aria-label=First><a href=/tally>Start</a>") as page:
        await act(page, "fill", "First", "typed")
        await click(page, "Start")
        async with page.fork() as fork:
            assert await do(fork, "go_back()") == await do(page, "go_back()")
        await assert_same_fork(page)
        async with page.fork() as fork:
            assert await do(fork, "go_forward()") == await do(page, "go_forward()")
        await assert_same_fork(page)


async def test_a_restored_fork_has_as_long_a_history_as_its_parent(show, web):
    web.serve("<script>history.pushState(0, '', '?pushed')</script><a href=#part>Part</a>", "/app")
    web.serve("<a href=/app>App</a>", "/middle")
    async with show("<a href=/middle>Start</a>") as page:
        await click(page, "Start", "App", "Part")
        async with page.fork() as fork:
            assert await fork.evaluate("history.length") == await page.evaluate("history.length") == 5
    assert len(web.asked("/middle")) == 1


async def test_forks_with_a_pop_up_open_and_closed(show, web):
    web.serve("<button onclick=\"opener.say('Paid'); window.close()\">Done</button>", "/pay")
    async with show(f"{SAY}<button onclick=\"window.open('/pay')\">Buy</button>") as page:
        await click(page, "Buy")
        async with page.fork() as fork:
            assert await click(fork, "Done") == await click(page, "Done")
        await assert_same_fork(page)


async def test_a_fork_has_its_parents_frames_scrolling_and_zoom(show, web):
    web.serve(TALLY, "/tally")
    async with show(f"<iframe src={web.other_url}/tally></iframe><div style='height:3000px'></div>") as page:
        await click(page, "Again", "Add")
        await do(page, "zoom(1.5)", "scroll_at(900, 600, 0, 600)")
        async with page.fork() as fork:
            assert await fork.observe(boxes=True) == await page.observe(boxes=True)
            assert "StaticText '1'" in (await click(fork, "Tell")).tree


async def test_a_difference_raises_with_both_trees_and_the_parent_goes_on(show):
    async with show(f"{SAY}<button onclick='say(window.luck)'>Roll</button>") as page:
        await page.evaluate("luck = 7")
        seen = await click(page, "Roll")
        with pytest.raises(ForkError, match="7") as raised:
            await assert_same_fork(page)
        assert seen.tree == raised.value.trees[0] != raised.value.trees[1]
        await click(page, "Roll")


async def test_a_difference_that_is_not_in_the_tree_raises(show):
    async with show("<p id=p>Same</p>") as page:
        await page.evaluate("p.style.width = '50px'")
        with pytest.raises(ForkError, match="width"):
            await assert_same_fork(page)


async def test_text_that_the_server_varies_can_be_ignored(show):
    visits = count(1)
    episode = show(lambda _: f"<button>Visit {next(visits)}</button>", ignore=r"Visit \d+")
    async with episode as page, page.fork() as fork:
        assert id_of(await fork.observe(), "Visit 2") == id_of(await page.observe(), "Visit 1")


@pytest.mark.parametrize("kind", TICKING)
async def test_what_ticks_by_itself_is_no_difference_and_hides_none(show, kind):
    body = f"""<div id=spot></div>{TALLY}<button onclick="say(window.luck)">Roll</button>
      <script>n = 0; {TICKING[kind]}</script>"""
    async with show(body) as page:
        await click(page, "Add")
        seen = await do(page, "noop(900)")
        for _ in range(2):
            async with page.fork() as fork:
                ids = list(filter(None, (await do(fork, f"click('{id_of(seen, 'Tell')}')")).parsed.ids))
                assert await said(fork) == ["1"]
                assert len(ids) == len(set(ids))
        await page.evaluate("luck = 0.25")
        await click(page, "Roll")
        hurry(page, settle_seconds=4)
        with pytest.raises(ForkError, match=r"0\.\d+"):
            await assert_same_fork(page)


async def test_a_tick_between_reading_the_dom_and_the_tree_is_no_difference(show, monkeypatch):
    send = Session.send

    def tick_after_each_snapshot(session, method, **parameters):
        reply = send(session, method, **parameters)
        if method == "DOMSnapshot.captureSnapshot":
            send(session, "Runtime.evaluate", expression="window.tick?.()")
        return reply

    monkeypatch.setattr(Session, "send", tick_after_each_snapshot)
    ticking = TICKING["banner"].replace("setInterval(", "setInterval(renew = ")
    async with show(f"<div id=spot></div>{TALLY}<script>n = 0; {ticking}</script>") as page:
        await click(page, "Add")
        await page.evaluate("void (tick = renew)")  # Only the parent's reading is torn.
        await do(page, "noop(900)")
        async with page.fork() as fork:
            await click(fork, "Tell")
            assert await said(fork) == ["1"]


@pytest.mark.parametrize(("late", "same"), [("Math.random()", True), ("window.luck", False)])
async def test_a_fork_waits_for_what_came_late_to_its_parent(show, late, same):
    async with show(
        f"{SAY}<button onclick=\"setTimeout(() => say('Late ' + {late}), 1700)\">Go</button>"
    ) as page:
        await page.evaluate("luck = 7")
        await click(page, "Go")
        await shows(page, "Late")
        [outcome] = await asyncio.gather(assert_same_fork(page), return_exceptions=True)
    assert outcome is None if same else isinstance(outcome, ForkError)


async def test_the_pointer_of_an_earlier_episode_hovers_over_nothing(show):
    body = """<style>a { display: none } div:hover a { display: block }</style>
      <div style="margin: 50px; height: 400px"><button>Menu</button><a href=/>Hidden</a></div>"""
    async with show(body) as page:
        assert "Hidden" in (await act(page, "hover", "Menu")).tree
        await page.reset()
        assert "Hidden" not in (await page.step("noop(300)")).tree


async def test_a_fork_whose_load_reached_the_cap_acts_only_once_it_has_caught_up(show, web):
    delays = iter([0, 2300])
    web.serve(lambda _: redirect(f"/rows?delay={next(delays)}"), "/data")
    body = f"""{SAY}<button onclick="say(window.rows ?? 'Too early')">Show</button>
      <script>fetch('/data').then(() => say((rows = 'Rows')))</script>"""
    async with show(body) as page:
        await click(page, "Show")
        hurry(page, settle_seconds=2)
        async with page.fork() as fork:
            assert await said(fork) == ["Rows", "Rows"]


async def test_an_action_on_a_covered_element_leaves_no_clipped_pane_scrolled(show):
    body = """<div id=bar style="height: 20px; overflow: hidden">
      <button style="height: 30px">Info</button></div>
      <div style="position: fixed; inset: 0">Loading</div>"""
    async with show(body) as page:
        assert "covered" in (await page.step(f"click('{id_of(await page.observe(), 'Info')}')")).error
        assert await page.evaluate("bar.scrollTop") == 0


async def test_an_action_that_failed_on_a_loading_page_is_not_made_to_work_in_a_fork(show, web):
    delays = iter([0, 60_000, 0])
    web.serve(lambda _: redirect(f"/rows?delay={next(delays)}"), "/data")
    body = f"""{SAY}<button onclick="say('Hit')">Show</button>
      <div id=veil style="position: fixed; inset: 0">Loading</div>
      <script>fetch('/data').then(() => veil.remove())</script>"""
    async with show(body) as page:
        hurry(page, settle_seconds=0.5)
        seen = await page.reset()
        assert "covered" in (await page.step(f"click('{id_of(seen, 'Show')}')")).error
        await page.evaluate("veil.remove()")
        hurry(page, **PATIENT)
        async with page.fork() as fork:
            assert await said(fork) == []


async def test_scrolling_that_ends_a_few_pixels_off_is_put_right(show, web):
    ends = iter([58, 56, *[400] * 20])
    web.serve(lambda _: Reply(str(next(ends))), "/end")
    go = "fetch('/end').then((reply) => reply.text()).then((end) => window.scrollTo(0, end))"
    async with show(f'<button onclick="{go}">Go</button><div style="height: 3000px"></div>') as page:
        await click(page, "Go")
        async with page.fork() as fork:
            assert await fork.evaluate("scrollY") == 58
        with pytest.raises(ForkError, match="scrolled to 0, 400"):
            async with page.fork():
                pass


async def test_a_restored_fork_hovers_where_its_parent_does_and_needs_no_replay(show, web):
    menu = "<style>b { display: none } a:hover b { display: inline }</style><a href=/far>Menu <b>Item</b></a>"
    web.serve(menu, "/menu")
    web.serve("<a href=/menu>Start</a>", "/home")
    async with show("<a href=/home>First</a>") as page:
        await click(page, "First", "Start")
        await shows(page, "Item")
        async with page.fork() as fork:
            assert "Item" in (await fork.observe()).tree
    assert len(web.asked("/home")) == 1


async def test_measuring_what_is_folded_away_makes_no_difference_to_a_fork(show):
    async with show("<details><summary>More</summary><p id=inner class=note>Text</p></details>") as page:
        assert await page.evaluate("inner.getBoundingClientRect().width")
        async with page.fork() as fork:
            assert not fork.ignored


async def test_a_fork_takes_its_parents_tree_if_only_a_token_differs_and_is_not_shown(show, web, monkeypatch):
    copied, renumbered, numbers = [], twins._Twin.renumbered, count(10**9)
    monkeypatch.setattr(twins._Twin, "renumbered", lambda *given: copied.append(1) or renumbered(*given))
    form = "<meta name=csrf content={0}><input type=hidden name=csrf_token value={0}><p>{1}</p>"
    web.serve(lambda _: form.format(next(numbers), "Same"), "/hidden")
    web.serve(lambda _: form.format(*[next(numbers)] * 2), "/shown")
    async with show("<a href=/hidden>Hidden</a><a href=/shown>Shown</a>") as page:
        await click(page, "Hidden")
        async with page.fork():
            assert copied
        await do(page, "go_back()")
        await click(page, "Shown")
        with suppress(ForkError):
            async with page.fork() as fork:
                assert await fork.evaluate("document.body.innerText") in (await fork.observe()).tree
