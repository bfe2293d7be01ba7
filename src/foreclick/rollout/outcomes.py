"""One episode, as far as figures need it."""

from collections.abc import Iterable, Sequence
from dataclasses import astuple, dataclass, replace
from math import fsum
from statistics import fmean
from typing import NamedTuple

import numpy as np

from foreclick.core.tasks import Event, Evidence, Grade, Task
from foreclick.core.types import Cost, Decision, Trajectory, Turn
from foreclick.reports.intervals import Clusters, Estimate, Values, mean


@dataclass(frozen=True)
class Effort:
    """What an episode cost. Tokens, dollars and the `seconds` of deciding are known only for an `Agent`.

    `fork_steps` are the steps that its search took in forks.
    """

    steps: float
    prompt_tokens: float
    completion_tokens: float
    dollars: float
    seconds: float
    fork_steps: float = 0


class Outcome(NamedTuple):
    """An episode's task and result. `grade` is the reason, where there is no grade."""

    task: Task
    policy: str
    grade: Grade | str
    effort: Effort | None = None
    turns: tuple[Turn, ...] = ()
    events: tuple[Event, ...] | None = None
    has_answered: bool = False
    writes: tuple[str, ...] = ()  # What it sent to a live site.
    grader: str = ""  # The language model that graded it, if its task needs one.
    suite: str = ""  # The name of its suite, where one figure may cover several.

    def actions_before(self, step: int) -> int:
        """Count the actions before a step. A step at which the page was put back has none."""
        return step - sum(turn.back_to is not None and turn.step <= step for turn in self.turns)


def outcome_of(task: Task, policy: str, grade: Grade | str, trajectory: Trajectory, end: Evidence) -> Outcome:
    steps = trajectory.steps
    effort = effort_from(sum(bool(e.action) for e in steps), (e.decision for e in steps if e.decision))
    return Outcome(
        task, policy, grade, effort, trajectory.turns, end.events, end.answer is not None, end.writes
    )


def writes_by_task(outcomes: Iterable[Outcome]) -> dict[str, list[str]]:
    found: dict[str, list[str]] = {}
    for each in (each for each in outcomes if each.writes):
        found.setdefault(each.task.id, []).extend(each.writes)
    return found


def graders_of(outcomes: Iterable[Outcome]) -> str | None:
    return ", ".join(sorted({each.grader for each in outcomes} - {""})) or None


def mean_of(figures: Iterable[tuple[Task, float]]) -> Estimate | None:
    tasks, values = list(zip(*figures, strict=True)) or ((), ())
    return mean(np.array(values, float), clusters_of(tasks)) if tasks else None


def means_of(figures: Iterable[tuple[object, Task, float]]) -> dict[str, Estimate]:
    """Average the figures of each group. A group is the first of the three values."""
    groups: dict[str, list[tuple[Task, float]]] = {}
    for group, task, figure in figures:
        groups.setdefault(str(group), []).append((task, figure))
    return {group: estimate for group in sorted(groups) if (estimate := mean_of(groups[group]))}


def scores(outcomes: Sequence[Outcome]) -> Values:
    return np.array([np.nan if isinstance(each.grade, str) else each.grade.score for each in outcomes], float)


def passes(outcomes: Sequence[Outcome]) -> Values:
    return np.array(
        [np.nan if isinstance(each.grade, str) else each.grade.passed for each in outcomes], float
    )


def clusters_of(tasks: Sequence[Task]) -> Clusters:
    """Number the tasks by template, since those of one template are resampled together."""
    return np.unique([task.template or task.id for task in tasks], return_inverse=True)[1]


def effort_from(steps: int, decisions: Iterable[Decision]) -> Effort:
    made = list(decisions)
    costs = [cost for decision in made for cost in decision.costs.values()]
    spent = Effort(steps, *map(fsum, zip(Cost(), *costs, strict=True)))
    return replace(spent, fork_steps=sum(each.fork_steps for each in made))


def mean_effort(outcomes: Sequence[Outcome]) -> Effort | None:
    efforts = [astuple(each.effort) for each in outcomes if each.effort]
    return Effort(*map(fmean, zip(*efforts, strict=True))) if efforts else None
