"""Putting preferences to a ranker, in shuffled order. A tie counts against the chosen action."""

import random
from collections.abc import Sequence

from foreclick.agents.agent import check_ranking
from foreclick.core.concurrency import gather, in_batches, or_unscored
from foreclick.core.errors import Unscored
from foreclick.core.progress import progress
from foreclick.core.protocols import Ranker
from foreclick.core.types import Candidate, Context
from foreclick.core.user_code import ask_apart
from foreclick.evaluation.ranking.metrics import Result
from foreclick.rankers.linear import SmallRanker
from foreclick.rankers.llm import LanguageModelRanker
from foreclick.rankers.preferences import Preference

_AT_ONCE = 32


async def quiz(ranker: Ranker, preferences: Sequence[Preference | Unscored]) -> list[Result | Unscored]:
    """In the same order. One failure never stops the rest."""

    async def result(each: Preference | Unscored) -> Result | Unscored:
        return each if isinstance(each, Unscored) else await or_unscored(_result(ranker, each))

    return await in_batches(result, progress(preferences, "Ranking"), _AT_ONCE)


async def _result(ranker: Ranker, preference: Preference) -> Result:
    context = preference.context
    if isinstance(ranker, SmallRanker):  # It scores each candidate alone, so one list settles every pair.
        chosen, *others = await _scores(ranker, context, preference.candidates)
        return Result(sum(chosen > other for other in others), chosen > max(others))

    pairs = await gather(_scores(ranker, context, (preference.chosen, each)) for each in preference.rejected)
    is_language_model = isinstance(ranker, LanguageModelRanker)
    # A language model's score is its share of the verdicts. Short of all, one was wrong or unreadable.
    won = [ours > theirs and (ours == 1 or not is_language_model) for ours, theirs in pairs]
    if len(won) == 1 or (isinstance(ranker, LanguageModelRanker) and ranker.pairwise):
        return Result(sum(won), all(won))
    chosen, *others = await _scores(ranker, context, preference.candidates)
    return Result(sum(won), chosen > max(others))


async def _scores(ranker: Ranker, context: Context, candidates: Sequence[Candidate]) -> list[float]:
    """In the order given, which the ranker never sees."""
    chance = random.Random(f"{context.goal} {[str(each.action) for each in candidates]}")
    order = chance.sample(range(len(candidates)), len(candidates))
    ranking = await ask_apart("ranker", ranker.rank, context, [candidates[at] for at in order])
    check_ranking(ranking, len(order))
    return [score for _, score in sorted(zip(order, ranking.scores, strict=True))]
