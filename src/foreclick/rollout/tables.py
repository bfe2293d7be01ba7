"""The figures on revisions, and on how an agent went about a task, as tables."""

from foreclick.reports.intervals import Estimate
from foreclick.reports.tables import Cell, Table, TableRow, number, percent
from foreclick.rollout.process_metrics import ProcessReport
from foreclick.rollout.report import RunReport
from foreclick.rollout.revision_metrics import RevisionReport


def further_tables(report: RunReport) -> list[Table]:
    revisions = _revision_tables(report.revisions) if report.revisions else []
    return revisions + (_process_tables(report.process) if report.process else [])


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
