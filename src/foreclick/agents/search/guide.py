"""The chance of each candidate in a search, from the proposer, the world model and the ranker."""

from collections import Counter
from collections.abc import Iterator, Sequence

from foreclick.agents.linear.transfer.progress import stems
from foreclick.agents.search.evidence import evidence_for
from foreclick.agents.search.tree import WeighedCandidate
from foreclick.core.changes import says_nothing_changes
from foreclick.core.text import words
from foreclick.core.types import Candidate, Context, Ranking

_SURE = 0.8
_MOST_WORDS, _GAIN_OF_A_WORD, _GAIN_OF_AN_ENTRY = 3, 3.0, 10.0


def offers_of(
    context: Context, candidates: Sequence[Candidate], ranking: Ranking | None, width: int
) -> list[WeighedCandidate]:
    """Weigh the candidates, and prune all but the `width` likeliest. A ranker reads their predictions."""
    has_priors, chances = all(each.prior is not None for each in candidates), chances_of(candidates)
    if ranking:
        chances = reordered(chances, ranking.scores, share=0.5 if has_priors else 1)
    else:
        raised = [chance * gain for chance, gain in zip(chances, _gains(context, candidates), strict=True)]
        chances = [each * sum(chances) / (sum(raised) or 1) for each in raised]
    offers = sorted(map(WeighedCandidate, candidates, chances), key=lambda each: -each.chance)
    # The likeliest is always tried, since a model can be wrong.
    kept = [offers[0], *(each for each in offers[1:] if not _is_idle(each.candidate))][:width]
    return [each._replace(is_pruned=each not in kept) for each in offers]


def chances_of(candidates: Sequence[Candidate]) -> list[float]:
    """Return the proposer's own. If it gives none, they follow from the order."""
    has_priors = all(each.prior is not None for each in candidates)
    return [each.prior or 0 if has_priors else 0.5 ** (1 + at) for at, each in enumerate(candidates)]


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


def _gains(context: Context, candidates: Sequence[Candidate]) -> Iterator[float]:
    """Yield the factor by which the goal's own words and values speak for each candidate."""
    evidence = evidence_for(context.goal)
    for each, promise in zip(candidates, _promises(context, candidates), strict=True):
        is_entry = evidence.enters_a_new_value(context, each.action)
        yield _GAIN_OF_A_WORD**promise * (_GAIN_OF_AN_ENTRY if is_entry else 1)


def _promises(context: Context, candidates: Sequence[Candidate]) -> list[float]:
    """Count the goal's words that each action is predicted to bring up, and does not type itself.

    A word counts for less the more of the predictions have it, and not at all if a page's title has had it
    since the last write.
    """
    wanted = _stems(context.goal)
    for page in reversed((*(step.observation for step in context.past), context.observation)):
        wanted -= _stems(page.parsed.title)
        if page.changes:
            break
    found = [
        wanted & _stems(each.prediction.text) - _stems(each.action.text) if each.prediction else set()
        for each in candidates
    ]
    counts = Counter(word for each in found for word in each)
    return [min(sum((1 - counts[word] / len(found)) ** 2 for word in each), _MOST_WORDS) for each in found]


def _stems(text: str) -> set[str]:
    return {stem for word in words(text) for stem in stems(word)}
