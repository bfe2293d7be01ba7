"""From which steps of a failed episode can a stronger policy still finish the task?"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from foreclick.core.autopsy import Recovery
from foreclick.core.errors import Unscored
from foreclick.core.protocols import Policy
from foreclick.core.types import Step, Trajectory
from foreclick.core.wording import action_in_short
from foreclick.episodes.attempt import Episode
from foreclick.episodes.retracing import carried_over, retrace
from foreclick.episodes.revising import AtMilestones
from foreclick.graders.grading import Graders

_LEAST_STEPS = 30


@dataclass(frozen=True)
class RecoveryProbe:
    """`finisher` makes the policy that takes over in a fork of `attempt`."""

    attempt: Episode
    finisher: Callable[[], Policy]
    graders: Graders

    async def rescues(self, failed: Trajectory) -> list[Recovery]:
        """While the episode goes a finisher's way, how that ended stands for its next step too."""
        rescues: list[Recovery] = []
        way: Sequence[Step] = ()
        passed = False
        async for step in retrace(self.attempt, failed):
            try:
                way, passed = (way, passed) if way else await self._finish(step)
            except Unscored:
                rescues.append(Recovery(step=step.number, succeeds=None))
                continue
            rescues.append(
                _rescue(step, way[0]) if way and passed else Recovery(step=step.number, succeeds=False)
            )
            keeps_to_it = way and step.action == carried_over(way[0], step.observation)
            is_revised = any(turn.step > step.number for turn in failed.turns)  # It may have come otherwise.
            way = way[1:] if keeps_to_it and not is_revised else ()
        return rescues

    async def _finish(self, step: Step) -> tuple[list[Step], bool]:
        """The finisher's way, and whether it passed. It has steps of its own: lost time loses no task."""
        async with self.attempt.fork() as branch:
            task = branch.task
            branch.task = task.model_copy(
                update={"max_steps": step.number + max(task.max_steps, _LEAST_STEPS)}
            )
            branch.reviser = AtMilestones(roles=self.graders.roles)
            await branch.play(self.finisher())
            evidence = await branch.evidence_for(self.graders)
        played = branch.trajectory()
        grade = await self.graders.grade(task, evidence, played)
        return [each for each in played.steps[step.number :] if each.action], grade.passed


def _rescue(step: Step, better: Step) -> Recovery:
    if not (action := carried_over(better, step.observation) or better.action):
        return Recovery(step=step.number, succeeds=True)
    words = action_in_short(action, step.observation.target_of(action))
    return Recovery(step=step.number, succeeds=True, action=str(action), words=words)
