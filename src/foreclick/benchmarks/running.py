"""`run`: a policy on many tasks at once. Each episode is stored as it ends, so a run can resume."""

import logging
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from functools import partial
from itertools import count
from pathlib import Path

from foreclick.benchmarks.playing import Cast, Keep, Played
from foreclick.benchmarks.policies import AnyPolicy, graders_beside, open_policy
from foreclick.benchmarks.resuming import resuming
from foreclick.benchmarks.scoring import regraded
from foreclick.benchmarks.suites import Suite, open_suite, with_twins
from foreclick.benchmarks.touring import Play, Tour
from foreclick.browser.browser import Browser
from foreclick.cluster.spreading import shard_of
from foreclick.core.errors import ForeclickError, Unscored
from foreclick.core.progress import progress
from foreclick.core.tasks import Grade, Task
from foreclick.core.text import digest
from foreclick.core.user_code import resolve_timeout, timeout_flag
from foreclick.core.waiting import together, wait_for
from foreclick.episodes.strategies import BASELINE, strategy_named
from foreclick.graders.grading import Mode
from foreclick.metrics.outcomes import Outcome, outcome_of
from foreclick.metrics.success import RunReport, summary
from foreclick.models.usage import shared_caps
from foreclick.safety.consent import Consent, listed
from foreclick.safety.task_secrets import mask_task, secret_values
from foreclick.store import Store, StoredAttempt
from foreclick.store.writes import EpisodeWrites

log = logging.getLogger(__name__)

_PASSING = ("browser", "site", "model", "worker")  # Boundaries whose failures may not happen again.


@shared_caps()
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
    policy_timeout: float | None = None,
    cluster: str | None = None,
    shard: str | None = None,
    allow_writes: bool = False,
    reset: str | None = None,
    accept_dialogs: bool = False,
    model: str | None = None,
    base_url: str | None = None,
) -> RunReport:
    """`tasks` is a suite's name, a file or a list. `only` has patterns for ids, such as "shop.*".

    An episode that the store has for this task, seed and `name` (by default the policy's) is not run again.
    `strategy` is what a revision does to the agent. `twins` adds a static one for each additive task.
    `label_with` is a policy that plays the task out after each candidate, in a fork, for `train_ranker`.
    `screenshots` stores one for each step, for the viewer.
    `policy_timeout` is the seconds for one call to your own policy, ranker or world model: by default 300.
    `cluster` is "local" or a Ray cluster's address. `shard`, such as "0/8", runs that part of the tasks.
    A live site gets no write without `allow_writes`, or `reset`, a shell command that restores its data.
    `accept_dialogs` answers its questions yes before the agent sees them.
    """
    check_sizes(limit, concurrency)
    contender = open_policy(policy, seed, model, base_url)
    finisher = open_policy(label_with, seed, model, base_url) if label_with else None
    labelled = f" --label-with {finisher.name}" if finisher else ""
    seconds = resolve_timeout(policy_timeout)
    name = name or contender.name + labelled + timeout_flag(seconds)
    contender = replace(contender, name=name).under(strategy)
    graders = graders_beside([contender], mode, model, base_url)
    with open_suite(tasks, Consent(allow_writes, reset, accept_dialogs)) as suite:
        chosen = suite.choose(split, only, limit, seed)
        chosen = with_twins(chosen) if twins else chosen
        chosen = shard_of(chosen, shard, "tasks")
        check_live_tasks(suite, chosen, [strategy], cluster)
        with Store(store, create=True) as target:
            tour = Tour(cluster, policy, label_with, model, base_url) if cluster else None
            runner = Runner(
                Cast(suite, contender, seed, graders, finisher, screenshots, seconds), target, tour
            )
            return summary(wait_for(runner.run(chosen, concurrency)), graders.model_for(chosen))


def check_sizes(limit: int | None, concurrency: int) -> None:
    if concurrency < 1 or (limit is not None and limit < 1):
        raise ForeclickError("The limit and the concurrency must be at least 1.")


def check_live_tasks(
    suite: Suite, tasks: Sequence[Task], strategies: Sequence[str], cluster: str | None
) -> None:
    """Refuse what would send a write twice, or reset a site under another episode."""
    if cluster and suite.consent.reset and any(task.is_on_the_web for task in tasks):
        raise ForeclickError("Workers cannot take turns at one site. Leave out --cluster or --reset.")
    revised = next((task for task in tasks if task.revisions and suite.writes_to_live_site(task)), None)
    for name in strategies:
        if revised and (strategy_named(name).resets or strategy_named(name).rewinds):
            raise ForeclickError(
                f"The strategy {name} goes back, and the live site of {revised.id} would keep the writes and "
                "get them again. Give --reset with a command that restores it, or choose another strategy."
            )


