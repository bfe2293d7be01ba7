"""Labels from what happens: each candidate is taken in a fork, and the task is played out and graded."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from foreclick.core.changes import describe_outcome
from foreclick.core.concurrency import gather
from foreclick.core.errors import Unscored
from foreclick.core.protocols import Policy
from foreclick.core.types import Candidate, Decision, Transition
from foreclick.environment.episode import Episode
from foreclick.graders.grade import Graders

_DISCOUNT = 0.95  # For each step to the end, so that a detour is worth less than the direct way.


@dataclass(frozen=True)
class Labeller:
    """`finisher` makes the policy that takes over in a branch."""

    attempt: Episode
    finisher: Callable[[], Policy]
    graders: Graders

    async def __call__(self, decision: Decision) -> Decision:
        if len(decision.candidates) < 2:
            return decision
        returns, outcomes = zip(*await gather(map(self._played_out, decision.candidates)), strict=True)
        return replace(decision, returns=returns, outcomes=outcomes)

    async def _played_out(self, candidate: Candidate) -> tuple[float | None, str]:
        context, outcome = self.attempt.context, ""
        try:
            async with self.attempt.fork() as branch:
                after = await branch.step(candidate.action)
                outcome = describe_outcome(Transition(context, candidate.action, after))
                await branch.play(self.finisher())
                evidence = await branch.evidence_for(self.graders)
            played = branch.trajectory()
            if any(step.observation.blocked for step in played.steps):
                return None, outcome  # A live site's fork cannot write, so its failure would mean nothing.
            grade = await self.graders.grade(branch.task, evidence, played)
        except Unscored:
            return None, outcome
        return grade.passed * _DISCOUNT ** (len(played.steps) - len(context.past)), outcome
