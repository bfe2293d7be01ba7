"""The world model that ships in the package. It knows what kinds of control do on most sites.

It describes the action (`situation`), asks a network what kind of thing will happen (`network`), lists the
facts that may follow (`guesses`), rates each (`forest`) and states the likely ones (`wording`).
`scripts/general/` trains it.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Self

from foreclick.core.actions import Action
from foreclick.core.arrays import Arrays, name_of_arrays, read_arrays
from foreclick.core.changes import describe, describe_no_effect
from foreclick.core.tree_forms import require_own_form
from foreclick.core.types import Claim, Context, Prediction
from foreclick.world_models.general.facts import Fact, RatedFact, Rating
from foreclick.world_models.general.forest import Rater
from foreclick.world_models.general.guesses import Guesses
from foreclick.world_models.general.network import (
    FLAGS,
    OUTCOMES,
    Network,
    Numbers,
    hashes_of,
    logistic,
    read,
)
from foreclick.world_models.general.situation import ActionSituation, label_words
from foreclick.world_models.general.wording import put_in_words

FILE = Path(__file__).with_name("general.npz")
EVIDENCE = "What such a control does on most sites."


@dataclass(frozen=True)
class Weights:
    """All that is shipped. `recall_rater` is for `memory`, and says how far to trust what is recalled."""

    network: Network
    rater: Rater
    recall_rater: Rater
    edition: str = ""

    def as_arrays(self) -> Arrays:
        return (
            self.network.as_arrays() | self.rater.as_arrays("general") | self.recall_rater.as_arrays("recall")
        )

    @classmethod
    def from_arrays(cls, arrays: Arrays) -> Self:
        rater, recall_rater = (Rater.from_arrays(arrays, prefix) for prefix in ("general", "recall"))
        return cls(Network.from_arrays(arrays), rater, recall_rater, name_of_arrays(arrays))


@cache
def shipped() -> Weights:
    return read_arrays(FILE, Weights.from_arrays)


class General:
    """Predicts on any site, with no training by its user."""

    async def predict(self, context: Context, action: Action) -> Prediction:
        return without_effect(context, action) or put_in_words(rate_alone(guess(context, action)))


def without_effect(context: Context, action: Action) -> Prediction | None:
    """The prediction for an action that reaches no element or a disabled one, and None for any other."""
    require_own_form(context.observation)
    tree, target = context.observation.parsed, context.observation.target_of(action)
    if target and "disabled" in target.states and action.name != "hover":
        text = f"The element is disabled. {describe('stays', tree.title, tree.address, ())}"
    elif not action.reaches_page or (action.target and not target):
        text = describe_no_effect(action, tree)
    else:
        return None
    return Prediction(text, 1.0, (Claim("Nothing changes.", 1.0, "general"),), "", 0.0, 0.0)


def knows_words(label: str) -> bool:
    """Whether the label has words, and the network has the meaning of each."""
    said = label_words(label)
    return (
        bool(said)
        and label.isascii()
        and len(shipped().network.meanings.rows_of(hashes_of(said))) == len(said)
    )


def guess(context: Context, action: Action) -> Guesses:
    network, situation = shipped().network, ActionSituation(context, action)
    return Guesses(situation, network.chances(read(situation, network.meanings)))


def rate_alone(guesses: Guesses, evidence: str = EVIDENCE) -> Rating:
    odds = shipped().rater.log_odds(guesses.rows(guesses.facts))
    return Rating(
        rate(guesses, guesses.facts, odds), guesses.situation.cue, evidence, guesses.situation.landmarks
    )


def rate(
    guesses: Guesses, facts: Sequence[Fact], odds: Numbers, recalled: Collection[Fact] = ()
) -> list[RatedFact]:
    """Turn a rater's log-odds into chances. The flags are the network's own, unless they were recalled."""
    flags = {OUTCOMES[at]: float(guesses.chances[at]) for at in FLAGS}
    return [
        RatedFact(fact, truth, match, guesses.is_new(fact), "memory")
        if fact in recalled
        else RatedFact(fact, flags.get(fact, truth), match, guesses.is_new(fact), "general")
        for fact, (truth, match) in zip(facts, logistic(odds).tolist(), strict=True)
    ]
