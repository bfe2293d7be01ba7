"""`replay`: take a stored episode's actions again, with no model, and see whether the same things happen.

Taking a stored episode's actions again.
"""

from collections.abc import AsyncIterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from foreclick.arena.catalogue import is_local
from foreclick.browser.dialogs import ANSWERED_NO
from foreclick.core.actions import Action
from foreclick.core.concurrency import run_sync
from foreclick.core.elements import for_another_visit
from foreclick.core.errors import ForeclickError, Unscored
from foreclick.core.grammar import make_action
from foreclick.core.progress import progress
from foreclick.core.selection import is_picked, several
from foreclick.core.tasks import Evidence
from foreclick.core.types import Observation, Step, Trajectory
from foreclick.core.urls import origin_of
from foreclick.environment.browser import Browser
from foreclick.environment.episode import Episode
from foreclick.revisions import AsRecorded
from foreclick.rollout.score import stored_episodes
from foreclick.safety.consent import Consent
from foreclick.safety.masker import is_masked
from foreclick.store import EpisodeHeading, StoreFolder
from foreclick.suites import Suite, suite_of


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
    with StoreFolder(store) as source:
        attempts = stored_episodes(source, policy)
    chosen = [e for e in attempts if is_picked(e.task.id, only)]
    if not chosen:
        raise ForeclickError(
            f"No stored task's id fits {', '.join(several(only))}. One is {attempts[0].task.id}."
        )
    return ReplayReport(run_sync(_replay_all(store, chosen[:limit], consent)))


async def _replay_all(folder: str | Path, attempts: list[EpisodeHeading], consent: Consent) -> list[Replay]:
    with StoreFolder(folder) as store, suite_of([each.task for each in attempts], consent) as suite:
        async with Browser() as browser:
            return [
                await _replay(browser, suite, each, store.trajectory(each.trajectory), store.evidence(each))
                for each in progress(attempts, "Replaying")
            ]


async def _replay(
    browser: Browser, suite: Suite, stored: EpisodeHeading, trajectory: Trajectory, end: Evidence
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


async def retrace(attempt: Episode, trajectory: Trajectory) -> AsyncIterator[Step]:
    """Each stored step, while the attempt stands where it did. Its action is taken afterwards."""
    origins = _moved_origins(attempt, trajectory)
    for step in trajectory.steps:
        if step.action or step is trajectory.steps[-1]:  # From the others, a revision took the page back.
            yield step
        if step.action is None:
            continue
        if is_masked(step.action.text):
            raise Unscored("replay", f"step {step.number} typed a secret, which is never stored.")
        if (action := carried_over(step, attempt.context.observation)) is None:
            raise Unscored("replay", f"the element of step {step.number} is no longer on the page.")
        await attempt.step(_readdressed(action, origins))


def _moved_origins(attempt: Episode, trajectory: Trajectory) -> dict[str, str]:
    """A local site has another port each time. Sites are paired in the order in which they were met."""
    if not is_local(attempt.task.start[0]):
        return {}
    then = dict.fromkeys(filter(None, (origin_of(step.observation.url) for step in trajectory.steps)))
    now = dict.fromkeys(origin_of(tab.url) for tab in attempt.context.observation.tabs)
    return dict(zip(then, now, strict=False))


def _readdressed(action: Action, origins: Mapping[str, str]) -> Action:
    url = str(dict(action.arguments).get("url", ""))
    old = origin_of(url)
    return make_action("goto", url=url.replace(old, origins[old], 1)) if old in origins else action


def carried_over(step: Step, now: Observation) -> Action | None:
    """With the ids of another visit. An action on an element that never was there is kept, to fail again."""
    action, then = step.action, step.observation.parsed
    if action is None or (action.target is not None and then.find(action.target) is None):
        return action
    return for_another_visit(action, then, now.parsed)


def is_same_end(now: Evidence, then: Evidence) -> bool:
    is_same = (now.answer, now.url, now.changes) == (then.answer, then.url, then.changes)
    return is_same and now.readings.items() <= then.readings.items()
