"""A cycle's tasks for each site: given ones that are still unsolved, written ones and explored ones."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from random import Random

from foreclick.agents.train.recipes import PolicyRecipe
from foreclick.core.access import Access
from foreclick.core.checks import Record
from foreclick.core.concurrency import run_sync
from foreclick.core.selection import in_turns
from foreclick.core.tasks import Task
from foreclick.core.text import digest
from foreclick.environment.known_apps import require_known_apps
from foreclick.environment.sites import is_local
from foreclick.exploration import explore
from foreclick.improvement.curriculum import Curriculum
from foreclick.improvement.episodes import EpisodeStore
from foreclick.improvement.report import GradedEpisode
from foreclick.llm.roles import Roles
from foreclick.taskgen.acceptance import task_site
from foreclick.taskgen.explored import EXPLORER, ExploredTasks
from foreclick.taskgen.self_instruct import write_tasks

_ACTIONS_FOR_A_TASK, _STEPS_FOR_A_TASK = 2, 10


class CycleTasks(Record):
    """A cycle's tasks. `spare` ones are for hard sites. `walked` has explored tasks' episodes."""

    tasks: tuple[Task, ...] = ()
    spare: tuple[Task, ...] = ()
    walked: tuple[int, ...] = ()
    steps: int = 0  # What it took to find those.


@dataclass(frozen=True)
class TaskFinder:
    episodes: EpisodeStore
    curriculum: Curriculum
    given: Sequence[Task]
    recipe: PolicyRecipe
    roles: Roles
    limit: int | None

    def find(self, cycle: int, solved: Collection[str], earlier: Sequence[Task]) -> CycleTasks:
        """Choose and make a cycle's tasks, with sites in turn. `solved` has ids, and `earlier` past tasks."""
        tasks: list[tuple[int, Task]] = []
        spare: list[tuple[int, Task]] = []
        steps, size = 0, self.recipe.tasks_per_site
        sites = sorted(set(map(task_site, self.given)))
        for at, name in enumerate(sites):
            own = [task for task in self.given if task_site(task) == name]
            shuffled = sorted(own, key=lambda task: digest(cycle, task.id))  # Another order at each cycle.
            unsolved = in_turns((e for e in shuffled if e.id not in solved), lambda task: task.template)
            written = self._written([*own, *(each for each in earlier if task_site(each) == name)], cycle)
            tasks += enumerate([*written[0::2], *unsolved[:size]])
            spare += enumerate([*written[1::2], *unsolved[size : 2 * size]])
            steps += self._explore(own[0], cycle, self._explored_count(at, len(sites)))
        first, second = ([task for _, task in sorted(each, key=lambda e: e[0])] for each in (tasks, spare))
        runs = self._explored_runs(cycle)
        accepted, steps = tuple(e.episode for e in runs if e.has_passed), steps + sum(e.steps for e in runs)
        room = None if self.limit is None else max(self.limit - len(first), 0)
        return CycleTasks(
            tasks=tuple(first[: self.limit]), spare=tuple(second[:room]), walked=accepted, steps=steps
        )

    def with_passwords(self, found: CycleTasks) -> CycleTasks:
        """Give tasks that were saved, and so hold no password, those of the given tasks."""
        known = {(task.start, Access.of(task).as_stored()): Access.of(task).options for task in self.given}

        def restored(task: Task) -> Task:
            if all(task.start != each.start for each in self.given):
                require_known_apps(task.start)
            return task.model_copy(update=known.get((task.start, Access.of(task).as_stored())))

        tasks, spare = (tuple(map(restored, each)) for each in (found.tasks, found.spare))
        return found.model_copy(update={"tasks": tasks, "spare": spare})

    def _written(self, seeds: Sequence[Task], cycle: int) -> list[Task]:
        if not (count := min(2 * self.recipe.written_tasks, 2 * (self.limit or self.recipe.written_tasks))):
            return []
        chance = Random(f"{self.recipe.seed} {cycle}")
        return run_sync(write_tasks(self.roles.open("writer").model, seeds, count, self.curriculum, chance))

    def _explored_count(self, at: int, sites: int) -> int:
        """Sites share the limit, and half of the cycle's steps."""
        affordable = self.recipe.steps_per_cycle // 2 // (_ACTIONS_FOR_A_TASK + _STEPS_FOR_A_TASK)
        return min(self.recipe.walked_tasks, len(range(at, min(affordable, self.limit or affordable), sites)))

    def _explore(self, example: Task, cycle: int, count: int) -> int:
        """Explore a task's site, and make `count` tasks from that. Return the explorer's own steps."""
        if not count:
            return 0
        store, start, actions = self.episodes.store, example.start[0], count * _ACTIONS_FOR_A_TASK
        login = None if is_local(start) else example.login
        given = self.episodes.consent.access
        access = {} if is_local(start) else given.over(Access.of(example)).options
        explore(start, store.folder, budget=cycle * actions, seed=self.recipe.seed, login=login, **access)
        done = [each for each in self._explored_runs(cycle) if task_site(each.task) == task_site(example)]
        steps = count * _STEPS_FOR_A_TASK - sum(each.steps for each in done)
        left = count - sum(each.has_passed for each in done)
        tasks = ExploredTasks(store, example, self.curriculum, left, steps, given)
        run_sync(tasks.make(f"{EXPLORER} {cycle}", self.episodes.concurrency, self.episodes.screenshots))
        return actions

    def _explored_runs(self, cycle: int) -> list[GradedEpisode]:
        stored = self.episodes.store.episode_headings()
        return [self.episodes.read(each) for each in stored if each.policy == f"{EXPLORER} {cycle}"]
