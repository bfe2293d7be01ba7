"""A cycle's tasks for each site: given ones that are still unsolved, written ones and walked ones."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from random import Random

from foreclick.agents.train.recipes import PolicyRecipe
from foreclick.core.checks import Record
from foreclick.core.concurrency import run_sync
from foreclick.core.selection import in_turns
from foreclick.core.tasks import Task
from foreclick.core.text import digest
from foreclick.environment.sites import is_local
from foreclick.exploration import explore
from foreclick.improvement.curriculum import Curriculum, site
from foreclick.improvement.episodes import Episodes
from foreclick.llm.roles import Roles
from foreclick.taskgen.explored import WALKER, ErrandRunner
from foreclick.taskgen.self_instruct import written_tasks

_ACTIONS_FOR_A_TASK, _STEPS_FOR_A_TASK = 2, 10


class Found(Record):
    """`spare` is for sites that turn out to be hard. `walked` are episodes, which took `steps` to find."""

    tasks: tuple[Task, ...] = ()
    spare: tuple[Task, ...] = ()
    walked: tuple[int, ...] = ()
    steps: int = 0


@dataclass(frozen=True)
class TaskFinder:
    episodes: Episodes
    curriculum: Curriculum
    given: Sequence[Task]
    recipe: PolicyRecipe
    roles: Roles
    limit: int | None

    def find(self, cycle: int, solved: Collection[str], earlier: Sequence[Task]) -> Found:
        """`solved` are ids, and `earlier` the tasks of earlier cycles. Sites take turns."""
        tasks: list[tuple[int, Task]] = []
        spare: list[tuple[int, Task]] = []
        steps, size = 0, self.recipe.tasks_per_site
        sites = sorted(set(map(site, self.given)))
        for at, name in enumerate(sites):
            own = [task for task in self.given if site(task) == name]
            shuffled = sorted(own, key=lambda task: digest(cycle, task.id))  # Another order at each cycle.
            unsolved = in_turns((e for e in shuffled if e.id not in solved), lambda task: task.template)
            written = self._written([*own, *(each for each in earlier if site(each) == name)], cycle)
            tasks += enumerate([*written[0::2], *unsolved[:size]])
            spare += enumerate([*written[1::2], *unsolved[size : 2 * size]])
            steps += self._walk(own[0], cycle, self._walks(at, len(sites)))
        first, second = ([task for _, task in sorted(each, key=lambda e: e[0])] for each in (tasks, spare))
        runs = [
            self.episodes.read(e)
            for e in self.episodes.store.episode_headings()
            if e.policy == _walker(cycle)
        ]
        walked, steps = (each.episode for each in runs if each.has_passed), steps + sum(e.steps for e in runs)
        room = None if self.limit is None else max(self.limit - len(first), 0)
        return Found(
            tasks=tuple(first[: self.limit]), spare=tuple(second[:room]), walked=tuple(walked), steps=steps
        )

    def _written(self, seeds: Sequence[Task], cycle: int) -> list[Task]:
        if not (count := min(2 * self.recipe.written_tasks, 2 * (self.limit or self.recipe.written_tasks))):
            return []
        chance = Random(f"{self.recipe.seed} {cycle}")
        return run_sync(written_tasks(self.roles.open("writer").model, seeds, count, self.curriculum, chance))

    def _walks(self, at: int, sites: int) -> int:
        """Sites share the limit, and half of the cycle's steps."""
        affordable = self.recipe.steps_per_cycle // 2 // (_ACTIONS_FOR_A_TASK + _STEPS_FOR_A_TASK)
        return min(self.recipe.walked_tasks, len(range(at, min(affordable, self.limit or affordable), sites)))

    def _walk(self, like: Task, cycle: int, count: int) -> int:
        """The explorer's own steps."""
        if not count:
            return 0
        start, actions = like.start[0], count * _ACTIONS_FOR_A_TASK
        login = None if is_local(start) else like.login
        explore(start, self.episodes.store.folder, budget=cycle * actions, seed=self.recipe.seed, login=login)
        walker = ErrandRunner(self.episodes, like, self.curriculum, _walker(cycle))
        run_sync(walker.walk(count, count * _STEPS_FOR_A_TASK))
        return actions


def _walker(cycle: int) -> str:
    return f"{WALKER} {cycle}"
