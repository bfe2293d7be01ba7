"""Whether an agent failed to find things, or to use what it found. docs/failures.md defines each figure."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean
from typing import NamedTuple, get_args

from foreclick.core.tasks import Grade, Task, Verb
from foreclick.graders.state import first_visit
from foreclick.reports.intervals import Estimate
from foreclick.rollout.outcomes import Outcome, mean_of


@dataclass(frozen=True)
class ProcessFigures:
    """How far sources were reached, and success where all were (`accuracy`) and where some were not."""

    reach: Estimate | None
    accuracy: Estimate | None
    accuracy_short: Estimate | None
    delay: Estimate | None


@dataclass(frozen=True)
class ProcessReport:
    """The figures of the scored `tasks` that name their sources. `actions` counts each meaning."""

    tasks: int
    overall: ProcessFigures
    by: dict[str, dict[str, ProcessFigures]]
    actions: dict[str, float]


class _Tracked(NamedTuple):
    task: Task
    passed: bool
    reach: float
    delay: int | None


def process_report(outcomes: Sequence[Outcome]) -> ProcessReport | None:
    known = [e for e in outcomes if e.task.sources and e.events is not None and isinstance(e.grade, Grade)]
    if not known:
        return None
    tracked, by = list(map(_tracked, known)), dict[str, dict[str, ProcessFigures]]()
    for field in ("skill", "difficulty"):
        groups = sorted({getattr(each.task, field) or "" for each in tracked} - {""})
        by[field] = {
            group: _process([e for e in tracked if getattr(e.task, field) == group]) for group in groups
        }
    actions = {verb: fmean(len(_steps_that(verb, each)) for each in known) for verb in get_args(Verb)}
    return ProcessReport(len(known), _process(tracked), by, actions)


def _process(tracked: Sequence[_Tracked]) -> ProcessFigures:
    return ProcessFigures(
        reach=mean_of((each.task, each.reach) for each in tracked),
        accuracy=mean_of((each.task, each.passed) for each in tracked if each.reach == 1),
        accuracy_short=mean_of((each.task, each.passed) for each in tracked if each.reach < 1),
        delay=mean_of((each.task, each.delay) for each in tracked if each.delay is not None),
    )


def _tracked(outcome: Outcome) -> _Tracked:
    visits = [first_visit(source, outcome.events or ()) for source in outcome.task.sources]
    found = [outcome.actions_before(visit.step) for visit in visits if visit]
    passed = isinstance(outcome.grade, Grade) and outcome.grade.passed
    delay = _delay(outcome, max(found)) if len(found) == len(visits) else None
    return _Tracked(outcome.task, passed, len(found) / len(visits), delay)


def _delay(outcome: Outcome, informed_by: int) -> int | None:
    """The actions between the one that reached the last source, and the next commit or the answer."""
    ends = [outcome.actions_before(step) for step in _steps_that("committed", outcome)]
    if outcome.has_answered and outcome.effort:
        ends.append(int(outcome.effort.steps) - 1)
    return min((end - informed_by - 1 for end in ends if end > informed_by), default=None)


def _steps_that(verb: Verb, outcome: Outcome) -> set[int]:
    return {event.step for event in outcome.events or () if event.verb == verb and event.step >= 0}
