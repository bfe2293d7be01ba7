"""Fitting the memory's forests on the matching reward.

The memory predicts its own training pairs as if they were new: without what it remembers of that state and,
some of the time, of that page or that whole site, or without URLs. Each fact that it could have stated is put
to the lexical judge alone. A fact's worth is the reward that it earned, if it was true.
"""

import random
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from foreclick.core.changes import EFFECTS, effect_of, phrase
from foreclick.core.progress import progress
from foreclick.core.text import words
from foreclick.core.tree import Tree
from foreclick.core.types import Transition
from foreclick.datasets.graph import DecisionPoint, decision_points
from foreclick.datasets.questions import HiddenUrls, Question, questions, strip_urls
from foreclick.judges.lexical import LexicalJudge
from foreclick.store import Edge, StoreFolder
from foreclick.world_models.memory.features import Fact, FactFeatures, FeatureRow
from foreclick.world_models.memory.forest import Forest
from foreclick.world_models.memory.placeholders import PlaceholderFinder
from foreclick.world_models.memory.recall import Recall

_MOST_POINTS = 1500  # The forests stop improving before this, and their cost then stops growing.
_FORGETTING = {"state": 0.6, "page": 0.25, "site": 0.15}
_URLS_HIDDEN: dict[HiddenUrls | None, float] = {None: 0.76, "links": 0.12, "all": 0.12}

_TrainingRow = tuple[FeatureRow, list[float]]


def fit_forests(
    store: StoreFolder,
    edges: list[Edge],
    recall: Recall,
    remembered: list[Edge],
    seed: int,
    most_points: int = _MOST_POINTS,
    finder: PlaceholderFinder | None = None,
) -> tuple[Forest, Forest]:
    """Fit the forests of effects and facts. `remembered` has each entry's edge, and `finder` masked them."""
    chance = random.Random(seed)
    points = decision_points(edges)
    points = sorted(chance.sample(points, min(len(points), most_points)), key=lambda point: point.origin)
    keys = {scope: np.array([hash(getattr(edge, scope)) for edge in remembered]) for scope in _FORGETTING}
    effect_rows: list[_TrainingRow] = []
    fact_rows: list[_TrainingRow] = []
    for point in progress(points, "Rehearsing decision points"):
        for transition, pairs in _pairs_by_transition(store, point, chance).items():
            [scope] = chance.choices(list(_FORGETTING), list(_FORGETTING.values()))
            forgotten = keys[scope] == hash(getattr(point.origin, scope))
            cue, neighbours = recall.look_up(transition.context, transition.action, finder, forgotten)
            tree = transition.before.parsed
            features = FactFeatures(cue, tree, neighbours)
            effect = effect_of(tree, transition.after.parsed)
            effect_rows.append((features.for_effect(), [effect == each for each in EFFECTS]))
            fact_rows += _fact_rows(features, transition.after.parsed, pairs)
    return _fit(effect_rows, seed), _fit(fact_rows, seed)


def _pairs_by_transition(
    store: StoreFolder, point: DecisionPoint, chance: random.Random
) -> dict[Transition, list[Question]]:
    [hidden] = chance.choices(list(_URLS_HIDDEN), list(_URLS_HIDDEN.values()))
    grouped = defaultdict(list)
    for pair in questions(store, [point]):
        shown = strip_urls(pair, hidden)
        grouped[shown.transition].append(shown)
    return grouped


def _fact_rows(features: FactFeatures, after: Tree, pairs: list[Question]) -> Iterator[_TrainingRow]:
    judge, shown = LexicalJudge(), set(map(phrase, after.nodes))
    for fact in features.facts:
        truth = _truth(fact, after, shown)
        rewards = (judge.decide(fact.text, pair.candidates).credit(pair.answer) for pair in pairs)
        yield features.for_fact(fact), [truth and truth * sum(rewards) / len(pairs), truth]


def _truth(fact: Fact, after: Tree, shown: set[str]) -> float:
    """A phrase is there or not. A title or an address can be nearly right."""
    if fact.slot == "phrase":
        return fact.text in shown
    said, actual = set(words(fact.text)), set(words(after.title if fact.slot == "title" else after.address))
    return len(said & actual) / len(said | actual) if said | actual else 1.0


def _fit(rows: list[_TrainingRow], seed: int) -> Forest:
    if not rows:
        return Forest.empty()
    features = np.array([row.features for row, _ in rows])
    errors = np.array([np.array(target, np.float32) - row.guess for row, target in rows])
    return Forest.fit(features, errors, seed)
