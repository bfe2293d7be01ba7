"""Tables as rows of text, and drawing one in a terminal. Every string is drawn as it is, never as markup."""

from collections.abc import Iterator
from dataclasses import dataclass

from rich import box
from rich.console import Console
from rich.table import Table as RichTable
from rich.text import Text

from foreclick.reports.intervals import Estimate

_LEAST_LABEL, _MOST_LABEL = 11, 16  # The room kept for labels, which wrap or fold.
_GAP = 2

_Column = list[Text]  # Its heading, then its cells.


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


def percent(estimate: Estimate | None, digits: int = 1, sign: str = "") -> Cell:
    """Show a fraction in percent, with its interval."""
    return number(estimate, digits, sign, times=100)


def number(estimate: Estimate | None, digits: int, sign: str = "", times: int = 1) -> Cell:
    """Show an estimate. An interval of no width is left out: it means only that no answer differed."""
    if estimate is None:
        return Cell("-")
    value, low, high = (
        "" if each is None else f"{times * each:{sign}.{digits}f}"
        for each in (estimate.value, estimate.low, estimate.high)
    )
    return Cell(value, f"{low} to {high}" if low != high else "")


def plain_console() -> Console:
    """Return a console that reads no markup in what it prints."""
    return Console(markup=False, highlight=False, emoji=False)


def print_table(console: Console, table: Table, stacked: bool = False) -> None:
    """Draw a table. `stacked` puts intervals under values. Columns that do not fit go into a further one."""
    if not table.rows:
        return
    labels = [Text(row.label, "" if row.is_control else "bold") for row in table.rows]
    columns = [
        [Text(heading), *(_cell(row.cells[at], stacked) for row in table.rows)]
        for at, heading in enumerate(table.columns)
    ]
    longest_word = max(console.measure(label).minimum for label in labels)
    room = console.width - min(max(longest_word, _LEAST_LABEL), _MOST_LABEL)
    for shown in _side_by_side(console, columns, room):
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
