"""From judged predictions to the matching table, whose rows are all over the same questions.

A question that a model does not answer counts as wrong, so that it cannot choose its questions. One on which
a judge fails is left out of all of that judge's rows.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

from foreclick.core.changes import KINDS, Kind
from foreclick.core.types import Part, Split, Verdict
from foreclick.evaluation.matching.truth import TruthScore
from foreclick.llm.roles import NamedModel
from foreclick.llm.usage import Usage
from foreclick.reports.intervals import Estimate, Values, mean, ratio

CHANCE, ECHO, TRUE_CHANGE = "chance", "echo", "true change"
CONTROLS = (CHANCE, ECHO, TRUE_CHANGE)
NOT_LINKS = "not links"
_LEAST_GAP = 0.03  # Dividing by a gap that may be smaller gives a figure that is mostly noise.
_WIDEST_GAP_INTERVAL = 2  # Twice the distance from echo to the true change.
_CONFIDENCE_BANDS = {"under 0.7": (0.0, 0.7), "0.7 to 0.9": (0.7, 0.9), "0.9 and over": (0.9, np.inf)}


@dataclass(frozen=True)
class Score:
    """One model's matching accuracy under one judge, in fractions.

    Attributes:
        overall, by_site, by_kind, by_confidence: The accuracy on all questions, and on groups of them.
        gap_closed: 0 at echo and 1 at the true change. None if those two are too close.
        tokens: The mean length of a prediction.
        cut: Questions on which the judge read only the start of the prediction.
        unscored: Questions without a verdict: the `unanswered`, and those that are `left_out`.
        unanswered: Questions without a prediction, which count as wrong.
    """

    overall: Estimate | None
    by_site: dict[str, Estimate | None]
    by_kind: dict[str, Estimate | None]
    by_confidence: dict[str, Estimate]
    gap_closed: Estimate | None
    tokens: float | None
    cut: int
    unscored: int
    unanswered: int = 0

    @property
    def left_out(self) -> int:
        return self.unscored - self.unanswered

    @property
    def shown_gap(self) -> Estimate | None:
        """The gap closed, unless its interval is so wide that it says nothing."""
        gap = self.gap_closed
        if not gap or gap.low is None or gap.high is None or gap.high - gap.low > _WIDEST_GAP_INTERVAL:
            return None
        return gap


@dataclass(frozen=True)
class Lead:
    """How far one model's accuracy is ahead of another's, on the same questions.

    Attributes:
        judge, model, over: The judge, and the labels of the two models.
        overall, not_links: The difference on all questions, and on those whose action was no link.
    """

    judge: str
    model: str
    over: str
    overall: Estimate | None
    not_links: Estimate | None


@dataclass(frozen=True)
class Agreement:
    """How often two judges chose the same state for a model's prediction.

    Attributes:
        judges, model: Their labels.
        share: Of the questions on which neither called a tie.
    """

    judges: tuple[str, str]
    model: str
    share: Estimate | None


@dataclass(frozen=True)
class Miss:
    """A prediction that was matched to another action's outcome, though the true change was not.

    Attributes:
        model, prediction, confidence: Who predicted what.
        site, kind, page, action, element: The question, and its kind of outcome.
        true_change, mistaken_for: The real outcome and the chosen one, in words.
    """

    model: str
    site: str
    kind: str
    page: str
    action: str
    element: str
    prediction: str
    confidence: float | None
    true_change: str
    mistaken_for: str


@dataclass(frozen=True)
class WorkedQuestion:
    """One question in words, as a report's example.

    Attributes:
        page, action, outcome, other_outcome: The question.
        model, prediction: Who predicted what.
        judge, credit: Who chose, and the share of the question that the prediction earned.
    """

    page: str
    action: str
    model: str
    prediction: str
    outcome: str
    other_outcome: str
    judge: str
    credit: float


@dataclass(frozen=True)
class MatchResult:
    """What `bench_match` found. The command's JSON is this record, field for field.

    Attributes:
        split, part, all_outcomes, hidden_urls: How the questions were made.
        questions, decision_points: How many there were.
        sites, kinds: The questions on each site, and with each kind of outcome.
        scores: By judge, and then by model. The controls are among the models.
        truth: By model, how true and how new its predictions are. No judge has a part in this.
        leads, agreements: Differences between models, and between judges.
        misses, worked_question: Each model's worst misses, and one question as an example.
        unscored: The commonest reasons for a missing verdict, with their counts.
        usage, models: By role, what the language models cost, and which they were.
        trained: The labels of the models that Foreclick trained.
    """

    split: Split
    part: Part
    all_outcomes: bool
    hidden_urls: str | None
    questions: int
    decision_points: int
    sites: dict[str, int]
    kinds: dict[str, int]
    scores: dict[str, dict[str, Score]]
    leads: list[Lead]
    agreements: list[Agreement]
    misses: list[Miss]
    unscored: dict[str, int]
    usage: dict[str, Usage]
    truth: dict[str, TruthScore] = field(default_factory=dict, kw_only=True)
    models: dict[str, NamedModel] = field(default_factory=dict, kw_only=True)
    trained: list[str] = field(default_factory=list, kw_only=True)
    worked_question: WorkedQuestion | None = field(default=None, kw_only=True)

    def scored_rows(self) -> dict[str, list[str]]:
        """By judge, the models that have a score."""
        return {judge: [e for e in scores if scores[e].overall] for judge, scores in self.scores.items()}

    def unscored_rows(self) -> list[str]:
        """The models that were asked for and that no judge scored."""
        scored = {model for row in self.scored_rows().values() for model in row}
        rows = dict.fromkeys(model for scores in self.scores.values() for model in scores)
        asked = [each for each in rows if each not in CONTROLS] or [ECHO, TRUE_CHANGE]
        return [each for each in asked if each not in scored]

    @property
    def is_empty(self) -> bool:
        """Whether nothing that was asked for has a score."""
        rows = {model for scores in self.scores.values() for model in scores}
        return bool(self.unscored_rows()) and rows <= {*CONTROLS, *self.unscored_rows()}


@dataclass(frozen=True)
class StoredPrediction:
    """A prediction on one question. `choices` has, by judge, the keys of the states that fitted it best."""

    state: str
    move: str
    outcome: str
    model: str
    text: str
    confidence: float | None
    choices: dict[str, list[str]]
    fingerprint: str = ""  # Of the model's content. Empty where that is not known.


@dataclass(frozen=True)
class Judged:
    """One model's prediction for one question. A judge that failed is missing from `verdicts`."""

    tokens: int | None
    confidence: float | None
    verdicts: Mapping[str, Verdict]

    @property
    def is_answered(self) -> bool:
        return self.tokens is not None


