import gc
import socket
import threading

import pytest
from support.asking import ask, ask_together, fault_from, reply_to
from support.chat_server import HANG_UP, KEEP_ALIVE, ChatServer, Response, completion, failure

from foreclick.core.errors import ForeclickError, Unscored
from foreclick.core.types import Reply
from foreclick.llm.context_window import PromptTooLong
from foreclick.llm.load import open_model
from foreclick.llm.settings import ModelSettings

pytestmark = [pytest.mark.filterwarnings("error"), pytest.mark.usefixtures("no_earlier_garbage")]


# Requests


def test_a_request_holds_only_what_is_set():
    extra = {"chat_template_kwargs": {"enable_thinking": False}}
    with ChatServer([completion("Hi", tokens=(9, 2))]) as server:
        assert ask(open_model(server.settings(max_tokens=7, extra_body=extra))) == Reply("Hi", 9, 2)
    [request] = server.requests
    messages = [{"role": "user", "content": "Hello"}]
    assert request.body == {
        "model": "scripted",
        "messages": messages,
        "max_tokens": 7,
        "temperature": 0,
        **extra,
    }
    assert request.path == "/v1/chat/completions"


def test_the_newer_name_for_max_tokens_replaces_the_older():
    with ChatServer(["Hi"]) as server:
        ask(open_model(server.settings(extra_body={"max_completion_tokens": 9})))
    assert "max_tokens" not in server.requests[0].body


def test_images_are_sent_as_data_urls():
    with ChatServer(["Hi"]) as server:
        ask(open_model(server.settings()), images=(b"png",))
    assert server.requests[0].body["messages"][0]["content"] == [
        {"type": "image_url", "image_url": {"url": "data:image/png;base64,cG5n"}},
        {"type": "text", "text": "Hello"},
    ]


def test_half_an_emoji_passes_both_ways(tmp_path):
    with ChatServer(["Yes \ud83d"]) as server:
        model = open_model(server.settings(cache=tmp_path))
        assert ask(model, "No \ud83d").text == ask(model, "No \ud83d").text == "Yes ?"
    assert [request.text for request in server.requests] == ["No ?"]


def test_concurrency_is_reached_and_never_passed_in_one_event_loop_after_another():
    together, active, peaks = threading.Barrier(3, timeout=30), [], []

    def echo(request):
        active.append(request)
        peaks.append(len(active))
        together.wait()
        active.remove(request)
        return request.text

    texts = [str(number) for number in range(12)]
    with ChatServer(echo) as server:
        model = open_model(server.settings(concurrency=3))
        for _ in range(2):
            assert [reply.text for reply in ask_together(model, texts)] == texts
    assert max(peaks) == 3
    del model
    gc.collect()  # An unclosed socket would warn here.


# Replies


@pytest.mark.parametrize(
    "response",
    [
        "<think>click(3)?</think>click(4)",
        "hm</think>click(4)",
        completion("click(4)", reasoning="click(3)?"),
        completion("\n\nclick(4)", reasoning_content="click(3)?"),
        completion([{"type": "thinking"}, {"type": "text", "text": "click(4)"}]),
    ],
)
def test_reasoning_is_no_part_of_the_reply(response):
    assert reply_to(response).text == "click(4)"


# Faults

PASSING_FAULTS = [
    failure(429),
    failure(429, "Too many tokens per minute"),
    failure(503),
    failure(200),
    Response({"choices": []}),
    Response("<html>Gateway</html>"),
    completion("Half", finish_reason="error"),
    completion("Half", finish_reason="abort"),
    completion("Half", finish_reason="insufficient_system_resource"),
]


@pytest.mark.parametrize("fault", PASSING_FAULTS)
def test_a_passing_fault_is_retried(fault):
    assert reply_to(fault, fault, "Hi", retries=2).text == "Hi"


@pytest.mark.parametrize("fault", PASSING_FAULTS)
def test_retries_are_bounded_and_end_unscored(fault):
    error, server = fault_from(fault, retries=2)
    assert type(error) is Unscored and server.url in str(error)
    assert len(server.requests) == 3


