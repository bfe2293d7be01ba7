"""Dividing by goal. A goal's part depends on its words and the seed alone, so it holds as a store grows."""

from dataclasses import dataclass

from foreclick.core.splits import Part
from foreclick.core.text import digest, words
from foreclick.store import Store

_VALIDATION_SHARE, _TEST_SHARE = 0.1, 0.2


def goal_key(goal: str) -> str:
    """Equal for goals that differ only in case, spacing or punctuation."""
    return digest(*words(goal))


def reserved_goals(store: Store) -> frozenset[str]:
    """Keys of the goals of stored tasks that their suite holds out. Nothing may learn from them."""
    tasks = (attempt.task for attempt in store.attempts())
    return frozenset(goal_key(task.goal) for task in tasks if task.split not in ("", "train"))


@dataclass(frozen=True)
class GoalSplit:
    """`reserved` goals are always test goals. Without `keeps_test`, they are the only ones."""

    seed: int = 0
    reserved: frozenset[str] = frozenset()
    keeps_test: bool = True

    def part_of(self, goal: str) -> Part:
        key = goal_key(goal)
        if key in self.reserved:
            return "test"
        if not words(goal):  # Exploration has no goal to give away.
            return "train"
        draw = int(digest(self.seed, "part", key)[:8], 16) / 16**8
        if draw < _VALIDATION_SHARE:
            return "validation"
        return "test" if self.keeps_test and draw >= 1 - _TEST_SHARE else "train"
