"""Actions in the spellings of Playwright, agent-browser and browser-use."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from foreclick import ForeclickError, predict
from foreclick.core.grammar import make_action, parse_action
from foreclick.datasets.peer_forms.commands import read_action

quick = settings(derandomize=True, max_examples=100, deadline=None, database=None)
SPELLINGS = {
    "click('e7')": [
        "click @e7",
        "click e7",
        "click ref=e7",
        "click [ref=e7]",
        "click [@e7]",
        "click('@e7')",
        "click('ref=e7')",
        "click('aria-ref=e7')",
        "`agent-browser click @e7`",
        "```bash\nagent-browser click @e7\n```",
        "npx agent-browser --session one click @e7 --json && agent-browser snapshot -i",
        "playwright-cli click e7",
        'browser_click(element="Pay", ref="e7")',
        "await page.locator('aria-ref=e7').click();",
        {"name": "browser_click", "arguments": {"element": "Pay", "target": "e7"}},
    ],
    "click('f1e2')": ["click f1e2", "click('ref=f1e2')"],
    "click('7')": [
        "click 7",
        "browser-use click 7",
        "bu.click(7); bu.state()",
        "click(index=7)",
        {"click": {"index": 7}, "input": None},
        '[{"click_element_by_index": {"index": 7}}]',
        '{"memory": "Pay next", "action": [{"click": {"index": 7}}]}',
    ],
    "dblclick('e7')": ["dblclick @e7", 'browser_click(ref="e7", doubleClick=True)'],
    "fill('e7', 'a; b')": ['fill @e7 "a; b"', "type @e7 'a;' b", "fill('@e7', 'a; b')"],
    "fill('e7', ';')": ["fill @e7 ';'"],
    "fill('7', 'tea')": ['input 7 "tea"', {"input": {"index": 7, "text": "tea", "clear": True}}],
    "fill('7', 'tea', press_enter=True)": ["bu.type(7, 'tea', enter=True)"],
    "fill('e7', 'tea', press_enter=True)": [
        "fill e7 tea --submit",
        {"name": "browser_type", "input": {"ref": "e7", "text": "tea", "submit": True}},
    ],
    "select_option('e7', ['S', 'M'])": [
        "select @e7 S M",
        "browser_select_option(ref='e7', values=['S', 'M'])",
    ],
    "select_option('7', 'S')": [{"select_dropdown": {"index": 7, "text": "S"}}],
    "drag_and_drop('e7', 'e8')": ["drag @e7 @e8", "browser_drag(startTarget='e7', endTarget='e8')"],
    "press('e7', 'Enter')": ["page.locator('aria-ref=e7').press('Enter')"],
    "keyboard_press('Enter')": ["press Enter", {"send_keys": {"keys": "Enter"}}],
    "goto('http://shop.test/?a=1&b')": ["agent-browser open 'http://shop.test/?a=1&b'"],
    "go_back()": ["agent-browser back", {"name": "browser_navigate_back", "arguments": {}}],
    "stop('42')": [{"done": {"text": "42", "success": True}}],
}


@pytest.mark.parametrize(("meant", "written"), [(key, each) for key in SPELLINGS for each in SPELLINGS[key]])
def test_each_spelling_is_the_same_action(meant, written):
    assert str(parse_action(read_action(written))) == meant


@pytest.mark.parametrize(
    "text",
    [
        "click('12')",
        "click [12]",
        "type [3] [tea] [0]",
        "type 3; tea",
        "press [Enter]",
        "goto [http://shop.test/]",
        "fill('3', 'ann@e1.test')",
        "fill 3 fields, first fill('3', 'a')",
        "open the menu with click('3')",
        "press it: click('3')",
    ],
)
def test_the_other_spellings_keep_their_meaning(text):
    assert parse_action(read_action(text)) == parse_action(text)


@pytest.mark.parametrize(
    "action",
    [
        "click @e1 && click @e2",
        "click @e1\nclick @e2",
        "click @e1; eval 'pay()'",
        "click @e1 @e2",
        "click '#pay'",
        "click 1",
        "click @e3",
        "bu.click(1); bu.click(2)",
        "page.locator('aria-ref=e1').click(); pay()",
        "page.get_by_role('button').click()",
        '[{"click": {"index": 1}}, {"click": {"index": 2}}]',
        '{"click": {"coordinate_x": 1, "coordinate_y": 2}}',
        """agent-browser eval "click('e1')" """,
        """{"evaluate": {"code": "click('e1')"}}""",
        """fill @e2 "click('e1')""",
    ],
)
def test_what_is_not_one_action_on_one_element_is_an_error(action):
    with pytest.raises(ForeclickError, match=r"not understood|more than one|no line with"):
        predict("rules", '- link "Help" [ref=e1]\n- button "Pay" [ref=e2]', action)


@quick
@given(
    st.lists(st.sampled_from([*"'\";&|\\\n #[", "click('1')", "--json", "é"]) | st.text(max_size=2)).map(
        "".join
    )
)
def test_typed_text_stays_text(text):
    quoted = "'" + text.replace("'", "'\\''") + "'"
    for written in (
        f"agent-browser fill 7 {quoted}",
        f"bu.type(7, {text!r})",
        json.dumps({"input": {"index": 7, "text": text}}),
    ):
        assert parse_action(read_action(written)) == make_action("fill", "7", text)
