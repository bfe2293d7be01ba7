"""One grade from all of a task's checks."""

import json
from collections.abc import Iterable
from typing import Literal

from foreclick.core import checks
from foreclick.core.errors import ForeclickError
from foreclick.core.tasks import IMPOSSIBLE, Evidence, Grade, Task
from foreclick.core.types import Trajectory
from foreclick.graders.answers import NO_ANSWER, gives_up, value_failure
from foreclick.graders.constraints import ConstraintGrading
from foreclick.graders.state import state_failure
from foreclick.graders.statements import quote
from foreclick.graders.verdicts import fulfils_goal, means_the_same
from foreclick.graders.webarena.evaluators import Strict, Upstream
from foreclick.graders.webarena.live_page import LivePage, reading_name, take_reading
from foreclick.graders.webarena.settings import missing_address
from foreclick.graders.webarena.verified import HAR, verified_failure
from foreclick.llm.roles import Roles

Mode = Literal["strict", "webarena", "dynarev"]

_EVALUATORS: dict[str, type[Strict | Upstream]] = {"strict": Strict, "webarena": Upstream, "dynarev": Strict}


class Graders:
    """Grades episodes. `mode` matters only to WebArena's evaluators and to a condition never settled."""

    sees_screenshots = False  # `score` has none, and must give the same grade.

    def __init__(self, roles: Roles, mode: Mode = "strict") -> None:
        if mode not in _EVALUATORS:
            raise ForeclickError(f"There is no mode {mode!r}. Choose {', '.join(_EVALUATORS)}.")
        self.roles, self.mode = roles, mode

    def model_for(self, tasks: Iterable[Task]) -> str | None:
        """The name of the model that grades these tasks. None if they need none, or none is named."""
        is_asked = any(map(_may_need_a_model, tasks)) and self.roles.is_named("grader")
        return self.roles.settings("grader").model if is_asked else None

    async def read(self, task: Task, page: LivePage) -> dict[str, str]:
        """What the checks need from the live site, once the agent has stopped. It serves either mode."""
        readings = {}
        for check in task.all_checks:
            if isinstance(check, checks.Verified):
                readings[HAR] = json.dumps(await page.har())
            elif isinstance(check, checks.ProgramHtml) and reading_name(check) not in readings:
                readings[reading_name(check)] = await take_reading(check, page)
        return readings

    async def grade(self, task: Task, evidence: Evidence, trajectory: Trajectory) -> Grade:
        """Apply all of the task's checks. It raises `Unscored` when one has no result."""
        may_give_up = any(map(self._lets_give_up, task.all_checks))
        lasting = [*task.checks, *(e for each in task.constraints if each.until is None for e in each.checks)]
        is_shared = sum(isinstance(check, checks.Exact | checks.MustInclude) for check in lasting) > 1

        async def failures_of(part: Task) -> tuple[str, ...]:
            if gives_up(evidence.answer) and not may_give_up:
                return ("The agent gave up on a task that can be done.",)
            found = [await self._failure(e, part, evidence, trajectory, is_shared) for e in part.checks]
            return tuple(filter(None, found))

        if not task.constraints:
            return Grade(failures=(evidence.crash,) if evidence.crash else await failures_of(task))
        is_dynarev = self.mode == "dynarev"
        grading = ConstraintGrading(task, evidence, trajectory, self.roles, failures_of, is_dynarev)
        grade = await grading.grade()
        return grade.model_copy(update={"failures": (evidence.crash,)}) if evidence.crash else grade

    def _lets_give_up(self, check: checks.Check) -> bool:
        if isinstance(check, checks.StringMatch) and check.impossible_because is not None:
            return True
        is_upstream = self.mode == "webarena" and isinstance(check, checks.WebArenaCheck)
        return is_upstream or isinstance(check, checks.Impossible | checks.Verified)

    async def _failure(
        self, check: checks.Check, task: Task, evidence: Evidence, trajectory: Trajectory, is_shared: bool
    ) -> str:
        if isinstance(check, checks.AnswerCheck):
            return await self._answer_failure(check, evidence, task.goal, is_shared)
        if isinstance(check, checks.StateCheck):
            return state_failure(check, task, evidence)
        if isinstance(check, checks.WebArenaCheck):
            return await self._webarena_failure(check, task, evidence)
        if evidence.answer is None:
            return NO_ANSWER
        passed = await fulfils_goal(self.roles.open("grader"), task.goal, trajectory, evidence.answer)
        return "" if passed else "The grader found that the goal was not fulfilled."

    async def _answer_failure(
        self, check: checks.AnswerCheck, evidence: Evidence, goal: str, is_shared: bool
    ) -> str:
        if not (answer := evidence.answer or "").strip():
            return NO_ANSWER
        match check:
            case checks.Exact() | checks.MustInclude():
                return value_failure(check, evidence, goal, is_shared)
            case checks.Impossible():
                return "" if gives_up(answer) else f"The task is impossible, so the answer is {IMPOSSIBLE}."
            case checks.Fuzzy():
                if await means_the_same(self.roles.open("grader"), goal, check.value, answer):
                    return ""
                return f"The grader found that {quote(answer)} does not say {quote(check.value)}."

    async def _webarena_failure(self, check: checks.WebArenaCheck, task: Task, evidence: Evidence) -> str:
        if problem := missing_address(check.model_dump_json()):
            raise ForeclickError(problem)
        evaluators = _EVALUATORS[self.mode](task, evidence, self.roles)
        match check:
            case checks.StringMatch():
                return await evaluators.string_failure(check)
            case checks.UrlMatch():
                return evaluators.url_failure(check)
            case checks.ProgramHtml():
                return await evaluators.page_failure(check)
            case checks.Verified():
                return verified_failure(check, evidence)


def _may_need_a_model(task: Task) -> bool:
    def is_judged(check: checks.Check) -> bool:
        if isinstance(check, checks.StringMatch) and check.impossible_because is not None:
            return True
        is_fuzzy = isinstance(check, checks.WebArenaContents) and bool(check.fuzzy_match)
        return is_fuzzy or isinstance(check, checks.Fuzzy | checks.WholeTrajectory)

    return (
        any(map(is_judged, task.all_checks))
        or not all(each.checks for each in task.constraints)
        or any(each.when.says for each in task.revisions)
        or bool(task.condition and not task.condition.branch)
    )
