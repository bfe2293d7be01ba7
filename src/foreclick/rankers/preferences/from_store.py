"""Preferences from a store. Nothing but its fit to the goal may tell the chosen action from the others.

So where the others come from other trajectories, neither side has an answer, a thought or a missing element;
every id is the chosen step's own; and the others are drawn by how many goals took them, as the chosen one is.
"""

import random
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

from foreclick.core.actions import Action
from foreclick.core.changes import describe_change
from foreclick.core.elements import with_other_ids
from foreclick.core.progress import progress
from foreclick.core.tree import Tree, earlier_key
from foreclick.core.types import Candidate, Observation, Trajectory, Transition
from foreclick.datasets.graph import Branch, branches
from foreclick.datasets.splits import goal_key, reserved_goals
from foreclick.rankers.preferences import Preference
from foreclick.store import Edge, StoreFolder

_MOST_REJECTED = 4


def derive_preferences(store: StoreFolder, seed: int = 0) -> list[Preference]:
    """Derive verified preferences from steps whose candidates were played out, then others from successes.

    Those of reserved goals are included, for testing. Divide them with a `GoalSplit` before training.
    """
    edges = store.edges()
    identifiers = {edge.trajectory for edge in edges} | {each.trajectory for each in store.episode_headings()}
    trajectories = _read(store, sorted(identifiers - store.void_episodes()))
    by_state: dict[str, list[Edge]] = defaultdict(list)
    for edge in sorted(edges):
        by_state[edge.state].append(edge)
    goals = {identifier: goal_key(each.goal) for identifier, each in trajectories.items()}
    reserved = reserved_goals(store)

    preferences = [each for trajectory in trajectories.values() for each in verified_preferences(trajectory)]
    for leaving in progress(by_state.values(), "Comparing actions, by state"):
        if len({edge.outcome for edge in leaving}) > 1:
            preferences += _Departures(leaving, trajectories, goals, reserved).preferences(seed)
    return preferences


def verified_preferences(trajectory: Trajectory) -> Iterator[Preference]:
    """The candidate with the highest return, against those with a lower one. Unscored ones are left out."""
    for position, step in enumerate(trajectory.steps):
        if not (decision := step.decision):
            continue
        returns = {at: value for at, value in enumerate(decision.returns) if value is not None}
        if len(set(returns.values())) < 2:
            continue
        best = max(returns, key=returns.__getitem__)
        order = [best, *(at for at, value in returns.items() if value < returns[best])]
        chosen, *rejected = (replace(decision.candidates[at], prediction=None) for at in order)
        changes = tuple(decision.outcomes[at] for at in order) if decision.outcomes else ()
        context = trajectory.context(position)
        yield Preference(trajectory.site, context, chosen, tuple(rejected), changes, verified=True)


def _read(store: StoreFolder, identifiers: list[int]) -> dict[int, Trajectory]:
    """Equal observations become one object, which is held and parsed once."""
    known: dict[Observation, Observation] = {}
    trajectories = {}
    for identifier in progress(identifiers, "Reading trajectories"):
        trajectory = store.trajectory(identifier)
        shared = (known.setdefault(step.observation, step.observation) for step in trajectory.steps)
        steps = (replace(step, observation=seen) for step, seen in zip(trajectory.steps, shared, strict=True))
        trajectories[identifier] = replace(trajectory, steps=tuple(steps))
    return trajectories


class _TakenAction(NamedTuple):
    transition: Transition
    change: str
    was_played_out: bool


class _Departures:
    """The edges that leave one state."""

    def __init__(
        self,
        edges: list[Edge],
        trajectories: Mapping[int, Trajectory],
        goals: Mapping[int, str],
        reserved: frozenset[str],
    ) -> None:
        self._trajectories, self._moves = trajectories, dict[Edge, _TakenAction]()
        self._successes: dict[str, list[Edge]] = defaultdict(list)
        self._takers: dict[str, set[str]] = defaultdict(set)
        for edge in edges:
            trajectory, goal = trajectories[edge.trajectory], goals[edge.trajectory]
            self._takers[edge.move].add(goal)
            if trajectory.goal.strip() and (trajectory.reward or 0) > 0:
                self._successes[goal].append(edge)
        self._reserved = reserved
        self._branches = branches(edges)
        self._open_branches = branches(edge for edge in edges if goals[edge.trajectory] not in reserved)

    def preferences(self, seed: int) -> Iterator[Preference]:
        for goal, taken in self._successes.items():
            good = {outcome for edge in taken for outcome in (edge.outcome, *self._reached_later(edge))}
            pool = self._branches if goal in self._reserved else self._open_branches
            others = [branch for branch in pool if good.isdisjoint(branch.outcomes)]
            # A goal that was tried many times counts once for each action.
            for edge in {edge.move: edge for edge in reversed(taken)}.values() if others else ():
                chance = random.Random(f"{seed} {goal} {edge.state} {edge.move}")
                if preference := self._preference(edge, self._shuffle(others, chance)):
                    yield preference

    def _reached_later(self, edge: Edge) -> set[str]:
        """An action that leads straight to one of these is a shortcut, and no mistake."""
        steps = self._trajectories[edge.trajectory].steps
        later = [step.observation for step in steps if step.number > edge.number]
        keys = (key for seen in later for key in (seen.parsed.key, earlier_key(seen.tree, seen.url)) if key)
        return set(keys) - {edge.state}

    def _shuffle(self, others: list[Branch], chance: random.Random) -> list[Branch]:
        """A weighted draw without replacement."""
        return sorted(others, key=lambda branch: chance.expovariate(len(self._takers[branch.edge.move])))

    def _preference(self, edge: Edge, others: list[Branch]) -> Preference | None:
        chosen = self._move(edge)
        context, action = chosen.transition.context, chosen.transition.action
        here = context.observation.parsed
        if chosen.was_played_out or not _with_ids_of(here, chosen.transition):
            return None
        rejected: dict[Action, str] = {}
        for branch in others:
            other = self._move(branch.edge)
            if twin := _with_ids_of(here, other.transition):
                rejected[twin] = other.change
            if len(rejected) == _MOST_REJECTED:
                break
        if not rejected:
            return None
        candidates, changes = tuple(map(Candidate, rejected)), (chosen.change, *rejected.values())
        return Preference(edge.site, context, Candidate(action), candidates, changes)

    def _move(self, edge: Edge) -> _TakenAction:
        if edge not in self._moves:
            trajectory = self._trajectories[edge.trajectory]
            position = [step.number for step in trajectory.steps].index(edge.number)
            step, following = trajectory.steps[position : position + 2]
            assert step.action  # An edge is a step with an action.
            transition = Transition(trajectory.context(position), step.action, following.observation)
            was_played_out = bool(step.decision and step.decision.returns)
            self._moves[edge] = _TakenAction(transition, describe_change(transition), was_played_out)
        return self._moves[edge]


def _with_ids_of(here: Tree, transition: Transition) -> Action | None:
    """The action as this visit to its state would spell it, or None if its element is not on the page."""
    there = transition.before.parsed
    return with_other_ids(
        transition.action, lambda old: None if (line := there.find(old)) is None else here.ids[line]
    )
