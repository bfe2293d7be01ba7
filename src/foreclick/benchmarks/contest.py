"""Putting questions to world models, and their predictions to judges. One failure never stops the rest."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Iterator, Mapping, Sequence
from typing import TypeVar

from foreclick.benchmarks.misses import WorstMisses, work_through
from foreclick.core.elements import move_key
from foreclick.core.errors import Unscored
from foreclick.core.protocols import Judge, WorldModel
from foreclick.core.text import count_tokens, legible
from foreclick.core.types import Prediction
from foreclick.core.user_code import ask_apart
from foreclick.datasets.questions import Question
from foreclick.metrics.matching import CHANCE, CONTROLS, ECHO, TRUE_CHANGE, Judged, Trial
from foreclick.metrics.results import WorkedQuestion
from foreclick.reports.keeping import StoredPrediction
from foreclick.worlds.controls import Chance, Echo, TrueChange

Result = TypeVar("Result")


class MatchEvaluator:
    """It keeps no tree, so questions can come in any number of batches."""

    def __init__(self, models: Mapping[str, WorldModel], judges: Mapping[str, Judge]) -> None:
        self._models, self._judges = models, judges
        self.trials: list[Trial] = []
        self.guesses: list[StoredPrediction] = []
        self.misses = WorstMisses()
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
            self.misses.consider(question, trial, predicted)
            self.worked_question = self.worked_question or work_through(question, trial, predicted)
            self.guesses += _guesses(question, trial, predicted)

    async def _predict(self, model: WorldModel, questions: Sequence[Question]) -> list[Prediction | None]:
        """An action is predicted once, however many questions it is in."""
        distinct = Counter(question.transition for question in questions)
        calls = (ask_apart("world model", model.predict, each.context, each.action) for each in distinct)
        results = await asyncio.gather(*map(self._unless_unscored, calls, distinct.values()))
        by_transition = dict(zip(distinct, results, strict=True))
        return [by_transition[question.transition] for question in questions]

    async def _trial(self, question: Question, predictions: Mapping[str, Prediction | None]) -> Trial:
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
        try:
            return await call
        except Unscored as failure:
            self.unscored[str(failure)] += questions
            return None


def _guesses(
    question: Question, trial: Trial, predictions: Mapping[str, Prediction | None]
) -> Iterator[StoredPrediction]:
    move = move_key(question.transition.before.parsed, question.transition.action) or ""
    states = question.outcomes
    for model, said in predictions.items():
        if said and model not in CONTROLS:
            verdicts = trial.judged[model].verdicts
            choices = {judge: [states[at] for at in verdict.best] for judge, verdict in verdicts.items()}
            truth = states[question.answer]
            yield StoredPrediction(
                question.state, move, truth, legible(model), legible(said.text), said.confidence, choices
            )
