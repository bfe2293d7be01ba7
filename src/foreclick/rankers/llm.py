"""A language model as the ranker. Every candidate is shown equally often in every place."""

from collections import Counter
from collections.abc import Sequence
from itertools import permutations
from pathlib import Path

from foreclick.core.errors import Unscored
from foreclick.core.letters import LETTERS, correction, read_choice
from foreclick.core.protocols import Model
from foreclick.core.text import clip, legible
from foreclick.core.types import Candidate, Context, Message, Ranking, Reply
from foreclick.core.waiting import gather
from foreclick.models.fitting import complete_fitted
from foreclick.rankers.prompt import RankPrompt, rotations

_MAX_VERDICT_CHARS = 2_000


class LanguageModelRanker:
    """A score is the share of its questions that a candidate won.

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
        reply = await self._ask(context, shown)
        if read_choice(reply, len(shown)) is None:
            reply = await self._ask(context, shown, correction(reply, len(shown)))
        return reply, read_choice(reply, len(shown))

    async def _ask(
        self, context: Context, shown: list[Candidate], follow_up: Sequence[Message] = ()
    ) -> Reply:
        def conversation(max_chars: int) -> list[Message]:
            return [*self._prompt.messages(context, shown, max_chars), *follow_up]

        return await complete_fitted(self._model, conversation, self._prompt.max_tree_chars)


def _check_winner_is_known(won: Counter[str], unread: list[tuple[tuple[str, ...], Reply]]) -> None:
    leader = max(won, key=won.__getitem__, default="")
    at_best = won + Counter(key for order, _ in unread for key in order)
    if unread and any(votes >= won[leader] for key, votes in at_best.items() if key != leader):
        said = clip(legible(unread[0][1].text), 80)
        raise Unscored(
            "ranker",
            f"asked twice, it put no option's letter in <answer> tags. It said {said!r}. "
            "Use a model that keeps to that form",
        )


def _verdict(places: list[int], reply: Reply, choice: int | None) -> str:
    """The model's words, after the candidate that each of its letters stood for."""
    legend = " ".join(f"{letter}={place}" for letter, place in zip(LETTERS, places, strict=False))
    return f"{legend}{', unreadable' if choice is None else ''}: {clip(reply.text, _MAX_VERDICT_CHARS)}"
