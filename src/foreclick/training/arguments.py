"""A recipe in the trainers' terms."""

from pathlib import Path
from typing import Any

import torch

from foreclick.core.errors import ForeclickError
from foreclick.models.local import fastest_dtype
from foreclick.training.recipes import BaseRecipe, Recipe, Stage

_WARM_UP_SHARE = 0.03


def on_cpu() -> bool:
    return not torch.accelerator.is_available()


def supervised_arguments(
    recipe: BaseRecipe, stage: Stage, checkpoints: Path, processes: int
) -> dict[str, Any]:
    return _common(recipe, stage, checkpoints) | _batching(stage.batch_size, stage.micro_batch, processes)


def grpo_arguments(recipe: Recipe, checkpoints: Path, processes: int) -> dict[str, Any]:
    grpo = recipe.grpo
    server = {"use_vllm": True, "vllm_mode": "server", "vllm_server_base_url": grpo.vllm_url}
    return {
        **_common(recipe, grpo, checkpoints),
        # TRL's batch counts completions, and a recipe's counts prompts.
        **_batching(grpo.batch_size * grpo.generations, grpo.micro_batch, processes),
        **(server if grpo.vllm_url else {}),
        "num_generations": grpo.generations,
        "temperature": grpo.temperature,
        "beta": grpo.beta,
        "loss_type": grpo.loss_type,
        "scale_rewards": "group",
        "max_completion_length": recipe.max_new_tokens,
        "chat_template_kwargs": recipe.inference.chat_template_kwargs,
    }


def _common(recipe: BaseRecipe, stage: Stage, checkpoints: Path) -> dict[str, Any]:
    return {
        "output_dir": str(checkpoints),
        "max_steps": stage.steps,
        "learning_rate": stage.learning_rate,
        "lr_scheduler_type": "linear",
        "warmup_steps": int(stage.steps * _WARM_UP_SHARE),
        "seed": recipe.seed,
        "use_cpu": on_cpu(),
        "bf16": fastest_dtype() == torch.bfloat16,
        "activation_checkpointing": recipe.activation_checkpointing,
        "dataloader_pin_memory": not on_cpu(),
        "remove_unused_columns": False,
        "ddp_find_unused_parameters": False,
        "save_steps": recipe.save_every,
        "save_total_limit": 2,  # The newest may be half written.
        "logging_steps": 1,
        "disable_tqdm": True,
        "report_to": "none",
    }


def _batching(sequences: int, micro_batch: int, processes: int) -> dict[str, int]:
    if sequences % processes:
        raise ForeclickError(
            f"A step's {sequences} sequences cannot be shared evenly among {processes} processes. "
            "Launch a number of processes that divides it, or change the stage's batch_size."
        )
    each = sequences // processes
    at_once = max(size for size in range(1, min(micro_batch, each) + 1) if each % size == 0)
    return {"per_device_train_batch_size": at_once, "gradient_accumulation_steps": each // at_once}
