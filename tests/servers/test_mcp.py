import asyncio
import os
import re
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace
from urllib.parse import urlsplit

import psutil
import pytest
from mcp import Client, StdioServerParameters
from support.mcp_replies import Picture
from support.web import Web

from foreclick import load_world_model
from foreclick.arena.reference import Reference
from foreclick.arena.suite import TEMPLATES, arena_task
from foreclick.core.errors import ForeclickError
from foreclick.core.types import Context, Observation, Prediction
from foreclick.servers.mcp.limits import McpLimits
from foreclick.servers.mcp.session import McpSession

pytestmark = pytest.mark.anyio

EXAMPLE = Path(__file__).parents[2] / "examples" / "drive_over_mcp.py"
PAGE = """<title>Mail</title><form method=post action=/send><input type=password><button>Send</button></form>
<button onclick="this.after('Nothing new')">Refresh</button><a href=/logout>Leave</a>"""


@pytest.fixture
def web():
    with Web() as server:
        yield server


async def said(client, tool, **arguments):
    reply = await client.call_tool(tool, arguments)
    assert not reply.is_error, reply.content
    return reply.content[0].text


async def whole_page(client, picture, reply):
    picture.take(reply)
    while picture.more_at:
        picture.take(await said(client, "observe", start=picture.more_at), continues=True)
    return Observation(picture.tree, picture.url)


async def test_the_official_client_drives_a_shop_task_to_success(tmp_path):
    task, earlier = arena_task("shop.write-review.0"), set(psutil.Process().children(recursive=True))
    # The solution is given the goal's values, and sees the shop only through the tools.
    places = SimpleNamespace(place=lambda url: "shop" + url.removeprefix(f"http://{urlsplit(url).netloc}"))
    solution = Reference(TEMPLATES[task.template], task, places)
    command = ["-m", "foreclick", "mcp", "--max-chars", "4000"]
    async with Client(
        StdioServerParameters(command=sys.executable, args=command, env=dict(os.environ))
    ) as client:
        assert "Call open" in (await client.call_tool("observe")).content[0].text
        shown = await said(client, "open", place=task.id)
        assert shown.startswith(f"Goal: {task.goal}\n") and "… Cut at" in shown
        tried, picture = None, Picture()
        while not shown.startswith("The task"):
            seen = await whole_page(client, picture, shown)
            action = await solution.act(Context(task.goal, (), seen))
            if (save := re.search(r"\[(\d+)\] button 'Save review'", seen.tree)) and f"'{save[1]}'" in action:
                reply = await client.call_tool("preview", {"actions": [action, "click('0')"], "fork": True})
                tried, slip = reply.structured_content["previews"]
            shown = await said(client, "act", action=action)
        # A review from the fork would have made the shop refuse this one, or the grader count two.
        assert shown == "The task passed."
        assert tried["tried"] and tried["writes"] and "changed the site's data" in tried["reason"]
        assert "Among the rows, it adds reviews_productreview '" in tried["prediction"]
        assert "no line with the id [0]" in slip["error"]
        assert (await client.call_tool("act", {"action": "noop()"})).is_error

        await said(client, "open", place=task.id)
        assert await said(client, "act", action="stop()") == "The task failed."
        started = set(psutil.Process().children(recursive=True)) - earlier
        assert any("chrom" in each.name() for each in started)
    _, left = await asyncio.to_thread(psutil.wait_procs, started, 30, None)
    assert not [each for each in left if each.status() != psutil.STATUS_ZOMBIE]


async def test_previews_on_a_live_site_write_nothing_and_show_no_password(browser, web):
    class Echo:
        async def predict(self, context, action):
            return Prediction(str(action))

    seat = McpSession(browser, Echo(), McpLimits(web.serve(PAGE)))
    try:
        ids = dict(each[::-1] for each in re.findall(r"\[(\d+)\] \w+ '(\w*)'", await seat.observe()))
        clicks = [f"click('{ids[name]}')" for name in ("Send", "Refresh", "Leave")]
        send, refresh, leave = await seat.preview(clicks, True, "")
        field = re.search(r"\[(\d+)\] textbox", await seat.observe())[1]
        [typed] = await seat.preview([f"fill('{field}', 'hunter22')"], False, "")
        assert "Nothing new" not in await seat.observe()
        with pytest.raises(ForeclickError, match="outside the allowed origins"):
            await seat.open(web.outside_url)
    finally:
        await seat.close()
    assert send.tried and send.irreversible and "would submit POST /send" in send.reason
    assert refresh.tried and not refresh.writes and "Nothing new" in refresh.prediction
    assert leave.writes and "would submit GET /logout" in leave.reason
    assert typed.prediction == f"fill('{field}', '••••••••')"
    assert not web.writes and not web.asked("/logout")


async def test_a_memory_learns_from_the_clients_own_steps(browser, web):
    page = "<title>Mail</title><details><summary>Tools</summary><button>Export contacts</button></details>"
    seat = McpSession(browser, load_world_model("memory"), McpLimits(web.serve(page)))
    try:
        click = f"click({re.search(r'.([0-9]+). DisclosureTriangle', await seat.observe())[1]})"
        [before] = await seat.preview([click], False, "")
        for _ in ("open", "close"):
            await seat.act(click)
        [after] = await seat.preview([click], False, "")
    finally:
        await seat.close()
    assert "Export contacts" not in before.prediction
    assert '"Export contacts"' in after.prediction and after.evidence.startswith("Recalled")


async def test_a_misspelled_place_gets_a_hint():
    with pytest.raises(ForeclickError, match=r"Did you mean shop\.order\.1\?"):
        await McpLimits().check("shop.ordre.1")


def test_the_example_presses_only_the_harmless_button(web):
    output = subprocess.check_output([sys.executable, EXAMPLE, web.serve(PAGE)], text=True)
    assert 'writes. "Send"' in output and "Nothing new" in output
    assert not web.writes
