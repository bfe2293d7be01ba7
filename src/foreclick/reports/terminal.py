"""Tables in a terminal. Every string is drawn as it is, never read as markup."""

from rich import box
from rich.console import Console
from rich.table import Table as RichTable
from rich.text import Text

from foreclick.metrics.results import MatchResult
from foreclick.reports import tables
from foreclick.reports.tables import Cell, Table

_GROUPS_SIDE_BY_SIDE = 6


def print_match(result: MatchResult) -> None:
    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = 200  # A file or a pipe has no edge to wrap at.
    console.print(f"{tables.summary(result)}\nPercent, with 95% intervals over decision points.")
    for judge in result.scores:
        _print(console, tables.overall_table(result, judge))
        _print(console, tables.site_table(result, judge), stacked=True)
        _print(console, tables.kind_table(result, judge), stacked=True)
        _print(console, tables.lead_table(result, judge))
    _print(console, tables.agreement_table(result))
    for note in tables.notes(result):
        console.print(note)


def _print(console: Console, table: Table, stacked: bool = False) -> None:
    """`stacked` puts each interval under its value, so that a wide table fits 80 columns."""
    for start in range(0, len(table.columns) if table.rows else 0, _GROUPS_SIDE_BY_SIDE):
        shown = slice(start, start + _GROUPS_SIDE_BY_SIDE)
        drawn = RichTable(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
        drawn.add_column(overflow="fold")
        for column in table.columns[shown]:
            drawn.add_column(Text(column), justify="right", overflow="fold")
        for row in table.rows:
            label = Text(row.label, "" if row.is_control else "bold")
            drawn.add_row(label, *(_cell(cell, stacked) for cell in row.cells[shown]))
        console.print(Text(f"\n{table.title}", "italic" if stacked else "bold"), drawn)


def _cell(cell: Cell, stacked: bool) -> Text:
    if not cell.interval:
        return Text(cell.text)
    interval = "\n" + cell.interval.replace(" to ", "-") if stacked else f" ({cell.interval})"
    return Text.assemble(cell.text, (interval, "dim"))
