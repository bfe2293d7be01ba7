from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from foreclick.core.actions import PARAMETERS, REQUIRED
from foreclick.core.errors import ActionError
from foreclick.core.grammar import MAX_ACTION_CHARS, make_action, parse_action, recorded_action
from foreclick.core.replies import tagged, without_reasoning

quick = settings(derandomize=True, max_examples=200, deadline=None, database=None)

FRAGMENTS = ["click(", "stop(", ")", "'", '"', "\\", "\n", "```", "<think>", "</think>", "\nAction: ", "[1]"]
awkward_text = st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=5), max_size=8).map("".join)


def values_for(parameter):
    if parameter.endswith(("_x", "_y")) or parameter in ("x", "y", "dx", "dy", "index", "wait_ms", "factor"):
        return st.integers(-9999, 9999) | st.floats(-1e6, 1e6)
    if parameter in ("enable_autocomplete_menu", "press_enter"):
        return st.booleans()
    if parameter in ("options", "file", "modifiers"):
        return awkward_text | st.lists(awkward_text, max_size=3)
    return awkward_text


@st.composite
def actions(draw):
    name = draw(st.sampled_from(sorted(PARAMETERS)))
    chosen = [each for each in PARAMETERS[name] if each in REQUIRED[name] or draw(st.booleans())]
    return make_action(name, **{each: draw(values_for(each)) for each in chosen})


@quick
@given(actions())
def test_an_action_survives_being_written_and_read(action):
    assert parse_action(str(action)) == action


@quick
@given(awkward_text)
def test_any_text_gives_an_action_or_an_action_error(text):
    with suppress(ActionError):
        assert parse_action(text).name in PARAMETERS


@pytest.mark.parametrize(
    "spellings",
    [
        ("click('12')", "click [12]", "Click [12]", "click[12]", "click(12)", "click([12])"),
        ("click('a12')", 'click(bid="a12")', "click('a12', button='left', modifiers=[])"),
        ("fill('3', 'a b', press_enter=True)", "type [3] [a b]", "type [3] [a b] [1]", "Type [3]; a b"),
        ("fill('3', 'a b')", "type [3] [a b] [0]", "type[3][a b][0]", "type [3] [a b] [press_enter_after=0]"),
        ("scroll(0, 720)", "scroll [down]", "Scroll [WINDOW]; down"),
        ("scroll(0, -720, bid='4')", "Scroll [4]; up"),
        ("keyboard_press('Control+a')", "press [Control+a]"),
        ("goto('http://a.test/?q[]=1')", "goto [http://a.test/?q[]=1]"),
        ("go_back()", "go_back", "GoBack"),
        ("tab_close()", "close_tab"),
        ("tab_focus(2)", "tab_focus [2]"),
        ("noop()", "noop(1000)", "Wait"),
        ("stop('42')", "stop [42]", "ANSWER; 42", "ANSWER; [42]"),
    ],
    ids=lambda spellings: spellings[0],
)
def test_browsergym_webarena_and_webvoyager_spell_the_same_actions(spellings):
    assert {str(parse_action(text)) for text in spellings} == {spellings[0]}


@pytest.mark.parametrize(
    ("written", "text"),
    [
        (r'stop("Order #12 is \"late\" (2 days)")', 'Order #12 is "late" (2 days)'),
        ("stop('one\ntwo')", "one\ntwo"),
        ("stop [one\ntwo]", "one\ntwo"),
        ("type [3] [1]", "1"),
        ("send_msg_to_user('It's done')", "It's done"),
        (r"fill('3', '\d+')", r"\d+"),
        ("stop('</think> ```click(4)```')", "</think> ```click(4)```"),
    ],
)
def test_typed_text_and_answers_are_kept_exactly(written, text):
    assert parse_action(written).text == text


