"""Training a language model for any role: `open_run` begins or resumes a run, and `train_sft` is its stage.

A role gives examples and a card. A finished folder holds safetensors and JSON, and no pickle.
"""

import logging
import os
import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from accelerate import PartialState
from datasets import Dataset
from numpy.typing import NDArray
from peft import LoraConfig, PeftModel, get_peft_model
from transformers import PrinterCallback, Trainer, set_seed
from trl.trainer.sft_config import SFTConfig
from trl.trainer.sft_trainer import SFTTrainer

from foreclick.core.cards import Card
from foreclick.core.errors import ForeclickError
from foreclick.core.files import write_text
from foreclick.llm.local import context_length, fastest_dtype, load_weights
from foreclick.llm.prompts import PROMPT_FILE
from foreclick.training.folder import RunFolder
from foreclick.training.monitor import Monitor
from foreclick.training.recipes import BaseRecipe, Stage

IGNORED = -100  # The label of a token that does not count towards the loss.
_WARM_UP_SHARE = 0.03
# `ref` is TRL's frozen copy of an adapter.
_LEFT_BY_TRAINERS = shutil.ignore_patterns("training_args.bin", "README.md", "ref")

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class TrainingRun:
    """A run that has begun. `prompt_text` is the user's template as it was then, or empty."""

    folder: RunFolder
    recipe: BaseRecipe
    prompt_text: str

    def arguments(self, name: str, stage: Stage, sequences_per_prompt: int = 1) -> dict[str, Any]:
        checkpoints, processes = self.folder.checkpoints(name), _processes().num_processes
        return trainer_arguments(self.recipe, stage, checkpoints, processes, sequences_per_prompt)


@dataclass(frozen=True)
class SftJob:
    """What a role gives to `train_sft`. Without `collate`, the examples come from `to_dataset`."""

    model: Any
    tokenizer: Any
    examples: Any
    card: Card
    collate: Callable[[list[Any]], dict[str, Any]] | None = None
    merges_adapter: bool = False


@dataclass(frozen=True)
class TrainingExample:
    """A prompt and its answer, in tokens. Only the answer counts towards the loss."""

    prompt: NDArray[np.int32]  # A full-size run has half a billion tokens, too many for lists.
    answer: list[int]


@contextmanager
def open_run(folder: RunFolder, recipe: BaseRecipe, identity: Mapping[str, object]) -> Iterator[TrainingRun]:
    """Begin a run, or resume one with an equal `identity`. Its checkpoints go when the block succeeds."""
    folder.check(identity)
    on_main_process(folder.begin, identity)
    if folder.is_finished():
        _log.warning("%s already holds this %s, fully trained.", folder.path, folder.card.NOUN)
    yield TrainingRun(folder, recipe, recipe.prompt_text())
    on_main_process(folder.drop_checkpoints)


def train_sft(
    run: TrainingRun,
    name: str,
    stage: Stage,
    prepare: Callable[[], SftJob],
    *,
    subfolder: str = "",
    shuffle: bool = True,
) -> None:
    """Train a supervised stage and save its model and card, unless the run has done so already."""
    if run.folder.is_finished(subfolder):
        return
    arguments = SFTConfig(  # Before `prepare`, since DeepSpeed shards a model as it loads.
        **run.arguments(name, stage),
        dataset_kwargs={"skip_prepare_dataset": True},
        max_length=None,  # Prompts are fitted already, and a cut at the end would lose the answer.
        train_sampling_strategy="random" if shuffle else "sequential",
    )
    job = prepare()
    trainer: Trainer
    if stage.steps:
        trainer = _QuietSft(job.model, arguments, job.collate, job.examples, processing_class=job.tokenizer)
        run_stage(run, name, trainer)
    else:  # There is only a model to save, and TRL's trainer would want examples.
        trainer = Trainer(job.model, arguments)
    if job.merges_adapter:
        trainer.model = job.model.merge_and_unload()
    save_model(run, trainer, job.tokenizer, job.card, subfolder)


def run_stage(run: TrainingRun, name: str, trainer: Trainer) -> None:
    """Run a trainer from the stage's last whole checkpoint, and record its curve."""
    on_main_process(run.folder.rewind, name)
    trainer.remove_callback(PrinterCallback)
    trainer.add_callback(Monitor(run.folder, name))
    checkpoint = run.folder.last_checkpoint(name)
    if checkpoint and trainer.is_world_process_zero():
        _log.warning("Resuming from %s.", checkpoint)
    try:
        trainer.train(resume_from_checkpoint=str(checkpoint) if checkpoint else None)
    except KeyboardInterrupt:
        _log.warning("Stopped. The same command resumes from the last checkpoint.")
        raise


