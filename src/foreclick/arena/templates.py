"""A template is a kind of goal, the cases of it that the content allows, and a policy that solves them."""

import sqlite3
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from random import Random
from typing import Literal

from foreclick.core.checks import Check, NoSideEffects
from foreclick.core.tasks import Task
from foreclick.sites.seeds import seed_rows

Kind = Literal["answer", "change", "navigate", "cross-site", "impossible"]
CASES_OF_A_TEMPLATE = 15


class Content:
    """The seeded databases, and a template's own source of chance."""

    def __init__(self, template: str) -> None:
        self.chance = Random(template)

    def rows(self, site: str, sql: str, *parameters: object) -> list[sqlite3.Row]:
        return seed_rows(site, sql, *parameters)

    def shuffled(self, site: str, sql: str, *parameters: object) -> list[sqlite3.Row]:
        """In an order that does not depend on SQLite's."""
        rows = sorted(self.rows(site, sql, *parameters), key=lambda row: repr(tuple(row)))
        self.chance.shuffle(rows)
        return rows


@dataclass(frozen=True)
class Case:
    """`values` fill the goal, and are all that the solution is told."""

    values: Mapping[str, str | int]
    checks: Sequence[Check]


@dataclass(frozen=True)
class Template:
    """`goals` are wordings of one goal. They and `needs` are formatted with a case's values.

    `solve(screen, **values)` gives the next action from any page, whoever led there. A case with no
    `NoSideEffects` of its own may change nothing else. `held_out` keeps a template out of training.
    """

    name: str
    start: tuple[str, ...]
    kind: Kind
    skill: Literal["search", "filter", "inspect", "compare", "count", "create", "edit", "delete", "navigate"]
    difficulty: Literal["easy", "medium", "hard"]
    goals: tuple[str, ...]
    needs: tuple[str, ...]
    cases: Callable[[Content], Iterable[Case]]
    solve: Callable[..., str]
    held_out: bool = False

    def tasks(self) -> list[Task]:
        content = Content(self.name)
        cases = islice(self.cases(content), CASES_OF_A_TEMPLATE)
        return [self._task(number, case) for number, case in enumerate(cases)]

    def _task(self, number: int, case: Case) -> Task:
        guarded = any(isinstance(check, NoSideEffects) for check in case.checks)
        return Task(
            id=f"{self.name}.{number}",
            goal=self.goals[number % len(self.goals)].format(**case.values),
            start=self.start,
            checks=(*case.checks, *(() if guarded else (NoSideEffects(),))),
            max_steps=40,
            template=self.name,
            values=case.values,
            skill=self.skill,
            difficulty=self.difficulty,
            needs=tuple(need.format(**case.values) for need in self.needs),
        )
