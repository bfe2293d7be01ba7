"""One grade from all of a task's checks."""

from typing import Literal

from foreclick.core.checks import (
    Check,
    Database,
    Exact,
    Fuzzy,
    Impossible,
    MustInclude,
    NoSideEffects,
    PageContent,
    Reward,
    Url,
)
from foreclick.core.errors import Unscored
from foreclick.core.protocols import Environment
from foreclick.core.tasks import IMPOSSIBLE, Evidence, Grade, Task
from foreclick.core.types import Trajectory
from foreclick.graders.answers import exact_failure, gives_up, must_include_failure, quoted
from foreclick.graders.pages import page_failure, url_failure
from foreclick.graders.state import database_failure, side_effect
from foreclick.graders.verdicts import means_the_same
from foreclick.models.roles import Roles

Mode = Literal["strict", "webarena"]


class Graders:
    def __init__(self, roles: Roles, mode: Mode = "strict") -> None:
        self._roles, self._mode = roles, mode

    async def read(self, task: Task, page: Environment) -> dict[str, str]:
        """What the checks need from the live site, once the agent has stopped."""
        return {}

    async def grade(self, task: Task, evidence: Evidence, trajectory: Trajectory) -> Grade:
        """Raises `Unscored` when a check has no result."""
        if gives_up(evidence.answer) and not any(isinstance(check, Impossible) for check in task.checks):
            return Grade(failures=("The agent gave up on a task that can be done.",))
        failures = [await self._failure(task, check, evidence) for check in task.checks]
        return Grade(failures=tuple(filter(None, failures)))

    async def _failure(self, task: Task, check: Check, evidence: Evidence) -> str:
        match check:
            case Exact():
                return exact_failure(check, evidence.answer, task.goal)
            case MustInclude():
                return must_include_failure(check, evidence.answer, task.goal)
            case Fuzzy():
                return await self._fuzzy_failure(check, evidence.answer, task.goal)
            case Impossible():
                return (
                    ""
                    if gives_up(evidence.answer)
                    else f"The task is impossible, so the answer is {IMPOSSIBLE}."
                )
            case Url():
                return url_failure(check, evidence.url)
            case PageContent():
                return page_failure(check, evidence.tree)
            case Database():
                return database_failure(check, evidence.changes)
            case NoSideEffects():
                required = [each.rows for each in task.checks if isinstance(each, Database)]
                return side_effect([*required, *check.allow], evidence.changes)
            case Reward():
                return _reward_failure(evidence.readings.get("reward"))

    async def _fuzzy_failure(self, check: Fuzzy, answer: str | None, goal: str) -> str:
        if not answer or not answer.strip():
            return "No answer was given."
        if await means_the_same(self._roles.player("grader"), goal, check.value, answer):
            return ""
        return f"The grader found that {quoted(answer)} does not say {quoted(check.value)}."


def _reward_failure(reward: str | None) -> str:
    if reward is None:
        return "The page gave no reward."
    try:
        return "" if float(reward) > 0 else f"The page gave a reward of {reward}."
    except ValueError:
        raise Unscored("grader", f"the page's reward is {quoted(reward)}, which is no number") from None
