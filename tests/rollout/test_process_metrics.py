"""Three episodes at a task that needs two pages, worked out on paper."""

import pytest

from foreclick.core.tasks import Event, Grade, Task
from foreclick.rollout.outcomes import Effort, Outcome
from foreclick.rollout.process_metrics import process_report


def tracked(script, passed, skill="compare", difficulty="easy"):
    """A word is an action: a verb's first letter and its subject. The last is the answer."""
    verbs = {each[0]: each for each in ("navigated", "searched", "filtered", "inspected", "committed")}
    words, sources = script.split(), [{"page": "product", "about": each} for each in ("tent", "stove")]
    task = Task(
        id=script,
        goal="Buy the lighter.",
        start=["shop"],
        checks=[{"kind": "impossible"}],
        sources=sources,
        skill=skill,
        difficulty=difficulty,
    )
    events = tuple(
        Event(verb=verbs[word[0]], page="product" if word[0] == "i" else "", subject=word[2:], step=step)
        for step, word in enumerate(words[:-1])
    )
    grade = Grade(failures=() if passed else ("Wrong.",))
    return Outcome(task, "mine", grade, Effort(len(words), 0, 0, 0, 0), (), events, has_answered=True)


def test_reach_accuracy_and_delay():
    report = process_report(
        [
            tracked("s:tent i:tent i:stove c: answer", passed=True),  # Commits at once.
            tracked("c: i:stove i:tent f: i:tent n: answer", passed=False, difficulty="hard"),  # After three.
            tracked("s:stove i:tent c:stove answer", passed=False, skill="edit"),  # Never opens the stove.
        ]
    )
    overall = report.overall
    assert overall.reach.value == pytest.approx((1 + 1 + 1 / 2) / 3)
    assert (overall.accuracy.value, overall.accuracy_short.value, overall.delay.value) == (1 / 2, 0, 3 / 2)
    assert {name: each.reach.value for name, each in report.by["skill"].items()} == {
        "compare": 1,
        "edit": 0.5,
    }
    assert {name: each.delay.value for name, each in report.by["difficulty"].items()} == {
        "easy": 0,
        "hard": 3,
    }
    assert report.actions == pytest.approx(
        {"navigated": 1 / 3, "searched": 2 / 3, "filtered": 1 / 3, "inspected": 2, "committed": 1}
    )


def test_a_site_that_records_nothing_has_no_figures():
    assert process_report([tracked("i:tent answer", passed=True)._replace(events=None)]) is None
