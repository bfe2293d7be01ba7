"""A benchmark's result as rows of text, which the terminal and the HTML report both draw."""

from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass

from foreclick.core.text import legible
from foreclick.evaluation.matching.metrics import CONTROLS, NOT_LINKS, TRUE_CHANGE, MatchResult, Score
from foreclick.evaluation.ranking.metrics import RankResult
from foreclick.reports.intervals import Estimate
from foreclick.rollout.outcomes import Effort
from foreclick.rollout.report import RunReport

EFFORT_COLUMNS = ["steps", "tokens in", "tokens out", "dollars", "seconds deciding"]
_WIDEST_GAP_INTERVAL = 2  # Twice the distance from echo to the true change.


@dataclass(frozen=True)
class Cell:
    text: str
    interval: str = ""


@dataclass(frozen=True)
class TableRow:
    label: str
    cells: list[Cell]
    is_control: bool = False


@dataclass(frozen=True)
class Table:
    title: str
    columns: list[str]
    rows: list[TableRow]


def summary(result: MatchResult) -> str:
    asked = "questions, each with all of its state's outcomes," if result.all_outcomes else "questions"
    held = {
        "state": "held-out states",
        "page": "unseen pages",
        "site": "an unseen site",
        "all": "the whole store",
    }
    hidden = {"links": ", without link URLs", "all": ", without any URL"}.get(result.hidden_urls or "", "")
    return (
        f"{result.questions:,} {asked} from {result.decision_points:,} decision points: "
        f"{held[result.split.by]} ({result.part} part, seed {result.split.seed}){hidden}."
    )


def overall_table(result: MatchResult, judge: str) -> Table:
    scores = result.scores[judge].values()
    columns = {"accuracy": [percent(score.overall) for score in scores]}
    if any(map(gap_closed, scores)):
        columns["gap closed"] = [percent(gap_closed(score), digits=0) for score in scores]
    columns["tokens"] = [Cell("-" if score.tokens is None else f"{score.tokens:.0f}") for score in scores]
    columns["cut"] = [Cell(f"{score.cut:,}") for score in scores]
    missing = {"unanswered": [e.unanswered for e in scores], "left out": [e.left_out for e in scores]}
    columns |= {name: [Cell(f"{n:,}") for n in counts] for name, counts in missing.items() if any(counts)}
    rows = [_row(model, cells) for model, *cells in zip(result.scores[judge], *columns.values(), strict=True)]
    return Table(f"Matching accuracy, {legible(judge)} judge", list(columns), rows)


def gap_closed(score: Score) -> Estimate | None:
    """The gap closed, unless its interval is so wide that it says nothing."""
    gap = score.gap_closed
    if not gap or gap.low is None or gap.high is None or gap.high - gap.low > _WIDEST_GAP_INTERVAL:
        return None
    return gap


def missing_note(score: Score) -> str:
    """Count the questions on which a row has no verdict. It is empty if there are none."""
    counts = {"unanswered, counted as wrong": score.unanswered, "left out": score.left_out}
    if not score.overall:
        return "no score"
    return "; ".join(f"{count:,} {what}" for what, count in counts.items() if count)


def site_table(result: MatchResult, judge: str) -> Table:
    by_model = {model: score.by_site for model, score in result.scores[judge].items()}
    return breakdown("By site", result.sites, by_model)


def kind_table(result: MatchResult, judge: str) -> Table:
    counts = {**result.kinds, NOT_LINKS: result.questions - result.kinds["link"]}
    return breakdown(
        "By kind of outcome", counts, {model: score.by_kind for model, score in result.scores[judge].items()}
    )


def lead_table(result: MatchResult, judge: str) -> Table:
    rows = [
        TableRow(
            f"{lead.model} over {lead.over}",
            [percent(lead.overall, sign="+"), percent(lead.not_links, sign="+")],
        )
        for lead in result.leads
        if lead.judge == judge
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
    return Table(
        "Percent of questions on which two judges chose alike, ties apart",
        columns,
        [_row(*each) for each in by_model.items()],
    )


def breakdown(
    title: str,
    counts: Mapping[str, int],
    by_model: Mapping[str, Mapping[str, Estimate | None]],
    counted: str = "questions",
    controls: Sequence[str] = CONTROLS,
) -> Table:
    rows = [
        TableRow(label_of(model), [percent(estimates[group]) for group in counts], model in controls)
        for model, estimates in by_model.items()
    ]
    sizes = TableRow(counted, [Cell(f"{count:,}") for count in counts.values()], is_control=True)
    return Table(title, list(map(legible, counts)), [*rows, sizes])


def success_tables(report: RunReport) -> list[Table]:
    """A grouping that tells nothing apart is left out."""
    return [
        Table(
            f"Success by {name}",
            ["percent", "episodes"],
            [
                TableRow(legible(group), [percent(each), Cell(f"{each.count:,}")])
                for group, each in groups.items()
            ],
        )
        for name, groups in report.by.items()
        if name == "policy" or len(groups) > 1
    ]


def effort_cells(effort: Effort) -> list[Cell]:
    return [
        Cell(format(*each))
        for each in zip(astuple(effort), (".1f", ",.0f", ",.0f", ".4f", ".1f"), strict=True)
    ]


def notes(result: MatchResult | RankResult) -> list[str]:
    unscored = [f"Unscored {count:,} times: {legible(reason)}" for reason, count in result.unscored.items()]
    models = [
        legible(f"The {role} model is {each.model}{f' at {each.base_url}' if each.base_url else ''}.")
        for role, each in result.models.items()
    ]
    return (
        unscored
        + models
        + [
            f"The {role} model: {used.requests:,} requests, {used.cached:,} more from the cache, "
            f"{used.prompt_tokens:,} tokens in, {used.completion_tokens:,} out, ${used.dollars:,.2f}."
            for role, used in result.usage.items()
        ]
    )


def percent(estimate: Estimate | None, digits: int = 1, sign: str = "") -> Cell:
    return number(estimate, digits, sign, times=100)


def number(estimate: Estimate | None, digits: int, sign: str = "", times: int = 1) -> Cell:
    """An interval of no width is left out: it means that no answer differed, and not certainty."""
    if estimate is None:
        return Cell("-")
    value, low, high = (
        "" if each is None else f"{times * each:{sign}.{digits}f}"
        for each in (estimate.value, estimate.low, estimate.high)
    )
    return Cell(value, f"{low} to {high}" if low != high else "")


def label_of(model: str) -> str:
    return f"{model} (oracle)" if model == TRUE_CHANGE else legible(model)


def _row(model: str, cells: list[Cell]) -> TableRow:
    return TableRow(label_of(model), cells, model in CONTROLS)
