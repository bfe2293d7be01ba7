"""A ranking result as tables, and in a terminal."""

from collections.abc import Iterator

from foreclick.core.text import legible
from foreclick.evaluation.ranking.metrics import CONTROLS, Accuracy, RankResult
from foreclick.evaluation.tables import breakdown, label_of, notes
from foreclick.reports.tables import Cell, Table, TableRow, percent, plain_console, print_table

_MEASURES = ["pairwise", "best-of-N"]


def print_rank(result: RankResult) -> None:
    console = plain_console()
    console.print(summary(result))
    print_table(console, overall(result))
    for table in by_source(result):
        print_table(console, table, stacked=True)
    print_table(console, leads(result))
    console.print("", *caveats(result), *notes(result), sep="\n")


def summary(result: RankResult) -> str:
    part = "all goals" if result.part == "all" else f"{result.part} part, seed {result.seed}"
    ranker = legible(result.ranker) if result.ranker else "the small one, fitted and tuned alike for each row"
    averaged = ", averaged over sources" if result.averages_sources and len(result.sources) > 1 else ""
    return (
        f"{result.preferences:,} preferences from {result.goals:,} goals ({part}).\nRanker: {ranker}.\n"
        f"Percent{averaged}, with 95% intervals over goals."
    )


def controls(result: RankResult) -> list[str]:
    return [*CONTROLS, *result.shuffled.values()]


def overall(result: RankResult) -> Table:
    rows = [
        TableRow(
            label_of(label), [*_cells(score.overall), Cell(f"{score.unscored:,}")], label in controls(result)
        )
        for label, score in result.scores.items()
    ]
    return Table("Ranking accuracy", [*_MEASURES, "unanswered"], rows)


def by_source(result: RankResult) -> Iterator[Table]:
    measures = {"pairwise": "Pairwise by source", "best_of_n": "Best-of-N by source"}
    for measure, title in measures.items() if len(result.sources) > 1 else ():
        by_model = {
            label: {source: getattr(each, measure) for source, each in score.by_source.items()}
            for label, score in result.scores.items()
        }
        yield breakdown(title, result.sources, by_model, "preferences", controls(result))


def leads(result: RankResult) -> Table:
    rows = [
        TableRow(
            f"{label_of(lead.model)} over {label_of(lead.over)}", _cells(lead.by, "+"), lead.model in CONTROLS
        )
        for lead in result.leads
    ]
    return Table("Paired differences, in points", _MEASURES, rows)


def _cells(accuracy: Accuracy, sign: str = "") -> list[Cell]:
    return [percent(accuracy.pairwise, sign=sign), percent(accuracy.best_of_n, sign=sign)]


def caveats(result: RankResult) -> Iterator[str]:
    for label, score in result.scores.items():
        if score.unscored and (scored := score.overall.best_of_n) and scored.count == result.preferences:
            yield f"{label_of(label)} has {score.unscored:,} unanswered preferences, which count as lost."
    if result.ties_are_guesses:
        yield "A tie earns what a guess among the tied actions would."
    if result.shuffled:
        yield "In a shuffled row, each action carries the prediction for another action."
    if unverified := result.preferences - result.verified:
        yield f"{unverified:,} preferences are unverified: nothing shows that their rejected actions fail."
    for label in result.refitted:
        yield f"{legible(label)} was refitted on this store, and predicted only goals that it had not seen."
    if result.left_out:
        yield f"{result.left_out:,} preferences are left out, because the ranker was trained on their goals."
    if result.tuning and result.part == "validation":
        yield "Each row was tuned on these same goals, so its figures are a little high."
