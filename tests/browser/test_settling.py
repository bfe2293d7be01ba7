"""A step ends when the page has finished, and says why."""

from datetime import datetime

import pytest
from browser.driving import SAY, act, click, do, hurry, said

pytestmark = pytest.mark.anyio
FADE = "<p id=box style='transition:opacity .6s'>Box</p>"
NOON = datetime(2030, 1, 31, 12)


def button(script):
    handler = f"done = () => say('Done'); go.onclick = async () => {{ {script} }}"
    return f"{SAY}{FADE}<button id=go>Go</button><script>{handler}</script>"


EFFECTS = {
    "timers": [
        "setTimeout(done, 900)",
        "n = 0; (function f() { box.style.top = ++n + 'px'; n < 20 ? requestAnimationFrame(f) : done() })()",
        "end = Date.now() + 400; (f = () => Date.now() < end ? requestAnimationFrame(f) : done())()",
        "n = 4; t = setInterval(() => --n ? box.append(n) : (clearInterval(t), done()), 150)",
    ],
    "requests": [
        "fetch('/slow?delay=800').then((reply) => reply.text()).then(done)",
        "x = new XMLHttpRequest(); x.open('GET', '/?delay=500'); x.onload = done; x.send()",
        "setTimeout(() => fetch('/?delay=300').then(() => setTimeout(done, 300)), 300)",
        "go.after(Object.assign(document.createElement('script'), {src: '/?delay=400', onload: done}))",
        "for (n of '1234') await fetch('/job').then(() => new Promise((go) => setTimeout(go, 150))); done()",
    ],
    "animations": ["box.ontransitionend = done; box.style.opacity = 0"],
}
ENDLESS = {
    "interval": "setInterval(() => fetch('/poll').then(() => box.textContent = Date.now()), 150)",
    "chain": "(function poll() { fetch('/poll').then(() => setTimeout(poll, 100)) })()",
    "long poll": "(function poll() { fetch('/poll?delay=600000').then(poll) })()",
    "clock": "(function tick() { box.textContent = Date.now(); setTimeout(tick, 200) })()",
    "drawing": "(function draw() { box.textContent = Date.now(); requestAnimationFrame(draw) })()",
}


@pytest.mark.parametrize("clock", [None, NOON], ids=["real", "controlled"])
async def test_late_effects_are_waited_for(show, web, clock):
    async with show("Start", clock=clock) as page:
        for cause, scripts in EFFECTS.items():
            for script in scripts:
                await do(page, f"goto('{web.serve(button(script))}')")
                seen = await click(page, "Go")
                assert "Done" in seen.tree, script
                assert seen.settled.startswith("quiet" if clock else f"quiet after {cause}"), script


async def test_rendering_in_slices_as_react_does_is_waited_for(show):
    slices = """const {port1, port2} = new MessageChannel(), end = Date.now() + 300;
      port1.onmessage = () => (Date.now() < end ? port2.postMessage(null) : done());
      port2.postMessage(null)"""
    async with show(button(slices)) as page:
        assert "Done" in (await click(page, "Go")).tree


async def test_a_debounced_search(show):
    search = "clearTimeout(window.t); t = setTimeout(() => fetch('/?delay=200').then(() => say(value)), 300)"
    async with show(f'{SAY}<input aria-label=Find oninput="{search}">') as page:
        for count in range(1, 4):
            await act(page, "fill", "Find", f"word{count}")
            assert (await said(page))[-1] == f"word{count}"


async def test_a_slow_link_is_no_time_out_even_past_the_cap(show, web):
    async with show(f"<a href={web.serve('Arrived')}?delay=900>Go</a>") as page:
        hurry(page, settle_seconds=0.5)
        assert "Arrived" in (await click(page, "Go")).tree


async def test_a_page_that_fills_itself_or_moves_on_after_loading(show, web):
    web.serve(button("") + "<script>fetch('/?delay=300').then(() => setTimeout(done, 200))</script>", "/app")
    async with show("<meta http-equiv=refresh content='0;url=/app'>") as page:
        seen = await page.observe()
    assert "Done" in seen.tree
    assert seen.settled == "quiet after navigation"


async def test_long_timers_spinners_and_streams_are_not_waited_for(show):
    spin = "box.animate({opacity: [0, 1]}, {duration: 300, iterations: Infinity})"
    async with show(button(f"setTimeout(done, 60000); {spin}; new EventSource('/?delay=600000')")) as page:
        assert (await click(page, "Go")).settled.startswith("quiet")


@pytest.mark.parametrize("kind", ENDLESS)
async def test_what_never_ends_is_capped_and_then_left_alone(show, kind):
    later = '<button onclick="setTimeout(done, 100)">Later</button>'
    async with show(button(ENDLESS[kind]) + later) as page:
        hurry(page, settle_seconds=3)
        assert (await click(page, "Go")).settled.startswith("capped: ")
        hurry(page, settle_seconds=25)
        seen = await click(page, "Later")
    assert "Done" in seen.tree
    assert seen.settled.startswith("quiet")


@pytest.mark.parametrize("kind", ["interval", "chain", "clock"])
async def test_what_runs_from_the_start_does_not_hold_up_steps(show, kind):
    async with show(button("say('Done')") + f"<script>{ENDLESS[kind]}</script>") as page:
        assert (await page.observe()).settled.startswith("quiet")
        assert (await click(page, "Go")).settled.startswith("quiet")


async def test_the_cap_comes_before_a_short_deadline(show):
    async with show(button(ENDLESS["long poll"])) as page:
        hurry(page, step_seconds=9)
        assert (await click(page, "Go")).settled == "capped: requests"


async def test_a_seed_repeats_chance(show):
    async def drawn(seed):
        async with show(button("say([Math.random(), crypto.randomUUID()])"), seed=seed) as page:
            await click(page, "Go", "Go")
            return await said(page)

    first = await drawn(1)
    assert first == await drawn(1) != await drawn(2)
    assert first[0] != first[1]


async def test_a_controlled_clock_moves_only_with_steps(show):
    body = button("say(new Date().toISOString()); setTimeout(() => say('Rang'), 10000)")
    async with show(body, clock=NOON) as page:
        await click(page, "Go")
        assert "Rang" not in (await do(page, "noop(9000)")).tree
        assert "Rang" in (await do(page, "noop(2000)")).tree
        await click(page, "Go")
        assert [text[:19] for text in await said(page)] == [
            "2030-01-31T12:00:00",
            "Rang",
            "2030-01-31T12:00:11",
        ]


async def test_a_timer_from_a_click_is_waited_for_though_a_poll_shares_its_code(show):
    body = """<button onclick="later(() => this.append('ne'))">Go</button><script>
      const later = (work) => setTimeout(() => work(), 600), poll = () => later(poll);
      poll()</script>"""
    async with show(body, clock="2030-01-01") as page:
        assert "Gone" in (await click(page, "Go")).tree
