import asyncio
import gc
import logging
import socket
import threading
import traceback

import pytest
from support.chat_server import HANG_UP, ChatServer, Response, completion, failure

from foreclick.core.errors import ForeclickError, Unscored
from foreclick.core.types import Message, Reply
from foreclick.models import ModelSettings, SpendingCapReached, Usage, connection, open_model, usage_of
from foreclick.models.fitting import PromptTooLong

pytestmark = pytest.mark.filterwarnings("error")

KEY = "sk-made-up-for-this-test"


@pytest.fixture(autouse=True)
def _made_up_key_and_no_pauses(monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setattr(connection, "FIRST_PAUSE_SECONDS", 0)


def ask(model, text="Hello", images=()):
    return asyncio.run(model.complete([Message("user", text, images)]))


def ask_together(model, texts):
    async def gathered():
        calls = (model.complete([Message("user", text)]) for text in texts)
        return await asyncio.gather(*calls, return_exceptions=True)

    return asyncio.run(gathered())


def reply_to(*script, **settings):
    with ChatServer(script) as server:
        return ask(open_model(server.settings(**settings)))


def fault_from(*script, **settings):
    with ChatServer(script) as server, pytest.raises(ForeclickError) as raised:
        ask(open_model(server.settings(**settings)))
    return raised.value, server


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
    assert (request.path, request.headers["authorization"]) == ("/v1/chat/completions", f"Bearer {KEY}")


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


def test_a_cut_off_answer_is_kept_and_flagged():
    reply = reply_to(completion("The menu op", finish_reason="length"))
    assert (reply.text, reply.cut_off) == ("The menu op", True)


@pytest.mark.parametrize(
    ("response", "message"),
    [
        (completion("<think>click(3)", finish_reason="length"), "cut off while reasoning. Raise max_tokens"),
        (completion(None, reasoning="click(3)", finish_reason="length"), "cut off while reasoning"),
        (completion(None, reasoning="click(3)"), "reasoning parser"),
        (completion("", reasoning_content="click(3)"), "reasoning parser"),
        (completion(None, finish_reason="content_filter"), "content filter"),
    ],
)
def test_a_reply_without_an_answer_is_unscored_and_paid_for(response, message):
    with ChatServer([response]) as server:
        model = open_model(server.settings())
        with pytest.raises(Unscored, match=message):
            ask(model)
    assert len(server.requests) == model.usage.requests == 1


def test_a_server_that_drops_part_of_the_prompt_gets_a_warning_and_no_place_in_the_cache(tmp_path):
    with ChatServer([completion("Blind", tokens=(256, 1)), completion("Seen", tokens=(2000, 1))]) as server:
        model = open_model(server.settings(cache=tmp_path))
        with pytest.warns(UserWarning, match="far fewer prompt tokens"):
            assert ask(model, "word " * 2000).text == "Blind"
        assert ask(model, "word " * 2000).text == "Seen"


# Faults

PASSING_FAULTS = [
    failure(429),
    failure(429, "Too many tokens per minute"),
    failure(503),
    failure(200),
    Response({"choices": []}),
    Response("<html>Gateway</html>"),
    completion("Half", finish_reason="error"),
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
        (failure(401), "OPENAI_API_KEY"),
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
    error, server = fault_from(fault)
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


def test_an_unreachable_server_stops_the_run():
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{deaf.getsockname()[1]}/v1"
        with pytest.raises(ForeclickError, match=f"cannot reach {url}.*Start the server") as raised:
            ask(open_model(ModelSettings(model="any", base_url=url, retries=0, cache=False)))
    assert not isinstance(raised.value, Unscored)


# The key


def test_the_key_reaches_no_error_log_or_cache(tmp_path, caplog):
    caplog.set_level(logging.DEBUG)
    with ChatServer(["Hi", failure(401, f"Incorrect key: {KEY}")]) as server:
        model = open_model(server.settings(cache=tmp_path))
        ask(model)
        with pytest.raises(ForeclickError, match="Incorrect key") as raised:
            ask(model, "Again")
    [cached] = tmp_path.rglob("*.json")
    assert KEY not in "".join([*traceback.format_exception(raised.value), caplog.text, cached.read_text()])


def test_the_key_comes_from_the_named_variable(monkeypatch):
    monkeypatch.setenv("JUDGE_KEY", "another\r\n")
    with ChatServer(["Hi"]) as server:
        ask(open_model(server.settings(api_key_env="JUDGE_KEY")))
    assert server.requests[0].headers["authorization"] == "Bearer another"


@pytest.mark.parametrize("key", ["", "two\nlines", "clé"])
def test_an_unusable_key_is_reported_before_any_request(monkeypatch, key):
    monkeypatch.setenv("JUDGE_KEY", key)
    error, server = fault_from("Hi", api_key_env="JUDGE_KEY")
    assert "JUDGE_KEY" in str(error) and not server.requests


def test_a_local_server_needs_no_key(monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY")
    assert reply_to("Hi").text == "Hi"


# Usage and caps


def test_usage_counts_tokens_and_dollars_and_a_cache_hit_is_free(tmp_path):
    with ChatServer([completion("Hi", tokens=(1000, 100))]) as server:
        model = open_model(server.settings(cache=tmp_path, input_price=2, output_price=10))
        for text in ("One", "Two", "One"):
            ask(model, text)
    assert usage_of(model) == Usage(2, 1, 2000, 200, pytest.approx(0.006))


@pytest.mark.parametrize("cap", [{"cap_tokens": 2000}, {"cap_dollars": 0.0015, "input_price": 1}])
def test_a_cap_stops_waiting_requests_and_not_cached_replies(tmp_path, cap):
    with ChatServer([completion("Hi", tokens=(1000, 100))]) as server:
        model = open_model(server.settings(cache=tmp_path, concurrency=1, **cap))
        results = ask_together(model, "abcde")
        assert ask(model, "a").text == "Hi"
    assert [type(result) for result in results] == [Reply] * 2 + [SpendingCapReached] * 3
    assert not isinstance(results[-1], Unscored) and f"Raise {next(iter(cap))}" in str(results[-1])
    assert len(server.requests) == 2


def test_a_cap_holds_when_the_server_counts_nothing():
    with ChatServer(["Hi"]) as server:
        model = open_model(server.settings(cap_tokens=50))
        ask(model, "word " * 100)
        with pytest.raises(SpendingCapReached):
            ask(model)


# The cache


def test_a_later_run_needs_no_server_for_what_is_cached(tmp_path):
    with ChatServer([completion("Hi", tokens=(9, 2), finish_reason="length")]) as server:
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
