"""A run's report as tables, and in a terminal: success, cost, revisions and how the agent went about it."""

from dataclasses import astuple

from rich.console import Console

from foreclick.core.text import clip, legible
from foreclick.reports.intervals import Estimate
from foreclick.reports.tables import Cell, Table, TableRow, number, percent, plain_console, print_table
from foreclick.rollout.outcomes import Effort
from foreclick.rollout.process_metrics import ProcessReport
from foreclick.rollout.report import RunReport
from foreclick.rollout.revision_metrics import RevisionReport
from foreclick.safety.consent import list_writes

EFFORT_COLUMNS = ["steps", "tokens in", "tokens out", "dollars", "seconds deciding", "steps in forks"]
_REASONS_SHOWN, _REASON_CHARS = 5, 200


def print_run(report: RunReport) -> None:
    """Print one agent's report, or one after another where it has several."""
    console = plain_console()
    for at, (name, own) in enumerate(report.policies.items()):
        console.print("\n" * bool(at) + f"Policy: {legible(name)}")
        _print_one(console, own, f" for {name}")
    if not report.policies:
        _print_one(console, report)


def _print_one(console: Console, report: RunReport, whose: str = "") -> None:
    failed, not_run = len(report.failures), f" Not run: {report.not_run:,}." * bool(report.not_run)
    console.print(
        f"Episodes: {report.tasks:,}. Passed: {report.tasks - report.unscored - failed:,}. "
        f"Failed: {failed:,}. Unscored: {report.unscored:,}.{not_run}\nIntervals are 95%, over templates."
    )
    if report.grader:
        console.print(f"Grader: {legible(report.grader)}.")
    for table in (*_success_tables(report), *further_tables(report)):
        print_table(console, table)
    if report.effort and report.effort.seconds:
        row = TableRow("mean", effort_cells(report.effort))
        print_table(console, Table("Cost of an episode", EFFORT_COLUMNS, [row]))
    failures = [f"{each.task} failed{whose}. {each.reason}" for each in report.failures]
    unscored = [f"Unscored {count:,} times. {reason}" for reason, count in report.unscored_reasons.items()]
    sent = [f"{task} sent {list_writes(writes)} to a live site." for task, writes in report.writes.items()]
    for reasons in filter(None, (failures, unscored, sent)):
        shown = [clip(legible(reason), _REASON_CHARS) for reason in reasons[:_REASONS_SHOWN]]
        console.print("", *shown, *["--json lists the rest."] * (len(reasons) > len(shown)), sep="\n")


def further_tables(report: RunReport) -> list[Table]:
    """Return the tables on revisions and on the agent's process, where the report has such figures."""
    revisions = _revision_tables(report.revisions) if report.revisions else []
    return revisions + (_process_tables(report.process) if report.process else [])


def effort_cells(effort: Effort) -> list[Cell]:
    """Return one cell for each of `EFFORT_COLUMNS`."""
    return [
        Cell(format(*each))
        for each in zip(astuple(effort), (".1f", ",.0f", ",.0f", ".4f", ".1f", ".1f"), strict=True)
    ]


def _success_tables(report: RunReport) -> list[Table]:
    """Return success by each grouping. One that tells nothing apart is left out."""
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


def _revision_tables(report: RevisionReport) -> list[Table]:
    def share(estimate: Estimate | None) -> Cell:
        return number(estimate, 3)

    figures = {
        "Score": share(report.score),
        **{f"Score, {kind.replace('_', ' ')}": share(each) for kind, each in report.score_by_type.items()},
        "Success, percent": percent(report.success),
        "First failed revision (MFFR)": number(report.mffr, 2),
        "Timely response (WRA), percent": percent(report.wra),
        "Met after a timely response": share(report.satisfaction.get("timely")),
        "Met without one": share(report.satisfaction.get("without")),
        "Cost efficiency (CE), steps": share(report.ce_steps),
        "Cost efficiency (CE), tokens": share(report.ce_tokens),
        "Steps": number(report.steps, 1),
        "Revisions forced by an answer": Cell(f"{report.forced:,}"),
        "Revisions that never fired": Cell(f"{report.unfired:,}"),
        "Conditions not addressed": Cell(f"{report.unaddressed:,}"),
    }
    if pairs := report.over_static:
        figures |= {
            "Score over the static twin": number(pairs.score, 3, sign="+"),
            "Steps over the static twin": number(pairs.steps, 1, sign="+"),
            "Better, worse, unchanged": Cell(f"{pairs.better:,}, {pairs.worse:,}, {pairs.unchanged:,}"),
        }
    by_round = (report.css_by_round, report.wra_by_round, report.timing_by_round)
    rounds = [
        TableRow(
            f"update {at}" if int(at) else "first instruction", [percent(each.get(at)) for each in by_round]
        )
        for at in sorted(set().union(*by_round), key=int)
    ]
    reaching = TableRow("percent", [Cell(f"{100 * each:.0f}") for each in report.share_reaching.values()])
    return [
        Table(
            "Tasks with revisions",
            [f"of {report.tasks:,}"],
            [TableRow(k, [cell]) for k, cell in figures.items()],
        ),
        Table("By round, in percent", ["met (CSS)", "timely (WRA)", "came this far in"], rounds),
        Table("Tasks with at least this score", list(report.share_reaching), [reaching]),
    ]


def _process_tables(report: ProcessReport) -> list[Table]:
    groups = {"all": report.overall, **report.by["skill"], **report.by["difficulty"]}
    rows = [
        TableRow(label, [percent(each.reach), percent(each.accuracy), number(each.delay, 1)])
        for label, each in groups.items()
    ]
    return [
        Table("Finding, and using it", ["percent reached", "accuracy once reached", "delay in steps"], rows)
    ]
