"""Training a language model to name the better action, by the answer alone. The same call again resumes.

Preferences as questions and answers in tokens. The right answer stands equally often in every place.
"""

import logging
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from random import Random
from typing import Any

import numpy as np
from accelerate import PartialState
from datasets import Dataset
from numpy.typing import NDArray
from trl.trainer.sft_config import SFTConfig

from foreclick.core.errors import ForeclickError
from foreclick.core.excerpts import MIN_CHARS
from foreclick.core.files import write_text
from foreclick.core.progress import progress
from foreclick.core.replies import LETTERS, write_choice
from foreclick.core.text import digest
from foreclick.core.types import Candidate, Context
from foreclick.datasets.splits import goal_key
from foreclick.llm.local import as_chat, load_tokenizer, prompt_tokens
from foreclick.rankers.card import RankerCard
from foreclick.rankers.llm import CHAT_TEMPLATE_KWARGS, PROMPT_FILE
from foreclick.rankers.llm.prompt import RankPrompt, rotations
from foreclick.rankers.preferences import Preference
from foreclick.rankers.preferences.load import masked_preferences
from foreclick.rankers.train.recipes import RANKER_RECIPES, RankerRecipe
from foreclick.training.folder import RunFolder
from foreclick.training.recipes import choose_recipe
from foreclick.training.trainer import (
    IGNORED,
    QuietSftTrainer,
    on_cpu,
    on_main_process,
    run_stage,
    supervised_arguments,
)
from foreclick.training.weights import check_lengths, save_weights, trainable_model
from foreclick.world_models.train.examples import report_dropped

STAGE = "sft"

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Answered:
    prompt: NDArray[np.int32]  # A full-size run has half a billion tokens, too many for lists.
    answer: list[int]


@dataclass(frozen=True)
class Examples:
    """`dropped` counts those that could not be made to fit."""

    kept: list[Answered]
    dropped: int


def ranker_examples(preferences: Sequence[Preference], recipe: RankerRecipe, tokenizer: Any) -> Examples:
    """As many as the recipe's steps can use. A question's orders follow each other, and go or stay as one."""
    prompt = recipe.inference.prompt(Path(recipe.prompt_file))
    kept: list[Answered] = []
    dropped = 0
    for context, candidates in progress(_questions(preferences, prompt, recipe), "Writing prompts"):
        if orders := _in_every_order(context, candidates, prompt, tokenizer, recipe.max_prompt_tokens):
            kept += orders
        else:
            dropped += len(candidates)
        if kept and len(kept) >= recipe.sft.steps * recipe.sft.batch_size:
            break
    if not kept and not dropped:
        raise ForeclickError(
            "No preference has a rejected action that differs from its chosen one. Give other data."
        )
    report_dropped(len(kept), dropped, recipe.max_prompt_tokens)
    return Examples(kept, dropped)


def _questions(
    preferences: Sequence[Preference], prompt: RankPrompt, recipe: RankerRecipe
) -> Iterator[tuple[Context, tuple[Candidate, ...]]]:
    """The chosen candidate is first. A short run meets every state once before it meets any again."""
    chance = Random(recipe.seed)
    rivals = [(each, _rivals(each, prompt, chance)) for each in preferences]
    at_once = len(LETTERS) - 1 if recipe.listwise else 1
    for start in range(0, max(len(others) for _, others in rivals), at_once):
        chance.shuffle(rivals)
        for preference, others in rivals:
            if shown := others[start : start + at_once]:
                yield preference.context, (preference.chosen, *shown)


def _rivals(preference: Preference, prompt: RankPrompt, chance: Random) -> list[Candidate]:
    distinct = {prompt.key(candidate): candidate for candidate in preference.rejected}
    distinct.pop(prompt.key(preference.chosen), None)
    return chance.sample(list(distinct.values()), len(distinct))


def _in_every_order(
    context: Context, candidates: Sequence[Candidate], prompt: RankPrompt, tokenizer: Any, limit: int
) -> list[Answered]:
    context = replace(context, observation=replace(context.observation))  # Its parse is not kept.
    by_key = {prompt.key(candidate): candidate for candidate in candidates}
    chosen, max_chars = prompt.key(candidates[0]), prompt.max_tree_chars
    while max_chars >= MIN_CHARS:
        examples = []
        for order in rotations(sorted(by_key)):
            chat = as_chat(prompt.messages(context, [by_key[key] for key in order], max_chars))
            if len(tokens := prompt_tokens(tokenizer, chat, CHAT_TEMPLATE_KWARGS)) > limit:
                break
            answer = tokenizer.encode(write_choice(order.index(chosen)), add_special_tokens=False)
            examples.append(Answered(np.array(tokens, np.int32), [*answer, tokenizer.eos_token_id]))
        else:
            return examples
        max_chars //= 2
    return []


