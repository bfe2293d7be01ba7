import asyncio
from dataclasses import replace

import pytest
from support.scripted import ScriptedModel

from foreclick.core.actions import PARAMETERS, REQUIRED
from foreclick.core.errors import Unscored
from foreclick.core.grammar import make_action, recorded_action
from foreclick.core.types import Context, Observation
from foreclick.llm.context_window import PromptTooLong
from foreclick.world_models.llm.adapters import WebDreamer, WebWorld

PAGE = Observation(
    "RootWebArea 'Shop', focused\n\t[19] searchbox 'Search'\n\t[32] link 'News'\n\t[33] button ''"
)


def ask(adapter, action="click('32')", reply="ok", page=PAGE):
    """The last message that the model got, and the prediction."""
    model = ScriptedModel([reply])
    prediction = asyncio.run(adapter(model).predict(Context("Buy tea", (), page), recorded_action(action)))
    return model.calls[0][-1], prediction.text


def test_webworld_gets_the_tree_as_recorded_in_its_own_layout():
    sent, _ = ask(WebWorld)
    assert sent.text == f"Initial Page State:\n{PAGE.tree}\n\nFirst Action: 'click([32])'\n\nNext Page State:"


@pytest.mark.parametrize(
    ("action", "spelled"),
    [
        ("fill('19', 'thé \"vert\"')", 'fill([19], "thé \\"vert\\"")'),
        ("type [19] [tea]", 'fill([19], "tea", press_enter=True)'),
        ("select_option('19', ['a', 'b'])", 'select_option([19], ["a", "b"])'),
        ("click('32', modifiers=['Shift'])", 'click([32], modifiers=["Shift"])'),
        ("scroll(0, 300)", "scroll(0, 300)"),
        ("new_tab()", "tab_new()"),
        ("dance", "dance"),
    ],
)
def test_webworld_gets_actions_in_its_own_spelling(action, spelled):
    assert f"First Action: '{spelled}'" in ask(WebWorld, action)[0].text


def test_webworlds_reasoning_is_no_part_of_its_prediction():
    assert ask(WebWorld, reply="<reason>A link.</reason>\n\nRootWebArea 'News'")[1] == "RootWebArea 'News'"
    with pytest.raises(Unscored, match="cut off"):
        ask(WebWorld, reply="<reason>A link, so")


def test_webdreamer_gets_the_screenshot_in_place_of_the_tree():
    sent, _ = ask(WebDreamer, page=replace(PAGE, screenshot=b"png"))
    assert sent.images == (b"png",)
    assert "searchbox" not in sent.text


def test_webdreamer_gets_the_tree_when_there_is_no_screenshot():
    sent, _ = ask(WebDreamer)
    assert not sent.images
    assert "[19] searchbox 'Search'" in sent.text


@pytest.mark.parametrize(
    ("action", "words"),
    [
        ("click('32')", "click the link 'News'"),
        ("click('33')", "click the button"),
        ("click('99')", "click an element"),
        ("type [19] [{tea}]", "type '{tea}' into the searchbox 'Search' and press Enter"),
        ("scroll(0, -300)", "scroll up"),
        ("scroll(300, 0)", "scroll right"),
        ("tab_focus(1)", "perform tab_focus(1)"),
    ],
)
def test_webdreamer_gets_actions_in_words(action, words):
    assert ask(WebDreamer, action)[0].text.endswith(f"after you {words}.")


@pytest.mark.parametrize(
    "reply", ["State changes: News opens.", "**State changes:**\nNews opens.", "News opens."]
)
def test_webdreamers_label_is_dropped(reply):
    assert ask(WebDreamer, reply=reply)[1] == "News opens."


@pytest.mark.parametrize("adapter", [WebWorld, WebDreamer])
def test_every_action_can_be_asked_about(adapter):
    for name in PARAMETERS:
        action = make_action(name, *[19] * len(REQUIRED[name]))
        assert ask(adapter, str(action))[1] == "ok"


@pytest.mark.parametrize("adapter", [WebWorld, WebDreamer])
def test_a_refusal_for_length_shrinks_the_tree_around_the_target(adapter):
    page = Observation("RootWebArea 'Orders'\n" + "\n".join(f"\t[{n}] link 'Order {n}'" for n in range(3000)))
    model = ScriptedModel(lambda sent: PromptTooLong("model", "long") if len(sent[-1].text) > 4000 else "ok")
    with pytest.warns(UserWarning, match="less of the page"):
        asyncio.run(adapter(model).predict(Context("", (), page), make_action("click", "2000")))
    assert "[2000] link 'Order 2000'" in model.calls[-1][-1].text
