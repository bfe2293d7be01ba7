import runpy
from pathlib import Path

import pytest

from foreclick.arena.suite import arena_task, splits
from foreclick.core.checks import Exact, MustInclude
from foreclick.core.tasks import Evidence
from foreclick.graders.answers import value_failure
from foreclick.graders.bare import is_bare

GOAL = 'Who joined first, and fixed "The map is blank"?'
LABELLED = Path(__file__).with_name("answers.jsonl")
BENCHMARK = runpy.run_path(str(Path(__file__).parents[2] / "benchmarks/answers.py"))


def test_a_value_or_a_list_of_them_is_bare():
    values = [
        *("", " ", "N/A", "**n/a**.", "Done.", "Yes", "No", "12", "12.", "-3.5", "`#51`", "★★★"),
        *("€1,234.50", "33 days.", "53 kronor", "2 h 30 min", "+1 (555) 010-0199", "14:30", "Mar. 5, 2025"),
        *("Ada Mäki", "J. R. Smith", "ada@example.org", "https://example.org/a?b=c", "Flask 750 ml"),
        *("ada, bo and cy", "- ada\n- bo", "1. Tent\n2. Stove", '["ada", "bo"]', '"Tent" and "Stove"'),
        *("It Happened One Night", "Wait longer before pausing", "The map is blank", "Wool; 643004275665"),
    ]
    assert [each for each in values if not is_bare(each, GOAL)] == []
    assert is_bare("None", "How many are open?")


def test_anything_that_is_said_about_a_value_is_not():
    answers = [
        *("It is 12", "There are 12 tickets.", "Answer: 12", "12 (of 40)", "40 + 51 = 91", "12 or 13"),
        *("12 out of 40", "About 12", "Ada joined first", "Ada Mäki owns that", "Reported by Ada"),
        *(
            "ada accepted; bo declined",
            "Tea leads.",
            "Tent, €20",
            "Tent €20",
            "Tent - 420 g",
            "Yes, in stock",
        ),
        *("N/A. No phone", "N/A because of stock", "Not found", "No phone listed", "Impossible", "I can't"),
        *("None", "Unknown", "Wok, 02:00", '"At dawn" wins', "Ada Mäki made that", "Tea, ahead of Coffee"),
        *("| Tent | 20 |", "12\n\nSee the second page", 'Revert "Wait longer"', "12, " * 2_000),
        *("9/10", "1.2k", "one thousand two hundred", "True", "9.99?"),
    ]
    assert [each for each in answers if is_bare(each, GOAL)] == []


def test_every_arena_tasks_answer_is_bare_and_passes():
    tasks, tried = list(map(arena_task, splits())), 0
    for task, check in ((each, check) for each in tasks for check in each.checks):
        if isinstance(check, Exact):
            answers = [check.value, *check.also]
        elif isinstance(check, MustInclude):
            answers = [between.join(reversed(check.values)) for between in (", ", "; ")]
        else:
            continue
        tried += 1
        for answer in answers:
            assert is_bare(answer, task.goal), answer
            assert not value_failure(check, Evidence(answer=answer), task.goal)
    assert tried > 400
    assert len({task.answer_form for task in tasks}) == 1


@pytest.mark.parametrize("name", ["answers.jsonl", "answers_held_out.jsonl"])
def test_no_right_answer_fails_and_no_wrong_one_passes(name):
    results = BENCHMARK["grade_file"](LABELLED.with_name(name))
    right = [each for each in results if each.is_right]
    assert (len(results), len(right)) == (140, 84)
    assert [each for each in right if each.failures] == []
    assert [each for each in results if not each.is_right and not each.failures] == []


def test_the_command_prints_both_shares_with_intervals(tmp_path, capsys):
    right, *_ = LABELLED.read_text(encoding="utf-8").splitlines()
    (file := tmp_path / "answers.jsonl").write_text(f"{right}\n{right.replace('true', 'false')}\n")
    BENCHMARK["main"](file)
    assert capsys.readouterr().out.splitlines()[:3] == [
        "Line 2: The answer '12' passes.",
        "Right answers that fail: 0 of 1, 0.0% (0.0% to 79.3%)",
        "Wrong answers that pass: 1 of 1, 100.0% (20.7% to 100.0%)",
    ]
