"""The reward: whether a judge matches the prediction to the true outcome, plus a share for its format."""

import asyncio
import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Any

from foreclick.core.errors import Unscored
from foreclick.core.protocols import Judge
from foreclick.core.replies import without_reasoning
from foreclick.core.waiting import or_unscored
from foreclick.datasets.questions import Question
from foreclick.training.examples import unparsed
from foreclick.worlds.prompt import read_prediction

_MOST_UNSCORED_BATCHES = 5

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class RewardParts:
    match: float
    formatted: bool

    def total(self, format_weight: float) -> float:
        return self.match + format_weight * self.formatted


async def score(judge: Judge, question: Question, reply: str) -> RewardParts:
    """A reply without its tags is still judged, as it is at inference. An empty one matches nothing."""
    prediction = read_prediction(reply)
    text = prediction or without_reasoning(reply)
    match = (await judge.choose(text, question.candidates)).credit(question.answer) if text else 0.0
    return RewardParts(match, prediction is not None)


class MatchingReward:
    """One function for TRL, which would add the format's share of two even where the judge failed."""

    def __init__(self, judge: Judge, questions: Sequence[Question], format_weight: float) -> None:
        self._judge, self._questions, self._format_weight = judge, questions, format_weight
        self._unscored_batches = 0

    async def matching(
        self,
        completions: list[Any],
        question: list[int],
        log_metric: Callable[[str, float], None],
        **_: object,
    ) -> list[float | None]:
        """`question` holds positions in the list of questions. None stands for unscored."""
        asked = {number: _with_fresh_candidates(self._questions[number]) for number in set(question)}
        replies = [completion[-1].get("content") or "" for completion in completions]
        scoring = (score(self._judge, asked[at], reply) for at, reply in zip(question, replies, strict=True))
        results = await asyncio.gather(*map(or_unscored, scoring))
        scores = [result for result in results if isinstance(result, RewardParts)]
        failures = [result for result in results if isinstance(result, Unscored)]
        self._check_judge(failures, asked=sum(bool(without_reasoning(reply)) for reply in replies))
        # Every process must log the same names, so a mean of nothing is logged too.
        log_metric("match", fmean([each.match for each in scores] or [float("nan")]))
        log_metric("format", fmean(read_prediction(reply) is not None for reply in replies))
        log_metric("unscored", 1 - len(scores) / len(results))
        return [
            each.total(self._format_weight) if isinstance(each, RewardParts) else None for each in results
        ]

    def _check_judge(self, failures: list[Unscored], asked: int) -> None:
        self._unscored_batches = self._unscored_batches + 1 if failures and len(failures) >= asked else 0
        if self._unscored_batches >= _MOST_UNSCORED_BATCHES:
            why = f"{_MOST_UNSCORED_BATCHES} batches in a row got no verdict ({failures[0].reason})"
            raise Unscored(
                failures[0].boundary, f"{why}. Mend the judge, then run the same command to resume."
            )
        if failures:
            _log.warning("%d completions are unscored and teach nothing (%s).", len(failures), failures[0])


def _with_fresh_candidates(question: Question) -> Question:
    """So that the trees which a judge parses are freed after the step."""
    return replace(question, candidates=tuple(map(unparsed, question.candidates)))
