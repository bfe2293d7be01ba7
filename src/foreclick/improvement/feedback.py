"""Which explored episodes are learnt from: those that pass their exact checks, or that a model approves."""

from pathlib import Path

from foreclick.core.checks import WholeTrajectory
from foreclick.core.errors import Unscored
from foreclick.core.files import write_text
from foreclick.core.tasks import Evidence, Grade, Task
from foreclick.core.text import digest
from foreclick.core.types import Trajectory
from foreclick.graders.grading import Graders
from foreclick.metrics.cycles import JudgeQuality, judge_quality
from foreclick.models.roles import Roles


class Feedback(Graders):
    """With a judge, it is asked about every episode, and `folder` keeps its verdicts beside the checks'."""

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
