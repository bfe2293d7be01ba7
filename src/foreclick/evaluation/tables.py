"""What the tables of `bench match` and `bench rank` have in common."""

from collections.abc import Mapping, Sequence

from foreclick.core.text import legible
from foreclick.evaluation.matching.metrics import CONTROLS, TRUE_CHANGE, MatchResult
from foreclick.evaluation.ranking.metrics import RankResult
from foreclick.reports.intervals import Estimate
from foreclick.reports.tables import Cell, Table, TableRow, percent


def breakdown(
    title: str,
    counts: Mapping[str, int],
    by_model: Mapping[str, Mapping[str, Estimate | None]],
    counted: str = "questions",
    controls: Sequence[str] = CONTROLS,
) -> Table:
    """Make a table with a row for each model and a column for each group, above the groups' sizes."""
    rows = [
        TableRow(label_of(model), [percent(estimates[group]) for group in counts], model in controls)
        for model, estimates in by_model.items()
    ]
    sizes = TableRow(counted, [Cell(f"{count:,}") for count in counts.values()], is_control=True)
    return Table(title, list(map(legible, counts)), [*rows, sizes])


def notes(result: MatchResult | RankResult) -> list[str]:
    """Say what could not be scored, and which language models were used at what cost."""
    unscored = [f"Unscored {count:,} times: {legible(reason)}" for reason, count in result.unscored.items()]
    models = [
        legible(f"The {role} model is {each.model}{f' at {each.base_url}' if each.base_url else ''}.")
        for role, each in result.models.items()
    ]
    costs = [
        f"The {role} model: {used.requests:,} requests, {used.cached:,} more from the cache, "
        f"{used.prompt_tokens:,} tokens in, {used.completion_tokens:,} out, ${used.dollars:,.2f}."
        for role, used in result.usage.items()
    ]
    return unscored + models + costs


def label_of(model: str) -> str:
    return f"{model} (oracle)" if model == TRUE_CHANGE else legible(model)
