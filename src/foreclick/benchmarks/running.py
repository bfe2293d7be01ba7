"""`run`: a policy on many tasks at once. Each episode is stored as it ends, so a run can resume."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from foreclick.benchmarks.policies import AnyPolicy, Contender, open_policy
from foreclick.benchmarks.scoring import grade_of, regraded
from foreclick.benchmarks.suites import Suite, open_suite, with_twins
from foreclick.browser.browser import Browser
from foreclick.core.errors import ForeclickError, Unscored
from foreclick.core.progress import progress
from foreclick.core.tasks import Grade, Task
from foreclick.core.text import digest
from foreclick.core.waiting import together, wait_for
from foreclick.episodes.branching import Labeller
from foreclick.episodes.revising import AtMilestones
from foreclick.episodes.strategies import BASELINE, strategy_named
from foreclick.graders.grading import Graders, Mode
from foreclick.metrics.outcomes import Outcome, outcome_of
from foreclick.metrics.success import RunReport, summary
from foreclick.models.roles import Roles
from foreclick.models.settings import is_in_the_file
from foreclick.store import Store

log = logging.getLogger(__name__)


def run(
    tasks: str | Path | Sequence[Task],
    store: str | Path,
    *,
    policy: AnyPolicy,
    name: str | None = None,
    split: str | None = None,
    only: Sequence[str] = (),
    limit: int | None = None,
    seed: int = 0,
    concurrency: int = 4,
    mode: Mode = "strict",
    strategy: str = BASELINE,
    twins: bool = False,
    label_with: AnyPolicy | None = None,
    screenshots: bool = False,
    model: str | None = None,
    base_url: str | None = None,
) -> RunReport:
    """`tasks` is a suite's name, a file or a list. `only` has patterns for ids, such as "shop.*".

    An episode that the store has for this task, seed and `name` (by default the policy's) is not run again.
    `strategy` is what a revision does to the agent. `twins` adds a static one for each additive task.
    `label_with` is a policy that plays the task out after each candidate, in a fork, for `train_ranker`.
    `screenshots` stores one for each step, for the viewer.
    """
    check_sizes(limit, concurrency)
    contender = open_policy(policy, seed, model, base_url)
    finisher = open_policy(label_with, seed, model, base_url) if label_with else None
    labelled = f" --label-with {finisher.name}" if finisher else ""
    contender = replace(contender, name=name or contender.name + labelled).under(strategy)
    graders = graders_beside([contender], mode, model, base_url)
    with open_suite(tasks) as suite:
        chosen = suite.choose(split, only, limit, seed)
        chosen = with_twins(chosen) if twins else chosen
        with Store(store, create=True) as target:
            runner = Runner(suite, target, contender, seed, graders, finisher, screenshots)
            return summary(wait_for(runner.run(chosen, concurrency)))


def check_sizes(limit: int | None, concurrency: int) -> None:
    if concurrency < 1 or (limit is not None and limit < 1):
        raise ForeclickError("The limit and the concurrency must be at least 1.")


def graders_beside(
    contenders: Sequence[Contender], mode: Mode, model: str | None, base_url: str | None
) -> Graders:
    """Flags that name the agent's model must not replace a grader that the settings file names."""
    is_taken = any(each.uses_llm for each in contenders) and is_in_the_file("grader")
    return Graders(Roles() if is_taken else Roles(model, base_url), mode)


@dataclass
class Runner:
    suite: Suite
    store: Store
    contender: Contender
    seed: int
    graders: Graders
    finisher: Contender | None = None
    screenshots: bool = False

    async def run(self, tasks: list[Task], concurrency: int) -> list[Outcome]:
        key = self.contender.name, self.seed
        stored = {_identity(e.task): e for e in self.store.attempts() if (e.policy, e.seed) == key}
        done = [stored[_identity(task)]._replace(task=task) for task in tasks if _identity(task) in stored]
        if done:
            log.info("%s of %s episodes are in the store already.", f"{len(done):,}", f"{len(tasks):,}")
        outcomes = await regraded(self.store, done, self.graders)
        left = [task for task in tasks if _identity(task) not in stored]
        if left:
            waiting = progress(
                sorted(left, key=lambda task: task.start), "Running"
            )  # So that tabs stay warm.
            async with Browser() as browser:
                await together(self._work(browser, waiting, outcomes) for _ in range(concurrency))
        return outcomes

    async def _work(self, browser: Browser, waiting: Iterator[Task], outcomes: list[Outcome]) -> None:
        for task in waiting:
            try:
                outcome = await self._episode(browser, task)
            except Unscored as failure:
                outcome = Outcome(task, self.contender.name, str(failure))
            if isinstance(outcome.grade, str):
                log.warning("%s is unscored. %s", task.id, outcome.grade)
            outcomes.append(outcome)

    async def _episode(self, browser: Browser, task: Task) -> Outcome:
        """If only the grading fails, the episode is kept, and the next run or `score` grades it."""
        name, policy = self.contender.name, self.contender.cast(task, browser.arena)
        reviser = AtMilestones(strategy_named(self.contender.strategy), self.graders.roles)
        async with self.suite.begin(browser, task, self.seed, reviser) as attempt:
            finisher = self.finisher and partial(self.finisher.cast, task, browser.arena)
            label = Labeller(attempt, finisher, self.graders) if finisher else None
            await attempt.play(policy, label, self.screenshots)
            evidence = await attempt.evidence_for(self.graders)
        trajectory = attempt.trajectory(
            f"run/{name}/{self.seed}/{task.id}/{_identity(task)[:8]}", screenshots=True
        )
        grade: Grade | str = "The grading was cut short."
        try:
            shown = attempt.trajectory(screenshots=self.graders.sees_screenshots)
            grade = await grade_of(self.graders, task, evidence, shown)
        finally:
            reward = float(grade.passed) if isinstance(grade, Grade) else None
            self.store.add_attempt(replace(trajectory, reward=reward), name, self.seed, task, evidence, grade)
        return outcome_of(task, name, grade, trajectory, evidence)


def _identity(task: Task) -> str:
    """A check's kind is its default, so the dump leaves it out. Sources change nothing in an episode."""
    dump = task.model_dump_json(exclude_defaults=True, exclude={"sources"})
    return digest(dump, *(check.kind for check in task.all_checks))
