"""One episode, from its task to all that is stored of it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from foreclick.core.errors import Unscored
from foreclick.core.tasks import Evidence, Grade, Task, site_of
from foreclick.core.types import Observation, Step, Trajectory
from foreclick.environment.browser import Browser
from foreclick.environment.episode import Episode
from foreclick.environment.policies import failure_in
from foreclick.environment.site_faults import check_end, check_start, doubt_about
from foreclick.graders.grade import Graders
from foreclick.revisions import AtMilestones, strategy_named
from foreclick.rollout.labels import Labeller
from foreclick.rollout.policies import Contender
from foreclick.rollout.score import grade_of
from foreclick.safety.task_secrets import mask_task, needs_secrets_to_grade
from foreclick.suites import Suite


class EpisodeRecord(NamedTuple):
    """All of it is masked. `grade` is the reason, where there is none."""

    task: Task
    trajectory: Trajectory
    evidence: Evidence
    grade: Grade | str
    is_void: bool = False  # The site, the browser or a model failed, so it can get no grade.


Keep = Callable[[EpisodeRecord], None]


@dataclass(frozen=True)
class Cast:
    """Who plays, and who grades. `finisher` plays the task out after each candidate."""

    suite: Suite
    contender: Contender
    seed: int
    graders: Graders
    finisher: Contender | None = None
    screenshots: bool = False
    policy_timeout: float | None = None

    async def play(self, browser: Browser, task: Task, keep: Keep, on_write: Callable[[str], object]) -> None:
        """Play one episode and hand it to `keep`. If it is void, raise `Unscored` after that.

        If only the grading fails, the episode is kept, and the next run or `score` grades it.
        """
        reviser = AtMilestones(strategy_named(self.contender.strategy), self.graders.roles)
        async with self.suite.begin(browser, task, self.seed, reviser, on_write=on_write) as attempt:
            mask, masked = attempt.masker.value, partial(mask_task, task, attempt.masker)
            try:
                evidence = await self._act(browser, task, attempt)
            except Unscored as failure:
                stored, reason = attempt.trajectory(screenshots=True), attempt.masker.prose(str(failure))
                keep(EpisodeRecord(masked(), stored, Evidence(), reason, is_void=True))
                raise
        grade: Grade | str = "The grading was cut short."
        is_void = False
        try:
            graded = task if needs_secrets_to_grade(masked(), mask(evidence)) else masked()
            shown = attempt.trajectory(screenshots=self.graders.sees_screenshots)
            grade, is_void = await grade_of(self.graders, graded, evidence, shown)
        finally:
            keep(
                EpisodeRecord(
                    masked(), attempt.trajectory(screenshots=True), mask(evidence), mask(grade), is_void
                )
            )
        if is_void:
            boundary, _, reason = evidence.doubt.partition(": ")
            raise Unscored(boundary, reason)

    async def _act(self, browser: Browser, task: Task, attempt: Episode) -> Evidence:
        async def play() -> None:
            finisher = self.finisher and partial(self.finisher.cast, task, browser.arena)
            label = Labeller(attempt, finisher, self.graders) if finisher else None
            await attempt.play(self.contender.cast(task, browser.arena), label, self.screenshots)

        check_start(attempt)
        crash = await failure_in(play(), self.policy_timeout)
        check_end(attempt)
        evidence = await attempt.evidence_for(self.graders)
        notes = {"crash": crash, "doubt": doubt_about(attempt, has_crashed=bool(crash))}
        return evidence.model_copy(update={name: attempt.masker.prose(text) for name, text in notes.items()})


def unplayed(task: Task, reason: str) -> EpisodeRecord:
    """Return a void episode for a task that showed no page."""
    masked = mask_task(task)
    step = Step(0, Observation("RootWebArea ''", masked.start[0] * task.is_on_the_web), None)
    trajectory = Trajectory("", site_of(masked.start[0]), masked.goal, (step,))
    return EpisodeRecord(masked, trajectory, Evidence(), reason, is_void=True)