@dataclass(frozen=True)
class Runner:
    """With a `tour`, episodes are played on a cluster. Only this process writes the store."""

    cast: Cast
    store: Store
    tour: Tour | None = None

    async def run(self, tasks: list[Task], concurrency: int) -> list[Outcome]:
        """In the order of the tasks."""
        with resuming(self.store, self.cast.contender, self.cast.seed) as contender:
            return await replace(self, cast=replace(self.cast, contender=contender))._run(tasks, concurrency)

    async def _run(self, tasks: list[Task], concurrency: int) -> list[Outcome]:
        done = self._stored(tasks)
        if done:
            log.info("%s of %s episodes are in the store already.", f"{len(done):,}", f"{len(tasks):,}")
        outcomes = {each.task.id: each for each in await regraded(self.store, done, self.cast.graders)}
        outcomes |= self._left_out(tasks, outcomes)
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

    def _left_out(self, tasks: list[Task], done: dict[str, Outcome]) -> dict[str, Outcome]:
        """The tasks whose episode wrote to a live site and did not end. Say what stored ones wrote, too."""
        for each in (each for each in done.values() if each.writes):
            log.info("%s is not run again: it has sent %s.", each.task.id, listed(each.writes))
        unfinished, left_out = self.store.writes.unfinished(), {}
        for task in (each for each in tasks if each.id not in done and self._job(each) in unfinished):
            reason = "writes: an earlier try did not reach its end."
            left_out[task.id] = self._unscored(task, reason, unfinished[self._job(task)])
            log.warning("%s is unscored. %s", task.id, left_out[task.id].grade)
        return left_out

    def _unscored(self, task: Task, reason: str, sent: list[str]) -> Outcome:
        if sent:
            reason = (
                f"It has sent {listed(sent)} to a live site, so it is not run again. {reason.rstrip('.')}. "
                "Undo that on the site, and then run it under another --name."
            )
        return Outcome(mask_task(task), self.cast.contender.name, reason, writes=tuple(sent))

    def _job(self, task: Task) -> str:
        """Mending the agent or the checks, which gives the episode another name, undoes no write."""
        return digest(self.cast.contender.name.partition(" #")[0], self.cast.seed, task.id, task.start)

    def _name(self, task: Task) -> str:
        return f"run/{self.cast.contender.name}/{self.cast.seed}/{task.id}/{_identity(task)[:8]}"

    @asynccontextmanager
    async def _stage(self, tasks: list[Task], concurrency: int) -> AsyncIterator[tuple[Play, int]]:
        if self.tour:
            with self.tour.stage(self.cast, tasks, concurrency) as stage:
                yield stage
        else:
            async with Browser() as browser:

                async def play(task: Task, keep: Keep, writes: EpisodeWrites) -> None:
                    await self.cast.play(browser, task, keep, writes.add)

                # Episodes that took turns at one restorable site would replay each other at every step.
                is_shared = self.cast.suite.consent.reset and any(task.is_on_the_web for task in tasks)
                yield play, 1 if is_shared else concurrency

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
            writes = self.store.writes.of(self._name(task), self._job(task))
            try:
                await play(task, partial(self._keep, task, outcomes, writes), writes)
            except Unscored as failure:
                outcomes[task.id] = self._unscored(task, str(failure), writes.sent)
                lost += [task] * (failure.boundary in _PASSING and not writes.sent)
            if isinstance(reason := outcomes[task.id].grade, str):
                log.warning("%s is unscored. %s", task.id, reason)

    def _keep(self, task: Task, outcomes: dict[str, Outcome], writes: EpisodeWrites, played: Played) -> None:
        (masked, trajectory, evidence, grade), name, seed = played, self.cast.contender.name, self.cast.seed
        trajectory = replace(
            trajectory,
            name=self._name(task),
            reward=float(grade.passed) if isinstance(grade, Grade) else None,
        )
        evidence = evidence.model_copy(update={"writes": tuple(writes.sent)})
        if self.tour:  # A worker has the task's files at other paths.
            masked = masked.model_copy(update={"start": mask_task(task).start, "login": task.login})
        self.store.add_attempt(trajectory, name, seed, masked, evidence, grade)
        outcomes[task.id] = outcome_of(masked, name, grade, trajectory, evidence)


def _identity(task: Task) -> str:
    """A check's kind is its default, so the dump leaves it out. Sources change nothing in an episode."""
    dump = task.model_dump_json(exclude_defaults=True, exclude={"sources"})
    return digest(dump, *(check.kind for check in task.all_checks), *secret_values(task).values())
