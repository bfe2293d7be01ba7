"""Revisions: when a task's goal changes, and what that does to the agent's goal, history and browser.

They fire in order, at most one for each action.
"""

from dataclasses import dataclass, field
from typing import NamedTuple, Protocol

from foreclick.arena.catalogue import site_in
from foreclick.core.errors import ForeclickError
from foreclick.core.protocols import Model
from foreclick.core.revisions import Milestone
from foreclick.core.tasks import Evidence, Task
from foreclick.core.text import legible
from foreclick.core.types import Observation, Trajectory, Turn
from foreclick.graders.state import state_failure
from foreclick.graders.verdicts import MILESTONE, EpisodeSummary, judge_claim
from foreclick.llm.roles import Roles
from foreclick.llm.settings import is_role_configured
from foreclick.revisions.writer import (
    first_outdated,
    first_outdated_by,
    is_spelled_out,
    restate_goal,
    rewrite_goal,
)
from foreclick.safety.consent import Consent

BASELINE = "baseline"


class Strategy(NamedTuple):
    """What is done to the agent when a revision arrives."""

    rewrites: bool = False  # One instruction takes the place of the first and its updates.
    clears: bool = False  # The history is dropped.
    resets: bool = False  # The browser starts again.
    rewinds: bool = False  # Browser and history go back to the last step that still fits the goal.


STRATEGIES = {
    BASELINE: Strategy(),
    "rewrite": Strategy(rewrites=True),
    "clear": Strategy(clears=True),
    "clear-rewrite": Strategy(clears=True, rewrites=True),
    "reset": Strategy(clears=True, resets=True),
    "reset-rewrite": Strategy(clears=True, resets=True, rewrites=True),
    "rewind": Strategy(rewinds=True),
}


def strategy_named(name: str) -> Strategy:
    if name not in STRATEGIES:
        raise ForeclickError(f"There is no strategy {name!r}. Choose from {', '.join(STRATEGIES)}.")
    return STRATEGIES[name]


def check_strategy(name: str, task: Task, consent: Consent) -> None:
    """Refuse a strategy that would send a live site's writes a second time."""
    strategy = strategy_named(name)
    if task.revisions and consent.writes_to_live_site(task) and (strategy.resets or strategy.rewinds):
        raise ForeclickError(
            f"The strategy {name} goes back, and the live site of {task.id} would keep the writes and get "
            "them again. Give --reset with a command that restores it, or choose another strategy."
        )


class Reviser(Protocol):
    """Decides when an episode's next revision fires."""

    @property
    def rewinds(self) -> bool: ...

    async def turn(self, task: Task, so_far: Trajectory, now: Evidence, is_forced: bool) -> Turn | None:
        """The next revision, if it is due before the last step of `so_far`."""


@dataclass(frozen=True)
class AtMilestones:
    """Fires each revision when the agent reaches its milestone, and applies a strategy."""

    strategy: Strategy = STRATEGIES[BASELINE]
    roles: Roles = field(default_factory=Roles)

    @property
    def rewinds(self) -> bool:
        return self.strategy.rewinds

    async def turn(self, task: Task, so_far: Trajectory, now: Evidence, is_forced: bool) -> Turn | None:
        round, here = len(so_far.turns) + 1, so_far.steps[-1]
        milestone = task.revisions[round - 1].when
        if not (is_forced or await self._is_reached(milestone, task, round, here.observation, now)):
            return None
        back_to = await self._back_to(task, round, so_far) if here.number else None
        forgets_from = 0 if self.strategy.clears else back_to
        step = here.number + (back_to is not None)  # The page that it goes back to is a step of its own.
        return Turn(step, await self._goal(task, round), is_forced, forgets_from, back_to)

    async def _is_reached(
        self, milestone: Milestone, task: Task, round: int, seen: Observation, now: Evidence
    ) -> bool:
        if any(state_failure(check, task, now) for check in milestone.checks):
            return False
        if milestone.typed and legible(milestone.typed) not in (node.value for node in seen.parsed.nodes):
            return False
        if not milestone.says:
            return True
        grader, material = self.roles.open("grader"), EpisodeSummary(task.request(round - 1), pages=[seen])
        return (await judge_claim(grader.model, MILESTONE, milestone.says, material))[0] == "yes"

    async def _goal(self, task: Task, round: int) -> str:
        if not self.strategy.rewrites:
            return task.request(round)
        if writer := self._writer(task):
            return await rewrite_goal(writer, task, round)
        return restate_goal(task, round)

    async def _back_to(self, task: Task, round: int, so_far: Trajectory) -> int | None:
        if self.strategy.resets:
            return 0
        past = so_far.context(-1).past
        if not (self.rewinds and past) or task.revisions[round - 1].type == "additive":
            return None
        if writer := self._writer(task):
            return await first_outdated_by(writer, task, round, past)
        return first_outdated(task, round, past)

    def _writer(self, task: Task) -> Model | None:
        """None where the constraints say everything, and the settings file names no writer."""
        if site_in(task.start[0]) and is_spelled_out(task) and not is_role_configured("writer"):
            return None
        self.roles.lend("grader", to="writer")
        return self.roles.open("writer").model


@dataclass(frozen=True)
class AsRecorded:
    """Fires the revisions of a stored episode at their steps, with no model."""

    turns: tuple[Turn, ...]

    @property
    def rewinds(self) -> bool:
        return any(turn.back_to for turn in self.turns)

    async def turn(self, task: Task, so_far: Trajectory, now: Evidence, is_forced: bool) -> Turn | None:
        for turn in self.turns[len(so_far.turns) :][:1]:
            if turn.step - (turn.back_to is not None) == so_far.steps[-1].number:
                return turn
        return None
