"""One grade from all of a task's checks."""

from typing import Literal
from urllib.parse import parse_qsl, unquote, urlsplit

from foreclick.core.checks import (
    Check,
    Database,
    Exact,
    Fuzzy,
    Impossible,
    MustInclude,
    NoSideEffects,
    PageContent,
    Url,
)
from foreclick.core.errors import Unscored
from foreclick.core.protocols import Environment
from foreclick.core.tasks import IMPOSSIBLE, Evidence, Grade, Task
from foreclick.core.text import legible
from foreclick.core.types import Trajectory
from foreclick.graders.state import database_failure, side_effect
from foreclick.models.roles import Roles

Mode = Literal["strict", "webarena"]


class Graders:
    def __init__(self, roles: Roles, mode: Mode = "strict") -> None:
        self._roles, self._mode = roles, mode

    async def read(self, task: Task, page: Environment) -> dict[str, str]:
        """What the checks need from the live site, once the agent has stopped."""
        return {}

    async def grade(self, task: Task, evidence: Evidence, trajectory: Trajectory) -> Grade:
        return Grade(failures=tuple(filter(None, (_failure(task, each, evidence) for each in task.checks))))


def _failure(task: Task, check: Check, evidence: Evidence) -> str:
    answer = legible(evidence.answer or "").casefold()
    match check:
        case Exact():
            passed = answer in (each.casefold() for each in (check.value, *check.also))
        case MustInclude():
            passed = all(each.casefold() in answer for each in check.values)
            passed &= not any(each.casefold() in answer for each in check.wrong)
        case Fuzzy():
            raise Unscored("grader", "no model.")
        case Impossible():
            passed = evidence.answer == IMPOSSIBLE
        case Url():
            passed = any(_is_at(evidence.url, each) for each in check.any_of)
        case PageContent():
            passed = all(each in evidence.tree for each in check.shows)
            passed &= not any(each in evidence.tree for each in check.hides)
        case Database():
            return database_failure(check, evidence.changes)
        case NoSideEffects():
            required = [each.rows for each in task.checks if isinstance(each, Database)]
            return side_effect([*required, *check.allow], evidence.changes)
    return "" if passed else f"{check!r} failed on answer {evidence.answer!r} at {evidence.url}."


def _is_at(url: str, wanted: str) -> bool:
    here, there = urlsplit(url), urlsplit(wanted)
    same_path = unquote(here.path).rstrip("/") == unquote(there.path).rstrip("/")
    return same_path and set(parse_qsl(there.query)) <= set(parse_qsl(here.query))
