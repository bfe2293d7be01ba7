"""On a site that cannot be put back, a fork only reads."""

import pytest
from browser.driving import SAY, act, attempt, click, do, said, shows, until
from support.web import MESSAGE, Reply, javascript, redirect

from foreclick.core.errors import ForkError

pytestmark = pytest.mark.anyio
POST = "fetch('/write', {method: 'POST'})"
FORM = "<form method=post action=/write %s><button>Send</button></form>"
SOCKET = "{ const s = new WebSocket(`ws://${location.host}/write`); s.onopen = () => s.send('x') }"


def on_click(script):
    return f'<button onclick="{script}">Send</button>'


def in_worker(kind, name):
    return on_click(f"window.worker = new {kind}('/{name}.js')")


WRITERS = {
    "form": FORM % "",
    "form to a new tab": FORM % "target=_blank",
    "form to a frame": "<iframe name=sink></iframe>" + FORM % "target=sink",
    "form in a frame": "<iframe src=/form></iframe>",
    "form in a cross-site frame": "<iframe src=OTHER/form></iframe>",
    "fetch in a cross-site frame": "<iframe src=OTHER/fetch></iframe>",
    "fetch": on_click("fetch('/write', {method: 'DELETE'})"),
    "xhr": on_click("x = new XMLHttpRequest(); x.open('PUT', '/write'); x.send()"),
    "synchronous xhr": on_click("x = new XMLHttpRequest(); x.open('POST', '/write', false); x.send()"),
    "beacon": on_click("navigator.sendBeacon('/write', 'x')"),
    "keepalive": on_click("fetch('/write', {method: 'POST', keepalive: true})"),
    "pop-up": on_click(f"window.open().document.write(`<script>{POST}</script>`)"),
    "empty pop-up": on_click(f"window.open().{POST}"),
    "socket": on_click(SOCKET),
    "worker": in_worker("Worker", "post"),
    "socket in a worker": in_worker("Worker", "socket"),
    "worker in a worker": in_worker("Worker", "nested"),
    "shared worker": in_worker("SharedWorker", "post"),
    "socket in a shared worker": in_worker("SharedWorker", "socket"),
    "service worker": on_click("navigator.serviceWorker.register('/post.js')"),
    "socket in a service worker": on_click("navigator.serviceWorker.register('/socket.js')"),
}


@pytest.fixture(autouse=True)
def _writing_pages(web):
    web.serve(FORM % "", "/form")
    web.serve(on_click(POST), "/fetch")
    web.serve(javascript(POST), "/post.js")
    web.serve(javascript(SOCKET), "/socket.js")
    web.serve(javascript("new Worker('/socket.js')"), "/nested.js")


@pytest.mark.parametrize("kind", WRITERS)
async def test_a_fork_reports_a_write_and_only_its_parent_sends_it(show, web, kind):
    async with show(WRITERS[kind].replace("OTHER", web.other_url)) as page:
        async with page.fork() as fork:
            seen = await attempt(fork, "click", "Send")
            if "worker" in kind or "socket" in kind:  # A step does not wait for these.
                seen = await shows(fork, "would submit")
        [notice] = seen.blocked
        assert notice.startswith("would submit ")
        assert notice.endswith("/write")
        assert notice in seen.tree
        assert notice in seen.error
        assert web.writes == []
        await click(page, "Send")
        await until(lambda: web.writes)
    assert len(web.writes) == 1


@pytest.mark.parametrize("leave", [None, "goto('/away')", "tab_close()", "new_tab()"])
async def test_a_fork_sends_nothing_as_it_leaves(show, web, leave):
    last_words = f"""window.socket = new WebSocket("ws://{web.url[7:]}/write");
      for (const name of ["pagehide", "beforeunload", "visibilitychange"]) addEventListener(name, () => {{
        navigator.sendBeacon("/write");
        fetch("/write", {{method: "POST", keepalive: true}});
        window.socket.send("x");
      }});
      window.fetchLater?.("/write", {{method: "POST"}})"""
    web.serve(f"<button id=arm>Arm</button><script>arm.onclick = () => {{ {last_words} }}</script>", "/armed")
    for body in (
        "<iframe src=/armed></iframe>",
        f"<iframe src={web.other_url}/armed></iframe>",
        web.routes["/armed"],
    ):
        async with show(body) as page, page.fork() as fork:
            await click(fork, "Arm")
            if leave:
                await fork.step(leave)
    async with show("A later episode gives stray requests time to arrive") as page:
        await do(page, "noop(300)")
    assert web.writes == []


async def test_a_blocked_form_keeps_its_page_and_a_get_form_goes_through(show, web):
    web.serve("Results", "/find")
    body = """<form method=post action=/write?token=1><input aria-label=Note></form>
      <form action=/find><button>Find</button></form>"""
    async with show(body, writes=False) as page:
        seen = await attempt(page, "fill", "Note", "kept", press_enter=True)
        assert seen.blocked == ("would submit POST /write",)
        assert "value='kept'" in seen.tree
        async with page.fork() as fork:
            assert "Results" in (await click(fork, "Find")).tree
    assert web.writes == []


@pytest.mark.parametrize(
    "body", [FORM % "", on_click(POST), on_click(SOCKET)], ids=["form", "fetch", "socket"]
)
async def test_a_way_that_wrote_is_never_replayed(show, web, body):
    async with show(body) as page:
        await click(page, "Send")
        await until(lambda: web.writes)
        with pytest.raises(ForkError, match="wrote"):
            async with page.fork():
                pass
    assert web.writes in (["POST /write"], [f"{MESSAGE} /write"])


