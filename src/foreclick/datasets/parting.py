"""Where a failed trajectory parts from those that succeeded at the same goal. It needs no site."""

from collections import defaultdict
from collections.abc import Iterable
from typing import NamedTuple

from foreclick.store import Store
from foreclick.store.store import StepKeys


class Divergence(NamedTuple):
    """A success, `trajectory`, stood in the state of `step` too, and took its own step `instead`."""

    step: int
    trajectory: int
    instead: int


def parting_of(store: Store, failed: int, successes: Iterable[int]) -> Divergence | None:
    """The last such step, since a detour rejoins them. None if it shares no state in which it differs."""
    ways: defaultdict[str, dict[str, tuple[int, int]]] = defaultdict(dict)
    for success in successes:
        for step in store.outline(success):
            if step.action:
                ways[step.state].setdefault(_move(step), (success, step.number))
    for step in reversed(store.outline(failed)):
        if step.action and (moves := ways[step.state]) and _move(step) not in moves:
            return Divergence(step.number, *next(iter(moves.values())))
    return None


def _move(step: StepKeys) -> str:
    return step.move or str(step.action)
