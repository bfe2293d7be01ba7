"""Lets a solution that reads dozens of pages be written from top to bottom.

The solution runs from its start at every step. `visit` returns what was noted of a page, or else ends the run
with the action that opens it.
"""

import re
from collections.abc import Callable
from functools import wraps
from typing import ParamSpec, TypeVar
from urllib.parse import urlencode, urljoin

from foreclick.arena.screen import Lost, Screen, ScreenElement

Fact = TypeVar("Fact")
Values = ParamSpec("Values")


class _NextAction(Exception):
    """Ends a run of a solution."""


def visiting(solve: Callable[Values, str]) -> Callable[Values, str]:
    @wraps(solve)
    def next_action(*screen: Values.args, **values: Values.kwargs) -> str:
        try:
            return solve(*screen, **values)
        except _NextAction as action:
            return str(action)

    return next_action


def take(action: str | None) -> None:
    """End the run with this action, if there is one."""
    if action:
        raise _NextAction(action)


def address(screen: Screen, where: str | ScreenElement) -> str:
    """Return the whole address of a link, or of a path on this site."""
    return urljoin(screen.seen.url, where if isinstance(where, str) else where.node.url)


def open_page(screen: Screen, url: str, *, any_query: bool = False) -> None:
    here, there = (re.split("[?#]" if any_query else "#", each)[0] for each in (screen.seen.url, url))
    if here == there:
        screen.notes.pop("opening", None)
    elif screen.notes.pop("opening", None) == url:
        raise Lost(f"no way to {url}")
    else:
        screen.notes["opening"] = url
        take(f"goto({url!r})")


def once(screen: Screen, name: str, work: Callable[[], Fact]) -> Fact:
    """Return what `work` returned when it first ran to its end."""
    if name not in screen.notes:
        screen.notes[name] = work()
    fact: Fact = screen.notes[name]
    return fact


def visit(screen: Screen, url: str, read: Callable[[Screen], Fact]) -> Fact:
    def open_and_read() -> Fact:
        open_page(screen, url)
        return read(screen)

    return once(screen, url, open_and_read)


def visit_list(screen: Screen, url: str, read: Callable[[Screen], list[Fact]]) -> list[Fact]:
    """Read every page of a list."""

    def with_next(screen: Screen) -> tuple[list[Fact], str]:
        link = screen.find("link", "next") or screen.find("link", "Next")
        return read(screen), address(screen, link) if link else ""

    facts, following = visit(screen, url, with_next)
    return facts + visit_list(screen, following, read) if following else facts


def with_query(screen: Screen, path: str, /, **query: object) -> str:
    """Return the address that a form on this site would make."""
    return address(screen, f"{path}?{urlencode(query, doseq=True)}")


def table_rows(screen: Screen, heading: str) -> list[dict[str, str]]:
    """Return the rows of the table that has this column, with their cells by heading."""
    table = screen.get("columnheader", heading).holder("table")
    headings = [each.name for each in table.all("columnheader")]
    rows = ([cell.name for cell in row.all("cell")] for row in table.all("row"))
    return [dict(zip(headings, cells, strict=True)) for cells in rows if len(cells) == len(headings)]
