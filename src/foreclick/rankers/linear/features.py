"""The features of a candidate. A prediction only adds features, and is read as any model's prose.

Weights are stored by the features' hashes, so a change here is a change of the ranker's format.
"""

import re
from collections.abc import Iterable, Sequence
from itertools import pairwise
from math import log, log1p, sqrt
from typing import NamedTuple
from zlib import crc32

import numpy as np
from numpy.typing import NDArray

from foreclick.core.changes import first_sentence, says_nothing_changes
from foreclick.core.types import Candidate, Context
from foreclick.rankers.linear.stems import DescribedAction, Situation, Stems, describe_action, stems

Keys = NDArray[np.uint32]

# How loud each kind of feature is beside a plain measure. The penalty holds the quiet ones back more.
_QUIET, _MIDDLING, _FIRM, _LOUD, _LOUDEST = 0.5, 0.8, 1.5, 2.5, 3.5
_LEAST_PRIOR = 1e-6
_MOST_CHARS = 2000
_MOST_WORDS = 40  # On either side of a cross.
_MIXER = np.uint32(0x9E3779B1)
_FAILURE = re.compile(r"\b(?:error|fails?|failed|not found|404|invalid|no results|required)\b", re.IGNORECASE)


class Features(NamedTuple):
    """One candidate's sparse features. `offset` is added to the score as it is."""

    keys: Keys
    values: NDArray[np.float32]
    offset: float


def extract_features(context: Context, candidates: Sequence[Candidate]) -> list[Features]:
    """Return each candidate's features. They depend on it alone, so neither order nor company counts."""
    situation = Situation(context)
    return [_features(situation, candidate) for candidate in candidates]


def _features(situation: Situation, candidate: Candidate) -> Features:
    row, action = _FeatureBuilder(), describe_action(situation.tree, candidate.action)
    _about_action(row, situation, action)
    if candidate.prediction:
        _about_state(row, situation, action, candidate.prediction.text)
    # With no weights the proposer's order stands, so what is learned is a correction to it.
    offset = 0.0 if candidate.prior is None else log(max(candidate.prior, _LEAST_PRIOR))
    row.number("log prior", offset)
    return Features(*row.arrays(), offset)


def _about_action(row: "_FeatureBuilder", situation: Situation, action: DescribedAction) -> None:
    goal, last = situation.goal, situation.last
    kinds = (action.verb, action.kind, *(f"{action.kind} {state}" for state in action.node.states))
    repeats = sum((each.identity, each.text) == (action.identity, action.text) for each in situation.past)
    signs = {
        "any": True,
        f"after {last.verb}": True,
        f"after {last.kind}": True,
        f"step {min(len(situation.past), 4)}": True,
        "repeated": repeats > 0,
        "just done": (last.identity, last.text) == (action.identity, action.text),
        "same element": last.node.name == action.node.name and last.node.role == action.node.role,
        "filled": bool(action.node.value),
        "typed already": bool(action.text) and stems(action.node.value) == action.text,
        "links here": bool(action.node.url) and action.node.url.partition("#")[0] == situation.tree.address,
        "names this page": bool(action.name) and situation.here.issuperset(action.name),
        "nameless": not action.name,
        "text is shown": bool(action.text) and all(word in situation.shown for word in action.text),
        "goal is here": len(goal & situation.here) * 3 >= len(goal),
    }
    row.cross("kind", kinds, [sign for sign, holds in signs.items() if holds], _FIRM)
    for label, text in (("name", action.name), ("link", action.link), ("near", action.neighbours)):
        _fit_to_goal(row, situation, label, text)
    _fit_to_goal(row, situation, f"{action.verb} text", action.text)
    _fit_to_goal(row, situation, "value", stems(action.node.value))
    _fit_to_goal(row, situation, "action", action.said)
    row.cross("action", ["any"], action.said, _QUIET)
    row.cross("scope", [action.verb], action.scope, _QUIET)
    row.cross("identity", ["any", situation.page, last.identity], [action.identity], _MIDDLING)
    identities = (action.kind, action.identity, f"{action.identity} {action.neighbours}")
    row.cross("goal, identity", goal, identities, _LOUD)
    row.cross("goal, action", goal, action.said or action.neighbours, _LOUD)
    row.cross("last, action", (last.kind, *last.said), (action.kind, *action.said), _MIDDLING)


