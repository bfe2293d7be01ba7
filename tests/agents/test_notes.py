"""What the policy noted on a page reaches its next step and the ranker."""

import re
from dataclasses import replace

import pytest
from support.scripted import ScriptedModel

from foreclick import Agent, Candidate, Context, Observation
from foreclick import parse_action as act
from foreclick.agents.llm import LanguageModelProposer, parse_candidates
from foreclick.agents.llm.conversation import ConversationView, Conversing, build_turns
from foreclick.core.excerpts import fit_past
from foreclick.core.types import Decision, Reply, Step
from foreclick.rankers import llm
from foreclick.rankers.card import RankerCard
from foreclick.rankers.llm import LanguageModelRanker
from foreclick.rankers.llm.prompt import RankPrompt
from foreclick.store.schema import pack_decision, unpack_decision

pytestmark = pytest.mark.anyio

SHOP = Observation("RootWebArea 'Shop'\n\t[1] link 'Tea'\n\t[2] link 'Milk'\n\t[3] link 'Help'")
MILK = Observation("RootWebArea 'Milk'")
START = Context("Find the code", (), SHOP)
ANSWERS = [Candidate(act("stop('1')")), Candidate(act("stop('2')"))]


def likes_milk(messages):
    options = re.findall(r"<option ([A-Z])>(.*?)</option>", messages[1].text, re.S)
    return f"<answer>{next((letter for letter, text in options if 'Milk' in text), 'A')}</answer>"


def following(*decisions):
    past = tuple(Step(n, SHOP, e.taken.action, e.taken.thought, e) for n, e in enumerate(decisions))
    return Context(START.goal, tuple(step.action for step in past), MILK, past)


def thinking(*thoughts):
    return following(*(Decision((Candidate(act("click(2)"), each),)) for each in thoughts))


def prompts(context, chars=48_000):
    """The policy's and the ranker's."""
    policy = LanguageModelProposer(ScriptedModel([])).messages(context, 1, chars)
    return policy[1].text, RankPrompt().messages(context, ANSWERS, chars // 2)[1].text


TAKEN = "Thought: Or this link.\nAction: click('2')"


@pytest.mark.parametrize(
    "replies",
    [
        [f"Thought: It is K7.\nAction: click('1')\n{TAKEN}"],
        [f"It is K7.\nThought: Tea.\nAction: click('1')\n{TAKEN}"],
        [f"Thought: Tea.\nAction: click('1')\nIt is K7.\n{TAKEN}"],
        [f"Thought: Tea.\nAction:\n```\nclick('1')\n```\n{TAKEN}\n\nIt is K7."],
        [f"{TAKEN}\nThought: It is K7.\nAction: click('2')\nAction: click('1')"],
        [f"Thought: It is K7.\nAction: click(\n{TAKEN}\nAction: click('1')"],
        [f"{TAKEN}\nAction: click('1')\nThought: It is K7.\nAction: click('3')"],
        ["It is K7.", f"{TAKEN}\nAction: click('1')"],
    ],
    ids=["rejected", "before", "between", "after", "twin", "unreadable", "surplus", "first reply"],
)
async def test_a_fact_is_kept_wherever_it_was_written(replies):
    ranker = LanguageModelRanker(judge := ScriptedModel(likes_milk))
    decision = await Agent(LanguageModelProposer(ScriptedModel(replies)), 2, ranker).decide(START)
    assert (decision.taken.action, decision.taken.thought) == (act("click(2)"), "Or this link.")
    assert all("It is K7." in call[1].text for call in judge.calls)
    for prompt in prompts(following(unpack_decision(pack_decision(decision)))):
        assert (prompt.count("It is K7."), prompt.count("Or this link.")) == (1, 1)
        assert "```" not in prompt


async def test_the_thought_of_a_dropped_candidate_is_kept_for_any_proposer():
    class Mine:
        async def propose(self, context, count):
            return [Candidate(act("click(2)"), "Milk"), Candidate(act("click(2)"), "It is <b>K7")]

    for prompt in prompts(following(await Agent(Mine()).decide(START))):
        assert "It is &lt;b>K7" in prompt


async def test_a_plain_step_is_told_plainly():
    decision = await Agent(LanguageModelProposer(ScriptedModel([TAKEN]))).decide(START)
    for prompt in prompts(following(decision)):
        assert "<done>\nclick('2') on link 'Milk': Or this link.\n</done>" in prompt


async def test_a_long_thought_is_whole_while_there_is_room():
    thought = f"{'I read on. ' * 300}It is K7."
    assert all(thought in prompt for prompt in prompts(thinking(thought, *["Next."] * 25)))
    reply = f"Before it.\nThought: {thought}\nAction: click('2')"
    decision = await Agent(Conversing(ScriptedModel([reply]), ConversationView())).decide(START)
    assert f"Before it. {thought}" in build_turns(following(decision), ConversationView())[1].text


def test_the_oldest_thoughts_are_cut_first():
    thoughts = [f"Page {n} begins. {'More. ' * 100}Page {n} ends." for n in range(10)]
    for prompt in prompts(thinking(*thoughts), 10_000):
        assert [each in prompt for each in thoughts] == [False] * 7 + [True] * 3
        assert ("Page 6 ends." in prompt, "Page 5" in prompt) == (True, False)
        assert prompt.count("on link 'Milk'") == 10
    turns = build_turns(thinking(*(each * 4 for each in thoughts)), ConversationView(max_history=4))
    assert [each * 4 in "".join(turn.text for turn in turns) for each in thoughts[6:]] == [0, 0, 1, 1]


@pytest.mark.parametrize("room", [40, 100, 1000, 5000])
def test_the_past_keeps_to_its_room_and_to_its_newest_step(room):
    lines = fit_past([(f"goto('/{n}')", f"{'word ' * n}end") for n in range(300)], room)
    assert len("\n".join(lines[1:])) <= room
    assert lines[0] == f"({301 - len(lines)} earlier steps)"
    assert lines[-1].startswith("goto('/299')")


@pytest.mark.parametrize("said", [{}, {"with_notes": True}])
async def test_a_tuned_ranker_is_shown_notes_only_if_it_was_trained_with_them(tmp_path, monkeypatch, said):
    monkeypatch.setattr(llm, "open_tuned_model", lambda *_: model)
    model = ScriptedModel(likes_milk)
    settings = {"listwise": True, "with_states": False, "without_states": True, "prompt_file": ""}
    sizes = ["max_new_tokens", "max_tree_chars", "max_prediction_chars", "max_thought_chars", "max_history"]
    card = RankerCard(method="sft", settings=settings | dict.fromkeys(sizes, 1000) | said)
    candidates = [replace(each, notes="It is L8.") for each in ANSWERS]
    await llm.load_tuned_ranker(tmp_path, card).rank(thinking("It is K7."), candidates)
    noted = ": It is K7.\nNoted on this page: It is L8." if said else ""
    assert f"<done>\nclick('2') on link 'Milk'{noted}\n</done>" in model.calls[0][1].text


def test_a_reply_may_mention_another_action_but_not_give_one():
    def read(text):
        return [str(each.action) for each in parse_candidates(Reply(text))]

    assert read("Action: click('1')\nThis is better than click('2').") == ["click('1')"]
    assert read("Action: fill('1', 'x')\nclick('2')") == []
