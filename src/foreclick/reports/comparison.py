"""A comparison of agents, in a terminal."""

from foreclick.core.text import legible
from foreclick.metrics.comparison import Comparison
from foreclick.reports.tables import EFFORT_COLUMNS, Cell, Row, Table, effort_cells, percent
from foreclick.reports.terminal import plain_console, print_table


def print_comparison(result: Comparison) -> None:
    console = plain_console()
    console.print(f"Tasks: {result.tasks:,}. Percent, with 95% intervals over templates.")
    agents = {legible(label): each for label, each in result.agents.items()}
    success = [Row(label, [percent(e.success), Cell(f"{e.unscored:,}")]) for label, e in agents.items()]
    print_table(console, Table("Success", ["percent", "unscored"], success))
    leads = [
        Row(
            legible(f"{each.agent} over {each.over}"),
            [percent(each.lead, sign="+"), *(Cell(f"{len(ids):,}") for ids in (each.won, each.lost))],
        )
        for each in result.differences
    ]
    print_table(console, Table("Lead on the same tasks", ["points", "won", "lost"], leads))
    efforts = [Row(label, effort_cells(each.effort)) for label, each in agents.items() if each.effort]
    print_table(console, Table("Cost of an episode", EFFORT_COLUMNS, efforts))
    for label, each in agents.items():
        for reason, count in each.unscored_reasons.items():
            console.print(f"{label} was unscored {count:,} times. {legible(reason)}")
