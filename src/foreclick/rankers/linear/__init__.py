"""The default ranker, which gives each candidate a linear score. It needs no torch and no GPU."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray
from pydantic import JsonValue

from foreclick.core.arrays import Arrays, new_edition, read_arrays
from foreclick.core.errors import ForeclickError
from foreclick.core.types import Candidate, Context, Ranking
from foreclick.rankers.card import RankerCard
from foreclick.rankers.linear.features import Features, Keys, extract_features


@dataclass(frozen=True)
class Head:
    """One set of weights. `keys` are sorted, and a feature that is not among them weighs nothing."""

    keys: Keys
    weights: NDArray[np.float32]

    def score(self, features: Features) -> float:
        if not len(self.keys):
            return features.offset
        at = np.searchsorted(self.keys, features.keys).clip(max=len(self.keys) - 1)
        known = self.keys[at] == features.keys
        return features.offset + float(np.sum(self.weights[at][known] * features.values[known], dtype=float))


@dataclass(frozen=True)
class SmallRanker:
    """Two heads: one for bare actions, and one for actions with predicted states.

    `with_states` is None if it was trained with no world model. It then refuses predictions.
    """

    without_states: Head
    with_states: Head | None = None

    async def rank(self, context: Context, candidates: Sequence[Candidate]) -> Ranking:
        if not all(each.prediction for each in candidates):
            head, candidates = self.without_states, [replace(each, prediction=None) for each in candidates]
        else:
            head = self.head_for_states() if candidates else self.without_states
        return Ranking(tuple(map(head.score, extract_features(context, candidates))))

    def head_for_states(self) -> Head:
        if self.with_states is None:
            raise ForeclickError(
                "This ranker never learned to read predicted states. Train it with `--world-model`, "
                "or use it without one."
            )
        return self.with_states

    def save(self, folder: Path, settings: dict[str, JsonValue], trained_goals: list[str]) -> None:
        heads = [(label, head) for label, head in vars(self).items() if head]
        arrays = {f"{label}_{part}": each for label, head in heads for part, each in vars(head).items()}
        with new_edition(folder, "ranker", arrays) as name:
            settings = {**settings, "arrays": name}
            RankerCard(method="small", settings=settings, trained_goals=trained_goals).save(folder)

    @classmethod
    def load(cls, folder: Path) -> Self:
        name = RankerCard.read(folder).settings.get("arrays")
        return read_arrays(folder / f"ranker-{name}.npz", cls._from_arrays)

    @classmethod
    def _from_arrays(cls, arrays: Arrays) -> Self:
        labels = ["without_states", *["with_states"] * ("with_states_keys" in arrays)]
        return cls(*(Head(arrays[f"{label}_keys"], arrays[f"{label}_weights"]) for label in labels))
