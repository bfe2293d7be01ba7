"""`compare`: several agents on the same tasks."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from foreclick.agents.agent import Agent
from foreclick.benchmarks.agent_state import keep_identity, note_tasks
from foreclick.benchmarks.playing import Cast
from foreclick.benchmarks.policies import AnyPolicy, load_graders, open_policy
from foreclick.benchmarks.resuming import with_state
from foreclick.benchmarks.runner import Runner
from foreclick.benchmarks.running import check_live_tasks, check_sizes
from foreclick.benchmarks.setups import Setup
from foreclick.benchmarks.site_faults import is_graded_by_answer
from foreclick.benchmarks.suites import Suite, open_suite
from foreclick.benchmarks.touring import Tour
from foreclick.cluster.spreading import shard_of
from foreclick.core.errors import ForeclickError
from foreclick.core.selecting import several
from foreclick.core.tasks import Task
from foreclick.core.user_code import resolve_timeout, timeout_flag
from foreclick.core.waiting import run_sync
from foreclick.episodes.strategies import STRATEGIES
from foreclick.graders.grading import Mode
from foreclick.metrics.comparison import Comparison, comparison
from foreclick.metrics.outcomes import Outcome
from foreclick.models.usage import shared_caps
from foreclick.safety.consent import Consent
from foreclick.store import Store

log = logging.getLogger(__name__)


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
        with Store(store, create=True) as target, keep_identity(*agents.values()):
            if any(map(suite.shares_live_site, chosen)):
                suite.live.recall(target, [each.name for each in contenders.values()], may_write=False)
            for part in _in_phases(suite, chosen):
                for number, (label, contender) in enumerate(contenders.items(), 1):
                    log.info("Agent %s of %s: %s", number, len(contenders), label)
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
