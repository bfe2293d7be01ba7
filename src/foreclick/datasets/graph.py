"""Merging linear trajectories into branches and decision points."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from foreclick.core.changes import Effect, effect_of_leaving
from foreclick.core.errors import ForeclickError
from foreclick.core.progress import progress
from foreclick.core.tree import Tree
from foreclick.store import Edge, StoreFolder


@dataclass(frozen=True, slots=True)
class Branch:
    """One action from one state. `edge` is a record of its most frequent outcome."""

    edge: Edge
    outcomes: frozenset[str]  # Every state that it was seen to reach.


@dataclass(frozen=True)
class DecisionPoint:
    """A state from which different actions reached different states."""

    branches: tuple[Branch, ...]

    @property
    def origin(self) -> Edge:
        """Any edge out of it: they share state, page and site."""
        return self.branches[0].edge

    def alternatives(self, branch: Branch) -> list[Edge]:
        """An edge to each outcome of the other actions that this action was never seen to have."""
        return [edge for outcome, edge in self._by_outcome.items() if outcome not in branch.outcomes]

    @cached_property
    def _by_outcome(self) -> dict[str, Edge]:
        return {branch.edge.outcome: branch.edge for branch in self.branches}


def branches(edges: Iterable[Edge]) -> list[Branch]:
    """One for each distinct state and action, in an order that does not depend on the order of import."""
    by_move: dict[tuple[str, str], list[Edge]] = defaultdict(list)
    for edge in edges:
        by_move[edge.state, edge.move].append(edge)
    return [_merged(by_move.pop(key)) for key in progress(sorted(by_move), "Merging actions")]


def decision_points(edges: Iterable[Edge]) -> list[DecisionPoint]:
    by_state: dict[str, list[Branch]] = defaultdict(list)
    for branch in branches(edges):
        by_state[branch.edge.state].append(branch)
    points = (DecisionPoint(tuple(group)) for group in by_state.values())
    return [point for point in points if any(map(point.alternatives, point.branches))]


def require_decision_points(store: StoreFolder, edges: list[Edge]) -> list[DecisionPoint]:
    """As `decision_points`, but a store with none gets an explanation."""
    if points := decision_points(edges):
        return points
    merged = branches(edges)
    if not edges:
        why = "it holds no transition: an action on the page, followed by the next observation"
    elif len({branch.edge.state for branch in merged}) == len(merged):
        why = f"none of its {len(merged):,} states was left by two different actions"
    else:
        why = "wherever two actions were tried from one state, they led to the same state"
    raise ForeclickError(
        f"{store.folder} has no decision point, because {why}. Import more trajectories that start on the "
        "same pages and go different ways. A clock or a random value in the tree keeps visits from merging."
    )


def effect_along(edge: Edge, before: Tree, after: Tree) -> Effect:
    """As `effect_of`, from the keys that the store holds. Of each tree it needs only the first line."""
    return "stays" if edge.state == edge.outcome else effect_of_leaving(before, after)


def _merged(edges: list[Edge]) -> Branch:
    if len(edges) == 1:  # Most are, and counting costs several times as much.
        return Branch(edges[0], frozenset([edges[0].outcome]))
    counts = Counter(edge.outcome for edge in edges)
    return Branch(max(edges, key=lambda edge: (counts[edge.outcome], edge.outcome)), frozenset(counts))
