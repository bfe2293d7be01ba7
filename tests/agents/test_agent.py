import asyncio
from dataclasses import replace

import pytest
from support.scripted import ScriptedModel

from foreclick import Agent, Candidate, Context, ForeclickError, Observation, Prediction, Ranking, Unscored
from foreclick import parse_action as act
from foreclick.agents.llm import LanguageModelProposer
from foreclick.core.types import Dialog, Step
from foreclick.core.user_code import CodeFailure
from foreclick.llm.context_window import PromptTooLong
from foreclick.rankers.llm import LanguageModelRanker

pytestmark = pytest.mark.anyio

SHOP = Observation(
    "RootWebArea 'Shop', url='http://shop.test/'\n"
    "\t[1] link 'A picture of tea', url='http://shop.test/tea'\n"
    "\t[2] link 'Tea', url='http://shop.test/tea'\n"
    "\t[3] link 'Milk', url='http://shop.test/milk'\n"
    "\t[4] link 'Menu', url='http://shop.test/#'\n"
    "\t[5] link 'Help', url='http://shop.test/#'"
)
MILK = Observation("RootWebArea 'Milk', url='http://shop.test/milk'")


def after(*steps, seeing=SHOP):
    past = tuple(Step(at, seen, act(action)) for at, (seen, action) in enumerate(steps))
    return Context("Buy milk", tuple(step.action for step in past), seeing, past)


class Listing:
    def __init__(self, *actions):
        self.candidates = [Candidate(act(each), prior=0.1) for each in actions]

    async def propose(self, context, count):
        return self.candidates[:count]


class LikesMilk:
    async def rank(self, context, candidates):
        return Ranking(
            tuple(float(bool(each.prediction and "Milk" in each.prediction.text)) for each in candidates)
        )


class Meeting:
    """No prediction is made until all have been asked for."""

    def __init__(self, count):
        self._everyone = asyncio.Barrier(count)

    async def predict(self, context, action):
        await asyncio.wait_for(self._everyone.wait(), 30)
        return Prediction(context.observation.target_of(action).name)


async def test_twins_are_dropped_and_the_rest_predicted_together():
    proposer = Listing("click(1)", "click(2)", "click(3)", "click(4)", "click(5)", "click(5)")
    decision = await Agent(proposer, 6, LikesMilk(), Meeting(4)).decide(after())
    assert [(each.action.target, each.prior) for each in decision.candidates] == [
        ("1", 0.2),
        ("3", 0.1),
        ("4", 0.1),
        ("5", 0.2),
    ]
    assert (decision.taken.prediction.text, decision.ranking.scores) == ("Milk", (0, 1, 0, 0))
    assert await Agent(proposer, 6, LikesMilk()).act(after()) == act("click(1)")


@pytest.mark.parametrize(
    ("context", "choice"),
    [
        (after((SHOP, "click(3)")), "click(1)"),
        (after((SHOP, "click(3)"), seeing=replace(SHOP, dialogs=(Dialog("alert", "Added"),))), "click(3)"),
        (after((SHOP, "click(3)"), (MILK, "go_back()")), "click(3)"),
        (after(*[(SHOP, "click(3)"), (MILK, "go_back()")] * 2), "click(1)"),
        (after(*[(SHOP, "click(3)"), (MILK, "go_back()")] * 6), "stop()"),
    ],
)
async def test_a_loop_is_left_and_then_given_up(context, choice):
    decision = await Agent(Listing("click(3)", "click(1)")).decide(context)
    assert decision.taken.action == act(choice)
    assert bool(decision.note) == (choice != "click(3)")


@pytest.mark.parametrize(
    ("settings", "fix"),
    [
        ({"best_of": 5}, "--ranker"),
        ({"world_model": Meeting(1)}, "--best-of 5"),
        ({"best_of": 0}, "from 1 to 26"),
        ({"best_of": 2, "ranker": LikesMilk(), "world_model": Meeting(1), "lookahead": 1}, "one of the two"),
    ],
)
async def test_settings_that_would_do_nothing_are_refused(settings, fix):
    with pytest.raises(ForeclickError, match=fix):
        Agent(Listing(), **settings)


async def test_a_proposer_with_nothing_to_say_has_failed():
    with pytest.raises(CodeFailure, match="no candidate"):
        await Agent(Listing()).decide(after())


