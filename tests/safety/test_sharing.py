import base64
import json
from dataclasses import asdict

import pytest

from foreclick.core.grammar import make_action, parse_action
from foreclick.core.tree import parse_tree
from foreclick.core.types import Observation, Step, Trajectory
from foreclick.safety.personal_data import KnownValues, MaskedPlace, Scan

HERE = MaskedPlace(0, 0, "goal", "")
# Put together at run time, so that no secret scanner takes them for real.
RANDOM = "aB3" * 12
JWT = ".".join(
    base64.urlsafe_b64encode(part).decode().rstrip("=") for part in (b'{"alg":"none"}', b'{"a":1}', b"fake")
)
PREFIXES = ["sk-", "sk-proj-", "ghp_", "github_pat_", "glpat-", "xoxb-", "hf_", "AIza", "sk_live_", "npm_"]


def masker(*trees, action=None):
    steps = tuple(Step(number, Observation(tree), action) for number, tree in enumerate(trees))
    return Scan(KnownValues([Trajectory("t", "site", "", steps)]), mask=True)


def masked(text):
    return masker().text(text, HERE)


@pytest.mark.parametrize(
    ("around", "value"),
    [
        ("Write to {}.", "ann.lee+shop@mail.example.com"),
        ("url='mailto:{}'", "ann@example.com"),
        ("/find?q=from%20{}&page=2", "ann%2Bshop%40example.com"),
        ("/in?next=%2Ffind%3Fq%3D{}", "ann%2540example.com"),
        (r"StaticText 'Mail:\n{}\nThanks'", "ann@example.com"),
        (r"StaticText '\u003c{}\u003e'", "ann@example.com"),
        ('cell "{}"', "pat.o'neil@example.com"),
        ("请联系{}谢谢", "ann@example.com"),
        ("İ…{}", "zoë@münchen.example"),
    ],
)
def test_an_address_is_masked_and_nothing_around_it(around, value):
    assert masked(around.format(value)) == around.format("[email-1]")


@pytest.mark.parametrize(
    ("around", "value"),
    [
        ("Ring {}.", "+44 20 7946 0958"),
        ("Ring {}, or not", "020 7946 0958"),
        ("cell '{}'", "(415) 555-0132"),
        ("cell '{}'", "1-800-555-0132"),
        ("cell '{}'", "415.555.0132"),
        ("cell '{}'", r"+1\xa0415\xa0555\xa00132"),
        ("url='tel:{}'", "4155550132"),
        ("textbox 'Phone Number *' value='{}', required", "5550132"),
        ("StaticText 'T: {}'", "4155550132"),
        ("Her phone number is {}", "4155550132"),
        ("/save?telephone={}&x=1", "%28415%29+555-0132"),
    ],
)
def test_a_phone_number_is_masked_and_nothing_around_it(around, value):
    assert masked(around.format(value)) == around.format("[phone-1]")


@pytest.mark.parametrize(
    ("around", "value"),
    [
        *(("cell '{}'", prefix + RANDOM) for prefix in PREFIXES),
        ("cell '{}'", "AKIA" + "X7" * 8),
        ("Use {} now", JWT),
        ("Authorization: Bearer {}", RANDOM),
        ("İ /a.atom?feed_token={}&state=open", RANDOM),
        ("/a?x=1&amp;access_token={}'", RANDOM + "%2Fa%3D"),
        ("/in?next=%2Fa%3Ftoken%3D{}%26x%3D1", RANDOM),
        ("/in?user%5Bpassword%5D={}&x=1", "a%26b"),
        ("/cart/form_key/{}/", RANDOM),
        ("/a;jsessionid={}?x=1", RANDOM),
        ("https://ann:{}@example.com/", "open-sesame"),
        ("textbox 'API key' value='{}'", RANDOM),
        ('{{"client_secret": "{}"}}', RANDOM),
        ("https://www.gravatar.com/avatar/{}?s=80", "0f" * 16),
        (r"'-----BEGIN " + r"PRIVATE KEY-----\n{}\n-----END'", rf"{RANDOM}\n{RANDOM}"),
    ],
)
def test_a_token_is_masked_and_nothing_around_it(around, value):
    assert masked(around.format(value)) == around.format("[token-1]")


