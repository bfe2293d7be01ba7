"""A key goes only to the host that it is for, and into no error, log or file."""

import logging
import traceback
from pathlib import Path

import pytest
from support.asking import ask, fault_from
from support.chat_server import ChatServer, Response, failure

from foreclick.core.errors import ForeclickError, Unscored
from foreclick.llm.load import open_model
from foreclick.llm.settings import settings_for
from foreclick.safety.keys import credentials_for

VENDOR_KEY = "made-up/vendor-secret"


@pytest.fixture(autouse=True)
def _made_up_keys(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("VENDOR_KEY", VENDOR_KEY)
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "X-Team: made-up-team")
    for name in ("API_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", f"made-up-{name}")


def keys_sent(server):
    return {request.headers.get("authorization") for request in (*server.requests, *server.listings)}


@pytest.mark.parametrize("url", ["https://api.openai.com/v1", "https://EU.api.openai.com:443/v1"])
def test_openais_variables_are_for_its_own_host(url):
    assert credentials_for(url, None).headers == {
        "Authorization": "Bearer made-up-API_KEY",
        "OpenAI-Organization": "made-up-ORG_ID",
        "OpenAI-Project": "made-up-PROJECT_ID",
    }
    assert "made-up" not in repr(credentials_for(url, None))


@pytest.mark.parametrize(
    "url",
    [
        "http://api.openai.com/v1",
        "https://api.openai.com:8443/v1",
        "https://api.openai.com.example.test/v1",
        "https://notapi.openai.com/v1",
        "https://example.test/api.openai.com",
        "https://example.test\\.api.openai.com/v1",
    ],
)
def test_a_host_that_only_looks_like_it_is_given_nothing(url):
    assert credentials_for(url, None).headers == {}


def test_another_endpoint_gets_nothing_of_openais():
    with ChatServer(["Hi"]) as server:
        ask(open_model(server.settings(cache=Path("replies"))))
    assert server.requests and server.listings
    assert "made-up" not in str([request.headers for request in (*server.requests, *server.listings)])


def test_a_named_key_is_sent_alone(monkeypatch):
    monkeypatch.setenv("JUDGE_KEY", "another\r\n")
    with ChatServer(["Hi"]) as server:
        ask(open_model(server.settings(api_key_env="JUDGE_KEY")))
    assert keys_sent(server) == {"Bearer another"} and "made-up" not in str(server.requests[0].headers)


def test_a_key_beside_one_url_does_not_follow_a_flag_to_another():
    with ChatServer(["Hi"]) as own, ChatServer(["Hi"]) as other, ChatServer(["Hi"]) as flagged:
        key = 'model = "m"\napi_key_env = "VENDOR_KEY"\n'
        Path("foreclick.toml").write_text(f'[models.judge]\n{key}[models.world]\n{key}base_url = "{own.url}"')
        for role, url in (("world", None), ("world", own.url), ("world", other.url), ("judge", flagged.url)):
            ask(open_model(settings_for(role, base_url=url)))
    assert keys_sent(own) == keys_sent(flagged) == {f"Bearer {VENDOR_KEY}"}
    assert keys_sent(other) == {None}


def test_a_redirect_is_followed_only_within_the_server():
    with ChatServer(["Hi"]) as other:
        away = Response("", 307, {"Location": f"{other.url}/chat/completions"})
        error, _ = fault_from(away, api_key_env="VENDOR_KEY")
    assert not other.requests and other.url in str(error) and not isinstance(error, Unscored)
    with ChatServer([Response("", 308, {"Location": "/v2/chat/completions"}), "Hi"]) as server:
        assert ask(open_model(server.settings(api_key_env="VENDOR_KEY"))).text == "Hi"
    assert keys_sent(server) == {f"Bearer {VENDOR_KEY}"}


def test_a_proxy_is_not_shown_a_local_servers_key(monkeypatch):
    with ChatServer(["Proxied"]) as proxy, ChatServer(["Direct"]) as server:
        monkeypatch.setenv("http_proxy", proxy.url.removesuffix("/v1"))
        monkeypatch.setenv("no_proxy", "")
        assert ask(open_model(server.settings(api_key_env="VENDOR_KEY"))).text == "Direct"


def test_a_key_that_the_server_repeats_reaches_no_reply_error_log_or_cache(tmp_path, caplog):
    caplog.set_level(logging.DEBUG)
    escaped = Response(VENDOR_KEY.replace("/", "\\/"), 401)
    with ChatServer([f"You sent {VENDOR_KEY}", failure(401, f"Incorrect: {VENDOR_KEY}"), escaped]) as server:
        model = open_model(server.settings(cache=tmp_path, api_key_env="VENDOR_KEY"))
        texts = [ask(model).text]
        for _ in range(2):
            with pytest.raises(ForeclickError, match=r"\[key\].*VENDOR_KEY") as raised:
                ask(model, "Again")
            texts += traceback.format_exception(raised.value)
    [cached] = tmp_path.rglob("*.json")
    assert "vendor-secret" not in "".join([*texts, caplog.text, cached.read_text()])


@pytest.mark.parametrize("key", ["", "two\nlines", "clé"])
def test_an_unusable_key_is_reported_before_any_request(monkeypatch, key):
    monkeypatch.setenv("JUDGE_KEY", key)
    error, server = fault_from("Hi", api_key_env="JUDGE_KEY")
    assert "JUDGE_KEY" in str(error) and not server.requests
