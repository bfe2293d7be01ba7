"""What the tries at one template's tasks have shown of each move, wherever a tree offers it again."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from math import log1p

from foreclick.agents.search.tree import TreeNode

# In nats.
WORTH_OF_A_CHECK = 3.0
_TRUST = 0.8  # The share of its cost that a move loses once it was part of a success.

_Control = tuple[str, str, str]


@dataclass
class MoveRecord:
    """A control is known by its role and its name, without the numbers in it."""

    _misses: Counter[tuple[_Control, str]] = field(default_factory=Counter)
    _gains: set[_Control] = field(default_factory=set)
    _passed: set[_Control] = field(default_factory=set)

    def note_misses(self, nodes: Iterable[TreeNode]) -> None:
        self._misses.update(map(_move_of, nodes))

    def note_gain(self, write: TreeNode) -> None:
        self._gains.add(_control_of(write))
        del self._misses[_move_of(write)]

    def note_success(self, path: Iterable[TreeNode]) -> None:
        for node in path:
            self._passed.add(_control_of(node))
            del self._misses[_move_of(node)]

    def surcharge(self, node: TreeNode) -> float:
        """Return what to add to an untried action's cost, so that tries go to what is new or has helped."""
        control, missed = _control_of(node), log1p(self._misses[_move_of(node)])
        if control in self._gains:
            return missed - node.cost - WORTH_OF_A_CHECK
        return missed - _TRUST * max(node.cost, 0) * (control in self._passed)


def _control_of(node: TreeNode) -> _Control:
    target = node.before.observation.target_of(node.action)
    return node.action.name, *((target.role, re.sub(r"\d+", "", target.name)) if target else ("", ""))


def _move_of(node: TreeNode) -> tuple[_Control, str]:
    return _control_of(node), node.action.text
