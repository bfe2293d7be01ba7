"""Turning transitions into entries: those of a store, and the steps that an agent has just taken."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

import numpy as np

from foreclick.core.changes import Effect, effect_of
from foreclick.core.types import Context, Step, Transition
from foreclick.world_models.general.cues import extract_cue
from foreclick.world_models.memory.entries import (
    MemoryEntries,
    MemoryEntry,
    choices_for,
    deployment_of,
    outcome_of,
)
from foreclick.world_models.memory.placeholders import PlaceholderFinder, Placeholders
from foreclick.world_models.memory.recall import SIGNATURE_WIDTH, Recall, Signature, signature

Learnt = tuple[MemoryEntry, Signature]

MOST_STEPS = 200
_MOST_KEPT = 5000
_KEPT: dict[object, Learnt] = {}  # Each step is asked about again at every later one. It holds no tree.


def learn(
    transition: Transition, site: str, state: str, effect: Effect, finder: PlaceholderFinder | None = None
) -> Learnt:
    action, before, after = transition.action, transition.before.parsed, transition.after.parsed
    if page := finder and Placeholders(finder, action, before):
        action, before, after = page.action, page.tree, page.mask_tree(after)
    cue, outcome = (
        extract_cue(transition.context, action, before),
        outcome_of(transition, effect, before, after),
    )
    if page and outcome.data:  # A table may be named after its owner.
        outcome = replace(outcome, data=page.mask(outcome.data))
    entry = MemoryEntry(
        state, cue, outcome, site, deployment_of(transition.before), choices_for(before, action)
    )
    return entry, signature(cue, before)


def recall_of(learnt: list[Learnt]) -> Recall:
    signatures = np.array([each for _, each in learnt], np.uint32).reshape(-1, SIGNATURE_WIDTH)
    return Recall(MemoryEntries.of(entry for entry, _ in learnt), signatures)


def recall_of_past(context: Context) -> Recall:
    """The agent's last steps on this host. They are kept nowhere else, so one episode never sways another."""
    here, taken = deployment_of(context.observation), _transitions(context)
    return recall_of([_learn_once(each) for each in taken if deployment_of(each.before) == here])


def _transitions(context: Context) -> Iterator[Transition]:
    now = Step(context.past[-1].number + 1, context.observation, None)
    steps = list(enumerate((*context.past, now)))[-MOST_STEPS - 1 :]
    for (at, step), (_, following) in pairwise(steps):
        before, after = step.observation, following.observation
        # A revision of the goal may have put the page back.
        is_next = following.number == step.number + 1 and at + 1 not in context.revised_at
        if step.action and step.action.reaches_page and is_next and not (after.blocked or after.error):
            earlier = tuple(each.action for each in context.past[:at][-1:] if each.action)
            yield Transition(Context("", earlier, before), step.action, after)


def _learn_once(taken: Transition) -> Learnt:
    before, after = taken.before, taken.after
    key = hash(before.tree), before.url, taken.action, hash(after.tree), after.url, str(after.changes)
    if not (found := _KEPT.get(key)):
        if len(_KEPT) > _MOST_KEPT:
            _KEPT.clear()
        found = _KEPT[key] = learn(taken, "", before.parsed.key, effect_of(before.parsed, after.parsed))
    return found
