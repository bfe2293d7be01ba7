"""`run`: a policy on many tasks at once. Each episode is stored as it ends, so a run can resume."""

import logging
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import count
from pathlib import Path

from foreclick.benchmarks.playing import Cast, Played
from foreclick.benchmarks.policies import AnyPolicy, graders_beside, open_policy
from foreclick.benchmarks.scoring import regraded
from foreclick.benchmarks.suites import open_suite, with_twins
from foreclick.benchmarks.touring import Play, Tour
from foreclick.browser.browser import Browser
from foreclick.cluster.spreading import shard_of
from foreclick.core.errors import ForeclickError, Unscored
from foreclick.core.progress import progress
from foreclick.core.tasks import Grade, Task
from foreclick.core.text import digest
from foreclick.core.waiting import together, wait_for
from foreclick.episodes.strategies import BASELINE
from foreclick.graders.grading import Mode
from foreclick.metrics.outcomes import Outcome, outcome_of
from foreclick.metrics.success import RunReport, summary
from foreclick.safety.task_secrets import mask_task, secret_values
from foreclick.store import Store, StoredAttempt

log = logging.getLogger(__name__)

_PASSING = ("browser", "site", "model", "worker")  # Boundaries whose failures may not happen again.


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
    cluster: str | None = None,
    shard: str | None = None,
    model: str | None = None,
    base_url: str | None = None,
) -> RunReport:
    """`tasks` is a suite's name, a file or a list. `only` has patterns for ids, such as "shop.*".

    An episode that the store has for this task, seed and `name` (by default the policy's) is not run again.
    `strategy` is what a revision does to the agent. `twins` adds a static one for each additive task.
    `label_with` is a policy that plays the task out after each candidate, in a fork, for `train_ranker`.
    `screenshots` stores one for each step, for the viewer.
    `cluster` is "local" or a Ray cluster's address. `shard`, such as "0/8", runs that part of the tasks.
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
        chosen = shard_of(chosen, shard, "tasks")
        with Store(store, create=True) as target:
            tour = Tour(cluster, policy, label_with, model, base_url) if cluster else None
            runner = Runner(Cast(suite, contender, seed, graders, finisher, screenshots), target, tour)
            return summary(wait_for(runner.run(chosen, concurrency)))


def check_sizes(limit: int | None, concurrency: int) -> None:
    if concurrency < 1 or (limit is not None and limit < 1):
        raise ForeclickError("The limit and the concurrency must be at least 1.")


@dataclass(frozen=True)
class Runner:
    """With a `tour`, episodes are played on a cluster. Only this process writes the store."""

    cast: Cast
    store: Store
    tour: Tour | None = None

    async def run(self, tasks: list[Task], concurrency: int) -> list[Outcome]:
        """In the order of the tasks."""
        done = self._stored(tasks)
        if done:
            log.info("%s of %s episodes are in the store already.", f"{len(done):,}", f"{len(tasks):,}")
        outcomes = {each.task.id: each for each in await regraded(self.store, done, self.cast.graders)}
        # By their starts, so that tabs stay warm.
        if left := sorted((task for task in tasks if task.id not in outcomes), key=lambda task: task.start):
            async with self._stage(left, concurrency) as (play, lanes):
                await self._play_all(play, lanes, left, outcomes)
        return [outcomes[task.id] for task in tasks]

    def _stored(self, tasks: list[Task]) -> list[StoredAttempt]:
        """Find the episodes that have run. A stored task is masked, so its name has to tell."""
        key, headings = (self.cast.contender.name, self.cast.seed), self.store.headings()
        own = [each for each in self.store.attempts() if (each.policy, each.seed) == key]
        stored = {self._name(each.task): each for each in own if not each.task.secrets}
        stored |= {headings[each.trajectory].name: each for each in own}
        found = ((task, stored.get(self._name(task))) for task in tasks)
        return [
            each._replace(task=each.task.model_copy(update={"sources": task.sources}))
            for task, each in found
            if each
        ]

    def _name(self, task: Task) -> str:
        return f"run/{self.cast.contender.name}/{self.cast.seed}/{task.id}/{_identity(task)[:8]}"

    @asynccontextmanager
    async def _stage(self, tasks: list[Task], concurrency: int) -> AsyncIterator[tuple[Play, int]]:
        if self.tour:
            with self.tour.stage(self.cast, tasks, concurrency) as stage:
                yield stage
        else:
            async with Browser() as browser:
                yield partial(self.cast.play, browser), concurrency

    async def _play_all(self, play: Play, lanes: int, left: list[Task], outcomes: dict[str, Outcome]) -> None:
        """What a passing fault cost is played again at the end, and again for as long as that helps."""
        for round in count():
            lost: list[Task] = []
            waiting = progress(left, "Running again" if round else "Running")
            await together(self._work(play, waiting, outcomes, lost) for _ in range(min(lanes, len(left))))
            if not lost or (round and len(lost) == len(left)):
                return
            left = lost

    async def _work(
        self, play: Play, waiting: Iterator[Task], outcomes: dict[str, Outcome], lost: list[Task]
    ) -> None:
        for task in waiting:
            try:
                await play(task, partial(self._keep, task, outcomes))
            except Unscored as failure:
                outcomes[task.id] = Outcome(mask_task(task), self.cast.contender.name, str(failure))
                lost += [task] * (failure.boundary in _PASSING)
            if isinstance(reason := outcomes[task.id].grade, str):
                log.warning("%s is unscored. %s", task.id, reason)

    def _keep(self, task: Task, outcomes: dict[str, Outcome], played: Played) -> None:
        (masked, trajectory, evidence, grade), name, seed = played, self.cast.contender.name, self.cast.seed
        trajectory = replace(
            trajectory,
            name=self._name(task),
            reward=float(grade.passed) if isinstance(grade, Grade) else None,
        )
        if self.tour:  # A worker has the task's files at other paths.
            masked = masked.model_copy(update={"start": mask_task(task).start, "login": task.login})
        self.store.add_attempt(trajectory, name, seed, masked, evidence, grade)
        outcomes[task.id] = outcome_of(masked, name, grade, trajectory, evidence)


def _identity(task: Task) -> str:
    """A check's kind is its default, so the dump leaves it out. Sources change nothing in an episode."""
    dump = task.model_dump_json(exclude_defaults=True, exclude={"sources"})
    return digest(dump, *(check.kind for check in task.all_checks), *secret_values(task).values())