def save_model(run: TrainingRun, trainer: Trainer, tokenizer: Any, card: Card, subfolder: str = "") -> None:
    """Save the weights, the prompt and then the card. Every process calls it, as each may hold a shard."""
    out = run.folder.path / subfolder
    scratch = out / ".weights.partial"  # So that the trainer's README never takes the place of the user's.
    trainer.save_model(str(scratch))

    def finish() -> None:
        tokenizer.save_pretrained(scratch)
        shutil.copytree(scratch, out, ignore=_LEFT_BY_TRAINERS, copy_function=os.replace, dirs_exist_ok=True)
        shutil.rmtree(scratch)
        if run.prompt_text:
            write_text(out / PROMPT_FILE, run.prompt_text)
        card.save(out)

    on_main_process(finish)


def on_main_process(write: Callable[..., object], *arguments: object) -> None:
    """Call `write` in the main process alone, while the others wait for it."""
    processes = _processes()
    processes.wait_for_everyone()
    if processes.is_main_process:
        write(*arguments)
    processes.wait_for_everyone()


def load_trainable_model(recipe: BaseRecipe, earlier_stage: Path | None = None) -> Any:
    """Load a text model. An earlier stage's adapter is trained further, so the result needs only the base."""
    set_seed(recipe.seed)
    base = str(Path(recipe.model).resolve()) if Path(recipe.model).is_dir() else recipe.model
    if recipe.lora_rank:
        weights = load_weights(base, fastest_dtype(), recipe.attention)
        weights.name_or_path = base  # What the adapter will name as its base.
        if earlier_stage:
            return PeftModel.from_pretrained(weights, earlier_stage, is_trainable=True)
    else:  # Small updates to bfloat16 weights round to nothing. The arithmetic is in bfloat16 all the same.
        weights = load_weights(earlier_stage or base, torch.float32, recipe.attention)
    return make_trainable(weights, recipe, task_type="CAUSAL_LM")


def make_trainable(weights: Any, recipe: BaseRecipe, **lora: Any) -> Any:
    """Add the recipe's LoRA adapter or unfreeze every weight, if the recipe's lengths fit the model."""
    if recipe.max_prompt_tokens + recipe.max_new_tokens > (limit := context_length(weights.config)):
        raise ForeclickError(
            f"{recipe.model} reads {limit:,} tokens, fewer than max_prompt_tokens={recipe.max_prompt_tokens} "
            f"and max_new_tokens={recipe.max_new_tokens} together. Lower them with `--set`."
        )
    if not (rank := recipe.lora_rank):
        return weights.requires_grad_()
    adapter = LoraConfig(r=rank, lora_alpha=2 * rank, target_modules="all-linear", **lora)
    return get_peft_model(weights, adapter)


def to_dataset(examples: Sequence[TrainingExample]) -> Any:
    """Return the examples as rows of `input_ids` and `labels`, which are joined only when they are read."""
    columns = {"question": [each.prompt for each in examples], "answer": [each.answer for each in examples]}
    return Dataset.from_dict(columns).with_transform(_add_labels)


def report_dropped(kept: int, dropped: int, max_prompt_tokens: int) -> None:
    """Warn of the examples whose prompts could not be made to fit, or raise if none could."""
    why = f"over max_prompt_tokens={max_prompt_tokens} even with the least of the tree"
    if not kept:
        raise ForeclickError(f"Every prompt is {why}. Raise it with `--set max_prompt_tokens=N`.")
    if dropped:
        _log.warning("Dropped %d of %d examples: their prompts are %s.", dropped, kept + dropped, why)


def trainer_arguments(
    recipe: BaseRecipe, stage: Stage, checkpoints: Path, processes: int, sequences_per_prompt: int = 1
) -> dict[str, Any]:
    """Return a stage's settings under the names that `TrainingArguments` has for them."""
    return {
        **_batching(stage.batch_size * sequences_per_prompt, stage.micro_batch, processes),
        "output_dir": str(checkpoints),
        "max_steps": stage.steps,
        "learning_rate": stage.learning_rate,
        "lr_scheduler_type": "linear",
        "warmup_steps": int(stage.steps * _WARM_UP_SHARE),
        "seed": recipe.seed,
        "use_cpu": _is_on_cpu(),
        "bf16": fastest_dtype() == torch.bfloat16,
        "activation_checkpointing": recipe.activation_checkpointing,
        "dataloader_pin_memory": not _is_on_cpu(),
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


def _add_labels(batch: dict[str, list[list[int]]]) -> dict[str, list[list[int]]]:
    rows = list(zip(batch["question"], batch["answer"], strict=True))
    return {
        "input_ids": [question + answer for question, answer in rows],
        "labels": [[IGNORED] * len(question) + answer for question, answer in rows],
    }


def _processes() -> PartialState:
    return PartialState(cpu=_is_on_cpu())


def _is_on_cpu() -> bool:
    return not torch.accelerator.is_available()


class _QuietSft(SFTTrainer):
    def _send_telemetry(self) -> None:
        """TRL would report each run to Hugging Face."""
