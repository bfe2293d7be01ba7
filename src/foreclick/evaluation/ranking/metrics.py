"""Pairwise and best-of-N accuracy. The preferences of one goal move, and are resampled, together."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from foreclick.evaluation.matching.metrics import CHANCE, ECHO, TRUE_CHANGE
from foreclick.llm.roles import NamedModel
from foreclick.llm.usage import Usage
from foreclick.rankers.linear.fit import Tuning
from foreclick.reports.intervals import Estimate, Values, ratio

NO_STATE = "no state"
CONTROLS = (CHANCE, NO_STATE, ECHO, TRUE_CHANGE)


class RankItem(NamedTuple):
    """One preference. `pairs` counts its rejected actions."""

    source: str
    goal: str
    pairs: int


class RankTrial(NamedTuple):
    """How many of its pairs the chosen action won, and whether it came first. A guess wins fractions."""

    pairs_won: float
    came_first: float


@dataclass(frozen=True)
class Accuracy:
    """A ranker's accuracy, with intervals.

    Attributes:
        pairwise: How often the chosen action beat one rejected action.
        best_of_n: How often it beat all of them.
    """

    pairwise: Estimate | None
    best_of_n: Estimate | None


@dataclass(frozen=True)
class Fractions:
    """A ranker's accuracy, as plain numbers.

    Attributes:
        pairwise, best_of_n: As in `Accuracy`.
    """

    pairwise: float | None
    best_of_n: float | None


@dataclass(frozen=True)
class RankScore:
    """One row of a ranking result.

    Attributes:
        overall, by_source: The accuracy on all preferences, and on those of each source.
        unscored: Preferences on which the world model or the ranker gave no answer.
    """

    overall: Accuracy
    by_source: dict[str, Accuracy]
    unscored: int

    def fractions(self) -> Fractions:
        return Fractions(*(each.value if each else None for each in vars(self.overall).values()))


@dataclass(frozen=True)
class RankLead:
    """How far one row is ahead of another, on the same preferences.

    Attributes:
        model, over: The labels of the two rows.
        by: The difference.
    """

    model: str
    over: str
    by: Accuracy


@dataclass(frozen=True)
class RankResult:
    """What `bench_rank` found. The command's JSON is this record, field for field.

    Attributes:
        with_states, without_states: The first world model's row, and the row without predictions.
        ranker: Its name. None where the small one was fitted for each row, with the settings in `tuning`.
        part, seed: Which goals were tested.
        preferences, goals, sources: How many were tested, and the preferences of each source.
        verified: Preferences whose rejected actions were shown to fail.
        averages_sources: Whether each source weighs the same overall.
        scores, leads: Each row by its label, and differences between rows.
        tuning, refitted: The settings of each row's ranker, and the memory models that were fitted anew.
        left_out: Preferences whose goal the ranker was trained on.
        unscored: The commonest reasons for a missing answer, with their counts.
        usage, models: By role, what the language models cost, and which they were.
        shuffled: By world model, the label of the control in which its predictions go to the wrong actions.
        ties_are_guesses: Whether a tie earned what a guess would. Otherwise it counted as wrong.
    """

    with_states: Fractions | None
    without_states: Fractions
    ranker: str | None
    part: str
    seed: int
    preferences: int
    verified: int
    goals: int
    sources: dict[str, int]
    averages_sources: bool
    scores: dict[str, RankScore]
    leads: list[RankLead]
    tuning: dict[str, Tuning]
    refitted: list[str]
    left_out: int
    unscored: dict[str, int]
    usage: dict[str, Usage]
    models: dict[str, NamedModel] = field(default_factory=dict)
    shuffled: dict[str, str] = field(default_factory=dict)
    ties_are_guesses: bool = False


class RankTally:
    """Computes scores and leads from `results`, which has a list for each row in the order of `items`.

    None is no answer. It counts as lost, so that all rows are over the same preferences, and no model can
    choose its own. A row with no answer at all has no score.
    """

    def __init__(
        self,
        items: Sequence[RankItem],
        results: Mapping[str, Sequence[RankTrial | None]],
        averages_sources: bool,
    ) -> None:
        self._sources = np.array([item.source for item in items])
        self._goals = np.unique([item.goal for item in items], return_inverse=True)[1]
        self._pairs = np.array([item.pairs for item in items], float)
        self._averages_sources = averages_sources
        chance = [RankTrial(item.pairs / 2, 1 / (item.pairs + 1)) for item in items]
        rows: dict[str, Sequence[RankTrial | None]] = {CHANCE: chance, **results}
        self._unanswered = {label: row.count(None) for label, row in rows.items()}
        self._rows = {
            label: np.array([e or (0, 0) for e in row], float) if any(row) else np.full((len(row), 2), np.nan)
            for label, row in rows.items()
        }

    def scores(self) -> dict[str, RankScore]:
        return {label: self._score(row, self._unanswered[label]) for label, row in self._rows.items()}

    def leads(self, shuffled: Mapping[str, str]) -> list[RankLead]:
        models = [label for label in self._rows if label not in (CHANCE, NO_STATE, ECHO, *shuffled.values())]
        return [
            RankLead(model, over, self._accuracy(self._rows[model] - self._rows[over]))
            for model in models
            for over in (NO_STATE, ECHO, shuffled.get(model))
            if over and over in self._rows
        ]

    def _score(self, row: Values, unanswered: int) -> RankScore:
        by_source = {
            str(source): self._accuracy(np.where((self._sources == source)[:, None], row, np.nan))
            for source in np.unique(self._sources)
        }
        return RankScore(self._accuracy(row), by_source, unanswered)

    def _accuracy(self, row: Values) -> Accuracy:
        return Accuracy(self._share(row[:, 0], self._pairs), self._share(row[:, 1], np.ones(len(row))))

    def _share(self, won: Values, asked: Values) -> Estimate | None:
        weights = np.ones(len(won))
        for source in np.unique(self._sources) if self._averages_sources else ():
            members = self._sources == source
            weights[members] = 1 / (asked[members & ~np.isnan(won)].sum() or 1)
        return ratio(won * weights, asked * weights, self._goals)
