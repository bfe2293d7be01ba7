"""Trying each task within a budget of steps, until its checks or a judge accept an episode."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean

from foreclick.agents.train.recipes import PolicyRecipe
from foreclick.core.checks import NoSideEffects, WholeTrajectory
from foreclick.core.concurrency import run_sync
from foreclick.core.errors import Unscored
from foreclick.core.files import write_text
from foreclick.core.tasks import Evidence, Grade, Task
from foreclick.core.text import digest
from foreclick.core.types import Trajectory
from foreclick.graders.grade import Graders
from foreclick.improvement.branches import TaskSearch
from foreclick.improvement.episodes import EpisodeStore
from foreclick.improvement.learners import TrainedAgent
from foreclick.improvement.move_record import MoveRecord
from foreclick.improvement.report import GradedEpisode, JudgeQuality, judge_quality
from foreclick.llm.roles import Roles
from foreclick.rollout.load import NamedPolicy
from foreclick.taskgen.acceptance import task_site

_SEEDS_OF_A_CYCLE = 1000


@dataclass
class Exploration:
    """One cycle's tries. Each follows from earlier episodes alone, so a second run finds them stored."""

    episodes: EpisodeStore
    trained: TrainedAgent
    recipe: PolicyRecipe
    cycle: int
    budget: int
    tries: list[GradedEpisode] = field(default_factory=list)

    def run(self, tasks: Sequence[Task], spare: Sequence[Task]) -> list[GradedEpisode]:
        """Difficulty-guided sampling gives `spare` tasks to the sites on which few were accepted."""
        self._try(tasks)
        accepted = {each.task.id for each in self.tries if each.has_passed}
        by_site = defaultdict(list)
        for task in tasks:
            by_site[task_site(task)].append(task.id in accepted)
        self._try([each for each in spare if fmean(by_site[task_site(each)] or [0]) < self.recipe.hard_below])
        return self.tries

    def _try(self, tasks: Sequence[Task]) -> None:
        longest = self.recipe.max_steps
        left = [task.model_copy(update={"max_steps": min(task.max_steps, longest)}) for task in tasks]
        # A tree has one goal, so a task whose goal is revised is sampled.
        self._search([task for task in left if self.recipe.search and not task.revisions])
        self._sample([task for task in left if not self.recipe.search or task.revisions])

    def _sample(self, left: list[Task]) -> None:
        for number in range(self.recipe.tries):
            if not left:
                return
            seed = self.cycle * _SEEDS_OF_A_CYCLE + number
            played = self._play(self.trained.policy(f"cycle {self.cycle}", seed), left, seed)
            left = [each.task for each in played if not each.has_passed]

    def _search(self, tasks: list[Task]) -> None:
        """Search one task of each template at a time, since what it teaches makes the others easy."""
        waiting: dict[str, list[Task]] = {}
        for task in tasks:
            waiting.setdefault(task.template or task.id, []).append(task)
        searches: dict[str, TaskSearch] = {}
        for alike in waiting.values():
            moves = MoveRecord()
            searches |= {e.id: TaskSearch(self.trained, self._unmet(e), e.max_steps, moves) for e in alike}
        policy = NamedPolicy(f"cycle {self.cycle}", lambda task, arena: searches[task.id].next_branch())
        for number in range(_SEEDS_OF_A_CYCLE):
            first = [each[0] for each in waiting.values() if each]
            if not (played := self._play(policy, first, self.cycle * _SEEDS_OF_A_CYCLE + number)):
                return
            for each in played:
                if not self._goes_on(searches[each.task.id], each):
                    waiting[each.task.template or each.task.id].pop(0)
                    del searches[each.task.id]

    def _goes_on(self, search: TaskSearch, branch: GradedEpisode) -> bool:
        """Learn from a branch. A write to a live site ends the search, since nothing can take it back."""
        grade, tries = branch.outcome.grade, sum(each.task.id == branch.task.id for each in self.tries)
        has_written = branch.outcome.writes and self.episodes.consent.writes_to_live_site(branch.task)
        if not isinstance(grade, Grade):
            return False
        run_sync(search.learn(self.episodes.store.trajectory(branch.episode), grade))
        return not (grade.passed or has_written or tries >= self.recipe.tries or search.is_exhausted)

    def _unmet(self, task: Task) -> int:
        """A judge gives one verdict, and so no credit for a part."""
        needed = sum(not isinstance(each, NoSideEffects) for each in task.checks)
        return needed if self.recipe.feedback == "checks" else 1

    def _play(self, policy: NamedPolicy, tasks: list[Task], seed: int) -> list[GradedEpisode]:
        """Play as many of the tasks as the budget surely allows."""
        played: list[GradedEpisode] = []
        while len(played) < len(tasks):
            spent = sum(each.steps for each in (*self.tries, *played))
            if (room := (self.budget - spent) // self.recipe.max_steps) <= 0:
                break
            played += self.episodes.run(policy, tasks[len(played) :][:room], seed)
        self.tries += played
        return played


class Feedback(Graders):
    """Grades explored episodes. A judge is asked about each, and `folder` keeps both verdicts."""

    sees_screenshots = True

    def __init__(self, roles: Roles, folder: Path, has_judge: bool, judge_decides: bool) -> None:
        super().__init__(roles)
        self._folder, self._has_judge, self._judge_decides = folder, has_judge, judge_decides

    async def grade(self, task: Task, evidence: Evidence, trajectory: Trajectory) -> Grade:
        checked = await super().grade(task, evidence, trajectory)
        if not self._has_judge or any(isinstance(each, WholeTrajectory) for each in task.all_checks):
            return checked
        unchecked = Task(
            id=task.id, goal=task.request(len(task.revisions)), start=task.start, checks=(WholeTrajectory(),)
        )
        try:
            judged = await super().grade(unchecked, evidence, trajectory)
        except Unscored:
            if self._judge_decides:
                raise
            return checked
        name = digest(task.id, *(step.action for step in trajectory.steps))[:16]
        write_text(self._folder / name, f"{judged.passed:d}{checked.passed:d}")
        return judged if self._judge_decides else checked

    def quality(self) -> JudgeQuality | None:
        verdicts = (each.read_text(encoding="utf-8") for each in self._folder.glob("[!.]*"))
        return judge_quality([(each[:1] == "1", each[1:] == "1") for each in verdicts])
