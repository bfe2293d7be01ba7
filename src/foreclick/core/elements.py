"""Naming an element by what it is, because its id differs between visits."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Self

from foreclick.core.actions import Action
from foreclick.core.tree import Node, Tree

_SCOPE_DEPTH = 3


@dataclass(frozen=True, slots=True)
class ElementKey:
    """An element as any visit finds it: its `scope`, innermost first, and its `position` among its twins."""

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


def move_key(tree: Tree, action: Action) -> str | None:
    """Return a key for an action within one state, which is the same whatever ids a visit gave."""
    if not action.reaches_page:
        return None
    arguments = [
        _line_or_id(tree, str(value)) if key.endswith("bid") else value for key, value in action.arguments
    ]
    return f"{action.name}{arguments!r}"


def for_another_visit(action: Action, old: Tree, new: Tree) -> Action | None:
    """The action with the ids that its elements have in `new`. None if one of them is not there."""
    return with_other_ids(action, lambda each: key.find(new) if (key := ElementKey.of(old, each)) else None)


def with_other_ids(action: Action, twin_of: Callable[[str], str | None]) -> Action | None:
    arguments = dict(action.arguments)
    for name, value in action.arguments:
        if name.endswith("bid"):
            if not (twin := twin_of(str(value))):
                return None
            arguments[name] = twin
    return Action(action.name, tuple(arguments.items()))


def in_words(tree: Tree, action: Action) -> str:
    """Write an action with its element's name, since an id means nothing once its page is gone."""
    line = tree.find(action.target)
    return str(action) if line is None else f"{action} on {tree.nodes[line].role} {tree.nodes[line].name!r}"


def _line_or_id(tree: Tree, element_id: str) -> int | str:
    """Two ids that the tree lacks may be two elements."""
    return element_id if (line := tree.find(element_id)) is None else line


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
