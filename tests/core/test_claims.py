"""A claim is true only if it came true, false only if it did not, and else unknown."""

import pytest

from foreclick import parse_action
from foreclick.core.changes import describe_change
from foreclick.core.claims import check_claims
from foreclick.core.types import Context, Observation, Transition


def page(*lines, title="Shop", path="/a"):
    body = "".join(f"\n\t[{at}] {line}" for at, line in enumerate(lines, 1))
    url = f"http://shop.test{path}"
    return Observation(f"RootWebArea {title!r}, url={url!r}{body}", url)


def texts(*names, **place):
    return page(*(f"StaticText {name!r}" for name in names), **place)


def truths(prediction, before, after, action="click('1')"):
    claims = check_claims(prediction, before, after, parse_action(action))
    assert all(prediction[each.start : each.end] == each.text for each in claims)
    return [each.is_true for each in claims]


@pytest.mark.parametrize(
    ("quotation", "expected"),
    [
        *[(each, False) for each in ("4", "14", "available", "1", "400", "5", "shirt", "can", "14...")],
        *[(each, True) for each in ("141", "ITEMS", "1,400.5", "Total:", "T-shirt", "東京", "unavailable.")],
        *[(each, True) for each in ("Total: 141 it…", "Total: 141...", "Total … unavailable", 'a "big" one')],
        ("…", None),
        ("unavailable $1,400.5", None),
    ],
)
def test_a_quotation_must_be_whole_words_and_numbers(quotation, expected):
    after = texts("Total: 141 items unavailable", "$1,400.5", "T-shirt can't", "東京都", 'a "big" one')
    assert truths(f'It shows "{quotation}".', page(), after) == [expected]


@pytest.mark.parametrize(
    ("prediction", "expected"),
    [
        ('The message "Error" disappears.', [False]),
        ('The "Sold out" label disappears.', [True]),
        ('It no longer shows "Sold out".', [True]),
        ('It does not show "Error", "Sold out".', [False, True]),
        ('"Error" is no longer shown.', [False]),
        ('"Error" does not disappear.', [None]),
        ('"Error" is swept off.', [None]),
        ('"Error" is removed from the list.', [None]),
        ('The banner that shows "Error" slides off.', [None]),
        ('It shows "Saved" instead of "Error".', [None, None]),
        ('It shows "Saved" and no longer shows "Error".', [True, False]),
        ('It may show "Saved" or "Error".', [None, None]),
        ('Clicking "Sold out" shows "Saved".', [None]),
        ("After clicking 'Sold out', the user's page shows 'Saved'.", [None, True]),
        ("A message “Saved” appears; “Error” appears.", [True, None]),
        ('"Saved", "Lost" and "Error"', [True, False, True]),
        ('Die Meldung "Error" verschwindet.', [None]),
        ("The order is placed.", []),
    ],
)
def test_the_sentence_decides_what_a_quotation_claims(prediction, expected):
    assert truths(prediction, texts("Error", "Sold out"), texts("Error", "Saved")) == expected


@pytest.mark.parametrize(
    ("prediction", "action", "expected"),
    [
        ('It now shows "Gift wrap" checked.', "click('1')", False),
        ('It now shows "Gift wrap" unchecked.', "click('1')", True),
        ('The "Gift wrap" checkbox becomes checked.', "click('1')", False),
        ('It now shows "Gift wrap" checked.', "click('2')", True),
        ('It now shows "Qty" set to "4".', "fill('3', '4')", False),
        ('The "Qty" field now contains "4".', "fill('3', '4')", False),
        ('The field shows "4".', "fill('3', '4')", False),
        ('It still shows "Qty" set to "4".', "hover('3')", True),
        ('It now shows "Qty" set to "4".', "fill('4', '4')", True),
        ('It now shows a textbox set to "4".', "fill('5', '4')", False),
        ('It now shows "PIN" set to "4".', "fill('6', '4')", None),
        ('It now shows "Express" checked.', "click('1')", False),
        ('"Gift wrap" is not checked.', "click('1')", None),
    ],
)
def test_a_state_or_value_is_checked_on_the_element_that_was_acted_on(prediction, action, expected):
    form = page(
        "checkbox 'Gift wrap', checked='false'",
        "checkbox 'Gift wrap', checked='true'",
        "textbox 'Qty' value='14'",
        "textbox 'Qty' value='4'",
        "textbox ''",
        "textbox 'PIN' value='••••'",
    )
    assert truths(prediction, form, form, action) == [expected]


def test_an_element_that_has_gone_has_no_value():
    before = page("textbox 'Search'")
    assert truths('It now shows "Search" set to "tent".', before, texts("Search", "tent")) == [False]


@pytest.mark.parametrize(
    ("prediction", "expected"),
    [
        ('It goes to "/b".', [True]),
        ('The address is "http://shop.test/b?q=1".', [True]),
        ('It goes to "http://other.test/b".', [False]),
        ('It goes to "/".', [False]),
        ('Opens "Basket" at /b?q=1.', [True, True, True]),
        ('Opens "Help" at /bb.', [True, False, False]),
        ('Stays on "Shop" at /a, which changes.', [False, False, False, None]),
        ("Nothing changes.", [False]),
    ],
)
def test_a_title_and_an_address_are_those_of_the_next_page(prediction, expected):
    assert truths(prediction, page(), page("link 'Help'", title="Basket | Site", path="/b?q=1")) == expected


@pytest.mark.parametrize(
    "after",
    [
        page("checkbox 'Wrap', checked='false'", "textbox 'Qty' value='1'"),
        page("checkbox 'Wrap', checked='true'", "textbox 'Qty' value='1'"),
        page("checkbox 'Wrap', checked='false'", f"textbox 'Qty' value={'long words. ' * 20!r}"),
        page("heading 'Not found, or gone'", "button '', expanded=True", title='For "tent" | Shop', path="/"),
        texts('Reply to "A topic with a title that is too long to be quoted whole"', "Send"),
        texts("x" * 200, "It's no longer sold", title="Other", path="/" + "long" * 40),
    ],
)
def test_every_claim_of_the_true_change_is_true(after):
    before = page("checkbox 'Wrap', checked='false'", "textbox 'Qty' value='1'")
    said = describe_change(Transition(Context("", (), before), parse_action("click('1')"), after))
    assert set(truths(said, before, after)) == {True}, said
