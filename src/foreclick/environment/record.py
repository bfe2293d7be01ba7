"""All that is stored of an episode, and the rule for when it gets no grade."""

from collections.abc import Callable
from typing import NamedTuple

from foreclick.core.errors import Unscored
from foreclick.core.tasks import Evidence, Grade, Task, site_of
from foreclick.core.types import Observation, Step, Trajectory
from foreclick.graders.grade import Graders
from foreclick.safety.task_secrets import mask_task

_TRANSIENT = ("browser", "site", "model", "worker")  # Boundaries whose failures may not happen again.


class EpisodeRecord(NamedTuple):
    """An episode with its secrets masked. `grade` is the reason, where there is none."""

    task: Task
    trajectory: Trajectory
    evidence: Evidence
    grade: Grade | str
    is_void: bool = False  # The site, the browser or a model failed, so it can never get a grade.

    @property
    def is_worth_repeating(self) -> bool:
        return self.is_void and str(self.grade).partition(":")[0] in _TRANSIENT


Keep = Callable[[EpisodeRecord], None]


def unplayed(task: Task, reason: str) -> EpisodeRecord:
    """Return a void episode for a task that showed no page."""
    masked = mask_task(task)
    step = Step(0, Observation("RootWebArea ''", masked.start[0] * task.is_on_the_web), None)
    trajectory = Trajectory("", site_of(masked.start[0]), masked.goal, (step,))
    return EpisodeRecord(masked, trajectory, Evidence(), reason, is_void=True)


async def grade_of(
    graders: Graders, task: Task, evidence: Evidence, trajectory: Trajectory
) -> tuple[Grade | str, bool]:
    """Return the grade or why there is none, and whether the episode is void: it failed, under a doubt."""
    try:
        grade = await graders.grade(task, evidence, trajectory)
    except Unscored as failure:
        return str(failure), False
    return (evidence.doubt, True) if evidence.doubt and not grade.passed else (grade, False)
