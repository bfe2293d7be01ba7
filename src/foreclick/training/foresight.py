"""Giving a preference's candidates their predicted states, their true ones, or none."""

import asyncio
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import islice

from foreclick.core.errors import Unscored
from foreclick.core.progress import progress
from foreclick.core.protocols import WorldModel
from foreclick.core.types import Prediction
from foreclick.core.waiting import together, wait_for
from foreclick.datasets.preference import Preference

_AT_ONCE = 32


def with_predictions(model: WorldModel, preferences: Sequence[Preference]) -> list[Preference | Unscored]:
    """In the same order. Where the model failed, the failure takes the preference's place."""
    return wait_for(_predict_all(model, preferences))


def with_true_changes(preference: Preference) -> Preference | Unscored:
    if not preference.true_changes:
        return Unscored("oracle", "what the candidates really did was not recorded.")
    return _carrying(preference, map(Prediction, preference.true_changes))


def without_predictions(preference: Preference) -> Preference:
    return _carrying(preference, [None] * len(preference.candidates))


async def _predict_all(model: WorldModel, preferences: Sequence[Preference]) -> list[Preference | Unscored]:
    predicted: list[Preference | Unscored] = []
    waiting = progress(preferences, "Predicting states")
    while batch := list(islice(waiting, _AT_ONCE)):
        predicted += await asyncio.gather(*(_predict(model, each) for each in batch))
    return predicted


async def _predict(model: WorldModel, preference: Preference) -> Preference | Unscored:
    calls = (model.predict(preference.context, each.action) for each in preference.candidates)
    try:
        return _carrying(preference, await together(calls))
    except Unscored as failure:
        return failure


def _carrying(preference: Preference, predictions: Iterable[Prediction | None]) -> Preference:
    pairs = zip(preference.candidates, predictions, strict=True)
    chosen, *rejected = (replace(candidate, prediction=prediction) for candidate, prediction in pairs)
    return replace(preference, chosen=chosen, rejected=tuple(rejected))
