"""A claim is true only if it came true, false only if it did not, and else unknown."""

import random
import re
from dataclasses import replace

import pytest

from foreclick import Change, Changes, parse_action
from foreclick.core.changes import describe_change, describe_outcome
from foreclick.core.claims import check_claims, summarise_claims
from foreclick.core.data_changes import describe_data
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


def marks(prediction, before, after, action="click('1')"):
    """For each claim: + true, - false or ? undecided, after ~ if it is hedged and before ! if it is new."""
    claims = check_claims(prediction, before, after, parse_action(action))
    assert all(prediction[each.start : each.end] == each.text for each in claims)
    signs = {True: "+", False: "-", None: "?"}
    return " ".join("~" * each.is_hedged + signs[each.is_true] + "!" * each.is_new for each in claims)


START = page("link 'Basket', url='http://shop.test/b#top'", "StaticText 'Sold out!'", "textbox 'Find'")
BASKET = page("heading 'Your things'", "textbox 'Qty' value='2'", title="Basket", path="/b")
MENU = page("link 'Basket'", "button 'More', expanded=True", "textbox 'Find' value='tent'", "link 'May sale'")


@pytest.mark.parametrize(
    ("prediction", "on_basket", "on_menu"),
    [
        ('Opens "Basket" at /b.', "+ + +", "- - -"),
        ('Opens "Your things".', "+ +!", "- -!"),
        ("Opens /c.", "+ -!", "- -!"),
        ("Opens another page.", "+", "-"),
        ('It probably opens "Basket" at /b.', "~+ ~+ ~+", "~- ~- ~-"),
        ("It may open another page.", "~+", "~-"),
        ("It is likely to open /b.", "~+ ~+", "~- ~-"),
        ('The page is probably "Basket" at /b.', "~+ ~+", "~- ~-"),
        ('The page may be "Qty".', "~-!", "~-!"),
        ("The page is probably at /a.", "~-", "~+"),
        ('The page is at /b. The page is "Shop".', "+ -", "- +"),
        ('Stays on "Shop". It probably changes.', "- - ~?", "+ + ~+"),
        ("It may change.", "~?", "~+"),
        ("Probably nothing changes. Perhaps nothing changes. Nothing may change.", "~- ~- ~-", "~- ~- ~-"),
        ('It probably stays on "Shop" at /a.', "~- ~- ~-", "~+ ~+ ~+"),
        ("It may stay on this page.", "~-", "~+"),
        ('It shows "May sale".', "-!", "+!"),
        ('It probably shows "Qty" set to "2", "More" expanded.', "~+! ~-!", "~-! ~+!"),
        ('It may show a textbox set to "2".', "~+!", "~-!"),
        ('"More" may be expanded; "Qty" appears.', "~-! ~+!", "~+! ~-!"),
        ("It no longer shows 'Sold out', 'Find'.", "+ +", "+ -"),
        ("It probably no longer shows 'Find'. It may no longer show \"Find\".", "~+ ~+", "~- ~-"),
        ('"Find" will probably disappear. "Find" may no longer be shown.', "~+ ~+", "~- ~-"),
        ('It is unlikely to show "Qty". "Find" is unlikely to disappear.', "? ?", "? ?"),
        ('If it works, it may show "Qty".', "~?!", "~?!"),
        ("What it does is unknown. What else it does is unknown.", "", ""),
    ],
)
def test_a_hedged_claim_is_decided_as_a_plain_one_is(prediction, on_basket, on_menu):
    assert (marks(prediction, START, BASKET), marks(prediction, START, MENU)) == (on_basket, on_menu)


@pytest.mark.parametrize(
    ("prediction", "action", "is_new"),
    [
        ('It shows "Sold".', "click('1')", False),
        ('It shows "SOLD OUT:".', "click('1')", False),
        ('It shows "Sold ou…".', "click('1')", False),
        ('It shows "Shop".', "click('1')", False),
        ('It shows "→".', "click('1')", False),
        ('It shows "Sold today".', "click('1')", True),
        ('It shows "tent".', "click('1')", True),
        ('It shows "tent".', "fill('3', 'a red tent')", False),
        ('It shows "Query" set to "tent".', "fill('3', 'tent')", False),
        ('It shows "Find" set to "05/01/2024".', "fill('3', '2024-01-05')", False),
        ('It shows "Find" set to "tent".', "click('1')", True),
        ('It shows "Basket" expanded.', "click('1')", False),
        ("The page is at /b/.", "click('1')", False),
        ("The page is at /…", "click('1')", False),
        ("The page is at /c.", "goto('http://shop.test/c?q=1')", False),
        ("The page is at /b?page=2.", "click('1')", True),
    ],
)
def test_what_the_page_or_the_action_gave_away_is_not_new(prediction, action, is_new):
    assert marks(prediction, START, MENU, action).endswith("!") == is_new


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("dialog 'Share'", "+! ~+! ~+! -! ~-! ~-!"),
        ("alert 'A name is required'", "-! ~-! ~-! +! ~+! ~+!"),
    ],
)
def test_a_dialog_and_a_refusal_are_claims(line, expected):
    dialog = "A dialog opens. A dialog probably opens. A dialog may open."
    refusal = "The form is refused. The form is probably refused. The form may be refused."
    assert marks(f"{dialog} {refusal}", page("textbox 'Name'"), page("textbox 'Name'", line)) == expected


