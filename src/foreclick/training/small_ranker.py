"""Fitting the small ranker on a list of preferences."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from pydantic import JsonValue

from foreclick.core.progress import progress
from foreclick.datasets.goals import goal_key
from foreclick.datasets.preference import Preference
from foreclick.rankers.small import SmallRanker
from foreclick.rankers.small.features import features_of
from foreclick.rankers.small.fitting import Example, Objective, Tuning, fit_head
from foreclick.rankers.small.head import Head
from foreclick.training.foresight import without_predictions


@dataclass(frozen=True)
class Fitted:
    """`tuning` is by head. `goals` are the keys of all that it was trained or tuned on."""

    ranker: SmallRanker
    tuning: dict[str, Tuning]
    goals: frozenset[str]

    def save(self, folder: Path) -> None:
        settings: dict[str, JsonValue] = {head: asdict(each) for head, each in self.tuning.items()}
        self.ranker.save(folder, settings, sorted(self.goals))


def fit_small_ranker(
    train: Sequence[Preference], validation: Sequence[Preference], objective: Objective | None = None
) -> Fitted:
    """Both heads, on the same rows and the same grid. Without predictions there is only the first."""
    bare = ([without_predictions(each) for each in part] for part in (train, validation))
    fits = {"without_states": tuned_head(next(bare), next(bare), objective)}
    if all(candidate.prediction for each in (*train, *validation) for candidate in each.candidates):
        fits["with_states"] = tuned_head(train, validation, objective)
    return Fitted(
        SmallRanker(*(head for head, _ in fits.values())),
        {label: tuning for label, (_, tuning) in fits.items()},
        frozenset(goal_key(each.context.goal) for each in (*train, *validation)),
    )


def tuned_head(
    train: Sequence[Preference], validation: Sequence[Preference], objective: Objective | None = None
) -> tuple[Head, Tuning]:
    """One head, which reads whatever predictions the candidates carry."""
    return fit_head(_examples(train), _examples(validation), objective)


def _examples(preferences: Sequence[Preference]) -> list[Example]:
    return [
        features_of(each.context, each.candidates) for each in progress(preferences, "Reading preferences")
    ]
