"""Tables in a terminal. Every string is drawn as it is, never read as markup."""

from collections.abc import Iterator

from rich import box
from rich.console import Console
from rich.table import Table as RichTable
from rich.text import Text

from foreclick.core.text import clip, legible
from foreclick.evaluation.matching.metrics import TRUE_CHANGE
from foreclick.reports import tables
from foreclick.reports.tables import Cell, Table, TableRow
from foreclick.rollout.report import RunReport
from foreclick.rollout.tables import further_tables
from foreclick.safety.consent import listed

_LEAST_LABEL, _MOST_LABEL = len(TRUE_CHANGE), 16  # The room kept for labels, which wrap or fold.
_GAP = 2
_REASONS_SHOWN, _REASON_CHARS = 5, 200

_Column = list[Text]  # Its heading, then its cells.


def plain_console() -> Console:
    return Console(markup=False, highlight=False, emoji=False)


def print_run(report: RunReport) -> None:
    """Print one agent's report, or one after another where it has several."""
    console = plain_console()
    for number, (name, own) in enumerate(report.policies.items()):
        console.print("\n" * bool(number) + f"Policy: {legible(name)}")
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
    for table in (*tables.success_tables(report), *further_tables(report)):
        print_table(console, table)
    if report.effort and report.effort.seconds:
        row = TableRow("mean", tables.effort_cells(report.effort))
        print_table(console, Table("Cost of an episode", tables.EFFORT_COLUMNS, [row]))
    failures = [f"{each.task} failed{whose}. {each.reason}" for each in report.failures]
    unscored = [f"Unscored {count:,} times. {reason}" for reason, count in report.unscored_reasons.items()]
    sent = [f"{task} sent {listed(writes)} to a live site." for task, writes in report.writes.items()]
    for reasons in filter(None, (failures, unscored, sent)):
        shown = [clip(legible(reason), _REASON_CHARS) for reason in reasons[:_REASONS_SHOWN]]
        console.print("", *shown, *["--json lists the rest."] * (len(reasons) > len(shown)), sep="\n")


def print_table(console: Console, table: Table, stacked: bool = False) -> None:
    """`stacked` puts each interval under its value. Columns that do not fit go into a further table."""
    if not table.rows:
        return
    labels = [Text(row.label, "" if row.is_control else "bold") for row in table.rows]
    columns = [
        [Text(heading), *(_cell(row.cells[at], stacked) for row in table.rows)]
        for at, heading in enumerate(table.columns)
    ]
    longest_word = max(console.measure(label).minimum for label in labels)
    for shown in _side_by_side(
        console, columns, console.width - min(max(longest_word, _LEAST_LABEL), _MOST_LABEL)
    ):
        drawn = RichTable(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
        drawn.add_column(overflow="fold")
        for heading, *cells in shown:
            intervals_follow = any(cell.plain.endswith(")") for cell in cells)
            drawn.add_column(heading, justify="left" if intervals_follow else "right", no_wrap=True)
        for row in zip(labels, *(column[1:] for column in shown), strict=True):
            drawn.add_row(*row)
        console.print(Text(f"\n{table.title}", "italic" if stacked else "bold"), drawn)


def _side_by_side(console: Console, columns: list[_Column], room: int) -> Iterator[list[_Column]]:
    group: list[_Column] = []
    used = 0
    for column in columns:
        width = _GAP + max(console.measure(text).maximum for text in column)
        if group and used + width > room:
            yield group
            group, used = [], 0
        group.append(column)
        used += width
    yield group


def _cell(cell: Cell, stacked: bool) -> Text:
    if not cell.interval:
        return Text(cell.text)
    interval = "\n" + cell.interval.replace(" to ", "-") if stacked else f" ({cell.interval})"
    return Text.assemble(cell.text, (interval, "dim"))
