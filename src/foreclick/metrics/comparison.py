"""What `compare` found. Its JSON is `Comparison`, field for field."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import chain, combinations

import numpy as np

from foreclick.core.tasks import Task
from foreclick.metrics.intervals import Estimate, mean
from foreclick.metrics.outcomes import Effort, Outcome, clusters_of, graders_of, mean_effort, passes, scores


@dataclass(frozen=True)
class AgentResult:
    """`policy` is its name in the store. `effort` is the mean over its episodes."""

    policy: str
    success: Estimate | None
    unscored: int
    unscored_reasons: dict[str, int]
    effort: Effort | None
    score: Estimate | None = None  # Only where tasks have constraints.


@dataclass(frozen=True)
class Difference:
    """On the tasks that were scored for both. `won` and `lost` are the ids on which the two differ."""

    agent: str
    over: str
    lead: Estimate | None
    won: list[str]
    lost: list[str]
    score_lead: Estimate | None = None


@dataclass(frozen=True)
class Comparison:
    """`grader` names the language model that graded, if the tasks need one."""

    tasks: int
    agents: dict[str, AgentResult]
    differences: list[Difference]
    grader: str | None = None


def comparison(tasks: Sequence[Task], outcomes: Mapping[str, Sequence[Outcome]]) -> Comparison:
    """Every agent has one outcome for each task. Each is set against every earlier one."""
    tasks = sorted(tasks, key=lambda task: task.id)
    clusters, ids = clusters_of(tasks), np.array([task.id for task in tasks])
    ordered = {label: sorted(each, key=lambda e: e.task.id) for label, each in outcomes.items()}
    passed = {label: passes(each) for label, each in ordered.items()}
    scored = {label: scores(each) for label, each in ordered.items()}
    has_scores = any(task.constraints for task in tasks)

    def standing(label: str) -> AgentResult:
        own = outcomes[label]
        reasons = Counter(each.grade for each in own if isinstance(each.grade, str))
        success, score = mean(passed[label], clusters), mean(scored[label], clusters) if has_scores else None
        return AgentResult(own[0].policy, success, reasons.total(), dict(reasons), mean_effort(own), score)

    def difference(agent: str, over: str) -> Difference:
        lead = passed[agent] - passed[over]
        in_score = mean(scored[agent] - scored[over], clusters) if has_scores else None
        return Difference(
            agent, over, mean(lead, clusters), ids[lead > 0].tolist(), ids[lead < 0].tolist(), in_score
        )

    differences = [difference(agent, over) for over, agent in combinations(outcomes, 2)]
    grader = graders_of(chain.from_iterable(outcomes.values()))
    return Comparison(len(tasks), {label: standing(label) for label in outcomes}, differences, grader)
