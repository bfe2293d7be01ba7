"""The values that are tried in a field, and the refusals that are read from a page."""

import re
from random import Random

import pytest

from foreclick.core.refusals import Refusal, refusals_between
from foreclick.core.tree import parse_tree
from foreclick.exploration.field_patterns import fits_pattern, text_for_pattern
from foreclick.exploration.values import FieldDescription, values_for

MARKER = "zqbakimo"


@pytest.mark.parametrize(
    ("kind", "label", "attributes", "refusal", "shape"),
    [
        ("text", "Name", {}, "", "Alex Zqbakimo"),
        ("text", "Name", {}, "Use only letters and digits.", MARKER),
        ("text", "Name", {"maxlength": "8"}, "", MARKER),
        ("text", "Title", {}, "Title is too short (minimum is 30 characters)", f"Example {MARKER}x{{14}}"),
        ("text", "Key", {"pattern": r"[A-Z]{3}-\d{4}"}, "", r"[A-Z]{3}-\d{4}"),
        ("text", "Key", {"pattern": r"\p{Lu}+"}, "", "[A-Z]+"),
        ("text", "Due", {"placeholder": "DD.MM.YYYY"}, "", r"15\.01\.2030"),
        ("text", "Effort", {}, "Give a duration, e.g. 2h30m.", "2h30m"),
        ("text", "Seats", {}, "Must be a number, at least 5", "5"),
        ("text", "Contact", {}, "Enter a valid email address.", f"{MARKER}@example.com"),
        ("number", "Seats", {"min": "10", "step": "5"}, "", "10"),
        ("date", "Due", {"max": "2001-02-03"}, "", "2001-02-03"),
        ("password", "Again", {"minlength": "20"}, "", "Made-up-Passw0rd!xxx"),
    ],
)
def test_the_first_value_is_what_the_field_or_its_refusal_asks_for(kind, label, attributes, refusal, shape):
    assert re.fullmatch(shape, values_for(FieldDescription(kind, label, attributes), refusal, MARKER)[0])


@pytest.mark.parametrize("example", ["https://feeds.test/all", "db.test:5432", "/var/backups", "../up"])
def test_an_example_that_names_a_host_or_a_file_is_not_copied(example):
    field = FieldDescription("text", "Source", {"placeholder": example}, f"For example, {example}")
    assert example not in values_for(field, f"Write it as in the manual, e.g. {example}", MARKER)


def test_patterns_are_read_as_python_reads_them_and_a_careless_one_ends():
    chance = Random(0)
    atoms = ["a", "[a-c]", r"\d", "[^a]", ".", "(a|b1)", r"(?:\w-)", r"[\s\D]"]
    for _ in range(300):
        parts = (chance.choice(atoms) + chance.choice(["", "+", "*", "?", "{2,3}"]) for _ in range(3))
        pattern = "".join(parts)
        assert re.fullmatch(pattern, text_for_pattern(pattern, MARKER))
        pattern = chance.choice(["", "^", "(?=.*1)", "(?!a)"]) + pattern
        text = "".join(chance.choices("ab1-", k=chance.randrange(6)))
        assert fits_pattern(pattern, text) == bool(re.fullmatch(pattern, text))
    assert not fits_pattern(r"(\w+\s?)*", "a" * 60 + "!")


def form(after_name="", at_end="", flag=""):
    lines = [
        "[1] textbox 'Name' value='A b'" + flag,
        after_name,
        "[2] textbox 'Short code'",
        "[3] button 'Add'",
    ]
    return parse_tree("\n\t".join(filter(None, ["RootWebArea 'New'", *lines, at_end])))


@pytest.mark.parametrize(
    ("after", "expected"),
    [
        (form("StaticText 'Must have no spaces'"), [Refusal("Must have no spaces", "1")]),
        (form(at_end="status 'Short code is taken', gone"), [Refusal("Short code is taken", "2")]),
        (form(at_end="alert 'Täytä kenttä.'", flag=", invalid='true'"), [Refusal("Täytä kenttä.", "1")]),
        (form(flag=", invalid='true'"), [Refusal("", "1")]),
        (form(at_end="alert 'Saved. You should see it soon.'"), []),
        (form(), []),
    ],
)
def test_a_refusal_is_told_from_other_news_and_given_to_its_field(after, expected):
    assert refusals_between(form(), after) == expected
