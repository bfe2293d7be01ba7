"""The goal, the page and the past as stems: read once for a decision, and shared by its candidates."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import pairwise
from math import log
from urllib.parse import unquote_plus

from foreclick.core.actions import Action
from foreclick.core.cache import LINES, PAGES, cached
from foreclick.core.text import legible, words
from foreclick.core.tree import Node, Tree
from foreclick.core.types import Context

_MOST_CHARS = 1000  # Of any one text, so that a long goal or prediction cannot make the crosses explode.
_STEM_CHARS = 6
_NEARBY_LINES = 8
_FILLER = frozenset(
    words("a an and are as at be by for from in is it its of on or s that the their this to with you your")
)
_ENDING = re.compile(r"(?<=...)(?:ies|ing|ed|es|(?<!s)s|e|y)$")
_VALUE = re.compile(
    r"""["“]([^"”]+)["”]|(?<!\w)'([^']+)'(?!\w)|(?<=\s)([A-Z\d][\w.@/-]*(?: [A-Z\d][\w.@/-]*)*)"""
)

Stems = tuple[str, ...]


@cached(LINES)
def stems(text: str) -> Stems:
    return all_stems(text[:_MOST_CHARS])


def all_stems(text: str) -> Stems:
    return tuple(
        word if word.isdigit() else _ENDING.sub("", word)[:_STEM_CHARS]
        for word in words(text)
        if word not in _FILLER
    )


@dataclass(frozen=True)
class DescribedAction:
    """An action with its element, and without its id."""

    verb: str
    node: Node
    name: Stems
    text: Stems
    link: Stems
    scope: Stems = ()
    neighbours: Stems = ()

    @property
    def kind(self) -> str:
        return f"{self.verb} {self.node.role}"

    @property
    def identity(self) -> str:
        return " ".join((self.kind, *self.name, *self.link))

    @property
    def said(self) -> Stems:
        return (*self.name, *self.text, *self.link)


def describe_action(tree: Tree, action: Action) -> DescribedAction:
    if action.name == "goto":
        return DescribedAction("goto", Node(""), (), (), _address(action.text))
    text = stems(legible(action.text))
    if (line := tree.find(action.target)) is None:
        return DescribedAction(action.name, Node("missing" if action.target else ""), (), text, ())
    node, above, inside = tree.nodes[line], tree.ancestors(line)[:3], tree.descendants(line)
    held = [tree.nodes[each] for each in inside[:_NEARBY_LINES]]
    holders = [tree.nodes[each] for each in above if each]
    link = next((each.url for each in (node, *holders, *held[:2]) if each.role == "link"), "")
    before = tree.nodes[max(1, line - _NEARBY_LINES) : line][::-1]
    after = tree.nodes[inside.stop : inside.stop + _NEARBY_LINES]
    return DescribedAction(
        action.name,
        node,
        _first_name([node, *held]),
        text,
        _address(link),
        tuple(word for each in holders for word in (each.role, *stems(each.name)[:4])),
        _first_name(before)[:8] + _first_name(after)[:8],
    )


def _first_name(nodes: list[Node] | tuple[Node, ...]) -> Stems:
    return next(filter(None, (stems(node.name) for node in nodes)), ())


def _address(url: str) -> Stems:
    return stems(unquote_plus(re.sub(r"^https?://[^/?#]*", "", url)))


class Situation:
    """The goal, the page and the past of one decision, as stems.

    `values` are the goal's quotations, names and numbers. `here` is what the page is and holds.
    """

    def __init__(self, context: Context) -> None:
        tree = self.tree = context.observation.parsed
        goal = stems(context.goal)
        self.goal, self.goal_pairs = frozenset(goal), frozenset(pairwise(goal))
        found = ("".join(groups) for groups in _VALUE.findall(context.goal[:_MOST_CHARS]))
        self.values = {value for value in map(_joined, map(stems, found)) if value.strip()}
        self.place = (*stems(tree.title), *_address(tree.address))
        self.page = " ".join(word for word in _address(tree.page) if not word.isdigit())
        filled = (word for node in tree.nodes if node.value for word in stems(node.value))
        self.here = frozenset((*self.place, *filled))
        self.shown = _lines_with(tree)
        self.past = _past(context)
        self.last = self.past[-1] if self.past else DescribedAction("start", Node(""), (), (), ())
        self.done = frozenset(word for each in self.past for word in each.said)

    def rarity(self, word: str) -> float:
        """One for a word that is on no more than one line of the page, and less the more lines have it."""
        return 1 / (1 + log(self.shown.get(word, 1)))

    def values_in(self, text: Stems) -> list[str]:
        joined = _joined(text)
        return [value for value in self.values if value in joined]


def _joined(text: Stems) -> str:
    return f" {' '.join(text)} "


@cached(PAGES)
def _lines_with(tree: Tree) -> Counter[str]:
    return Counter(word for name in {node.name for node in tree.nodes} for word in set(stems(name)))


def _past(context: Context) -> list[DescribedAction]:
    """Without the pages behind the history, an old action is only its verb and its text."""
    if not context.past:
        return [describe_action(Tree((), (), ()), action) for action in context.history]
    return [describe_action(step.observation.parsed, step.action) for step in context.past if step.action]
