"""The questions that a report quotes: one as an example, and each model's worst misses."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace

from foreclick.core.changes import describe_change
from foreclick.core.claims import check_claims
from foreclick.core.text import clip, legible
from foreclick.core.types import Prediction, Transition
from foreclick.datasets.questions import Question
from foreclick.metrics.matching import CONTROLS, ECHO, TRUE_CHANGE, Trial
from foreclick.metrics.results import Miss, WorkedQuestion

_MISSES_A_MODEL = 12
_SHOWN_CHARS = 700

_Badness = tuple[int, float]


def work_through(
    question: Question, trial: Trial, predictions: Mapping[str, Prediction | None]
) -> WorkedQuestion | None:
    """Put a question into words, unless it has no verdict or its outcomes read alike."""
    model = next((each for each in predictions if each not in CONTROLS), ECHO)
    prediction, transition = predictions[model], question.transition
    other = replace(transition, after=question.candidates[question.answer - 1])
    outcome, other_outcome = describe_change(transition), describe_change(other)
    if not (prediction and (verdicts := trial.judged[model].verdicts)) or outcome == other_outcome:
        return None
    judge, verdict = next(iter(verdicts.items()))
    return WorkedQuestion(
        page=_page_of(transition),
        action=action_in_words(transition),
        model=legible(model),
        prediction=_shown(prediction.text),
        outcome=outcome,
        other_outcome=other_outcome,
        judge=legible(judge),
        credit=verdict.credit(question.answer),
    )


def action_in_words(transition: Transition) -> str:
    action, target = transition.action, transition.before.target_of(transition.action)
    if not target:
        return _shown(action)
    return _shown(
        f"{action.name} {target.role} {target.name!r}{f' with {action.text!r}' if action.text else ''}"
    )


class WorstMisses:
    """Keeps the misses that the true change avoided: by most judges first, and then by most confidence."""

    def __init__(self) -> None:
        # By model, then by state: one page's misses tend to be one miss.
        self._kept: dict[str, dict[str, tuple[_Badness, Miss]]] = defaultdict(dict)

    def consider(
        self, question: Question, trial: Trial, predictions: Mapping[str, Prediction | None]
    ) -> None:
        for model, prediction in predictions.items():
            if model in CONTROLS or prediction is None or not (choices := _wrong_choices(trial, model)):
                continue
            if _came_true(prediction, question.transition):  # Then the error is the judge's.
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


def _came_true(prediction: Prediction, transition: Transition) -> bool:
    claims = check_claims(prediction.text, transition.before, transition.after, transition.action)
    return {claim.is_true for claim in claims} - {None} == {True}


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
        page=_page_of(transition),
        action=_shown(transition.action),
        element=_shown(transition.before.target_of(transition.action) or ""),
        prediction=_shown(prediction.text),
        confidence=prediction.confidence,
        true_change=describe_change(transition),
        mistaken_for=describe_change(replace(transition, after=question.candidates[chosen])),
    )


def _page_of(transition: Transition) -> str:
    return _shown(transition.before.parsed.title or transition.before.parsed.address)


def _shown(item: object) -> str:
    return clip(legible(str(item)), _SHOWN_CHARS)
