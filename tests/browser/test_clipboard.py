"""Each page has a clipboard of its own."""

import asyncio

import pytest
from browser.driving import SAY, act, click, do, said

pytestmark = pytest.mark.anyio
FIELDS = "<input aria-label=Ours value=ours><input aria-label=Theirs value=theirs><input id=to aria-label=To>"
READ = """<button onclick="navigator.clipboard.readText().then(say, (e) => say(e.name))">%s</button>"""


async def copy(page, name, keys="ControlOrMeta+c"):
    await act(page, "press", name, "ControlOrMeta+a")
    await act(page, "press", name, keys)


async def pasted(page, keys="ControlOrMeta+v"):
    await act(page, "clear", "To")
    await act(page, "press", "To", keys)
    return await page.evaluate("to.value")


async def test_forks_and_episodes_that_copy_at_once_keep_their_own(show, episode):
    async with show(FIELDS) as page, episode(FIELDS) as other:
        await copy(page, "Ours")
        assert await pasted(other) == ""
        async with page.fork() as fork:
            assert await pasted(fork) == "ours"
            await act(other, "fill", "Theirs", "third")
            await asyncio.gather(copy(fork, "Theirs"), copy(other, "Theirs"))
            assert await asyncio.gather(*map(pasted, (page, fork, other))) == ["ours", "theirs", "third"]
        await page.reset()
        assert await pasted(page) == ""


async def test_a_replayed_paste_gets_what_was_copied_on_an_earlier_page(show, web):
    tokens = iter(range(100))
    web.serve(FIELDS, "/next")
    first = "<input aria-label=Token value=token%d><a href=/next>Next</a>"
    async with show(lambda _: first % next(tokens)) as page:
        await copy(page, "Token")
        await click(page, "Next")
        assert await pasted(page) == "token0"
        await copy(page, "Theirs")
        async with page.fork() as fork:
            assert await fork.evaluate("to.value") == "token0"
            assert await pasted(fork) == "theirs"


async def test_every_way_to_copy_reaches_every_way_to_paste(show):
    body = f"""{SAY}{FIELDS}{READ % "Read"}<input type=password aria-label=Key value=hidden>
      <input aria-label=Own oncopy="event.clipboardData.setData('text/plain', 'set'); return false">
      <input aria-label=Refuses onpaste="say(event.clipboardData.getData('text')); return false">
      <div id=rich contenteditable aria-label=Rich></div>
      <button onclick="byCommand()">Command</button><button onclick="asItem()">Item</button>
      <button onclick="navigator.clipboard.read().then(([item]) => say(item.types.toSorted()))">Types</button>
      <script>
      byCommand = () => {{
        const area = document.body.appendChild(document.createElement("textarea"));
        area.value = "two\\nlines"; area.select(); say(document.execCommand("copy")); area.remove();
      }};
      asItem = () => navigator.clipboard.write([new ClipboardItem({{
        "text/plain": new Blob(["bold"], {{type: "text/plain"}}),
        "text/html": new Blob(["<b onclick='say(0)'>bold</b>"], {{type: "text/html"}}),
      }})]).then(() => say("written"));
      </script>"""
    async with show(body) as page:
        await copy(page, "Ours", "Control+Insert")
        await copy(page, "Key")
        assert await pasted(page, "Shift+Insert") == "ours"
        await copy(page, "Theirs", "Shift+Delete")
        assert "value='theirs'" not in (await click(page, "Read")).tree
        await copy(page, "Own")
        assert "value='set'" not in (await act(page, "press", "Refuses", "ControlOrMeta+v")).tree
        await click(page, "Command")
        assert await pasted(page) == "two lines"
        await click(page, "Item", "Types")
        await act(page, "press", "Rich", "ControlOrMeta+v")
        assert await page.evaluate("[rich.innerText, rich.innerHTML.includes('say')]") == ["bold", False]
        assert await said(page) == ["theirs", "set", "true", "written", "text/html,text/plain"]


async def test_frames_share_their_pages_clipboard(show, web):
    write = """<button onclick="navigator.clipboard.writeText('framed')">Write</button>"""
    web.serve(SAY + write + READ % "Allowed", "/allowed")
    web.serve(SAY + READ % "Stranger", "/stranger")
    body = f"""{FIELDS}<iframe allow="clipboard-read; clipboard-write" src={web.other_url}/allowed></iframe>
      <iframe src={web.other_url}/stranger></iframe>
      <iframe sandbox=allow-same-origin srcdoc="<input aria-label=Inert>"></iframe>
      <iframe id=written></iframe>
      <script>with (written.contentDocument) write("<input aria-label=Written>"), close()</script>"""
    async with show(body) as page:
        tree = (await click(page, "Write", "Allowed", "Stranger")).tree
        assert (tree.count("'framed'"), tree.count("NotAllowedError")) == (1, 1)
        await act(page, "press", "Inert", "ControlOrMeta+v")
        assert (await act(page, "press", "Written", "ControlOrMeta+v")).tree.count("value='framed'") == 2
        await act(page, "fill", "Inert", "inert")
        await do(page, "press [ControlOrMeta+a]", "press [ControlOrMeta+c]")
        assert await pasted(page) == "inert"
