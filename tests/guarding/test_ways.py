"""Each way of writing, sent by plain Playwright and counted at the server."""

import asyncio
import os
import signal
import sys
from contextlib import suppress

import psutil
import pytest
from support.ways_to_write import WAYS, arrivals, press_go, serve_way, until

import foreclick

pytestmark = pytest.mark.anyio

# Holds each write that is not the first of its way, and says so.
KILLED_GUARD = """
import asyncio, sys
from foreclick.guarding import guard

async def approve(write):
    print(write.url, flush=True)
    return "/w/sent-" in write.url or await asyncio.Future()

async def main():
    async with guard(sys.argv[1], approve=approve, headless=True) as guarded:
        print(guarded.cdp, flush=True)
        await guarded.wait()

asyncio.run(main())
"""


def decided(guarded, name):
    return [each for each in guarded.rulings if each.write.url.partition("?")[0].endswith(f"/w/{name}")]


@pytest.mark.parametrize("way", WAYS)
async def test_a_refused_write_never_arrives_and_an_approved_one_arrives_once(guarded, site, way):
    refused, approved = f"no-{way}", f"yes-{way}"
    guarded.approver.answer = lambda write: "/w/yes-" in write.url
    async with await guarded.browser.new_context() as own:  # The agent's own context is guarded too.
        await press_go(own, serve_way(site, way, refused))
        await until(lambda: decided(guarded, refused))
        await press_go(guarded.context, serve_way(site, way, approved))
        await until(lambda: arrivals(site, approved))
    assert (arrivals(site, refused), arrivals(site, approved)) == (0, 1)
    assert [each.approved for name in (refused, approved) for each in decided(guarded, name)] == [False, True]


async def test_no_answer_in_time_is_a_refusal_even_if_a_yes_follows(playwright, site):
    async def late(write):
        try:
            await asyncio.Future()
        except asyncio.CancelledError:
            return True

    async with foreclick.guard(site.serve(""), approve=late, headless=True, timeout=0.3) as guarded:
        context = (await playwright.chromium.connect_over_cdp(guarded.cdp)).contexts[0]
        await asyncio.gather(*[press_go(context, serve_way(site, way, f"late-{way}")) for way in WAYS])
        await until(lambda: all(decided(guarded, f"late-{way}") for way in WAYS))
    assert {(each.approved, each.by) for each in guarded.rulings} == {(False, "time-out")}
    assert [way for way in WAYS if arrivals(site, f"late-{way}")] == []


async def test_a_write_that_is_approved_as_the_block_ends_is_not_cut_off(site):
    answered, is_approved = [], asyncio.Event()
    site.serve(lambda request: answered.append(request) or "", "/last")
    page = site.serve("<script>onload = () => fetch('/last?delay=300', {method: 'POST'})</script>")

    async def approve(write):
        is_approved.set()
        return True

    async with foreclick.guard(page, approve=approve, headless=True):
        await is_approved.wait()
        await asyncio.sleep(0)
    assert len(answered) == 1


async def test_a_killed_guard_sends_nothing_that_it_held_and_leaves_nothing(playwright, site, tmp_path):
    command = (sys.executable, "-c", KILLED_GUARD, site.serve(""))
    process = await asyncio.create_subprocess_exec(
        *command, stdout=asyncio.subprocess.PIPE, env=os.environ | {"TMPDIR": str(tmp_path)}
    )
    try:
        address = (await process.stdout.readline()).decode().strip()
        context = (await playwright.chromium.connect_over_cdp(address)).contexts[0]
        await press_go(context, serve_way(site, "form", "sent-form"))
        await until(lambda: arrivals(site, "sent-form"))
        await asyncio.gather(*[press_go(context, serve_way(site, way, f"killed-{way}")) for way in WAYS])
        unheld = set(WAYS)
        with suppress(TimeoutError):
            while unheld and (line := await asyncio.wait_for(process.stdout.readline(), 20)):
                unheld.discard(line.decode().strip().partition("?")[0].partition("/w/killed-")[2])
        started = psutil.Process(process.pid).children(recursive=True)
    finally:
        process.send_signal(signal.SIGKILL)
        await process.wait()
    assert not unheld
    await until(lambda: not any(map(is_alive, started)))
    assert [way for way in WAYS if arrivals(site, f"killed-{way}")] == []
    assert arrivals(site, "sent-form") == 1
    assert not list(tmp_path.glob("foreclick-profile-*"))


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False
