"""Supervised training on prompts and replies. Only the reply counts towards the loss."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import torch
from torch.nn.utils.rnn import pad_sequence
from transformers import Trainer, TrainingArguments

from foreclick.core.types import Transition
from foreclick.training.encoding import TransitionEncoder

IGNORED = -100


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
