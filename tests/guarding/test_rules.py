import re
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from foreclick import ForeclickError, Preview, Write
from foreclick.guarding.rules import GuardRules

MILD, GRAVE = (Preview("", None, True, each, "") for each in (False, True))
ADD = Write("POST", "https://shop.example/cart/7?from=a", {"op": "add"}, "Add", MILD, commands={"op": "add"})
RULE = '[[allow]]\nurl = "https://shop.example/**"\n'


def test_always_covers_the_same_write_on_another_record_and_nothing_else(tmp_path):
    (file := tmp_path / "rules.toml").write_bytes(b"\xef\xbb\xbf# Mine\r\n")
    (rules := GuardRules(file)).allow([ADD, ADD])
    assert file.read_text().startswith("# Mine\n") and file.read_text().count("[[allow]]") == 1
    assert rules.verdict(replace(ADD, url="https://shop.example/cart/8/")) == "allow"
    others = [
        {"url": "https://shop.example/cart/8/pay"},
        {"url": "https://shop.example.org/cart/8"},
        {"method": "PUT"},
        {"control": ""},
        {"fields": {"op": "empty"}, "commands": {"op": "empty"}},
        {"preview": GRAVE},
    ]
    assert [rules.verdict(replace(ADD, **each)) for each in others] == [None] * len(others)


@settings(max_examples=40, derandomize=True, deadline=None, database=None)
@given(st.text('"\\\n[]*?#=a\x7f\x00é', min_size=1), st.text("*[]a!-", min_size=1))
def test_a_page_s_text_stays_text_in_a_rule(tmp_path_factory, text, step):
    rules = GuardRules(tmp_path_factory.mktemp("rules") / "rules.toml")
    write = replace(ADD, url=f"https://shop.example/{step}", control=text, commands={text: text})
    rules.allow([write])
    assert rules.verdict(write) == "allow"
    assert rules.verdict(replace(write, url="https://shop.example/b")) is None


def test_an_address_fits_as_it_is_typed(tmp_path):
    (file := tmp_path / "rules.toml").write_text(
        '[[refuse]]\nurl = "https://Bücher.example:443/über/*"', "utf-8"
    )
    assert GuardRules(file).verdict(replace(ADD, url="https://xn--bcher-kva.example/%C3%BCber/7")) == "refuse"


def test_a_file_that_breaks_allows_nothing_and_still_refuses(tmp_path, caplog):
    (file := tmp_path / "rules.toml").write_text(RULE + RULE.replace("allow", "refuse") + 'method = "put"')
    rules, put = GuardRules(file), replace(ADD, method="PUT")
    assert (rules.verdict(ADD), rules.verdict(put)) == ("allow", "refuse")
    file.write_text("[[allow")
    assert (rules.verdict(ADD), rules.verdict(put)) == (None, "refuse")


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (RULE + 'contrl = "Add"', "[[allow]] number 1, `contrl`: that name is not known"),
        (RULE + '[[allow]]\nmethod = "POST"', "[[allow]] number 2, `url`: every rule needs one"),
        ('[[allow]]\nurl = "/cart"', "give one such as"),
        (RULE + "fields = { id = 3 }", "`fields`, `id`: put quotes"),
        ('[allow]\nurl = "https://shop.example"', "two brackets"),
        ("version = 2", "upgrade"),
    ],
)
def test_a_wrong_file_is_named_with_its_place(tmp_path, text, said):
    (file := tmp_path / "rules.toml").write_text(text)
    with pytest.raises(ForeclickError, match=f"rules.toml.*{re.escape(said)}"):
        GuardRules(file)
