"""What scripts draw by chance is the same in a fork, and different everywhere else."""

import pytest
from browser.driving import SAY, click, do, said, shows, until
from support.web import javascript

from foreclick.browser.page import restore, snapshot_of

pytestmark = pytest.mark.anyio
DRAW = "[Math.random(), crypto.randomUUID(), crypto.getRandomValues(new Uint32Array(2))].join(' ')"
DICE = f"""{SAY}<button onclick="say({DRAW})">Roll</button><a href=/start>Again</a>
  <script>say({DRAW})</script>"""


def all_differ(lines):
    words = " ".join(lines).split()
    return len(words) == len(set(words)) > 0


async def test_a_fork_draws_as_its_parent_in_frames_and_workers_whatever_its_timers_draw(show, web):
    web.serve(f"<script>document.write({DRAW})</script>", "/frame")
    web.serve(javascript(f"postMessage({DRAW})"), "/worker.js")
    frames = f"<iframe src={web.other_url}/frame></iframe>" * 2
    body = f"""{DICE}{frames}<button onclick="new Worker('/worker.js').onmessage = (e) =>
      (window.worked = e.data)">Work</button><script>setInterval(() => {DRAW}, 150)</script>"""
    async with show(body) as page:
        await click(page, "Again", "Roll")
        await do(page, "noop(200)")
        seen = await click(page, "Roll", "Work")
        assert all_differ([node.name for node in seen.parsed.nodes if node.name.startswith("0.")])
        async with page.fork() as fork:
            assert await click(fork, "Roll") == await click(page, "Roll")
            for each in (page, fork):
                await until(lambda each=each: each.evaluate("window.worked"))
            assert await fork.evaluate("worked") == await page.evaluate("worked")
            assert await click(fork, "Again") == await click(page, "Again")


async def test_no_load_reset_or_return_draws_a_key_twice(show):
    async with show(DICE) as page:
        drawn = await said(page)
        for _ in range(2):
            await click(page, "Again", "Roll", "Roll")
            drawn += await said(page)
        snapshot = await snapshot_of(page)
        for _ in range(2):
            await click(page, "Roll")
            drawn += (await said(page))[-1:]
            await restore(page, snapshot)
        await page.reset()
        assert all_differ([*drawn, *await said(page)])


async def test_a_page_that_reloads_itself_gets_new_keys(show):
    body = """<script>keys = (sessionStorage.keys = `${sessionStorage.keys ?? ""} ${crypto.randomUUID()}`)
      keys.length < 100 ? location.reload() : document.write("Done")</script>"""
    async with show(body) as page:
        await shows(page, "Done")
        assert all_differ([await page.evaluate("keys")])


async def test_a_seed_gives_the_values_that_it_always_gave(show):
    async with show("<a href=/start>Again</a>", seed=3) as page:
        first = await page.evaluate("Math.random()")
        await click(page, "Again")
        assert [first, await page.evaluate("Math.random()")] == [0.9814449138939381, 0.2220287504605949]
