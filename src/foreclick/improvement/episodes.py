"""Running episodes into a store, and reading them back. What the store has is never run or graded again."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from foreclick.core.concurrency import run_sync
from foreclick.core.tasks import Grade, Task
from foreclick.core.user_code import resolve_timeout
from foreclick.graders.grade import Graders
from foreclick.improvement.report import GradedEpisode
from foreclick.rollout.live_sites import LiveSites
from foreclick.rollout.load import NamedPolicy
from foreclick.rollout.outcomes import Outcome, outcome_of
from foreclick.rollout.runner import Runner
from foreclick.rollout.schedule import run_tasks
from foreclick.rollout.spec import RunSpec
from foreclick.safety.consent import Consent
from foreclick.store import EpisodeHeading, StoredEpisode, StoreFolder
from foreclick.suites import Suite


@dataclass(frozen=True)
class EpisodeStore:
    """A store, with the settings for running episodes into it."""

    suite: Suite
    consent: Consent
    live: LiveSites
    store: StoreFolder
    graders: Graders
    concurrency: int
    screenshots: bool = False

    def run(self, policy: NamedPolicy, tasks: Sequence[Task], seed: int = 0) -> list[GradedEpisode]:
        """Return an episode for each task, in their order. Only those that the store lacks are played."""
        stored = self._stored(policy.name, seed)
        left = [e for e in tasks if e.id not in stored or not isinstance(stored[e.id].grade, Grade)]
        # A curriculum adds tasks of its own, so the suite's file does not show which were removed.
        suite = replace(self.suite, source="")
        spec = RunSpec(
            policy,
            policy.name,
            seed,
            self.concurrency,
            screenshots=self.screenshots,
            policy_timeout=resolve_timeout(),
            consent=self.consent,
        )
        runner = Runner(spec, policy, self.graders)
        outcomes = run_sync(run_tasks(runner, suite, left, self.store, self.live)) if left else []
        fresh = {each.task.id: each for each in outcomes}
        stored = self._stored(policy.name, seed)
        tries = []
        for task in tasks:
            if task.id in stored and (heading := self.store.episode_heading(stored[task.id].trajectory)):
                tries.append(self.read(heading, fresh.get(task.id)))
            else:
                tries.append(GradedEpisode(0, fresh[task.id]._replace(effort=None, has_answered=False)))
        return tries

    def read(self, heading: EpisodeHeading, fresh: Outcome | None = None) -> GradedEpisode:
        trajectory, grade = self.store.trajectory(heading.trajectory), self.store.grade(heading.trajectory)
        end = self.store.evidence(heading)
        outcome = fresh or outcome_of(
            heading.task, heading.policy, grade or "It has no grade.", trajectory, end
        )
        has_restarted = any(step.action and step.action.name == "restart" for step in trajectory.steps)
        return GradedEpisode(heading.trajectory, outcome, has_restarted)

    def _stored(self, name: str, seed: int) -> dict[str, StoredEpisode]:
        return {
            each.task: each for each in self.store.counted(name) if each.seed == seed and not each.is_void
        }
