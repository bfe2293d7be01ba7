"""Giving a preference's candidates their predicted states, their true ones, or none."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from foreclick.core.errors import Unscored
from foreclick.core.progress import progress
from foreclick.core.protocols import WorldModel
from foreclick.core.types import Prediction
from foreclick.core.user_code import ask_apart
from foreclick.core.waiting import gather, in_batches, or_unscored, run_sync
from foreclick.datasets.preference import Preference

_AT_ONCE = 32


def with_predictions(model: WorldModel, preferences: Sequence[Preference]) -> list[Preference | Unscored]:
    """In the same order. Where the model failed, the failure takes the preference's place."""

    async def predicted(preference: Preference) -> Preference:
        calls = (
            ask_apart("world model", model.predict, preference.context, each.action)
            for each in preference.candidates
        )
        return _carrying(preference, await gather(calls))

    waiting = progress(preferences, "Predicting states")
    return run_sync(in_batches(lambda each: or_unscored(predicted(each)), waiting, _AT_ONCE))


def with_true_changes(preference: Preference) -> Preference | Unscored:
    if not preference.true_changes:
        return Unscored("oracle", "what the candidates really did was not recorded.")
    return _carrying(preference, map(Prediction, preference.true_changes))


def without_predictions(preference: Preference) -> Preference:
    return _carrying(preference, [None] * len(preference.candidates))


def _carrying(preference: Preference, predictions: Iterable[Prediction | None]) -> Preference:
    pairs = zip(preference.candidates, predictions, strict=True)
    chosen, *rejected = (replace(candidate, prediction=prediction) for candidate, prediction in pairs)
    return replace(preference, chosen=chosen, rejected=tuple(rejected))
