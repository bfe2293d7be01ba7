"""An improvement's cycles as tables, in a terminal."""

from foreclick.core.text import legible
from foreclick.metrics.cycles import Cycle, ImproveReport, Performance
from foreclick.reports.tables import EFFORT_COLUMNS, Cell, Table, TableRow, effort_cells, percent
from foreclick.reports.terminal import plain_console, print_table

_SHOWING = ["success", "over imitation", "finished", "restarted", "steps", "unscored"]


def print_cycles(report: ImproveReport) -> None:
    console = plain_console()
    console.print("In percent. Brackets hold 95% intervals over templates.")
    for table in _tables(report):
        print_table(console, table)
    for line in (
        *report.notes,
        f"The agent is {report.agent}. It explored for {report.exploration_steps:,} steps.",
    ):
        console.print(legible(line))


def _tables(report: ImproveReport) -> list[Table]:
    cycles, first = report.cycles, next(iter(report.cycles[0].test))
    tables = []
    for split in cycles[0].test:
        rows = [_row(_label(each), each.test[split]) for each in cycles if split in each.test]
        rows += [_row("control: no feedback", report.control)] if report.control and split == first else []
        tables.append(Table(legible(f"Test: {split}"), _SHOWING, rows))
    for group in cycles[-1].sites if len(cycles[-1].sites) > 1 else ():
        rows = [_row(_label(each), each.sites[group]) for each in cycles if group in each.sites]
        tables.append(Table(f"Sites: {group}", _SHOWING, rows))
    columns = ["tasks", "episodes", "steps", "F@1", "S@1", "S@K", "trained on", "validation"]
    judged = [
        TableRow(
            _label(e), [Cell(f"{e.judge.episodes:,}"), _percent(e.judge.precision), _percent(e.judge.recall)]
        )
        for e in cycles
        if e.judge
    ]
    costs = [
        TableRow(_label(each), effort_cells(effort)) for each in cycles if (effort := each.test[first].effort)
    ]
    return [
        *tables,
        Table("Sampling and training", columns, [TableRow(_label(each), _sampling(each)) for each in cycles]),
        Table("The judge, against exact checks", ["episodes", "precision", "recall"], judged),
        Table("Cost of a test episode", EFFORT_COLUMNS, costs),
    ]


def _label(cycle: Cycle) -> str:
    return f"cycle {cycle.number}{'' if cycle.is_kept else ' (not kept)'}" if cycle.number else "imitation"


def _row(label: str, shown: Performance) -> TableRow:
    length = Cell("-" if shown.steps_to_succeed is None else f"{shown.steps_to_succeed:.1f}")
    shares = _percent(shown.finish_rate), _percent(shown.restarts)
    return TableRow(
        label,
        [percent(shown.success), percent(shown.lead, sign="+"), *shares, length, Cell(f"{shown.unscored:,}")],
    )


def _sampling(cycle: Cycle) -> list[Cell]:
    own = cycle.sampled
    within: list[float | None] = [*own.success_within] or [None]
    counts = (Cell(f"{each:,}") for each in (own.tasks, own.episodes, own.steps))
    shares = map(_percent, (own.finished_at_first, within[0], within[-1]))
    return [*counts, *shares, Cell(f"{cycle.trained_on:,}"), _percent(cycle.validation)]


def _percent(share: float | None) -> Cell:
    return Cell("-" if share is None else f"{100 * share:.1f}")
