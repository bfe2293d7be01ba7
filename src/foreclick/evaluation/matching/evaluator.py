"""Putting questions to world models, and their predictions to judges. One failure never stops the rest.

It also picks the questions that a report quotes: one as an example, and each model's worst misses.
"""

import asyncio
from collections import Counter, defaultdict
from collections.abc import Awaitable, Iterator, Mapping, Sequence
from dataclasses import replace
from operator import itemgetter
from typing import TypeVar

from foreclick.core.changes import describe_change
from foreclick.core.claims import ClaimSummary, check_claims, summarise_claims
from foreclick.core.concurrency import or_unscored
from foreclick.core.elements import move_key
from foreclick.core.errors import Unscored
from foreclick.core.protocols import Judge, WorldModel
from foreclick.core.text import clip, count_tokens, legible
from foreclick.core.types import Prediction, Transition
from foreclick.core.user_code import ask_apart
from foreclick.datasets.questions import Question
from foreclick.evaluation.matching.metrics import (
    CHANCE,
    CONTROLS,
    ECHO,
    TRUE_CHANGE,
    Judged,
    Miss,
    StoredPrediction,
    Trial,
    WorkedQuestion,
)
from foreclick.evaluation.matching.truth import Move, Summaries
from foreclick.world_models.baselines import Chance, Echo, TrueChange

Result = TypeVar("Result")
_MISSES_A_MODEL = 12
_SHOWN_CHARS = 700

_Badness = tuple[int, float]
_Predictions = Mapping[str, Prediction | None]  # By model. None where it gave no answer.


class MatchEvaluator:
    """Collects a trial for each question. It keeps no tree, so there can be any number of batches."""

    def __init__(self, models: Mapping[str, WorldModel], judges: Mapping[str, Judge]) -> None:
        self._models, self._judges = models, judges
        self.trials: list[Trial] = []
        self.checked: dict[Move, Summaries] = {}
        self.guesses: list[StoredPrediction] = []
        self.misses = _WorstMisses()
        self.worked_question: WorkedQuestion | None = None
        self.unscored: Counter[str] = Counter()

    async def ask(self, questions: Sequence[Question]) -> None:
        oracle = TrueChange(question.transition for question in questions)
        models: dict[str, WorldModel] = {CHANCE: Chance(), ECHO: Echo(), **self._models, TRUE_CHANGE: oracle}
        predictions = {name: await self._predict(model, questions) for name, model in models.items()}
        said = [dict(zip(models, each, strict=True)) for each in zip(*predictions.values(), strict=True)]
        trials = await asyncio.gather(*map(self._trial, questions, said))
        self.trials += trials
        for question, trial, predicted in zip(questions, trials, said, strict=True):
            transition = question.transition
            move = move_key(transition.before.parsed, transition.action) or ""
            if (key := (question.state, move)) not in self.checked:
                self.checked[key] = {
                    model: _check(said, transition) if said else None for model, said in predicted.items()
                }
            self.misses.consider(question, trial, predicted)
            self.worked_question = self.worked_question or _work_through(question, trial, predicted)
            self.guesses += _guesses(question, move, trial, predicted)

    async def _predict(self, model: WorldModel, questions: Sequence[Question]) -> list[Prediction | None]:
        """An action is predicted once, however many questions it is in."""
        distinct = Counter(question.transition for question in questions)
        calls = (ask_apart("world model", model.predict, each.context, each.action) for each in distinct)
        results = await asyncio.gather(*map(self._unless_unscored, calls, distinct.values()))
        by_transition = dict(zip(distinct, results, strict=True))
        return [by_transition[question.transition] for question in questions]

    async def _trial(self, question: Question, predictions: _Predictions) -> Trial:
        judged = await asyncio.gather(*(self._judge(question, each) for each in predictions.values()))
        by_model = dict(zip(predictions, judged, strict=True))
        return Trial(question.site, question.state, question.kind, question.answer, by_model)

    async def _judge(self, question: Question, prediction: Prediction | None) -> Judged:
        if prediction is None:
            return Judged(None, None, {})
        verdicts = {}
        for name, judge in self._judges.items():
            choosing = ask_apart("judge", judge.choose, prediction.text, question.candidates)
            if verdict := await self._unless_unscored(choosing):
                verdicts[name] = verdict
        return Judged(count_tokens(prediction.text), prediction.confidence, verdicts)

    async def _unless_unscored(self, call: Awaitable[Result], questions: int = 1) -> Result | None:
        if isinstance(result := await or_unscored(call), Unscored):
            self.unscored[str(result)] += questions
            return None
        return result


def _check(prediction: Prediction, transition: Transition) -> ClaimSummary:
    return summarise_claims(
        check_claims(prediction.text, transition.before, transition.after, transition.action)
    )


def _guesses(
    question: Question, move: str, trial: Trial, predictions: _Predictions
) -> Iterator[StoredPrediction]:
    states = question.outcomes
    for model, said in predictions.items():
        if said and model not in CONTROLS:
            verdicts = trial.judged[model].verdicts
            choices = {judge: [states[at] for at in verdict.best] for judge, verdict in verdicts.items()}
            truth = states[question.answer]
            yield StoredPrediction(
                question.state, move, truth, legible(model), legible(said.text), said.confidence, choices
            )


def _work_through(question: Question, trial: Trial, predictions: _Predictions) -> WorkedQuestion | None:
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
        prediction=_one_line(prediction.text),
        outcome=outcome,
        other_outcome=other_outcome,
        judge=legible(judge),
        credit=verdict.credit(question.answer),
    )


def action_in_words(transition: Transition) -> str:
    """Describe an action by its element's role and name, in place of its id."""
    action, target = transition.action, transition.before.target_of(transition.action)
    if not target:
        return _one_line(action)
    typed = f" with {action.text!r}" if action.text else ""
    return _one_line(f"{action.name} {target.role} {target.name!r}{typed}")


class _WorstMisses:
    """Keeps the misses that the true change avoided: by most judges first, and then by most confidence."""

    def __init__(self) -> None:
        # By model, then by state: one page's misses tend to be one miss.
        self._kept: dict[str, dict[str, tuple[_Badness, Miss]]] = defaultdict(dict)

    def consider(self, question: Question, trial: Trial, predictions: _Predictions) -> None:
        for model, prediction in predictions.items():
            if model in CONTROLS or prediction is None or not (choices := _wrong_choices(trial, model)):
                continue
            if _check(prediction, question.transition).came_true:  # Then the error is the judge's.
                continue
            kept, badness = self._kept[model], (len(choices), prediction.confidence or 0.0)
            if question.state not in kept or kept[question.state][0] < badness:
                kept[question.state] = badness, _miss(model, question, prediction, choices[0])
            if len(kept) > _MISSES_A_MODEL:
                del kept[min(kept, key=lambda state: kept[state][0])]

    def worst_first(self) -> list[Miss]:
        ranked = (sorted(kept.values(), key=itemgetter(0), reverse=True) for kept in self._kept.values())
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
        page=_page_of(transition),
        action=_one_line(transition.action),
        element=_one_line(transition.before.target_of(transition.action) or ""),
        prediction=_one_line(prediction.text),
        confidence=prediction.confidence,
        true_change=describe_change(transition),
        mistaken_for=describe_change(replace(transition, after=question.candidates[chosen])),
    )


def _page_of(transition: Transition) -> str:
    return _one_line(transition.before.parsed.title or transition.before.parsed.address)


def _one_line(item: object) -> str:
    return clip(legible(str(item)), _SHOWN_CHARS)
