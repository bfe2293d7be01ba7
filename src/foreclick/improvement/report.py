"""What `improve` found, as data and as tables in a terminal."""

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

_PERFORMANCE_COLUMNS = ["success", "over imitation", "finished", "restarted", "steps", "unscored"]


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
    """How one agent did on some tasks.

    Attributes:
        tasks, unscored: The number of tasks, and of those that have no grade.
        success, lead: The share that it passed, and its gain over the agent that only imitated.
        finish_rate: The share of episodes that ended with an answer.
        restarts, restarts_among_successes: The share that used `restart()`, of all and of those passed.
        steps_to_succeed: The mean length of a passed episode.
        effort: What an episode cost on average.
    """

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
class SamplingStats:
    """The episodes that a cycle gathered to learn from.

    Attributes:
        tasks, episodes, steps, accepted: How many were tried, played, taken and accepted.
        finished_at_first: F@1, the share of tasks whose first try ended with an answer.
        success_within: S@k for k from 1, the share of tasks that were accepted within k tries.
        restarts, effort: The share of episodes that used `restart()`, and what one cost on average.
    """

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
    """How well the judge agrees with exact checks.

    Attributes:
        episodes: The number that have both verdicts.
        precision, recall: Those of the judge's approvals.
    """

    episodes: int
    precision: float | None
    recall: float | None


@dataclass(frozen=True)
class Cycle:
    """One cycle of `improve`. Imitation is number 0.

    Attributes:
        number, is_kept: Which cycle it is, and whether its new agent did no worse on validation.
        agent, success: The folder of the best agent so far, and its success on the first test split.
        validation, trained_on: The new agent's success on validation, and how many episodes it learnt from.
        sampled, judge: The episodes that were gathered, and the judge's quality on them.
        test, sites: The best agent's performance by split, and on the first split by group of sites.
    """

    number: int
    agent: str
    is_kept: bool
    success: float | None
    validation: float | None
    trained_on: int
    sampled: SamplingStats
    test: dict[str, Performance]
    sites: dict[str, Performance]
    judge: JudgeQuality | None = None


@dataclass(frozen=True)
class ImproveReport:
    """What `improve` made and measured.

    Attributes:
        out, agent: The folder of it all, and that of the best agent.
        cycles, exploration_steps: The figures of each cycle, and the steps that all of them explored for.
        control: The agent that had as many explored episodes, drawn without regard to feedback.
        world_model, ranker: The folders of those that were fitted on all experience.
        notes: What to know when reading the figures.
    """

    out: str
    agent: str
    cycles: list[Cycle]
    exploration_steps: int
    control: Performance | None = None
    world_model: str | None = None
    ranker: str | None = None
    notes: list[str] = field(default_factory=list)


def measure_performance(tries: Sequence[GradedEpisode], first: Mapping[str, GradedEpisode]) -> Performance:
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


def summarise_sampling(tries: Sequence[GradedEpisode]) -> SamplingStats:
    """Summarise a cycle's episodes, which come in the order in which they were played."""
    by_task: dict[str, list[GradedEpisode]] = {}
    for each in tries:
        by_task.setdefault(each.task.id, []).append(each)
    rounds = range(1, max(map(len, by_task.values()), default=0) + 1)
    return SamplingStats(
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
    """Score the judge on pairs of its own verdict and the checks'."""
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
    last = f"The agent is {report.agent}. It explored for {report.exploration_steps:,} steps."
    for line in (*report.notes, last):
        console.print(legible(line))


def _tables(report: ImproveReport) -> list[Table]:
    cycles, first = report.cycles, next(iter(report.cycles[0].test))
    tables = []
    for split in cycles[0].test:
        rows = [_row(_label(each), each.test[split]) for each in cycles if split in each.test]
        rows += [_row("control: no feedback", report.control)] if report.control and split == first else []
        tables.append(Table(legible(f"Test: {split}"), _PERFORMANCE_COLUMNS, rows))
    for group in cycles[-1].sites if len(cycles[-1].sites) > 1 else ():
        rows = [_row(_label(each), each.sites[group]) for each in cycles if group in each.sites]
        tables.append(Table(f"Sites: {group}", _PERFORMANCE_COLUMNS, rows))
    columns = ["tasks", "episodes", "steps", "F@1", "S@1", "S@K", "trained on", "validation"]
    judged = [TableRow(_label(each), _judge_cells(each.judge)) for each in cycles if each.judge]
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
    success = percent(shown.success), percent(shown.lead, sign="+")
    cells = [*success, *shares, length, Cell(f"{shown.unscored:,}")]
    return TableRow(label, cells)


def _sampling(cycle: Cycle) -> list[Cell]:
    own = cycle.sampled
    within: list[float | None] = [*own.success_within] or [None]
    counts = (Cell(f"{each:,}") for each in (own.tasks, own.episodes, own.steps))
    shares = map(_percent, (own.finished_at_first, within[0], within[-1]))
    return [*counts, *shares, Cell(f"{cycle.trained_on:,}"), _percent(cycle.validation)]


def _judge_cells(judge: JudgeQuality) -> list[Cell]:
    return [Cell(f"{judge.episodes:,}"), _percent(judge.precision), _percent(judge.recall)]


def _percent(share: float | None) -> Cell:
    return Cell("-" if share is None else f"{100 * share:.1f}")
