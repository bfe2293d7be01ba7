"""The facts that remembered outcomes suggest, and how well the memory supports each.

The shipped model is fitted to these numbers, so a change to them or their order needs it trained again.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from foreclick.core.changes import EFFECTS
from foreclick.world_models.general.facts import (
    Fact,
    address_fact,
    data_facts,
    parts_of,
    quotable,
    shows,
    title_fact,
)
from foreclick.world_models.general.guesses import Guesses
from foreclick.world_models.general.network import Numbers
from foreclick.world_models.memory.analogy import adapt_outcome
from foreclick.world_models.memory.entries import LINE_KINDS, DataOutcome, RememberedOutcome
from foreclick.world_models.memory.recall import Neighbour, begin_alike

_MOST_RECALLED_FACTS = 40
_TEMPERATURES = np.array([[0.5], [2.0]])  # A cold vote heeds the nearest neighbour, a warm one the crowd.
_MARGINS = np.array([[1.0], [4.0], [99.0]])  # How much less alike than the nearest a counted one may be.
_UNLIKE = -30.0
_LETTERS = (*LINE_KINDS, "t")


class Support:
    """What some neighbours say of an action. `deployment` is the key of the page's host and port."""

    def __init__(self, guesses: Guesses, neighbours: Sequence[Neighbour], deployment: str) -> None:
        self.guesses, self.neighbours = guesses, neighbours
        cue, state = guesses.situation.cue, guesses.situation.tree.key
        entries = [each.entry for each in neighbours]
        self.is_at_home = [bool(deployment) and each.deployment == deployment for each in entries]
        self._likeness = np.array([each.likeness for each in neighbours])
        self._weights = np.exp((self._likeness - self._likeness[0]) / _TEMPERATURES)
        # What a like link showed is a fair guess, but only the same command tells what happens to the data.
        is_same = [
            begin_alike(cue.name, e.cue.name) or e.cue.link == cue.link != "" or e.cue == cue for e in entries
        ]
        self._knows_data = np.array([each.outcome.data is not None for each in entries]) & is_same
        self._closeness = np.array(
            [
                [each.likeness, *each.agreement, is_at_home, each.entry.state == state]
                for each, is_at_home in zip(neighbours, self.is_at_home, strict=True)
            ]
        )
        self._backers: dict[Fact, list[int]] = defaultdict(list)
        # In the nearest outcome that has a fact: its rank, its kind of line, and whether it was not adapted.
        self._first: dict[Fact, tuple[int, int, bool]] = {}
        for at, entry in enumerate(entries):
            outcome, old = adapt_outcome(entry, cue), entry.outcome
            letters = dict(zip(outcome.phrases, outcome.line_kinds, strict=False))
            as_it_was = {old.title, old.address, *old.phrases, *old.gone}
            outcome = outcome if self._knows_data[at] else replace(outcome, data=None)
            for rank, fact in enumerate(dict.fromkeys(_facts_in(outcome, entry.state == state))):
                self._backers[fact].append(at)
                if fact not in self._first:
                    letter = _LETTERS.index(letters[fact.text]) if fact.text in letters else -1
                    self._first[fact] = rank, letter, fact.text in as_it_was
        weight = self._weights.sum(axis=0).tolist()
        texts = (each for each in self._backers if each.kind in ("shows", "gone", "title", "address"))
        best = sorted(texts, key=lambda fact: -sum(weight[at] for at in self._backers[fact]))
        data = (each for each in self._backers if each.kind == "data")
        self.facts = list(dict.fromkeys([*guesses.facts, *best[:_MOST_RECALLED_FACTS], *data]))

    @property
    def recalled(self) -> set[Fact]:
        """The facts that the neighbours speak for. A flag is among them if they saw the data at all."""
        flags = (each for each in self.facts if each.kind == "flag" and self._knows_data.any())
        return {*self._backers, *flags}

    @property
    def knows_this_command(self) -> bool:
        """Whether a control of this very name, on a like page, was seen with its data."""
        seen = compress(self.neighbours, self._knows_data)
        return any(e.entry.cue.name == self.guesses.situation.cue.name and e.is_on_a_like_page for e in seen)

    @property
    def repeated(self) -> set[Fact]:
        """What the page showed each time that this very action was taken on this very page."""
        cue, state = self.guesses.situation.cue, self.guesses.situation.tree.key
        entries = enumerate(each.entry for each in self.neighbours)
        repeats = {
            at for at, e in entries if e.state == state and replace(e.cue, last_verb=cue.last_verb) == cue
        }
        on_page = (each for each in self._backers if each.kind in ("title", "address", "shows"))
        return {each for each in on_page if repeats and repeats.issubset(self._backers[each])}

    def with_last_count(self, fact: Fact) -> Fact:
        """Add to a change of a table, where it has no number, the one that was seen."""
        for at in self._backers.get(fact, ()) if fact.kind == "data" else ():
            data = self.neighbours[at].entry.outcome.data
            for change in data.changes if data else ():
                if data_facts(*change)[1] == fact:
                    return Fact("data", f"{fact.text} ({change[2]:,} when last seen)")
        return fact

    def rows(self) -> Numbers:
        """One row of features for each of `facts`."""
        backs = np.zeros((len(self.facts), len(self.neighbours)), bool)
        for row, fact in enumerate(self.facts):
            backs[row, self._backers.get(fact, [])] = True
        # A neighbour that did not see the data has no say on it.
        is_of_data = np.array([fact.kind in ("data", "flag") for fact in self.facts])
        heard = ~is_of_data[:, None] | self._knows_data
        votes = backs @ self._weights.T / np.maximum(heard @ self._weights.T, 1e-30)
        near = (self._likeness >= self._likeness[0] - _MARGINS).T.astype(np.float32)
        for_it, against = (
            np.where(each, self._likeness, _UNLIKE).max(axis=1) for each in (backs, heard & ~backs)
        )
        nearest_backer = np.where(backs.any(axis=1, keepdims=True), self._closeness[backs.argmax(axis=1)], -1)
        effects = [votes[self.facts.index(Fact("effect", effect)), 0] for effect in EFFECTS]
        columns = [
            self.guesses.rows(self.facts),
            votes,
            backs @ near,
            (heard & ~backs) @ near,
            np.c_[for_it, against, for_it - against],
            nearest_backer[:, 1:],
            [(*self._first.get(fact, (-1, -1, False)), self._outcomes_with(fact)) for fact in self.facts],
            np.tile([*self._closeness[0], *effects], (len(self.facts), 1)),
        ]
        return np.hstack(columns, dtype=np.float32)

    def _outcomes_with(self, fact: Fact) -> int:
        """On how many different pages it held. What holds for several records is none of theirs."""
        outcomes = (self.neighbours[at].entry.outcome for at in self._backers.get(fact, ()))
        return len({(each.title, each.address) for each in outcomes})


def _facts_in(outcome: RememberedOutcome, is_same_state: bool) -> Iterator[Fact]:
    yield Fact("effect", outcome.effect)
    place = title_fact(outcome.title), address_fact(outcome.address)
    yield from (each for each in place if each.text)
    if "?" in outcome.address and (path := address_fact(outcome.address.partition("?")[0])).text:
        yield path
    for each in outcome.phrases:
        fact = Fact("shows", each) if parts_of(each) or each[0] != '"' else shows(each[1:-1])
        if parts_of(fact.text) and (" " in fact.text or "…" not in fact.text):  # One cut word says nothing.
            yield fact
    yield from (Fact("gone", text) for each in outcome.gone if (text := quotable(each)))
    yield from (Fact("event", each) for each in outcome.events)
    if outcome.data:
        yield from _data_facts(outcome.data, is_same_state)


def _data_facts(data: DataOutcome, is_same_state: bool) -> Iterator[Fact]:
    for verb, table, count in data.changes:
        yield Fact("flag", "writes")
        # Another record has another number of rows.
        yield from data_facts(verb, table, count)[: 3 if is_same_state or count == 1 else 2]
    if data.is_loss:
        yield Fact("flag", "irreversible")
