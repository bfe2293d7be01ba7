"""`run`, `score`, `replay` and `draft`: run tasks, go over their episodes again, and draft revisions."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Exit, Option

from foreclick.cli.access import AccessFlags, with_access_flags
from foreclick.cli.options import (
    DEFAULT_STORE,
    STRATEGY_HELP,
    AcceptDialogs,
    AllowWrites,
    AsJson,
    BaseUrl,
    Cluster,
    Concurrency,
    Limit,
    Mode,
    ModelName,
    NewStore,
    Only,
    OnlyPolicy,
    PolicyTimeout,
    Reset,
    Screenshots,
    Seed,
    Shard,
    StoreArgument,
    Tasks,
    TaskSplit,
)
from foreclick.cli.output import print_json, say
from foreclick.core.errors import ForeclickError
from foreclick.core.text import legible

if TYPE_CHECKING:
    from foreclick.rollout.report import RunReport


@with_access_flags
def run(
    tasks: Tasks,
    policy: Annotated[
        str,
        Option(help="llm, multimodal, a folder, reference, stale, guess, idle, random or module:object."),
    ] = "llm",
    best_of: Annotated[int, Option(min=1, help="Propose this many actions, and rank them.")] = 1,
    ranker: Annotated[
        str | None,
        Option(help="A trained ranker's folder, words, llm or llm-pairwise. For the policy llm: llm."),
    ] = None,
    world_model: Annotated[
        str | None, Option(help="Predict each action for the ranker: a trained model's folder, or a name.")
    ] = None,
    lookahead: Annotated[
        int, Option(min=0, metavar="DEPTH", help="Try each action in a fork, in place of a world model.")
    ] = 0,
    search: Annotated[
        int, Option(min=0, metavar="STEPS", help="Search a tree in forks, for this many steps an episode.")
    ] = 0,
    vision: Annotated[bool, Option("--vision", help="Show the language model a screenshot too.")] = False,
    max_chars: Annotated[int, Option(help="Of page and past, in the policy's prompt.")] = 48_000,
    label_with: Annotated[
        str | None,
        Option(metavar="POLICY", help="Play the task out after each action, for `train ranker`. Slow."),
    ] = None,
    strategy: Annotated[str, Option(help=STRATEGY_HELP)] = "baseline",
    twins: Annotated[
        bool, Option("--twins", help="Also run each additive task with all of it said at once.")
    ] = False,
    store: NewStore = DEFAULT_STORE,
    name: Annotated[
        str | None, Option(help="What the store calls this policy. A new name runs afresh.")
    ] = None,
    split: TaskSplit = None,
    only: Only = None,
    limit: Limit = None,
    seed: Seed = 0,
    concurrency: Concurrency = 4,
    screenshots: Screenshots = False,
    policy_timeout: PolicyTimeout = None,
    cluster: Cluster = None,
    shard: Shard = None,
    allow_writes: AllowWrites = False,
    reset: Reset = None,
    accept_dialogs: AcceptDialogs = False,
    mode: Mode = "strict",
    *,
    access: AccessFlags,
    model: ModelName = None,
    base_url: BaseUrl = None,
    as_json: AsJson = False,
) -> None:
    """Run a policy on tasks, and grade each episode. The same command resumes."""
    from foreclick.rollout.run import run
    from foreclick.rollout.setup import Setup

    if label_with and best_of == 1 and not search:
        raise ForeclickError("With one candidate there is nothing to label. Add `--best-of 5`.")
    report = run(
        tasks,
        store,
        policy=Setup(policy, best_of, ranker, world_model, lookahead, vision, max_chars, search=search),
        strategy=strategy,
        twins=twins,
        label_with=label_with,
        name=name,
        split=split,
        only=only or (),
        limit=limit,
        seed=seed,
        concurrency=concurrency,
        screenshots=screenshots,
        policy_timeout=policy_timeout,
        cluster=cluster,
        shard=shard,
        allow_writes=allow_writes,
        reset=reset,
        accept_dialogs=accept_dialogs,
        mode=mode,
        model=model,
        base_url=base_url,
        **access,
    )
    _show(report, as_json)


def score(
    store: StoreArgument = DEFAULT_STORE,
    tasks: Annotated[str | None, Option(help="Grade by these tasks' checks, not the stored ones.")] = None,
    policy: OnlyPolicy = None,
    mode: Mode = "strict",
    model: ModelName = None,
    base_url: BaseUrl = None,
    as_json: AsJson = False,
) -> None:
    """Grade a store's episodes again, with no browser and no site, and store the new grades."""
    from foreclick.rollout.score import score

    _show(score(store, tasks=tasks, policy=policy, mode=mode, model=model, base_url=base_url), as_json)


@with_access_flags
def replay(
    store: StoreArgument = DEFAULT_STORE,
    policy: OnlyPolicy = None,
    only: Only = None,
    limit: Annotated[int | None, Option(min=1, help="The first so many.")] = None,
    allow_writes: AllowWrites = False,
    reset: Reset = None,
    *,
    access: AccessFlags,
    as_json: AsJson = False,
) -> None:
    """Take stored episodes' actions again, with no model."""
    from foreclick.rollout.replay import replay

    report = replay(
        store, policy=policy, only=only or (), limit=limit, allow_writes=allow_writes, reset=reset, **access
    )
    if as_json:
        print_json(report)
    for each in () if as_json else report.episodes:
        end = each.problem or ("the same end" if each.same_end else "another end")
        way = "" if each.differs_at is None else f" (the page first differed at step {each.differs_at})"
        print(legible(f"{each.task} by {each.policy}, {each.steps} steps: {end}{way}"))
    if not all(each.same_end for each in report.episodes):
        raise Exit(1)


def draft(
    tasks: Annotated[Path, Argument(metavar="TASKS", help="A task file.")],
    out: Annotated[Path, Option(help="A .jsonl file for the tasks with their revisions.")],
    kind: Annotated[
        Literal["additive", "override", "conditional_override"] | None,
        Option("--type", help="Default: each in turn."),
    ] = None,
    model: ModelName = None,
    base_url: BaseUrl = None,
    as_json: AsJson = False,
) -> None:
    """Have a language model draft revisions for your tasks. The same command resumes."""
    from foreclick.taskgen.revisions import draft_revisions

    report = draft_revisions(tasks, out, type=kind, model=model, base_url=base_url)
    if as_json:
        print_json(report)
    else:
        print(f"Drafts in {out}: {report.drafted:,}. A model wrote them, so read them before you use them.")
    if report.failed:
        say(f"error: {len(report.failed):,} tasks have no draft. With another --model, it tries only those.")
        raise Exit(1)


def _show(report: "RunReport", as_json: bool) -> None:
    from foreclick.rollout.tables import print_run

    (print_json if as_json else print_run)(report)
    if report.unscored == report.tasks:
        changed = "The tasks have other goals or starts than their episodes had. Run them again."
        say(f"error: No episode could be scored. {next(iter(report.unscored_reasons), changed)}")
        raise Exit(1)
