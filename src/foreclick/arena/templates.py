"""A template is a kind of goal, the cases of it that the content allows, and a policy that solves them."""

import sqlite3
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import cycle, islice
from random import Random
from typing import Literal, TypeVar

from foreclick.arena.host.seeds import seed_rows
from foreclick.core.checks import Cell, Check, Contains, Database, NoSideEffects, Rows, Visited
from foreclick.core.tasks import Task

Skill = Literal["search", "filter", "inspect", "compare", "count", "create", "edit", "delete", "navigate"]
Difficulty = Literal["easy", "medium", "hard"]
Item = TypeVar("Item")
CASES_OF_A_TEMPLATE = 15
ORDINALS = ("first", "second", "third", "fourth")


class Content:
    """The seeded databases, and a template's own source of chance."""

    def __init__(self, template: str) -> None:
        self.chance = Random(template)

    def rows(self, site: str, sql: str, *parameters: object) -> list[sqlite3.Row]:
        return seed_rows(site, sql, *parameters)

    def mixed(self, items: Iterable[Item]) -> list[Item]:
        """Return the items in a random order."""
        listed = list(items)
        return self.chance.sample(listed, len(listed))

    def shuffled(self, site: str, sql: str, *parameters: object) -> list[sqlite3.Row]:
        """In an order that does not depend on SQLite's."""
        rows = sorted(self.rows(site, sql, *parameters), key=lambda row: repr(tuple(row)))
        self.chance.shuffle(rows)
        return rows


def in_groups(items: Sequence[Item], size: int) -> Iterator[tuple[Item, ...]]:
    return zip(*[iter(items)] * size, strict=False)


def by_turns(items: Iterable[Item]) -> Iterator[tuple[bool, Item]]:
    """Pair the items with True and False by turns, such as for whether a condition is to hold."""
    return zip(cycle((True, False)), items)


def by_ordinal(rows: Iterable[sqlite3.Row], column: str) -> dict[str, str]:
    """Name the rows' values in this column "first", "second" and so on."""
    return {ordinal: row[column] for ordinal, row in zip(ORDINALS, rows, strict=False)}


def inserted(table: str, /, **where: Cell | Contains) -> Database:
    return Database(rows=Rows(table=table, change="insert", where=where))


def deleted(table: str, /, **where: Cell | Contains) -> Database:
    return Database(rows=Rows(table=table, change="delete", where=where))


def updated(table: str, columns: tuple[str, ...], /, **where: Cell | Contains) -> Database:
    """One row was updated, in no other `columns`."""
    return Database(rows=Rows(table=table, change="update", where=where, columns=columns))


def changed(table: str, columns: tuple[str, ...], /, **where: Cell | Contains) -> Database:
    """As `updated`, but the row may also have been inserted or deleted."""
    return Database(rows=Rows(table=table, where=where, columns=columns))


def allowing(*changes: Database) -> NoSideEffects:
    """These side effects may happen any number of times, and no others."""
    return NoSideEffects(allow=tuple(each.rows for each in changes))


@dataclass(frozen=True)
class Case:
    """One instance of a template. `values` fill the goal, and are all that the solution is told."""

    values: Mapping[str, str | int]
    checks: Sequence[Check]


@dataclass(frozen=True)
class Template:
    """A kind of task. `goals` are its wordings. They, `needs` and `sources` take a case's values.

    A source is a kind of page, or "any", and then what the page is about.

    `solve(screen, **values)` gives the next action from any page, whoever led there. A case with no
    `NoSideEffects` of its own may change nothing else. `held_out` keeps a template out of training.
    """

    name: str
    skill: Skill
    difficulty: Difficulty
    goals: tuple[str, ...]
    needs: tuple[str, ...]
    sources: tuple[str, ...]
    cases: Callable[[Content], Iterable[Case]]
    solve: Callable[..., str]
    held_out: bool = False
    sites: tuple[str, ...] = ()  # One for each tab, where the name does not begin with the only site.
    count: int = CASES_OF_A_TEMPLATE
    max_steps: int = 40

    @property
    def start(self) -> tuple[str, ...]:
        return self.sites or (self.name.partition(".")[0],)

    def tasks(self) -> list[Task]:
        cases = islice(self.cases(Content(self.name)), self.count)
        return [self._task(number, case) for number, case in enumerate(cases)]

    def _task(self, number: int, case: Case) -> Task:
        guarded = any(isinstance(check, NoSideEffects) for check in case.checks)
        return Task(
            id=f"{self.name}.{number}",
            goal=self.goals[number % len(self.goals)].format(**case.values),
            start=self.start,
            checks=(*case.checks, *(() if guarded else (NoSideEffects(),))),
            max_steps=self.max_steps,
            template=self.name,
            values=case.values,
            skill=self.skill,
            difficulty=self.difficulty,
            needs=tuple(need.format(**case.values) for need in self.needs),
            sources=tuple(_source(each.format(**case.values)) for each in self.sources),
        )


def _source(text: str) -> Visited:
    page, _, about = text.partition(" ")
    return Visited(page="" if page == "any" else page, about=about)
