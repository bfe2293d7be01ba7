"""What comes late or stays only a moment is in the step's tree."""

import pytest
from browser.driving import SAY, act, click
from support.web import Reply, javascript

pytestmark = pytest.mark.anyio
WORDS = ("It ", "ships ", "Friday.")
READERS = {
    "Reader": "const d = r.body.getReader(); for (let c; !(c = await d.read()).done; ) show(c.value)",
    "Iterate": "for await (const c of r.body) show(c)",
    "Pipe": "r.body.pipeTo(new WritableStream({ write: show }))",
    "Decode": "for await (const text of r.body.pipeThrough(new TextDecoderStream())) out.append(text)",
    "Bytes": "show(await r.bytes())",
}
OTHERS = {
    "Events": """const s = new EventSource('/events');
        s.addEventListener('word', (e) => out.append(e.data)); s.onerror = () => s.close()""",
    "Socket": "socket.onmessage = (e) => out.append(e.data); socket.send('When?')",
    "Worker": "const w = new Worker('/worker.js'); w.onmessage = (e) => out.append(e.data); w.postMessage(0)",
    "Database": """const open = indexedDB.open('parcels');
        open.onupgradeneeded = () => open.result.createObjectStore('all').put('It ships Friday.', 1);
        open.onsuccess = () => (open.result.transaction('all').objectStore('all').get(1).onsuccess =
          (e) => out.append(e.target.result))""",
}


def buttons(scripts):
    return "".join(
        f'<button onclick="(async () => {{ {script} }})()">{name}</button>'
        for name, script in scripts.items()
    )


async def test_a_reply_is_waited_for_however_it_is_read(show, web):
    web.serve(Reply(parts=WORDS), "/answer")
    web.serve(Reply(parts=[f"event: word\ndata: {word}\n\n" for word in WORDS]), "/events")
    slow = "onmessage = () => setTimeout(() => postMessage('It ships Friday.'), 150)"
    web.serve(javascript(slow), "/worker.js")
    scripts = {name: f"const r = await fetch('/answer'); {code}" for name, code in READERS.items()} | OTHERS
    setup = """<p id=out></p><script>show = (bytes) => out.append(new TextDecoder().decode(bytes));
      socket = new WebSocket(`ws://${location.host}/answer`)</script>"""
    async with show(
        setup + buttons({name: f"out.textContent = ''; {js}" for name, js in scripts.items()})
    ) as page:
        for name in scripts:
            seen = await click(page, name)
            assert "Friday." in seen.tree, name
            assert seen.settled.startswith("quiet"), name


async def test_a_stream_that_stays_open_does_not_hold_up_the_first_page(show, web):
    script = "new ReadableStream().getReader().read(); new EventSource('/?delay=600000')"
    async with show(f"Feed<script>{script}</script>") as page:
        assert (await page.observe()).settled.startswith("quiet")


async def test_scrolling_that_a_field_sets_off_is_heard(show):
    body = f"""{SAY}<input aria-label=Row oninput="pane.scrollTop = value">
      <div id=pane style="height:50px;overflow:auto" onscroll="say('At ' + scrollTop)">
      <p style="height:900px">"""
    async with show(body) as page:
        for row in ("100", "200", "300"):
            assert f"At {row}" in (await act(page, "fill", "Row", row)).tree


PASSING = {
    "Copied": "copy.textContent = 'Copied'; setTimeout(() => (copy.textContent = 'Copy'), 600)",
    "Out of stock": "bar.style.visibility = ''; setTimeout(() => (bar.style.visibility = 'hidden'), 600)",
    "Not sent": """const toast = add('<b>Not</b> sent');
        toast.animate({opacity: [1, 0]}, 1200).onfinish = () => toast.remove()""",
    "Booking failed": """const toast = add('<p role=status>Booking failed</p>');
        setTimeout(() => (toast.remove(), add('Try another day')), 600)""",
    "No seats": """const host = add(''); host.attachShadow({mode: 'open'}).innerHTML = '<p>No seats</p>';
        setTimeout(() => host.remove(), 600)""",
}
STAGES = {
    "Stage": "const p = add('Step one'); setTimeout(() => (p.textContent = 'Step two'), 600)",
    "Progress": "const p = add('Loading…'); setTimeout(() => p.remove(), 600)",
    "Old": "setTimeout(() => old.remove(), 600)",
}
STAGE = """<p id=copy>Copy</p><p id=old>Old news</p><div id=bar style="visibility:hidden">Out of stock</div>
<script>add = (innerHTML) =>
  document.body.appendChild(Object.assign(document.createElement("div"), {innerHTML}))</script>"""


@pytest.mark.parametrize("options", [{}, {"clock": "2030-01-01"}], ids=["real", "controlled"])
async def test_a_message_that_has_gone_is_reported_and_nothing_else_is(show, options):
    scripts = {f"Do {name}": script for name, script in (PASSING | STAGES).items()}
    async with show(STAGE + buttons(scripts), **options) as page:
        for text in PASSING:
            assert f"status {text!r}, gone" in (await click(page, f"Do {text}")).tree
            assert f"status {text!r}, gone" in (await page.observe()).tree
        for name in STAGES:
            assert ", gone" not in (await click(page, f"Do {name}")).tree, name


async def test_a_message_with_a_button_or_a_countdown_is_still_there(show):
    toast = """const toast = add('Archived <button onclick=say(`Undone`)>Undo</button>');
      toast.style.position = 'fixed';"""
    count = """const end = performance.now() + 4000; (function draw(now) {
      toast.style.opacity = end - now; now < end ? requestAnimationFrame(draw) : toast.remove() })(0)"""
    scripts = {"Timer": f"{toast} setTimeout(() => toast.remove(), 1400)", "Frames": toast + count}
    async with show(SAY + STAGE + buttons(scripts), clock="2030-01-01") as page:
        for number, name in enumerate(scripts, 1):
            assert (await click(page, name, "Undo")).tree.count("Undone") == number
