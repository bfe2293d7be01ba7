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
from foreclick.store import Store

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
        key = self.cast.contender.name, self.cast.seed
        stored = {_identity(e.task): e for e in self.store.attempts() if (e.policy, e.seed) == key}
        done = [stored[_identity(task)]._replace(task=task) for task in tasks if _identity(task) in stored]
        if done:
            log.info("%s of %s episodes are in the store already.", f"{len(done):,}", f"{len(tasks):,}")
        outcomes = {each.task.id: each for each in await regraded(self.store, done, self.cast.graders)}
        # By their starts, so that tabs stay warm.
        if left := sorted((task for task in tasks if task.id not in outcomes), key=lambda task: task.start):
            async with self._stage(left, concurrency) as (play, lanes):
                await self._play_all(play, lanes, left, outcomes)
        return [outcomes[task.id] for task in tasks]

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
                outcomes[task.id] = Outcome(task, self.cast.contender.name, str(failure))
                lost += [task] * (failure.boundary in _PASSING)
            if isinstance(reason := outcomes[task.id].grade, str):
                log.warning("%s is unscored. %s", task.id, reason)

    def _keep(self, task: Task, outcomes: dict[str, Outcome], played: Played) -> None:
        (trajectory, evidence, grade), name, seed = played, self.cast.contender.name, self.cast.seed
        trajectory = replace(
            trajectory,
            name=f"run/{name}/{seed}/{task.id}/{_identity(task)[:8]}",
            reward=float(grade.passed) if isinstance(grade, Grade) else None,
        )
        self.store.add_attempt(trajectory, name, seed, task, evidence, grade)
        outcomes[task.id] = outcome_of(task, name, grade, trajectory, evidence)


def _identity(task: Task) -> str:
    """A check's kind is its default, so the dump leaves it out. Sources change nothing in an episode."""
    dump = task.model_dump_json(exclude_defaults=True, exclude={"sources"})
    return digest(dump, *(check.kind for check in task.all_checks))
