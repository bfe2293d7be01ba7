"""The model that a stage trains, and the folder that it leaves: safetensors and JSON, with no pickle."""

import os
import shutil
from pathlib import Path
from typing import Any

import torch
from peft import LoraConfig, PeftModel, get_peft_model
from transformers import Trainer, set_seed

from foreclick.core.errors import ForeclickError
from foreclick.llm.local import context_length, fastest_dtype, load_weights
from foreclick.training.recipes import BaseRecipe

# `ref` is TRL's frozen copy of an adapter.
_LEFT_BY_TRAINERS = shutil.ignore_patterns("training_args.bin", "README.md", "ref")


def trainable_model(recipe: BaseRecipe, earlier_stage: Path | None) -> Any:
    """An earlier stage's adapter is trained further, so the result needs nothing but the base model."""
    set_seed(recipe.seed)
    base = str(Path(recipe.model).resolve()) if Path(recipe.model).is_dir() else recipe.model
    if not recipe.lora_rank:
        # Small updates to bfloat16 weights round to nothing. The arithmetic is in bfloat16 all the same.
        return load_weights(earlier_stage or base, torch.float32, recipe.attention).requires_grad_()
    weights = load_weights(base, fastest_dtype(), recipe.attention)
    weights.name_or_path = base  # What the adapter will name as its base.
    if earlier_stage:
        return PeftModel.from_pretrained(weights, earlier_stage, is_trainable=True)
    rank = recipe.lora_rank
    return get_peft_model(
        weights, LoraConfig(task_type="CAUSAL_LM", r=rank, lora_alpha=2 * rank, target_modules="all-linear")
    )


def check_lengths(recipe: BaseRecipe, config: Any) -> None:
    if recipe.max_prompt_tokens + recipe.max_new_tokens > (limit := context_length(config)):
        raise ForeclickError(
            f"{recipe.model} reads {limit:,} tokens, fewer than max_prompt_tokens={recipe.max_prompt_tokens} "
            f"and max_new_tokens={recipe.max_new_tokens} together. Lower them with `--set`."
        )


def save_weights(trainer: Trainer, tokenizer: Any, folder: Path) -> None:
    """Every process calls this, as each may hold a shard. The main one writes.

    The trainer saves apart, so that its README never takes the place of the user's.
    """
    scratch = folder / ".weights.partial"
    trainer.save_model(str(scratch))
    if trainer.is_world_process_zero():
        tokenizer.save_pretrained(scratch)
        shutil.copytree(
            scratch, folder, ignore=_LEFT_BY_TRAINERS, copy_function=os.replace, dirs_exist_ok=True
        )
        shutil.rmtree(scratch)
