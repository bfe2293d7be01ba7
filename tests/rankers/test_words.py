import pytest

from foreclick import Candidate, Context, ForeclickError, Observation, Prediction, load_ranker, parse_action
from foreclick.core.concurrency import run_sync

PAGE = Observation(
    "RootWebArea 'Shop', url='http://shop.test/'\n"
    "\t[1] link 'Orders', url='http://shop.test/invoices'\n"
    "\t[2] button 'The menu'\n"
    "\t[3] textbox 'Search'\n"
    "\t[4] link ''\n"
    "\t\t[5] image 'Printing'"
)


def score(action, prediction=None, goal="Print the invoice of order 17"):
    candidate = Candidate(parse_action(action), goal, prediction and Prediction(prediction))
    return run_sync(load_ranker("words").rank(Context(goal, (), PAGE), [candidate])).scores[0]


@pytest.mark.parametrize(
    ("action", "prediction", "found"),
    [
        ("click('2')", None, 0),
        ("click('1')", None, 1),
        ("click('4')", None, 1),
        ("click('99')", None, 0),
        ("fill('3', 'ORDER 17')", None, 2),
        ("goto('http://shop.test/orders/170')", None, 1),
        ("click('1')", 'It shows "Orders", "Order" and "Invoices".', 2),
        pytest.param("click('2')", "More. " * 500 + "Print", 1, id="long"),
    ],
)
def test_the_score_is_the_share_of_the_goals_four_words(action, prediction, found):
    assert score(action, prediction) == found / 4


def test_a_goal_with_no_words_to_count_scores_nothing():
    assert score("click('2')", goal="The") == 0


def test_a_language_model_is_refused_since_it_has_no_use():
    with pytest.raises(ForeclickError, match="in place of words"):
        load_ranker("words", model="some-model")
