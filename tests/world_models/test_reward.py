import asyncio

import pytest

from foreclick.core.errors import Unscored
from foreclick.core.grammar import parse_action
from foreclick.core.types import Context, Observation, Transition
from foreclick.datasets.questions import Question
from foreclick.judges.lexical import LexicalJudge
from foreclick.world_models.llm import write_prediction
from foreclick.world_models.train.grpo import MatchingReward

CART, HELP = Observation("RootWebArea 'Cart'"), Observation("RootWebArea 'Help'")
STEP = Transition(Context("", (), HELP), parse_action("click('1')"), CART)
QUESTION = Question("shop", "state", "link", STEP, (HELP, CART), answer=1)


class FailingJudge(LexicalJudge):
    async def choose(self, prediction, states):
        if "fail" in prediction:
            raise Unscored("judge", "no verdict")
        return await super().choose(prediction, states)


def rewards(reward, *replies, metrics=None):
    completions = [[{"role": "assistant", "content": reply}] for reply in replies]
    log = ({} if metrics is None else metrics).__setitem__
    return asyncio.run(reward.matching(completions, [0] * len(replies), log))


@pytest.mark.parametrize("weight", [0.0, 0.4, 1.0])
def test_the_reward_is_the_match_plus_the_weighted_format(weight):
    replies = [
        write_prediction("Cart"),
        write_prediction("Help"),
        write_prediction("a tie"),
        "Cart",
        "Help",
        "",
    ]
    earned = rewards(MatchingReward(LexicalJudge(), [QUESTION], weight, 1), *replies)
    assert earned == [1 + weight, weight, 0.5 + weight, 1, 0, 0]


def test_truth_pays_for_what_is_new_and_costs_less_where_an_error_was_hedged():
    replies = ['Opens "Cart".', "Opens another page, Cart.", 'Opens "Cart". It may show "Tax".']
    replies += ['It may open "Cart".', 'Opens "Cart". It shows "Tax".']
    metrics = {}
    earned = rewards(MatchingReward(LexicalJudge(), [QUESTION], 0, 0.25), *replies, metrics=metrics)
    assert earned == [1.25, 1, 1.125, 1, 0.25]
    assert (metrics["false_plain"], metrics["true_and_new"]) == (0.2, 0.6)
    assert rewards(MatchingReward(LexicalJudge(), [QUESTION], 0, 0), *replies) == [1] * 5


def test_an_unscored_reply_gets_none_and_not_its_format_share():
    metrics = {}
    reward = MatchingReward(FailingJudge(), [QUESTION], 0.4, 1)
    assert rewards(reward, write_prediction("fail"), "Cart", metrics=metrics) == [None, 1]
    assert metrics == {"match": 1, "format": 0.5, "false_plain": 0, "true_and_new": 0, "unscored": 0.5}


def test_a_judge_that_stays_down_stops_training_and_one_that_recovers_does_not():
    reward = MatchingReward(FailingJudge(), [QUESTION], 0.4, 1)
    for reply in [*["fail"] * 4, "Cart", *["fail"] * 4]:
        rewards(reward, reply, "")
    with pytest.raises(Unscored, match=r"5 batches in a row.*resume"):
        rewards(reward, "fail", "")
