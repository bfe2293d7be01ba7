"""Preferences as questions and answers in tokens. The right answer stands equally often in every place."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random
from typing import Any

import numpy as np
from numpy.typing import NDArray

from foreclick.core.errors import ForeclickError
from foreclick.core.excerpts import MIN_CHARS
from foreclick.core.letters import LETTERS, write_choice
from foreclick.core.progress import progress
from foreclick.core.types import Candidate, Context
from foreclick.datasets.preference import Preference
from foreclick.models.local import as_chat, prompt_tokens
from foreclick.rankers.prompt import RankPrompt, rotations
from foreclick.rankers.tuned import CHAT_TEMPLATE_KWARGS
from foreclick.training.encoding import report_dropped
from foreclick.training.ranker_recipes import RankerRecipe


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
