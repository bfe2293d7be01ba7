"""GRPO on matching questions, through TRL.

The reward: whether a judge matches the prediction to the true outcome, plus a share for its format.
"""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from statistics import fmean
from typing import Any

import torch
from datasets import Dataset
from torch.nn.functional import pad
from trl.trainer.grpo_config import GRPOConfig
from trl.trainer.grpo_trainer import GRPOTrainer

from foreclick.core.concurrency import or_unscored
from foreclick.core.errors import ForeclickError, Unscored
from foreclick.core.protocols import Judge
from foreclick.core.replies import without_reasoning
from foreclick.datasets.questions import Question
from foreclick.training.recipes import WorldRecipe
from foreclick.world_models.llm import read_prediction
from foreclick.world_models.train import prefixes
from foreclick.world_models.train.examples import Encoded, unparsed

_MOST_UNSCORED_BATCHES = 5

_log = logging.getLogger(__name__)


def grpo_trainer(
    model: Any,
    tokenizer: Any,
    asked: list[tuple[Question, Encoded]],
    judge: Judge,
    recipe: WorldRecipe,
    arguments: GRPOConfig,
) -> GRPOTrainer:
    rows = [{"prompt": prompt.chat, "question": number} for number, (_, prompt) in enumerate(asked)]
    rows *= -(-recipe.grpo.batch_size // len(rows))  # TRL skips a batch that is not full.
    reward: Any = MatchingReward(judge, [question for question, _ in asked], recipe.format_weight).matching
    if recipe.grpo.share_prefixes:
        require_plain_attention(model.config)
    return (SharingTrainer if recipe.grpo.share_prefixes else QuietGrpoTrainer)(
        model, reward, arguments, train_dataset=Dataset.from_list(rows), processing_class=tokenizer
    )


class QuietGrpoTrainer(GRPOTrainer):
    def _send_telemetry(self) -> None:
        """TRL would report each run to Hugging Face."""


class SharingTrainer(QuietGrpoTrainer):
    """TRL's samples and gradients, without the arithmetic that is repeated or comes to nothing."""

    max_completion_length: int

    def _generate_single_turn(self, prompt_ids: list[list[int]], *_: Any, **__: Any) -> Any:
        model = self.accelerator.unwrap_model(self.model)
        limit, ends = self.max_completion_length, self.eos_token_ids
        with self.accelerator.autocast():
            return prefixes.sample(model, prompt_ids, limit, self.temperature, ends), None, None

    def _get_per_token_logps_and_entropies(
        self, model: Any, input_ids: torch.Tensor, attention_mask: torch.Tensor, logits_to_keep: int, **_: Any
    ) -> Any:
        groups: dict[tuple[int, ...], dict[int, list[int]]] = defaultdict(dict)
        for row, (tokens, real) in enumerate(zip(input_ids, attention_mask.bool(), strict=True)):
            prompt = tokens[:-logits_to_keep][real[:-logits_to_keep]].tolist()
            groups[tuple(prompt)][row] = tokens[-logits_to_keep:][real[-logits_to_keep:]].tolist()
        scored: dict[int, tuple[torch.Tensor, torch.Tensor]] = {}
        with self.accelerator.autocast():
            for shared, rows in groups.items():
                scores = prefixes.log_probabilities(model, shared, list(rows.values()), self.temperature)
                scored.update(zip(rows, scores, strict=True))
        chosen, entropies = zip(*(scored[row] for row in range(len(input_ids))), strict=True)
        return _padded(chosen, logits_to_keep), _padded(entropies, logits_to_keep), None

    def _compute_loss(self, model: Any, inputs: dict[str, Any]) -> Any:
        """Without a KL term, a completion with no advantage has no gradient. Often half have none."""
        if self.beta == 0 and self.loss_type == "dapo":  # The other losses divide by the rows they are given.
            useful = inputs["advantages"] != 0
            useful[0] |= not useful.any()  # The step still needs a loss.
            inputs = {name: value[useful] if _by_row(value) else value for name, value in inputs.items()}
        return super()._compute_loss(model, inputs)  # type: ignore[no-untyped-call]


def _by_row(value: object) -> bool:
    return isinstance(value, torch.Tensor) and value.dim() > 0


def _padded(rows: tuple[torch.Tensor, ...], width: int) -> torch.Tensor:
    return torch.stack([pad(row, (0, width - len(row))) for row in rows])


def require_plain_attention(config: Any) -> None:
    text = config.get_text_config()
    layers = set(getattr(text, "layer_types", None) or ["full_attention"])
    if layers != {"full_attention"} or getattr(text, "sliding_window", None):
        raise ForeclickError(
            f"A {config.model_type} model has layers that cannot share prefixes. "
            "Add `--set grpo.share_prefixes=false`."
        )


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
