"""How true and how new a model's predictions are, by checking their claims against what followed."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from foreclick.core.claims import ClaimSummary, summarise_claims
from foreclick.reports.intervals import Clusters, Estimate, mean, ratio

Move = tuple[str, str]  # The keys of a state and of an action in it.
Summaries = Mapping[str, ClaimSummary | None]  # By model. None where it gave no answer.


@dataclass(frozen=True)
class TruthScore:
    """One model's claims, in fractions. Each distinct state and action counts once.

    Attributes:
        false_plain: The predictions with a plain claim that is false.
        true_and_new: Those with a plain claim that is true, and that neither page nor action gave away.
        hedged_held, hedged_claims: The hedged claims that held, and the number that could be decided.
        undecided: The predictions in which no claim could be decided. A missing one is among them.
    """

    false_plain: Estimate | None
    true_and_new: Estimate | None
    hedged_held: Estimate | None
    hedged_claims: int
    undecided: Estimate | None


def truth_scores(checked: Mapping[Move, Summaries]) -> dict[str, TruthScore]:
    """Score each model, with intervals over decision points."""
    points = np.unique([state for state, _ in checked], return_inverse=True)[1]
    rows = list(checked.values())
    return {model: _score([row[model] for row in rows], points) for model in rows[0]}


def _score(summaries: Sequence[ClaimSummary | None], points: Clusters) -> TruthScore:
    if not any(summaries):
        return TruthScore(None, None, None, 0, None)
    columns = np.array([each or summarise_claims(()) for each in summaries], float).T
    has_false, has_true_and_new, held, hedged, is_decided = columns
    return TruthScore(
        false_plain=mean(has_false, points),
        true_and_new=mean(has_true_and_new, points),
        hedged_held=ratio(np.where(hedged, held, np.nan), hedged, points),
        hedged_claims=int(hedged.sum()),
        undecided=mean(1 - is_decided, points),
    )
