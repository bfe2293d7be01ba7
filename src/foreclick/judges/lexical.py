"""The lexical judge: the prediction is a search query, and the states are ranked by BM25.

A word that the states share adds the same to each, so only their differences decide. Where the prediction
names no difference, BM25 prefers the shorter state: the one with less that went unpredicted.
"""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain, pairwise
from typing import NamedTuple
from urllib.parse import unquote

from foreclick.core.cache import LINES, PAGES, cached
from foreclick.core.text import words
from foreclick.core.tree import Node, Tree
from foreclick.core.types import Observation, Verdict

_SATURATION = 1.2  # BM25's usual k1
_LENGTH_PENALTY = 0.75  # and b
_HEADLINE_WEIGHT = 2.0

# They carry a sentence, and say nothing about a page.
_FILLER = frozenset(
    words(
        "a an and are at be for in is it its now of on or page "
        "set shows still that the this to url which will with"
    )
)
# About 128 tokens. Without a cap, a prediction that lists everything would match anything.
MAX_PREDICTION_CHARS = 600


class _Field(NamedTuple):
    counts: Counter[str]
    length: int


class LexicalJudge:
    """Needs no model, and takes under a millisecond a pair: fast enough to be a training reward."""

    async def choose(self, prediction: str, states: Sequence[Observation]) -> Verdict:
        return self.decide(prediction, states)

    def decide(self, prediction: str, states: Sequence[Observation]) -> Verdict:
        return pick_best(prediction, self.scores(prediction, states))

    def scores(self, prediction: str, states: Sequence[Observation]) -> list[float]:
        query = list(dict.fromkeys(_terms(cap_prediction(prediction))))
        headlines = _bm25(query, [_headline(state.parsed.root) for state in states])
        bodies = _bm25(query, [_body(state.parsed) for state in states])
        pairs = zip(headlines, bodies, strict=True)
        return [_HEADLINE_WEIGHT * headline + body for headline, body in pairs]


def cap_prediction(prediction: str) -> str:
    return prediction[:MAX_PREDICTION_CHARS]


def pick_best(prediction: str, scores: Sequence[float]) -> Verdict:
    """Return the verdict for the states with the top score. Several are a tie."""
    top = max(scores)
    best = tuple(position for position, score in enumerate(scores) if top - score < 1e-9)
    return Verdict(best, cut=len(prediction) > MAX_PREDICTION_CHARS)


def _bm25(query: list[str], fields: list[_Field]) -> list[float]:
    average = sum(field.length for field in fields) / len(fields) or 1
    scores = []
    for counts, length in fields:
        damping = _SATURATION * (1 - _LENGTH_PENALTY + _LENGTH_PENALTY * length / average)
        scores.append(sum(count / (count + damping) for term in query if (count := counts.get(term))))
    return scores


@cached(LINES)
def _headline(root: Node) -> _Field:
    terms = {*_terms(root.name), *_terms(unquote(root.url))}
    return _Field(Counter(terms), len(terms))


@cached(PAGES)
def _body(tree: Tree) -> _Field:
    lines = [node for node in tree.nodes if node is not tree.root]
    counts = Counter(chain.from_iterable(map(_line_terms, lines)))
    return _Field(counts, counts.total() + len(lines))


@cached(LINES)
def _line_terms(node: Node) -> tuple[str, ...]:
    return tuple(_terms(" ".join((node.name, node.value, *node.states))))


def _terms(text: str) -> Iterable[str]:
    """Words and pairs of neighbouring words."""
    kept = [word for word in words(text) if word not in _FILLER]
    return chain(kept, map(" ".join, pairwise(kept)))