def _about_state(
    row: "_FeatureBuilder", situation: Situation, action: DescribedAction, prediction: str
) -> None:
    """The first sentence tends to say where the action leads, and the rest what is there."""
    prediction = prediction[:_MOST_CHARS]
    end = len(first_sentence(prediction))
    lead, rest, last = stems(prediction[:end]), stems(prediction[end:]), situation.last
    idle = says_nothing_changes(prediction)
    effects = ["nothing changes" if idle else "something changes", f"starts {lead[:1]}"]
    effects += ["failure"] * bool(_FAILURE.search(prediction))
    row.cross("effect", effects, ("any", action.verb, action.kind, f"after {last.verb}"), _FIRM)
    if idle:  # What the page still shows is no news.
        return
    moved = tuple(word for word in lead if word not in situation.here)
    fresh = tuple(word for word in (*lead, *rest) if word not in situation.shown)
    beyond = tuple(word for word in (*moved, *rest) if word not in action.said)
    texts = {"lead": lead, "moved": moved, "rest": rest, "fresh": fresh, "beyond": beyond}
    for label, text in texts.items():
        _fit_to_goal(row, situation, label, text)
    _fit_to_goal(row, situation, "both", (*action.said, *moved, *rest))
    if len(moved) > 1:
        left = situation.goal.intersection(situation.place) - {*lead, *rest}
        row.number("goal words left", log1p(len(left)))
    row.cross("state", ["any"], (*moved, *rest), _QUIET)
    row.cross("goal, lead", situation.goal, moved, _LOUD)
    row.cross("goal, rest", situation.goal, rest, _LOUDEST)
    row.cross("last, state", (last.kind, *last.said), (*moved, *rest), _MIDDLING)


def _fit_to_goal(row: "_FeatureBuilder", situation: Situation, label: str, text: Stems) -> None:
    if not text:
        return
    distinct = set(text)
    shared, values = sorted(situation.goal & distinct), situation.values_in(text)
    measures = {
        "length": log1p(len(distinct)) / 2,
        "any": bool(shared),
        "shared": log1p(len(shared)),
        "of goal": len(shared) / (len(situation.goal) or 1),
        "of text": len(shared) / len(distinct),
        "all of text": len(shared) == len(distinct),
        "pairs": log1p(len(situation.goal_pairs.intersection(pairwise(text)))),
        "rare": log1p(sum(map(situation.rarity, shared))),
        "not here": log1p(sum(word not in situation.here for word in shared)),
        "not done": log1p(sum(word not in situation.done for word in shared)),
        "values": log1p(len(values)),
        "new values": log1p(sum(not situation.here.issuperset(value.split()) for value in values)),
    }
    for name, value in measures.items():
        row.number(f"{label} {name}", value)
    for word in shared:
        row.number(f"{label}: {word}", _QUIET)


class _FeatureBuilder:
    def __init__(self) -> None:
        self._numbers: dict[int, float] = {}
        self._crosses: list[tuple[Keys, float]] = []

    def number(self, name: str, value: float) -> None:
        if value:
            self._numbers[_hash(name)] = value

    def cross(self, label: str, left: Iterable[str], right: Iterable[str], length: float) -> None:
        """One feature for each pair. Together they have this `length`, so a wordy text is no louder."""
        keys = np.add.outer((_hashes(left) ^ np.uint32(_hash(label))) * _MIXER, _hashes(right)).ravel()
        if len(keys):
            self._crosses.append((keys, length / sqrt(len(keys))))

    def arrays(self) -> tuple[Keys, NDArray[np.float32]]:
        keys, values = zip(*self._crosses, strict=True)
        spread = np.repeat(values, [len(each) for each in keys])
        return (
            np.concatenate([np.fromiter(self._numbers, np.uint32), *keys]),
            np.concatenate([list(self._numbers.values()), spread], dtype=np.float32),
        )


def _hashes(texts: Iterable[str]) -> Keys:
    # A set's order differs between processes.
    ordered = sorted(texts) if isinstance(texts, frozenset) else list(dict.fromkeys(texts))
    return np.fromiter(map(_hash, ordered[:_MOST_WORDS]), np.uint32)


def _hash(text: str) -> int:
    return crc32(text.encode(errors="replace"))
