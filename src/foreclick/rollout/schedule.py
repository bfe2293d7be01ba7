"""Playing the tasks that a store lacks, and storing each episode as it ends."""

import logging
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import replace
from itertools import count

from foreclick.core.concurrency import gather
from foreclick.core.phrases import counted
from foreclick.core.progress import progress
from foreclick.core.selection import in_turns
from foreclick.core.tasks import Task
from foreclick.core.text import digest
from foreclick.environment.browser import Browser, reset_before_next_episode
from foreclick.environment.record import EpisodeRecord, Keep, unplayed
from foreclick.environment.site_faults import is_graded_by_answer
from foreclick.rollout.distributed import Play, on_cluster
from foreclick.rollout.live_sites import HostLocks, LiveSites, base_name, hosts_of
from foreclick.rollout.names import resuming
from foreclick.rollout.outcomes import Outcome
from foreclick.rollout.runner import Runner
from foreclick.rollout.score import grade_stored, needs_grading, stored_outcome
from foreclick.safety.consent import list_writes
from foreclick.safety.task_secrets import mask_task
from foreclick.store import StoredEpisode, StoreFolder
from foreclick.store.episodes import reward_for, task_version
from foreclick.store.runs import Grading
from foreclick.store.writes import EpisodeWrites
from foreclick.suites import Suite

log = logging.getLogger(__name__)


async def run_tasks(
    runner: Runner, suite: Suite, tasks: list[Task], store: StoreFolder, live: LiveSites | None = None
) -> list[Outcome]:
    """Play the tasks that the store lacks, and return each task's outcome as the store has it in the end.

    Only this process writes the store. `live` is shared by the runs of one command.
    """
    with resuming(store, runner) as name:
        store.runs.ask_for(name, runner.spec.seed, suite.source, suite.ids, tasks)
        return await _Schedule(runner, store, name, live or LiveSites()).run(tasks)


