"""`compare`: several agents on the same tasks.

What `compare` found. Its JSON is `Comparison`, field for field.

A comparison of agents as tables, and in a terminal.
"""

import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, combinations
from pathlib import Path

import numpy as np

from foreclick.agents.agent import Agent
from foreclick.cluster.distribution import shard_of
from foreclick.core.concurrency import run_sync
from foreclick.core.errors import ForeclickError
from foreclick.core.selection import several
from foreclick.core.tasks import Task
from foreclick.core.text import legible
from foreclick.core.user_code import resolve_timeout, timeout_flag
from foreclick.environment.site_faults import is_graded_by_answer
from foreclick.graders.grade import Mode
from foreclick.llm.usage import shared_caps
from foreclick.reports.intervals import Estimate, mean
from foreclick.reports.tables import Cell, Table, TableRow, number, percent, plain_console, print_table
from foreclick.revisions import STRATEGIES
from foreclick.rollout.distributed import Tour
from foreclick.rollout.identity import keep_identity, note_tasks
from foreclick.rollout.names import with_state
from foreclick.rollout.outcomes import Effort, Outcome, clusters_of, graders_of, mean_effort, passes, scores
from foreclick.rollout.playing import Cast
from foreclick.rollout.policies import AnyPolicy, load_graders, open_policy
from foreclick.rollout.run import check_live_tasks, check_sizes
from foreclick.rollout.schedule import Runner
from foreclick.rollout.setup import Setup
from foreclick.rollout.tables import EFFORT_COLUMNS, effort_cells
from foreclick.safety.consent import Consent
from foreclick.store import StoreFolder
from foreclick.suites import Suite, open_suite

log = logging.getLogger(__name__)
_MOST_LEADS = 6  # Beyond that, only those over the first agent are shown.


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


@shared_caps()
def compare(
    tasks: str | Path | Sequence[Task],
    store: str | Path,
    agents: Mapping[str, AnyPolicy],
    *,
    split: str | None = None,
    only: Sequence[str] = (),
    limit: int | None = None,
    seed: int = 0,
    concurrency: int = 4,
    mode: Mode = "strict",
    strategies: Sequence[str] = (),
    screenshots: bool = False,
    policy_timeout: float | None = None,
    cluster: str | None = None,
    shard: str | None = None,
    allow_writes: bool = False,
    reset: str | None = None,
    accept_dialogs: bool = False,
    model: str | None = None,
    base_url: str | None = None,
) -> Comparison:
    """Run several agents on the same tasks, and set each against every earlier one.

    `agents` are by label, and the rest is as for `run`, whose stored episodes count here too.

    With `strategies`, or "all", each agent runs under each.
    """
    check_sizes(limit, concurrency)
    strategies = several(strategies)
    strategies = list(STRATEGIES if "all" in strategies else dict.fromkeys(strategies))
    if len(agents) * max(len(strategies), 1) < 2:
        raise ForeclickError(
            "A comparison needs at least two agents or strategies. "
            "Give `--agent` once for each, or `--strategy all`."
        )
    contenders, tours, seconds = {}, {}, resolve_timeout(policy_timeout)
    for label, agent in agents.items():
        note_tasks(agent, tasks, split)
        contender = with_state(open_policy(agent, seed, model, base_url), agent, is_named=False)
        is_data = isinstance(agent, str | Path | Setup) or bool(isinstance(agent, Agent) and agent.name)
        name = (contender.name if is_data else label) + timeout_flag(seconds)
        contenders[label] = replace(contender, name=name, is_label=not is_data)
        tours[contenders[label].cast] = Tour(cluster, agent, None, model, base_url) if cluster else None
    if strategies:
        contenders = {
            f"{label}, {strategy}" if len(agents) > 1 else strategy: contender.under(strategy)
            for label, contender in contenders.items()
            for strategy in strategies
        }
    graders = load_graders(list(contenders.values()), mode, model, base_url)
    outcomes: dict[str, list[Outcome]] = {label: [] for label in contenders}
    with open_suite(tasks, Consent(allow_writes, reset, accept_dialogs)) as suite:
        chosen = shard_of(suite.choose(split, only, limit, seed), shard, "tasks")
        check_live_tasks(suite, chosen, strategies, cluster)
        with StoreFolder(store, create=True) as target, keep_identity(*agents.values()):
            if any(map(suite.shares_live_site, chosen)):
                suite.live.recall(target, [each.name for each in contenders.values()], may_write=False)
            for part in _in_phases(suite, chosen):
                for place, (label, contender) in enumerate(contenders.items(), 1):
                    log.info("Agent %s of %s: %s", place, len(contenders), label)
                    cast = Cast(
                        suite, contender, seed, graders, screenshots=screenshots, policy_timeout=seconds
                    )
                    outcomes[label] += run_sync(
                        Runner(cast, target, tours[contender.cast]).run(part, concurrency)
                    )
    return comparison(chosen, outcomes)


def _in_phases(suite: Suite, tasks: list[Task]) -> list[list[Task]]:
    """On a live site every agent answers the questions first, since the other tasks are likelier to write."""
    if not any(map(suite.writes_to_live_site, tasks)):
        return [tasks]
    parts = ([task for task in tasks if is_graded_by_answer(task) == is_first] for is_first in (True, False))
    return list(filter(None, parts))


def print_comparison(result: Comparison) -> None:
    console = plain_console()
    console.print(f"Tasks: {result.tasks:,}. Brackets hold 95% intervals over templates.")
    if result.grader:
        console.print(f"Grader: {legible(result.grader)}.")
    for table in comparison_tables(result):
        print_table(console, table)
    for label, each in result.agents.items():
        for reason, count in each.unscored_reasons.items():
            console.print(legible(f"{label} was unscored {count:,} times. {reason}"))


def comparison_tables(result: Comparison) -> list[Table]:
    agents = {legible(label): each for label, each in result.agents.items()}
    success = [TableRow(label, [percent(e.success), Cell(f"{e.unscored:,}")]) for label, e in agents.items()]
    first, differences = next(iter(result.agents)), result.differences
    differences = [each for each in differences if len(differences) <= _MOST_LEADS or each.over == first]
    over_first = {each.agent: each.score_lead for each in differences if each.over == first}
    scores = [
        TableRow(legible(label), [number(each.score, 3), number(over_first.get(label), 3, sign="+")])
        for label, each in result.agents.items()
        if each.score
    ]
    leads = [
        TableRow(
            legible(f"{each.agent} over {each.over}"),
            [percent(each.lead, sign="+"), *(Cell(f"{len(ids):,}") for ids in (each.won, each.lost))],
        )
        for each in differences
    ]
    efforts = [TableRow(label, effort_cells(each.effort)) for label, each in agents.items() if each.effort]
    return [
        Table("Score", ["share of constraints met", legible(f"over {first}")], scores),
        Table("Success", ["percent", "unscored"], success),
        Table("Lead on the same tasks", ["points", "won", "lost"], leads),
        Table("Cost of an episode", EFFORT_COLUMNS, efforts),
    ]
