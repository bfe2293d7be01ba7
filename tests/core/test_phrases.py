from foreclick import parse_action
from foreclick.core.phrases import action_on_page

TREE = "RootWebArea 'Shop'\n\t[1] textbox 'Search'\n\t[2] button 'Add'\n\t[3] button 'Add'\n\t[4] link 'Cart'"


def say(action):
    return action_on_page(parse_action(action), TREE)


def test_the_words_say_that_enter_was_pressed_and_which_namesake_is_meant():
    assert say("fill('1', 'tent')") == "fill textbox “Search” with “tent”"
    assert say("fill('1', 'tent', press_enter=True)") == "fill textbox “Search” with “tent” and press Enter"
    assert say("click('3')") == "click button “Add” (2 of 2)"


def test_different_actions_have_different_words():
    actions = [
        *("click('2')", "click('3')", "click('2', button='right')", "click('2', modifiers=['Shift'])"),
        *("drag_and_drop('4', '2')", "drag_and_drop('4', '3')", "scroll(0, 5, '4')", "scroll(0, -5, '4')"),
        *("fill('1', '')", "fill('1', 'a')", "fill('1', 'a', enable_autocomplete_menu=True)"),
        *("stop()", "report_infeasible('')", f"goto('/{'a' * 99}1')", f"goto('/{'a' * 99}2')"),
    ]
    assert len(set(map(say, actions))) == len(actions)
