"""GRPO on matching questions, through TRL.

The reward is whether a judge matches the prediction to the true outcome, plus a share for its format and one
for the truth of its claims.
"""

import asyncio
import logging
from collections.abc import Callable, Sequence
from statistics import fmean
from typing import Any

from datasets import Dataset
from trl.trainer.grpo_config import GRPOConfig
from trl.trainer.grpo_trainer import GRPOTrainer

from foreclick.core.claims import ClaimSummary, check_claims, summarise_claims
from foreclick.core.concurrency import or_unscored
from foreclick.core.errors import Unscored
from foreclick.core.protocols import Judge
from foreclick.core.replies import without_reasoning
from foreclick.datasets.questions import Question
from foreclick.world_models.llm import read_prediction
from foreclick.world_models.train.examples import EncodedPrompt, without_parses
from foreclick.world_models.train.recipes import WorldRecipe

_MOST_UNSCORED_BATCHES = 5
# A true and new claim earns 1. With these costs it pays to hedge one that is less than about 70% likely.
_FALSE_COST, _FAILED_HEDGE_COST = 3.0, 0.5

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
    questions = [question for question, _ in asked]
    reward: Any = MatchingReward(judge, questions, recipe.format_weight, recipe.truth_weight).matching
    return _QuietGrpoTrainer(
        model, reward, arguments, train_dataset=Dataset.from_list(rows), processing_class=tokenizer
    )


class MatchingReward:
    """The whole reward as one function. Given two, TRL would add the format's even where the judge failed."""

    def __init__(
        self, judge: Judge, questions: Sequence[Question], format_weight: float, truth_weight: float
    ) -> None:
        self._judge, self._questions = judge, questions
        self._format_weight, self._truth_weight = format_weight, truth_weight
        self._unscored_batches = 0

    async def matching(
        self,
        completions: list[Any],
        question: list[int],
        log_metric: Callable[[str, float], None],
        **_: object,
    ) -> list[float | None]:
        """`question` holds positions in the list of questions. None stands for unscored."""
        # Copies, so that the trees which are parsed here are freed after the step.
        asked = {number: without_parses(self._questions[number]) for number in set(question)}
        replies = [completion[-1].get("content") or "" for completion in completions]
        # A reply without its tags is still judged, as it is at inference.
        texts = [read_prediction(reply) or without_reasoning(reply) or "" for reply in replies]
        said = [(asked[at], text) for at, text in zip(question, texts, strict=True)]
        results = await asyncio.gather(*(or_unscored(_match(self._judge, *each)) for each in said))
        claims = [_check(*each) for each in said]
        is_formatted = [read_prediction(reply) is not None for reply in replies]
        matches = [result for result in results if not isinstance(result, Unscored)]
        failures = [result for result in results if isinstance(result, Unscored)]
        self._check_judge(failures, asked=sum(bool(without_reasoning(reply)) for reply in replies))
        # Every process must log the same names, so a mean of nothing is logged too.
        log_metric("match", fmean(matches or [float("nan")]))
        log_metric("format", fmean(is_formatted))
        log_metric("false_plain", fmean(each.has_false for each in claims))
        log_metric("true_and_new", fmean(each.has_true_and_new for each in claims))
        log_metric("unscored", 1 - len(matches) / len(results))
        return [
            None
            if isinstance(match, Unscored)
            else match + self._format_weight * formatted + self._truth_weight * _truth(checked)
            for match, formatted, checked in zip(results, is_formatted, claims, strict=True)
        ]

    def _check_judge(self, failures: list[Unscored], asked: int) -> None:
        self._unscored_batches = self._unscored_batches + 1 if failures and len(failures) >= asked else 0
        if self._unscored_batches >= _MOST_UNSCORED_BATCHES:
            why = f"{_MOST_UNSCORED_BATCHES} batches in a row got no verdict ({failures[0].reason})"
            fix = "Mend the judge, then run the same command to resume."
            raise Unscored(failures[0].boundary, f"{why}. {fix}")
        if failures:
            _log.warning("%d completions are unscored and teach nothing (%s).", len(failures), failures[0])


async def _match(judge: Judge, question: Question, text: str) -> float:
    """An empty prediction matches nothing."""
    return (await judge.choose(text, question.candidates)).credit(question.answer) if text else 0.0


def _check(question: Question, text: str) -> ClaimSummary:
    taken = question.transition
    return summarise_claims(check_claims(text, taken.before, taken.after, taken.action))


def _truth(claims: ClaimSummary) -> float:
    """A false plain claim forfeits what a new one earns. Hedged claims earn nothing, lest all be hedged."""
    failed = (claims.hedged_decided - claims.hedged_held) / max(claims.hedged_decided, 1)
    return (-_FALSE_COST if claims.has_false else claims.has_true_and_new) - _FAILED_HEDGE_COST * failed


class _QuietGrpoTrainer(GRPOTrainer):
    def _send_telemetry(self) -> None:
        """TRL would report each run to Hugging Face."""