@pytest.mark.parametrize(
    "reply",
    [
        "<think>click(3)?</think>click(4)",
        "hm</think>click(4)",
        "click(3) isn't it</think>click('4')",
        "click(3) failed before.\nAction: click(4)",
        "Not click(3).\n```python\nclick(4)\n```",
        "In summary, the next action I will perform is ```click [4]```",
        "Thought: click(3) failed.\nAction: Click [4]",
        "Action: `click [4]`",
        "Next:\r\n```text\r\nclick [4]\r\n```",
        "I will click('4') now.",
    ],
)
def test_the_action_is_found_after_reasoning_and_in_prose(reply):
    assert str(parse_action(reply)) == "click('4')"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("<think>click(3)", "cut off"),
        ("dance('3')", "no known action"),
        ("fill('3')", r"fill takes \(bid, value"),
        ("click('3', bid='4')", "click takes"),
        ("scroll('far', 0)", "delta_x has the wrong type"),
        ("fill('3', 'then click(4)", "quotes and brackets closed"),
        pytest.param("click([0x" + "f" * 5000 + "])", "wrong type", id="huge id"),
        pytest.param("click(" + "9" * 400 + "+1j)", "literals", id="huge sum"),
        pytest.param("x" * (MAX_ACTION_CHARS + 1), "limited to 100,000", id="too long"),
    ],
)
def test_what_is_no_action_gets_its_cause(text, cause):
    with pytest.raises(ActionError, match=cause):
        parse_action(text)


@pytest.mark.parametrize("form", ["click({})", "stop(text={})", "click('1'); {}", 'stop(f"{{{}}}")', "{}"])
def test_nothing_executes(form, tmp_path):
    recorded_action(form.format(f"open({str(tmp_path / 'ran')!r}, 'w').close()"))
    assert not (tmp_path / "ran").exists()


def test_a_recorded_slip_keeps_its_text_and_never_reaches_the_page():
    slip = recorded_action("press the button")
    assert (str(slip), slip.reaches_page) == ("press the button", False)


def test_reasoning_is_removed_and_a_reply_that_ends_in_it_has_no_answer():
    assert without_reasoning("<think>A?</think> B ") == without_reasoning("A?</think>B") == "B"
    assert without_reasoning("<think>A") is None


def test_the_last_complete_tag_counts():
    assert tagged("<a>1</a> <a>use <A> 2\n</a> <a>3", "a") == "2"
    assert tagged("<a>1", "a") is None


@pytest.mark.parametrize(
    "text",
    [
        "fill('3', 'tent')\nclick('4')",
        "fill('3', 'tent'); click('4')",
        "fill('3', 'tent') and then click('4')",
        "[fill('3', 'tent'), click('4')]",
        "```python\nfill('3', 'tent')  # first\nclick('4')\n```",
        "Action: fill('3', 'tent')\nAction: click('4')",
        "fill('3', 'tent'); clik('4')",
        "fil('3', 'tent')\nclick('4')",
        "click('4'); fill('3', 'tent",
        "stop('42'); click('4')",
        "type [3] [tent] [0]\nclick [4]",
        "type [3] [tent]; click [4]",
        "Type [3]; tent\nClick [4]",
        "click('3')\nclick [4]",
    ],
)
def test_several_actions_are_refused_and_recorded_whole(text):
    with pytest.raises(ActionError, match="only one action is taken"):
        parse_action(text)
    assert (str(recorded_action(text)), recorded_action(text).reaches_page) == (text, False)


@pytest.mark.parametrize(
    ("text", "action"),
    [
        ("# not click('6')\nclick('5')  # nor click('7')", "click('5')"),
        ("fill('5', \"a'); click('6\")", "fill('5', \"a'); click('6\")"),
        ("I check(ed) the item(s), so click('5')", "click('5')"),
        ("ANSWER; To pay:\nClick [4]", r"stop('To pay:\nClick [4]')"),
    ],
)
def test_a_comment_a_string_or_prose_is_no_second_action(text, action):
    assert str(parse_action(text)) == action


@quick
@given(actions(), actions(), st.sampled_from(["\n", "; ", ";", "\r\n\r\n"]))
def test_any_two_actions_are_never_read_as_one(first, second, between):
    assert not recorded_action(f"{first}{between}{second}").reaches_page