@pytest.mark.parametrize(
    ("fault", "fix"),
    [
        (failure(401), "api_key_env"),
        (failure(402), "Add credit"),
        (failure(404), "ends in /v1"),
        (failure(400, "The model `scripted` does not exist."), "a model named scripted"),
        (failure(200, "model 'scripted' not found"), "a model named scripted"),
        (failure(422, "Unexpected fields in the request: {'top_q'}"), "extra_body"),
    ],
)
def test_a_fault_that_every_request_would_meet_stops_the_run_without_a_retry(fault, fix):
    error, server = fault_from(fault)
    assert not isinstance(error, Unscored)
    assert server.url in str(error) and fix in str(error)
    assert len(server.requests) == 1


@pytest.mark.parametrize(
    "fault",
    [
        failure(400, "This model's maximum context length is 4096 tokens."),
        failure(400, "the request exceeds the available context size"),
        failure(400, "prompt is too long: 210000 tokens"),
        failure(200, "context_length_exceeded"),
        failure(413),
    ],
)
def test_a_refusal_for_length_is_told_apart(fault):
    error, server = fault_from(fault, max_tokens=100)
    assert isinstance(error, PromptTooLong)
    assert len(server.requests) == 1


def test_another_refusal_of_one_request_is_unscored():
    error, _ = fault_from(failure(400, "The image is damaged"))
    assert type(error) is Unscored and "The image is damaged" in str(error)


def test_a_dropped_connection_is_unscored():
    error, _ = fault_from(HANG_UP, retries=0)
    assert isinstance(error, Unscored) and "dropped the connection" in str(error)


def test_a_silent_server_is_unscored():
    released = threading.Event()
    with ChatServer(lambda request: released.wait(30) and HANG_UP) as server:
        with pytest.raises(Unscored, match="timeout_seconds"):
            ask(open_model(server.settings(retries=0, timeout_seconds=0.05)))
        released.set()


def test_a_server_that_only_keeps_the_connection_alive_meets_the_deadline():
    error, server = fault_from(KEEP_ALIVE, retries=1, timeout_seconds=0.3)
    assert isinstance(error, Unscored) and "timeout_seconds" in str(error)
    assert len(server.requests) <= 2


def test_an_unreachable_server_stops_the_run():
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{deaf.getsockname()[1]}/v1"
        with pytest.raises(ForeclickError, match=f"cannot reach {url}.*Start the server") as raised:
            ask(open_model(ModelSettings(model="any", base_url=url, retries=0, cache=False)))
    assert not isinstance(raised.value, Unscored)


# The cache


def test_a_later_run_needs_no_server_for_what_is_cached(tmp_path):
    with ChatServer([completion("Hi", tokens=(9, 2))]) as server:
        first = ask(open_model(server.settings(cache=tmp_path)))
    assert ask(open_model(server.settings(cache=tmp_path))) == first


@pytest.mark.parametrize("change", [{"model": "other"}, {"max_tokens": 9}, {"extra_body": {"seed": 1}}])
def test_another_setting_misses_the_cache(tmp_path, change):
    with ChatServer(["First", "Second"]) as server:
        ask(open_model(server.settings(cache=tmp_path)))
        assert ask(open_model(server.settings(cache=tmp_path, **change))).text == "Second"


def test_another_image_or_server_misses_the_cache(tmp_path):
    with ChatServer(["First", "Second"]) as server, ChatServer(["Third"]) as other:
        asked = [(server, b"a"), (server, b"b"), (other, b"a")]
        replies = [ask(open_model(at.settings(cache=tmp_path)), images=(image,)) for at, image in asked]
    assert [reply.text for reply in replies] == ["First", "Second", "Third"]


def test_sampled_replies_are_not_cached(tmp_path):
    with ChatServer(["First", "Second"]) as server:
        model = open_model(server.settings(cache=tmp_path, temperature=1))
        assert [ask(model).text, ask(model).text] == ["First", "Second"]
    assert not list(tmp_path.iterdir())


def test_a_damaged_entry_is_asked_again_and_mended(tmp_path):
    with ChatServer(["First", "Second", "Third"]) as server:
        model = open_model(server.settings(cache=tmp_path))
        ask(model)
        next(tmp_path.rglob("*.json")).write_text('{"text": "Fi')
        assert [ask(model).text, ask(model).text] == ["Second", "Second"]


def test_a_cache_that_cannot_be_written_costs_only_a_warning(tmp_path):
    (tmp_path / "file").touch()
    with pytest.warns(UserWarning, match="cannot cache replies"):
        assert reply_to("Hi", cache=tmp_path / "file").text == "Hi"
