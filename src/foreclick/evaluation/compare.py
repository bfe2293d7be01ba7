"""`compare`: several agents on the same tasks, and the tables that set them against each other."""

import logging
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, combinations
from pathlib import Path

import numpy as np

from foreclick.agents.agent import Agent
from foreclick.cluster.distribution import shard_of
from foreclick.core.access import GivenCredentials, GivenProxy, read_access
from foreclick.core.concurrency import in_thread, sync_twin
from foreclick.core.errors import ForeclickError
from foreclick.core.selection import several
from foreclick.core.tasks import Task
from foreclick.core.text import legible
from foreclick.core.user_code import resolve_timeout
from foreclick.environment.site_faults import is_graded_by_answer
from foreclick.graders.grade import Mode
from foreclick.llm.usage import shared_caps
from foreclick.reports.intervals import Estimate, mean
from foreclick.reports.tables import Cell, Table, TableRow, number, percent, plain_console, print_table
from foreclick.revisions import STRATEGIES
from foreclick.rollout.identity import keep_identity, note_tasks
from foreclick.rollout.live_sites import LiveSites
from foreclick.rollout.load import AnyPolicy, load_graders, open_policy
from foreclick.rollout.names import names_of, with_state
from foreclick.rollout.outcomes import Effort, Outcome, clusters_of, graders_of, mean_effort, passes, scores
from foreclick.rollout.run import check_live_tasks, check_sizes
from foreclick.rollout.runner import Runner
from foreclick.rollout.schedule import run_tasks
from foreclick.rollout.setup import Setup
from foreclick.rollout.spec import RunSpec
from foreclick.rollout.tables import EFFORT_COLUMNS, effort_cells
from foreclick.safety.consent import Consent
from foreclick.store import StoreFolder
from foreclick.suites import load_suite

log = logging.getLogger(__name__)
_MOST_LEADS = 6  # Beyond that, only those over the first agent are shown.


@dataclass(frozen=True)
class AgentResult:
    """How one agent of a comparison did.

    Attributes:
        policy: Its name in the store.
        success, score: The share of its scored tasks that passed, and of their constraints that were met.
        unscored, unscored_reasons: How many episodes have no grade, in all and by reason.
        effort: The mean cost of an episode.
    """

    policy: str
    success: Estimate | None
    unscored: int
    unscored_reasons: dict[str, int]
    effort: Effort | None
    score: Estimate | None = None  # Only where tasks have constraints.


@dataclass(frozen=True)
class Difference:
    """One agent against another, on the tasks that were scored for both.

    Attributes:
        agent, over: Their labels.
        lead, score_lead: The first one's success and score, minus the other's.
        won, lost: The ids of the tasks that only the first, or only the other, passed.
    """

    agent: str
    over: str
    lead: Estimate | None
    won: list[str]
    lost: list[str]
    score_lead: Estimate | None = None


@dataclass(frozen=True)
class Comparison:
    """What `compare` found. Its JSON is this record, field for field.

    Attributes:
        tasks: How many tasks each agent was given.
        agents: The result of each, by its label.
        differences: Each agent against every earlier one.
        grader: The language model that graded, if the tasks need one.
    """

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

    def result(label: str) -> AgentResult:
        own = outcomes[label]
        reasons = Counter(each.grade for each in own if isinstance(each.grade, str))
        success, score = mean(passed[label], clusters), mean(scored[label], clusters) if has_scores else None
        return AgentResult(own[0].policy, success, reasons.total(), dict(reasons), mean_effort(own), score)

    def difference(agent: str, over: str) -> Difference:
        lead = passed[agent] - passed[over]
        in_score = mean(scored[agent] - scored[over], clusters) if has_scores else None
        won, lost = ids[lead > 0].tolist(), ids[lead < 0].tolist()
        return Difference(agent, over, mean(lead, clusters), won, lost, in_score)

    differences = [difference(agent, over) for over, agent in combinations(outcomes, 2)]
    grader = graders_of(chain.from_iterable(outcomes.values()))
    return Comparison(len(tasks), {label: result(label) for label in outcomes}, differences, grader)


