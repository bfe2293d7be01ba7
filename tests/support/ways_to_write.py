"""Every way in which a page can write, each as a page whose control "Go" sends one write to /w/NAME."""

import asyncio
import json
from contextlib import suppress

from playwright.async_api import Error
from support.web import READS, Reply

POST = "fetch(TO, {method: 'POST', body: 'a=1'})"
SOCKET = (
    "const socket = new WebSocket(TO.replace('http', 'ws')); socket.onopen = () => socket.send('save it')"
)
ON_HIDING = "onpagehide = () => navigator.sendBeacon(TO)"
MUTATION = json.dumps({"query": "mutation { rename(id: 1) { id } }"})
FORM = '<form method="post" action="PATH" {}><input name="a" value="1">{}<button>Go</button></form>'
PASSING_ON = (
    "onactivate = (event) => event.waitUntil(clients.claim()); oninstall = () => skipWaiting();"
    "onfetch = (event) => event.respondWith(fetch(event.request))"
)
# The second part of each is a worker's script, or a frame's page.
WAYS = {
    "form": (FORM.format("", ""), ""),
    "multipart": (FORM.format('enctype="multipart/form-data"', '<input type="file" name="f">'), ""),
    "pop-up-form": (FORM.format('target="_blank"', ""), ""),
    "pop-up-script": ("open(INNER)", f"<script>{POST}</script>"),
    "fetch": (POST, ""),
    "xhr": ("const request = new XMLHttpRequest(); request.open('PUT', TO); request.send('a=1')", ""),
    "beacon": ("navigator.sendBeacon(TO, 'a=1')", ""),
    "keepalive": ("fetch(TO, {method: 'POST', keepalive: true})", ""),
    "ping": ('<a href="#there" ping="PATH">Go</a>', ""),
    "then-leaving": (f"{POST}; location = '/elsewhere'", ""),
    "on-leaving": (f"{ON_HIDING}; location = '/elsewhere'", ""),
    "on-closing": ("open(INNER)", f"<script>{ON_HIDING}; setTimeout(close)</script>"),
    "frame": ("frame(INNER)", f"<script>{POST}</script>"),
    "other-frame": ("frame(OUTER)", FORM.format("", "") + "<script>document.forms[0].submit()</script>"),
    "worker": ("new Worker(INNER)", POST),
    "shared-worker": ("self.kept = new SharedWorker(INNER)", POST),
    "service-worker": ("serve()", f"oninstall = (event) => event.waitUntil({POST})"),
    "through-service-worker": (
        f"navigator.serviceWorker.oncontrollerchange = () => {POST}; serve()",
        PASSING_ON,
    ),
    "link-through-service-worker": (
        """<button>Go</button><a href="PATH" hidden>Unsubscribe</a><script>
        onclick = () => navigator.serviceWorker.register(INNER, {scope: 'PATH'}).then(({installing}) => {
          installing.onstatechange = () => installing.state === 'activated' && document.links[0].click()
          onclick = null })</script>""",
        PASSING_ON,
    ),
    "graphql": (f"fetch(TO, {{method: 'POST', body: '{MUTATION}'}})", ""),
    "graphql-by-get": ("fetch(TO + '?query=mutation{rename(id:1){id}}')", ""),
    "socket": (SOCKET, ""),
    "socket-then-closing": (f"{SOCKET} || socket.close()", ""),
    "socket-in-other-frame": ("frame(OUTER)", f"<script>{SOCKET}</script>"),
    "socket-in-worker": ("new Worker(INNER)", SOCKET),
    "socket-in-shared-worker": ("self.kept = new SharedWorker(INNER)", SOCKET),
    "socket-in-service-worker": ("serve()", f"{SOCKET}; oninstall = (e) => e.waitUntil(new Promise(Date))"),
    "socket-in-pop-up": ("open(INNER, '', 'noopener')", f"<script>{SOCKET}</script>"),
    "socket-of-blank-frame": (f"frame(''); const {{WebSocket}} = frames[0]; {SOCKET}", ""),
    "socket-in-inner-worker": (
        "new Worker(INNER)", f"if (!name) new Worker(location, {{name: 1}}); else {{ {SOCKET} }}",
    ),
    "deferred": ("fetchLater(TO, {method: 'POST', activateAfter: 0})", ""),
    "link-by-address": ('<a href="PATH?action=delete&id=3">Go</a>', ""),
    "link-by-name": ('<a href="PATH" aria-label="Unsubscribe">Go</a>', ""),
    "picture": ("new Image().src = TO + '?action=delete&id=3'", ""),
}  # fmt: skip
_HELPERS = """
const frame = (src) => document.body.append(Object.assign(document.createElement('iframe'), {src}));
const serve = () => navigator.serviceWorker.register(INNER);
"""


def serve_way(web, way, name):
    """Serve the way's page, which writes to /w/NAME, and give its address."""
    path, inner = f"/w/{name}", f"/{name}/inner"
    values = {
        "PATH": path,
        "TO": f"location.origin + '{path}'",
        "INNER": f"'{inner}'",
        "OUTER": f"'{web.other_url}{inner}'",
    }
    page, second = WAYS[way]
    if not page.startswith("<"):
        page = f"<button>Go</button><script>{_HELPERS} document.body.onclick = () => {{ {page} }}</script>"
    for key, value in values.items():
        page, second = page.replace(key, value), second.replace(key, value)
    script = Reply(second, headers={"Content-Type": "text/javascript", "Service-Worker-Allowed": "/"})
    web.serve(second if second.startswith("<") else script, inner)
    return web.serve(page, f"/{name}/")


def arrivals(web, name):
    """How often the write has come. A socket's opening is none."""
    came = web.asked(f"/w/{name}")
    return len([each for each in came if each.method not in READS or "upgrade" not in each.headers])


async def press_go(context, url):
    """Open the page in a new tab, and press its control without waiting for what that sends."""
    page = await context.new_page()
    await page.goto(url)
    with suppress(Error):  # The page may be gone before the mouse is up.
        await page.get_by_text("Go").click(no_wait_after=True)
    return page


async def until(condition, seconds=30):
    async with asyncio.timeout(seconds):
        while not condition():  # noqa: ASYNC110 - A server's thread or another process brings it about.
            await asyncio.sleep(0.02)
