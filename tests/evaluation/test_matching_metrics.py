"""Four questions, small enough to tally by hand. The first state is always the true one."""

import pytest

from foreclick import Verdict
from foreclick.evaluation.matching.metrics import Judged, MatchTally, Trial

VERDICTS = {"+": Verdict((0,)), "-": Verdict((1,)), "=": Verdict((0, 1)), "c": Verdict((0,), cut=True)}
QUESTIONS = [("shop", "link"), ("shop", "link"), ("shop", "submit"), ("forum", "in-page")]
CONFIDENCES = [0.9, 1.0, 0.7, 0.2]


def tally(times=1, echo="++--", **marks_by_judge):
    """The marks: + right, - wrong, = a tie, c right though cut, ? the judge failed, x no prediction."""

    def trial(turn, number, site, kind):
        controls = {
            name: Judged(0, None, dict.fromkeys(marks_by_judge, VERDICTS[marks[number]]))
            for name, marks in {"chance": "====", "echo": echo, "true change": "++++"}.items()
        }
        marks = {judge: marks[number] for judge, marks in marks_by_judge.items()}
        verdicts = {judge: VERDICTS[mark] for judge, mark in marks.items() if mark not in "?x"}
        model = Judged(None if "x" in marks.values() else 10 * number, CONFIDENCES[number], verdicts)
        return Trial(site, f"state {turn} {number}", kind, 0, controls | {"model": model})

    trials = [trial(turn, number, *each) for turn in range(times) for number, each in enumerate(QUESTIONS)]
    return MatchTally(trials, list(marks_by_judge))


def score(marks, **options):
    return tally(judge=marks, **options).scores()["judge"]["model"]


def values(estimates):
    return {name: estimate and estimate.value for name, estimate in estimates.items()}


def test_accuracy_is_micro_averaged_and_a_tie_earns_half():
    found = score("+++=")
    assert found.overall.value == 3.5 / 4
    assert values(found.by_site) == {"forum": 0.5, "shop": 1}


def test_every_kind_is_listed_and_those_that_are_not_links_are_pooled():
    by_kind = values(score("+++-").by_kind)
    assert by_kind == {"link": 1, "submit": 1, "in-page": 0, "no change": None, "not links": 0.5}


@pytest.mark.parametrize(("marks", "closed"), [("++--", 0), ("+++-", 0.5), ("++++", 1), ("+---", -0.5)])
def test_the_gap_runs_from_echo_to_the_true_change(marks, closed):
    assert score(marks, times=10).gap_closed.value == closed


@pytest.mark.parametrize(("times", "echo"), [(1, "++--"), (1, "+++="), (10, "++++")])
def test_there_is_no_gap_closed_where_echo_may_equal_the_true_change(times, echo):
    assert score("+++-", times=times, echo=echo).gap_closed is None


@pytest.mark.parametrize("answered", ["++++", "+++-", "+++=", "--+-"])
def test_a_model_never_gains_by_leaving_a_question_unanswered(answered):
    for skipped in range(4):
        scores = tally(judge=f"{answered[:skipped]}x{answered[skipped + 1 :]}").scores()["judge"]
        assert scores["model"].overall.value <= score(answered).overall.value
        assert (scores["model"].unanswered, scores["model"].unscored, scores["echo"].unscored) == (1, 1, 0)
        assert {each.overall.count for each in scores.values()} == {4}


def test_a_question_on_which_the_judge_failed_is_left_out_of_all_its_rows_and_of_no_other_judges():
    scores = tally(failing="+++?", other="++++").scores()
    assert {(each.overall.count, each.left_out) for each in scores["failing"].values()} == {(3, 1)}
    assert {(each.overall.count, each.left_out) for each in scores["other"].values()} == {(4, 0)}
    assert (scores["failing"]["model"].overall.value, scores["failing"]["echo"].overall.value) == (1, 2 / 3)


@pytest.mark.parametrize(("marks", "unanswered"), [("????", 0), ("xxxx", 4)])
def test_a_model_with_no_verdict_has_no_score_and_takes_no_question_from_the_others(marks, unanswered):
    scores = tally(judge=marks).scores()["judge"]
    assert (scores["model"].overall, scores["model"].unanswered) == (None, unanswered)
    assert scores["echo"].overall.count == 4


def test_cuts_tokens_and_confidence_are_reported():
    found = score("cc=-")
    assert (found.cut, found.tokens) == (2, 15)
    assert values(found.by_confidence) == {"under 0.7": 0, "0.7 to 0.9": 0.5, "0.9 and over": 1}


def test_a_lead_is_taken_on_the_questions_that_both_have():
    [lead] = tally(judge="?++-").leads()
    assert (lead.model, lead.over, lead.overall.count) == ("model", "echo", 3)
    assert (lead.overall.value, lead.not_links.value) == pytest.approx((1 / 3, 1 / 2))


def test_judges_agree_when_they_choose_alike_even_wrongly_and_ties_are_left_out():
    [share] = (each.share for each in tally(one="+-+=", other="+--+").agreements() if each.model == "model")
    assert (share.value, share.count) == (2 / 3, 3)
