"""The tree of a search, as it is stored and shown."""

from dataclasses import dataclass
from typing import Literal

SearchStatus = Literal["pruned", "untried", "tried", "no effect", "repeat", "lost", "write", "end"]


@dataclass(frozen=True)
class SearchNode:
    """One action in the tree of a search.

    Attributes:
        parent: The position in the tree of the action before it, or None for a first action.
        action, chance: The action in words, and the chance that it was given beside its siblings.
        status: "pruned", "untried" or "tried", or why its branch ends: it had "no effect", led to a "repeat"
            of another state, was "lost" because a replay went astray, would "write" to a live site, or is an
            answer and so an "end".
        prediction, outcome: What the world model expected, and what a fork showed.
        is_chosen: Whether it is on the branch that the agent went on to follow.
    """

    parent: int | None
    action: str
    status: SearchStatus
    chance: float
    prediction: str = ""
    outcome: str = ""
    is_chosen: bool = False
