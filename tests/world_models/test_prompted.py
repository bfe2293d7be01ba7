import asyncio

import pytest
from support.scripted import ScriptedModel

from foreclick.core.errors import Unscored
from foreclick.core.grammar import parse_action
from foreclick.core.protocols import WorldModel
from foreclick.core.types import Context, Observation
from foreclick.llm.context_window import PromptTooLong
from foreclick.world_models.llm import PromptedWorldModel, WorldPrompt

ROWS = "\n".join(f"\t[{row}] link 'Order {row}'" for row in range(3000))
CONTEXT = Context("Find the late order", (), Observation(f"RootWebArea 'Orders'\n{ROWS}"))
CLICK = parse_action("click('2000')")


def predict(model, prompt=None, recall=None):
    world = PromptedWorldModel(model, prompt or WorldPrompt(), recall)
    assert isinstance(world, WorldModel)
    return asyncio.run(world.predict(CONTEXT, CLICK)).text


@pytest.mark.parametrize(
    ("reply", "prediction"),
    [
        ("Well. <predicted_state> It opens. </predicted_state> Done.", "It opens."),
        ("<think><predicted_state>No.</predicted_state></think>It opens.", "It opens."),
        ("A <div> opens.", "A <div> opens."),
        ("It opens.</predicted_state>", "It opens."),
    ],
)
def test_a_reply_is_judged_on_what_it_says_with_or_without_tags(reply, prediction):
    assert predict(ScriptedModel([reply])) == prediction


def test_empty_tags_are_no_prediction():
    with pytest.raises(Unscored, match="nothing inside"):
        predict(ScriptedModel(["<predicted_state> </predicted_state>"]))


def test_the_model_sees_the_prompt_of_training_with_what_is_recalled():
    model, prompt = ScriptedModel(["ok"]), WorldPrompt(max_tree_chars=500)
    predict(model, prompt, recall=lambda context, action: [f"{action} opened an order"])
    assert model.calls == [tuple(prompt.messages(CONTEXT, CLICK, ["click('2000') opened an order"]))]


def test_a_refusal_for_length_shrinks_the_tree_and_keeps_goal_and_target():
    model = ScriptedModel(lambda sent: PromptTooLong("model", "long") if len(sent[-1].text) > 4000 else "ok")
    with pytest.warns(UserWarning, match="less of the page"):
        assert predict(model) == "ok"
    accepted = model.calls[-1][-1].text
    assert "Find the late order" in accepted and "[2000] link 'Order 2000'" in accepted
    assert len(accepted) > 2000


def test_a_failed_model_is_not_an_empty_prediction():
    with pytest.raises(Unscored, match="busy"):
        predict(ScriptedModel([Unscored("model", "busy")]))
