"""GRPO on matching questions, through TRL."""

from collections import defaultdict
from typing import Any

import torch
from datasets import Dataset
from torch.nn.functional import pad
from trl.trainer.grpo_config import GRPOConfig
from trl.trainer.grpo_trainer import GRPOTrainer

from foreclick.core.errors import ForeclickError
from foreclick.core.protocols import Judge
from foreclick.datasets.questions import Question
from foreclick.training import prefixes
from foreclick.training.encoding import Encoded
from foreclick.training.recipes import Recipe
from foreclick.training.reward import MatchingReward


def grpo_trainer(
    model: Any,
    tokenizer: Any,
    asked: list[tuple[Question, Encoded]],
    judge: Judge,
    recipe: Recipe,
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
