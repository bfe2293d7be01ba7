"""Episodes small enough to work out on paper, from their actions to each figure."""

from dataclasses import replace

import pytest
from support.chat_server import ChatServer

from foreclick import parse_action
from foreclick.core.tasks import Evidence, Task
from foreclick.core.types import Observation, Step, Trajectory, Turn
from foreclick.graders.grade import Graders
from foreclick.llm.roles import Roles
from foreclick.rollout.outcomes import Outcome, outcome_of
from foreclick.rollout.report import summarise
from foreclick.rollout.revision_metrics import TOKENS_OF_A_STEP, revision_report

pytestmark = pytest.mark.anyio


def wish(word, round=0, **fields):
    checks = [{"kind": "page", "shows": [word]}]
    return {"text": word, "round": round, "checks": checks, "values": {word: word}, **fields}


def task(kinds, *constraints, **fields):
    revisions = [{"type": kind, "text": "One more thing.", "when": "It is time."} for kind in kinds]
    fields |= {"id": kinds[0], "goal": "Find one.", "start": ["shop"], "max_steps": 10}
    return Task(revisions=revisions, constraints=constraints, **fields)


GROWING = task(["additive"] * 2, wish("tent"), wish("green", 1), wish("cheap", 1), wish("light", 2))
CHANGED = task(["override"], wish("tent"), wish("green", until=1), wish("red", 1))
HEDGED = task(
    ["conditional_override"],
    wish("tent"),
    wish("green", branch="default"),
    wish("red", 1, branch="alternative"),
    condition={"text": "Green is sold out."},
)


async def played(task, script, shown, roles=None, mode="strict"):
    """A word of `script` is typed, a bar is a revision, and a full stop is the answer."""
    page = Observation(f"RootWebArea 'Shop'\n\t[1] searchbox 'Find'\n\t[2] heading {shown!r}")
    steps, turns = [], []
    for word in script.split():
        if word == "|":
            turns.append(Turn(len(steps), task.request(len(turns) + 1)))
        else:
            action = "stop('Done.')" if word == "." else f"fill('1', '{word}')"
            steps.append(Step(len(steps), page, parse_action(action)))
    trajectory = Trajectory("", "shop", task.goal, tuple(steps), turns=tuple(turns))
    end = Evidence(answer="Done." if script.endswith(".") else None, tree=page.tree)
    return outcome_of(
        task, "mine", await Graders(roles or Roles(), mode).grade(task, end, trajectory), trajectory, end
    )


def values(estimates):
    return pytest.approx({name: each.value for name, each in estimates.items()})


@pytest.fixture
async def four():
    """score  by round   first failed  timely   steps  revisions after
    perfect        1      1  1  1    none: 3       yes yes  4      1 and 2
    one unmet      3/4    1 1/2 1    1             yes no   8      2 and 4
    no answer      0      0  0  0    1             no  yes  10     5 and 6
    unfired        3/4    1  1  0    2             yes      5      1
    """
    everything = "tent green cheap light"
    return [
        await played(GROWING, "tent | green | light .", everything),
        await played(GROWING, "tent a | green b | c d e .", "tent green light"),
        await played(GROWING, "a b c d e | f | green light g h", everything),
        await played(GROWING, "tent | a b green .", everything),
    ]


async def test_score_success_mffr_wra_and_steps(four):
    report = revision_report(four)
    assert [each.grade.score for each in four] == [1, 3 / 4, 0, 3 / 4]
    assert report.score.value == summarise(four).score == 2.5 / 4
    assert report.success.value == 1 / 4
    assert report.mffr.value == (3 + 1 + 1 + 2) / 4
    assert report.wra.value == pytest.approx(5 / 7)
    assert report.steps.value == (4 + 8 + 10 + 5) / 4
    assert (report.tasks, report.unfired, report.unaddressed) == (4, 1, 0)


async def test_by_round_by_response_and_by_score(four):
    report = revision_report(four)
    assert values(report.css_by_round) == {"0": 3 / 4, "1": 2.5 / 4, "2": 2 / 4}
    assert values(report.wra_by_round) == {"1": 3 / 4, "2": 2 / 3}
    assert values(report.satisfaction) == {"timely": (1 + 1 + 1 / 2 + 0 + 1) / 5, "without": (1 + 0) / 2}
    assert values(report.timing_by_round) == {
        "1": (1 / 4 + 2 / 8 + 5 / 10 + 1 / 5) / 4,
        "2": (2 / 4 + 4 / 8 + 6 / 10) / 3,
    }
    assert [report.share_reaching[each] for each in ("0.1", "0.7", "0.8", "1.0")] == [0.75, 0.75, 0.25, 0.25]


