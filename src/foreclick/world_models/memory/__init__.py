"""The default world model, which predicts from what similar actions did. It needs no torch and no GPU.

It describes the action (`cues`), finds the most similar entries (`recall`), adapts their outcomes to this
page (`analogy`) and lists the facts that they suggest (`features`). Two forests pick the effect and facts.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from foreclick.core.actions import Action
from foreclick.core.arrays import Arrays, new_edition, read_arrays
from foreclick.core.changes import EFFECTS, Effect, describe, describe_no_effect, landmark_phrases, within
from foreclick.core.text import clip
from foreclick.core.tree_forms import require_own_form
from foreclick.core.types import Context, Prediction, Split
from foreclick.world_models.card import WorldCard
from foreclick.world_models.memory.cues import Cue
from foreclick.world_models.memory.features import Fact, FactFeatures, FeatureRow, Numbers
from foreclick.world_models.memory.forest import Forest
from foreclick.world_models.memory.placeholders import shape_finder
from foreclick.world_models.memory.recall import MemoryEntry, Neighbour, Recall

# A fact is stated when it is expected to earn this much of the matching reward on its own.
_WORTH_STATING = 0.3
PHRASES_CHARS = 180
MASKING = 1
_SUBJECT = re.compile(r'"[^"]*"|a \w+')


class _Rated(NamedTuple):
    fact: Fact
    worth: float
    truth: float


@dataclass(frozen=True)
class Memory:
    """The trained model. `masking` is the version of its placeholders, or 0 if it holds the raw values."""

    recall: Recall
    effects: Forest
    facts: Forest
    masking: int = 0

    async def predict(self, context: Context, action: Action) -> Prediction:
        require_own_form(context.observation)
        (cue, neighbours), tree = self._look_up(context, action), context.observation.parsed
        if not action.reaches_page or cue.role == "missing":
            return Prediction(describe_no_effect(action, tree), 1.0)
        features = FactFeatures(cue, tree, neighbours)
        [chances] = _estimates(self.effects, [features.for_effect()])
        effect = EFFECTS[int(chances.argmax())]
        stated = [] if effect == "stays" else _worth_stating(self._rate(features), effect, features)
        confidence = np.mean([chances.max(), *(each.truth for each in stated)])
        text = _put_in_words(effect, [each.fact for each in stated], features)
        return Prediction(text, round(float(confidence), 3))

    def similar(self, context: Context, action: Action, most: int = 3) -> list[str]:
        """Remembered transitions of other states, as short lines for a language model's prompt."""
        recalled = (each.entry for each in self._look_up(context, action)[1])
        tree = context.observation.parsed
        return list(dict.fromkeys(_as_line(each) for each in recalled if each.state != tree.key))[:most]

    def save(self, folder: Path, split: Split, places: set[str]) -> None:
        arrays = self.recall.as_arrays() | self.effects.as_arrays("effects") | self.facts.as_arrays("facts")
        arrays["masking"] = np.array(self.masking)
        with new_edition(folder, "memory", arrays) as name:
            WorldCard(
                method="memory",
                split=split,
                settings={"arrays": name},
                trained_states=sorted({each.state for each in self.recall.recollections}),
                trained_places=sorted(places),
            ).save(folder)

    @classmethod
    def load(cls, folder: Path) -> Self:
        name = WorldCard.read(folder).settings.get("arrays")
        return read_arrays(folder / f"memory-{name}.npz", cls._from_arrays)

    @classmethod
    def _from_arrays(cls, arrays: Arrays) -> Self:
        effects, facts = Forest.from_arrays(arrays, "effects"), Forest.from_arrays(arrays, "facts")
        return cls(Recall.from_arrays(arrays), effects, facts, int(arrays.get("masking", 0)))

    def _look_up(self, context: Context, action: Action) -> tuple[Cue, list[Neighbour]]:
        return self.recall.look_up(context, action, shape_finder() if self.masking else None)

    def _rate(self, features: FactFeatures) -> list[_Rated]:
        """The most valuable first."""
        if not features.facts:
            return []
        estimates = _estimates(self.facts, [features.for_fact(fact) for fact in features.facts])
        rated = (_Rated(fact, *each) for fact, each in zip(features.facts, estimates.tolist(), strict=True))
        return sorted(rated, key=lambda each: -each.worth)


def _estimates(forest: Forest, rows: Sequence[FeatureRow]) -> Numbers:
    features, guesses = map(np.array, zip(*rows, strict=True))
    corrected: Numbers = (guesses + forest.predict(features)).clip(0, 1)
    return corrected


def _worth_stating(rated: list[_Rated], effect: Effect, features: FactFeatures) -> list[_Rated]:
    """One title, one address and one phrase for each subject: nothing is both checked and unchecked."""
    best: dict[str, _Rated] = {}
    for each in rated:
        slot, text = each.fact
        is_new = effect == "opens" or (slot == "phrase" and text not in features.shown)
        if is_new and each.worth >= _WORTH_STATING:
            subject = _SUBJECT.match(text) if slot == "phrase" else None
            best.setdefault(subject[0] if subject else slot, each)
    fitting = within((fact.text for fact, *_ in best.values() if fact.slot == "phrase"), PHRASES_CHARS)
    return [each for each in best.values() if each.fact.slot != "phrase" or each.fact.text in fitting]


def _put_in_words(effect: Effect, facts: list[Fact], features: FactFeatures) -> str:
    phrases = [text for slot, text in facts if slot == "phrase"]
    if effect == "stays":
        phrases = within(landmark_phrases(features.tree), PHRASES_CHARS)
    if effect != "opens":
        return describe(effect, features.cue.title, features.cue.address, phrases)
    place = dict(facts)
    return describe(effect, place.get("title", ""), place.get("address", ""), phrases)


def _as_line(recalled: MemoryEntry) -> str:
    cue, outcome = recalled.cue, recalled.outcome
    action = " ".join(filter(None, (cue.verb, cue.role, clip(cue.name or cue.link, 40), clip(cue.text, 40))))
    result = describe(outcome.effect, outcome.title, outcome.address, within(outcome.phrases, 80))
    return f"{action} -> {result}"
