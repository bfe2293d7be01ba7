"""A field that is refused by name is changed, and a refusal of request after request stops the command."""

import asyncio
import itertools

import pytest
from support.asking import ask, ask_together
from support.chat_server import ChatServer, failure

from foreclick.core.concurrency import gather, or_unscored
from foreclick.core.errors import ForeclickError, Unscored
from foreclick.core.types import Message, Reply
from foreclick.llm.context_window import complete_fitted
from foreclick.llm.load import open_model


def reasoning_model(request):
    if "max_tokens" in request.body:
        said = "Unsupported parameter: 'max_tokens' is not supported. Use 'max_completion_tokens' instead."
    elif "temperature" in request.body:
        said = "Unsupported value: 'temperature' does not support 0.0. Only the default (1) is supported."
    else:
        return "Hi"
    return failure(400, said)


def ask_as_a_command(model, texts):
    """As every command does, it goes on past what is unscored, and no further."""
    calls = (complete_fitted(model, lambda _, text=text: [Message("user", text)], 200) for text in texts)
    return asyncio.run(gather(map(or_unscored, calls)))


def test_refused_fields_are_renamed_or_left_out_and_each_is_told_once():
    with ChatServer(reasoning_model) as server, pytest.warns(UserWarning) as told:
        replies = ask_together(open_model(server.settings()), "abcdefghijkl")
    assert [reply.text for reply in replies] == ["Hi"] * 12
    assert [str(each.message) for each in told] == [
        "scripted refuses max_tokens, so it is sent as max_completion_tokens",
        "scripted refuses temperature, so it is left out",
    ]
    assert server.requests[-1].body["max_completion_tokens"] == 4096


def test_a_temperature_of_false_is_not_sent():
    with ChatServer(["Hi"]) as server:
        ask(open_model(server.settings(temperature=False)))
    assert "temperature" not in server.requests[0].body


@pytest.mark.parametrize("concurrency", [1, 8])
@pytest.mark.parametrize(
    "words",
    [
        "API key not valid. Please pass a valid API key.",
        'Invalid JSON payload received. Unknown name "chat_template_kwargs": Cannot find field.',
        "Your credit balance is too low",
        "System role not supported",
        "max_tokens is too large",
        "The model has been decommissioned",
    ],
)
def test_a_refusal_that_every_request_meets_stops_the_command(words, concurrency):
    ids = itertools.count()
    with ChatServer(lambda request: failure(400, f"{words} (req_{next(ids)}a)")) as server:
        model = open_model(server.settings(concurrency=concurrency))
        with pytest.raises(ForeclickError, match=f"{words[:12]}.*in a row") as raised:
            ask_as_a_command(model, ["Hello"] * 40)
    assert not isinstance(raised.value, Unscored) and len(server.requests) <= concurrency + 6


def test_a_context_that_no_prompt_fits_stops_the_command():
    with ChatServer([failure(400, "The maximum context length is 100 tokens")]) as server:
        model = open_model(server.settings(concurrency=1, max_tokens=200))
        with pytest.raises(ForeclickError, match="in a row"):
            ask_as_a_command(model, ["Hello"] * 40)
    assert len(server.requests) <= 7


@pytest.mark.parametrize("concurrency", [1, 8])
def test_bad_items_among_good_ones_stop_nothing(concurrency):
    texts = [f"{'good' if number % 3 == 2 else 'bad'} {number}" for number in range(30)]
    with ChatServer(lambda request: "Hi" if "good" in request.text else failure(400, "Damaged")) as server:
        results = ask_as_a_command(open_model(server.settings(concurrency=concurrency)), texts)
    assert [type(each) for each in results] == [Unscored, Unscored, Reply] * 10


def test_one_bad_item_that_is_asked_again_and_again_stops_nothing():
    with ChatServer(["Hi", failure(400, "Damaged")]) as server:
        results = ask_as_a_command(open_model(server.settings(concurrency=1)), ["good", *["bad"] * 9])
    assert [type(each) for each in results] == [Reply, *[Unscored] * 9]
