"""The figures of truth, on one decision point with three actions, each of which is in two questions."""

import pytest
from support.viewing import HOME, page_of, path, stored

from foreclick import Prediction, Unscored, bench_match
from foreclick.evaluation.matching.tables import print_match

ENDS = page_of("Cart", "heading 'Two items'"), page_of("Help"), page_of("Sandals")


class Says:
    """It gives the first text for element 1, and so on. None is no answer."""

    def __init__(self, *texts):
        self.texts = texts

    async def predict(self, context, action):
        if (text := self.texts[int(action.target) - 1]) is None:
            raise Unscored("model", "busy")
        return Prediction(text)


@pytest.fixture(scope="module")
def measured(tmp_path_factory):
    folder = tmp_path_factory.mktemp("truth")
    stored(folder / "S", *(path("Look", HOME, f"click('{at}')", end) for at, end in enumerate(ENDS, 1)))
    models = {
        "mixed": Says('It shows "Two items".', 'Opens "Cart". It may show "Help", "A", "B", "C".', None),
        "vague": Says(*["Something happens."] * 3),
        "down": Says(None, None, None),
    }
    return bench_match(
        folder / "S", models, judges=["lexical"], split="all", report=folder / "r.html"
    ), folder


@pytest.mark.parametrize(
    ("model", "shares", "hedged"),
    [
        ("mixed", [1 / 3, 1 / 3, 1 / 4, 1 / 3], 4),
        ("vague", [0, 0, None, 1], 0),
        ("down", [None] * 4, 0),
        ("echo", [0, 0, None, 1], 0),
        ("true change", [0, 1, None, 0], 0),
    ],
)
def test_each_action_counts_once_and_saying_nothing_is_undecided(measured, model, shares, hedged):
    result, score = measured[0], measured[0].truth[model]
    estimates = score.false_plain, score.true_and_new, score.hedged_held, score.undecided
    assert ([each and each.value for each in estimates], score.hedged_claims) == (shares, hedged)
    assert (result.questions, result.truth["chance"].undecided.count) == (6, 3)


def test_the_terminal_and_the_report_show_the_figures(measured, capsys):
    result, folder = measured
    print_match(result, brief=True)
    rows = map(str.split, capsys.readouterr().out.splitlines())
    assert ["mixed", "33.3", "33.3", "4", "25.0", "33.3"] in rows
    assert "<td>4</td><td>25.0</td>" in (folder / "r.html").read_text(encoding="utf-8")