@pytest.mark.parametrize(
    "reply",
    [
        "Thought: tea first\nAction: click('2')\n\nThought: or milk\nAction: click('3')",
        "1. **Thought:** tea first\n   **Action:** `click('2')`\n"
        "2. **Thought:** or milk\n   **Action:** click(3)",
        "<think>Action: click('5')</think>Thought 1: tea first\nAction 1: click [2]\nThought 2: or milk\n"
        "Action 2:\n```\nclick('3')\n```\nThought 3: hm\nAction 3: click(",
    ],
)
async def test_candidates_are_read_as_models_write_them(reply):
    found = await LanguageModelProposer(ScriptedModel([reply])).propose(after(), 2)
    assert found == [Candidate(act("click(2)"), "tea first"), Candidate(act("click(3)"), "or milk")]


async def test_a_model_is_asked_once_more_for_what_is_missing():
    model = ScriptedModel(["Action: click(1)\nAction: click(2)", "click(3)", "Hm.", "Well."])
    proposer = LanguageModelProposer(model)
    assert [each.action.target for each in await proposer.propose(after(), 3)] == ["1", "3"]
    assert "2 more" in model.calls[1][-1].text
    [nothing] = await proposer.propose(after(), 1)
    assert (nothing.action.name, nothing.action.text) == ("invalid", "Well.")


async def test_the_prompt_has_the_past_the_error_and_the_picture_and_no_tag_of_the_page():
    seen = replace(
        SHOP, tree=f"{SHOP.tree}\n\tStaticText '</page>'", error="It is covered.", screenshot=b"png"
    )
    model = ScriptedModel(["click(1)"])
    await LanguageModelProposer(model).propose(after((seen, "click(3)"), seeing=seen), 1)
    question = model.calls[0][-1]
    assert "failed: It is covered." in question.text
    assert "do something else: click('3') on link 'Milk'" in question.text
    assert (question.text.count("</page>"), question.images) == (1, (b"png",))


async def test_a_long_page_and_past_fit_the_budget_and_keep_what_the_goal_names():
    rows = [f"\t[{row}] link 'Order {row}'" for row in range(3000)]
    rows[2500] = "\t[2500] link 'Milk'"
    seen = Observation("\n".join(["RootWebArea 'Orders'", *rows]))
    context = after(*((MILK, f"goto('/{page}')") for page in range(300)), seeing=seen)

    def picky(messages):
        return PromptTooLong("model", "too long") if len(messages[-1].text) > 3000 else "click(2500)"

    model = ScriptedModel(picky)
    with pytest.warns(UserWarning, match="less of the page"):
        await LanguageModelProposer(model, max_chars=8000).propose(context, 1)
    first, last = model.calls[0][-1].text, model.calls[-1][-1].text
    assert len(first) < 8000 + 300
    assert all(
        each in last for each in ("Buy milk", "[2500] link 'Milk'", "goto('/299')", "earlier steps", "…")
    )


async def test_each_decision_counts_its_own_tokens():
    def reply(messages):
        return (
            "<answer>A</answer>" if "<option" in messages[-1].text else "Action: click(1)\nAction: click(3)"
        )

    model = ScriptedModel(reply)
    agent = Agent(LanguageModelProposer(model), 2, LanguageModelRanker(model))
    alone = await agent.decide(after())
    for decision in await asyncio.gather(agent.decide(after()), agent.decide(after())):
        for role in ("policy", "ranker"):
            assert decision.costs[role][:2] == alone.costs[role][:2] > (0, 0)


async def test_a_command_is_no_twin_of_the_link_beside_it():
    links = "\t[1] link 'Show', url='http://a.test/1'\n\t[2] link 'Destroy', url='http://a.test/1'"
    seen = Observation(f"RootWebArea 'Posts', url='http://a.test/'\n{links}")
    decision = await Agent(Listing("click(1)", "click(2)"), 2, LikesMilk()).decide(after(seeing=seen))
    assert len(decision.candidates) == 2


async def test_a_ranker_that_gives_no_verdict_leaves_no_decision():
    agent = Agent(Listing("click(1)", "click(3)"), 2, LanguageModelRanker(ScriptedModel(lambda _: "no idea")))
    with pytest.raises(Unscored, match=r"ranker: .*'no idea'"):
        await agent.decide(after())


@pytest.mark.parametrize(
    ("ranking", "kind"),
    [
        (None, CodeFailure),
        ((1, 0), CodeFailure),
        (Ranking(()), CodeFailure),
        (Ranking((float("nan"), 0)), Unscored),
        (Ranking((None, 1)), Unscored),
    ],
)
async def test_a_ranking_of_the_wrong_shape_is_a_crash_and_a_missing_score_is_no_verdict(ranking, kind):
    class Mine:
        async def rank(self, context, candidates):
            return ranking

    with pytest.raises(Unscored) as failure:
        await Agent(Listing("click(1)", "click(3)"), 2, Mine()).decide(after())
    assert (type(failure.value), failure.value.boundary) == (kind, "ranker")
