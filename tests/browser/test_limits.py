"""Where an episode may go, as whom, and how fast."""

import json
import time

import pytest
from browser.driving import attempt, click, do
from support.web import redirect

from foreclick.core.errors import ForeclickError, Unscored

pytestmark = pytest.mark.anyio
WHO = "<body><script>document.write('Token ' + localStorage.token)</script>"


async def test_no_way_leads_outside_the_allowed_origins(show, web):
    outside = f"{web.outside_url}/outside"
    web.serve(redirect(outside), "/bounce")
    body = f"""<a href={outside}>Link</a> <a href={outside} target=_blank>Tab</a> <a href=/bounce>Redirect</a>
      <button onclick="location = '{outside}'">Script</button>
      <button onclick="window.open('/bounce')">Pop</button>
      <form method=post action={outside}><button>Form</button></form>"""
    async with show(body) as page:
        url = (await page.observe()).url
        tried = [
            await attempt(page, "click", name)
            for name in ("Link", "Tab", "Redirect", "Script", "Pop", "Form")
        ]
        tried += [await page.step(f"goto('{to}')") for to in (outside, f"{web.outside_url}/.foreclick-blank")]
    for seen in tried:
        assert f"{web.outside_url} is outside the allowed origins" in seen.error
        assert [tab.url for tab in seen.tabs] == [url]
    assert web.asked("/outside") == []


async def test_another_origin_can_be_allowed(show, web):
    async with show(f"<a href={web.outside_url}/there>Go</a>", allow=[web.outside_url]) as page:
        seen = await click(page, "Go")
        async with page.fork() as fork:
            assert (await fork.observe()).url == seen.url == f"{web.outside_url}/there"


async def test_only_web_addresses_are_opened(browser, show, web, tmp_path):
    (file := tmp_path / "private.html").write_text("Private")
    refused = [
        file.as_uri(), f" FILE://{file}", "chrome://version", "javascript:document.write('Private')",
        "java\tscript:1", "data:text/html,Private", f"view-source:{web.url}", "about:version",
        f"blob:{web.url}/1",
    ]  # fmt: skip
    links = "".join(
        f"<a href='{to}' target={target}>Go</a> "
        for to in refused[:3] + refused[5:8]
        for target in ("_self", "_blank")
    )
    async with show(links, allow="*") as page:
        start = await page.observe()
        for address in refused:
            assert "only http and https" in (await page.step(f"goto({address!r})")).error
            with pytest.raises(ForeclickError, match="Bad url"):
                async with browser.browse(address):
                    pass
        for link in filter(None, start.parsed.ids):
            seen = await page.step(f"click('{link}')")
            assert "StaticText" not in seen.tree
            assert seen.url == start.url or seen.url.startswith("about:blank")
            if len(seen.tabs) > 1:
                await do(page, "tab_close()")


async def test_a_start_that_redirects_outside_names_the_fix(episode, web):
    with pytest.raises(Unscored, match="`allow`"):
        async with episode(redirect(web.outside_url)):
            pass


async def test_a_start_page_that_tries_to_leave_still_opens(show, web):
    async with show(f"Home<script>window.open('{web.outside_url}')</script>") as page:
        assert "Home" in (await page.observe()).tree


async def test_a_saved_login_signs_in_the_page_and_its_forks(show, web, tmp_path):
    cookie = {
        "name": "user",
        "value": "ann",
        "domain": "127.0.0.1",
        "path": "/",
        "expires": -1,
        "httpOnly": True,
    }
    stored = [
        {"origin": origin, "localStorage": [{"name": "token", "value": token}]}
        for origin, token in [(web.url + "/", "here"), (web.outside_url, "there")]
    ]
    (file := tmp_path / "login.json").write_text(json.dumps({"cookies": [cookie], "origins": stored}))
    web.serve(WHO, "/who")
    async with (
        show(
            lambda request: f"{WHO} for {request.cookies['user']}", login=file, allow=web.outside_url
        ) as page,
        page.fork() as fork,
    ):
        assert "Token here for ann" in (await fork.observe()).tree
        assert "Token there" in (await do(fork, f"goto('{web.outside_url}/who')")).tree


@pytest.mark.parametrize(
    "text",
    [
        "",
        "[]",
        '{"cookies": [{"value": "s3cret"}]}',
        '{"cookies": [{"name": "a;", "value": "s3cret", "domain": ""}]}',
    ],
)
async def test_a_bad_login_is_explained_without_its_contents(show, tmp_path, text):
    (file := tmp_path / "login.json").write_text(text)
    with pytest.raises(ForeclickError, match="foreclick login") as raised:
        async with show("Hi", login=file):
            pass
    assert "s3cret" not in str(raised.value)


@pytest.mark.parametrize(
    "options",
    [{"sead": 1}, {"login": "missing.json"}, {"login": 3}, {"uploads": "missing"}, {"viewport": (0, 0)},
     {"ignore": "("}, {"allow": "shop.test"}, {"site": object()}, {"step_seconds": 0}],
    ids=lambda options: next(iter(options)),
)  # fmt: skip
async def test_a_bad_option_is_named(show, options):
    with pytest.raises(ForeclickError, match=next(iter(options))):
        async with show("Hi", **options):
            pass


async def test_the_rate_limit_covers_a_page_and_its_forks(show):
    began = time.monotonic()
    body = "<script>for (n of [1, 2]) fetch('/' + n)</script>"
    async with show(body, requests_per_second=2) as page, page.fork():
        assert time.monotonic() - began >= 2.5  # Six requests have five gaps.
