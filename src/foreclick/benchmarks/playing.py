"""One episode, from its task to all that is stored of it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from foreclick.benchmarks.policies import Contender
from foreclick.benchmarks.scoring import grade_of
from foreclick.benchmarks.suites import Suite
from foreclick.browser.browser import Browser
from foreclick.core.tasks import Evidence, Grade, Task
from foreclick.core.types import Trajectory
from foreclick.episodes.branching import Labeller
from foreclick.episodes.choosing import failure_in
from foreclick.episodes.revising import AtMilestones
from foreclick.episodes.strategies import strategy_named
from foreclick.graders.grading import Graders
from foreclick.safety.task_secrets import mask_task, needs_secrets_to_grade


class Played(NamedTuple):
    """All of it is masked. `grade` is the reason, where there is none."""

    task: Task
    trajectory: Trajectory
    evidence: Evidence
    grade: Grade | str


Keep = Callable[[Played], None]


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
        """If only the grading fails, the episode is kept, and the next run or `score` grades it."""
        policy = self.contender.cast(task, browser.arena)
        reviser = AtMilestones(strategy_named(self.contender.strategy), self.graders.roles)
        async with self.suite.begin(browser, task, self.seed, reviser, on_write=on_write) as attempt:
            finisher = self.finisher and partial(self.finisher.cast, task, browser.arena)
            label = Labeller(attempt, finisher, self.graders) if finisher else None
            crash = await failure_in(attempt.play(policy, label, self.screenshots), self.policy_timeout)
            evidence = await attempt.evidence_for(self.graders)
            evidence = evidence.model_copy(update={"crash": attempt.masker.prose(crash)})
        stored, mask = attempt.trajectory(screenshots=True), attempt.masker.value
        masked = mask_task(task, attempt.masker)
        grade: Grade | str = "The grading was cut short."
        try:
            graded = task if needs_secrets_to_grade(masked, mask(evidence)) else masked
            shown = attempt.trajectory(screenshots=self.graders.sees_screenshots)
            grade = await grade_of(self.graders, graded, evidence, shown)
        finally:
            keep(Played(masked, stored, mask(evidence), mask(grade)))
