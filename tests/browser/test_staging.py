"""Sites behind a password, a proxy, or a certificate of their own."""

import asyncio
import json
import os
from urllib.parse import quote

import pytest
from browser.driving import SAY, attempt, click, do, said
from support.staging import (
    ACCOUNT,
    PASSWORD,
    PROXY_ACCOUNT,
    PROXY_PASSWORD,
    Proxy,
    basic,
    locked,
    locked_by_digest,
    self_signed,
)
from support.web import Reply, javascript, redirect

from foreclick import ForeclickError, Unscored
from foreclick.browser.login import signed_in_state
from foreclick.browser.options import read_options
from foreclick.browser.session import _fixed_options
from foreclick.core.access import read_access

pytestmark = pytest.mark.anyio

PARTS = """<script>
heard = (source) => new Promise((done) => { source.onmessage = (event) => done(event.data) });
parts = [
  heard(window),
  fetch("/data/rows").then((reply) => reply.text()),
  heard(new Worker("/worker/main.js")),
  new Promise((done) => {
    const socket = new WebSocket(location.origin.replace("http", "ws") + "/socket");
    socket.onopen = socket.onerror = (event) => done(event.type);
  }),
];
</script><script src="/assets/app.js"></script><iframe src="/frames/inner"></iframe><h1>Home</h1>"""
ALL_PARTS = ["frame", "rows", "worker rows", "open", "script"]


def serve_parts(web, lock=lambda answer, realm: answer):
    """Each has a realm of its own, so no part gets in by the password that another was given."""
    worker = "fetch('/data/rows').then((reply) => reply.text()).then((text) => postMessage(`worker ${text}`))"
    web.serve(lock(javascript("parts.push('script')"), "assets"), "/assets/app.js")
    web.serve(lock("<script>parent.postMessage('frame', '*')</script>", "frames"), "/frames/inner")
    web.serve(lock(Reply("rows"), "data"), "/data/rows")
    web.serve(lock(javascript(worker), "worker"), "/worker/main.js")
    web.serve(lock(Reply(), "page"), "/socket")
    return web.serve(lock(PARTS, "page"))


async def parts_of(page):
    return await page.evaluate("Promise.all(parts)")


async def refusal(browser, url, **options):
    with pytest.raises(Unscored) as failure:
        async with browser.browse(url, **options):
            pass
    return failure.value.reason


def offered(requests, header="authorization"):
    return [each.headers.get(header) for each in requests]


async def test_every_part_of_a_page_gets_the_password_and_so_do_forks_and_resets(browser, web):
    web.serve(locked_by_digest("<h1>Vault</h1>"), "/vault/")
    async with browser.browse(serve_parts(web, locked), http_credentials=ACCOUNT) as page:
        assert await parts_of(page) == ALL_PARTS
        async with page.fork() as other:
            assert await parts_of(other) == ALL_PARTS
            assert "heading 'Vault'" in (await do(other, "goto('/vault/')")).tree
        assert "heading 'Home'" in (await page.reset()).tree


async def test_a_challenged_write_is_sent_once_and_no_spelling_of_the_password_is_shown(browser, web):
    saved, noted = [], []

    def save(request):
        saved.append(request.body)
        return f"<p>{request.headers['authorization']}</p><a href='/?as={quote(PASSWORD)}'>{PASSWORD}</a>"

    web.serve(locked(save), "/notes/save")
    url = web.serve("<form method=post action=/notes/save><button name=note value=hi>Save</button></form>")
    async with browser.browse(url, http_credentials=ACCOUNT, har=True, on_write=noted.append) as page:
        assert "Basic •" in (await click(page, "Save")).tree
        shown = f"{await page.observe(html=True)!r} {json.dumps(await page.har())} {page._session.options!r}"
    assert (saved, noted) == (["note=hi"], ["POST /notes/save"])
    assert [each for each in (PASSWORD, quote(PASSWORD), basic(ACCOUNT)[6:]) if each in shown] == []


async def test_no_other_origin_gets_the_password_even_by_a_redirect(browser, web):
    web.serve(locked("<h1>Theirs</h1>"), "/theirs")
    web.serve(redirect(f"{web.outside_url}/theirs"), "/away")
    url = web.serve(f"<img src={web.other_url}/theirs><a href=/away>Away</a>")
    always = ACCOUNT | {"send": "always"}
    async with browser.browse(url, http_credentials=always, allow=web.outside_url) as page:
        error = (await attempt(page, "click", "Away")).error
    assert f"{web.outside_url} asks for a user name and password (401)" in error
    assert f"only for {web.url}" in error
    assert offered(web.asked("/away")) == [basic(ACCOUNT)]  # It was never challenged.
    assert set(offered(web.asked("/theirs"))) == {None}


async def test_a_challenge_that_is_not_met_names_the_option_and_is_not_repeated(browser, web):
    url = web.serve(locked("<h1>Home</h1>"), "/home")
    wrong = await refusal(browser, url, http_credentials=ACCOUNT | {"password": "not-this-one"})
    assert "refused the user name and password (401). Check `http_credentials`" in wrong
    assert len(web.asked("/home")) == 2
    named = [ACCOUNT | {"origin": web.outside_url, "password": "another"}, ACCOUNT | {"origin": web.url}]
    async with browser.browse(url, http_credentials=named):
        assert "Give them as `http_credentials` (--http-credentials)" in await refusal(browser, url)


