import base64
import html
import json
from urllib.parse import quote, quote_plus

import pytest

from foreclick.core.grammar import parse_action
from foreclick.core.types import Context, Observation, Step, Trajectory
from foreclick.safety.masker import Masker, bullets, mask_query, mask_trajectory
from foreclick.safety.personal_data import KnownValues, Scan
from foreclick.safety.secret_labels import is_secret_input, labelled_secrets, login_secrets

KEY = "sk-" + "Ab3dEf6hIj9kLm2nOp5qRs8t"
SPELLINGS = [
    str,
    html.escape,
    lambda text: html.escape(html.escape(text, quote=False)),
    quote,
    quote_plus,
    lambda text: quote(text, safe="!*'()"),  # encodeURIComponent
    lambda text: quote(quote_plus(text)),
    lambda text: repr(text)[1:-1],
    lambda text: json.dumps(text)[1:-1],
    lambda text: base64.b64encode(text.encode()).decode().rstrip("="),
]


@pytest.mark.parametrize("secret", ["salt&pepper9", "made up(pw)!", 'it\'s "ok" <7>', "pä\\ß/wört😀%"])
def test_a_secret_is_masked_in_every_spelling(secret):
    masker = Masker([secret])
    for spell in SPELLINGS:
        assert masker.text(f"a={spell(secret)}&b") == f"a={bullets(secret)}&b"


def test_a_secret_is_masked_inside_a_longer_base64_text():
    for user in ("a", "ab", "abc"):
        header = base64.b64encode(f"{user}:made-up-heron".encode()).decode()
        assert header[7:-4] not in Masker(["made-up-heron"]).text(header)


@pytest.mark.parametrize(
    ("secret", "text", "masked"),
    [
        ("123456", "Order 91234567 costs 123456.50", None),
        ("123456", "q=a%20123456 or 123456.", "q=a%20•••••• or ••••••."),
        ("dragon", "dragonfly, dragon", "dragonfly, ••••••"),
        ("737", "Boeing 737, /planes?model=737", None),
        ("737", "CVC: 737, /pay?cvc=737", "CVC: •••, /pay?cvc=•••"),
        ("1", "/list?page=1&pw=1", "/list?page=1&pw=•"),
        ("button", "[3] button 'Go'\n\tStaticText 'button'", "[3] button 'Go'\n\tStaticText '••••••'"),
        ("3", "[2] textbox 'PIN' value='•'\n\t[3] link 'Go'", None),
        ("link", "[2] textbox 'Password'\n\t[3] link 'Go'", None),
        ("password", "Forgot your password?", None),
        ("4242424242424242", "4242 4242-4242 4242, ending in 4242", f"{'•' * 16}, ending in 4242"),
    ],
)
def test_a_secret_that_occurs_by_chance_leaves_other_text_alone(secret, text, masked):
    masker = Masker()
    masker.add(secret, "pw")
    assert masker.text(text) == masker.text(masker.text(text)) == (masked or text)


@pytest.mark.parametrize(
    ("text", "secret"),
    [
        (f"StaticText 'Your key:\\n{KEY}'", KEY),
        (f"/in?next=%2Fa%3Fk%3D{KEY}", KEY),
        ("goto('http://mira:made-up-wren@host/')", "made-up-wren"),
        ("/in?user%5Bpassword%5D=a%26b&x=1", "a%26b"),
        ("/cb#access_token=abc123&state=1", "abc123"),
    ],
)
def test_credentials_are_known_by_shape_or_place(text, secret):
    assert Masker().text(text) == text.replace(secret, bullets(secret))


def test_what_an_agent_needs_to_read_stays():
    text = f"ann@example.com 415-555-0132 /task-management-for-beginners-2 ?csrf={'a1' * 16} ?keyword=hat"
    assert Masker().text(text) == text


@pytest.mark.parametrize(
    ("goal", "secrets"),
    [
        ("Reset the password of jsmith2", set()),
        ("Change my password from Old7xkPww to New7xkPww.", {"Old7xkPww", "New7xkPww"}),
        ("Use the username and password ann7 and Zq7xkPww1", {"Zq7xkPww1"}),
        ("The password for the admin account on staging is Zq7xkPww1", {"Zq7xkPww1"}),
        ("Sign in with the password made-up-heron.", {"made-up-heron"}),
        ("Sign in with the password swordfish and buy a hat", {"swordfish"}),
        ('Log in as "ann" with password "two words".', {"two words"}),
        ("user: ann, password: swordfish", {"swordfish"}),
        ("The password for ann is Tr0ub4dor!", {"Tr0ub4dor!", "Tr0ub4dor"}),
        ("Change my password to n3w-one, then sign out", {"n3w-one"}),
        ("Sign in with the password swordfish please", {"swordfish"}),
        ("The new password should be n3w-one", {"n3w-one"}),
        ("Use the credentials ann / swordfish.", {"swordfish"}),
        ("user: ann pw: hunter22", {"hunter22"}),
        ("Sign in with the password supplied by Ann, and buy a day pass: adults only", set()),
        ("Where the password is asked for, type {{password}}.", set()),
        ("Use hunter22 as the password", {"hunter22"}),
        ("Melde dich mit dem Passwort geheim42 an", {"geheim42"}),
        ("Connecte-toi avec le mot de passe : s3cret", {"s3cret"}),
        ("用密码abc123登录", {"abc123"}),
        ("My PIN is 4821. The one-time code is 918273.", {"4821", "918273"}),
        ("Pay with the card 4242 4242 4242 4242 12/30, CVC 737", {"4242424242424242", "737"}),
        ("Reset the password for ann@example.com", set()),
        ("Find the password policy, and say which password is required.", set()),
        ('Click "Forgot password" and use the password manager.', set()),
        ("Pay for order 4242424242424241", set()),
        ("Pin 3 posts about CSC 101", set()),
    ],
)
def test_a_goal_labels_its_secrets(goal, secrets):
    assert set(labelled_secrets(goal)) == secrets


