import pytest
from support.site import Screen

from foreclick.core.changes import describe_change, outcome_kind
from foreclick.core.grammar import parse_action
from foreclick.core.types import Context, Observation, Transition

HOME = Screen()


def transition(action, after):
    return Transition(Context("", (), Observation(HOME.tree())), parse_action(action), Observation(after))


def clicking(name):
    return transition(f"click({HOME.id_of(name)})", HOME.after(name).tree("http://other.test", first_id=70))


@pytest.mark.parametrize(
    ("name", "kind"),
    [
        ("Help", "link"),
        ("Go", "submit"),
        ("Account", "in-page"),
        ("Print", "no change"),
        ("Home", "no change"),
    ],
)
def test_the_kind_follows_what_happened_and_what_was_clicked(name, kind):
    assert outcome_kind(clicking(name)) == kind


@pytest.mark.parametrize(
    ("action", "kind"), [("goto('/faq')", "link"), ("go_back()", "link"), ("press [Enter]", "submit")]
)
def test_a_new_page_is_a_link_only_when_the_action_named_where_to_go(action, kind):
    assert outcome_kind(transition(action, HOME.after("Help").tree())) == kind


@pytest.mark.parametrize(
    ("name", "description"),
    [
        ("Help", 'Opens "Common questions" at /faq. It shows "Returns and delivery".'),
        ("Print", 'Nothing changes on "Home" at /. It still shows "Welcome in".'),
        (
            "Account",
            'Stays on "Home" at /, which changes. '
            'It now shows "Account" expanded, "Gift vouchers", "Saved addresses".',
        ),
    ],
)
def test_the_description_says_where_one_ends_up_and_only_what_is_new(name, description):
    assert describe_change(clicking(name)) == description


def test_typed_text_is_described():
    typing = transition(f"fill({HOME.id_of('Find')}, 'anvil')", HOME.after("Find", "anvil").tree())
    assert describe_change(typing).endswith('It now shows "Find" set to "anvil".')


def test_a_large_change_is_described_briefly_with_its_heading_first():
    rows = "".join(f"\n\tStaticText 'Row number {number}'" for number in range(3000))
    description = describe_change(transition("noop()", f"{HOME.tree()}{rows}\n\t[99] heading 'Orders'"))
    assert 'It now shows "Orders", "Row number 0"' in description
    assert len(description) < 250


def test_a_pages_own_double_quotes_end_a_quotation_and_its_words_follow():
    after = """RootWebArea 'Edit "Mug"'\n\tStaticText 'The cup "Blue" was saved.'"""
    said = describe_change(transition("noop()", after))
    assert said == 'Opens "Edit…". It shows "The cup…", "Blue", "was saved.".'
