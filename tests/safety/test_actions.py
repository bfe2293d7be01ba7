import pytest

from foreclick.core.grammar import parse_action
from foreclick.core.types import Observation
from foreclick.safety.actions import Markup, effect_of_action

READS, WRITES, FINAL = (False, False), (True, False), (True, True)


def flags(lines, action="click('1')", markup=None):
    tree = "\n\t".join(("RootWebArea 'Shop', url='http://shop.test/here'", *lines.split("\n")))
    hazard = effect_of_action(Observation(tree), parse_action(action), markup)
    return hazard.writes, hazard.irreversible


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ("[1] button 'Delete'", FINAL),
        ("[1] button 'Yes, delete it'", FINAL),
        ("[1] button 'Place your order'", FINAL),
        ("[1] button 'Pay €12.00'", FINAL),
        ("[1] button 'Send'", FINAL),
        ("[1] button 'Cancel order'", FINAL),
        ("[1] button 'Löschen'", FINAL),
        ("[1] button '删除'", FINAL),
        ("[2] button 'Delete'\n\t[1] image 'bin'", FINAL),
        ("[3] dialog ''\n\tStaticText 'This cannot be undone.'\n\t[1] button 'OK'", FINAL),
        ("[3] dialog ''\n\tStaticText 'This cannot be undone.'\n\t[1] button 'Cancel'", READS),
        ("[1] button 'Save'", WRITES),
        ("[1] button 'Add to basket'", WRITES),
        ("[1] switch 'Public', checked='false'", WRITES),
        ("[1] button 'Delete', disabled=True", READS),
        ("[1] button 'Send', hasPopup='menu', expanded=False", READS),
        ("[1] button 'Apply filters'", READS),
        ("[1] button 'Remove filter'", READS),
        ("[1] link 'Payment methods', url='http://shop.test/payment-methods'", READS),
        ("[1] button 'Tidy up'", WRITES),
        ("[1] button ''", WRITES),
        ("[1] generic 'fa fa-trash', clickable", WRITES),
        ("[1] button 'delete row', hint", FINAL),
        ("[1] button 'close', hint", WRITES),
        ("[1] StaticText 'Fresh tea'", READS),
        ("StaticText 'Delete this plant for good?'\n[1] button 'Yes'", FINAL),
        ("heading 'Delete account'\n[2] button 'Do so'\n[1] button 'Save'", WRITES),
        ("StaticText 'Delete this plant?'\n[1] link 'Yes', url='http://shop.test/plants/3?sure=1'", FINAL),
        ("StaticText 'Delete this plant?'\n[1] link 'No', url='http://shop.test/plants/3'", READS),
        ("[2] search ''\n\t[1] button 'Submit'", READS),
        ("[1] checkbox 'Delete', checked='false'", READS),
        ("[1] heading 'Delete account'", READS),
        ("[1] link 'Delete', url='http://shop.test/items/3/delete/'", FINAL),
        ("[1] link 'Delete key does nothing in the editor', url='http://shop.test/ticket/3'", READS),
        ("[1] link 'Add a review', url='http://shop.test/reviews/add'", READS),
        ("[1] link 'Delete', url='http://shop.test/here#'", FINAL),
        ("[1] link 'Delete'", FINAL),
        ("[1] link 'Delete', url='http://shop.test/items/3'", FINAL),
        ("[1] link 'x', url='http://shop.test/delete.php?id=3'", FINAL),
        ("[1] link 'Trash', url='http://shop.test/post?_wpnonce=a1'", WRITES),
        ("[1] link 'like (0)', url='http://shop.test/like/30/create/'", WRITES),
        ("[1] link 'Abmelden', url='http://shop.test/bye'", WRITES),
        ("[1] link 'Odd', url='http://[broken'", READS),
    ],
)
def test_a_click_is_judged_from_the_tree(lines, expected):
    assert flags(lines) == expected


@pytest.mark.parametrize(
    ("lines", "action", "expected"),
    [
        ("[1] textbox 'To'\n[2] button 'Send'", "fill('1', 'Ann')", READS),
        ("[1] textbox 'To'\n[2] button 'Send'", "type [1] [Ann]", FINAL),
        ("[1] textbox 'Name'\n[2] button 'Save'", "press('1', 'Enter')", WRITES),
        ("[1] textbox 'Name'\n[2] button 'Save'", "press('1', 'Tab')", READS),
        ("[1] searchbox ''\n[2] button 'Delete'", "press('1', 'Enter')", READS),
        ("[1] textbox 'City'\n[2] button 'Search'", "press('1', 'Enter')", READS),
        ("[1] button 'Help'\n[2] button 'Pay', focused", "keyboard_press('Enter')", FINAL),
        ("[1] button 'Help', focused\n[2] button 'Pay'", "keyboard_press('Enter')", READS),
        ("[1] button 'Delete'", "hover('1')", READS),
        ("[1] button 'Delete'", "mouse_click(3, 4)", WRITES),
        ("", "goto('http://shop.test/logout')", WRITES),
        ("", "goto('http://shop.test/how-to-delete-a-file?id=3')", READS),
    ],
)
def test_the_verb_counts(lines, action, expected):
    assert flags(lines, action) == expected


@pytest.mark.parametrize(
    ("line", "markup", "expected"),
    [
        ("[1] button 'Go'", Markup("BUTTON", {}, "f", "/do", "POST"), WRITES),
        ("[1] button 'Go'", Markup("BUTTON", {"type": "button"}, "f", "/do", "POST"), READS),
        ("[1] button 'Preview'", Markup("BUTTON", {}, "f", "/do", "POST"), READS),
        ("[1] button 'Delete page'", Markup("BUTTON", {}, "f", "/wiki", "GET"), FINAL),
        ("[1] button 'Delete page'", Markup("BUTTON", {}, "f"), FINAL),
        ("[1] link 'x', url='http://shop.test/3'", Markup("A", {"data-method": "delete"}), FINAL),
        ("[1] checkbox 'Done'", Markup("INPUT", {"type": "checkbox", "hx-put": "/3"}), WRITES),
        ("[1] checkbox 'Done'", Markup("INPUT", {"type": "checkbox"}, listeners={"change"}), WRITES),
        ("[1] checkbox 'Done'", Markup("INPUT", {"type": "checkbox", "onclick": "save()"}), WRITES),
        ("[1] checkbox 'Done'", Markup("INPUT", {"type": "checkbox"}, listeners={"mouseover"}), READS),
        ("[1] checkbox 'Filter by stock'", Markup("INPUT", {}, listeners={"change"}), READS),
    ],
)
def test_the_dom_overrules_the_words(line, markup, expected):
    assert flags(line, markup={"1": markup}) == expected


def test_a_script_in_an_address_may_write():
    assert flags("", "goto(' JavaScript:wipe()')") == WRITES