@pytest.mark.parametrize(
    ("attributes", "label", "is_secret"),
    [
        ({"autocomplete": "billing cc-number"}, "", True),
        ({"autocomplete": "one-time-code"}, "Code", True),
        ({"name": "cardNumber"}, "", True),
        ({}, "Пароль", True),
        ({"autocomplete": "cc-name"}, "Name on card", False),
        ({"autocomplete": "postal-code"}, "PIN code", False),
        ({"type": "checkbox"}, "Show password", False),
        ({}, "Password hint", False),
        ({"name": "shipping"}, "Discount code", False),
    ],
)
def test_which_fields_are_secret(attributes, label, is_secret):
    assert is_secret_input(attributes, label) == is_secret


def test_a_login_s_secrets_are_its_sessions_and_not_its_settings():
    values = {"sid": "opensesame", "x": "a%3A9f8e7d6c5b", "tz": "Europe/Berlin", "who": "ann@example.com"}
    storage = [{"name": "app", "value": '{"t": "0123456789abcdef01"}'}, {"name": "menu", "value": "expanded"}]
    storage += [{"name": "seen", "value": '["blue-widget-2024-edition"]'}]
    cookies = [{"name": name, "value": value} for name, value in values.items()]
    masker = Masker(login_secrets({"cookies": cookies, "origins": [{"localStorage": storage}]}))
    assert set(masker.text("opensesame a:9f8e7d6c5b 0123456789abcdef01")) == {"•", " "}
    assert masker.text(plain := "Europe/Berlin ann@example.com expanded /blue-widget-2024-edition") == plain


def test_a_query_hides_what_its_history_typed_into_a_password_field():
    seen = Observation("RootWebArea 'In'\n\t[1] textbox 'Name'\n\t[2] textbox 'Password' value='•••'")
    history = tuple(map(parse_action, ("fill('1', 'ann')", "fill('2', 'Hist7xkPww1')")))
    context, _ = mask_query(Context("", history, seen), parse_action("click('1')"))
    assert [action.text for action in context.history] == ["ann", "•" * 11]


def typed_into(name, value, shown, goal="Go on"):
    field = f"RootWebArea 'In'\n\t[4] textbox {name!r}"
    first = Step(0, Observation(field), parse_action(f"fill('4', {value!r})"), f"I type {value}.")
    return Trajectory("", "site", goal, (first, Step(1, Observation(field + shown), None)))


@pytest.mark.parametrize(
    ("name", "value", "shown"),
    [
        ("Passwort", "made-up-heron", ""),
        ("Geheimwort", "made-up-heron", " value='•••••••••••••'"),
        ("Neno la siri", "made-up-heron", "\n\t\tStaticText '•••••••••••••'"),
        ("PIN", "4821", " value='4821'\n\t\tStaticText '4821'"),
    ],
)
def test_a_recorded_field_shows_itself_secret_by_its_name_or_its_bullets(name, value, shown):
    masked = mask_trajectory(typed_into(name, value, shown, f"Use {value}"))
    assert value not in repr(masked)
    assert masked.steps[0].action == parse_action(f"fill('4', '{bullets(value)}')")
    assert mask_trajectory(masked) == masked


def test_a_recorded_secret_field_that_was_filled_before_is_masked():
    stored = typed_into("City", "Bonn", "\n\t[5] textbox 'Card number' value='4000056655665556'")
    assert mask_trajectory(stored).steps[1].observation.tree.endswith(f"value='{'•' * 16}'")


def test_a_world_model_is_asked_without_secrets():
    page = Observation(f"RootWebArea 'In'\n\t[4] textbox 'PIN'\n\tStaticText '{KEY}'")
    context, action = mask_query(Context("Enter 4821", (), page), parse_action("fill('4', '4821')"))
    assert (context.goal, action.text) == ("Enter ••••", "••••")
    assert context.observation.tree == page.tree.replace(KEY, bullets(KEY))


def test_an_ordinary_field_keeps_its_text():
    plain = typed_into("City", "Springfield", " value='Springfield'")
    assert mask_trajectory(plain) == plain


def test_what_is_shared_loses_personal_data_too():
    stored = typed_into("Passwort", "made-up-heron", "\n\tStaticText 'ann@example.com'")
    shared = Scan(KnownValues([stored])).trajectory(stored)
    assert "made-up-heron" not in repr(shared)
    assert shared.steps[1].observation.tree.endswith("StaticText '[email-1]'")
    assert "ann@example.com" in mask_trajectory(stored).steps[1].observation.tree
