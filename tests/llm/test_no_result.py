"""A reply that is empty, cut off or made from a cut prompt is asked for again, and then unscored."""

import asyncio

import pytest
from support.asking import ask, fault_from, reply_to
from support.chat_server import ChatServer, completion, failure
from support.scripted import ScriptedModel

import foreclick
from foreclick.core.errors import Unscored
from foreclick.core.types import Message, Reply
from foreclick.graders.webarena.upstream import fuzzy_matches
from foreclick.llm.context_window import PromptTooLong, complete_fitted
from foreclick.llm.load import open_model

pytestmark = pytest.mark.filterwarnings("ignore:.*less of the page")

CUT = completion("Action: stop('5", finish_reason="length")


def limits(server):
    return [request.body["max_tokens"] for request in server.requests]


def page(links):
    rows = (f"\t[{row}] link 'Order number {row}', url='http://shop.test/o/{row}'" for row in range(links))
    return "\n".join(("RootWebArea 'Orders'", *rows))


def keeping(most):
    """A server that reads `most` tokens of three characters, and answers whatever it was sent."""

    def respond(request):
        tokens = len(request.text) // 3
        return completion("Seen" if tokens <= most else "Blind", tokens=(min(tokens, most), 1))

    return respond


def predictions(server, *sizes):
    model = foreclick.load_world_model("prompted", model="m", base_url=server.url)
    return [foreclick.predict(model, page(links), "click('7')").text for links in sizes]


@pytest.mark.parametrize(
    ("response", "reason"),
    [
        (completion("", finish_reason="length"), "Raise max_tokens"),
        (CUT, "Raise max_tokens"),
        (completion("Half", finish_reason="MAX_TOKENS"), "Raise max_tokens"),
        (completion("<think>click(3)"), "cut off while reasoning"),
        (completion(None, reasoning="click(3)", finish_reason="length"), "cut off while reasoning"),
        (completion(None, reasoning="click(3)"), "reasoning parser"),
        (completion("", reasoning_content="click(3)"), "reasoning parser"),
        (completion(None), "empty"),
        (completion(" \n"), "empty"),
        (completion("<think>Hm</think>"), "empty"),
        (completion(None, refusal="I cannot help with that"), "refused: I cannot help with that"),
        (completion([{"type": "refusal", "refusal": "Not that"}]), "refused: Not that"),
        (completion("Let me look", tool_calls=[{"id": "1"}], finish_reason="tool_calls"), "called a tool"),
        (completion("Half", finish_reason="content_filter"), "content filter"),
    ],
)
def test_it_is_paid_for_twice_and_never_cached(response, reason, tmp_path):
    with ChatServer([response, response, "Mended"]) as server:
        model = open_model(server.settings(cache=tmp_path))
        with pytest.raises(Unscored, match=reason) as raised:
            ask(model)
        assert (raised.value.boundary, len(server.requests), model.usage.requests) == ("model", 2, 2)
        assert ask(model).text == "Mended"


@pytest.mark.parametrize("ending", [None, "stop", "eos", "STOP"])
def test_each_spelling_of_a_finished_reply_is_a_result(ending):
    assert reply_to(completion("Hi", finish_reason=ending, tool_calls=[], refusal=None)).text == "Hi"


def test_a_cut_off_reply_gets_more_room_and_both_attempts_are_its_cost():
    script = [
        completion("Ha", finish_reason="length", tokens=(9, 4096)),
        completion("Whole", tokens=(9, 5000)),
    ]
    with ChatServer(script) as server:
        assert ask(open_model(server.settings())) == Reply("Whole", 18, 9096)
    assert limits(server) == [4096, 16384]


def test_a_limit_that_the_user_wrote_is_never_passed():
    error, server = fault_from(CUT, max_tokens=64)
    assert "max_tokens" in str(error) and limits(server) == [64]


def test_a_model_that_refuses_more_room_leaves_the_reply_cut_off():
    error, server = fault_from(CUT, failure(400, "max_tokens is too large: 16384"))
    assert isinstance(error, Unscored) and "cut off" in str(error) and len(server.requests) == 2


def test_the_default_limit_gives_way_to_a_small_context():
    def respond(request):
        fits = len(request.text) // 3 + request.body["max_tokens"] <= 2048
        return "Seen" if fits else failure(400, "This model's maximum context length is 2048 tokens")

    with ChatServer(respond) as server:
        assert predictions(server, 10, 400) == ["Seen", "Seen"]


def test_the_default_limit_comes_down_once_for_a_model_that_writes_less():
    too_large = failure(400, "max_tokens is too large: 4096. This model supports at most 2048")
    with ChatServer(lambda request: "Hi" if request.body["max_tokens"] <= 2048 else too_large) as server:
        model = open_model(server.settings())
        assert [ask(model).text, ask(model).text] == ["Hi", "Hi"]
    assert limits(server) == [4096, 2048, 2048]


@pytest.mark.parametrize("reply", [Reply(""), Reply("To decide if it is correct, I", cut_off=True)])
def test_no_model_of_any_kind_gives_such_a_reply_to_a_role(reply):
    model = ScriptedModel(lambda messages: reply)
    for asking in (
        complete_fitted(model, lambda _: [Message("user", "Hi")], 999),
        fuzzy_matches(model, *"gra"),
    ):
        with pytest.raises(Unscored, match=r"^model: "):
            asyncio.run(asking)


# A prompt that the server cut


@pytest.mark.parametrize(("kept", "links"), [(2050, 400), (4096, 400), (4096, 230), (3000, 400)])
def test_a_cut_prompt_is_shrunk_to_what_the_server_keeps(kept, links):
    with ChatServer(keeping(kept)) as server:
        assert predictions(server, links) == ["Seen"]
    assert len(server.requests) <= 3


def test_one_count_for_prompts_of_two_lengths_is_a_cut():
    with ChatServer(keeping(3000)) as server:
        assert predictions(server, 170, 190, 170)[1:] == ["Seen", "Seen"]


def test_a_whole_prompt_is_sent_once():
    with ChatServer(keeping(100_000)) as server:
        assert predictions(server, 10, 170, 400) == ["Seen"] * 3
    assert len(server.requests) == 3


def test_a_count_that_is_equal_by_chance_is_tested_and_accepted():
    counts = iter((1500, 1500, 1450))
    with ChatServer(lambda request: completion("Seen", tokens=(next(counts), 1))) as server:
        model = open_model(server.settings())
        assert [ask(model, "word " * words).text for words in (1000, 1200)] == ["Seen", "Seen"]


def test_a_server_that_keeps_too_little_for_any_page_gives_no_prediction():
    with ChatServer(keeping(100)) as server, pytest.raises(Unscored, match=r"^model: .* only 100 tokens"):
        predictions(server, 300)
    assert len(server.requests) == 2


def test_the_reply_to_a_cut_prompt_is_not_cached(tmp_path):
    with ChatServer([completion("Blind", tokens=(256, 1)), completion("Seen", tokens=(2100, 1))]) as server:
        with pytest.raises(PromptTooLong):
            ask(open_model(server.settings(cache=tmp_path)), "word " * 2000)
        assert ask(open_model(server.settings(cache=tmp_path)), "word " * 2000).text == "Seen"
