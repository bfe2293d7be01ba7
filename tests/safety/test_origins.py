import socket

import pytest

from foreclick.safety import origins
from foreclick.safety.origins import Scope, checked_origin, is_loopback

pytestmark = pytest.mark.anyio

NAMES = {"intranet.test": "10.0.0.7", "mine.test": "127.0.0.1"}
PRIVATE = (
    "http://127.0.0.1:9/", "http://localhost/", "http://a.localhost./", "http://[::1]/", "http://0.0.0.0/",
    "http://0x7f.1/", "http://2130706433/", "http://[::ffff:10.0.0.1]/", "http://192.168.1.1/",
    "http://169.254.0.9/", "http://100.64.0.1/", "http://[fd00::1]/", "http://intranet.test/",
    "http://name:word@10.0.0.1/",
)  # fmt: skip


@pytest.fixture(autouse=True)
def made_up_names(monkeypatch):
    """Nothing is looked up, and nothing is asked for."""
    origins._resolve.cache_clear()
    monkeypatch.setattr(
        socket, "getaddrinfo", lambda host, *_, **__: [(0, 0, 0, "", (NAMES.get(host, "93.184.0.1"),))]
    )
    yield
    origins._resolve.cache_clear()


@pytest.mark.parametrize("url", PRIVATE)
async def test_any_origin_means_any_public_one(url):
    scope = Scope("https://news.test/", ["*"])
    for may in (scope.may_open, scope.may_embed, scope.may_fetch, scope.may_write):
        assert await may("https://other.test/page")
        assert not await may(url)


async def test_a_private_address_is_reached_once_it_is_named():
    scope = Scope("https://news.test/", ["*", "http://intranet.test", "http://127.0.0.1:9"])
    for url in ("http://intranet.test/a", "http://localhost:9/", "http://[::1]:9/"):
        assert await scope.may_write(url)
    assert not await scope.may_open("http://localhost:10/")
    assert not Scope("http://127.0.0.1:9/", [], exact=True).names("http://localhost:9/")


async def test_another_public_origin_may_be_shown_in_a_frame_and_takes_no_write():
    scope = Scope("https://www.shop.test/", [])
    assert await scope.may_embed("https://pay.test/")
    assert not await scope.may_open("https://pay.test/")
    assert not await scope.may_write("https://pay.test/")
    assert not await scope.may_write("https://notshop.test/")
    assert await scope.may_write("https://api.shop.test/")


async def test_the_users_own_app_reads_from_another_local_port():
    scope = Scope("http://localhost:3000/", [])
    assert await scope.may_fetch("http://localhost:8000/logo.png")
    assert not await scope.may_embed("http://localhost:8000/")
    assert not await scope.may_write("http://localhost:8000/")


def test_a_wildcard_stands_for_subdomains():
    scope = Scope("https://a.test/", ["https://*.shop.test"])
    assert scope.names("https://eu.shop.test/cart")
    for other in (
        "https://shop.test",
        "https://eushop.test",
        "http://eu.shop.test",
        "https://eu.shop.test:8",
    ):
        assert not scope.names(other)
    assert not scope.names("https://eu.shop.test.other.test/.shop.test")


@pytest.mark.parametrize(
    "pattern", ["http://*", "https://shop*.test", "http://shop.test:*", "http://*.*.test"]
)
def test_a_wildcard_that_could_match_nothing_is_refused(pattern):
    with pytest.raises(ValueError, match="subdomains"):
        checked_origin(pattern)


async def test_a_name_for_this_machine_is_on_it():
    assert await is_loopback("http://mine.test/")
    assert not await is_loopback("http://intranet.test/")
