"""What `run` and `score` found. Their JSON is `RunReport`, field for field."""

from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from foreclick.core.tasks import Grade, site_of
from foreclick.reports.intervals import Estimate, mean
from foreclick.rollout.outcomes import (
    Effort,
    Outcome,
    clusters_of,
    graders_of,
    mean_effort,
    passes,
    scores,
    writes_by_task,
)
from foreclick.rollout.process_metrics import ProcessReport, process_report
from foreclick.rollout.revision_metrics import RevisionReport, revision_report


@dataclass(frozen=True)
class Failure:
    """An episode that failed: its `task`, its `policy` and the `reason`."""

    task: str
    policy: str
    reason: str


@dataclass(frozen=True)
class RunReport:
    """What `run` or `score` found. No figure pools several agents: then only the counts are filled in.

    Attributes:
        tasks: How many episodes there are.
        success, by: The share of the scored ones that passed, in all and by policy, site, split and so on.
        score: The mean share of a task's constraints that were met. A task with none passes or fails whole.
        failures: Each episode that failed, with the reason.
        unscored, unscored_reasons: How many have no grade, in all and by reason.
        effort: The mean cost of an episode.
        revisions, process: The figures for tasks with revisions, and for tasks that name their sources.
        writes: By task, what was sent to a live site.
        grader: The language model that graded, if the tasks need one.
        not_run: How many of the tasks that were given to `score` have no episode.
        policies: A report for each agent, if there are several.
    """

    tasks: int
    success: float | None
    unscored: int
    by: dict[str, dict[str, Estimate]]
    failures: list[Failure]
    unscored_reasons: dict[str, int]
    effort: Effort | None = None
    score: float | None = None
    revisions: RevisionReport | None = None
    process: ProcessReport | None = None
    writes: dict[str, list[str]] = field(default_factory=dict)
    grader: str | None = None
    not_run: int = 0
    policies: dict[str, "RunReport"] = field(default_factory=dict)


_GROUPINGS: dict[str, Callable[[Outcome], str | None]] = {
    "policy": lambda outcome: outcome.policy,
    "suite": lambda outcome: outcome.suite,
    "site": lambda outcome: " + ".join(dict.fromkeys(map(site_of, outcome.task.start))),
    "split": lambda outcome: outcome.task.split,
    "skill": lambda outcome: outcome.task.skill,
    "difficulty": lambda outcome: outcome.task.difficulty,
}


def summarise(outcomes: Sequence[Outcome], not_run: Mapping[str, int] | None = None) -> RunReport:
    """Report on each agent's outcomes. `not_run` is by agent."""
    groups: dict[str, list[Outcome]] = defaultdict(list)
    for each in sorted(outcomes, key=lambda each: (each.policy, each.task.id)):
        groups[each.policy].append(each)
    not_run = not_run or {}
    reports = {
        name: _report_on_one(groups[name], not_run.get(name, 0)) for name in sorted({*groups, *not_run})
    }
    if len(reports) == 1:
        return next(iter(reports.values()))
    reasons = Counter(each.grade for each in outcomes if isinstance(each.grade, str))
    return RunReport(
        tasks=len(outcomes),
        success=None,
        unscored=reasons.total(),
        by={"policy": {name: e for each in reports.values() for name, e in each.by["policy"].items()}},
        failures=[failure for each in reports.values() for failure in each.failures],
        unscored_reasons=dict(reasons.most_common()),
        writes=writes_by_task(outcomes),
        grader=graders_of(outcomes),
        not_run=sum(each.not_run for each in reports.values()),
        policies=reports,
    )


def _report_on_one(outcomes: Sequence[Outcome], not_run: int) -> RunReport:
    if not outcomes:
        return RunReport(
            0, None, 0, {name: {} for name in _GROUPINGS if name != "suite"}, [], {}, not_run=not_run
        )
    values, clusters = passes(outcomes), clusters_of([each.task for each in outcomes])
    by = {}
    for name, group_of in _GROUPINGS.items():
        groups = np.array([group_of(each) or "" for each in outcomes])
        estimates = {
            str(each): mean(np.where(groups == each, values, np.nan), clusters) for each in np.unique(groups)
        }
        by[name] = {group: estimate for group, estimate in estimates.items() if group and estimate}
    if len({each.suite for each in outcomes}) == 1:
        del by["suite"]
    reasons = Counter(each.grade for each in outcomes if isinstance(each.grade, str))
    failures = [
        Failure(task.id, policy, " ".join(grade.failures))
        for task, policy, grade, *_ in outcomes
        if isinstance(grade, Grade) and not grade.passed
    ]
    scored = len(outcomes) - reasons.total()
    return RunReport(
        tasks=len(outcomes),
        success=(scored - len(failures)) / scored if scored else None,
        unscored=reasons.total(),
        by=by,
        failures=failures,
        unscored_reasons=dict(reasons.most_common()),
        effort=mean_effort(outcomes),
        score=float(np.nanmean(scores(outcomes))) if scored else None,
        revisions=revision_report(outcomes),
        process=process_report(outcomes),
        writes=writes_by_task(outcomes),
        grader=graders_of(outcomes),
        not_run=not_run,
    )
