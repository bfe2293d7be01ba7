"""What `run` and `score` found. Their JSON is `RunReport`, field for field."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from foreclick.core.tasks import Grade, Task, site_of
from foreclick.metrics.intervals import Estimate, mean


class Outcome(NamedTuple):
    """`grade` is the reason, where there is no grade."""

    task: Task
    policy: str
    grade: Grade | str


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


_GROUPINGS: dict[str, Callable[[Outcome], str | None]] = {
    "policy": lambda outcome: outcome.policy,
    "site": lambda outcome: " + ".join(dict.fromkeys(map(site_of, outcome.task.start))),
    "split": lambda outcome: outcome.task.split,
    "skill": lambda outcome: outcome.task.skill,
    "difficulty": lambda outcome: outcome.task.difficulty,
}


def summary(outcomes: Sequence[Outcome]) -> RunReport:
    """The tasks of one template move, and are resampled, together."""
    values = np.array(
        [np.nan if isinstance(each.grade, str) else each.grade.passed for each in outcomes], float
    )
    clusters = np.unique([each.task.template or each.task.id for each in outcomes], return_inverse=True)[1]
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
        for task, policy, grade in sorted(outcomes, key=lambda each: (each.policy, each.task.id))
        if isinstance(grade, Grade) and not grade.passed
    ]
    scored = len(outcomes) - reasons.total()
    success = 1 - len(failures) / scored if scored else None
    return RunReport(len(outcomes), success, reasons.total(), by, failures, dict(reasons.most_common()))