async def test_a_later_challenge_is_the_steps_error_but_an_apps_own_401_is_not(show, web):
    web.serve(locked("rows"), "/rows")
    web.serve(Reply("", 401, {"WWW-Authenticate": "Bearer"}), "/me")
    ask = "<button onclick=\"fetch('/{0}').then((reply) => say(reply.status))\">{0}</button>"
    async with show(SAY + ask.format("rows") + ask.format("me") + "<a href=/rows>All</a>") as page:
        assert "`http_credentials`" in (await attempt(page, "click", "rows")).error
        await click(page, "me")
        assert await said(page) == ["401", "401"]
        assert "`http_credentials`" in (await attempt(page, "click", "All")).error
        address = web.url.replace("//", "//mira:tall-wren@")
        assert "`http_credentials`" in (await page.step(f"goto({address!r})")).error


def test_a_warm_profile_passes_only_to_an_episode_with_the_same_access():
    given = [{}, {"http_credentials": ACCOUNT}, {"http_credentials": ACCOUNT | {"password": "another"}}]
    given += [{"proxy": "127.0.0.1:9"}, {"ignore_https_errors": True}]
    keys = [_fixed_options(read_options("http://127.0.0.1:8", each)) for each in given * 2]
    assert [keys.count(each) for each in keys] == [2] * 10


async def test_a_tunnel_leads_to_a_site_with_its_own_password_and_certificate(browser, tmp_path):
    with self_signed(tmp_path) as site, Proxy(site) as proxy:
        url = serve_parts(site, locked)
        site.serve(javascript(""), "/offline.js")
        access = {"http_credentials": ACCOUNT, "proxy": proxy.settings}
        async with browser.browse(url, ignore_https_errors=True, **access) as page:
            async with page.fork() as other:
                assert await parts_of(other) == ALL_PARTS
            assert await page.evaluate("navigator.serviceWorker.register('/offline.js').then(() => true)")
            assert "`ignore_https_errors` (--ignore-https-errors)" in await refusal(browser, url, **access)
        assert "(407). Give them in `proxy`" in await refusal(browser, url, proxy={"server": proxy.url})
    assert set(proxy.passed) == {"CONNECT"}
    assert set(proxy.offered) == {None, basic(PROXY_ACCOUNT)}
    assert set(offered(site.requests)) == {None, basic(ACCOUNT)}
    assert set(offered(site.requests, "proxy-authorization")) == {None}


async def test_the_environments_proxy_gets_its_password_for_what_no_proxy_leaves(browser, web, monkeypatch):
    web.serve(javascript("document.title = 'Loaded'"), "/app.js")
    web.serve(locked("<h1>Home</h1>"), "/locked")
    url = web.serve(f"<script src={web.outside_url}/app.js></script><p>{PROXY_PASSWORD}</p>")
    with Proxy(web) as proxy:
        address = proxy.url.replace("//", f"//porter:{quote(PROXY_PASSWORD)}@")
        variables = {"ALL_PROXY": address, "no_proxy": "<-loopback>, 127.0.0.0/8"}
        monkeypatch.setattr(os, "environ", {**os.environ, **variables})
        async with browser.browse(url) as page:
            tree = (await page.observe()).tree
            assert ("'Loaded'" in tree, PROXY_PASSWORD in tree) == (True, False)
            assert "(401)" in (await page.step("goto('/locked')")).error
        wrong = proxy.settings | {"password": "not-this-one"}
        assert "refused the user name and password (407)" in await refusal(browser, url, proxy=wrong)
    assert proxy.passed == ["GET /app.js"]
    assert offered(web.asked("/locked")) == [None]


async def test_the_window_for_signing_in_has_the_same_access(tmp_path):
    with self_signed(tmp_path) as site, Proxy(site) as proxy:
        url = site.serve(locked(Reply("<img src=/seen>", headers={"Set-Cookie": "session=1"})))

        async def done():
            while not site.asked("/seen"):  # noqa: ASYNC110
                await asyncio.sleep(0.02)

        access = read_access(ACCOUNT, proxy.settings, True)
        state = await asyncio.wait_for(signed_in_state(url, done, headless=True, access=access), 120)
    assert ([each.name for each in state.cookies], set(proxy.passed)) == (["session"], {"CONNECT"})


@pytest.mark.parametrize(
    ("options", "problem"),
    [
        ({"url": "http://mira:tall-wren@127.0.0.1/"}, "Give those as `http_credentials`"),
        ({"http_credentials": "mira:tall-wren"}, "`http_credentials`: give an object"),
        ({"http_credentials": {"password": "tall-wren"}}, "`http_credentials.username`: Field required"),
        ({"http_credentials": ACCOUNT | {"password": ["tall-wren"]}}, "password`: give text"),
        ({"http_credentials": ACCOUNT | {"password": {"env": "NEVER_SET"}}}, "Set NEVER_SET"),
        ({"http_credentials": ACCOUNT | {"origin": "https://*.example.com"}}, "origin`: give one origin"),
        ({"http_credentials": ACCOUNT | {"username": "mira:tall-wren"}}, "can hold no colon"),
        ({"proxy": {"server": "ftp://mira:tall-wren@127.0.0.1"}}, "`proxy.server`: give an address"),
        ({"proxy": {"server": "socks5://mira:tall-wren@127.0.0.1"}}, "no password to a SOCKS proxy"),
    ],
)
def test_bad_access_is_refused_without_showing_the_password(options, problem):
    with pytest.raises(ForeclickError, match=problem) as failure:
        read_options(options.pop("url", "http://127.0.0.1/"), options)
    assert "wren" not in str(failure.value)
