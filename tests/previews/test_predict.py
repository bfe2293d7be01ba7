import asyncio
import io
import json
import os
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.chat_server import ChatServer, completion

from foreclick import ForeclickError, Prediction, Unscored, predict, predict_async
from foreclick.core.tree import MAX_TREE_CHARS
from foreclick.llm.load import open_model
from foreclick.previews.predict import predict_lines
from foreclick.world_models.llm import PromptedWorldModel, WorldPrompt


class Parrot:
    """It answers with the goal. Later queries finish sooner."""

    def __init__(self):
        self.asked, self.waiting, self.most_at_once = [], 0, 0

    async def predict(self, context, action):
        self.asked.append((context, action))
        self.waiting += 1
        self.most_at_once = max(self.most_at_once, self.waiting)
        await asyncio.sleep(0.02 / self.waiting)
        self.waiting -= 1
        if context.goal == "fail":
            raise Unscored("world model", "timed out")
        return Prediction(context.goal)


def line(**fields):
    return json.dumps({"axtree": "[1] link 'Help'", "action": "click('1')", **fields}).encode() + b"\n"


def answers(model, *lines):
    return list(predict_lines(model, io.BytesIO(b"".join(lines))))


@pytest.mark.anyio
@pytest.mark.parametrize("model", [Parrot(), "rules"])
async def test_the_async_twin_gives_the_same_answer(model):
    query = model, "[1] link 'Help'", "click('1')"
    assert await predict_async(*query, goal="Get help") == predict(*query, goal="Get help")


def test_a_files_queries_run_together_and_are_answered_in_order():
    model, goals = Parrot(), [str(number) for number in range(70)]
    assert answers(model, *(line(goal=goal) for goal in goals)) == list(map(Prediction, goals))
    assert model.most_at_once > 1


@pytest.mark.parametrize(
    ("bad", "problem"),
    [
        (b'{"axtree": \n', "line 2: is not valid JSON"),
        (b"1\n", "line 2: is not a JSON object"),
        (b"\xff\xfe\n", "line 2: is not UTF-8"),
        (b'{"axtree": ""}\n', "line 2: `action`: Field required. See docs/world-models.md"),
        (line(history=3), "line 2: `history`"),
        (line(axtree="[1] link 'Help'\n...trimmed", action="click('9')"), "no line with the id [9]"),
        (line(action="nonsense"), "was not understood"),
        (line(goal="fail"), "world model: timed out"),
    ],
)
def test_a_bad_line_gets_an_error_in_its_place(bad, problem):
    first, error, last = answers(Parrot(), line(goal="first"), bad, line(goal="last"))
    assert (first.text, last.text) == ("first", "last")
    assert problem in error


def test_blank_lines_a_byte_order_mark_and_a_missing_last_newline_are_no_errors():
    assert answers(Parrot(), b"\xef\xbb\xbf", line(), b"\r\n", line().strip()) == [Prediction("")] * 2
    assert answers(Parrot()) == []


@pytest.mark.parametrize("history", [["click('7')", "go_back()"], "click [7]\n\ngo_back\n"])
def test_a_history_is_a_list_or_lines_of_text(history):
    model = Parrot()
    answers(model, line(history=history, goal=None, url="http://shop.test/", unknown=1))
    predict(model, "[1] link 'Help'", "click('1')", history=history, url="http://shop.test/")
    from_a_line, from_a_call = model.asked
    assert from_a_line == from_a_call
    assert list(map(str, from_a_line[0].history)) == ["click('7')", "go_back()"]


def test_a_query_on_a_pipe_is_answered_before_the_next_is_written():
    reading, writing = os.pipe()
    with (
        os.fdopen(reading, "rb") as stream,
        ThreadPoolExecutor(1) as thread,
        os.fdopen(writing, "wb", 0) as pipe,
    ):
        answered = predict_lines(Parrot(), stream)
        for goal in ("first", "second"):
            pipe.write(line(goal=goal))
            assert thread.submit(next, answered).result(timeout=10).text == goal


def test_the_function_refuses_a_bad_query_with_foreclicks_own_error():
    with pytest.raises(ForeclickError, match="a tree is limited"):
        predict(Parrot(), "x" * (MAX_TREE_CHARS + 1), "noop()")


def test_what_was_paid_for_before_a_cap_stopped_the_command_is_given():
    with ChatServer([completion("Paid", tokens=(60, 2010))]) as server:
        model = PromptedWorldModel(open_model(server.settings(cap_tokens=1000)), WorldPrompt())
        lines = predict_lines(model, io.BytesIO(line() * 10))
        assert next(lines).text == "Paid"
        with pytest.raises(ForeclickError, match="cap_tokens"):
            next(lines)
    assert len(server.requests) == 1


def test_a_world_model_is_shown_the_page_without_a_key_that_is_on_it():
    model, key = Parrot(), "sk-" + "a1B2c3D4" * 6
    answers(model, line(axtree=f"[1] link 'Help'\n[2] StaticText 'Your key is {key}'"))
    [(context, _)] = model.asked
    assert "Your key is" in context.observation.tree and key not in context.observation.tree


@pytest.mark.parametrize(
    ("tree", "action"),
    [
        ("", "go_back()"),
        ("<button id='1'>Pay</button>", "click('1')"),
        ("[1] Pay now", "click('1')"),
        ("[1] button 'Pay'", "clik('1')"),
        ("[1] button 'Pay'", "click('99')"),
        ("[3] textbox 'Note'\n[1] button 'Pay'", "fill('3', 'x')\nclick('1')"),
    ],
)
def test_no_model_is_asked_about_what_is_not_understood(tree, action):
    model = Parrot()
    with pytest.raises(ForeclickError):
        predict(model, tree, action)
    assert (list(map(type, answers(model, line(axtree=tree, action=action)))), model.asked) == ([str], [])


@pytest.mark.parametrize("tree", ['- link "Help" [ref=1]', "[1]<a>Help</a>"])
def test_a_tree_in_another_tools_form_gets_the_same_prediction(tree):
    assert predict("rules", tree, "click('1')") == predict("rules", "[1] link 'Help'", "click('1')")
