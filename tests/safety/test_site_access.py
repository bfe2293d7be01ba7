"""Which proxy a request takes. Nothing is sent."""

import os

import pytest

from foreclick import ForeclickError
from foreclick.core.access import read_access
from foreclick.safety.site_access import SiteAccess


@pytest.fixture
def access(monkeypatch):
    def read(proxy=None, start="https://shop.test", **variables):
        monkeypatch.setattr(os, "environ", variables)
        return SiteAccess.of(read_access(None, proxy, False), start)

    return read


def test_no_proxy_is_read_as_other_programs_read_it(access):
    found = access(
        HTTPS_PROXY="gate.test:3128", no_proxy="one.test, .two.test,10.0.0.0/8,three.test:8443,fd00::1"
    )
    direct = ["one.test", "a.one.test", "two.test", "10.1.2.3", "three.test:8443", "[fd00::1]", "localhost"]
    hosts = [*direct, "done.test", "11.1.2.3", "three.test"]
    assert [each for each in hosts if not found.proxy_for(f"https://{each}/")] == direct
    assert found.proxy_for("http://done.test/") is None
    assert access(all_proxy="gate.test", no_proxy="*").proxy_for("https://shop.test") is None


def test_a_given_proxy_takes_the_environments_place_and_serves_this_machine_too(access):
    found = access({"server": "own.test", "bypass": ".in.test"}, http_proxy="gate.test", no_proxy="*")
    assert found.proxy_for("http://localhost:8000").server == "http://own.test:80"
    assert found.proxy_for("http://a.in.test") is None


def test_a_variable_that_cannot_be_read_stops_only_what_would_need_it(access):
    assert access(start="http://localhost:8000", http_proxy="ftp://a:tall-wren@gate.test").proxies == {}
    with pytest.raises(ForeclickError, match=r"^Bad http_proxy in the environment(?!.*wren)"):
        access(http_proxy="ftp://a:tall-wren@gate.test")
