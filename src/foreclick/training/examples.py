"""Which transitions and questions a language model trains on, in a seeded order."""

import random
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import TypeVar

from foreclick.core.changes import Kind, outcome_kind
from foreclick.core.progress import progress
from foreclick.core.types import Observation, Transition
from foreclick.datasets.graph import branches, require_decision_points
from foreclick.datasets.questions import Question, questions
from foreclick.store import Edge, Store
from foreclick.training.recipes import Recipe

Item = TypeVar("Item")

# Links are the commonest kind and the easiest, as the answer is on the line that was clicked.
_SUPERVISED_TURNS: dict[Kind, int] = {"link": 3, "in-page": 3, "no change": 2, "submit": 1}
# Samples for a link are nearly all right, and a group of equal rewards teaches nothing.
_GRPO_TURNS: dict[Kind, int] = {"link": 2, "in-page": 4, "no change": 2, "submit": 1}


def training_transitions(store: Store, edges: list[Edge], recipe: Recipe) -> Iterator[Transition]:
    """Each distinct state and action once. The warm start and the full-tree baseline get the same."""
    distinct = [branch.edge for branch in branches(edges)]
    kinds = {}
    if recipe.balance_kinds:
        kinds = {
            edge: outcome_kind(store.transition(edge)) for edge in progress(distinct, "Sorting outcomes")
        }
    random.Random(recipe.seed).shuffle(distinct)
    return map(
        store.transition, _in_turns(distinct, kinds.__getitem__, _SUPERVISED_TURNS) if kinds else distinct
    )


def training_questions(store: Store, edges: list[Edge], recipe: Recipe) -> Iterator[Question]:
    asked = questions(store, require_decision_points(store, edges), seed=recipe.seed)
    pairs = [_lightened(question) for question in progress(asked, "Pairing outcomes")]
    random.Random(recipe.seed).shuffle(pairs)
    return _in_turns(pairs, lambda pair: pair.kind, _GRPO_TURNS) if recipe.balance_kinds else iter(pairs)


def unparsed(observation: Observation) -> Observation:
    """A copy without the cached parse, which is many times the size of the text."""
    return replace(observation)


def _lightened(question: Question) -> Question:
    context = question.transition.context
    candidates = tuple(map(unparsed, question.candidates))
    context = replace(context, observation=unparsed(context.observation))
    transition = replace(question.transition, context=context, after=candidates[question.answer])
    return replace(question, transition=transition, candidates=candidates)


def _in_turns(
    items: Iterable[Item], kind_of: Callable[[Item], Kind], turns: dict[Kind, int]
) -> Iterator[Item]:
    """Every item once, with the kinds in proportion to their turns for as long as each lasts."""
    by_kind: dict[Kind, list[Item]] = defaultdict(list)
    for item in items:
        by_kind[kind_of(item)].append(item)
    due = [(place / turns[kind], item) for kind, same in by_kind.items() for place, item in enumerate(same)]
    return (item for _, item in sorted(due, key=lambda entry: entry[0]))
