"""The preferences that rankers are trained and tested on, and their masking."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache

from foreclick.core.progress import progress
from foreclick.core.types import Candidate, Context, Decision, Observation, Step, Trajectory
from foreclick.datasets.privacy import Privacy


@dataclass(frozen=True)
class Preference:
    """At one state, the action that served the goal, and others that did not.

    `source` groups results: a site, or a benchmark's part. `true_changes`, where known, describes what each
    of `candidates` really did. Unless `verified`, nothing shows that the rejected actions would have failed.
    """

    source: str
    context: Context
    chosen: Candidate
    rejected: tuple[Candidate, ...]
    true_changes: tuple[str, ...] = ()
    verified: bool = False

    @property
    def candidates(self) -> tuple[Candidate, ...]:
        """The chosen one is first, so shuffle them for anything that could notice."""
        return (self.chosen, *self.rejected)


def mask_preferences(preferences: Sequence[Preference]) -> list[Preference]:
    """Return the same preferences in the same order, with secrets and personal data masked."""

    def as_trajectory(each: Preference) -> Trajectory:
        context = each.context
        last = Step(len(context.past), context.observation, None, decision=Decision(each.candidates))
        return Trajectory("", each.source, context.goal, (*context.past, last))

    privacy = Privacy(enumerate(map(as_trajectory, progress(preferences, "Scanning"))))
    if privacy.has_secrets:
        preferences = [privacy.without_secrets(each, at) for at, each in enumerate(preferences)]
    step, page = cache(privacy.scan.value), cache(privacy.scan.value)  # Many preferences share each.
    masked = []
    for each in preferences:
        context = each.context
        without_pages = replace(each, context=replace(context, observation=Observation(""), past=()))
        bare = privacy.scan.value(without_pages)
        seen, past = page(context.observation), tuple(map(step, context.past))
        masked.append(replace(bare, context=replace(bare.context, observation=seen, past=past)))
    return masked
