"""How well an agent kept up with a changing goal. docs/revisions.md defines each figure."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple

from foreclick.core.tasks import Grade, Task
from foreclick.reports.intervals import Estimate
from foreclick.rollout.outcomes import Effort, Outcome, mean_of, means_of

TOKENS_OF_A_STEP = 16_000  # A task's budget of tokens is this for each step that it allows.
_THRESHOLDS = [tenths / 10 for tenths in range(1, 11)]


@dataclass(frozen=True)
class TwinDifference:
    """How tasks with revisions differ from their static twins."""

    score: Estimate | None
    steps: Estimate | None
    better: int
    worse: int
    unchanged: int


@dataclass(frozen=True)
class RevisionReport:
    """The figures of the scored `tasks` that have revisions. One is None where no episode informs it."""

    tasks: int
    score: Estimate | None
    success: Estimate | None
    mffr: Estimate | None
    wra: Estimate | None
    ce_steps: Estimate | None
    ce_tokens: Estimate | None
    steps: Estimate | None
    score_by_type: dict[str, Estimate]
    css_by_round: dict[str, Estimate]
    wra_by_round: dict[str, Estimate]
    timing_by_round: dict[str, Estimate]
    satisfaction: dict[str, Estimate]  # Of a revision's constraints, with a "timely" response and "without".
    share_reaching: dict[str, float]  # By score.
    forced: int  # Revisions that an early answer set off.
    unfired: int
    unaddressed: int
    over_static: TwinDifference | None


class _Graded(NamedTuple):
    task: Task
    grade: Grade
    effort: Effort
    outcome: Outcome

    @property
    def tokens(self) -> float:
        return self.effort.prompt_tokens + self.effort.completion_tokens

    @property
    def css(self) -> dict[int, float]:
        """For each round that has a constraint at the end."""
        findings = self.grade.findings
        rounds = {each.round for each in findings}
        return {at: fmean(not each.failure for each in findings if each.round == at) for at in rounds}

    @property
    def first_failed_revision(self) -> int:
        failed = (each.round for each in self.grade.findings if each.failure and each.round)
        return min(failed, default=len(self.task.revisions) + 1)

    def area(self, spent: float, budget: float) -> float:
        """Under the curve of score against budget, which is zero up to what the episode spent."""
        return self.grade.score * max(1 - spent / budget, 0)


def revision_report(outcomes: Sequence[Outcome]) -> RevisionReport | None:
    graded = [
        _Graded(e.task, e.grade, e.effort, e) for e in outcomes if isinstance(e.grade, Grade) and e.effort
    ]
    if not (revised := [each for each in graded if each.task.revisions]):
        return None
    responses = [(at, e, is_timely) for e in revised for at, is_timely in enumerate(e.grade.responses, 1)]
    counted = revised if any(each.tokens for each in revised) else []
    return RevisionReport(
        tasks=len(revised),
        score=mean_of((e.task, e.grade.score) for e in revised),
        success=mean_of((e.task, e.grade.passed) for e in revised),
        mffr=mean_of((e.task, e.first_failed_revision) for e in revised),
        wra=mean_of((e.task, is_timely) for _, e, is_timely in responses),
        ce_steps=mean_of((e.task, e.area(e.effort.steps, e.task.max_steps)) for e in revised),
        ce_tokens=mean_of((e.task, e.area(e.tokens, e.task.max_steps * TOKENS_OF_A_STEP)) for e in counted),
        steps=mean_of((e.task, e.effort.steps) for e in revised),
        score_by_type=means_of((e.task.revision_type, e.task, e.grade.score) for e in revised),
        css_by_round=means_of((at, e.task, share) for e in revised for at, share in e.css.items()),
        wra_by_round=means_of((at, e.task, is_timely) for at, e, is_timely in responses),
        timing_by_round=means_of(
            (at, e.task, e.outcome.actions_before(turn.step) / max(e.effort.steps, 1))
            for e in revised
            for at, turn in enumerate(e.outcome.turns, 1)
        ),
        satisfaction=means_of(
            ("timely" if is_timely else "without", e.task, e.css[at])
            for at, e, is_timely in responses
            if at in e.css
        ),
        share_reaching={
            f"{least:.1f}": fmean(e.grade.score >= least for e in revised) for least in _THRESHOLDS
        },
        forced=sum(turn.is_forced for each in revised for turn in each.outcome.turns),
        unfired=sum(len(each.task.revisions) - len(each.grade.responses) for each in revised),
        unaddressed=sum(each.grade.is_unaddressed for each in revised),
        over_static=_pairs(revised, graded),
    )


def _pairs(revised: Sequence[_Graded], graded: Sequence[_Graded]) -> TwinDifference | None:
    twins = {(each.outcome.policy, each.task.twin_of): each for each in graded}
    pairs = [(each, twin) for each in revised if (twin := twins.get((each.outcome.policy, each.task.id)))]
    if not pairs:
        return None
    gains = [(each.task, each.grade.score - twin.grade.score) for each, twin in pairs]
    return TwinDifference(
        score=mean_of(gains),
        steps=mean_of((each.task, each.effort.steps - twin.effort.steps) for each, twin in pairs),
        better=sum(gain > 0 for _, gain in gains),
        worse=sum(gain < 0 for _, gain in gains),
        unchanged=sum(gain == 0 for _, gain in gains),
    )
