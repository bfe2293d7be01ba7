"""Playing one task to its record. It is the same in this process and on a worker."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

from foreclick.core.changes import describe_outcome
from foreclick.core.concurrency import gather
from foreclick.core.errors import Unscored
from foreclick.core.protocols import Policy
from foreclick.core.tasks import Task
from foreclick.core.types import Candidate, Decision, Transition
from foreclick.core.user_code import in_episode
from foreclick.environment.browser import Browser, open_episode
from foreclick.environment.episode import Episode, play_to_end, record_of
from foreclick.environment.record import Keep, unplayed
from foreclick.environment.settings import EpisodeSettings
from foreclick.environment.sites import Arena
from foreclick.graders.grade import Graders
from foreclick.revisions import AtMilestones, strategy_named
from foreclick.rollout.load import NamedPolicy, load_graders, open_policy
from foreclick.rollout.spec import RunSpec

_DISCOUNT = 0.95  # For each step to the end, so that a detour is worth less than the direct way.


@dataclass(frozen=True)
class Runner:
    """A `RunSpec` with its models loaded. `finisher` is the policy that `label_with` names."""

    spec: RunSpec
    policy: NamedPolicy
    graders: Graders
    finisher: NamedPolicy | None = None

    @classmethod
    def open(cls, spec: RunSpec, graders: Graders | None = None) -> Self:
        policy = open_policy(spec.policy, spec.model, spec.base_url)
        finisher = open_policy(spec.label_with, spec.model, spec.base_url) if spec.label_with else None
        graders = graders or load_graders([policy], spec.mode, spec.model, spec.base_url)
        return cls(spec, policy, graders, finisher)

    async def run_task(
        self, browser: Browser, task: Task, keep: Keep, on_write: Callable[[str], object]
    ) -> None:
        """Play and grade one episode, and hand its record to `keep`, even if the grading is cut short."""
        episode, failure, live = None, None, self.spec.consent.options | {"on_write": on_write}
        try:
            async with open_episode(browser, task, self._settings(task, browser.arena), live) as episode:
                with in_episode(self.spec.policy_timeout):
                    await episode.play(self.policy.for_task(task, browser.arena))
                await episode.grade()
        except Unscored as error:
            failure = error
        finally:
            if episode and (record := record_of(episode, failure)):
                keep(record)
            elif failure:  # Its first page could not be opened.
                keep(unplayed(task, str(failure)))

    def _settings(self, task: Task, arena: Arena) -> EpisodeSettings:
        async def label(episode: Episode, decision: Decision) -> Decision:
            if not self.finisher or len(decision.candidates) < 2:
                return decision
            tries = (_play_out(episode, e, self.finisher.for_task(task, arena)) for e in decision.candidates)
            returns, outcomes = zip(*await gather(tries), strict=True)
            return replace(decision, returns=returns, outcomes=outcomes)

        reviser = AtMilestones(strategy_named(self.spec.strategy), self.graders.roles)
        return EpisodeSettings(arena, self.graders, reviser, self.spec.seed, self.spec.screenshots, label)


async def _play_out(
    episode: Episode, candidate: Candidate, finisher: Policy | type[Policy] | str
) -> tuple[float | None, str]:
    """Take a candidate in a fork and let the finisher go on. Return its discounted grade, and what it did."""
    context, outcome = episode.context, ""
    try:
        async with episode.fork() as fork:
            outcome = describe_outcome(
                Transition(context, candidate.action, await fork.step(candidate.action))
            )
            await play_to_end(fork, finisher)
            steps = fork.trajectory().steps
            if any(step.observation.blocked for step in steps):
                return None, outcome  # A live site's fork cannot write, so its failure would mean nothing.
            grade = await fork.grade()
    except Unscored:
        return None, outcome
    return grade.passed * _DISCOUNT ** (len(steps) - len(context.past)), outcome