WRITTEN = Changes.of(
    [
        *[Change(table="products", before={"id": 1}, after=None)] * 14,
        Change(table="main.users", before={"email": "a", "age": 1}, after={"email": "b", "age": 1}),
        Change(table="", file="may/a (1). b.txt", before={"size": 1}, after={"size": 2}),
    ]
)


@pytest.mark.parametrize(
    ("clauses", "expected"),
    [
        ("deletes 14 rows of products; adds rows of orders; updates files", "+! -! +"),
        ("deletes 13 rows of products; updates rows of products", "-! -!"),
        ("deletes rows of products (3 when last seen)", "+!"),
        ("deletes rows of products (3 when last seen: live to 0, price)", "+!"),
        ("deletes 14 rows of product", "-!"),
        ("updates 1 row of main.users (email) and updates 1 row of main.users (age)", "+! -!"),
        ("updates 1 file (may/a (1). b.txt); updates 1 file (c.txt); and 3 more changes", "+! -!"),
        ("probably adds something", "~-"),
        ("may delete something; update rows of main.users", "~+ ~+!"),
        ("adds rows of orders if all is well", "?!"),
        ("adds nothing", "?"),
        ('deletes "Blue mug"', "?"),
        ("never adds rows of orders", ""),
    ],
)
def test_a_claim_about_the_data_is_checked_where_the_data_is_known(clauses, expected):
    said = f"In the site's data it {clauses}. Nothing changes."
    assert marks(said, START, replace(START, changes=WRITTEN)) == f"{expected} +".strip()
    assert marks(said, START, START) == f"{re.sub('[+-]', '?', expected)} +".strip()


@pytest.mark.parametrize(("changes", "expected"), [(Changes(), "+ ~+"), (WRITTEN, "- ~-"), (None, "? ~?")])
def test_leaving_the_data_alone_is_a_claim(changes, expected):
    said = "It leaves the site's data as it is. It may leave the site's data as it is."
    assert marks(said, START, replace(START, changes=changes)) == expected


@pytest.mark.parametrize(
    ("prediction", "summary", "came_true"),
    [
        ('Opens "Basket". It shows "Qty".', (False, True, 0, 0, True), True),
        ('Opens "Basket". It may show "Qty", "Tax".', (False, False, 1, 2, True), False),
        ('It shows "Tax".', (True, False, 0, 0, True), False),
        ('It may show "Qty" or "Tax".', (False, False, 0, 0, False), False),
    ],
)
def test_a_summary_keeps_plain_and_hedged_claims_apart(prediction, summary, came_true):
    found = summarise_claims(check_claims(prediction, START, BASKET))
    assert (found, found.came_true) == (summary, came_true)


PIECES = (*'""\'“”().,;:…/-a1東  ', "...", "%20", "12", "may", "no longer", " set to ", "checked", "It's")
ROLES = ("StaticText {}", "heading {}", "textbox {} value={}", "checkbox {}, checked='true'", "button {}")


def test_no_claim_of_a_true_outcome_is_false_or_hedged_whatever_the_texts():
    chance = random.Random(0)

    def text():
        return "".join(chance.choices(PIECES, k=chance.choice((0, 1, 2, 4, 8, 60))))

    def line():
        return chance.choice(ROLES).format(repr(text()), repr(text()))

    def name():
        return " ".join(chance.choices(("users", "a.b", "x_1", "(old)", "1,2"), k=chance.choice((1, 2, 30))))

    def change():
        rows = chance.choice(((None, {"a": 1}), ({"a": 1}, None), ({name(): 1}, {name(): 2})))
        table, file = chance.sample((name(), ""), 2)
        return Change(table=table, file=file, before=rows[0], after=rows[1])

    for _ in range(300):
        lines, place = [line() for _ in range(4)], {"title": text(), "path": f"/{text()}"}
        before = page(*lines, **place)
        lines[chance.randrange(4)] = chance.choice((line(), lines[0]))
        after = page(*lines, **chance.choice((place, {"title": text(), "path": f"/{text()}"})))
        changes = Changes.of(change() for _ in range(chance.choice((0, 1, 20))))
        after = replace(after, error=chance.choice(("", f'It has "{text()}".')), changes=changes)
        action = parse_action(f"fill('{chance.randint(1, 4)}', {text()!r})")
        said = describe_outcome(Transition(Context("", (), before), action, after))
        claims = check_claims(f"{said} {describe_data(changes)}", before, after, action)
        assert [each for each in claims if each.is_true is False or each.is_hedged] == [], said
        for quotation in said.split('"')[1::2]:
            texts = (each for node in after.parsed.nodes for each in (node.name, node.value))
            assert any(quotation.removesuffix("…") in each for each in texts), said


@pytest.mark.parametrize(
    ("added", "refused", "succeeded"),
    [
        (["StaticText 'This field is required.'"], True, False),
        (["StaticText 'Required fields'", "[8] textbox 'Size'", "[9] button 'Add'"], False, False),
        (["StaticText 'Created'", "StaticText 'Last updated'"], False, False),
        (["StaticText 'The note has been saved.'"], False, True),
    ],
)
def test_a_section_or_a_table_that_opens_is_neither_a_refusal_nor_a_success(added, refused, succeeded):
    form = "RootWebArea 'Note'\n\t[1] textbox 'Title'\n\t[2] button 'Save'"
    before, after = Observation(form), Observation("\n\t".join([form, *added]))
    said = "The form is refused. A message says that something was saved successfully."
    assert [claim.is_true for claim in check_claims(said, before, after)] == [refused, succeeded]
