"""A failure is unscored, spoils nothing else, and leaves nothing behind."""

import asyncio
import os
import signal
import subprocess
import sys

import psutil
import pytest
from browser.driving import SAY, click, do, hurry, id_of, said, until
from support.web import Reply, Web

from foreclick.core.errors import ForeclickError, Unscored
from foreclick.environment.browser import Browser, browse

pytestmark = pytest.mark.anyio
WORKS = f"{SAY}<button onclick='say(1)'>Go</button>"
HOLDS_A_PAGE = """
import asyncio, sys, foreclick.environment.browser as module
async def main():
    async with module.browse(sys.argv[1]):
        print("open", flush=True)
        await asyncio.sleep(600)
asyncio.run(main())
"""


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


async def assert_works(opening):
    async with opening as page:
        await click(page, "Go")
        assert await said(page) == ["1"]


async def test_an_endless_loop_is_unscored_and_spoils_no_other_episode(episode):
    async with episode(WORKS) as neighbour, episode("<button onclick='for(;;);'>Spin</button>") as page:
        hurry(page, step_seconds=4)
        for _ in range(2):
            with pytest.raises(Unscored, match="did not answer") as raised:
                await click(page, "Spin")
            assert raised.value.boundary == "browser"
        await click(neighbour, "Go")
        hurry(page, step_seconds=150)
        assert "Spin" in (await page.reset()).tree


async def test_a_server_that_never_answers_is_the_sites_failure(episode):
    async with episode("<a href=/?delay=600000>Wait</a>") as page:
        hurry(page, step_seconds=4)
        with pytest.raises(Unscored) as raised:
            await click(page, "Wait")
    assert raised.value.boundary == "site"


async def test_a_server_that_is_down(browser, episode):
    with Web() as stopped:
        pass
    with pytest.raises(Unscored, match=r"site: .*REFUSED"):
        async with browser.browse(stopped.url):
            pass
    async with episode(WORKS, allow=stopped.url) as page:
        assert "REFUSED" in (await page.step(f"goto('{stopped.url}')")).error
        assert "Go" in (await do(page, "go_back()")).tree


async def test_a_start_that_is_no_page_is_the_sites_failure(episode):
    for reply in (Reply(status=204), Reply("a", headers={"Content-Disposition": "attachment"})):
        with pytest.raises(Unscored, match="site: "):
            async with episode(reply):
                pass


@pytest.mark.parametrize("kind", ["renderer", "browser"])
async def test_a_killed_process_is_unscored_and_the_next_episode_works(browser, episode, kind):
    async with episode(WORKS) as page:
        running = (await browser._engine.session.send("SystemInfo.getProcessInfo"))["processInfo"]
        ours = {child.pid for child in psutil.Process().children(recursive=True)}
        for pid in {each["id"] for each in running if each["type"] == kind} & ours:
            os.kill(pid, signal.SIGKILL)
        with pytest.raises(Unscored, match="browser: "):
            await do(page, "noop(500)")
    await assert_works(episode(WORKS))


async def test_a_cancelled_step_leaves_a_page_that_works_and_forks(episode, web):
    web.serve(WORKS, "/slow")
    async with episode("<a href=/slow?delay=700>Slow</a>") as page:
        step = asyncio.create_task(page.step(f"click('{id_of(await page.observe(), 'Slow')}')"))
        await until(lambda: web.asked("/slow"))
        step.cancel()
        await asyncio.wait([step])
        await click(page, "Go")
        async with page.fork() as fork:
            assert await said(fork) == ["1"]


async def test_a_killed_parent_leaves_no_browser_and_no_profile(web, tmp_path_factory):
    temporary = tmp_path_factory.mktemp("t")
    parent = await asyncio.create_subprocess_exec(
        *(sys.executable, "-c", HOLDS_A_PAGE, web.serve(WORKS)),
        stdout=subprocess.PIPE,
        env=os.environ | {"TMPDIR": str(temporary)},
    )
    try:
        assert await parent.stdout.readline() == b"open\n"
        children = psutil.Process(parent.pid).children(recursive=True)
        assert list(temporary.iterdir())
    finally:
        parent.kill()
        await parent.wait()
    await until(lambda: not any(map(is_alive, children)) and not list(temporary.iterdir()))


async def test_closing_twice_is_safe_and_what_is_closed_says_so(web):
    before = set(psutil.Process().children(recursive=True))
    async with Browser() as own, own.browse(web.serve(WORKS)) as page:
        children = set(psutil.Process().children(recursive=True)) - before
        for closable in (page, page, own, own):
            await closable.close()
    for use in (page.observe(), page.step("noop()"), assert_works(own.browse(web.url))):
        with pytest.raises(ForeclickError, match="closed"):
            await use
    await until(lambda: not any(map(is_alive, children)))


async def test_episodes_run_at_once_in_one_browser_or_their_own(episode, web):
    await asyncio.gather(*map(assert_works, [episode(WORKS), episode(WORKS), browse(web.serve(WORKS))]))


@pytest.mark.parametrize("program", ["/no/such/chromium", "false"])
async def test_a_missing_chromium_says_how_to_get_one(web, program):
    with pytest.raises(ForeclickError, match="install chromium"):
        await assert_works(browse(web.url, chromium=program))
