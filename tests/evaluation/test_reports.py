import re
from dataclasses import replace
from html.parser import HTMLParser

import pytest
from support.site import sample_trajectories, write_lines

from foreclick import Prediction, Split, bench_match, import_jsonl
from foreclick.evaluation.matching import explanations, tables
from foreclick.evaluation.matching.bench import write_match_report
from foreclick.evaluation.matching.metrics import Lead
from foreclick.evaluation.matching.tables import print_match
from foreclick.reports.intervals import Estimate

MARKUP = "<script>alert(1)</script><img src=x>[/bold]"
SITES = [
    "gitlab",
    "map",
    "reddit",
    "shopping",
    "shopping_admin",
    "wikipedia",
    "shop.example.com:8080",
]


class Page(HTMLParser):
    def __init__(self, source):
        super().__init__()
        self.source, self.tags, self.attributes, self.text = source, set(), set(), ""
        self.feed(source)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.attributes |= {name for name, _ in attributes}

    def handle_data(self, text):
        self.text += text


class Wrong:
    async def predict(self, context, action):
        sure = action.name == "fill"
        return Prediction(f"Common questions \x1b[2J\ud83d {MARKUP}", 0.99 if sure else 0.5)


@pytest.fixture(scope="module")
def benched(tmp_path_factory):
    """Markup in a site's name, its pages, a model's label and its predictions."""
    folder, walks = tmp_path_factory.mktemp("markup"), sample_trajectories(100)
    for walk in walks:
        walk["site"] = f"site {MARKUP}"
        for step in walk["steps"]:
            step["axtree"] = step["axtree"].replace("'Home'", f"'Home {MARKUP}'")
    import_jsonl(write_lines(folder / "walks.jsonl", walks), folder)
    models, report = {f"model {MARKUP}": Wrong()}, folder / "new" / "report.html"
    result = bench_match(folder, models, judges=["lexical"], split=Split("all"), report=report)
    return result, Page(report.read_text(encoding="utf-8"))


def test_markup_stays_text_in_the_report(benched):
    _, page = benched
    assert not {"script", "img"} & page.tags
    assert all(f"{source} {MARKUP}" in page.text for source in ("site", "model", "Home"))


def test_the_report_loads_nothing_else(benched):
    _, page = benched
    assert not {"src", "href", "srcset", "data", "action"} & page.attributes
    assert not re.search(r"url\(|@import", page.source)
    assert "default-src 'none'" in page.source


def test_the_report_has_charts_intervals_and_the_misses(benched):
    result, page = benched
    assert "svg" in page.tags
    echo = result.scores["lexical"]["echo"].overall
    assert f"{100 * echo.value:.1f} {100 * echo.low:.1f} to {100 * echo.high:.1f}" in page.text
    assert "50.0 to 50.0" not in page.text
    assert all(miss.true_change in page.text for miss in result.misses)


def test_the_worst_misses_are_a_models_most_confident_ones(benched):
    misses = benched[0].misses
    assert len(misses) == 12
    assert {miss.model for miss in misses} == {f"model {MARKUP}"}
    assert (misses[0].confidence, misses[0].kind) == (0.99, "in-page")
    assert sorted(misses, key=lambda miss: -miss.confidence) == misses
    assert all(miss.mistaken_for != miss.true_change for miss in misses)


def test_markup_stays_text_in_the_terminal(benched, capsys):
    print_match(benched[0])
    assert "[/bold]" in capsys.readouterr().out


@pytest.mark.parametrize("label", ["memory", "runs/december/smollm2-360m/warm-start/"])
def test_tables_fit_80_columns_with_every_figure_whole(store, memory, capsys, monkeypatch, label):
    monkeypatch.setenv("COLUMNS", "80")
    result, wide = bench_match(store, {label: memory}, judges=["lexical"]), Estimate(1, 0.123, 1, count=1234)
    scores = {
        model: replace(score, overall=wide, by_site=dict.fromkeys(SITES, wide))
        for model, score in result.scores["lexical"].items()
    }
    print_match(replace(result, sites=dict.fromkeys(SITES, 1234), scores={"lexical": scores}))
    shown = capsys.readouterr().out
    assert max(map(len, shown.splitlines())) <= 80
    assert set(SITES) <= set(shown.split())
    assert shown.count("100.0 (12.3 to 100.0)") == len(scores)
    assert shown.count("12.3-100.0") == len(scores) * len(SITES)
    assert "…" not in shown


