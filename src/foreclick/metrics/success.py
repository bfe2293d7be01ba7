"""What `run` and `score` found. Their JSON is `RunReport`, field for field."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import astuple, dataclass
from math import fsum
from statistics import fmean
from typing import NamedTuple

import numpy as np

from foreclick.core.tasks import Grade, Task, site_of
from foreclick.core.types import Cost, Decision, Trajectory
from foreclick.metrics.intervals import Clusters, Estimate, Values, mean


@dataclass(frozen=True)
class Effort:
    """Tokens, dollars and `seconds` of deciding are known only for an `Agent`."""

    steps: float
    prompt_tokens: float
    completion_tokens: float
    dollars: float
    seconds: float


class Outcome(NamedTuple):
    """`grade` is the reason, where there is no grade."""

    task: Task
    policy: str
    grade: Grade | str
    effort: Effort | None = None


@dataclass(frozen=True)
class Failure:
    task: str
    policy: str
    reason: str


@dataclass(frozen=True)
class RunReport:
    """`success` is the share of the scored `tasks` that passed. `by` has it by policy, site and so on."""

    tasks: int
    success: float | None
    unscored: int
    by: dict[str, dict[str, Estimate]]
    failures: list[Failure]
    unscored_reasons: dict[str, int]
    effort: Effort | None = None  # The mean over episodes.


_GROUPINGS: dict[str, Callable[[Outcome], str | None]] = {
    "policy": lambda outcome: outcome.policy,
    "site": lambda outcome: " + ".join(dict.fromkeys(map(site_of, outcome.task.start))),
    "split": lambda outcome: outcome.task.split,
    "skill": lambda outcome: outcome.task.skill,
    "difficulty": lambda outcome: outcome.task.difficulty,
}


def summary(outcomes: Sequence[Outcome]) -> RunReport:
    values, clusters = passes(outcomes), clusters_of([each.task for each in outcomes])
    by = {}
    for name, group_of in _GROUPINGS.items():
        groups = np.array([group_of(each) or "" for each in outcomes])
        estimates = {
            str(each): mean(np.where(groups == each, values, np.nan), clusters) for each in np.unique(groups)
        }
        by[name] = {group: estimate for group, estimate in estimates.items() if group and estimate}
    reasons = Counter(each.grade for each in outcomes if isinstance(each.grade, str))
    failures = [
        Failure(task.id, policy, " ".join(grade.failures))
        for task, policy, grade, _ in sorted(outcomes, key=lambda each: (each.policy, each.task.id))
        if isinstance(grade, Grade) and not grade.passed
    ]
    scored = len(outcomes) - reasons.total()
    success = 1 - len(failures) / scored if scored else None
    why = dict(reasons.most_common())
    return RunReport(len(outcomes), success, reasons.total(), by, failures, why, mean_effort(outcomes))


def passes(outcomes: Sequence[Outcome]) -> Values:
    return np.array(
        [np.nan if isinstance(each.grade, str) else each.grade.passed for each in outcomes], float
    )


def clusters_of(tasks: Sequence[Task]) -> Clusters:
    """The tasks of one template move, and are resampled, together."""
    return np.unique([task.template or task.id for task in tasks], return_inverse=True)[1]


def effort_of(trajectory: Trajectory) -> Effort:
    steps = trajectory.steps
    return effort_from(sum(bool(step.action) for step in steps), (e.decision for e in steps if e.decision))


def effort_from(steps: int, decisions: Iterable[Decision]) -> Effort:
    costs = [cost for decision in decisions for cost in decision.costs.values()]
    return Effort(steps, *map(fsum, zip(Cost(), *costs, strict=True)))


def mean_effort(outcomes: Sequence[Outcome]) -> Effort | None:
    efforts = [astuple(each.effort) for each in outcomes if each.effort]
    return Effort(*map(fmean, zip(*efforts, strict=True))) if efforts else None
