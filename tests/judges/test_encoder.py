"""The real encoder. Its first use downloads it."""

import asyncio
from itertools import permutations

import huggingface_hub
import pytest
from support.site import Screen

from foreclick import ForeclickError, Observation, Verdict
from foreclick.judges.encoder import EncoderJudge
from foreclick.judges.lexical import MAX_PREDICTION_CHARS

HOME = Screen()
PARAPHRASES = {
    "An FAQ about shipping and refunds.": HOME.after("Help"),
    "A tool for driving nails is for sale.": HOME.after("Hammer"),
    "A dropdown with coupons and stored locations.": HOME.after("Account"),
}


@pytest.fixture(scope="module")
def choose():
    judge = EncoderJudge()
    return lambda prediction, *trees: asyncio.run(judge.choose(prediction, list(map(Observation, trees))))


@pytest.mark.parametrize("prediction", PARAPHRASES)
def test_it_picks_the_state_meant_in_other_words_wherever_that_stands(choose, prediction):
    for screens in permutations(PARAPHRASES.values()):
        verdict = choose(prediction, *(screen.tree() for screen in screens))
        assert verdict == Verdict((screens.index(PARAPHRASES[prediction]),))


def test_a_difference_at_the_end_of_a_long_page_is_seen(choose):
    page = HOME.tree() + "".join(f"\n\t[{row}] link 'Order {row}'" for row in range(100, 900))
    states = [f"{page}\n\tStaticText {text!r}" for text in ("Your parcel has shipped", "Payment declined")]
    assert choose("The card is refused.", *states).best == (1,)
    assert choose("The package is on its way.", *states).best == (0,)


@pytest.mark.parametrize("nothing", ["", " \n", "\ue604\ud83d"])
def test_a_prediction_with_nothing_legible_is_a_tie(choose, nothing):
    assert choose(nothing, HOME.tree(), HOME.after("Help").tree()).best == (0, 1)


def test_only_the_start_of_a_long_prediction_is_read_and_the_cut_is_reported(choose):
    states, said = (HOME.tree(), HOME.after("Help").tree()), "Common questions"
    assert choose(said.rjust(MAX_PREDICTION_CHARS), *states) == Verdict((1,), cut=False)
    assert choose(" " * MAX_PREDICTION_CHARS + said, *states) == Verdict((0, 1), cut=True)


def test_without_its_weights_or_a_network_it_says_what_to_do(monkeypatch):
    def offline(*_):
        raise ConnectionError

    monkeypatch.setattr(huggingface_hub, "try_to_load_from_cache", lambda *_: None)
    monkeypatch.setattr(huggingface_hub, "hf_hub_download", offline)
    with pytest.raises(ForeclickError, match="--judge lexical"):
        EncoderJudge()