@pytest.mark.parametrize(
    "text",
    [
        "$1,299.00, 1 299 000 € or +1234567.50",
        "2023-04-05 12:30:45 +0000, 05.04.2023, call 2023-04-05, 01 02 2023",
        "Order 000000170, order 111-2345678-1234567, node 2709307502",
        "/directions?route=40.4406248%2C-79.9958864%3B+40.4406248",
        "SKU B07-415-555-0132, ISBN 978-0-306-40615-7, UPC 012345678905",
        "http://192.168.100.200:8023/-/commit/" + "4a50e046" * 5,
        "/assets/app-" + "9f62" * 16 + ".css",
        "logo@2x.png, react@18.2.0, project@9ba12248, @mention, git@example.com:a/b.git",
        "/sk-ii-facial-treatment-essence-230ml.html, /new-phone-1235564216/",
        "Cell Phone 1080 2400",
        "/list?key=price_descending, /help/token/how-to-make-one, The secret is happiness",
        "[email-1] [phone-2] /a?token=[token-3]",
    ],
)
def test_ordinary_text_is_left_alone(text):
    assert masked(text) == text


def test_one_value_has_one_placeholder_however_it_is_spelled():
    text = "a@example.com b@example.com A%40Example.com, +1 415 555 0132 or (415) 555-0132"
    assert masked(text) == "[email-1] [email-2] [email-1], [phone-1] or [phone-1]"


def test_a_value_labelled_once_is_masked_where_it_stands_bare():
    scan = masker(f"link 'Ring', url='tel:4155550132'\nlink 'Feed', url='/a?token={RANDOM}'")
    assert scan.text(f"4155550132, 4155550133, {RANDOM}.", HERE) == "[phone-1], 4155550133, [token-1]."


def test_a_column_or_a_label_shows_which_bare_numbers_are_phones():
    tree = (
        "row ''\n\tcolumnheader 'Order'\n\tcolumnheader 'Phone'\n"
        "row ''\n\tcell '2709307502'\n\tcell '4155550132'\n"
        "StaticText 'Fax:'\nStaticText '4155550133'"
    )
    expected = tree.replace("4155550132", "[phone-1]").replace("4155550133", "[phone-2]")
    assert masker(tree).tree(tree, HERE) == expected


def test_a_number_typed_into_a_phone_field_is_masked():
    action = make_action("fill", "7", "4155550132")
    assert masker("[7] textbox 'Phone *'", action=action).action(action, HERE).text == "[phone-1]"


def test_a_masked_tree_keeps_its_ids_and_depths():
    tree = "RootWebArea 'a'\n\t[4155550132] link 'a@example.com', url='tel:4155550132'\n\ta@example.com wrote"
    before, after = parse_tree(tree), parse_tree(masker(tree).tree(tree, HERE))
    assert (after.ids, after.depths) == (before.ids, before.depths)
    assert (after.nodes[1].name, after.nodes[1].url) == ("[email-1]", "tel:[phone-1]")


@pytest.mark.parametrize(
    "action",
    ["fill('7', 'It\\'s\\n{}')", "select_option('7', ['x', '{}'])", "stop('{}')", "click('{}')"],
)
def test_a_masked_action_still_parses(action):
    result = masker().action(parse_action(action.format("a@example.com")), HERE)
    assert parse_action(str(result)) == parse_action(action.format("[email-1]"))


def test_findings_count_everything_and_show_a_few_hints_but_no_value():
    scan = Scan(KnownValues(), mask=False)
    text = " ".join(f"person{number % 8}@example.com" for number in range(20)) + f" 415-555-0132 hf_{RANDOM}"
    assert scan.text(text, HERE) == text
    findings = scan.findings()
    counts = [(each.kind, each.occurrences, each.distinct, len(each.places)) for each in findings]
    assert counts == [("email", 20, 8, 5), ("phone", 1, 1, 1), ("token", 1, 1, 1)]
    printed = json.dumps([asdict(each) for each in findings])
    assert not [part for part in ("person", "example", "555", "0132", "aB3") if part in printed]


@pytest.mark.parametrize(
    "unit",
    [
        "a",
        "a.",
        "a'",
        "a@",
        "@a-",
        "1",
        "1 ",
        "+1",
        "%25",
        "\\",
        "?",
        "://a:",
        "eyJ",
        "sk-a-",
        "token ",
        "tel:",
    ],
)
def test_hostile_text_is_got_through(unit):
    """A quadratic pattern would not finish."""
    run = unit * (200_000 // len(unit))
    assert masked(f"{run} ! 415-555-0132 a@example.com").endswith("] [email-1]")
