"""GRPO on matching questions, through TRL.

The reward is whether a judge matches the prediction to the true outcome, plus a share for its format.
"""

import asyncio
import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Any

from datasets import Dataset
from trl.trainer.grpo_config import GRPOConfig
from trl.trainer.grpo_trainer import GRPOTrainer

from foreclick.core.concurrency import or_unscored
from foreclick.core.errors import Unscored
from foreclick.core.protocols import Judge
from foreclick.core.replies import without_reasoning
from foreclick.datasets.questions import Question
from foreclick.world_models.llm import read_prediction
from foreclick.world_models.train.examples import EncodedPrompt, unparsed
from foreclick.world_models.train.recipes import WorldRecipe

_MOST_UNSCORED_BATCHES = 5

_log = logging.getLogger(__name__)


def grpo_arguments(recipe: WorldRecipe) -> dict[str, Any]:
    """Return the settings of `GRPOConfig` that a supervised stage does not have."""
    grpo = recipe.grpo
    server = {"use_vllm": True, "vllm_mode": "server", "vllm_server_base_url": grpo.vllm_url}
    return {
        **(server if grpo.vllm_url else {}),
        "num_generations": grpo.generations,
        "temperature": grpo.temperature,
        "beta": grpo.beta,
        "loss_type": grpo.loss_type,
        "scale_rewards": "group",
        "max_completion_length": recipe.max_new_tokens,
        "chat_template_kwargs": recipe.inference.chat_template_kwargs,
    }


def make_grpo_trainer(
    model: Any,
    tokenizer: Any,
    asked: list[tuple[Question, EncodedPrompt]],
    judge: Judge,
    recipe: WorldRecipe,
    arguments: GRPOConfig,
) -> GRPOTrainer:
    """Return TRL's trainer for these questions, with the judge's reward."""
    rows = [{"prompt": prompt.chat, "question": number} for number, (_, prompt) in enumerate(asked)]
    rows *= -(-recipe.grpo.batch_size // len(rows))  # TRL skips a batch that is not full.
    reward: Any = MatchingReward(judge, [question for question, _ in asked], recipe.format_weight).matching
    return _QuietGrpoTrainer(
        model, reward, arguments, train_dataset=Dataset.from_list(rows), processing_class=tokenizer
    )


class MatchingReward:
    """The whole reward as one function. Given two, TRL would add the format's even where the judge failed."""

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
        scoring = (_score(self._judge, asked[at], reply) for at, reply in zip(question, replies, strict=True))
        results = await asyncio.gather(*map(or_unscored, scoring))
        scores = [result for result in results if isinstance(result, _RewardParts)]
        failures = [result for result in results if isinstance(result, Unscored)]
        self._check_judge(failures, asked=sum(bool(without_reasoning(reply)) for reply in replies))
        # Every process must log the same names, so a mean of nothing is logged too.
        log_metric("match", fmean([each.match for each in scores] or [float("nan")]))
        log_metric("format", fmean(read_prediction(reply) is not None for reply in replies))
        log_metric("unscored", 1 - len(scores) / len(results))
        return [
            each.total(self._format_weight) if isinstance(each, _RewardParts) else None for each in results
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


@dataclass(frozen=True)
class _RewardParts:
    match: float
    formatted: bool

    def total(self, format_weight: float) -> float:
        return self.match + format_weight * self.formatted


async def _score(judge: Judge, question: Question, reply: str) -> _RewardParts:
    """A reply without its tags is still judged, as it is at inference. An empty one matches nothing."""
    prediction = read_prediction(reply)
    text = prediction or without_reasoning(reply)
    match = (await judge.choose(text, question.candidates)).credit(question.answer) if text else 0.0
    return _RewardParts(match, prediction is not None)


def _with_fresh_candidates(question: Question) -> Question:
    """So that the trees which a judge parses are freed after the step."""
    return replace(question, candidates=tuple(map(unparsed, question.candidates)))


class _QuietGrpoTrainer(GRPOTrainer):
    def _send_telemetry(self) -> None:
        """TRL would report each run to Hugging Face."""
