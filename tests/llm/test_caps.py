"""A cap counts all that is billed, once for each role in a command."""

import pytest
from support.asking import ask, ask_together, fault_from
from support.chat_server import HANG_UP, ChatServer, Response, completion

from foreclick.core.errors import Unscored
from foreclick.core.types import Reply
from foreclick.llm.load import open_model
from foreclick.llm.usage import SpendingCapReached, Usage, shared_caps, usage_of


def test_usage_counts_tokens_and_dollars_and_a_cache_hit_is_free(tmp_path):
    with ChatServer([completion("Hi", tokens=(1000, 100))]) as server:
        model = open_model(server.settings(cache=tmp_path, input_price=2, output_price=10))
        for text in ("One", "Two", "One"):
            ask(model, text)
    assert usage_of(model) == Usage(2, 1, 2000, 200, pytest.approx(0.006))


@pytest.mark.parametrize("concurrency", [1, 8])
@pytest.mark.parametrize(
    "cap", [{"cap_tokens": 2000}, {"cap_dollars": 0.002, "input_price": 1, "output_price": 1}]
)
def test_a_cap_stops_waiting_requests_and_not_cached_replies(tmp_path, cap, concurrency):
    with ChatServer([completion("Hi", tokens=(1000, 100))]) as server:
        model = open_model(server.settings(cache=tmp_path, concurrency=concurrency, **cap))
        results = ask_together(model, "abcde")
        assert ask(model, server.requests[0].text).text == "Hi"
    stops = [each for each in results if not isinstance(each, Reply)]
    assert [type(each) for each in stops] == [SpendingCapReached] * 3
    assert not isinstance(stops[0], Unscored) and f"Raise {next(iter(cap))}" in str(stops[0])
    assert len(server.requests) == 2


def test_a_cap_holds_when_the_server_counts_nothing():
    with ChatServer(["Hi"]) as server:
        model = open_model(server.settings(cap_tokens=50))
        ask(model, "word " * 100)
        with pytest.raises(SpendingCapReached):
            ask(model)


@pytest.mark.parametrize(
    "counts",
    [
        {"completion_tokens": 10, "total_tokens": 2070},
        {"completion_tokens": 2010, "total_tokens": 2070},
        {"completion_tokens": 10},
        {"completion_tokens": 2010},
    ],
)
def test_thinking_is_counted_once_wherever_the_server_puts_it(counts):
    usage = {"prompt_tokens": 60, "completion_tokens_details": {"reasoning_tokens": 2000}, **counts}
    with ChatServer([Response({**completion("Hi").body, "usage": usage})]) as server:
        model = open_model(server.settings())
        ask(model)
    assert (model.usage.prompt_tokens, model.usage.completion_tokens) == (60, 2010)


@pytest.mark.parametrize(
    "wasted",
    [
        completion("Half", finish_reason="abort", tokens=(5, 5)),
        completion("", finish_reason="length"),
        Response({"error": {"message": "Upstream failed"}, "usage": {"total_tokens": 9}}),
        HANG_UP,
    ],
)
def test_an_attempt_that_gave_nothing_counts_before_the_next(wasted):
    error, server = fault_from(wasted, "Hi", cap_tokens=1)
    assert isinstance(error, SpendingCapReached) and len(server.requests) == 1


def test_models_share_their_roles_cap_within_one_command():
    with ChatServer([completion("Hi", tokens=(900, 200))]) as server:

        def playing(role):
            return open_model(server.settings(cap_tokens=1000), role)

        with shared_caps():
            ask(playing("policy"))
            with shared_caps(), pytest.raises(SpendingCapReached):
                ask(playing("policy"))
            assert ask(playing("grader")).text == "Hi"
        with shared_caps():
            assert ask(playing("policy")).text == "Hi"
