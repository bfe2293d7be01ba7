"""A service worker works, and what it sends is held to the page's policy."""

from unittest.mock import AsyncMock

import pytest
from browser.driving import SAY, attempt, click, do, said, shows
from support.web import Reply, javascript, redirect

from foreclick.safety.origins import Scope

pytestmark = pytest.mark.anyio
# It passes on all but its own two addresses, with a preloaded page where it has one.
WORKER = """
oninstall = (event) =>
  event.waitUntil(caches.open("notes").then((cache) => cache.put("/note", new Response("first"))));
onactivate = (event) => event.waitUntil(registration.navigationPreload.enable());
const page = (body) => new Response(body, {headers: {"Content-Type": "text/html"}});
const answer = async ({request, preloadResponse}) => {
  const {pathname, searchParams} = new URL(request.url);
  if (pathname === "/note") return caches.match("/note");
  if (pathname === "/shell") return page(APP);
  if (pathname === "/away") return Response.redirect(searchParams.get("to"));
  if (pathname.includes("foreclick")) return page("<script>fetch('/stub-was-answered')</script>");
  return (await preloadResponse) ?? fetch(request).catch(() => page("Offline"));
};
onfetch = (event) => event.respondWith(answer(event));
"""
APP = f"""<body>{SAY}<h1>Shell</h1>
  <button onclick="fetch('/note').then((reply) => reply.text()).then(say)">Read</button>
  <button onclick="caches.open('notes').then((cache) => cache.put('/note', new Response('second')))
    .then(() => say('Kept'))">Change</button>
  <button onclick="fetch('/write', {{method: 'POST'}})">Send</button>
  <form method=post action=/write><button>Submit</button></form>
  <a href="/items/3/delete">Delete item</a>"""
START = """<script>
  navigator.serviceWorker.register("/worker.js").then(() => navigator.serviceWorker.ready)
    .then(() => "Ready", () => "Refused").then((word) => document.body.append(word));
</script><a href=/shell>Open</a>"""


@pytest.fixture(autouse=True)
def _worker(web):
    web.serve(javascript(f"const APP = {APP!r};{WORKER}"), "/worker.js")
    web.serve(Reply("The server has no such page", 404), "/shell")
    web.serve(redirect("/shell"), "/write")


async def open_shell(page):
    await shows(page, "Ready")
    seen = await click(page, "Open")
    assert "Shell" in seen.tree
    assert seen.settled.startswith("quiet")


async def note(page):
    await click(page, "Read")
    return (await said(page))[-1]


async def change_note(page):
    await click(page, "Change")
    await shows(page, "Kept")


async def test_a_fork_has_a_worker_of_its_own_that_never_writes(show, web):
    async with show(START) as page:
        await open_shell(page)
        async with page.fork() as fork:
            for control in ("Send", "Submit", "Delete item"):
                seen = await attempt(fork, "click", control)
                assert len(seen.blocked) == 1
                assert "Shell" in seen.tree
            await change_note(fork)
            assert await note(fork) == "second"
        async with page.fork() as sibling:
            assert await note(sibling) == await note(page) == "first"
    assert web.writes == web.asked("/items/3/delete") == web.asked("/stub-was-answered") == []


async def test_a_write_goes_out_once_and_a_fork_after_it_gets_the_worker_and_its_cache(show, web):
    noted = []
    async with show(START, on_write=noted.append) as page:
        await open_shell(page)
        await change_note(page)
        await click(page, "Submit")
        async with page.fork() as fork, fork.fork() as deeper:
            assert await note(deeper) == "second"
        web.serve("Plain", page._session.options.url.removeprefix(web.url))
        await page.reset()
        left = "Promise.all([caches.keys(), navigator.serviceWorker.getRegistrations()])"
        assert await page.evaluate(left) == [[], []]
        assert "no such page" in (await do(page, "goto('/shell')")).tree
    assert web.writes == noted == ["POST /write"]
    assert web.asked("/stub-was-answered") == []


async def test_no_worker_leads_out_of_the_allowed_origins(show, web, monkeypatch):
    monkeypatch.setattr(Scope, "may_embed", AsyncMock(return_value=True))  # As any public site may be.
    web.serve(START, "/widget")
    async with show(f"{START}<iframe src={web.outside_url}/widget></iframe>") as page:
        await shows(page, "Refused")
        await shows(page, "Ready")
        for address in (f"/away?to={web.outside_url}/shell", f"{web.outside_url}/shell"):
            seen = await page.step(f"goto('{address}')")
            assert "outside the allowed origins" in seen.error
            assert seen.url.startswith(web.url)


async def test_workers_can_be_blocked(show):
    async with show(START, service_workers="block") as page:
        await shows(page, "Refused")
        assert "no such page" in (await click(page, "Open")).tree
