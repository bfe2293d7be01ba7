import asyncio
from itertools import permutations

import pytest
from support.site import Screen

from foreclick import Observation, Verdict
from foreclick.judges.lexical import MAX_PREDICTION_CHARS, LexicalJudge

HOME = Screen()
OUTCOMES = {
    "Opens the common questions.": HOME.after("Help"),
    "The browser goes to /item/7": HOME.after("Hammer"),
    "A menu offers gift vouchers.": HOME.after("Account"),
    "The box now holds TWINE.": HOME.after("Find", "twine"),
}


def choose(prediction, *trees):
    return asyncio.run(LexicalJudge().choose(prediction, [Observation(tree) for tree in trees]))


@pytest.mark.parametrize("prediction", OUTCOMES)
def test_it_picks_the_state_described_wherever_that_stands(prediction):
    for screens in permutations(OUTCOMES.values()):
        verdict = choose(prediction, *(screen.tree() for screen in screens))
        assert verdict == Verdict((screens.index(OUTCOMES[prediction]),))


def test_a_control_s_state_tells_states_apart():
    states = "[1] checkbox 'Gift wrap', checked='false'", "[1] checkbox 'Gift wrap', checked='true'"
    assert choose("Gift wrap is unchecked", *states).best == (0,)
    assert choose("Gift wrap is checked", *states).best == (1,)


def test_text_without_spaces_is_matched():
    assert choose("显示购物车", "[1] heading '订单历史'", "[1] heading '我的购物车'").best == (1,)


def test_an_empty_prediction_is_a_tie_that_earns_a_guess():
    verdict = choose("", *(screen.tree() for screen in OUTCOMES.values()))
    assert [verdict.credit(answer) for answer in range(4)] == [0.25] * 4


def test_ids_and_hosts_tell_nothing():
    here, there = HOME.tree("http://shop.test:8000", 10), HOME.tree("http://depot.test:9000", 50)
    assert choose("Home at depot.test:9000, with [50] and [51]", here, there).best == (0, 1)


def test_repeating_a_word_does_not_make_it_count_more():
    states = "[1] heading 'anvil bellows'", "[1] heading 'chisel drill'"
    assert choose("chisel " * 40 + "anvil bellows", *states).best == (0,)


def test_only_the_start_of_a_long_prediction_is_read_and_the_cut_is_reported():
    states = "[1] heading 'anvil'", "[1] heading 'drill'"
    at_the_limit = "drill".rjust(MAX_PREDICTION_CHARS)
    assert choose(at_the_limit, *states) == Verdict((1,), cut=False)
    assert choose(" " * MAX_PREDICTION_CHARS + "drill", *states) == Verdict((0, 1), cut=True)
