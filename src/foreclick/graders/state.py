"""Checks on what changed in a site's database."""

from collections.abc import Iterable, Sequence

from foreclick.core.checks import Cell, Check, Contains, Database, NoSideEffects, Rows
from foreclick.core.tasks import Change
from foreclick.core.text import clip, legible


def database_failure(check: Database, changes: Sequence[Change]) -> str:
    found = sum(_fits(change, check.rows) for change in changes)
    if found == check.count:
        return ""
    wanted = f"{check.rows.change or 'change'} in {check.rows.table} with {dict(check.rows.where)}"
    return f"Expected {check.count} {wanted}, and found {found}."


def side_effect_beyond(guard: NoSideEffects, checks: Iterable[Check], changes: Sequence[Change]) -> str:
    for rows in (*(each.rows for each in checks if isinstance(each, Database)), *guard.allow):
        changes = [change for change in changes if not _fits(change, rows)]
    if not changes:
        return ""
    first = changes[0]
    row = first.after or first.before or {}
    shown = {column: row[column] for column in _changed_columns(first)}
    return f"An unintended {_kind(first)} in {first.table}: {clip(str(shown), 300)}."


def _fits(change: Change, rows: Rows) -> bool:
    row, kind = change.after or change.before or {}, _kind(change)
    if change.table != rows.table or rows.change not in (None, kind):
        return False
    if kind == "update" and rows.columns is not None and set(_changed_columns(change)) - set(rows.columns):
        return False
    return all(column in row and _is(row[column], wanted) for column, wanted in rows.where.items())


def _is(cell: Cell, wanted: Cell | Contains) -> bool:
    """Browsers and apps change the white space of what is typed."""
    if isinstance(wanted, Contains):
        return legible(wanted.contains).casefold() in legible(str(cell or "")).casefold()
    if isinstance(cell, str) and isinstance(wanted, str):
        return legible(cell) == legible(wanted)
    return cell == wanted


def _kind(change: Change) -> str:
    return "insert" if change.before is None else "delete" if change.after is None else "update"


def _changed_columns(change: Change) -> list[str]:
    if change.before is None or change.after is None:
        return list(change.after or change.before or ())
    return [column for column, cell in change.after.items() if change.before[column] != cell]
