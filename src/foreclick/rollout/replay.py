"""`replay`: take a stored episode's actions again, with no model, and see whether the same things happen."""

import re
from collections import Counter
from collections.abc import AsyncIterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from foreclick.browser.dialogs import ANSWERED_NO
from foreclick.core.access import GivenCredentials, GivenProxy, read_access
from foreclick.core.actions import Action
from foreclick.core.concurrency import sync_twin
from foreclick.core.elements import for_another_visit
from foreclick.core.errors import ForeclickError, Unscored
from foreclick.core.grammar import make_action
from foreclick.core.progress import progress
from foreclick.core.selection import is_picked, several
from foreclick.core.tasks import Change, Evidence, Task
from foreclick.core.types import Observation, Step, Trajectory
from foreclick.core.urls import origin_of
from foreclick.environment.apps import OwnApps
from foreclick.environment.browser import Browser, open_episode
from foreclick.environment.episode import Episode
from foreclick.environment.known_apps import require_known_apps
from foreclick.environment.settings import EpisodeSettings
from foreclick.environment.sites import is_local
from foreclick.revisions import AsRecorded
from foreclick.rollout.score import stored_episodes
from foreclick.safety.consent import Consent
from foreclick.safety.masker import Masker, is_masked
from foreclick.store import EpisodeHeading, StoreFolder

# In an app with a real clock and real chance, a time or a key is another at each run.
_MADE_ANEW = re.compile(
    r"\d{4}-\d\d-\d\d[\w:.+ -]*|[\d.]{9,}|\d\d:\d\d[\d:.]*|(?=[a-zA-Z_-]*\d)[\w-]{8,}|\w{20,}"
)


@dataclass(frozen=True)
class Replay:
    """What happened when one episode was taken again.

    Attributes:
        task, policy: The task's id and the agent's name.
        steps: How many actions the stored episode has.
        same_end: Whether the answer, the place and the changes to the site are the stored ones.
        differs_at: The first step whose page was not the stored one.
        problem: Why it could not go on.
    """

    task: str
    policy: str
    steps: int
    same_end: bool
    differs_at: int | None = None
    problem: str = ""


@dataclass(frozen=True)
class ReplayReport:
    """What `replay` found, with one entry in `episodes` for each that it took again."""

    episodes: list[Replay]


async def replay_async(
    store: str | Path,
    *,
    policy: str | None = None,
    only: Sequence[str] = (),
    limit: int | None = None,
    allow_writes: bool = False,
    reset: str | None = None,
    http_credentials: GivenCredentials = None,
    proxy: GivenProxy = None,
    ignore_https_errors: bool = False,
) -> ReplayReport:
    """Take stored episodes' actions again. Nothing is stored.

    Args:
        store: The store's folder.
        policy: The name of the one agent whose episodes are taken.
        only: Patterns for the tasks' ids.
        limit: The most episodes to take.
        allow_writes: Whether a live site gets their writes again.
        reset: A shell command that restores a live site, which then gets the writes too.
        http_credentials, proxy, ignore_https_errors: For a staging site, as for `browse`.

    Returns:
        For each episode, whether the same things happened.
    """
    consent = Consent(allow_writes, reset, access=read_access(http_credentials, proxy, ignore_https_errors))
    with StoreFolder(store) as source:
        stored = stored_episodes(source, policy)
        if not (chosen := [each for each in stored if is_picked(each.task.id, only)]):
            raise ForeclickError(
                f"No stored task's id fits {', '.join(several(only))}. One is {stored[0].task.id}."
            )
        async with Browser() as browser:
            return ReplayReport(
                [await _replay(browser, source, e, consent) for e in progress(chosen[:limit], "Replaying")]
            )


replay = sync_twin(replay_async)


async def _replay(browser: Browser, store: StoreFolder, stored: EpisodeHeading, consent: Consent) -> Replay:
    trajectory, same_end, problem = store.trajectory(stored.trajectory), False, ""
    differing: list[int] = []
    settings = EpisodeSettings(browser.arena, reviser=AsRecorded(trajectory.turns), seed=stored.seed)
    # An episode in which no question waited for the agent had them all accepted, or met none.
    accepts = None if any(ANSWERED_NO in step.observation.error for step in trajectory.steps) else True
    try:
        require_known_apps(stored.task.start)
        async with open_episode(
            browser, stored.task, settings, consent.options | {"accept_dialogs": accepts}
        ) as episode:
            async for step in retrace(episode, trajectory):
                if step.observation.parsed.key != episode.context.observation.parsed.key:
                    differing.append(step.number)
            same_end = is_same_end(await episode.evidence(), store.evidence(stored), stored.task)
    except Unscored as failure:
        problem = str(failure)
    steps = sum(bool(step.action) for step in trajectory.steps)
    return Replay(stored.task.id, stored.policy, steps, same_end, min(differing, default=None), problem)


async def retrace(episode: Episode, trajectory: Trajectory) -> AsyncIterator[Step]:
    """Yield each stored step while the episode stands where that one did, and then take its action."""
    origins = _moved_origins(episode, trajectory)
    for step in trajectory.steps:
        if step.action or step is trajectory.steps[-1]:  # From the others, a revision took the page back.
            yield step
        if step.action is None:
            continue
        if episode.done:
            raise Unscored("replay", f"the episode now ends before step {step.number}.")
        if is_masked(step.action.text):
            raise Unscored("replay", f"step {step.number} typed a secret, which is never stored.")
        if (action := carried_over(step, episode.context.observation)) is None:
            raise Unscored("replay", f"the element of step {step.number} is no longer on the page.")
        await episode.step(_readdressed(action, origins))


def _moved_origins(episode: Episode, trajectory: Trajectory) -> dict[str, str]:
    """A local site has another port each time. Sites are paired in the order in which they were met."""
    if not is_local(episode.task.start[0]):
        return {}
    then = dict.fromkeys(filter(None, (origin_of(step.observation.url) for step in trajectory.steps)))
    now = dict.fromkeys(origin_of(tab.url) for tab in episode.context.observation.tabs)
    return dict(zip(then, now, strict=False))


def _readdressed(action: Action, origins: Mapping[str, str]) -> Action:
    url = str(dict(action.arguments).get("url", ""))
    old = origin_of(url)
    return make_action("goto", url=url.replace(old, origins[old], 1)) if old in origins else action


def carried_over(step: Step, now: Observation) -> Action | None:
    """Return the action with another visit's ids. One on an element that never was there is kept, to fail."""
    action, then = step.action, step.observation.parsed
    if action is None or (action.target is not None and then.find(action.target) is None):
        return action
    return for_another_visit(action, then, now.parsed)


def is_same_end(now: Evidence, then: Evidence, task: Task) -> bool:
    changes = Masker().value(then.changes)  # An earlier release stored the cells that are secret by name.
    is_same = (now.answer, now.url, now.changes) == (then.answer, then.url, changes)
    if OwnApps.has(task.start[0]):
        is_same = _lasting(now, now.changes) == _lasting(then, changes)
    return is_same and now.readings.items() <= then.readings.items()


def _lasting(end: Evidence, changes: Sequence[Change]) -> tuple[object, ...]:
    """What another run on an app gives again. Which files it touches depends on what its caches hold."""
    rows = Counter(
        (
            each.table,
            each.kind,
            *(_MADE_ANEW.sub("", str(cell)) for cell in (each.after or each.before or {}).values()),
        )
        for each in changes
        if each.table
    )
    return end.answer, _MADE_ANEW.sub("", end.url), rows, bool(changes)
