"""The chance of each candidate in a search, from the proposer, the world model and the ranker."""

from collections.abc import Sequence

from foreclick.agents.search.tree import WeighedCandidate
from foreclick.core.changes import says_nothing_changes
from foreclick.core.text import words
from foreclick.core.types import Candidate, Context, Ranking

_SURE = 0.8
_MOST_WORDS, _STEM, _LEAST_LETTERS = 3, 5, 4


def offers_of(
    context: Context, candidates: Sequence[Candidate], ranking: Ranking | None, width: int
) -> list[WeighedCandidate]:
    """Weigh the candidates, and prune all but the `width` likeliest. A ranker reads their predictions."""
    has_priors = all(each.prior is not None for each in candidates)
    chances = [each.prior or 0 if has_priors else 0.5 ** (1 + at) for at, each in enumerate(candidates)]
    if ranking:
        chances = reordered(chances, ranking.scores, share=0.5 if has_priors else 1)
    else:
        lacking = _lacking_words(context) if any(each.prediction for each in candidates) else set()
        raised = [each * (1 + _new_words(lacking, e)) for each, e in zip(chances, candidates, strict=True)]
        chances = [each * sum(chances) / (sum(raised) or 1) for each in raised]
    offers = sorted(map(WeighedCandidate, candidates, chances), key=lambda each: -each.chance)
    # The likeliest is always tried, since a model can be wrong.
    kept = [offers[0], *(each for each in offers[1:] if not _is_idle(each.candidate))][:width]
    return [each._replace(is_pruned=each not in kept) for each in offers]


def reordered(chances: Sequence[float], scores: Sequence[float], share: float) -> list[float]:
    """Deal this `share` of the chances out again, in the order of the scores, whose scale is unknown."""
    order = sorted(range(len(chances)), key=lambda at: (-scores[at], -chances[at]))
    dealt = dict(zip(order, sorted(chances, reverse=True), strict=True))
    return [(1 - share) * each + share * dealt[at] for at, each in enumerate(chances)]


def _is_idle(candidate: Candidate) -> bool:
    said = candidate.prediction
    if not (said and candidate.action.reaches_page):
        return False
    return says_nothing_changes(said.text) and (said.confidence is None or said.confidence >= _SURE)


def _lacking_words(context: Context) -> set[str]:
    """Return the goal's words that the page lacks."""
    return _stems(context.goal) - _stems(" ".join(node.name for node in context.observation.parsed.nodes))


def _new_words(lacking: set[str], candidate: Candidate) -> int:
    """Count those that the action is predicted to bring up, and does not type itself."""
    if not candidate.prediction:
        return 0
    return min(len(lacking & _stems(candidate.prediction.text) - _stems(candidate.action.text)), _MOST_WORDS)


def _stems(text: str) -> set[str]:
    return {word[:_STEM] for word in words(text) if len(word) >= _LEAST_LETTERS}
