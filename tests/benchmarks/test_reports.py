import re
from dataclasses import replace
from html.parser import HTMLParser

import pytest
from support.site import sample_trajectories, write_lines

from foreclick import Prediction, Split, bench_match, import_jsonl
from foreclick.metrics.intervals import Estimate
from foreclick.reports.terminal import print_match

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
