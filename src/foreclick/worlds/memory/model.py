"""Recall, weigh, and say what is worth saying."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from foreclick.core.actions import Action
from foreclick.core.arrays import Arrays, new_edition, read_arrays
from foreclick.core.changes import EFFECTS, Effect, describe, describe_no_effect, landmark_phrases, within
from foreclick.core.splits import Split
from foreclick.core.text import clip
from foreclick.core.tree_forms import require_own_form
from foreclick.core.types import Context, Prediction
from foreclick.worlds.card import WorldCard
from foreclick.worlds.memory.cues import Cue
from foreclick.worlds.memory.evidence import Fact, FactFeatures, FeatureRow, Numbers
from foreclick.worlds.memory.forest import Forest
from foreclick.worlds.memory.placeholders import shape_finder
from foreclick.worlds.memory.recall import Neighbour, Recall
from foreclick.worlds.memory.recollections import MemoryEntry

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
    """`masking` is the version of the placeholders that it holds, or 0 if it holds the values themselves."""

    recall: Recall
    effects: Forest
    facts: Forest
    masking: int = 0

    async def predict(self, context: Context, action: Action) -> Prediction:
        require_own_form(context.observation)
        (cue, neighbours), tree = self._recalled(context, action), context.observation.parsed
        if not action.reaches_page or cue.role == "missing":
            return Prediction(describe_no_effect(action, tree), 1.0)
        evidence = FactFeatures(cue, tree, neighbours)
        [chances] = _estimates(self.effects, [evidence.for_effect()])
        effect = EFFECTS[int(chances.argmax())]
        stated = [] if effect == "stays" else _worth_stating(self._rated(evidence), effect, evidence)
        confidence = np.mean([chances.max(), *(each.truth for each in stated)])
        return Prediction(
            _worded(effect, [each.fact for each in stated], evidence), round(float(confidence), 3)
        )

    def similar(self, context: Context, action: Action, most: int = 3) -> list[str]:
        """Remembered transitions of other states, as short lines for a language model's prompt."""
        recalled = (each.recollection for each in self._recalled(context, action)[1])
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
        return cls(
            Recall.from_arrays(arrays),
            Forest.from_arrays(arrays, "effects"),
            Forest.from_arrays(arrays, "facts"),
            int(arrays.get("masking", 0)),
        )

    def _recalled(self, context: Context, action: Action) -> tuple[Cue, list[Neighbour]]:
        return self.recall.recalled(context, action, shape_finder() if self.masking else None)

    def _rated(self, evidence: FactFeatures) -> list[_Rated]:
        """The most valuable first."""
        if not evidence.facts:
            return []
        estimates = _estimates(self.facts, [evidence.for_fact(fact) for fact in evidence.facts])
        rated = (
            _Rated(fact, *estimate) for fact, estimate in zip(evidence.facts, estimates.tolist(), strict=True)
        )
        return sorted(rated, key=lambda each: -each.worth)


def _estimates(forest: Forest, cases: Sequence[FeatureRow]) -> Numbers:
    features, guesses = map(np.array, zip(*cases, strict=True))
    corrected: Numbers = (guesses + forest.predict(features)).clip(0, 1)
    return corrected


def _worth_stating(rated: list[_Rated], effect: Effect, evidence: FactFeatures) -> list[_Rated]:
    """One title, one address and one phrase for each subject: nothing is both checked and unchecked."""
    best: dict[str, _Rated] = {}
    for each in rated:
        slot, text = each.fact
        is_news = effect == "opens" or (slot == "phrase" and text not in evidence.shown)
        if is_news and each.worth >= _WORTH_STATING:
            subject = _SUBJECT.match(text) if slot == "phrase" else None
            best.setdefault(subject[0] if subject else slot, each)
    fitting = within((fact.text for fact, *_ in best.values() if fact.slot == "phrase"), PHRASES_CHARS)
    return [each for each in best.values() if each.fact.slot != "phrase" or each.fact.text in fitting]


def _worded(effect: Effect, facts: list[Fact], evidence: FactFeatures) -> str:
    cue = evidence.cue
    if effect == "stays":
        return describe(
            effect, cue.title, cue.address, within(landmark_phrases(evidence.tree), PHRASES_CHARS)
        )
    phrases = [text for slot, text in facts if slot == "phrase"]
    if effect == "changes":
        return describe(effect, cue.title, cue.address, phrases)
    place = dict(facts)
    return describe(effect, place.get("title", ""), place.get("address", ""), phrases)


def _as_line(recalled: MemoryEntry) -> str:
    cue, outcome = recalled.cue, recalled.outcome
    action = " ".join(filter(None, (cue.verb, cue.role, clip(cue.name or cue.link, 40), clip(cue.text, 40))))
    return (
        f"{action} -> {describe(outcome.effect, outcome.title, outcome.address, within(outcome.phrases, 80))}"
    )
