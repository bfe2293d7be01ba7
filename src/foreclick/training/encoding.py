"""Transitions as tokens. No row is over the recipe's limits: it is fitted, or dropped and counted."""

import logging
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any, TypeVar

from foreclick.core.errors import ForeclickError
from foreclick.core.excerpts import MIN_CHARS
from foreclick.core.progress import progress
from foreclick.core.types import Transition
from foreclick.models.local import as_chat, prompt_tokens
from foreclick.worlds.prompt import WorldPrompt, write_prediction
from foreclick.worlds.prompted import Recall

Item = TypeVar("Item")

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Encoded:
    chat: list[dict[str, str]]
    tokens: list[int]


@dataclass(frozen=True)
class TransitionEncoder:
    tokenizer: Any
    prompt: WorldPrompt
    chat_template_kwargs: dict[str, bool]
    max_prompt_tokens: int
    max_new_tokens: int
    recall: Recall | None = None

    def prompts(
        self, items: Iterable[Item], transition_of: Callable[[Item], Transition], most: int
    ) -> list[tuple[Item, Encoded]]:
        """The first `most` items whose prompts can be made to fit."""
        kept: list[tuple[Item, Encoded]] = []
        dropped = 0
        for item in progress(items, "Writing prompts"):
            if encoded := self._fitted(transition_of(item)):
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

    def _fitted(self, transition: Transition) -> Encoded | None:
        context, action, prompt = transition.context, transition.action, self.prompt
        context = replace(context, observation=replace(context.observation))  # Its parse is not kept.
        recalled = self.recall(context, action) if self.recall else ()
        while True:
            chat = as_chat(prompt.messages(context, action, recalled))
            tokens = prompt_tokens(self.tokenizer, chat, self.chat_template_kwargs)
            if len(tokens) <= self.max_prompt_tokens:
                return Encoded(chat, tokens)
            if prompt.max_tree_chars // 2 < MIN_CHARS:
                return None
            prompt = replace(prompt, max_tree_chars=prompt.max_tree_chars // 2)

    def _tokens(self, text: str) -> list[int]:
        # A page may spell out a control token, and must not end the reply by it.
        return list(self.tokenizer.encode(text, add_special_tokens=False, split_special_tokens=True))


def report_dropped(kept: int, dropped: int, max_prompt_tokens: int) -> None:
    why = f"over max_prompt_tokens={max_prompt_tokens} even with the least of the tree"
    if not kept:
        raise ForeclickError(f"Every prompt is {why}. Raise it with `--set max_prompt_tokens=N`.")
    if dropped:
        _log.warning("Dropped %d of %d examples: their prompts are %s.", dropped, kept + dropped, why)
