"""`run`: a policy on many tasks at once. Each episode is stored as it ends, so a run can resume."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from foreclick.benchmarks.policies import Casting, name_of, open_policy
from foreclick.benchmarks.scoring import grade_of, regraded
from foreclick.benchmarks.suites import Suite, open_suite
from foreclick.browser.browser import Browser
from foreclick.core.errors import ForeclickError, Unscored
from foreclick.core.progress import progress
from foreclick.core.protocols import Policy
from foreclick.core.tasks import Grade, Task
from foreclick.core.text import digest
from foreclick.core.waiting import together, wait_for
from foreclick.graders.grading import Graders, Mode
from foreclick.metrics.success import Outcome, RunReport, summary
from foreclick.models.roles import Roles
from foreclick.store import Store

log = logging.getLogger(__name__)


def run(
    tasks: str | Path | Sequence[Task],
    store: str | Path,
    *,
    policy: str | Policy,
    name: str | None = None,
    split: str | None = None,
    only: Sequence[str] = (),
    limit: int | None = None,
    seed: int = 0,
    concurrency: int = 4,
    mode: Mode = "strict",
    model: str | None = None,
    base_url: str | None = None,
) -> RunReport:
    """`tasks` is "arena", "miniwob", a file or a list. `only` has patterns for ids, such as "shop.*".

    An episode that the store has for this task, seed and `name` (by default the policy's) is not run again.
    """
    if concurrency < 1 or (limit is not None and limit < 1):
        raise ForeclickError("The limit and the concurrency must be at least 1.")
    casting, graders = open_policy(policy, seed), Graders(Roles(model, base_url), mode)
    with open_suite(tasks) as suite:
        chosen = suite.choose(split, [only] if isinstance(only, str) else only, limit, seed)
        with Store(store, create=True) as target:
            runner = _Runner(suite, target, casting, name or name_of(policy), seed, graders)
            return summary(wait_for(runner.run(chosen, concurrency)))


@dataclass
class _Runner:
    suite: Suite
    store: Store
    casting: Casting
    policy: str
    seed: int
    graders: Graders

    async def run(self, tasks: list[Task], concurrency: int) -> list[Outcome]:
        ours = (
            each for each in self.store.attempts() if (each.policy, each.seed) == (self.policy, self.seed)
        )
        stored = {_identity(each.task): each for each in ours}
        done = [stored[_identity(task)] for task in tasks if _identity(task) in stored]
        if done:
            log.info("%s of %s episodes are in the store already.", f"{len(done):,}", f"{len(tasks):,}")
        outcomes = await regraded(self.store, done, self.graders)
        left = (task for task in tasks if _identity(task) not in stored)
        waiting = progress(sorted(left, key=lambda task: task.start), "Running")  # So that tabs stay warm.
        async with Browser() as browser:
            await together(self._work(browser, waiting, outcomes) for _ in range(concurrency))
        return outcomes

    async def _work(self, browser: Browser, waiting: Iterator[Task], outcomes: list[Outcome]) -> None:
        for task in waiting:
            try:
                grade = await self._episode(browser, task)
            except Unscored as failure:
                grade = str(failure)
            if isinstance(grade, str):
                log.warning("%s is unscored. %s", task.id, grade)
            outcomes.append(Outcome(task, self.policy, grade))

    async def _episode(self, browser: Browser, task: Task) -> Grade | str:
        """If only the grading fails, the episode is kept, and the next run or `score` grades it."""
        policy = self.casting(task, browser.arena)
        async with self.suite.begin(browser, task, self.seed) as attempt:
            await attempt.play(policy)
            evidence = await attempt.evidence_for(self.graders)
        trajectory = attempt.trajectory(f"run/{self.policy}/{self.seed}/{task.id}/{_identity(task)[:8]}")
        grade: Grade | str = ""
        try:
            grade = await grade_of(self.graders, task, evidence, trajectory)
        finally:
            reward = float(grade.passed) if isinstance(grade, Grade) else None
            self.store.add_attempt(replace(trajectory, reward=reward), self.policy, self.seed, task, evidence)
        return grade


def _identity(task: Task) -> str:
    """A check's kind is its default, so the dump leaves it out."""
    return digest(task.model_dump_json(exclude_defaults=True), *(check.kind for check in task.checks))
