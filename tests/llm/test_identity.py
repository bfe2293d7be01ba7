"""A cached reply belongs to the run, the endpoint and the weights that gave it."""

import json
from contextlib import suppress
from itertools import count
from pathlib import Path

import pytest
from support.asking import ask
from support.chat_server import ChatServer, completion

from foreclick.core.errors import ForeclickError, Unscored
from foreclick.llm.cache import cached_for, cached_until_done
from foreclick.llm.load import open_model
from foreclick.llm.roles import Roles
from foreclick.llm.settings import ModelSettings
from foreclick.llm.weights import base_digest


@pytest.fixture(autouse=True)
def _own_folders(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))


@pytest.fixture
def server():
    numbers = count(1)
    with ChatServer(lambda request: f"Reply {next(numbers)}") as counting:
        yield counting


def by_default(server):
    return open_model(ModelSettings(model="m", base_url=server.url))


def edition(model, base_url=None):
    return Roles(model, base_url).edition_of("policy")


def test_by_default_a_reply_serves_only_the_run_that_got_it(server):
    def asked_in(*run):
        with cached_for(*run):
            return ask(by_default(server)).text[-1]

    assert [asked_in(), asked_in(), asked_in("a"), asked_in("b"), asked_in("a")] == [*"12343"]


def test_a_stopped_command_resumes_and_a_finished_one_leaves_nothing(server):
    replies = []
    for is_stopped in (True, False, False):
        with suppress(KeyboardInterrupt), cached_until_done("bench"):
            replies.append(ask(by_default(server)).text[-1])
            if is_stopped:
                raise KeyboardInterrupt
    assert replies == [*"112"] and not list(Path("cache").rglob("*.json"))


@pytest.mark.parametrize(
    ("before", "after", "is_same"),
    [
        ([{"id": "a.gguf"}], [{"id": "b.gguf"}], False),
        (
            [{"id": "m", "root": "/round-1"}, {"id": "x"}],
            [{"id": "m", "root": "/round-2"}, {"id": "x"}],
            False,
        ),
        (*([{"id": "m:latest", "owned_by": "library", "created": each}] for each in (1, 2)), False),
        ([{"id": "m", "created": 1}], [{"id": "new"}, {"id": "m", "created": 2}], True),
        ([{"id": "m"}], None, True),
    ],
)
def test_what_the_server_lists_is_in_the_key_and_the_edition(server, before, after, is_same):
    seen = []
    for server.models in (before, after):
        with cached_for("one run"):
            seen.append((ask(by_default(server)).text, edition("m", server.url)))
    assert [first == second for first, second in zip(*seen, strict=True)] == [is_same] * 2


def test_replies_of_two_models_are_never_mixed():
    with ChatServer([completion("Old", model="a"), completion("New", model="b")]) as server:
        settings = server.settings(cache=Path("replies"))
        resumed = open_model(settings)
        ask(open_model(settings), "One")
        assert ask(resumed, "One").text == "Old"
        with pytest.raises(ForeclickError, match="now answers as b") as raised:
            ask(resumed, "Two")
        assert not isinstance(raised.value, Unscored)
        assert ask(open_model(settings), "One").text == "New"


def test_a_stored_run_is_not_resumed_by_a_model_that_answers_under_another_name():
    with ChatServer([completion("Old", model="a"), completion("New", model="b")]) as server:
        with cached_for("first"):
            ask(by_default(server), "One")
            for _ in range(2):
                with pytest.raises(ForeclickError, match="begin a new run"):
                    ask(by_default(server), "Two")
        with cached_for("second"):
            assert ask(by_default(server), "One").text == "New"
    assert not any(file.stat().st_mode & 0o077 for file in Path("cache").rglob("*") if file.is_file())


def test_another_endpoint_is_another_edition(server):
    with ChatServer(["Hi"]) as other:
        assert edition("m", server.url) == edition("m", server.url) != edition("m", other.url)


def test_a_folders_edition_follows_its_weights_and_its_bases():
    for folder in map(Path, ("base", "adapter")):
        folder.mkdir()
        (folder / "model.safetensors").write_bytes(b"one")
    Path("adapter/adapter_config.json").write_text(json.dumps({"base_model_name_or_path": "base"}))

    def editions():
        return edition("base"), edition("adapter"), base_digest(Path("adapter"))

    first = editions()
    Path("base/model.safetensors").touch()
    assert editions() == first
    Path("base/model.safetensors").write_bytes(b"other")
    assert not set(editions()) & set(first)
