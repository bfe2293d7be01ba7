"""The facts that a prediction might state, and the numbers that speak for each.

Fitted forests are stored, so a change to these numbers or their order is a change of the model's format.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple, get_args

import numpy as np
from numpy.typing import NDArray

from foreclick.core.changes import EFFECTS, LINK_ROLES, phrase
from foreclick.core.text import words
from foreclick.core.tree import FIELD_ROLES, Tree
from foreclick.world_models.memory.analogy import adapt_outcome, guess_outcome
from foreclick.world_models.memory.cues import Cue
from foreclick.world_models.memory.recall import TRAITS, Neighbour, RememberedOutcome

Slot = Literal["title", "address", "phrase"]
Numbers = NDArray[np.float32]

_TRUST_IN_RULES = 0.7  # Only a first guess, which the forests correct.
_MOST_RECALLED_FACTS = 24
_TEMPERATURES = np.array([[0.5], [2.0]])  # A cold vote heeds the nearest neighbour, a warm one the crowd.
_UNLIKE = -30.0


class Fact(NamedTuple):
    slot: Slot
    text: str


class FeatureRow(NamedTuple):
    """What a forest is shown, and a first guess. The forest learns only how far off that guess is."""

    features: Numbers
    guess: Numbers


class FactFeatures:
    """The facts that an action's neighbours suggest, and the forests' rows for its effect and each fact."""

    def __init__(self, cue: Cue, tree: Tree, neighbours: Sequence[Neighbour]) -> None:
        self.cue, self.tree = cue, tree
        self.shown = set(map(phrase, tree.nodes))
        self._neighbours = neighbours
        self._obvious = guess_outcome(cue)
        self._implied = list(_facts_in(self._obvious))
        self._own_words = set(words(f"{cue.name} {cue.text} {cue.link}"))
        self._about_action = _about_action(cue)

        weights = np.exp(np.array([each.likeness for each in neighbours]) / _TEMPERATURES)
        self._shares = weights / weights.sum(axis=1, keepdims=True)
        outcomes = [adapt_outcome(each.entry, cue) for each in neighbours]
        by_effect = ([at for at, each in enumerate(outcomes) if each.effect == effect] for effect in EFFECTS)
        self._effect_votes = np.array(list(map(self._vote, by_effect))).T
        self._backers: dict[Fact, list[int]] = defaultdict(list)
        self._rank: dict[Fact, int] = {}
        for at, outcome in enumerate(outcomes):
            for rank, fact in enumerate(_facts_in(outcome)):
                self._backers[fact].append(at)
                self._rank.setdefault(fact, rank)
        recalled = sorted(self._backers, key=lambda fact: -sum(self._vote(self._backers[fact])))
        self.facts = list(dict.fromkeys([*self._implied, *recalled[:_MOST_RECALLED_FACTS]]))

    def for_effect(self) -> FeatureRow:
        """The guess is the chance of each of `EFFECTS`."""
        obvious = [self._obvious.effect == effect for effect in EFFECTS]
        features = [*self._effect_votes.ravel(), *obvious, *self._closeness(0), *self._about_action]
        guess = self._effect_votes[0] if self._neighbours else 0.1 + _TRUST_IN_RULES * np.array(obvious)
        return FeatureRow(np.array(features, np.float32), np.array(guess, np.float32))

    def for_fact(self, fact: Fact) -> FeatureRow:
        """The guess is the fact's worth to a judge, and the chance that it is true."""
        backers, said = self._backers.get(fact, []), words(fact.text)
        votes, implied = self._vote(backers), fact in self._implied
        verbatim = bool(backers) and fact in _facts_in(self._neighbours[backers[0]].entry.outcome)
        features = [
            *votes,
            len(backers),
            self._rank.get(fact, -1),
            implied,
            verbatim,
            get_args(Slot).index(fact.slot),
            fact.text in self.shown or fact.text in (self.cue.title, self.cue.address),
            len(said),
            sum(word in self._own_words for word in said) / (len(said) or 1),
            *self._closeness(backers[0] if backers else None),
            *self._effect_votes[0],
            *self._about_action,
        ]
        guess = max(votes[0], _TRUST_IN_RULES * implied)
        return FeatureRow(np.array(features, np.float32), np.full(2, guess, np.float32))

    def _vote(self, backers: list[int]) -> list[float]:
        return [sum(shares[at] for at in backers) for shares in self._shares]

    def _closeness(self, at: int | None) -> list[float]:
        if at is None or not self._neighbours:
            return [_UNLIKE, *[0.0] * len(TRAITS)]
        return [self._neighbours[at].likeness, *self._neighbours[at].agreement]


def _facts_in(outcome: RememberedOutcome) -> Iterator[Fact]:
    if outcome.effect == "opens" and outcome.title:
        yield Fact("title", outcome.title)
    if outcome.effect == "opens" and outcome.address:
        yield Fact("address", outcome.address)
    yield from (Fact("phrase", each) for each in dict.fromkeys(outcome.phrases))


def _about_action(cue: Cue) -> list[float]:
    destination, anchor, _ = cue.link.partition("#")
    return [
        cue.verb == "click",
        cue.verb == "goto",
        cue.verb in ("noop", "scroll"),
        cue.role in LINK_ROLES,
        cue.role == "button",
        cue.role in FIELD_ROLES,
        bool(cue.link),
        bool(cue.link) and destination == cue.address,
        bool(anchor),
        bool(cue.address),
        bool(cue.name) and cue.name.casefold() in cue.title.casefold(),
        len(cue.fields),
        cue.last_verb == cue.verb,
    ]
