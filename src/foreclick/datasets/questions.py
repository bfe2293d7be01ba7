"""Matching questions: after this action, which of these states came true?"""

import random
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import islice, zip_longest
from typing import Literal

from foreclick.core.changes import Kind, kind_of
from foreclick.core.tree import heading_of, without_urls
from foreclick.core.types import Observation, Transition
from foreclick.datasets.graph import Branch, DecisionPoint, effect_along
from foreclick.store import Edge, StoreFolder

HiddenUrls = Literal["links", "all"]

PAIRS_PER_STATE = 12
MAX_OUTCOMES = 26  # A language-model judge names them A to Z.


@dataclass(frozen=True)
class Question:
    """One matching question. `candidates[answer]` is the transition's true outcome."""

    site: str
    state: str
    kind: Kind
    transition: Transition
    candidates: tuple[Observation, ...]
    answer: int
    outcomes: tuple[str, ...] = ()  # The keys that the candidates' states have in the store.


def questions(
    store: StoreFolder,
    points: Iterable[DecisionPoint],
    *,
    seed: int = 0,
    per_state: int = PAIRS_PER_STATE,
    all_outcomes: bool = False,
) -> Iterator[Question]:
    """Make pairs or, with `all_outcomes`, one question for each action against every other outcome.

    A state's questions depend on that state and the seed alone.
    """
    for point in points:
        chance = random.Random(f"{seed} {point.origin.state}")
        for branch, rivals in islice(_draw_rivals(point, chance, per_state, all_outcomes), per_state):
            transition = store.transition(branch.edge)
            answer = chance.randrange(len(rivals) + 1)
            edges = [*rivals[:answer], branch.edge, *rivals[answer:]]
            candidates = [store.observation(edge.after) for edge in rivals]
            candidates.insert(answer, transition.after)
            outcomes = tuple(edge.outcome for edge in edges)
            origin, kind = point.origin, _kind(branch.edge, transition)
            yield Question(origin.site, origin.state, kind, transition, tuple(candidates), answer, outcomes)


def strip_urls(question: Question, which: HiddenUrls | None) -> Question:
    """Return the question on trees without their links' URLs or, with "all", the page's own as well."""
    if which is None:
        return question

    transition, candidates = (
        question.transition,
        tuple(hide_urls(each, which) for each in question.candidates),
    )
    context = replace(transition.context, observation=hide_urls(transition.before, which))
    transition = Transition(context, transition.action, candidates[question.answer])
    return replace(question, transition=transition, candidates=candidates)


def hide_urls(seen: Observation, which: HiddenUrls) -> Observation:
    tree = without_urls(seen.tree, keep_root=which == "links")
    return replace(seen, tree=tree, url=seen.url if which == "links" else "")


def _kind(edge: Edge, transition: Transition) -> Kind:
    """As `outcome_kind`, without parsing the outcome, which would be most of a pair's cost."""
    before, action, after = transition.before, transition.action, transition.after
    heading = heading_of(after.tree, after.url)
    effect = effect_along(edge, before.parsed, heading if heading.nodes else after.parsed)
    return kind_of(effect, action, before.target_of(action))


def _draw_rivals(
    point: DecisionPoint, chance: random.Random, most: int, all_outcomes: bool
) -> Iterator[tuple[Branch, list[Edge]]]:
    """Every action gets a question before any gets its second, so a cap keeps the variety."""
    shuffled = chance.sample(point.branches, len(point.branches))
    contested = ((branch, rivals) for branch in shuffled if (rivals := point.alternatives(branch)))
    drawn = [
        (branch, chance.sample(rivals, min(len(rivals), MAX_OUTCOMES - 1)))
        for branch, rivals in islice(contested, most)
    ]
    if all_outcomes:
        yield from drawn
        return
    for turn in zip_longest(*([(branch, [rival]) for rival in rivals] for branch, rivals in drawn)):
        yield from filter(None, turn)
