"""Running one stage of any language model's training, from its last whole checkpoint.

A recipe in the trainers' terms.

Supervised training on prompts and replies. Only the reply counts towards the loss.
"""

import logging
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import torch
from accelerate import PartialState
from torch.nn.utils.rnn import pad_sequence
from transformers import PrinterCallback, Trainer, TrainingArguments
from trl.trainer.sft_trainer import SFTTrainer

from foreclick.core.errors import ForeclickError
from foreclick.core.types import Transition
from foreclick.llm.local import fastest_dtype
from foreclick.training.folder import RunFolder
from foreclick.training.monitor import Monitor
from foreclick.training.recipes import BaseRecipe, Stage, WorldRecipe
from foreclick.world_models.train.examples import TransitionEncoder

_log = logging.getLogger(__name__)
_WARM_UP_SHARE = 0.03
IGNORED = -100


class QuietSftTrainer(SFTTrainer):
    def _send_telemetry(self) -> None:
        """TRL would report each run to Hugging Face."""


def on_main_process(processes: PartialState, write: Callable[[], object]) -> None:
    processes.wait_for_everyone()
    if processes.is_main_process:
        write()
    processes.wait_for_everyone()


def run_stage(trainer: Trainer, folder: RunFolder, stage: str, processes: PartialState) -> None:
    if not trainer.args.max_steps:
        return
    on_main_process(processes, partial(folder.rewind, stage))
    trainer.remove_callback(PrinterCallback)
    trainer.add_callback(Monitor(folder, stage))
    checkpoint = folder.last_checkpoint(stage)
    if checkpoint and trainer.is_world_process_zero():
        _log.warning("Resuming from %s.", checkpoint)
    try:
        trainer.train(resume_from_checkpoint=str(checkpoint) if checkpoint else None)
    except KeyboardInterrupt:
        _log.warning("Stopped. The same command resumes from the last checkpoint.")
        raise


def on_cpu() -> bool:
    return not torch.accelerator.is_available()


def supervised_arguments(
    recipe: BaseRecipe, stage: Stage, checkpoints: Path, processes: int
) -> dict[str, Any]:
    return _common(recipe, stage, checkpoints) | _batching(stage.batch_size, stage.micro_batch, processes)


def grpo_arguments(recipe: WorldRecipe, checkpoints: Path, processes: int) -> dict[str, Any]:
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


@dataclass(frozen=True)
class TrainingExample:
    prompt: list[int]
    reply: list[int]


def supervised_examples(
    transitions: Iterable[Transition],
    target: Callable[[Transition], str],
    encoder: TransitionEncoder,
    most: int,
) -> list[TrainingExample]:
    prompts = encoder.prompts(transitions, lambda transition: transition, most)
    return [
        TrainingExample(prompt.tokens, encoder.reply(target(transition))) for transition, prompt in prompts
    ]


def supervised_trainer(model: Any, examples: list[TrainingExample], arguments: TrainingArguments) -> Trainer:
    dataset: Any = examples
    return Trainer(model, arguments, data_collator=_batch, train_dataset=dataset)


def _batch(examples: list[TrainingExample]) -> dict[str, Any]:
    """Padding comes last, where no real token can attend to it, so it needs no mask."""
    tokens = [torch.tensor(example.prompt + example.reply) for example in examples]
    labels = [torch.tensor([IGNORED] * len(example.prompt) + example.reply) for example in examples]
    # Logits are dear, and those inside the prompts would be thrown away.
    first = min(len(example.prompt) for example in examples) - 1
    wanted = pad_sequence(labels, batch_first=True, padding_value=IGNORED)[:, first:].contiguous()
    return {
        "input_ids": pad_sequence(tokens, batch_first=True),
        "labels": wanted,
        "logits_to_keep": wanted.size(1),
    }
