"""Giving a fork the accessibility tree that its parent has already fetched, where their DOMs are identical.

The two must agree in every node, attribute, value, style, box and state, which is more than a tree shows.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

from foreclick.browser.cdp import Json
from foreclick.browser.observation.dom import Dom
from foreclick.browser.observation.incremental import FrameTree, Nodes
from foreclick.browser.observation.roles import TEXT, role_of

_MOST_TREES, _MOST_NODES = 8, 20_000
_NUMBER = "backendDOMNodeId"
_WITHOUT_ID = frozenset({TEXT, "none", "generic", "MenuListPopup"})


class RecentTrees:
    """The trees of the pages that were forked last."""

    def __init__(self) -> None:
        self._twins: dict[int, _Twin] = {}  # The oldest comes first.

    def add(self, tree: FrameTree) -> None:
        if tree.dom.states is None:  # The page has state that a snapshot does not show.
            return
        self._twins[id(tree)] = self._twins.pop(id(tree), _Twin(tree))
        while len(self._twins) > _MOST_TREES or (len(self._twins) > 1 and self._size() > _MOST_NODES):
            del self._twins[next(iter(self._twins))]

    def nodes_for(self, dom: Dom) -> Nodes | None:
        """Return the nodes of an identical DOM, with the numbers that they have in this one."""
        for key, twin in reversed(self._twins.items()):
            if twin.tree.dom.equals(dom) and twin.can_be_copied:
                self._twins[key] = self._twins.pop(key)
                return twin.renumbered(dict(zip(twin.tree.dom.index, dom.index, strict=True)))
        return None

    def _size(self) -> int:
        return sum(len(twin.tree.nodes) for twin in self._twins.values())


class _Twin:
    def __init__(self, tree: FrameTree) -> None:
        self.tree = tree

    @cached_property
    def can_be_copied(self) -> bool:
        """The DOM must give the number of each node that gets an id. Chromium builds some outside it."""
        dom = self.tree.dom
        return dom.hashes is not None and all(
            key == str(node[_NUMBER]) if node.get(_NUMBER) in dom.index else role_of(node) in _WITHOUT_ID
            for key, node in self.tree.nodes.items()
        )

    def renumbered(self, numbers: dict[int, int]) -> Nodes:
        keys = {str(old): str(new) for old, new in numbers.items()}
        nodes = {}
        for key, old in self.tree.nodes.items():
            node: Json = (
                _renumbered(old, numbers)
                if key in self._related
                else old | {_NUMBER: numbers.get(old.get(_NUMBER, 0), 0)}
            )
            node["nodeId"] = keys.get(key) or f"twin {key}"
            node["childIds"] = [keys.get(each) or f"twin {each}" for each in old.get("childIds", ())]
            nodes[node["nodeId"]] = node
        return nodes

    @cached_property
    def _related(self) -> set[str]:
        """The nodes that name others, as a field does its label."""
        return {
            key
            for key, node in self.tree.nodes.items()
            if any("relatedNodes" in each for each in _values(node))
        }


def _values(node: Json) -> Iterator[Json]:
    yield from (each["value"] for each in node.get("properties", ()))
    yield from (each["value"] for each in node.get("ignoredReasons", ()))
    for source in node.get("name", {}).get("sources", ()):
        yield from (source[key] for key in ("attributeValue", "nativeSourceValue") if key in source)


def _renumbered(value: Any, numbers: dict[int, int]) -> Any:
    if isinstance(value, dict):
        return {
            key: numbers.get(each, 0) if key == _NUMBER else _renumbered(each, numbers)
            for key, each in value.items()
        }
    return [_renumbered(each, numbers) for each in value] if isinstance(value, list) else value
