"""What a rater learns from: the facts that a model could have stated of a recorded transition.

Each is labelled twice: whether it came true, and whether it helps the lexical judge to tell the true
outcome from others. A memory rehearses without what it knows of that state or page, so that all is new.
"""

import random
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from foreclick.core.changes import effect_of, phrase
from foreclick.core.data_changes import VERBS
from foreclick.core.outcomes import events_between, loses_data
from foreclick.core.page_facts import PageFacts
from foreclick.core.types import Observation, Transition
from foreclick.datasets.deployments import Redeployment, moved, moved_action
from foreclick.datasets.questions import hide_urls
from foreclick.judges.lexical import LexicalJudge
from foreclick.store import Edge, StoreFolder
from foreclick.world_models.general.facts import Fact, data_facts, parts_of
from foreclick.world_models.general.forest import Forest, Rater
from foreclick.world_models.general.network import Numbers

# How a page is shown, and how often. Trees from other tools lack addresses, and sites are deployed again.
_GUISES = {
    "as it was": 0.5,
    "moved": 0.12,
    "without links": 0.08,
    "without addresses": 0.08,
    "redeployed": 0.22,
}
_CLEAR_LEAD = 0.3
_MOST_ROWS = 300_000
_JUDGED = ("title", "address", "shows")


class Examples(NamedTuple):
    """Rows of features, and for each its truth and its gain. A label that is unknown is NaN."""

    rows: Numbers
    labels: Numbers


@dataclass(frozen=True)
class TrainingCase:
    """A transition, and what some other actions on its page led to."""

    edge: Edge
    transition: Transition
    rivals: tuple[Observation, ...]

    def labels(self, facts: Sequence[Fact], obvious: Sequence[Fact]) -> Numbers:
        """For each fact, whether it holds, and how many more verdicts are right with it than without."""
        leads = np.array([self._leads(fact) for fact in facts]).reshape(len(facts), len(self.rivals))
        is_obvious = np.array([[fact in obvious] for fact in facts])
        without = (leads * is_obvious).sum(axis=0) - leads * is_obvious
        gains = (_credit(without + leads) - _credit(without)).sum(axis=1)
        return np.array([list(map(self.holds, facts)), gains], np.float32).T

    def holds(self, fact: Fact) -> bool | None:
        before, after = self.transition.before, self.transition.after
        match fact:
            case "effect", effect:
                return effect_of(before.parsed, after.parsed) == effect
            case "title", title:
                return bool(self._page.is_titled(title))
            case "address", address:
                return self._page.is_at(address)
            case "shows", said:
                name, value, states = parts_of(said) or ("", "", "")
                return said in self._phrases if value or states else bool(self._page.count(name))
            case "gone", text:
                return not self._page.count(text) and bool(PageFacts(before).count(text))
            case "event", event:
                return event in self._events
        if after.changes is None:
            return None
        if fact.kind == "flag":
            return bool(after.changes) if fact.text == "writes" else loses_data(after.changes)
        return fact.text in self._clauses

    def _leads(self, fact: Fact) -> list[float]:
        """How far the judge, given the fact alone, puts the true outcome ahead of each rival."""
        if fact.kind not in _JUDGED:
            return [0.0] * len(self.rivals)
        pairs = (LexicalJudge().scores(fact.text, (self.transition.after, each)) for each in self.rivals)
        return [own - other for own, other in pairs]

    @cached_property
    def _events(self) -> tuple[str, ...]:
        return events_between(self.transition.before, self.transition.after)

    @cached_property
    def _page(self) -> PageFacts:
        return PageFacts(self.transition.after)

    @cached_property
    def _phrases(self) -> set[str]:
        return set(map(phrase, self.transition.after.parsed.nodes))

    @cached_property
    def _clauses(self) -> set[str]:
        changes = self.transition.after.changes
        counts = changes.counts if changes else ()
        return {fact.text for e in counts for fact in data_facts(VERBS[e.kind], e.table, e.count)}


def _credit(leads: Numbers) -> Numbers:
    """A narrow lead earns less, since any other word of a prediction may undo it."""
    credit: Numbers = np.sign(leads.round(9)) * (1 + np.minimum(abs(leads) / _CLEAR_LEAD, 1)) / 4
    return credit


def cases(
    store: StoreFolder, chosen: Iterable[Edge], known: Sequence[Edge], chance: random.Random
) -> Iterator[TrainingCase]:
    """Yield a case for each chosen edge, in one of its guises. The rivals are among the `known` edges."""
    by_state, by_page, by_site = (defaultdict[object, list[Edge]](list) for _ in range(3))
    for edge in known:
        by_state[edge.state].append(edge)
        by_page[edge.site, edge.page].append(edge)
        by_site[edge.site].append(edge)
    redeployments = {site: Redeployment.of(store, edges) for site, edges in by_site.items()}
    for edge in chosen:
        transition = store.transition(edge)
        # Few states were left in two ways. The page as it was stands in for an action that changes little.
        groups = by_state[edge.state], by_page[edge.site, edge.page], by_site[edge.site]
        drawn = (each for group in groups if group for each in chance.choices(group, k=3))
        others = list(dict.fromkeys(e for e in drawn if e.outcome != edge.outcome and e.move != edge.move))
        rivals = [store.observation(each.after) for each in others[: 1 + (edge.state == edge.outcome)]]
        case = TrainingCase(
            edge, transition, (*rivals, transition.before)[: len(rivals) + (edge.state != edge.outcome)]
        )
        [guise] = chance.choices(list(_GUISES), list(_GUISES.values()))
        # Two sites may share a page, whose action is then known under only one of them.
        yield _in_guise(case, guise, redeployments.get(edge.site) or Redeployment.of(store, [edge]))


def _in_guise(case: TrainingCase, guise: str, redeployment: Redeployment) -> TrainingCase:
    def shown(seen: Observation) -> Observation:
        if guise == "redeployed":
            return redeployment.page(seen)
        if guise == "moved":
            return moved(seen)
        return hide_urls(seen, "links" if guise == "without links" else "all")

    if guise == "as it was":
        return case
    context, action, after = case.transition.context, case.transition.action, case.transition.after
    if guise in ("moved", "redeployed"):
        action = moved_action(action) if guise == "moved" else redeployment.action(action)
    transition = Transition(replace(context, observation=shown(context.observation)), action, shown(after))
    return TrainingCase(case.edge, transition, tuple(map(shown, case.rivals)))


def fit_rater(examples: Sequence[Examples], trees: int, seed: int) -> Rater | None:
    """It returns None if the examples are too few to have both answers to each question."""
    if not examples:
        return None
    rows, labels = (np.concatenate(each) for each in zip(*examples, strict=True))
    truths, gains = labels.T
    # A fact's gain counts by its size, so one that sways the judge neither way teaches nothing.
    forests = []
    for column, weights, size in ((truths, None, trees), (gains, abs(gains), trees // 2)):
        known = np.flatnonzero(~np.isnan(column) if weights is None else weights)
        known = np.sort(np.random.default_rng(seed).permutation(known)[:_MOST_ROWS])
        if len(set(holds := column[known] > 0)) < 2:
            return None
        forests.append(
            Forest.fit(rows[known], holds, None if weights is None else weights[known], size, seed)
        )
    return Rater(*forests)