def train_sft_ranker(
    preferences: Iterable[Preference],
    out: str | Path,
    *,
    recipe: str | Path | None = None,
    overrides: Sequence[str] = (),
    store: Path | None = None,
) -> RankerCard:
    """The ranker sees whatever predictions the candidates carry, and its card says whether they had any."""
    settings = choose_recipe(RANKER_RECIPES, recipe or "two-cores", overrides)
    given = list(preferences)
    if not given:
        raise ForeclickError("There is no preference to train on. Give a source that has some.")
    folder, processes = RunFolder(Path(out), RankerCard.FILE_NAME, store), PartialState(cpu=on_cpu())
    identity = _identity(given, settings)
    folder.check(identity)
    on_main_process(processes, partial(folder.begin, identity))
    if (folder.path / RankerCard.FILE_NAME).is_file():
        _log.warning("%s already holds this ranker, fully trained.", out)
    else:
        _train(given, settings, folder, processes)
    on_main_process(processes, folder.drop_checkpoints)
    return RankerCard.read(folder.path)


def _train(
    preferences: list[Preference], recipe: RankerRecipe, folder: RunFolder, processes: PartialState
) -> None:
    arguments = SFTConfig(  # First: DeepSpeed shards a model as it loads.
        **supervised_arguments(recipe, recipe.sft, folder.checkpoints(STAGE), processes.num_processes),
        dataset_kwargs={"skip_prepare_dataset": True},
        max_length=None,  # Prompts are fitted already, and a cut at the end would lose the answer.
        # With a question's orders in one batch, their pulls towards a letter cancel.
        train_sampling_strategy="sequential",
    )
    tokenizer, template = load_tokenizer(recipe.model), recipe.prompt_text()
    examples = ranker_examples(masked_preferences(preferences), recipe, tokenizer)
    model = trainable_model(recipe, None)
    check_lengths(recipe, model.config)
    trainer = QuietSftTrainer(model, arguments, train_dataset=_dataset(examples), processing_class=tokenizer)
    run_stage(trainer, folder, STAGE, processes)
    save_weights(trainer, tokenizer, folder.path)
    if template:
        on_main_process(processes, partial(write_text, folder.path / PROMPT_FILE, template))
    on_main_process(processes, partial(_card(preferences, recipe, examples).save, folder.path))


def _dataset(examples: Examples) -> Any:
    columns = {
        "question": [example.prompt for example in examples.kept],
        "answer": [example.answer for example in examples.kept],
    }
    return Dataset.from_dict(columns).with_transform(_labelled)


def _labelled(batch: dict[str, list[list[int]]]) -> dict[str, list[list[int]]]:
    rows = list(zip(batch["question"], batch["answer"], strict=True))
    return {
        "input_ids": [question + answer for question, answer in rows],
        "labels": [[IGNORED] * len(question) + answer for question, answer in rows],
    }


def _card(preferences: list[Preference], recipe: RankerRecipe, examples: Examples) -> RankerCard:
    predicted = {preference.chosen.prediction is not None for preference in preferences}
    return RankerCard(
        method="sft",
        settings={
            **recipe.model_dump(),
            "with_notes": True,
            "with_states": True in predicted,
            "without_states": False in predicted,
            "examples": len(examples.kept),
            "dropped_examples": examples.dropped,
        },
        trained_goals=sorted({goal_key(preference.context.goal) for preference in preferences}),
    )


def _identity(preferences: list[Preference], recipe: RankerRecipe) -> dict[str, object]:
    """All that must be the same for a run to go on where another stopped."""
    data = digest(*map(_fingerprint, preferences))
    return {"method": "sft ranker", **recipe.binding(), "data": data, "prompt": digest(recipe.prompt_text())}


def _fingerprint(preference: Preference) -> str:
    context = preference.context
    shown = (
        (each.action, each.thought, each.prediction and each.prediction.text)
        for each in preference.candidates
    )
    return digest(context.goal, context.history, context.observation.tree, *shown)
