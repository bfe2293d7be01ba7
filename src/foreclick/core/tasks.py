"""A task, and the record of an attempt at it. A grader sees these two and nothing else."""

from collections.abc import Mapping
from typing import Literal
from urllib.parse import urlsplit

from pydantic import Field

from foreclick.core.checks import Cell, Check, Record

Row = Mapping[str, Cell]
IMPOSSIBLE = "N/A"  # The answer that `report_infeasible` stands for.


class Task(Record):
    """`start` has one address or arena place for each tab. All of `checks` must pass."""

    id: str = Field(min_length=1)
    goal: str = Field(min_length=1)
    start: tuple[str, ...] = Field(min_length=1)
    checks: tuple[Check, ...] = Field(min_length=1)
    max_steps: int = Field(30, ge=1)
    login: str | None = None  # A file with Playwright's storage state.
    allow: tuple[str, ...] = ()
    template: str = ""
    values: Mapping[str, str | int] = {}  # What was put into the template's goal.
    split: str = ""
    skill: str = ""
    difficulty: Literal["easy", "medium", "hard"] | None = None
    needs: tuple[str, ...] = ()  # The information that has to be found.


class Change(Record):
    """One row that differs from the seed's, by its counted columns."""

    table: str
    before: Row | None
    after: Row | None


class Evidence(Record):
    """How an episode ended. `answer` is None if it gave none. On the arena, `url` is a place."""

    answer: str | None = None
    url: str = ""
    tree: str = ""
    changes: tuple[Change, ...] = ()
    readings: Mapping[str, str] = {}  # What checks asked to have read from live pages.


class Grade(Record):
    """`failures` has one sentence for each check that failed."""

    failures: tuple[str, ...] = ()

    @property
    def passed(self) -> bool:
        return not self.failures


def site_of(start: str) -> str:
    """An address's host, or a place's site."""
    return urlsplit(start).netloc or start.partition("/")[0]
