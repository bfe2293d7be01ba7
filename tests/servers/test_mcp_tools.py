import base64
import io
import re

import pytest
from PIL import Image
from support.mcp_client import connected
from support.web import Reply

pytestmark = pytest.mark.anyio

MENU = "<nav><a href=/one>First page</a> <a href=/two>Second page</a> <a href=#>Top of the page</a></nav>"
FORM = """<title>Form</title><input aria-label=Name><input aria-label=Password type=password id=secret>
<button>Idle</button><button onclick="show()">Show</button><a href=/two>Away</a><p id=out>Loading now</p>
<script>show = () => {
  out.innerText = secret.value; out.style.background = 'red';
  console.log('typed', secret.value, {api_key: 'k1k2k3k4k5'}); console.log('again'); console.log('again');
  fetch('/missing?token=abc'); throw new Error('broken');
}</script>"""


async def test_a_menu_keeps_its_ids_on_the_next_page_and_in_its_forks(browser, web):
    for path in ("one", "two"):
        web.serve(f"{MENU}<h1>Page {path}</h1><button>Buy</button>", f"/{path}")
    async with connected(browser, f"{web.url}/one") as agent:
        first, buy = await agent.id_of("First page"), await agent.id_of("Buy")
        reply = await agent.click("Second page")
        assert "As before: [1] navigation" in reply and "link" not in reply and "Page two" in reply
        assert f"[{buy}]" not in reply
        preview = await agent.client.call_tool("preview", {"actions": [f"click('{first}')"], "fork": True})
        assert "Page one" in preview.structured_content["previews"][0]["prediction"]
        assert "Page one" in await agent("act", action=f"click('{first}')")
        assert f"url='{web.url}/two'" in await agent("act", action="noop(0)", whole=True)


async def test_actions_in_one_call_with_their_console_and_picture(browser, web):
    web.serve(Reply("no", 404), "/missing")
    async with connected(browser, web.serve(FORM)) as agent:
        assert (await agent.click("Idle")).endswith("\n\nNothing changed on the page.")
        reply = await agent("act", actions=["fill('1', 'Bo')", "click('99')", "fill('1', 'Cy')"])
        assert agent.failed and reply.startswith("Action 2 of 3 failed. The later ones were not taken.")
        assert reply.endswith("\n~\t[1] textbox 'Name' value='Bo'")

        reply = await agent("act", actions=["fill('2', 'hunter22')", "click('4')"])
        assert not agent.failed and "Console: 2 new errors" in reply and "hunter22" not in reply
        console = await agent("console")
        assert "log: again (2 times)" in console and "/missing answered 404" in console
        assert "error: Uncaught Error: broken" in console and "log: typed" in console
        assert not re.search("hunter22|k1k2|abc|foreclick", console)
        assert "log:" not in await agent("console", errors_only=True)

        [image] = (await agent.client.call_tool("screenshot")).content
        colours = Image.open(io.BytesIO(base64.b64decode(image.data))).convert("RGB").getcolors(10**6)
        assert image.mime_type == "image/png" and max(n for n, colour in colours if colour == (0, 0, 0)) > 800

        reply = await agent("act", actions=["click('5')", "click('4')"])
        assert agent.failed and "Its id is from an earlier page" in reply
        assert "Give either" in await agent("act") and agent.failed


async def test_waiting_for_a_text_to_come_and_go(browser, web):
    later = "<script>new EventSource('/news').onmessage = () => out.innerHTML = 'All <b>DONE</b>'</script>"
    web.serve(Reply(parts=(":\n\n",) * 4 + ("data: 1\n\n",)), "/news")
    async with connected(browser, web.serve(f"<p id=out>Loading</p>{later}")) as agent:
        reply = await agent("wait_for", text="all done", seconds=60)
        assert reply.startswith("The text is there.") and "DONE" in reply
        assert (await agent("wait_for", text="Loading", gone=True)).startswith("The text has gone.")
        assert "not on the page after 0.1 seconds" in await agent("wait_for", text="Never", seconds=0.1)
        assert agent.failed


async def test_a_flood_of_messages_is_cut_to_the_latest(browser, web):
    flood = "<script>for (let n = 0; n < 300; n++) console.warn(n, 'x '.repeat(400))</script>"
    async with connected(browser, web.serve(flood), max_chars=1200) as agent:
        console = await agent("console")
    assert len(console) <= 1200 and console.startswith("… 298 earlier") and "\nwarning: 299 x" in console
