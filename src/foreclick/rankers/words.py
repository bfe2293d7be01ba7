"""The ranker `words`, which learns nothing and needs no language model."""

from collections.abc import Sequence

from foreclick.core.tree import Tree
from foreclick.core.types import Candidate, Context, Ranking
from foreclick.rankers.linear.stems import all_stems, describe_action


class WordsRanker:
    """Scores a candidate by the share of the goal's words that it has.

    Predictions are measured with it, so it is not to be tuned.
    """

    async def rank(self, context: Context, candidates: Sequence[Candidate]) -> Ranking:
        goal, tree = set(all_stems(context.goal)), context.observation.parsed
        return Ranking(tuple(len(goal & _stems_of(tree, each)) / (len(goal) or 1) for each in candidates))


def _stems_of(tree: Tree, candidate: Candidate) -> set[str]:
    action, predicted = candidate.action, candidate.prediction.text if candidate.prediction else ""
    return {*all_stems(action.text), *describe_action(tree, action).name, *all_stems(predicted)}
