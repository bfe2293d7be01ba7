"""A comparison of agents as tables, and in a terminal."""

from foreclick.core.text import legible
from foreclick.metrics.comparison import Comparison
from foreclick.reports.tables import EFFORT_COLUMNS, Cell, Table, TableRow, effort_cells, number, percent
from foreclick.reports.terminal import plain_console, print_table

_MOST_LEADS = 6  # Beyond that, only those over the first agent are shown.


def print_comparison(result: Comparison) -> None:
    console = plain_console()
    console.print(f"Tasks: {result.tasks:,}. Brackets hold 95% intervals over templates.")
    if result.grader:
        console.print(f"Grader: {legible(result.grader)}.")
    for table in comparison_tables(result):
        print_table(console, table)
    for label, each in result.agents.items():
        for reason, count in each.unscored_reasons.items():
            console.print(legible(f"{label} was unscored {count:,} times. {reason}"))


def comparison_tables(result: Comparison) -> list[Table]:
    agents = {legible(label): each for label, each in result.agents.items()}
    success = [TableRow(label, [percent(e.success), Cell(f"{e.unscored:,}")]) for label, e in agents.items()]
    first, differences = next(iter(result.agents)), result.differences
    differences = [each for each in differences if len(differences) <= _MOST_LEADS or each.over == first]
    over_first = {each.agent: each.score_lead for each in differences if each.over == first}
    scores = [
        TableRow(legible(label), [number(each.score, 3), number(over_first.get(label), 3, sign="+")])
        for label, each in result.agents.items()
        if each.score
    ]
    leads = [
        TableRow(
            legible(f"{each.agent} over {each.over}"),
            [percent(each.lead, sign="+"), *(Cell(f"{len(ids):,}") for ids in (each.won, each.lost))],
        )
        for each in differences
    ]
    efforts = [TableRow(label, effort_cells(each.effort)) for label, each in agents.items() if each.effort]
    return [
        Table("Score", ["share of constraints met", legible(f"over {first}")], scores),
        Table("Success", ["percent", "unscored"], success),
        Table("Lead on the same tasks", ["points", "won", "lost"], leads),
        Table("Cost of an episode", EFFORT_COLUMNS, efforts),
    ]
