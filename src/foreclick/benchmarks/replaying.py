"""`replay`: take a stored episode's actions again, with no model, and see whether the same things happen."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from foreclick.benchmarks.scoring import stored_episodes
from foreclick.benchmarks.suites import Suite, suite_of
from foreclick.browser.browser import Browser
from foreclick.browser.dialogs import ANSWERED_NO
from foreclick.core.errors import ForeclickError, Unscored
from foreclick.core.progress import progress
from foreclick.core.selecting import is_picked, several
from foreclick.core.tasks import Evidence
from foreclick.core.types import Trajectory
from foreclick.core.waiting import run_sync
from foreclick.episodes.retracing import is_same_end, retrace
from foreclick.episodes.revising import AsRecorded
from foreclick.safety.consent import Consent
from foreclick.store import Store, StoredAttempt


@dataclass(frozen=True)
class Replay:
    """`differs_at` is the first step whose page was not the stored one. `problem` is why it could not go on.

    `same_end` says that the answer, the place and the changes to the site are the stored ones.
    """

    task: str
    policy: str
    steps: int
    same_end: bool
    differs_at: int | None = None
    problem: str = ""


@dataclass(frozen=True)
class ReplayReport:
    episodes: list[Replay]


def replay(
    store: str | Path,
    *,
    policy: str | None = None,
    only: Sequence[str] = (),
    limit: int | None = None,
    allow_writes: bool = False,
    reset: str | None = None,
) -> ReplayReport:
    """Take stored episodes' actions again. Nothing is stored.

    A live site gets their writes again only with `allow_writes`, or `reset`, a command that restores it.
    """
    consent = Consent(allow_writes, reset)
    with Store(store) as source:
        attempts = stored_episodes(source, policy)
    chosen = [e for e in attempts if is_picked(e.task.id, only)]
    if not chosen:
        raise ForeclickError(
            f"No stored task's id fits {', '.join(several(only))}. One is {attempts[0].task.id}."
        )
    return ReplayReport(run_sync(_replay_all(store, chosen[:limit], consent)))


async def _replay_all(folder: str | Path, attempts: list[StoredAttempt], consent: Consent) -> list[Replay]:
    with Store(folder) as store, suite_of([each.task for each in attempts], consent) as suite:
        async with Browser() as browser:
            return [
                await _replay(browser, suite, each, store.trajectory(each.trajectory), store.evidence(each))
                for each in progress(attempts, "Replaying")
            ]


async def _replay(
    browser: Browser, suite: Suite, stored: StoredAttempt, trajectory: Trajectory, end: Evidence
) -> Replay:
    differing: list[int] = []
    same_end, problem, reviser = False, "", AsRecorded(trajectory.turns)
    # An episode in which no question waited for the agent had them all accepted, or met none.
    accepts = None if any(ANSWERED_NO in step.observation.error for step in trajectory.steps) else True
    try:
        async with suite.begin(browser, stored.task, stored.seed, reviser, accept_dialogs=accepts) as attempt:
            async for step in retrace(attempt, trajectory):
                if step.observation.parsed.key != attempt.context.observation.parsed.key:
                    differing.append(step.number)
            same_end = is_same_end(await attempt.evidence(), end)
    except Unscored as failure:
        problem = str(failure)
    steps = sum(bool(step.action) for step in trajectory.steps)
    return Replay(stored.task.id, stored.policy, steps, same_end, min(differing, default=None), problem)
