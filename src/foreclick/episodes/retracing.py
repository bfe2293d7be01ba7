"""Taking a stored episode's actions again."""

from collections.abc import AsyncIterator, Mapping

from foreclick.core.actions import Action
from foreclick.core.elements import for_another_visit
from foreclick.core.errors import Unscored
from foreclick.core.grammar import make_action
from foreclick.core.tasks import Evidence
from foreclick.core.types import Observation, Step, Trajectory
from foreclick.core.urls import origin_of
from foreclick.episodes.attempt import Episode
from foreclick.safety.masker import is_masked
from foreclick.sites.catalogue import is_local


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
