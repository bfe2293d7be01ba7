"""`run`: a policy on many tasks at once. Each episode is stored as it ends, so a run can resume."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from foreclick.cluster.distribution import shard_of
from foreclick.core.concurrency import run_sync
from foreclick.core.errors import ForeclickError
from foreclick.core.tasks import Task
from foreclick.core.user_code import resolve_timeout, timeout_flag
from foreclick.graders.grade import Mode
from foreclick.llm.usage import shared_caps
from foreclick.revisions import BASELINE, strategy_named
from foreclick.rollout.distributed import Tour
from foreclick.rollout.identity import keep_identity, note_tasks
from foreclick.rollout.names import check_name_is_free, with_state
from foreclick.rollout.playing import Cast
from foreclick.rollout.policies import AnyPolicy, load_graders, open_policy
from foreclick.rollout.report import RunReport, summary
from foreclick.rollout.schedule import Runner
from foreclick.safety.consent import Consent
from foreclick.store import StoreFolder
from foreclick.suites import Suite, open_suite, with_twins


@shared_caps()
def run(
    tasks: str | Path | Sequence[Task],
    store: str | Path,
    *,
    policy: AnyPolicy,
    name: str | None = None,
    split: str | None = None,
    only: Sequence[str] = (),
    limit: int | None = None,
    seed: int = 0,
    concurrency: int = 4,
    mode: Mode = "strict",
    strategy: str = BASELINE,
    twins: bool = False,
    label_with: AnyPolicy | None = None,
    screenshots: bool = False,
    policy_timeout: float | None = None,
    cluster: str | None = None,
    shard: str | None = None,
    allow_writes: bool = False,
    reset: str | None = None,
    accept_dialogs: bool = False,
    model: str | None = None,
    base_url: str | None = None,
) -> RunReport:
    """Run a policy on tasks, store and grade each episode, and report.

    `tasks` is a suite's name, a file or a list. `only` has patterns for ids, such as "shop.*".

    An episode that the store has for this version of the task and of the agent is not run again, unless it
    is unscored. `name` is what the store calls the agent, and stands for one policy.
    `strategy` is what a revision does to the agent. `twins` adds a static one for each additive task.
    `label_with` is a policy that plays the task out after each candidate, in a fork, for `train_ranker`.
    `screenshots` stores one for each step, for the viewer.
    `policy_timeout` is the seconds for one call to your own policy, ranker or world model: by default 300.
    `cluster` is "local" or a Ray cluster's address. `shard`, such as "0/8", runs that part of the tasks.
    A live site gets no write without `allow_writes`, or `reset`, a shell command that restores its data.
    `accept_dialogs` answers its questions yes before the agent sees them.
    """
    check_sizes(limit, concurrency)
    note_tasks(policy, tasks, split)
    contender = with_state(open_policy(policy, seed, model, base_url), policy, is_named=bool(name))
    finisher = open_policy(label_with, seed, model, base_url) if label_with else None
    labelled = f" --label-with {finisher.name}" if finisher else ""
    seconds = resolve_timeout(policy_timeout)
    default = contender.name + labelled + timeout_flag(seconds)
    contender = replace(contender, name=name or default).under(strategy)
    graders = load_graders([contender], mode, model, base_url)
    with open_suite(tasks, Consent(allow_writes, reset, accept_dialogs)) as suite:
        chosen = suite.choose(split, only, limit, seed)
        chosen = with_twins(chosen) if twins else chosen
        chosen = shard_of(chosen, shard, "tasks")
        check_live_tasks(suite, chosen, [strategy], cluster)
        with StoreFolder(store, create=True) as target, keep_identity(policy):
            check_name_is_free(target, contender)
            tour = Tour(cluster, policy, label_with, model, base_url) if cluster else None
            runner = Runner(
                Cast(suite, contender, seed, graders, finisher, screenshots, seconds), target, tour
            )
            return summary(run_sync(runner.run(chosen, concurrency)))


def check_sizes(limit: int | None, concurrency: int) -> None:
    if concurrency < 1 or (limit is not None and limit < 1):
        raise ForeclickError("The limit and the concurrency must be at least 1.")


def check_live_tasks(
    suite: Suite, tasks: Sequence[Task], strategies: Sequence[str], cluster: str | None
) -> None:
    """Refuse what would send a write twice, or reset a site under another episode."""
    if cluster and suite.consent.reset and any(task.is_on_the_web for task in tasks):
        raise ForeclickError("Workers cannot take turns at one site. Leave out --cluster or --reset.")
    revised = next((task for task in tasks if task.revisions and suite.writes_to_live_site(task)), None)
    for name in strategies:
        if revised and (strategy_named(name).resets or strategy_named(name).rewinds):
            raise ForeclickError(
                f"The strategy {name} goes back, and the live site of {revised.id} would keep the writes and "
                "get them again. Give --reset with a command that restores it, or choose another strategy."
            )
