"""Grading a task with revisions: whether each constraint holds, and whether each revision was taken up."""

from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import dataclass
from math import inf

from foreclick.core.checks import Database, NoSideEffects
from foreclick.core.concurrency import gather
from foreclick.core.revisions import Branch, Constraint, in_force, values_of
from foreclick.core.tasks import Change, Event, Evidence, Finding, Grade, Task
from foreclick.core.types import Step, Trajectory
from foreclick.graders.answers import NO_ANSWER
from foreclick.graders.state import database_failure, has_phrase, side_effect_beyond
from foreclick.graders.verdicts import (
    CONDITION,
    CONSTRAINT,
    RESPONSE,
    EpisodeSummary,
    GraderQuestion,
    judge_claim,
    pages_about,
)
from foreclick.llm.roles import Roles

_UNADDRESSED: tuple[Branch, ...] = ()
_BRANCHES: dict[str, tuple[Branch, ...]] = {
    "yes": ("alternative",),
    "no": ("default",),
    "unaddressed": _UNADDRESSED,
}
WINDOW = 3


@dataclass(frozen=True)
class ConstraintGrading:
    """Grades one episode by its constraints. `failures_of` grades a task that has only checks, on it.

    An episode that never settled its condition fails, unless `excuses_unaddressed`, which is DynaRev's rule.
    """

    task: Task
    evidence: Evidence
    trajectory: Trajectory
    roles: Roles
    failures_of: Callable[[Task], Awaitable[tuple[str, ...]]]
    excuses_unaddressed: bool = False

    async def grade(self) -> Grade:
        task, branches = self.task, await self._branches()
        wanted = [*self._first_checks(), *in_force(task.constraints, len(task.revisions), *branches)]
        if branches == _UNADDRESSED:  # No exact check is escaped by ignoring the condition.
            by_default = in_force(task.constraints, len(task.revisions), "default")
            wanted += [each for each in by_default if each.branch and each.checks]
        findings = [
            Finding(text=each.text, round=each.round, failure=failure)
            for each, failure in zip(wanted, await gather(map(self._failure, wanted)), strict=True)
        ]
        is_ignored = branches == _UNADDRESSED and not self.excuses_unaddressed
        if task.condition and (is_ignored or not findings):
            round, failure = task.conditional_round or 0, "The condition was not addressed."
            findings.append(Finding(text=task.condition.text, round=round, failure=failure))
        findings += self._side_effects(wanted)
        return Grade(
            failures=tuple(dict.fromkeys(each.failure for each in findings if each.failure)),
            findings=tuple(findings),
            responses=tuple(await gather(map(self._responded, range(1, self._fired + 1)))),
            is_unaddressed=branches == _UNADDRESSED,
        )

    @property
    def _fired(self) -> int:
        return min(len(self.trajectory.turns), len(self.task.revisions))

    def _first_checks(self) -> list[Constraint]:
        checks = tuple(each for each in self.task.checks if not isinstance(each, NoSideEffects))
        return [Constraint(text=self.task.goal, checks=checks)] if checks else []

    async def _branches(self) -> tuple[Branch, ...]:
        condition = self.task.condition
        if condition and condition.branch:
            return (condition.branch,)
        if not condition or self.evidence.answer is None or self._fired < (self.task.conditional_round or 0):
            return ("default", "alternative") if condition else ("default",)
        return _BRANCHES[(await self._ask(CONDITION, condition.text))[0]]

    async def _failure(self, constraint: Constraint) -> str:
        if self.evidence.answer is None:
            return NO_ANSWER
        if constraint.round > self._fired:
            return f"Revision {constraint.round} never fired."
        if constraint.checks:
            alone = {"goal": self.task.request(self._fired), "checks": constraint.checks}
            return " ".join(await self.failures_of(self.task.model_copy(update=alone | {"constraints": ()})))
        verdict, reason = await self._ask(CONSTRAINT, constraint.text)
        return "" if verdict == "yes" else f"The grader found this unmet: {constraint.text} {reason}".strip()

    def _side_effects(self, wanted: list[Constraint]) -> list[Finding]:
        """Doing no harm earns nothing. What was overridden is for the overriding constraint to forbid."""
        task, decided_in = self.task, self.task.conditional_round or 0
        once_wanted = (each for each in task.constraints if not each.branch or each.round < decided_in)
        checks = [check for each in (*wanted, *once_wanted) for check in each.checks]
        no_side_effects = (each for each in self.task.checks if isinstance(each, NoSideEffects))
        failures = (side_effect_beyond(each, checks, self.evidence.changes) for each in no_side_effects)
        return [Finding(text="Nothing else changes.", failure=each) for each in failures if each]

    async def _responded(self, round: int) -> bool:
        window, task = _window(self.trajectory, round), self.task
        if not window or all(each.checks for each in task.constraints):
            return _advances(task, round, window, self.evidence.events or ())
        material = EpisodeSummary(task.request(round - 1), window)
        model = self.roles.open("grader").model
        verdict, _ = await judge_claim(model, RESPONSE, task.revisions[round - 1].text, material)
        return verdict == "yes"

    async def _ask(self, question: GraderQuestion, claim: str) -> tuple[str, str]:
        steps, answer = self.trajectory.steps, self.evidence.answer or ""
        material = EpisodeSummary(self.task.request(self._fired), steps, pages_about(claim, steps), answer)
        return await judge_claim(self.roles.open("grader").model, question, claim, material)


def _window(trajectory: Trajectory, round: int) -> list[Step]:
    """The first actions after a revision, up to the next one."""
    turn, *later = trajectory.turns[round - 1 :]
    end = later[0].step if later else inf
    return [step for step in trajectory.steps if step.action and turn.step <= step.number < end][:WINDOW]


def names_any(step: Step, values: Iterable[str | int]) -> bool:
    """Whether a value is in what the action types or chooses, or else in the name of what it clicks."""
    return any(has_phrase(_said_by(step), str(value)) for value in values if value != "")


def _advances(task: Task, round: int, window: Sequence[Step], events: Sequence[Event]) -> bool:
    """An action names what is new in the revision, or commits something that it asks for."""
    asked = [each for each in task.constraints if each.round == round]
    known = set(values_of(each for each in task.constraints if each.round < round).values())
    tested = task.condition.values if task.condition and task.conditional_round == round else {}
    new = {*values_of(asked).values(), *tested.values()} - known
    before, revision = task.request(round - 1), task.revisions[round - 1].text
    return any(
        names_any(step, new)
        or ((said := _said_by(step)) and has_phrase(revision, said) and not has_phrase(before, said))
        or _met(asked, _changes(events, step.number + 1)) > _met(asked, _changes(events, step.number))
        for step in window
    )


def _said_by(step: Step) -> str:
    target = step.action and step.observation.target_of(step.action)
    return ((step.action and step.action.text) or (target and target.name) or "").strip()


def _changes(events: Sequence[Event], before: int) -> tuple[Change, ...]:
    commits = (each for each in reversed(events) if each.verb == "committed" and each.step < before)
    return next((each.changes for each in commits), ())


def _met(constraints: Sequence[Constraint], changes: Sequence[Change]) -> int:
    checks = (check for each in constraints for check in each.checks if isinstance(check, Database))
    return sum(not database_failure(check, changes) for check in checks)
