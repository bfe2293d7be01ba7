"""The world model that predicts from what similar actions did on this site. It needs no torch and no GPU.

It finds like situations (`recall`) on the same site (`sites`), adapts their outcomes to this page (`analogy`)
and weighs the facts that they suggest (`support`). Where it finds none, `general` answers.
"""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import numpy as np

from foreclick.core.actions import Action
from foreclick.core.arrays import Arrays, new_edition, read_arrays
from foreclick.core.changes import describe, within
from foreclick.core.text import clip
from foreclick.core.types import Context, Prediction, Split
from foreclick.world_models.card import WorldCard
from foreclick.world_models.general import EVIDENCE, guess, rate, rate_alone, shipped, without_effect
from foreclick.world_models.general.cues import Cue
from foreclick.world_models.general.facts import Fact, RatedFact, Rating
from foreclick.world_models.general.forest import Rater
from foreclick.world_models.general.network import FLAGS, Numbers
from foreclick.world_models.general.wording import PROBABLY, put_in_words
from foreclick.world_models.memory.entries import MemoryEntry, choices_for, deployment_of
from foreclick.world_models.memory.learning import recall_of, recall_of_past
from foreclick.world_models.memory.placeholders import shape_finder
from foreclick.world_models.memory.precedents import (
    CANDIDATES,
    Precedents,
    is_only_known_elsewhere,
    precedents_of,
)
from foreclick.world_models.memory.recall import NEIGHBOURS, Neighbour, Recall
from foreclick.world_models.memory.support import Support

MASKING = 1
_HALF_TRUSTED = 1000  # With so many entries, a memory's own rater counts as much as the shipped one.
_WRITES, _IRREVERSIBLE = Fact("flag", "writes"), Fact("flag", "irreversible")


@dataclass(frozen=True)
class Memory:
    """`masking` is the version of its placeholders, or 0 if it holds the raw values.

    `rater` was fitted on its own entries. A small memory has none, and goes by the shipped one alone.
    """

    recall: Recall = field(default_factory=lambda: recall_of([]))
    rater: Rater | None = None
    masking: int = 0

    async def predict(self, context: Context, action: Action) -> Prediction:
        return without_effect(context, action) or put_in_words(self.rate(context, action))

    def rate(self, context: Context, action: Action) -> Rating:
        guesses, neighbours = guess(context, action), self._look_up(context, action)
        if not neighbours:
            return rate_alone(guesses, f"Nothing like this is remembered of this site. {EVIDENCE}")
        support = Support(guesses, neighbours, deployment_of(context.observation))
        rated, evidence, cue = self._weigh(support), _evidence(support), guesses.situation.cue
        if any(each.entry.outcome.data for each in neighbours) and cue.verb in ("click", "press"):
            tree, found = context.observation.parsed, self._look_up(context, action, CANDIDATES)
            if precedents := precedents_of(cue, choices_for(tree, action), found):
                rated = _with_data_of(precedents, rated, tree.key)
                evidence = _evidence(support, precedents.steps[0].entry) + precedents.caveat
            elif is_only_known_elsewhere(cue, found):
                rated = [e for e in rated if e.fact.kind != "data" or e.fact.text.endswith(" something")]
                evidence += " It was not seen to write on this kind of page, so its tables are unknown."
        return Rating(rated, cue, evidence, guesses.situation.landmarks)

    def similar(self, context: Context, action: Action, most: int = 3) -> list[str]:
        """Remembered transitions of other states, as short lines for a language model's prompt."""
        recalled = (each.entry for each in self._look_up(context, action))
        tree = context.observation.parsed
        return list(dict.fromkeys(_as_line(each) for each in recalled if each.state != tree.key))[:most]

    def save(self, folder: Path, split: Split, places: set[str]) -> None:
        arrays = self.recall.as_arrays() | {"masking": np.array(self.masking)}
        if self.rater:
            arrays |= self.rater.as_arrays("own") | {"fitted_with": np.array(shipped().edition)}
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
        # A rater reads the general model's numbers, so it serves only with the one that it was fitted with.
        is_current = str(arrays.get("fitted_with")) == shipped().edition
        rater = Rater.from_arrays(arrays, "own") if is_current else None
        return cls(Recall.from_arrays(arrays), rater, int(arrays.get("masking", 0)))

    def _look_up(self, context: Context, action: Action, most: int = NEIGHBOURS) -> list[Neighbour]:
        stored = self.recall.look_up(context, action, shape_finder() if self.masking else None, most=most)
        recent = recall_of_past(context).look_up(context, action, None)[::-1] if context.past else []
        return sorted((*recent, *stored), key=lambda each: -each.likeness)[:most]

    def _weigh(self, support: Support) -> list[RatedFact]:
        rated = rate(support.guesses, support.facts, self._log_odds(support), support.recalled)
        writes, irreversible = support.guesses.chances[FLAGS].tolist()
        least = {_WRITES: writes, _IRREVERSIBLE: irreversible}
        if support.knows_this_command:
            # It may then be cleared of writing. But the data cannot show that a payment is for good.
            written = next(each.truth for each in rated if each.fact == _WRITES)
            least = {_IRREVERSIBLE: irreversible * min(written / writes, 1)}
        least |= dict.fromkeys(repeated := support.repeated, PROBABLY)
        # A title that was really seen here takes the place of those that are guessed.
        if any(fact.kind == "title" for fact in repeated):
            rated = [each for each in rated if each.fact.kind != "title" or each.fact in repeated]
        raised = (each._replace(truth=max(each.truth, least.get(each.fact, 0))) for each in rated)
        return [each._replace(fact=support.with_last_count(each.fact)) for each in raised]

    def _log_odds(self, support: Support) -> Numbers:
        rows = support.rows()
        odds = shipped().recall_rater.log_odds(rows)
        if self.rater:
            share = len(self.recall.recollections) / (len(self.recall.recollections) + _HALF_TRUSTED)
            # A store that never saw its site's data has taught its rater nothing about that.
            is_of_page = np.array([[fact.kind not in ("data", "flag")] for fact in support.facts])
            odds += is_of_page * share * (self.rater.log_odds(rows) - odds)
        return odds


