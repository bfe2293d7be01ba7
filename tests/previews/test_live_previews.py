"""Previews and MCP on a live site: what only looks never acts, and nothing acts without consent."""

import os
import re
import sys
from contextlib import asynccontextmanager

import pytest
from mcp import Client, StdioServerParameters
from support.notes import ACTING, NOTES, READING, TIDY, acted, serve_shop
from support.web import Web

from foreclick import ForeclickError, load_world_model
from foreclick.safety.consent import Consent
from foreclick.servers.mcp.limits import McpLimits
from foreclick.servers.mcp.session import McpSession

pytestmark = pytest.mark.anyio

SCRIPTED = """<button id=icon><svg width=9 height=9></svg></button>
<input aria-label=Title id=saving><input aria-label=Plain><input aria-label=Search id=finding>
<form id=all><select aria-label=Colour><option>Red<option>Blue</select></form>
<script>
icon.onclick = () => fetch('/notes/1', {method: 'DELETE'});
saving.addEventListener('input', () => setTimeout(() => fetch('/notes/1', {method: 'PUT'}), 60000));
finding.addEventListener('input', () => fetch('/find'));
all.addEventListener('change', () => fetch('/notes/1', {method: 'PUT'}));
</script>"""


@pytest.fixture
def web():
    with Web() as server:
        yield server


@pytest.fixture
def seated(browser):
    @asynccontextmanager
    async def seated(start, **terms):
        seat = McpSession(browser, load_world_model("rules"), McpLimits(start, **terms))
        try:
            yield seat
        finally:
            await seat.close()

    return seated


async def on(seat, name, action="click('{}')"):
    return action.format(re.search(rf"\[(\d+)\] \w+ '{name}'", await seat.observe())[1])


@pytest.mark.parametrize("fork", [False, True])
async def test_a_link_that_acts_is_flagged_and_not_sent(seated, web, fork):
    async with seated(web.serve(NOTES)) as seat:
        names = [*ACTING, "Remove", *READING]
        found = dict(
            zip(names, await seat.preview([await on(seat, each) for each in names], fork, ""), strict=True)
        )
    assert [name for name in names if found[name].writes] == [*ACTING, "Remove"]
    assert all(found[name].irreversible for name in ("Delete", "Cancel order", "Buy now"))
    assert not any("did not change" in each.reason for each in found.values())
    assert acted(web) == []


@pytest.mark.parametrize("fork", [False, True])
async def test_a_control_with_an_unknown_script_is_not_cleared(seated, web, fork):
    async with seated(web.serve(SCRIPTED + TIDY)) as seat:
        actions = [
            await on(seat, "Tidy up"),
            "click('1')",
            await on(seat, "Colour", "select_option('{}', 'Blue')"),
        ]
        actions += [await on(seat, name, "fill('{}', 'tea')") for name in ("Title", "Plain", "Search")]
        tidy, *others = found = await seat.preview(actions, fork, "")
    assert [each.writes for each in found] == [True, True, True, True, False, False]
    assert "doubt" in others[2].reason
    assert tidy.irreversible == fork
    assert web.writes == []


async def test_previews_after_a_link_that_acted_do_not_send_it_again(seated, web):
    web.serve(NOTES, "/buy")
    async with seated(web.serve(NOTES), consent=Consent(allow_writes=True)) as seat:
        assert not (await seat.act(await on(seat, "Buy now"))).failed
        found = await seat.preview([await on(seat, name) for name in READING], True, "")
    assert [(each.tried, each.writes) for each in found] == [(True, False)] * 3
    assert acted(web) == ["/buy"]


@pytest.mark.parametrize("read_only", [False, True])
async def test_without_consent_no_link_that_acts_is_clicked_or_opened(seated, web, read_only):
    async with seated(web.serve(NOTES), read_only=read_only) as seat:
        reply = await seat.act(await on(seat, "Delete note two"))
        assert reply.failed and ("--read-only" if read_only else "--allow-writes") in reply.text
        with pytest.raises(ForeclickError, match="was not opened"):
            await seat.open(f"{web.url}/delete.php?id=2")
        assert not (await seat.act(await on(seat, "About"))).failed
    assert acted(web) == []


async def test_a_local_address_is_opened_only_if_it_was_allowed_at_the_start(seated, web):
    for allow in ((), ["*"]):
        async with seated(None, allow=allow) as seat:
            with pytest.raises(ForeclickError, match="--allow"):
                await seat.open(web.serve("Admin", "/"))
    assert web.requests == []
    async with seated(None, allow=[web.url]) as seat:
        assert "Admin" in await seat.open(web.other_url)


@pytest.mark.parametrize("flags", [[], ["--allow-writes"]])
async def test_the_server_writes_only_when_it_is_started_so_and_says_which_calls_failed(web, flags):
    command = ["-m", "foreclick", "mcp", serve_shop(web), *flags]
    async with Client(
        StdioServerParameters(command=sys.executable, args=command, env=dict(os.environ))
    ) as client:
        slip = await client.call_tool("act", {"action": "nonsense"})
        order = await client.call_tool("act", {"action": "click('2')"})
    assert slip.is_error and slip.content[0].text.startswith("Error: The action was not understood")
    assert order.is_error == (not flags)
    assert web.writes == ["POST /order"] * len(flags)
