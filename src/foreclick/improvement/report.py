"""What `improve` found. Its JSON is `ImproveReport`, field for field.

An improvement's cycles as tables, in a terminal.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import NamedTuple

from foreclick.core.tasks import Grade, Task
from foreclick.core.text import legible
from foreclick.reports.intervals import Estimate
from foreclick.reports.tables import Cell, Table, TableRow, percent, plain_console, print_table
from foreclick.rollout.outcomes import Effort, Outcome, mean_effort, mean_of
from foreclick.rollout.tables import EFFORT_COLUMNS, effort_cells

_SHOWING = ["success", "over imitation", "finished", "restarted", "steps", "unscored"]


class GradedEpisode(NamedTuple):
    """A stored episode. `outcome` has no effort, and `episode` is 0, if it could not be run."""

    episode: int
    outcome: Outcome
    has_restarted: bool = False

    @property
    def task(self) -> Task:
        return self.outcome.task

    @property
    def is_scored(self) -> bool:
        return isinstance(self.outcome.grade, Grade)

    @property
    def has_passed(self) -> bool:
        return isinstance(self.outcome.grade, Grade) and self.outcome.grade.passed

    @property
    def steps(self) -> int:
        return int(self.outcome.effort.steps) if self.outcome.effort else 0


@dataclass(frozen=True)
class Performance:
    """Of one agent on some tasks. `lead` is over the imitation-only agent, on the same tasks."""

    tasks: int
    success: Estimate | None
    lead: Estimate | None
    finish_rate: float | None
    restarts: float | None
    restarts_among_successes: float | None
    steps_to_succeed: float | None
    effort: Effort | None
    unscored: int


@dataclass(frozen=True)
class Sampled:
    """`success_within[k - 1]` is S@k, the share of tasks that were accepted within k tries."""

    tasks: int
    episodes: int
    steps: int
    accepted: int
    finished_at_first: float | None  # F@1
    success_within: list[float]
    restarts: float | None
    effort: Effort | None


@dataclass(frozen=True)
class JudgeQuality:
    """Against exact checks, on the episodes that have both verdicts."""

    episodes: int
    precision: float | None
    recall: float | None


@dataclass(frozen=True)
class Cycle:
    """`success` and `test` are those of `agent`, which is the earlier one unless the new one `is_kept`.

    `test` is by split, and `sites` divides the first split. `validation` is the new agent's success.
    """

    number: int
    agent: str
    is_kept: bool
    success: float | None
    validation: float | None
    trained_on: int
    sampled: Sampled
    test: dict[str, Performance]
    sites: dict[str, Performance]
    judge: JudgeQuality | None = None


@dataclass(frozen=True)
class ImproveReport:
    """`control` had as many explored episodes as the last agent, drawn without regard to feedback."""

    out: str
    agent: str
    cycles: list[Cycle]
    exploration_steps: int
    control: Performance | None = None
    world_model: str | None = None
    ranker: str | None = None
    notes: list[str] = field(default_factory=list)


def showing(tries: Sequence[GradedEpisode], first: Mapping[str, GradedEpisode]) -> Performance:
    scored = [each for each in tries if each.is_scored]
    passed = [each for each in scored if each.has_passed]
    paired = [(each, first[each.task.id]) for each in scored if each.task.id in first]
    return Performance(
        tasks=len(tries),
        success=mean_of((each.task, each.has_passed) for each in scored),
        lead=mean_of((now.task, now.has_passed - then.has_passed) for now, then in paired if then.is_scored),
        finish_rate=_share([each.outcome.has_answered for each in scored]),
        restarts=_share([each.has_restarted for each in scored]),
        restarts_among_successes=_share([each.has_restarted for each in passed]),
        steps_to_succeed=_share([each.steps for each in passed]),
        effort=mean_effort([each.outcome for each in tries]),
        unscored=len(tries) - len(scored),
    )


def sampled(tries: Sequence[GradedEpisode]) -> Sampled:
    """`tries` are in the order in which they were made."""
    by_task: dict[str, list[GradedEpisode]] = {}
    for each in tries:
        by_task.setdefault(each.task.id, []).append(each)
    rounds = range(1, max(map(len, by_task.values()), default=0) + 1)
    return Sampled(
        tasks=len(by_task),
        episodes=len(tries),
        steps=sum(each.steps for each in tries),
        accepted=sum(each.has_passed for each in tries),
        finished_at_first=_share([own[0].outcome.has_answered for own in by_task.values()]),
        success_within=[
            fmean(any(e.has_passed for e in own[:k]) for own in by_task.values()) for k in rounds
        ],
        restarts=_share([each.has_restarted for each in tries]),
        effort=mean_effort([each.outcome for each in tries]),
    )


def judge_quality(verdicts: Sequence[tuple[bool, bool]]) -> JudgeQuality | None:
    """Each is the judge's verdict, and the checks'."""
    precision = _share([truth for said, truth in verdicts if said])
    recall = _share([said for said, truth in verdicts if truth])
    return JudgeQuality(len(verdicts), precision, recall) if verdicts else None


def _share(values: Sequence[float]) -> float | None:
    return fmean(values) if values else None


def print_cycles(report: ImproveReport) -> None:
    console = plain_console()
    console.print("In percent. Brackets hold 95% intervals over templates.")
    for table in _tables(report):
        print_table(console, table)
    for line in (
        *report.notes,
        f"The agent is {report.agent}. It explored for {report.exploration_steps:,} steps.",
    ):
        console.print(legible(line))


def _tables(report: ImproveReport) -> list[Table]:
    cycles, first = report.cycles, next(iter(report.cycles[0].test))
    tables = []
    for split in cycles[0].test:
        rows = [_row(_label(each), each.test[split]) for each in cycles if split in each.test]
        rows += [_row("control: no feedback", report.control)] if report.control and split == first else []
        tables.append(Table(legible(f"Test: {split}"), _SHOWING, rows))
    for group in cycles[-1].sites if len(cycles[-1].sites) > 1 else ():
        rows = [_row(_label(each), each.sites[group]) for each in cycles if group in each.sites]
        tables.append(Table(f"Sites: {group}", _SHOWING, rows))
    columns = ["tasks", "episodes", "steps", "F@1", "S@1", "S@K", "trained on", "validation"]
    judged = [
        TableRow(
            _label(e), [Cell(f"{e.judge.episodes:,}"), _percent(e.judge.precision), _percent(e.judge.recall)]
        )
        for e in cycles
        if e.judge
    ]
    costs = [
        TableRow(_label(each), effort_cells(effort)) for each in cycles if (effort := each.test[first].effort)
    ]
    return [
        *tables,
        Table("Sampling and training", columns, [TableRow(_label(each), _sampling(each)) for each in cycles]),
        Table("The judge, against exact checks", ["episodes", "precision", "recall"], judged),
        Table("Cost of a test episode", EFFORT_COLUMNS, costs),
    ]


def _label(cycle: Cycle) -> str:
    return f"cycle {cycle.number}{'' if cycle.is_kept else ' (not kept)'}" if cycle.number else "imitation"


def _row(label: str, shown: Performance) -> TableRow:
    length = Cell("-" if shown.steps_to_succeed is None else f"{shown.steps_to_succeed:.1f}")
    shares = _percent(shown.finish_rate), _percent(shown.restarts)
    return TableRow(
        label,
        [percent(shown.success), percent(shown.lead, sign="+"), *shares, length, Cell(f"{shown.unscored:,}")],
    )


def _sampling(cycle: Cycle) -> list[Cell]:
    own = cycle.sampled
    within: list[float | None] = [*own.success_within] or [None]
    counts = (Cell(f"{each:,}") for each in (own.tasks, own.episodes, own.steps))
    shares = map(_percent, (own.finished_at_first, within[0], within[-1]))
    return [*counts, *shares, Cell(f"{cycle.trained_on:,}"), _percent(cycle.validation)]


def _percent(share: float | None) -> Cell:
    return Cell("-" if share is None else f"{100 * share:.1f}")