@dataclass(frozen=True)
class Trial:
    """One question, with each model's judged prediction."""

    site: str
    state: str
    kind: Kind
    answer: int
    judged: Mapping[str, Judged]


class MatchTally:
    """Computes scores, leads and agreements from trials, with intervals over decision points."""

    def __init__(self, trials: Sequence[Trial], judges: Sequence[str]) -> None:
        self._trials, self._judges, self._models = trials, judges, list(trials[0].judged)
        self._points = np.unique([trial.state for trial in trials], return_inverse=True)[1]
        sites, kinds = np.array([trial.site for trial in trials]), np.array([trial.kind for trial in trials])
        self._sites = {str(site): sites == site for site in np.unique(sites)}
        self._kinds = {**{str(kind): kinds == kind for kind in KINDS}, NOT_LINKS: kinds != "link"}
        self._credits = {judge: self._credits_under(judge) for judge in judges}

    def scores(self) -> dict[str, dict[str, Score]]:
        """By judge, then by model."""
        return {judge: {model: self._score(judge, model) for model in self._models} for judge in self._judges}

    def leads(self) -> list[Lead]:
        """Each model over echo, and over each model before it."""
        contenders = [model for model in self._models if model not in (CHANCE, TRUE_CHANGE)]
        return [
            self._lead(judge, model, earlier)
            for judge in self._judges
            for place, model in enumerate(contenders)
            for earlier in contenders[:place]
        ]

    def agreements(self) -> list[Agreement]:
        return [
            Agreement(judges, model, self._agreement(judges, model))
            for judges in combinations(self._judges, 2)
            for model in self._models
            if model != CHANCE
        ]

    def _score(self, judge: str, model: str) -> Score:
        judged = [trial.judged[model] for trial in self._trials]
        credits = self._credits[judge][model]
        confidences = np.array([each.confidence for each in judged], float)
        bands = {
            name: (low <= confidences) & (confidences < high)
            for name, (low, high) in _CONFIDENCE_BANDS.items()
        }
        lengths = [each.tokens for each in judged if each.tokens is not None]
        left_out, unanswered = np.isnan(credits), np.array([not each.is_answered for each in judged])
        return Score(
            overall=mean(credits, self._points),
            by_site=self._within(credits, self._sites),
            by_kind=self._within(credits, self._kinds),
            by_confidence={band: found for band, found in self._within(credits, bands).items() if found},
            gap_closed=None if model in CONTROLS else self._gap_closed(judge, model),
            tokens=float(np.mean(lengths)) if lengths else None,
            cut=sum(each.verdicts[judge].cut for each in judged if judge in each.verdicts),
            unscored=int((left_out | unanswered).sum()),
            unanswered=int((unanswered if left_out.all() else unanswered & ~left_out).sum()),
        )

    def _gap_closed(self, judge: str, model: str) -> Estimate | None:
        credits = self._credits[judge]
        gaps = credits[TRUE_CHANGE] - credits[ECHO]
        if not (gap := mean(gaps, self._points)) or gap.low is None or gap.low < _LEAST_GAP:
            return None
        return ratio(credits[model] - credits[ECHO], gaps, self._points)

    def _lead(self, judge: str, model: str, over: str) -> Lead:
        ahead = self._credits[judge][model] - self._credits[judge][over]
        not_links = self._within(ahead, self._kinds)[NOT_LINKS]
        return Lead(judge, model, over, mean(ahead, self._points), not_links)

    def _agreement(self, judges: tuple[str, str], model: str) -> Estimate | None:
        first, second = (self._choices(judge, model) for judge in judges)
        return mean(np.where(np.isnan(first + second), np.nan, first == second), self._points)

    def _credits_under(self, judge: str) -> dict[str, Values]:
        """By model. One with no verdict at all has no score, and takes no question from the others."""
        scored = {
            model: np.array([_credit(trial, model, judge) for trial in self._trials])
            for model in self._models
            if any(judge in trial.judged[model].verdicts for trial in self._trials)
        }
        failed = np.isnan(sum(scored.values(), np.zeros(len(self._trials))))
        return {model: np.where(failed, np.nan, scored.get(model, np.nan)) for model in self._models}

    def _choices(self, judge: str, model: str) -> Values:
        verdicts = (trial.judged[model].verdicts.get(judge) for trial in self._trials)
        return np.array([e.best[0] if e and len(e.best) == 1 else np.nan for e in verdicts], float)

    def _within(self, values: Values, groups: Mapping[str, NDArray[np.bool_]]) -> dict[str, Estimate | None]:
        return {name: mean(values[members], self._points[members]) for name, members in groups.items()}


def _credit(trial: Trial, model: str, judge: str) -> float:
    if not (judged := trial.judged[model]).is_answered:
        return 0.0
    return judged.verdicts[judge].credit(trial.answer) if judge in judged.verdicts else np.nan
