"""`mcp --attach` uses a running browser's logins, and leaves the rest of it alone."""

import asyncio
import os
import signal
import subprocess
import time
from pathlib import Path

import pytest
from mcp.types import ElicitResult
from support.mcp_client import connected
from support.web import javascript

from foreclick import ForeclickError, guard
from foreclick.browser.cdp.chromium import find_chromium
from foreclick.browser.cdp.running import attach_to_chromium
from foreclick.environment.browser import AttachedBrowser
from foreclick.safety.consent import Consent
from foreclick.servers.mcp.limits import McpLimits

pytestmark = pytest.mark.anyio

WORKER = "onactivate = () => clients.claim(); onfetch = (event) => event.respondWith(fetch(event.request))"
SIGN_IN = """(async () => {
  document.cookie = 'user=ann'; localStorage.theme = 'dark';
  await navigator.serviceWorker.register('/worker.js'); await navigator.serviceWorker.ready;
})()"""
PAGE = """<p id=who></p><form method=post action=/send><button>Send</button></form>
<form method=post action=/popup target=_blank><button>Publish</button></form>
<a href=/notes/1/delete target=_blank rel=noopener>Delete</a><a href=/help target=_blank>Help</a>
<script>who.innerText = document.cookie + ' ' + localStorage.theme;
onpagehide = () => navigator.sendBeacon('/bye')</script>"""


@pytest.fixture
def profile(tmp_path):
    flags = ["--headless", "--remote-debugging-port=0", f"--user-data-dir={tmp_path}"]
    flags += [
        "--disable-background-networking",
        *["--no-sandbox"] * (os.geteuid() == 0),
        "about:blank",
    ]
    command, file = [find_chromium(None, headless=True), *flags], tmp_path / "DevToolsActivePort"
    with subprocess.Popen(command, stderr=subprocess.DEVNULL, start_new_session=True) as chromium:
        try:
            while chromium.poll() is None and not (file.exists() and file.stat().st_size):
                time.sleep(0.02)
            yield str(tmp_path)
        finally:
            os.killpg(chromium.pid, signal.SIGKILL)


async def open_as_user(connection, url):
    """Return a function that runs a script in a tab of the user's own."""
    target = await connection.root.send("Target.createTarget", url="about:blank")
    attached = await connection.root.send("Target.attachToTarget", flatten=True, **target)
    tab = connection.sessions[attached["sessionId"]]
    await tab.send("Page.navigate", url=url)

    async def run(script):
        return (await tab.send("Runtime.evaluate", expression=script, awaitPromise=True))["result"].get(
            "value"
        )

    return run


async def tabs_of(connection):
    targets = (await connection.root.send("Target.getTargets"))["targetInfos"]
    return {each["targetId"] for each in targets if each["type"] == "page"}


async def test_it_drives_a_tab_of_its_own_with_the_users_cookies(profile, web):
    web.serve(javascript(WORKER), "/worker.js")
    answers = ["decline"] * 3 + ["accept"]

    async def person(context, params):
        return ElicitResult(action=answers.pop(0))

    async with attach_to_chromium(profile) as user:
        earlier = await open_as_user(user, web.serve("Mine"))
        await earlier(SIGN_IN)
        async with (
            AttachedBrowser(profile) as browser,
            connected(browser, web.serve(PAGE), person, attach=profile) as agent,
        ):
            own = await tabs_of(user)
            shown = await agent("observe")
            assert "user=ann dark" in shown and "Tabs:" not in shown
            for name in ("Send", "Publish", "Delete"):
                assert "Not sent" in await agent.click(name)
            for how in ("modifiers=['Control']", "button='middle'"):
                assert "opens no tab" in await agent(
                    "act", action=f"click('{await agent.id_of('Delete')}', {how})"
                )
            assert web.writes == web.asked("/notes/1/delete") == [] and len(answers) == 1

            before = await tabs_of(user)
            later = await open_as_user(user, web.serve("Mine too"))
            own |= await tabs_of(user) - before
            for tab in (earlier, later):
                assert await tab("fetch('/mine', {method: 'POST'}).then((reply) => reply.ok)")
            preview = await agent.client.call_tool("preview", {"actions": ["noop()"], "fork": True})
            assert "cannot be forked" in preview.structured_content["previews"][0]["error"]
            assert "Approved: POST /popup" in (reply := await agent.click("Publish")) and "Tabs:" in reply
        assert await earlier("document.cookie + ' ' + localStorage.theme") == "user=ann dark"
        async with asyncio.timeout(60):
            while await tabs_of(user) != own:  # noqa: ASYNC110 - Nothing announces it to this client.
                await asyncio.sleep(0.02)
    assert web.writes == ["POST /mine", "POST /mine", "POST /popup"]
    assert not web.asked("/.foreclick-blank")
    assert web.asked("/popup")[0].cookies == {"user": "ann"}


async def test_what_needs_a_browser_of_our_own_is_refused():
    with pytest.raises(ForeclickError, match="Leave out --login"):
        McpLimits(attach="9222", login=Path("login.json"))
    with pytest.raises(ForeclickError, match="only http"):
        await McpLimits(attach="9222").check("shop")


async def test_behind_a_guard_a_write_is_the_guards_to_decide(web):
    url, answers = web.serve("<form method=post action=/send><button>Send</button></form>"), [False, True]
    async with (
        guard(url, approve=lambda write: answers.pop(0), headless=True) as guarded,
        AttachedBrowser(guarded.cdp) as browser,
        connected(browser, url, attach=guarded.cdp, consent=Consent(allow_writes=True)) as agent,
    ):
        await agent.click("Send")
        assert web.writes == [] and answers == [True]
        await agent("open", place=url)
        await agent.click("Send")
    assert web.writes == ["POST /send"]
