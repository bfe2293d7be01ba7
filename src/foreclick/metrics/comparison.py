"""What `compare` found. Its JSON is `Comparison`, field for field."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations

import numpy as np

from foreclick.core.tasks import Task
from foreclick.metrics.intervals import Estimate, mean
from foreclick.metrics.success import Effort, Outcome, clusters_of, mean_effort, passes


@dataclass(frozen=True)
class Standing:
    """`policy` is its name in the store. `effort` is the mean over its episodes."""

    policy: str
    success: Estimate | None
    unscored: int
    unscored_reasons: dict[str, int]
    effort: Effort | None


@dataclass(frozen=True)
class Difference:
    """On the tasks that were scored for both. `won` and `lost` are the ids on which the two differ."""

    agent: str
    over: str
    lead: Estimate | None
    won: list[str]
    lost: list[str]


@dataclass(frozen=True)
class Comparison:
    tasks: int
    agents: dict[str, Standing]
    differences: list[Difference]


def comparison(tasks: Sequence[Task], outcomes: Mapping[str, Sequence[Outcome]]) -> Comparison:
    """Every agent has one outcome for each task. Each is set against every earlier one."""
    tasks = sorted(tasks, key=lambda task: task.id)
    clusters, ids = clusters_of(tasks), np.array([task.id for task in tasks])
    passed = {label: passes(sorted(each, key=lambda e: e.task.id)) for label, each in outcomes.items()}
    standings = {}
    for label, each in outcomes.items():
        reasons = Counter(outcome.grade for outcome in each if isinstance(outcome.grade, str))
        success = mean(passed[label], clusters)
        standings[label] = Standing(
            each[0].policy, success, reasons.total(), dict(reasons), mean_effort(each)
        )
    leads = {(agent, over): passed[agent] - passed[over] for over, agent in combinations(outcomes, 2)}
    differences = [
        Difference(*pair, mean(lead, clusters), ids[lead > 0].tolist(), ids[lead < 0].tolist())
        for pair, lead in leads.items()
    ]
    return Comparison(len(tasks), standings, differences)
