"""The pages, tables and columns that a check can name on each site."""

import json
from functools import cache
from pathlib import Path

from foreclick.core.checks import Database, NoSideEffects, Rows, Visited
from foreclick.core.tasks import Task
from foreclick.sites.catalogue import site_in
from foreclick.sites.meanings import PAGES
from foreclick.sites.mirrors.folder import RULES, is_mirror, read_json
from foreclick.sites.mirrors.rules import MirrorRules
from foreclick.sites.seeds import seed_rows


def check_names(task: Task) -> None:
    """A misspelt name fits no row, so its check would pass or fail whatever an agent did."""
    named: list[Rows] = [check.rows for check in task.all_checks if isinstance(check, Database)]
    named += [rows for check in task.all_checks if isinstance(check, NoSideEffects) for rows in check.allow]
    pages = [page for site in filter(None, map(site_in, task.start)) for page in PAGES[site]]
    for check in (*task.all_checks, *task.sources):
        if isinstance(check, Visited) and check.page not in ("", *pages):
            raise ValueError(f"its sites have no page {check.page!r}. These are: {', '.join(pages)}.")
    known = _tables(task) if named else {}
    for rows in named:
        if rows.table not in known:
            raise ValueError(
                f"no table {rows.table!r} is counted on its sites. These are: {', '.join(known)}."
            )
        for column in sorted({*rows.where, *(rows.columns or ())} - {*known[rows.table]}):
            raise ValueError(
                f"{rows.table} has no counted {column!r}. It has: {', '.join(known[rows.table])}."
            )


def _tables(task: Task) -> dict[str, list[str]]:
    known = {name: each for site in filter(None, map(site_in, task.start)) for name, each in _counted(site)}
    for folder in filter(is_mirror, task.start):
        known |= {each.name: each.columns for each in read_json(Path(folder) / RULES, MirrorRules).writes}
    return known


@cache
def _counted(site: str) -> list[tuple[str, list[str]]]:
    return [(table, json.loads(columns)) for table, columns in seed_rows(site, "SELECT * FROM arena_counted")]
