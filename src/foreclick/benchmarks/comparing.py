"""`compare`: several agents on the same tasks."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from foreclick.agents.agent import Agent
from foreclick.benchmarks.playing import Cast
from foreclick.benchmarks.policies import AnyPolicy, graders_beside, open_policy
from foreclick.benchmarks.running import Runner, check_live_tasks, check_sizes
from foreclick.benchmarks.setups import Setup
from foreclick.benchmarks.suites import open_suite
from foreclick.benchmarks.touring import Tour
from foreclick.cluster.spreading import shard_of
from foreclick.core.errors import ForeclickError
from foreclick.core.selecting import several
from foreclick.core.tasks import Task
from foreclick.core.user_code import resolve_timeout, timeout_flag
from foreclick.core.waiting import wait_for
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
    """`agents` are by label, and the rest is as for `run`, whose stored episodes count here too.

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
        contender = open_policy(agent, seed, model, base_url)
        # Two objects of one class can differ in ways that no name shows.
        is_data = isinstance(agent, str | Path | Setup) or (isinstance(agent, Agent) and agent.name)
        contenders[label] = replace(
            contender, name=(contender.name if is_data else label) + timeout_flag(seconds)
        )
        tours[contenders[label].cast] = Tour(cluster, agent, None, model, base_url) if cluster else None
    if strategies:
        contenders = {
            f"{label}, {strategy}" if len(agents) > 1 else strategy: contender.under(strategy)
            for label, contender in contenders.items()
            for strategy in strategies
        }
    graders = graders_beside(list(contenders.values()), mode, model, base_url)
    outcomes: dict[str, list[Outcome]] = {}
    with open_suite(tasks, Consent(allow_writes, reset, accept_dialogs)) as suite:
        chosen = shard_of(suite.choose(split, only, limit, seed), shard, "tasks")
        check_live_tasks(suite, chosen, strategies, cluster)
        with Store(store, create=True) as target:
            for label, contender in contenders.items():
                log.info("Agent %s of %s: %s", len(outcomes) + 1, len(contenders), label)
                cast = Cast(suite, contender, seed, graders, screenshots=screenshots, policy_timeout=seconds)
                runner = Runner(cast, target, tours[contender.cast])
                outcomes[label] = wait_for(runner.run(chosen, concurrency))
    return comparison(chosen, outcomes, graders.model_for(chosen))