@pytest.fixture(scope="module")
def trained(store, memory):
    return bench_match(store, memory, judges={"lexical": "lexical", "encoder": "lexical"})


def with_memory(result, **changes):
    scores = {
        judge: rows | {"memory": replace(rows["memory"], **changes)} for judge, rows in result.scores.items()
    }
    return replace(result, scores=scores)


AHEAD, LEVEL, BEHIND = (Estimate(value, value - 0.05, value + 0.05, 100) for value in (0.1, 0.02, -0.1))
CANNOT_TELL = "This run cannot tell whether memory beats echo"


@pytest.mark.parametrize(
    ("leads", "points", "unanswered", "expected"),
    [
        ((AHEAD, AHEAD), 20, 0, ["memory beat echo."]),
        ((AHEAD, AHEAD), 20, 10, ["memory beat echo."]),
        ((BEHIND, BEHIND), 20, 0, ["memory did worse than echo."]),
        ((BEHIND, BEHIND), 20, 10, [f"{CANNOT_TELL}."]),
        ((LEVEL, LEVEL), 20, 0, [f"{CANNOT_TELL}."]),
        ((AHEAD, AHEAD), 4, 0, [f"{CANNOT_TELL}."]),
        ((None, None), 20, 0, [f"{CANNOT_TELL}."]),
        (
            (LEVEL, AHEAD),
            20,
            0,
            ["memory beat echo under the encoder judge.", f"{CANNOT_TELL} under the lexical judge."],
        ),
    ],
)
def test_the_first_lines_give_the_finding(trained, tmp_path, capsys, leads, points, unanswered, expected):
    result = replace(
        with_memory(trained, unanswered=unanswered, unscored=unanswered),
        decision_points=points,
        leads=[
            Lead(judge, "memory", "echo", lead, None)
            for judge, lead in zip(trained.scores, leads, strict=True)
        ],
    )
    print_match(result, brief=True)
    assert explanations.findings(result) == capsys.readouterr().out.splitlines()[: len(expected)] == expected
    write_match_report(result, tmp_path / "report.html")
    body = Page((tmp_path / "report.html").read_text(encoding="utf-8").partition("</h1>")[2]).text
    assert body.strip().startswith(expected[0])


def test_the_terminal_and_the_report_explain_their_terms_and_work_one_question(trained, tmp_path, capsys):
    print_match(trained, just_trained=True)
    write_match_report(trained, tmp_path / "report.html", just_trained=True)
    report = Page((tmp_path / "report.html").read_text(encoding="utf-8").partition("</h1>")[2])
    terms = [*explanations.columns(trained), *explanations.kinds(trained), *explanations.rows(trained, True)]
    for shown in (" ".join(text.split()) for text in (capsys.readouterr().out, report.text)):
        assert all(term.meaning in shown for term in terms)
        assert "the world model that was just trained" in shown and not re.search(r"\bpairs?\b", shown)
        assert shown.index("decision point") == shown.index("decision point is a")
        assert shown.index("question") == shown.index("question is about")
        assert trained.worked_question.action in shown and trained.worked_question.outcome[:40] in shown


@pytest.mark.parametrize(
    ("gap", "is_shown"),
    [(Estimate(0.3, 0.1, 0.6, 99), True), (Estimate(0.3, -6, 0.88, 99), False), (None, False)],
)
def test_a_gap_closed_that_says_nothing_is_left_out_with_the_reason(trained, gap, is_shown):
    result = with_memory(trained, gap_closed=gap)
    assert ("gap closed" in tables.overall_table(result, "lexical").columns) is is_shown
    assert ("too close" in explanations.missing_gap(result, "lexical")) is not is_shown
