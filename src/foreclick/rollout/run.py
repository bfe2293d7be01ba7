"""`run`: a policy on many tasks at once. Each episode is stored as it ends, so a run can resume."""

from collections.abc import Sequence
from pathlib import Path

from foreclick.cluster.distribution import shard_of
from foreclick.core.access import GivenCredentials, GivenProxy, read_access
from foreclick.core.concurrency import in_thread, sync_twin
from foreclick.core.errors import ForeclickError
from foreclick.core.tasks import Task
from foreclick.core.user_code import resolve_timeout
from foreclick.graders.grade import Mode
from foreclick.llm.usage import shared_caps
from foreclick.revisions import BASELINE, check_strategy
from foreclick.rollout.identity import keep_identity, note_tasks
from foreclick.rollout.load import AnyPolicy
from foreclick.rollout.names import check_name_is_free, with_state
from foreclick.rollout.report import RunReport, summarise
from foreclick.rollout.runner import Runner
from foreclick.rollout.schedule import run_tasks
from foreclick.rollout.spec import RunSpec
from foreclick.safety.consent import Consent
from foreclick.store import StoreFolder
from foreclick.suites import load_suite, with_twins


async def run_async(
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
    http_credentials: GivenCredentials = None,
    proxy: GivenProxy = None,
    ignore_https_errors: bool = False,
    model: str | None = None,
    base_url: str | None = None,
) -> RunReport:
    """Run a policy on tasks, store and grade each episode, and report.

    An episode that the store has for this version of the task and of the agent is not run again, unless it
    is unscored.

    Args:
        tasks: "arena", "arena-revisions", "miniwob", a task file or a list of tasks.
        store: The store's folder, which is made if need be.
        policy: A policy, its class, a `Setup`, a trained policy's folder, or a name as for `--policy`.
        name: What the store calls the agent. A name stands for one policy.
        split: The split to take tasks from, such as "unseen-instances".
        only: Patterns for the tasks' ids, such as "shop.*".
        limit: The most tasks to play.
        seed: The seed for the tasks' order, and for what pages and policies draw by chance.
        concurrency: How many episodes run at once.
        mode: How WebArena's checks and unsettled conditions are graded.
        strategy: What a revision of the goal does to the agent.
        twins: Whether to add, for each additive task, one that says everything at the start.
        label_with: A policy that plays the task out after each candidate, in a fork, for `train_ranker`.
        screenshots: Whether to store one for each step, for the viewer.
        policy_timeout: The seconds for one call to your own policy, ranker or world model. By default 300.
        cluster: "local", or a Ray cluster's address.
        shard: The part of the tasks to play, such as "0/8".
        allow_writes: Whether a live site may be written to.
        reset: A shell command that restores a live site, which may then be written to.
        accept_dialogs: Whether a live site's questions are answered yes before the agent sees them.
        http_credentials, proxy, ignore_https_errors: For a staging site, as for `browse`.
        model: The language model of the agent or, if the agent has none, of the grader.
        base_url: That model's endpoint.

    Returns:
        The figures of these tasks, with the episodes that were stored earlier.
    """
    check_sizes(limit, concurrency)
    access = read_access(http_credentials, proxy, ignore_https_errors)
    spec = RunSpec(
        policy,
        name=name,
        seed=seed,
        concurrency=concurrency,
        mode=mode,
        strategy=strategy,
        label_with=label_with,
        screenshots=screenshots,
        policy_timeout=resolve_timeout(policy_timeout),
        cluster=cluster,
        consent=Consent(allow_writes, reset, accept_dialogs, access),
        model=model,
        base_url=base_url,
    )
    with shared_caps():
        note_tasks(policy, tasks, split)
        runner, suite = with_state(Runner.open(spec)), load_suite(tasks)
        chosen = await in_thread(suite.choose, split, only, limit, seed)  # It may build sites.
        chosen = shard_of(with_twins(chosen) if twins else chosen, shard, "tasks")
        check_live_tasks(spec, chosen)
        with StoreFolder(store, create=True) as target, keep_identity(policy):
            check_name_is_free(target, runner)
            return summarise(await run_tasks(runner, suite, chosen, target))


run = sync_twin(run_async)


def check_sizes(limit: int | None, concurrency: int) -> None:
    if concurrency < 1 or (limit is not None and limit < 1):
        raise ForeclickError("The limit and the concurrency must be at least 1.")


def check_live_tasks(spec: RunSpec, tasks: Sequence[Task]) -> None:
    """Refuse what would send a write twice, or reset a site under another episode."""
    if spec.cluster and any(map(spec.consent.resets, tasks)):
        raise ForeclickError("Workers cannot take turns at one site. Leave out --cluster or --reset.")
    for task in tasks:
        check_strategy(spec.strategy, task, spec.consent)
