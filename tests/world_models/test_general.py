"""The model that ships, on pages that it never saw, and the parts that it shares with `memory`."""

import random
import re
import subprocess
import sys

import numpy as np
import pytest
from sklearn.ensemble import HistGradientBoostingClassifier

from foreclick import Observation, predict
from foreclick.core.claims import check_claims
from foreclick.core.grammar import make_action
from foreclick.core.types import Context
from foreclick.world_models.general import FILE
from foreclick.world_models.general.cues import extract_cue
from foreclick.world_models.general.facts import Fact, RatedFact, Rating, address_fact, data_facts, shows
from foreclick.world_models.general.forest import Forest
from foreclick.world_models.general.network import KINDS_OF_OUTCOME, OUTCOMES
from foreclick.world_models.general.wording import put_in_words

HEDGE = re.compile(r"\b(?:may|might|perhaps|probably|likely)\b", re.IGNORECASE)
PAGE = """RootWebArea 'Loans | Harbour Bank', url='https://bank.example/loans'
\t[1] link 'Loans', url='https://bank.example/loans'
\t[2] link 'Savings', url='https://bank.example/savings'
\t[3] button 'Tools', expanded=False
\t[4] heading 'Loans'
\t[5] form ''
\t\t[6] textbox 'Payee' value={payee!r}, required{invalid}
\t\t[7] checkbox 'Joint account', checked='false'
\t\t[8] button 'Save'"""
EMPTY, FILLED = PAGE.format(payee="", invalid=", invalid='true'"), PAGE.format(payee="Ada Birch", invalid="")


@pytest.mark.parametrize(
    ("action", "expected"),
    [
        ("click('2')", "/savings"),
        ("click('3')", '"Tools" expanded'),
        ("click('7')", '"Joint account" checked'),
        ("fill('6', 'Bo \"B\" Ek')", '"Payee" set to "Bo…"'),
        ("scroll(0, 300)", "othing changes"),
    ],
)
def test_it_knows_what_usual_controls_do(action, expected):
    said = predict("general", FILLED, action)
    assert expected in said.text
    assert said.writes_probability < 0.2
    assert {claim.source for claim in said.claims} == {"general"}


def test_it_tells_a_form_that_will_be_refused_from_one_that_will_be_saved():
    refused, saved = (
        predict("general", tree, "click('8')", history=["fill('6', 'a')"]) for tree in (EMPTY, FILLED)
    )
    assert "refused" in refused.text
    assert "refused" not in saved.text
    assert "In the site's data it" in saved.text
    assert saved.writes_probability > refused.writes_probability


@pytest.mark.parametrize(
    ("line", "action", "wrong"),
    [
        ("checkbox 'News', checked='false'", "hover('1')", '"News" checked'),
        ("checkbox 'News', checked='false', disabled=True", "click('1')", '"News" checked'),
        ("checkbox 'News', checked='true'", "check('1')", "unchecked"),
        ("textbox 'Name', readonly=True", "fill('1', 'Bob')", "Bob"),
        ("combobox 'Size'\n\t[2] option 'Small'", "select_option('1', 'XL')", 'set to "XL"'),
        ("link 'Help', url='https://bank.example/faq'", "hover('1')", "/faq"),
    ],
)
def test_it_does_not_claim_what_the_action_cannot_do(line, action, wrong):
    assert wrong not in predict("general", f"[1] {line}", action, url="https://bank.example/").text


def test_it_says_what_it_does_not_know():
    said = predict("general", "[1] link ''", "click('1')")
    assert said.text.endswith("unknown.")
    assert '"' not in said.text


def test_it_is_small_holds_only_numbers_and_needs_no_library_for_learning():
    assert FILE.stat().st_size < 30e6
    assert all(array.dtype.kind in "iuf" for array in np.load(FILE).values())
    code = f"""
import sys, foreclick
assert "/savings" in foreclick.predict("general", {FILLED!r}, "click('2')").text
assert not {{"torch", "sklearn", "onnxruntime"}} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", code], check=True)


def test_a_forest_gives_the_odds_of_the_trees_that_it_was_made_from(monkeypatch):
    fitted, fit = [], HistGradientBoostingClassifier.fit
    monkeypatch.setattr(
        HistGradientBoostingClassifier, "fit", lambda *a, **k: fitted.append(a[0]) or fit(*a, **k)
    )
    rows = np.random.default_rng(0).random((3000, 6), np.float32)
    forest = Forest.fit(rows, rows[:, 0] * rows[:, 1] > rows[:, 2], np.ones(3000, np.float32), 20, 0)
    assert forest.log_odds(rows) == pytest.approx(fitted[0].decision_function(rows), abs=1e-4)


@pytest.mark.parametrize("seed", range(60))
def test_whatever_the_chances_a_text_keeps_the_convention_and_can_be_checked(seed):
    chance, before = random.Random(seed), Observation(FILLED)
    facts = [
        *OUTCOMES[:KINDS_OF_OUTCOME],
        *(Fact("title", "Savings"), address_fact("/savings"), Fact("gone", "Ada Birch")),
        *(shows('Rates for "you"'), shows("x " * 50), Fact("shows", '"Tools" expanded')),
        *data_facts("deletes", "payees", 14)[1:],
    ]
    rated = [
        RatedFact(e, chance.choice([0.1, 0.3, 0.7, 0.999]), chance.random(), e.kind == "shows", "general")
        for e in facts
    ]
    cue = extract_cue(Context("", (), before), make_action("click", "8"))
    said = put_in_words(Rating(rated, cue, "", ['"Loans"']))
    assert said.text.count('"') % 2 == 0
    assert '"Ada Birch"' not in said.text  # What leaves the page is never in double quotes.
    for sentence in re.split(r"(?<=\.) (?=[A-Z])", said.text):
        for claim in said.claims:
            quoted = re.findall(r'"[^"]+"', claim.text)
            if claim.probability < 0.8 and any(each in sentence for each in quoted):
                assert HEDGE.search(sentence)
    after = Observation("RootWebArea 'Other', url='https://bank.example/other'")
    on_the_page = [each for each in check_claims(said.text, before, after) if "payees" not in each.text]
    assert all(each.is_true is not None for each in on_the_page if "something" not in each.text)
