"""Which writes a person's answer holds for."""

import asyncio
from dataclasses import replace

import pytest
from support.ways_to_write import until

from foreclick import Preview, Write
from foreclick.guarding import questions as module
from foreclick.guarding.questions import Questions
from foreclick.guarding.rules import GuardRules

pytestmark = pytest.mark.anyio

SITE = "https://shop.example"


def write(line, action=1):
    method, path = line.split()
    url = path if "://" in path else SITE + path
    return Write(method, url, {}, "Go", Preview("", None, True, method == "DELETE", ""), action=action)


@pytest.fixture
def questions(tmp_path):
    (file := tmp_path / "rules.toml").write_text(f'[[ask]]\nurl = "{SITE}/watched"')
    return Questions(GuardRules(file), 60)


async def put(questions, sent):
    """Return the task that decides it, once that has ended or has changed the questions."""
    before, task = list(questions.shown), asyncio.create_task(questions.decide(sent))
    await until(lambda: task.done() or questions.shown != before)
    return task


@pytest.mark.parametrize(
    ("first", "later", "is_covered"),
    [
        (write("POST /notes"), write("POST /tags"), True),
        (write("DELETE /notes/1"), write("DELETE /notes/2"), True),
        (write("DELETE /notes/1"), write("DELETE /account"), False),
        (write("DELETE /notes/1"), write("POST /orders/3/pay"), False),
        (write("DELETE /notes/1"), replace(write("DELETE /notes/2"), earlier='"Delete"'), False),
        (write("POST /orders"), write("POST /orders"), False),
        (write("POST /notes"), write("POST https://other.example/notes"), False),
        (write("POST /notes"), write("POST /tags", action=2), False),
        (write("POST /notes", action=0), write("POST /tags", action=0), False),
        (write("POST /notes"), replace(write("POST /watched"), kind="search"), False),
    ],
)
async def test_a_yes_holds_only_for_what_plainly_follows(questions, first, later, is_covered):
    await put(questions, first)
    questions.answer(questions.shown[0].number, "allow")
    task = await put(questions, later)
    assert task.done() is is_covered
    task.cancel()


async def test_a_no_holds_although_its_question_has_grown(questions):
    first = await put(questions, write("POST /orders"))
    seen = questions.shown[0].number
    second = await put(questions, write("PUT /contract"))
    questions.answer(seen, "refuse")
    assert not (await first).is_approved and not (await second).is_approved


async def test_what_follows_does_not_make_a_yes_last(questions, monkeypatch):
    clock = [module.monotonic()]
    await put(questions, write("POST /star"))
    monkeypatch.setattr(module, "monotonic", lambda: clock[0])
    questions.answer(questions.shown[0].number, "allow")
    for number, is_covered in enumerate((True, False)):
        clock[0] += 2
        task = await put(questions, write(f"POST /poll{number}"))
        assert task.done() is is_covered
    task.cancel()


async def test_a_write_that_comes_late_is_shown_before_it_is_sent_and_a_retry_is_asked_apart(questions):
    first = await put(questions, write("POST /orders"))
    seen = questions.shown[0].number
    second = await put(questions, write("PUT /contract"))
    retry = asyncio.create_task(questions.decide(write("POST /orders")))
    await asyncio.sleep(0)
    questions.answer(seen, "allow")
    [question] = questions.shown
    assert [each.method for each in question.writes] == ["POST", "PUT"]
    questions.answer(question.number, "allow")
    assert (await first).is_approved and (await second).is_approved
    await until(lambda: questions.shown)
    assert not retry.done() and questions.warning_for(questions.shown[0])
    retry.cancel()
