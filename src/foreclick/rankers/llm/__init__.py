"""A language model as the ranker, tuned or not. Every candidate is shown equally often in every place."""

import warnings
from collections import Counter
from collections.abc import Sequence
from functools import partial
from itertools import permutations
from pathlib import Path

from pydantic import BaseModel, Field

from foreclick.core.concurrency import gather
from foreclick.core.errors import Unscored
from foreclick.core.excerpts import MIN_CHARS
from foreclick.core.protocols import Model, Ranker
from foreclick.core.replies import LETTERS
from foreclick.core.text import clip, legible
from foreclick.core.types import Candidate, Context, Ranking, Reply
from foreclick.llm.context_window import ask_for_choice
from foreclick.llm.load import open_tuned_model
from foreclick.llm.prompts import PROMPT_FILE
from foreclick.rankers.card import RankerCard
from foreclick.rankers.llm.prompt import RankPrompt, rotations

_MAX_VERDICT_CHARS = 2_000
CHAT_TEMPLATE_KWARGS = {"enable_thinking": False}  # It learns the answer alone.


class LanguageModelRanker:
    """Asks a language model which candidate is best. A score is the share of its questions that one won.

    Of n candidates it asks n questions about them all or, if `pairwise`, n(n - 1) about two. Where replies
    that cannot be read could have changed the winner, there is no ranking.
    """

    def __init__(
        self, model: Model, prompt: Path | RankPrompt | None = None, *, pairwise: bool = False
    ) -> None:
        self.pairwise = pairwise
        self._model = model
        self._prompt = prompt if isinstance(prompt, RankPrompt) else RankPrompt(prompt)

    async def rank(self, context: Context, candidates: Sequence[Candidate]) -> Ranking:
        keys = [self._prompt.key(candidate) for candidate in candidates]
        if len(set(keys)) < 2:
            return Ranking((1.0,) * len(keys))
        orders = self._orders(sorted(set(keys)))
        places = [[keys.index(key) for key in order] for order in orders]
        answers = await gather(self._vote(context, [candidates[at] for at in shown]) for shown in places)
        asked = Counter(key for order in orders for key in order)
        won = Counter(order[at] for order, (_, at) in zip(orders, answers, strict=True) if at is not None)
        unread = [(order, reply) for order, (reply, at) in zip(orders, answers, strict=True) if at is None]
        _check_winner_is_known(won, unread)
        verdicts = (_verdict(shown, *answer) for shown, answer in zip(places, answers, strict=True))
        return Ranking(tuple(won[key] / asked[key] for key in keys), tuple(verdicts))

    def _orders(self, keys: list[str]) -> Sequence[tuple[str, ...]]:
        if self.pairwise:
            return list(permutations(keys, 2))
        if len(keys) > len(LETTERS):
            raise Unscored(
                "ranker", f"a list holds up to 26 candidates, not {len(keys)}. Give fewer, or rank pairwise"
            )
        return rotations(keys)

    async def _vote(self, context: Context, shown: list[Candidate]) -> tuple[Reply, int | None]:
        question = partial(self._prompt.messages, context, shown)
        return await ask_for_choice(self._model, question, self._prompt.max_tree_chars, len(shown))


class RankerInference(BaseModel):
    """The settings that using the ranker needs. Training builds its prompts from the same."""

    listwise: bool
    max_new_tokens: int = Field(ge=1)
    max_tree_chars: int = Field(ge=MIN_CHARS)
    max_prediction_chars: int
    max_thought_chars: int
    max_history: int
    prompt_file: str
    with_notes: bool = True

    def prompt(self, file: Path) -> RankPrompt:
        """`file` is where the user's template is now, if there is one."""
        return RankPrompt(
            file if self.prompt_file else None,
            max_tree_chars=self.max_tree_chars,
            max_prediction_chars=self.max_prediction_chars,
            max_thought_chars=self.max_thought_chars,
            max_history=self.max_history,
            screenshot=False,
            with_notes=self.with_notes,
        )


class _Trained(RankerInference):
    with_states: bool
    without_states: bool
    with_notes: bool = False  # Where its card does not say so, it was never shown any.


class _TunedRanker(LanguageModelRanker):
    def __init__(self, model: Model, folder: Path, settings: _Trained) -> None:
        super().__init__(model, settings.prompt(folder / PROMPT_FILE), pairwise=not settings.listwise)
        self._folder, self._settings = folder, settings

    async def rank(self, context: Context, candidates: Sequence[Candidate]) -> Ranking:
        predicted = any(candidate.prediction for candidate in candidates)
        if not (self._settings.with_states if predicted else self._settings.without_states):
            then, now = ("without", "with") if predicted else ("with", "without")
            warnings.warn(
                f"{self._folder} was trained {then} predicted states and is asked {now} them. "
                f"For a fair result, train another {now} --world-model",
                stacklevel=1,
            )
        return await super().rank(context, candidates)


def load_tuned_ranker(folder: Path, card: RankerCard) -> Ranker:
    """Load a language model that `train_ranker` tuned, with its own prompt. It reads no screenshot."""
    settings = card.checked(card.settings, _Trained, folder)
    model = open_tuned_model(folder, settings.max_new_tokens, CHAT_TEMPLATE_KWARGS)
    return _TunedRanker(model, folder, settings)


def _check_winner_is_known(won: Counter[str], unread: list[tuple[tuple[str, ...], Reply]]) -> None:
    leader = max(won, key=won.__getitem__, default="")
    at_best = won + Counter(key for order, _ in unread for key in order)
    if unread and any(votes >= won[leader] for key, votes in at_best.items() if key != leader):
        problem = "asked twice, it put no option's letter in <answer> tags"
        said = clip(legible(unread[0][1].text), 80)
        raise Unscored("ranker", f"{problem}. It said {said!r}. Use a model that keeps to that form")


def _verdict(places: list[int], reply: Reply, choice: int | None) -> str:
    """The model's words, after the candidate that each of its letters stood for."""
    legend = " ".join(f"{letter}={place}" for letter, place in zip(LETTERS, places, strict=False))
    return f"{legend}{', unreadable' if choice is None else ''}: {clip(reply.text, _MAX_VERDICT_CHARS)}"