async def test_a_page_that_was_fetched_after_a_write_can_be_forked(show, web):
    web.serve(redirect("/account", **{"Set-Cookie": "user=ann; HttpOnly"}), "/write")
    web.serve(lambda request: f"Hello {request.cookies['user']}<input aria-label=Note>", "/account")
    async with show(FORM % "") as page:
        await click(page, "Send")
        seen = await act(page, "fill", "Note", "typed")
        async with page.fork() as fork, fork.fork() as deeper:
            assert await deeper.observe() == seen
            assert "Send" in (await do(deeper, "go_back()")).tree
    assert web.writes == ["POST /write"]


async def test_what_a_page_sends_by_itself_as_it_loads_does_not_prevent_forks(show, web):
    async with show(f"{SAY}<button onclick='say(1)'>Open</button><script>{POST}</script>") as page:
        seen = await click(page, "Open")
        async with page.fork() as fork:
            assert await fork.observe() == seen
    assert web.writes == ["POST /write"]


async def test_a_fork_is_given_the_replies_to_what_its_parent_read_by_post(show, web):
    web.serve(
        lambda request: Reply(f"Rows of {request.body.split()[0]}", 201, {"Location": "/rows"}), "/query"
    )
    body = f"""{SAY}<div role=tab onclick="ask('1000000002')">Teas</div>
      <div role=tab onclick="ask('pots')">Pots</div>
      <script>ask = (what) => fetch('/query', {{method: 'POST', body: `${{what}} ${{Date.now()}}`}})
        .then((reply) => reply.text()).then(say, () => say('Offline'));
        ask('1000000003').then(() => ask('1000000001'))</script>"""
    async with show(body) as page:
        seen = await click(page, "Teas")
        async with page.fork() as fork, fork.fork() as deeper:
            assert await deeper.observe() == seen
            assert await said(deeper) == [f"Rows of 100000000{last}" for last in "312"]
            for name in ("Pots", "Teas"):  # Its own steps are held and reported, whatever is on record.
                assert (await attempt(fork, "click", name)).blocked == ("would submit POST /query",)
    assert web.writes == ["POST /query"] * 3


async def test_a_save_that_differs_or_comes_late_is_acknowledged_but_a_query_is_not_answered(show, web):
    web.serve(Reply(status=204), "/layout")
    web.serve(Reply("Rows"), "/query")
    body = f"""<h1>Desk</h1>{SAY}<script>
      post = (path) => fetch(path, {{method: 'POST', body: Date.now() % 1e6}})
      .then((reply) => reply.status, () => 'held'); post('/layout').then(say); post('/query')</script>"""
    async with show(body) as page, page.fork() as fork:
        assert await said(fork) == ["204"]
        assert await fork.evaluate("Promise.all([post('/layout'), post('/query')])") == [204, "held"]
        await fork.step("scroll(0, 1)")
        assert await fork.evaluate("post('/layout')") == "held"
    assert sorted(web.writes) == ["POST /layout", "POST /query"]


async def test_a_heartbeat_on_a_socket_does_not_prevent_forks(show, web):
    script = "socket = new WebSocket(`ws://${location.host}/beat`)"
    async with show(
        f"<div role=tab onclick=\"socket.send('x')\">Teas</div><script>{script}</script>"
    ) as page:
        await until(lambda: page.evaluate("socket.readyState"))
        seen = await click(page, "Teas")
        async with page.fork() as fork:
            assert await fork.observe() == seen
    assert web.writes == [f"{MESSAGE} /beat"]


SUBSCRIBE = """const socket = new WebSocket(`ws://${location.host}/feed?visit=${performance.now()}`);
  socket.onopen = () => socket.send(`subscribe ${Date.now()}`);
  socket.onmessage = ({ data }) => hear(data);"""


@pytest.mark.parametrize("in_a_worker", [False, True], ids=["page", "worker"])
async def test_a_fork_is_handed_the_answers_to_its_parents_subscription(show, web, in_a_worker):
    web.serve(Reply(greeting=("Hello",), parts=("Row", "Row", "End")), "/feed")
    web.serve(
        javascript(f"hear = postMessage; {SUBSCRIBE}; onmessage = () => socket.send('more')"), "/feed.js"
    )
    own = f"hear = (text) => setTimeout(say, 20, text); {SUBSCRIBE}; more = () => socket.send('more')"
    worker = (
        "w = new Worker('/feed.js'); w.onmessage = ({ data }) => say(data); more = () => w.postMessage(1)"
    )
    body = f"{SAY}<div role=tab onclick=more()>Teas</div><script>{worker if in_a_worker else own}</script>"
    async with show(body) as page:
        await shows(page, "End")
        await click(page, "Teas")
        await until(lambda: page.evaluate("said.length == 7"))
        async with page.fork() as fork, fork.fork() as deeper:
            assert await said(deeper) == ["Hello", *["Row", "Row", "End"] * 2]
            await attempt(fork, "click", "Teas")  # Its own steps are held and reported.
            await shows(fork, "would submit a message to")
            assert await said(fork) == await said(page)
    assert web.writes == [f"{MESSAGE} /feed"] * 2


async def test_a_fork_starts_from_the_layout_that_its_parent_found_and_not_the_one_it_saved(show, web):
    saved = ["shut"]

    def layout(request):
        saved.extend([request.body] * (request.method == "PUT"))
        return Reply(saved[-1])

    web.serve(layout, "/layout")
    body = """<div role=tab onclick="set(side.textContent === 'shut' ? 'open' : 'shut', true)">Files</div>
      <p id=side></p><script>
      set = (body, saves) => (side.textContent = body, saves && fetch('/layout', {method: 'PUT', body}));
      fetch('/layout?' + Date.now()).then((reply) => reply.text()).then(set)</script>"""
    async with show(body) as page:
        seen = await click(page, "Files")
        async with page.fork() as fork:
            assert await fork.observe() == seen
    assert saved == ["shut", "open"]