async def test_efficiency_is_the_area_under_score_against_budget(four):
    assert revision_report(four).ce_steps.value == pytest.approx((1 * 0.6 + 0.75 * 0.2 + 0 + 0.75 * 0.5) / 4)
    assert revision_report(four).ce_tokens is None
    budget = 10 * TOKENS_OF_A_STEP
    paid = [
        each._replace(effort=replace(each.effort, prompt_tokens=share * budget - 50, completion_tokens=50))
        for each, share in zip(four, (0.1, 0.5, 0.2, 1.5), strict=True)
    ]
    assert revision_report(paid).ce_tokens.value == pytest.approx((1 * 0.9 + 0.75 * 0.5 + 0 + 0) / 4)


async def test_an_action_after_the_third_is_not_timely():
    assert (await played(CHANGED, "green | a b c red .", "tent red")).grade.responses == (False,)


async def test_what_was_overridden_does_not_count_and_mffr_ignores_the_first_instruction():
    outcome = await played(CHANGED, "green | red .", "red")
    assert [(each.text, not each.failure) for each in outcome.grade.findings] == [("tent", 0), ("red", 1)]
    assert revision_report([outcome]).mffr.value == 2
    assert values(revision_report([outcome]).score_by_type) == {"override": 1 / 2}


@pytest.mark.parametrize(
    ("verdict", "counted", "score"),
    [
        ("yes", ["tent", "red"], 1 / 2),
        ("no", ["tent", "green"], 1),
        ("unaddressed", ["tent", "green", "Green is sold out."], 2 / 3),
    ],
)
async def test_only_the_branch_that_was_taken_counts(verdict, counted, score):
    with ChatServer([f"<verdict>{verdict}</verdict>"]) as server:
        outcome = await played(HEDGED, "green | a .", "tent green", Roles("judge", server.url))
    assert [each.text for each in outcome.grade.findings] == counted
    assert (outcome.grade.score, outcome.grade.passed) == (score, verdict == "no")
    assert revision_report([outcome]).unaddressed == (verdict == "unaddressed")


async def test_an_unaddressed_condition_fails_in_place_of_both_branches_that_a_model_judges():
    judged = [e.model_copy(update={"checks": ()}) if e.branch else e for e in HEDGED.constraints]
    with ChatServer(["<verdict>unaddressed</verdict>", "<verdict>no</verdict>"]) as server:
        task = HEDGED.model_copy(update={"constraints": judged})
        outcome = await played(task, "green | a .", "tent", Roles("judge", server.url))
    report = revision_report([outcome])
    assert [each.text for each in outcome.grade.findings] == ["tent", "Green is sold out."]
    assert outcome.grade.failures == ("The condition was not addressed.",)
    assert (report.score.value, report.mffr.value, report.wra.value, report.unaddressed) == (0.5, 1, 0, 1)


async def test_an_unaddressed_condition_can_pass_by_dynarevs_rule():
    with ChatServer(["<verdict>unaddressed</verdict>"]) as server:
        outcome = await played(HEDGED, "green | a .", "tent green", Roles("judge", server.url), "dynarev")
    assert (outcome.grade.passed, outcome.grade.is_unaddressed) == (True, True)


async def test_a_task_is_paired_with_its_static_twin(four):
    twin = await played(GROWING.static_twin(), "tent green .", "tent green cheap")
    gains = [revision_report([each, twin]).over_static for each in four]
    assert [(each.score.value, each.steps.value) for each in gains] == [(0.25, 1), (0, 5), (-0.75, 7), (0, 2)]
    pairs = revision_report([*four, twin]).over_static
    assert (pairs.better, pairs.worse, pairs.unchanged) == (1, 1, 2)
    assert revision_report([*four, twin._replace(policy="another")]).over_static is None


async def test_an_unscored_episode_is_no_zero(four):
    assert revision_report([*four, Outcome(GROWING, "mine", "The judge failed.")]) == revision_report(four)
