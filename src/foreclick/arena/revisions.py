"""Tasks whose goal changes. A script is what one user asks for, round by round."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple, Self

from foreclick.arena.templates import Content, Difficulty, Skill
from foreclick.core.checks import Check, Database, NoSideEffects, Rows, Url, Visited
from foreclick.core.revisions import Branch, Condition, Constraint, Milestone, Revision, RevisionType, Values
from foreclick.core.tasks import Task

SCRIPTS_OF_A_TEMPLATE = 7


class Wish(NamedTuple):
    """One thing that the user wants. A later wish whose first value has the same name takes its place."""

    text: str
    values: Values
    checks: Sequence[Check]

    @property
    def subject(self) -> str:
        return next(iter(self.values))


def once(check: Url | Database) -> Milestone:
    return Milestone(checks=(check,))


def once_at(page: str, about: str = "") -> Milestone:
    return Milestone(checks=(Visited(page=page, about=about),))


def once_typed(value: object) -> Milestone:
    return Milestone(typed=str(value))


class Script:
    """A goal and its revisions. `values` are what no wish checks, such as the event that is edited."""

    def __init__(self, *wishes: Wish, **values: str | int) -> None:
        self.goal, self.values = " ".join(each.text for each in wishes), values
        self.revisions: list[Revision] = []
        self.constraints: list[Constraint] = []
        self.condition: Condition | None = None
        self.allowed: list[Rows] = []
        self._places: dict[str, int] = {}
        for wish in wishes:
            self._record(wish)

    def add(self, when: Milestone, text: str, wish: Wish) -> Self:
        self._revise("additive", when, text)
        self._record(wish)
        return self

    def override(self, when: Milestone, text: str, wish: Wish) -> Self:
        self._revise("override", when, text)
        self._record(wish, instead_of=self._amend(wish.subject, until=len(self.revisions)))
        return self

    def override_if(self, when: Milestone, condition: Condition, text: str, wish: Wish) -> Self:
        self._revise("conditional_override", when, f"If {condition.text}, {text}")
        self.condition = condition
        self._record(wish, self._amend(wish.subject, branch="default"), "alternative")
        return self

    def _revise(self, kind: RevisionType, when: Milestone, text: str) -> None:
        self.revisions.append(Revision(type=kind, text=text, when=when))

    def _amend(self, subject: str, **fields: object) -> Constraint:
        at = self._places[subject]
        self.constraints[at] = self.constraints[at].model_copy(update=fields)
        return self.constraints[at]

    def _record(self, wish: Wish, instead_of: Constraint | None = None, branch: Branch | None = None) -> None:
        """Doing both does not meet an override, so it forbids the changes that it replaces."""
        checks = [each for each in wish.checks if not isinstance(each, NoSideEffects)]
        replaced = [each for each in (instead_of.checks if instead_of else ()) if isinstance(each, Database)]
        checks += [Database(rows=each.rows, count=0) for each in replaced if each not in checks]
        effects = (each for each in wish.checks if isinstance(each, NoSideEffects))
        self.allowed += [rows for each in effects for rows in each.allow]
        self._places[wish.subject] = len(self.constraints)
        round, (text, values, _) = len(self.revisions), wish
        constraint = Constraint(text=text, round=round, branch=branch, checks=tuple(checks), values=values)
        self.constraints.append(constraint)


@dataclass(frozen=True)
class RevisedTemplate:
    """A kind of changing goal. `solve(screen, **values)` is told the values of the wishes that hold.

    `look(screen, **values)` finds out on the site whether the condition holds, or gives the next action.
    """

    name: str
    skill: Skill
    difficulty: Difficulty
    scripts: Callable[[Content], Iterable[Script]]
    solve: Callable[..., str]
    look: Callable[..., str | bool] | None = None

    def tasks(self) -> list[Task]:
        scripts = islice(self.scripts(Content(self.name)), SCRIPTS_OF_A_TEMPLATE)
        return [self._task(number, script) for number, script in enumerate(scripts)]

    def _task(self, number: int, script: Script) -> Task:
        return Task(
            id=f"{self.name}.{number}",
            goal=script.goal,
            start=(self.name.partition(".")[0],),
            checks=(NoSideEffects(allow=tuple(script.allowed)),),
            max_steps=40,
            template=self.name,
            values=script.values,
            skill=self.skill,
            difficulty=self.difficulty,
            revisions=tuple(script.revisions),
            constraints=tuple(script.constraints),
            condition=script.condition,
        )


def over(text: str, figure: float, holds: bool, **values: str) -> Condition:
    """Make a condition with a `{limit}` that is clearly below the site's figure, or clearly above it."""
    limit = int(figure * 0.8) if holds else int(figure * 1.2) + 1
    return Condition(text=text.format(limit=limit, **values), holds=holds, values=values | {"limit": limit})


def same(
    content: Content, text: str, fact: str, others: Iterable[str], holds: bool, **values: str
) -> Condition:
    """Make a condition with a `{guess}` that is the site's fact, or one of the others."""
    guess = fact if holds else content.chance.choice(sorted(set(others) - {fact}))
    return Condition(text=text.format(guess=guess, **values), holds=holds, values=values | {"guess": guess})
