"""Which rows a step changed, and to what. Two saves may touch one table, and differ only in a cell."""

import re
from collections import defaultdict
from collections.abc import Iterator

from foreclick.core.checks import Cell
from foreclick.core.data_changes import VERBS, Changes
from foreclick.core.tasks import Change
from foreclick.core.text import clip, legible

_NAMING = ("title", "name", "summary", "subject", "code", "number", "username", "email", "description")
_A_TIME = re.compile(r"\d{4}-\d\d-\d\d[ T]\d\d:\d\d.*|1\d{9}(?:\d{3}|\d{6})?")
_SECRET = re.compile(r"pass|token|secret|key|hash|salt|session", re.IGNORECASE)
_MOST_ROWS, _MOST_CELLS, _CELL_CHARS, _MOST_CHARS = 4, 6, 40, 700


def describe_rows(changes: Changes | None) -> str:
    """Name some rows, as in "updates order '1002' (status: 'New' to 'Paid')". It is empty if none can be."""
    groups = defaultdict(list)
    for change in changes or ():
        if change.table and (said := _describe_row(change)):
            groups[f"{VERBS[change.kind]} {_shown(change.table)}"].append(said)
    clauses, room = [], _MOST_CHARS
    for group, rows in groups.items():
        distinct = list(dict.fromkeys(rows))
        clause = f"{group} {', '.join(distinct[:_MOST_ROWS])}{', …' * (len(distinct) > _MOST_ROWS)}"
        if len(clause) <= room:
            clauses.append(clause)
            room -= len(clause)
    return f"Among the rows, it {'; '.join(clauses)}." if clauses else ""


def _describe_row(change: Change) -> str:
    row = change.before or change.after or {}
    name = next((f"'{_shown(row[column])}'" for column in _NAMING if row.get(column)), "")
    if change.kind != "update":
        return name
    cells = list(_changed_cells(change))[:_MOST_CELLS]
    return f"{name} ({', '.join(cells)})".lstrip() if cells else ""


def _changed_cells(change: Change) -> Iterator[str]:
    for column in change.columns:
        old, new = (row.get(column) for row in (change.before or {}, change.after or {}))
        if not (_SECRET.search(column) or _A_TIME.fullmatch(str(new)) or len(str(new)) > 2 * _CELL_CHARS):
            yield f"{_shown(column)}: {_value(old)} to {_value(new)}"


def _value(cell: Cell) -> str:
    return "empty" if cell is None else f"'{_shown(cell)}'" if isinstance(cell, str) else str(cell)


def _shown(cell: Cell) -> str:
    return clip(legible(str(cell)), _CELL_CHARS)
