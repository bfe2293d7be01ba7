"""Which pages are alike, and which actions."""

import re
from collections import Counter
from functools import lru_cache
from math import log1p
from typing import NamedTuple

from foreclick.core.actions import Action
from foreclick.core.records import path_without_records
from foreclick.core.text import digest
from foreclick.core.tree import Tree
from foreclick.exploration.variation import skeleton

_PARAMETER = re.compile(r"[?&]([^=&#]*)=?([^&#]*)")
_NAMES_A_VIEW = re.compile(r"a|c|m|act|action|controller|do|mode|module|op|page|route|section|tab|task|view")
_ROUTE = re.compile(r"#!?/")


@lru_cache(maxsize=10_000)
def template_of(url: str) -> str:
    """An address without its numbers and its values. A route or a parameter that names a view is kept."""
    url = _ROUTE.sub("/", url, count=1).partition("#")[0]
    parameters = {
        skeleton(f"{name}={value}" if _NAMES_A_VIEW.fullmatch(name) else name)
        for name, value in _PARAMETER.findall(url)
    }
    return f"{skeleton(url.partition('?')[0])}?{'&'.join(sorted(parameters))}"


@lru_cache(maxsize=10_000)
def route_of(url: str) -> str:
    """As `template_of`, and also without the names of records, and the parameters that sort or filter."""
    path, _, query = _ROUTE.sub("/", url, count=1).partition("#")[0].partition("?")
    views = (
        f"{name}={value}" for name, value in _PARAMETER.findall(f"?{query}") if _NAMES_A_VIEW.fullmatch(name)
    )
    return f"{path_without_records(path)}?{skeleton('&'.join(sorted(views)))}"


class PageKind(NamedTuple):
    """Pages of one template share an address but for its numbers, or else a layout."""

    address: str
    layout: str

    @classmethod
    def of(cls, tree: Tree) -> "PageKind":
        layout = {(depth, node.role) for depth, node in zip(tree.depths, tree.nodes, strict=True)}
        return cls(template_of(tree.root.url), digest(*sorted(layout)))

    def familiarity(self, tried: Counter[str]) -> float:
        return sum(log1p(tried[name]) for name in self)


class ActionKind(NamedTuple):
    """Three names for what an action is like, from the broadest to the closest."""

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
        leads_away = node.url and (node.url.partition("#")[0] != tree.address or _ROUTE.search(node.url))
        purpose = template_of(node.url) if leads_away else skeleton(node.name)
        return cls(gesture, f"{gesture} in {holders}", f"{gesture} for {purpose}")

    def familiarity(self, tried: Counter[str]) -> float:
        return log1p(tried[self.gesture]) / 2 + log1p(tried[self.setting]) + 4 * log1p(tried[self.purpose])
