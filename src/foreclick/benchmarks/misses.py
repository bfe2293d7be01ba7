"""The misses worth reading: those that the true change avoided, by most judges and most confidence."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

from foreclick.core.changes import describe_change
from foreclick.core.text import clip, legible
from foreclick.core.types import Prediction
from foreclick.datasets.questions import Question
from foreclick.metrics.matching import CONTROLS, TRUE_CHANGE, Trial
from foreclick.metrics.results import Miss

_MISSES_A_MODEL = 12
_SHOWN_CHARS = 700

_Badness = tuple[int, float]


class WorstMisses:
    def __init__(self) -> None:
        # By model, then by state: one page's misses tend to be one miss.
        self._kept: dict[str, dict[str, tuple[_Badness, Miss]]] = defaultdict(dict)

    def consider(
        self, question: Question, trial: Trial, predictions: Mapping[str, Prediction | None]
    ) -> None:
        for model, prediction in predictions.items():
            if model in CONTROLS or prediction is None or not (choices := _wrong_choices(trial, model)):
                continue
            kept, badness = self._kept[model], (len(choices), prediction.confidence or 0.0)
            if question.state not in kept or kept[question.state][0] < badness:
                kept[question.state] = badness, _miss(model, question, prediction, choices[0])
            if len(kept) > _MISSES_A_MODEL:
                del kept[min(kept, key=lambda state: kept[state][0])]

    def listed(self) -> list[Miss]:
        ranked = (
            sorted(kept.values(), key=lambda each: each[0], reverse=True) for kept in self._kept.values()
        )
        return [miss for misses in ranked for _, miss in misses]


def _wrong_choices(trial: Trial, model: str) -> list[int]:
    oracle = trial.judged[TRUE_CHANGE].verdicts
    return [
        verdict.best[0]
        for judge, verdict in trial.judged[model].verdicts.items()
        if trial.answer not in verdict.best and judge in oracle and oracle[judge].best == (trial.answer,)
    ]


def _miss(model: str, question: Question, prediction: Prediction, chosen: int) -> Miss:
    transition = question.transition
    return Miss(
        model=model,
        site=question.site,
        kind=question.kind,
        page=_shown(transition.before.parsed.title or transition.before.parsed.address),
        action=_shown(transition.action),
        element=_shown(transition.before.target_of(transition.action) or ""),
        prediction=_shown(prediction.text),
        confidence=prediction.confidence,
        true_change=describe_change(transition),
        mistaken_for=describe_change(replace(transition, after=question.candidates[chosen])),
    )


def _shown(item: object) -> str:
    return clip(legible(str(item)), _SHOWN_CHARS)
