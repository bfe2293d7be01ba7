"""Trying each task within a budget of steps, until its checks or a judge accept an episode."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean

from foreclick.agents.agent import Agent
from foreclick.agents.linear.hunches import Hunches
from foreclick.agents.train.recipes import PolicyRecipe
from foreclick.core.checks import WholeTrajectory
from foreclick.core.errors import Unscored
from foreclick.core.files import write_text
from foreclick.core.tasks import Evidence, Grade, Task
from foreclick.core.text import digest
from foreclick.core.types import Trajectory
from foreclick.graders.grade import Graders
from foreclick.improvement.episodes import EpisodeStore
from foreclick.improvement.learners import Sampling, TrainedAgent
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
    hunches: Hunches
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
        for number in range(self.recipe.tries):
            seed, waiting = self.cycle * _SEEDS_OF_A_CYCLE + number, list(left)
            policy = self._policy(number, seed)
            while waiting and (room := (self.budget - sum(each.steps for each in self.tries)) // longest) > 0:
                self.tries += self.episodes.run(policy, waiting[:room], seed)
                waiting = waiting[room:]
            accepted = {each.task.id for each in self.tries if each.has_passed}
            left = [task for task in left if task.id not in accepted]

    def _policy(self, number: int, seed: int) -> NamedPolicy:
        if number < max(self.recipe.tries - self.recipe.hunch_tries, 1):
            return self.trained.policy(f"cycle {self.cycle}", seed)
        agent = Agent(Sampling(self.hunches, self.recipe.temperature, seed))
        return NamedPolicy(f"cycle {self.cycle}, by hunches", lambda task, arena: agent)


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
