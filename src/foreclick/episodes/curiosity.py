"""Kinds of page and of action, and how familiar each has become. The least familiar is tried first."""

import re
from collections import Counter
from math import log1p
from typing import NamedTuple

from foreclick.core.actions import Action
from foreclick.core.text import digest
from foreclick.core.tree import Tree
from foreclick.episodes.variation import skeleton

_PARAMETER = re.compile(r"[?&]([^=&#]*)")


class PageKind(NamedTuple):
    """Pages of one template share an address but for its numbers, or else a layout."""

    address: str
    layout: str

    @classmethod
    def of(cls, tree: Tree) -> "PageKind":
        layout = {(depth, node.role) for depth, node in zip(tree.depths, tree.nodes, strict=True)}
        return cls(_template(tree.address), digest(*sorted(layout)))


class ActionKind(NamedTuple):
    """From the broadest likeness to the closest."""

    gesture: str
    setting: str
    purpose: str

    @classmethod
    def of(cls, tree: Tree, action: Action) -> "ActionKind":
        if (line := tree.find(action.target)) is None:
            return cls(action.name, action.name, action.name)
        node = tree.nodes[line]
        gesture = f"{action.name} {node.role}"
        holders = " ".join(tree.nodes[each].role for each in tree.ancestors(line)[:3])
        leads_away = node.url and node.url.partition("#")[0] != tree.address
        purpose = _template(node.url) if leads_away else skeleton(node.name)
        return cls(gesture, f"{gesture} in {holders}", f"{gesture} for {purpose}")


class VisitCounts:
    """Counts of the actions that were tried, by their kind and by the kind of their page."""

    def __init__(self) -> None:
        self._tried: Counter[str] = Counter()

    def copy(self) -> "VisitCounts":
        other = VisitCounts()
        other._tried = self._tried.copy()
        return other

    def note(self, *kinds: PageKind | ActionKind) -> None:
        self._tried.update(name for kind in kinds for name in set(kind))

    def of_page(self, kind: PageKind) -> float:
        return sum(log1p(self._tried[name]) for name in kind)

    def of_action(self, kind: ActionKind) -> float:
        gesture, setting, purpose = (log1p(self._tried[name]) for name in kind)
        return gesture / 2 + setting + 4 * purpose


def _template(url: str) -> str:
    path = url.partition("#")[0].partition("?")[0]
    return f"{skeleton(path)}?{'&'.join(sorted(set(map(skeleton, _PARAMETER.findall(url)))))}"
