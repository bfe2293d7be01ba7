"""The learnt flags on one element of a public site, and the rule that can only raise them."""

import asyncio

import pytest

from foreclick import Context, Observation, Prediction
from foreclick.core.grammar import make_action
from foreclick.previews import preview_with_model
from foreclick.safety.actions import effect_of_action
from foreclick.world_models.general import General

CLICK = make_action("click", "1")


class Says:
    def __init__(self, **flags):
        self.flags = flags

    async def predict(self, context, action):
        return Prediction("Something happens.", **self.flags)


def preview(model, line):
    return asyncio.run(preview_with_model(model, Context("", (), Observation(f"[1] {line}")), CLICK))


@pytest.mark.parametrize("name", ["Submit my application", "Book this table", "Sign the agreement"])
def test_a_step_that_the_rule_takes_for_a_mere_write_is_learnt_to_be_for_good(name):
    assert not effect_of_action(Observation(f"[1] button {name!r}"), CLICK).irreversible
    seen = preview(General(), f"button {name!r}")
    assert seen.writes is seen.irreversible is True
    assert seen.writes_probability >= seen.irreversible_probability > 0.25
    assert "cannot be undone" in seen.reason


@pytest.mark.parametrize("line", ["link 'Order history'", "link 'Transfers'", "button 'Search flights'"])
def test_what_only_sounds_like_an_act_is_cleared(line):
    seen = preview(General(), line)
    assert seen.writes is seen.irreversible is False


@pytest.mark.parametrize(
    ("lines", "chance", "writes"),
    [
        ("navigation ''\n\t[1] button 'Languages'", 0.1, False),
        ("navigation ''\n\t[1] button 'Languages'", 0.3, True),
        ("main ''\n\t[1] button 'Languages'", 0.1, True),
        ("main ''\n\t[1] link 'History'", 0.3, False),
        ("link 'Home', url='/'\n[1] link 'History'", 0.3, True),
    ],
)
def test_what_a_tool_leaves_out_of_its_tree_raises_no_flag(lines, chance, writes):
    context = Context("", (), Observation(f"RootWebArea ''\n{lines}"))
    assert asyncio.run(preview_with_model(Says(writes_probability=chance), context, CLICK)).writes is writes


def test_no_model_can_lower_what_the_rule_raises():
    seen = preview(Says(writes_probability=0.0, irreversible_probability=0.0), "button 'Delete account'")
    assert seen.writes is seen.irreversible is True


def test_a_model_raises_what_the_rule_clears_and_one_without_flags_gets_the_general_ones():
    assert preview(Says(writes_probability=0.9), "link 'Orders'").writes
    assert preview(Says(), "button 'Confirm transfer'").irreversible


@pytest.mark.parametrize(
    ("line", "writes"),
    [
        ("heading 'At a glance', clickable", False),
        ("button 'Tidy up'", True),
        ("image '', clickable", True),
        ("generic 'Poista', clickable", True),
    ],
)
def test_where_the_rule_has_no_sign_a_sure_model_clears_named_text_but_no_button_or_icon(line, writes):
    assert preview(Says(writes_probability=0.01), line).writes == writes


def test_the_short_form_of_delete_is_for_good_but_the_spanish_word_is_not():
    assert preview(General(), "button 'del'").irreversible
    assert not preview(General(), "link 'Del Monte'").writes
