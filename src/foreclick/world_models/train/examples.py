"""What a language model learns from as a world model: transitions and questions, in a seeded order.

No example is over the recipe's limits: it is fitted, or dropped and counted.
"""

import random
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from foreclick.core.changes import Kind, describe, effect_of, new_phrases, outcome_kind, within
from foreclick.core.excerpts import MIN_CHARS, from_top
from foreclick.core.progress import progress
from foreclick.core.text import words
from foreclick.core.types import Observation, Transition
from foreclick.datasets.graph import branches, require_decision_points
from foreclick.datasets.questions import Question, questions
from foreclick.llm.local import as_chat, prompt_tokens
from foreclick.store import Edge, StoreFolder
from foreclick.training.trainer import report_dropped
from foreclick.world_models.llm import FindSimilar, WorldPrompt, write_prediction
from foreclick.world_models.train.recipes import WorldRecipe

Item = TypeVar("Item")

_MOST_CHARS_IN_A_TOKEN = 8
# Links are the commonest kind and the easiest, as the answer is on the line that was clicked.
_SUPERVISED_TURNS: dict[Kind, int] = {"link": 3, "in-page": 3, "no change": 2, "submit": 1}
# Samples for a link are nearly all right, and a group of equal rewards teaches nothing.
_GRPO_TURNS: dict[Kind, int] = {"link": 2, "in-page": 4, "no change": 2, "submit": 1}


@dataclass(frozen=True)
class EncodedPrompt:
    chat: list[dict[str, str]]
    tokens: list[int]


@dataclass(frozen=True)
class TransitionEncoder:
    """Turns transitions into the tokens of prompts, and predictions into those of replies."""

    tokenizer: Any
    prompt: WorldPrompt
    chat_template_kwargs: dict[str, bool]
    max_prompt_tokens: int
    max_new_tokens: int
    recall: FindSimilar | None = None

    def prompts(
        self, items: Iterable[Item], transition_of: Callable[[Item], Transition], most: int
    ) -> list[tuple[Item, EncodedPrompt]]:
        """The first `most` items whose prompts can be made to fit."""
        kept: list[tuple[Item, EncodedPrompt]] = []
        dropped = 0
        for item in progress(items, "Writing prompts"):
            if encoded := self._fit(transition_of(item)):
                kept.append((item, encoded))
            else:
                dropped += 1
            if len(kept) == most:
                break
        report_dropped(len(kept), dropped, self.max_prompt_tokens)
        return kept

    def reply(self, prediction: str) -> list[int]:
        """A well-formed reply that ends within the limit. A long one loses its last lines or words."""
        tokens = self._tokens(write_prediction(prediction))
        while prediction and len(tokens) >= self.max_new_tokens:
            head = prediction[: len(prediction) * (self.max_new_tokens - 1) // len(tokens)]
            prediction = head.rpartition("\n")[0] or head.rpartition(" ")[0] or head
            tokens = self._tokens(write_prediction(prediction))
        return [*tokens, self.tokenizer.eos_token_id]

    def _fit(self, transition: Transition) -> EncodedPrompt | None:
        context, action, prompt = transition.context, transition.action, self.prompt
        context = replace(context, observation=without_parse(context.observation))
        recalled = self.recall(context, action) if self.recall else ()
        while True:
            chat = as_chat(prompt.messages(context, action, recalled))
            tokens = prompt_tokens(self.tokenizer, chat, self.chat_template_kwargs)
            if len(tokens) <= self.max_prompt_tokens:
                return EncodedPrompt(chat, tokens)
            if prompt.max_tree_chars // 2 < MIN_CHARS:
                return None
            prompt = replace(prompt, max_tree_chars=prompt.max_tree_chars // 2)

    def _tokens(self, text: str) -> list[int]:
        # A page may spell out a control token, and must not end the reply by it.
        return list(self.tokenizer.encode(text, add_special_tokens=False, split_special_tokens=True))


def training_transitions(store: StoreFolder, edges: list[Edge], recipe: WorldRecipe) -> Iterator[Transition]:
    """Yield each distinct state and action once. The warm start and the full-tree baseline get the same."""
    distinct = [branch.edge for branch in branches(edges)]
    sorting = progress(distinct, "Sorting outcomes") if recipe.balance_kinds else ()
    kinds = {edge: outcome_kind(store.transition(edge)) for edge in sorting}
    random.Random(recipe.seed).shuffle(distinct)
    ordered = _in_turns(distinct, kinds.__getitem__, _SUPERVISED_TURNS) if kinds else distinct
    return map(store.transition, ordered)


def training_questions(store: StoreFolder, edges: list[Edge], recipe: WorldRecipe) -> Iterator[Question]:
    asked = questions(store, require_decision_points(store, edges), seed=recipe.seed)
    pairs = [without_parses(question) for question in progress(asked, "Pairing outcomes")]
    random.Random(recipe.seed).shuffle(pairs)
    return _in_turns(pairs, lambda pair: pair.kind, _GRPO_TURNS) if recipe.balance_kinds else iter(pairs)


def short_description(transition: Transition, described_chars: int) -> str:
    """Describe the true change. What repeats the action's words comes first: a small model can learn that."""
    before, after = transition.before.parsed, transition.after.parsed
    target = transition.before.target_of(transition.action)
    cues = set(words(f"{target.name if target else ''} {transition.action.text}"))
    phrases = sorted(new_phrases(before, after), key=lambda each: cues.isdisjoint(words(each)))
    fitting = [each for each in phrases if len(each) + 2 <= described_chars]
    return describe(effect_of(before, after), after.title, after.address, within(fitting, described_chars))


def next_tree(transition: Transition, max_tokens: int) -> str:
    """Return the next tree from its top, and at least as much of it as `max_tokens` can hold."""
    return from_top(transition.after, max(max_tokens * _MOST_CHARS_IN_A_TOKEN, MIN_CHARS))


def without_parse(observation: Observation) -> Observation:
    """A copy without the cached parse, which is many times the size of the text."""
    return replace(observation)


def without_parses(question: Question) -> Question:
    context = question.transition.context
    candidates = tuple(map(without_parse, question.candidates))
    context = replace(context, observation=without_parse(context.observation))
    transition = replace(question.transition, context=context, after=candidates[question.answer])
    return replace(question, transition=transition, candidates=candidates)


def _in_turns(
    items: Iterable[Item], kind_of: Callable[[Item], Kind], turns: dict[Kind, int]
) -> Iterator[Item]:
    """Every item once, with the kinds in proportion to their turns for as long as each lasts."""
    by_kind: dict[Kind, list[Item]] = defaultdict(list)
    for item in items:
        by_kind[kind_of(item)].append(item)
    due = [(place / turns[kind], item) for kind, same in by_kind.items() for place, item in enumerate(same)]
    return (item for _, item in sorted(due, key=lambda entry: entry[0]))
