"""`bench match` in a terminal: the finding, how to read it, and the tables."""

from collections.abc import Sequence

from rich.console import Console
from rich.table import Table as RichTable
from rich.text import Text

from foreclick.core.text import clip
from foreclick.evaluation.matching import explanations
from foreclick.evaluation.matching.explanations import Definition
from foreclick.evaluation.matching.metrics import MatchResult
from foreclick.reports import tables
from foreclick.reports.terminal import plain_console, print_table

_MEANING_CHARS = 200


def print_match(result: MatchResult, brief: bool = False, just_trained: bool = False) -> None:
    """Print a result. `brief` keeps one table for each judge."""
    console = plain_console()
    console.print(*explanations.findings(result), sep="\n", style="bold", soft_wrap=True)
    _print_terms(console, explanations.rows(result, just_trained))
    console.print(f"\n{explanations.method(result)}\n\n{tables.summary(result)}")
    console.print(explanations.sample(result), *explanations.evidence(result), sep="\n")
    if example := explanations.example(result):
        console.print("\nOne question, as an example", style="bold")
        _print_terms(console, example)
    for number, judge in enumerate(result.scores):
        print_table(console, tables.overall_table(result, judge))
        console.print(f"{explanations.judge(judge)} {explanations.missing_gap(result, judge)}".strip())
        if number == 0:
            _print_terms(console, explanations.columns(result))
        if not brief:
            print_table(console, tables.site_table(result, judge), stacked=True)
            print_table(console, tables.kind_table(result, judge), stacked=True)
            if number == 0:
                _print_terms(console, explanations.kinds(result))
            print_table(console, tables.lead_table(result, judge))
    if not brief:
        print_table(console, tables.agreement_table(result))
    for note in tables.notes(result):
        console.print(note)


def _print_terms(console: Console, terms: Sequence[Definition]) -> None:
    grid = RichTable.grid(padding=(0, 0, 0, 2), pad_edge=True)
    grid.add_column(max_width=18, overflow="fold")
    grid.add_column(overflow="fold")
    for name, meaning in terms:
        grid.add_row(Text(name), Text(clip(meaning, _MEANING_CHARS)))
    console.print(grid)