def _with_data_of(precedents: Precedents, rated: list[RatedFact], state: str) -> list[RatedFact]:
    """What they did to the data takes the place of all that is guessed about it."""
    chances = precedents.chances(state)
    is_loss = any(each.is_loss for each in precedents.outcomes)
    least = {_WRITES: precedents.trust, _IRREVERSIBLE: precedents.trust * is_loss}
    others = (
        each._replace(truth=0.0 if each.fact.kind == "data" else max(each.truth, least.get(each.fact, 0)))
        for each in rated
        if each.fact not in chances
    )
    return [*others, *(RatedFact(fact, chance, chance, True, "memory") for fact, chance in chances.items())]


def _evidence(support: Support, nearest: MemoryEntry | None = None) -> str:
    count, nearest = len(support.neighbours), nearest or support.neighbours[0].entry
    steps = "1 like step" if count == 1 else f"{count} like steps"
    where = "this site" if support.is_at_home[0] else "this site, at another or an unknown address"
    page = clip(nearest.cue.path or nearest.cue.title, 60)
    saw_data = any(each.entry.outcome.data for each in support.neighbours)
    return (
        f"Recalled from {steps} on {where}, {'with' if saw_data else 'without'} a view of its data. "
        f"The nearest was {_in_words(nearest.cue)}{f' on {page}' if page else ''}."
    )


def _in_words(cue: Cue) -> str:
    return " ".join(filter(None, (cue.verb, cue.role, clip(cue.name or cue.link, 40), clip(cue.text, 40))))


def _as_line(recalled: MemoryEntry) -> str:
    outcome = recalled.outcome
    result = describe(outcome.effect, outcome.title, outcome.address, within(outcome.phrases, 80))
    return f"{_in_words(recalled.cue)} -> {result}"