class _Schedule:
    """Which of one agent's episodes are played, in what order, and under which names they are stored."""

    def __init__(self, runner: Runner, store: StoreFolder, policy: str, live: LiveSites) -> None:
        self.runner, self.spec, self.store, self.live = runner, runner.spec, store, live
        self._policy, self._locks = policy, HostLocks()
        self._names: dict[str, str] = {}

    async def run(self, tasks: list[Task]) -> list[Outcome]:
        stored, graders = self._counted(tasks), self.runner.graders
        waiting = [
            (stored[e.id], e) for e in tasks if e.id in stored and needs_grading(stored[e.id], e, graders)
        ]
        if gradings := await grade_stored(self.store, waiting, graders):
            self.store.runs.regrade(gradings)
            stored = self._counted(tasks)
        self._tell_of([each for each in stored.values() if not each.is_void], len(tasks))
        left = [task for task in tasks if task.id not in stored or stored[task.id].is_void]
        # Chosen now, so that a second command which plays the same task meanwhile has the same name for it.
        self._names.update((task.id, self._free_name(task)) for task in left)
        if left := self._without_written(left, stored):
            if any(map(self.spec.consent.shares_live_site, left)):
                self.live.recall(self.store, [self._policy], may_write=self.spec.consent.allow_writes)
            async with (on_cluster if self.spec.cluster else _here)(self.runner, left) as (play, lanes):
                await self._play_all(play, lanes, self._in_order(left))
        stored = self._counted(tasks)
        return [stored_outcome(self.store, stored[task.id], task) for task in tasks]

    def _counted(self, tasks: Sequence[Task]) -> dict[str, StoredEpisode]:
        wanted = {(self.spec.seed, task.id, task_version(task)) for task in tasks}
        # Not only those that count: another command may ask for other versions while this one runs.
        return {e.task: e for e in self.store.episodes(self._policy) if (e.seed, e.task, e.version) in wanted}

    def _tell_of(self, done: list[StoredEpisode], total: int) -> None:
        if done:
            log.info("%s of %s episodes are in the store already.", f"{len(done):,}", f"{total:,}")
        if self.spec.screenshots and (
            bare := sum(not self.store.screenshots.has_any(e.trajectory) for e in done)
        ):
            log.warning(
                "The store has %s without screenshots. To play those again with screenshots, "
                "give another --name or --store.",
                counted(bare, "episode"),
            )

    def _without_written(self, tasks: list[Task], stored: dict[str, StoredEpisode]) -> list[Task]:
        """Leave out each task whose earlier try wrote to a live site and got no grade, and store why."""
        unfinished, left = self.store.writes.unfinished(), []
        for task in tasks:
            if not (sent := self.spec.consent.shares_live_site(task) and unfinished.get(self._job(task))):
                left.append(task)
                continue
            outcome = stored_outcome(self.store, stored[task.id]) if task.id in stored else None
            if outcome and outcome.writes:
                log.warning("%s is unscored. %s", task.id, outcome.grade)
            else:
                self._store(task, unplayed(task, "writes: an earlier try did not reach its end."), sent)
        return left

    def _in_order(self, tasks: list[Task]) -> list[Task]:
        """Sort by start, so that tabs stay warm. On a live site, questions come before what may write."""
        tasks = sorted(tasks, key=lambda task: task.start)
        if not any(map(self.spec.consent.writes_to_live_site, tasks)):
            return tasks
        return sorted(in_turns(tasks, lambda e: tuple(hosts_of(e))), key=lambda e: not is_graded_by_answer(e))

    def _job(self, task: Task) -> str:
        """Mending the agent or the checks, which gives the episode another name, undoes no write."""
        return digest(base_name(self._policy), self.spec.seed, task.id, task.start)

    def _free_name(self, task: Task) -> str:
        """An episode that turned out to be void only when it was graded has kept its name."""
        first = f"run/{self._policy}/{self.spec.seed}/{task.id}/{task_version(task)}"
        names = (f"{first}/{number}" if number > 1 else first for number in count(1))
        return next(name for name in names if not self.store.has_episode(name))

    async def _play_all(self, play: Play, lanes: int, left: list[Task]) -> None:
        """What a transient fault cost is played again at the end, and again for as long as that helps."""
        for round in count():
            lost: list[Task] = []
            waiting = progress(left, "Running again" if round else "Running")
            await gather(self._work(play, waiting, lost) for _ in range(min(lanes, len(left))))
            if not lost or (round and len(lost) == len(left)):
                return
            left = lost

    async def _work(self, play: Play, waiting: Iterator[Task], lost: list[Task]) -> None:
        for task in waiting:
            async with self._locks.take(hosts_of(task) * self.spec.consent.writes_to_live_site(task)):
                if await self._play(play, task):
                    lost.append(task)

    async def _play(self, play: Play, task: Task) -> bool:
        """Play one episode and store it, however it ends. Return whether to try it again."""
        writes = self.store.writes.of(self._names[task.id], self._job(task), self._policy, hosts_of(task))
        may_repeat = False

        def keep(record: EpisodeRecord) -> None:
            nonlocal may_repeat
            may_repeat = record.is_worth_repeating
            is_shared = self.spec.consent.shares_live_site(task) and not record.is_void
            if is_shared and (reason := self.live.admit(task, record.trajectory, record.evidence)):
                record = record._replace(grade=reason, is_void=True)
            if record.evidence.crash:
                writes.note_crash()
            self._store(task, record, writes.sent)

        try:
            await play(task, keep, writes)
        finally:
            if writes.sent:
                self.live.note_write(task)
        return may_repeat and not writes.sent

    def _store(self, task: Task, record: EpisodeRecord, sent: list[str]) -> None:
        (masked, trajectory, evidence, grade, is_void), name = record, self._names[task.id]
        if is_void and sent:
            grade = (
                f"It has sent {list_writes(sent)} to a live site, so it is not run again without --reset. "
                f"{str(grade).rstrip('.')}. Or undo that on the site, and run it under another --name."
            )
        if is_void:  # Named by what happened, so that the same failure is stored once.
            seen = ((step.observation.tree, step.observation.url, step.action) for step in trajectory.steps)
            name += f"/unscored-{digest(grade, *seen)[:8]}"
        if self.spec.cluster:  # A worker has the task's files at other paths.
            masked = masked.model_copy(update={"start": mask_task(task).start, "login": task.login})
        graders = self.runner.graders
        self.store.add_episode(
            replace(trajectory, name=name, reward=reward_for(grade)),
            self._policy,
            self.spec.seed,
            masked,
            evidence.model_copy(update={"writes": tuple(sent)}),
            Grading(grade, graders.mode, graders.model_for([task]) or "", is_void),
            task_version(task),
        )
        if isinstance(grade, str):
            log.warning("%s is unscored. %s", task.id, grade)


@asynccontextmanager
async def _here(runner: Runner, tasks: Sequence[Task]) -> AsyncIterator[tuple[Play, int]]:
    """Yield how to play an episode in this process, and how many to play at once."""
    # Episodes that took turns at one restorable site would replay each other at every step.
    is_reset = any(map(runner.spec.consent.resets, tasks))
    async with Browser() as browser:

        async def play(task: Task, keep: Keep, writes: EpisodeWrites) -> None:
            if is_reset:  # The last episode may have written by a request that looked harmless.
                reset_before_next_episode(browser)
            await runner.run_task(browser, task, keep, writes.add)

        yield play, 1 if is_reset else runner.spec.concurrency
