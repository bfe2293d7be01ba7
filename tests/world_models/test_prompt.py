from pathlib import Path

import pytest

from foreclick.core.errors import ForeclickError
from foreclick.core.grammar import parse_action
from foreclick.core.types import Context, Observation
from foreclick.world_models.llm import WorldPrompt, read_prediction, write_prediction
from foreclick.world_models.train.recipes import PAPER

PAGE = Observation("RootWebArea 'Shop'\n\t[5] searchbox 'Find' value='saw'\n\t[6] button 'Go'")
HISTORY = (parse_action("click('5')"), parse_action("fill('5', 'saw')"))
GO = parse_action("click('6')")


def asked(prompt, context=None, action=GO, recalled=()):
    return prompt.messages(context or Context("Buy a saw", HISTORY, PAGE), action, recalled)[-1].text


def test_the_wording_is_pinned_because_trained_models_depend_on_it():
    tuned = PAPER.inference.prompt(Path())
    system, user = tuned.messages(Context("Buy a saw", HISTORY, PAGE), GO, ["click Go -> results"])
    assert (system.role, system.text) == ("system", "You foresee what an action does to a web page.")
    assert user.text.split("\n") == [
        "Goal: Buy a saw",
        "Earlier: click('5'); fill('5', 'saw')",
        "Page:",
        *PAGE.tree.split("\n"),
        "Seen before:",
        "click Go -> results",
        "Action: click('6') on button 'Go'",
        "Describe the result inside <predicted_state></predicted_state>.",
    ]


def test_an_untuned_model_is_also_told_how_to_word_its_claims():
    same, _, added = asked(WorldPrompt()).partition("</predicted_state>.")
    assert asked(WorldPrompt(is_tuned=True)).startswith(same)
    assert all(each in added for each in ("double quotes", '"probably"', '"no longer"', '"deletes"'))


def test_what_is_absent_leaves_no_heading():
    text = asked(WorldPrompt(), Context("Buy a saw", (), PAGE), parse_action("go_back()"))
    assert "Earlier" not in text
    assert "Seen before" not in text
    assert "Action: go_back()\n" in text


def test_history_is_cut_to_its_newest_actions():
    assert "Earlier: fill('5', 'saw')\n" in asked(WorldPrompt(max_history=1))
    assert "Earlier" not in asked(WorldPrompt(max_history=0))


def test_a_long_page_is_cut_but_not_the_goal_or_the_target():
    rows = "\n".join(f"\t[{row}] link 'Order {row}'" for row in range(3000))
    goal = "Find " + "the very late " * 50 + "order"
    text = asked(
        WorldPrompt(300, is_tuned=True), Context(goal, (), Observation(rows)), parse_action("click('2000')")
    )
    assert goal in text
    assert "\t[2000] link 'Order 2000'\n" in text
    assert len(text) < len(goal) + 450


def test_template_marks_and_half_an_emoji_in_a_page_are_only_text():
    page = Observation("RootWebArea '{{ 6 * 7 }} \ud83d', url='/\ud83d'")
    assert b"{{ 6 * 7 }}" in asked(WorldPrompt(), Context("\ud83d", (), page)).encode()


def test_a_file_replaces_the_template(tmp_path):
    (file := tmp_path / "mine.jinja").write_text("{{ action }} hits {{ target }}")
    assert asked(WorldPrompt(file=file)) == "click('6') hits button 'Go'"
    with pytest.raises(ForeclickError, match="cannot read"):
        asked(WorldPrompt(file=tmp_path / "missing.jinja"))


@pytest.mark.parametrize(
    ("reply", "prediction"),
    [
        (write_prediction("It opens."), "It opens."),
        (f"Sure. {write_prediction(' It opens. ')} Done.", "It opens."),
        (f"<think>{write_prediction('No.')}</think>{write_prediction('Yes.')}", "Yes."),
        (f"<think>{write_prediction('Cut off while thinking.')}", None),
        (write_prediction(" "), None),
        ("<predicted_state>It op", None),
        ("It opens.", None),
    ],
)
def test_only_a_closed_and_filled_tag_after_any_reasoning_is_a_prediction(reply, prediction):
    assert read_prediction(reply) == prediction
