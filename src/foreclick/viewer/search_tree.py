"""A search's tree, laid out so that its nesting stays shallow however deep the search went.

A branch is a flat list of levels. Each has the action by which it goes on, and that action's siblings.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from foreclick.core.search_nodes import SearchNode

_NOT_TRIED = ("untried", "pruned")


class SideBranch(NamedTuple):
    """A sibling that was tried, how many tried actions are below it, and the branch that follows it."""

    node: SearchNode
    below: int
    rest: list["TreeLevel"]


class TreeLevel(NamedTuple):
    """`main` is None where nothing was tried or chosen."""

    depth: int
    main: SearchNode | None
    others: list[SideBranch]
    folded: list[SearchNode]

    @property
    def folded_label(self) -> str:
        counts = Counter[str](each.status for each in self.folded)
        return ", ".join(f"{counts[status]:,} {status}" for status in _NOT_TRIED if counts[status])


def lay_out(nodes: Sequence[SearchNode]) -> list[TreeLevel]:
    """Follow the chosen actions, and elsewhere the largest subtree, so that each nesting halves the nodes."""
    children: dict[int | None, list[int]] = defaultdict(list)
    for at, node in enumerate(nodes):
        children[node.parent].append(at)
    below = [0] * len(nodes)
    for at in reversed(range(len(nodes))):
        below[at] = sum(below[each] + (nodes[each].status not in _NOT_TRIED) for each in children[at])

    def branch(parent: int | None, depth: int) -> list[TreeLevel]:
        levels = []
        while siblings := children[parent]:
            shown = [at for at in siblings if nodes[at].is_chosen or nodes[at].status not in _NOT_TRIED]
            main = max(shown, key=lambda at: (nodes[at].is_chosen, below[at]), default=None)
            others = [SideBranch(nodes[at], below[at], branch(at, depth + 1)) for at in shown if at != main]
            folded = [nodes[at] for at in siblings if at not in shown]
            levels.append(TreeLevel(depth, None if main is None else nodes[main], others, folded))
            if main is None:
                break
            parent, depth = main, depth + 1
        return levels

    return branch(None, 1)
