"""Giving a preference's candidates their predicted states, their true ones, or none."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial

from foreclick.core.actions import Action
from foreclick.core.concurrency import gather, in_batches, or_unscored, run_sync
from foreclick.core.errors import Unscored
from foreclick.core.progress import progress
from foreclick.core.protocols import WorldModel
from foreclick.core.text import digest
from foreclick.core.types import Context, Prediction
from foreclick.core.user_code import ask_apart
from foreclick.datasets.splits import GoalSplit, goal_key
from foreclick.rankers.preferences import Preference
from foreclick.store import StoreFolder
from foreclick.world_models.general.cues import Cue, extract_cue
from foreclick.world_models.memory import Memory
from foreclick.world_models.train.memory import fit_memories

_log = logging.getLogger(__name__)

_AT_ONCE = 32
_FOLDS = 4
_HELD_OUT = _FOLDS  # The number of the model that knows every training goal.
_REHEARSED_A_FOLD = 1000  # For each model: together they cost what one full fit does.


def with_predictions(model: WorldModel, preferences: Sequence[Preference]) -> list[Preference | Unscored]:
    """Predict each candidate's state. Where the model failed, the failure takes the preference's place."""

    async def predict(preference: Preference) -> Preference:
        ask = partial(ask_apart, "world model", model.predict, preference.context)
        return _carrying(preference, await gather(ask(each.action) for each in preference.candidates))

    waiting = progress(preferences, "Predicting states")
    return run_sync(in_batches(lambda each: or_unscored(predict(each)), waiting, _AT_ONCE))


def with_true_changes(preference: Preference) -> Preference | Unscored:
    if not preference.true_changes:
        return Unscored("oracle", "what the candidates really did was not recorded.")
    return _carrying(preference, map(Prediction, preference.true_changes))


def without_predictions(preference: Preference) -> Preference:
    return _carrying(preference, [None] * len(preference.candidates))


def with_predictions_out_of_fold(
    store: StoreFolder, preferences: Sequence[Preference], split: GoalSplit
) -> list[Preference | Unscored]:
    """Predict with `memory` models that never saw the preference's goal, which need not be in the store.

    A memory recalls its own trajectories perfectly, and would teach a ranker to trust it too much. So one is
    fitted anew without each fold of the training goals, and one on them all for validation and test.
    """
    fold_of = {goal_key(goal): _fold(goal, split) for goal in {each.context.goal for each in preferences}}
    edges = store.edges()
    firsts = {edge.trajectory: edge for edge in reversed(edges)}
    stored = {identifier: store.transition(edge).context.goal for identifier, edge in firsts.items()}
    # A goal with no preference is in no fold, so every model learns from it.
    trainable = {
        identifier: fold_of.get(goal_key(goal))
        for identifier, goal in stored.items()
        if split.part_of(goal) == "train"
    }
    own_folds = [fold_of[goal_key(each.context.goal)] for each in preferences]
    folds = sorted(set(fold_of.values()))
    parts = [[edge for edge in edges if trainable.get(edge.trajectory, fold) != fold] for fold in folds]

    predicted: dict[int, Preference | Unscored] = {}
    _log.info("Refitting the memory model %s times, so that it predicts only goals new to it.", len(folds))
    for fold, memory in zip(folds, fit_memories(store, parts, split.seed, _REHEARSED_A_FOLD), strict=True):
        rows = {at: each for at, each in enumerate(preferences) if own_folds[at] == fold}
        predicted |= zip(rows, with_predictions(_GoalFoldModel(memory), list(rows.values())), strict=True)
    return [predicted[at] for at in range(len(preferences))]


def _fold(goal: str, split: GoalSplit) -> int:
    if split.part_of(goal) != "train":
        return _HELD_OUT
    return int(digest(split.seed, "fold", goal_key(goal)), 16) % _FOLDS


def _carrying(preference: Preference, predictions: Iterable[Prediction | None]) -> Preference:
    pairs = zip(preference.candidates, predictions, strict=True)
    chosen, *rejected = (replace(candidate, prediction=prediction) for candidate, prediction in pairs)
    return replace(preference, chosen=chosen, rejected=tuple(rejected))


class _GoalFoldModel:
    """A memory never reads the goal, so the goals that meet at a state can share its predictions."""

    def __init__(self, memory: Memory) -> None:
        self._memory = memory
        self._said: dict[tuple[str, Action, Cue], Prediction] = {}

    async def predict(self, context: Context, action: Action) -> Prediction:
        key = context.observation.parsed.key, action, extract_cue(context, action)
        if key not in self._said:
            self._said[key] = await self._memory.predict(context, action)
        return self._said[key]
