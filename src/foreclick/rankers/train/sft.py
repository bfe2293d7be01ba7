"""Training a language model to name the better action, by the answer alone. The same call again resumes.

The right answer stands equally often in every place.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from random import Random
from typing import Any, NamedTuple

import numpy as np

from foreclick.core.errors import ForeclickError
from foreclick.core.excerpts import MIN_CHARS
from foreclick.core.progress import progress
from foreclick.core.replies import LETTERS, write_choice
from foreclick.core.text import digest
from foreclick.core.types import Candidate, Context
from foreclick.datasets.splits import goal_key
from foreclick.llm.local import as_chat, load_tokenizer, prompt_tokens
from foreclick.rankers.card import RankerCard
from foreclick.rankers.llm import CHAT_TEMPLATE_KWARGS
from foreclick.rankers.llm.prompt import RankPrompt, rotations
from foreclick.rankers.preferences import Preference, mask_preferences
from foreclick.rankers.train.recipes import RankerRecipe
from foreclick.training.folder import RunFolder
from foreclick.training.trainer import (
    SftJob,
    TrainingExample,
    load_trainable_model,
    open_run,
    report_dropped,
    to_dataset,
    train_sft,
)


def train_sft_ranker(
    preferences: Sequence[Preference], out: Path, recipe: RankerRecipe, store: Path | None = None
) -> None:
    """Tune a ranker on whatever predictions the candidates carry. Its card says whether they had any."""
    if not preferences:
        raise ForeclickError("There is no preference to train on. Give a source that has some.")

    def prepare() -> SftJob:
        tokenizer = load_tokenizer(recipe.model)
        examples = ranker_examples(mask_preferences(preferences), recipe, tokenizer)
        card = _card(preferences, recipe, examples)
        return SftJob(load_trainable_model(recipe), tokenizer, to_dataset(examples.kept), card)

    with open_run(RunFolder(out, RankerCard, store), recipe, _identity(preferences, recipe)) as run:
        # With a question's orders in one batch, their pulls towards a letter cancel.
        train_sft(run, "sft", recipe.sft, prepare, shuffle=False)


class RankerExamples(NamedTuple):
    """The examples that were kept, and how many could not be made to fit."""

    kept: list[TrainingExample]
    dropped: int


def ranker_examples(
    preferences: Sequence[Preference], recipe: RankerRecipe, tokenizer: Any
) -> RankerExamples:
    """Write as many examples as the steps can use. A question's orders are adjacent, and all go or stay."""
    prompt = recipe.inference.prompt(Path(recipe.prompt_file))
    kept: list[TrainingExample] = []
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
    return RankerExamples(kept, dropped)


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
) -> list[TrainingExample]:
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
            examples.append(TrainingExample(np.array(tokens, np.int32), [*answer, tokenizer.eos_token_id]))
        else:
            return examples
        max_chars //= 2
    return []


def _card(preferences: Sequence[Preference], recipe: RankerRecipe, examples: RankerExamples) -> RankerCard:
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


def _identity(preferences: Sequence[Preference], recipe: RankerRecipe) -> dict[str, object]:
    """All that must be the same for a run to go on where another stopped."""
    data = digest(*map(_fingerprint, preferences))
    return {"method": "sft ranker", **recipe.binding(), "data": data, "prompt": digest(recipe.prompt_text())}


def _fingerprint(preference: Preference) -> str:
    context, candidates = preference.context, preference.candidates
    shown = ((each.action, each.thought, each.prediction and each.prediction.text) for each in candidates)
    return digest(context.goal, context.history, context.observation.tree, *shown)
