"""A matching result as tables, and in a terminal with its finding and how to read it."""

from collections.abc import Sequence

from rich.console import Console
from rich.table import Table as RichTable
from rich.text import Text

from foreclick.core.text import clip, legible
from foreclick.evaluation.matching import explanations
from foreclick.evaluation.matching.explanations import Definition
from foreclick.evaluation.matching.metrics import CONTROLS, NOT_LINKS, MatchResult, Score
from foreclick.evaluation.matching.truth import TruthScore
from foreclick.evaluation.tables import breakdown, label_of, notes
from foreclick.reports.tables import Cell, Table, TableRow, percent, plain_console, print_table

_MEANING_CHARS = 200


def print_match(result: MatchResult, brief: bool = False, just_trained: bool = False) -> None:
    """Print a result. `brief` keeps one table for each judge, and that of truth."""
    console = plain_console()
    console.print(*explanations.findings(result), sep="\n", style="bold", soft_wrap=True)
    _print_terms(console, explanations.rows(result, just_trained))
    console.print(f"\n{explanations.method(result)}\n\n{explanations.summary(result)}")
    console.print(explanations.sample(result), *explanations.evidence(result), sep="\n")
    if example := explanations.example(result):
        console.print("\nOne question, as an example", style="bold")
        _print_terms(console, example)
    for number, judge in enumerate(result.scores):
        print_table(console, overall_table(result, judge))
        console.print(f"{explanations.judge(judge)} {explanations.missing_gap(result, judge)}".strip())
        if number == 0:
            _print_terms(console, explanations.columns(result))
        if not brief:
            print_table(console, site_table(result, judge), stacked=True)
            print_table(console, kind_table(result, judge), stacked=True)
            if number == 0:
                _print_terms(console, explanations.kinds(result))
            print_table(console, lead_table(result, judge))
    if not brief:
        print_table(console, agreement_table(result))
    if result.truth:
        print_table(console, truth_table(result), stacked=True)
        console.print(explanations.truth_method(result))
        _print_terms(console, explanations.TRUTH_COLUMNS)
    for note in notes(result):
        console.print(note)


def overall_table(result: MatchResult, judge: str) -> Table:
    scores = result.scores[judge].values()
    columns = {"accuracy": [percent(score.overall) for score in scores]}
    if any(score.shown_gap for score in scores):
        columns["gap closed"] = [percent(score.shown_gap, digits=0) for score in scores]
    columns["tokens"] = [Cell("-" if score.tokens is None else f"{score.tokens:.0f}") for score in scores]
    columns["cut"] = [Cell(f"{score.cut:,}") for score in scores]
    missing = {"unanswered": [e.unanswered for e in scores], "left out": [e.left_out for e in scores]}
    columns |= {name: [Cell(f"{n:,}") for n in counts] for name, counts in missing.items() if any(counts)}
    rows = [_row(model, cells) for model, *cells in zip(result.scores[judge], *columns.values(), strict=True)]
    return Table(f"Matching accuracy, {legible(judge)} judge", list(columns), rows)


def site_table(result: MatchResult, judge: str) -> Table:
    by_model = {model: score.by_site for model, score in result.scores[judge].items()}
    return breakdown("By site", result.sites, by_model)


def kind_table(result: MatchResult, judge: str) -> Table:
    counts = {**result.kinds, NOT_LINKS: result.questions - result.kinds["link"]}
    by_model = {model: score.by_kind for model, score in result.scores[judge].items()}
    return breakdown("By kind of outcome", counts, by_model)


def lead_table(result: MatchResult, judge: str) -> Table:
    rows = [
        TableRow(f"{e.model} over {e.over}", [percent(e.overall, sign="+"), percent(e.not_links, sign="+")])
        for e in result.leads
        if e.judge == judge
    ]
    return Table("Lead: one row's accuracy minus another's", ["overall", NOT_LINKS], rows)


def confidence_table(result: MatchResult, judge: str) -> Table:
    rows = [
        TableRow(f"{model}, {band}", [percent(estimate), Cell(f"{estimate.count:,}")])
        for model, score in result.scores[judge].items()
        for band, estimate in score.by_confidence.items()
    ]
    return Table("By the model's own confidence", ["accuracy", "questions"], rows)


def agreement_table(result: MatchResult) -> Table:
    by_model: dict[str, list[Cell]] = {}
    for agreement in result.agreements:
        by_model.setdefault(agreement.model, []).append(percent(agreement.share))
    columns = list(dict.fromkeys(" and ".join(agreement.judges) for agreement in result.agreements))
    rows = [_row(model, cells) for model, cells in by_model.items()]
    return Table("Percent of questions on which two judges chose alike, ties apart", columns, rows)


def truth_table(result: MatchResult) -> Table:
    def cells(score: TruthScore) -> list[Cell]:
        plain = percent(score.false_plain), percent(score.true_and_new)
        return [
            *plain,
            Cell(f"{score.hedged_claims:,}"),
            percent(score.hedged_held),
            percent(score.undecided),
        ]

    rows = [_row(model, cells(score)) for model, score in result.truth.items()]
    return Table("Truth of the predictions", [each.name for each in explanations.TRUTH_COLUMNS], rows)


def missing_note(score: Score) -> str:
    """Count the questions on which a row has no verdict. It is empty if there are none."""
    counts = {"unanswered, counted as wrong": score.unanswered, "left out": score.left_out}
    if not score.overall:
        return "no score"
    return "; ".join(f"{count:,} {what}" for what, count in counts.items() if count)


def _row(model: str, cells: list[Cell]) -> TableRow:
    return TableRow(label_of(model), cells, model in CONTROLS)


def _print_terms(console: Console, terms: Sequence[Definition]) -> None:
    grid = RichTable.grid(padding=(0, 0, 0, 2), pad_edge=True)
    grid.add_column(max_width=18, overflow="fold")
    grid.add_column(overflow="fold")
    for name, meaning in terms:
        grid.add_row(Text(name), Text(clip(meaning, _MEANING_CHARS)))
    console.print(grid)