async def compare_async(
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
    http_credentials: GivenCredentials = None,
    proxy: GivenProxy = None,
    ignore_https_errors: bool = False,
    model: str | None = None,
    base_url: str | None = None,
) -> Comparison:
    """Run several agents on the same tasks, and set each against every earlier one.

    Episodes that `run` has stored count here too.

    Args:
        tasks, store: As for `run`.
        agents: A policy for each label, in any form that `run` takes.
        strategies: Strategies for revisions, or "all". Each agent runs under each.
        split, only, limit, seed, concurrency, mode, screenshots, policy_timeout: As for `run`.
        cluster, shard, allow_writes, reset, accept_dialogs, model, base_url: As for `run`.
        http_credentials, proxy, ignore_https_errors: For a staging site, as for `browse`.
    """
    check_sizes(limit, concurrency)
    strategies = several(strategies)
    strategies = list(STRATEGIES if "all" in strategies else dict.fromkeys(strategies))
    if len(agents) * max(len(strategies), 1) < 2:
        raise ForeclickError(
            "A comparison needs at least two agents or strategies. "
            "Give `--agent` once for each, or `--strategy all`."
        )
    access = read_access(http_credentials, proxy, ignore_https_errors)
    spec = RunSpec(
        policy="",  # Each agent gets a copy with its own.
        seed=seed,
        concurrency=concurrency,
        mode=mode,
        screenshots=screenshots,
        policy_timeout=resolve_timeout(policy_timeout),
        cluster=cluster,
        consent=Consent(allow_writes, reset, accept_dialogs, access),
        model=model,
        base_url=base_url,
    )
    with shared_caps():
        for agent in agents.values():
            note_tasks(agent, tasks, split)
        runners, suite, live = _runners(spec, agents, strategies), load_suite(tasks), LiveSites()
        chosen = shard_of(await in_thread(suite.choose, split, only, limit, seed), shard, "tasks")
        for runner in runners.values():
            check_live_tasks(runner.spec, chosen)
        outcomes: dict[str, list[Outcome]] = {label: [] for label in runners}
        with StoreFolder(store, create=True) as target, keep_identity(*agents.values()):
            if any(map(spec.consent.shares_live_site, chosen)):
                live.recall(target, [names_of(each)[0] for each in runners.values()], may_write=False)
            for part in _in_phases(spec, chosen):
                for place, (label, runner) in enumerate(runners.items(), 1):
                    log.info("Agent %s of %s: %s", place, len(runners), label)
                    outcomes[label] += await run_tasks(runner, suite, part, target, live)
    return comparison(chosen, outcomes)


compare = sync_twin(compare_async)


def _runners(spec: RunSpec, agents: Mapping[str, AnyPolicy], strategies: Sequence[str]) -> dict[str, Runner]:
    """Open each agent once. All share their graders, and an object is stored under its label."""
    policies = {label: open_policy(agent, spec.model, spec.base_url) for label, agent in agents.items()}
    graders, runners = load_graders(list(policies.values()), spec.mode, spec.model, spec.base_url), {}
    for label, agent in agents.items():
        is_data = isinstance(agent, str | Path | Setup) or bool(isinstance(agent, Agent) and agent.name)
        own = replace(spec, policy=agent, alias=None if is_data else label)
        runner = with_state(Runner(own, policies[label], graders))
        for strategy in strategies:
            row = f"{label}, {strategy}" if len(agents) > 1 else strategy
            runners[row] = replace(runner, spec=replace(own, strategy=strategy))
        if not strategies:
            runners[label] = runner
    return runners


def _in_phases(spec: RunSpec, tasks: list[Task]) -> list[list[Task]]:
    """On a live site every agent answers the questions first, since the other tasks are likelier to write."""
    if not any(map(spec.consent.writes_to_live_site, tasks)):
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
