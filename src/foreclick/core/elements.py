"""Naming an element by what it is, because its id differs between visits."""

from dataclasses import dataclass
from typing import Self

from foreclick.core.tree import Node, Tree

_SCOPE_DEPTH = 3


@dataclass(frozen=True, slots=True)
class ElementKey:
    """`scope` is what holds the element, innermost first. `position` counts its twins before it."""

    role: str
    name: str
    url: str
    scope: tuple[str, ...]
    position: int

    @classmethod
    def of(cls, tree: Tree, element_id: str | None) -> Self | None:
        if (line := tree.find(element_id)) is None:
            return None
        node, scope = tree.nodes[line], _scope(tree, line)
        return cls(node.role, node.name, node.url, scope, _twins(tree, node, scope).index(line))

    def find(self, tree: Tree) -> str | None:
        """The id that the element has in this visit."""
        twins = _twins(tree, Node(self.role, self.name, url=self.url), self.scope)
        return tree.ids[twins[self.position]] if self.position < len(twins) else None


def _scope(tree: Tree, line: int) -> tuple[str, ...]:
    holders = (tree.nodes[each] for each in tree.ancestors(line)[:_SCOPE_DEPTH] if each)
    return tuple(f"{node.role} {node.name}".strip() for node in holders)


def _twins(tree: Tree, like: Node, scope: tuple[str, ...]) -> list[int]:
    alike = (
        line
        for line, node in enumerate(tree.nodes)
        if node.name == like.name and node.role == like.role and node.url == like.url and tree.ids[line]
    )
    return [line for line in alike if _scope(tree, line) == scope]
