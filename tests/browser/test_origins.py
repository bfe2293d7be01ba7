"""A local service that the user did not name is not read and not written to."""

import os

import pytest
from browser.driving import attempt, click
from support.web import Web

from foreclick import ForeclickError
from foreclick.browser.cdp.chromium import NO_SANDBOX, sandbox_refusal
from foreclick.safety import origins

pytestmark = pytest.mark.anyio

ADMIN = "Secret panel<form method=post action=/wipe><button>Run</button></form>"


@pytest.fixture
def admin():
    with Web() as other:
        other.serve(ADMIN, "/")
        yield other


async def test_a_local_frame_is_read_and_written_to_only_if_it_is_allowed(episode, admin):
    body = f"<iframe src={admin.url}/></iframe>"
    async with episode(body) as page:
        tree = (await page.observe()).tree
    assert "Secret panel" not in tree
    assert "outside the allowed origins" in tree
    assert admin.requests == []
    async with episode(body, allow=[admin.other_url]) as page:
        await click(page, "Run")
    assert admin.writes == ["POST /wipe"]


@pytest.mark.parametrize(
    "control",
    [
        "<form method=post action=ADMIN/wipe><button>Run</button></form>",
        "<iframe name=f></iframe><form method=post target=f action=ADMIN/wipe><button>Run</button></form>",
        "<button onclick=\"fetch('ADMIN/wipe', {method: 'POST', mode: 'no-cors'})\">Run</button>",
    ],
)
async def test_a_page_writes_to_no_origin_that_is_not_allowed(show, admin, control):
    async with show(control.replace("ADMIN", admin.url)) as page:
        assert "outside the allowed origins" in (await attempt(page, "click", "Run")).error
    assert admin.requests == []


async def test_any_origin_leaves_local_ones_out(episode, admin, web):
    parts = (
        f"<img src={admin.url}/a><script src={admin.url}/b></script><script>fetch('{admin.url}/c')</script>"
    )
    async with episode(parts, allow="*") as page:
        assert "outside the allowed origins" in (await page.step(f"goto('{admin.url}/')")).error
        assert not (await page.step(f"goto('{web.other_url}/')")).error
    assert admin.requests == []
    async with episode(parts):
        assert {each.path for each in admin.requests} == {"/a", "/b", "/c"}


async def test_a_wildcard_allows_subdomains(episode, admin):
    port = admin.url.rpartition(":")[2]
    async with episode("Home", allow=[f"http://*.shop.localhost:{port}"]) as page:
        assert "Secret panel" in (await page.step(f"goto('http://eu.shop.localhost:{port}/')")).tree
        assert (await page.step(f"goto('http://eu.else.localhost:{port}/')")).error


async def test_root_opens_a_site_off_this_machine_only_after_agreeing_to_no_sandbox(browser, monkeypatch):
    monkeypatch.setattr(origins, "_resolve", lambda host: ())
    monkeypatch.setattr(os, "geteuid", lambda: 0)
    monkeypatch.setenv(NO_SANDBOX, "0")
    with pytest.raises(ForeclickError, match=f"{NO_SANDBOX}=1"):
        async with browser.browse("http://far.invalid/"):
            pass
    assert not await sandbox_refusal("http://localhost:9/")
    monkeypatch.setenv(NO_SANDBOX, "1")
    assert not await sandbox_refusal("http://far.invalid/")
    monkeypatch.delenv(NO_SANDBOX)
    monkeypatch.setattr(os, "geteuid", lambda: 1000)
    assert not await sandbox_refusal("http://far.invalid/")
