"""Preferences among a small policy's own proposals, which are what a ranker will be asked about.

A policy is always right about the goals that it learned from. So it is refitted without each of them.
"""

from collections.abc import Iterator, Sequence
from pathlib import Path

from foreclick.agents.loops import distinct
from foreclick.agents.small import SmallPolicy
from foreclick.agents.small.folder import PolicyCard, load_policy
from foreclick.core.progress import progress
from foreclick.core.types import Candidate, Trajectory
from foreclick.datasets.preference import Preference
from foreclick.store import Store
from foreclick.training.imitation import agrees, fit_policy, lessons_in, reader_for
from foreclick.training.policy import demonstrations

_FOLDS = 3
_CANDIDATES = 5


def proposal_preferences(store: Store, policy: Path) -> list[Preference]:
    """The demonstrated action against the others, at each step where the policy proposes it at all."""
    card = PolicyCard.read(policy)
    learned = demonstrations(store, card.per_template, card.seed)
    goals = {each.goal for each in learned}
    every = demonstrations(store, None, card.seed) if card.per_template else []
    if new := [each for each in every if each.goal not in goals]:
        return list(_preferences(load_policy(policy), new))
    reader = reader_for(learned)
    lessons = [lessons_in(each, reader) for each in progress(learned, "Reading demonstrations")]
    found: list[Preference] = []
    for fold in progress(range(min(_FOLDS, len(learned))), "Refitting the policy"):
        others = [each for at, each in enumerate(lessons) if at % _FOLDS != fold]
        found += _preferences(fit_policy(reader, others, card.seed), learned[fold::_FOLDS])
    return found


def _preferences(policy: SmallPolicy, shown: Sequence[Trajectory]) -> Iterator[Preference]:
    for trajectory in progress(shown, "Proposing"):
        for position, step in enumerate(trajectory.steps):
            if step.action is None:
                continue
            context, tree = trajectory.context(position), step.observation.parsed
            right, wrong = list[Candidate](), list[Candidate]()
            for each in distinct(policy.likeliest(context, _CANDIDATES), tree):
                is_twin = len(distinct((each, Candidate(step.action)), tree)) == 1
                (right if is_twin or agrees(each.action, step.action) else wrong).append(each)
            if right and wrong:
                yield Preference(trajectory.site, context, right[0], tuple(wrong))
