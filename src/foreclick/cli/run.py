"""`run`, `score`, `replay` and `draft`: run tasks, go over their episodes again, and draft revisions."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Exit, Option

from foreclick.cli import options
from foreclick.cli.output import fail, print_json
from foreclick.core.errors import ForeclickError
from foreclick.core.text import legible

if TYPE_CHECKING:
    from foreclick.rollout.report import RunReport

_SETUP_FLAGS = ("policy", "best_of", "ranker", "world_model", "lookahead", "vision", "max_chars")


def run(
    tasks: options.Tasks,
    policy: Annotated[
        str,
        Option(help="llm, multimodal, a trained folder, reference, stale, idle, random or module:object."),
    ] = "llm",
    best_of: Annotated[int, Option(min=1, help="Propose this many actions, and rank them.")] = 1,
    ranker: Annotated[
        str | None, Option(help="A trained ranker's folder, llm or llm-pairwise. For the policy llm: llm.")
    ] = None,
    world_model: Annotated[
        str | None, Option(help="Predict each action for the ranker: a trained model's folder, or a name.")
    ] = None,
    lookahead: Annotated[
        int, Option(min=0, metavar="DEPTH", help="Try each action in a fork, in place of a world model.")
    ] = 0,
    vision: Annotated[bool, Option("--vision", help="Show the language model a screenshot too.")] = False,
    max_chars: Annotated[int, Option(help="Of page and past, in the policy's prompt.")] = 48_000,
    label_with: Annotated[
        str | None,
        Option(metavar="POLICY", help="Play the task out after each action, for `train ranker`. Slow."),
    ] = None,
    strategy: Annotated[str, Option(help=options.STRATEGY_HELP)] = "baseline",
    twins: Annotated[
        bool, Option("--twins", help="Also run each additive task with all of it said at once.")
    ] = False,
    store: options.NewStore = options.DEFAULT_STORE,
    name: Annotated[
        str | None, Option(help="What the store calls this policy. A new name runs afresh.")
    ] = None,
    split: options.TaskSplit = None,
    only: options.Only = None,
    limit: options.Limit = None,
    seed: options.Seed = 0,
    concurrency: options.Concurrency = 4,
    screenshots: options.Screenshots = False,
    policy_timeout: options.PolicyTimeout = None,
    cluster: options.Cluster = None,
    shard: options.Shard = None,
    allow_writes: options.AllowWrites = False,
    reset: options.Reset = None,
    accept_dialogs: options.AcceptDialogs = False,
    mode: options.Mode = "strict",
    model: options.ModelName = None,
    base_url: options.BaseUrl = None,
    as_json: options.AsJson = False,
) -> None:
    """Run a policy on tasks, and grade each episode. The same command resumes."""
    keywords = options.keywords(locals(), *_SETUP_FLAGS)
    from foreclick.rollout.run import run
    from foreclick.rollout.setup import Setup

    if label_with and best_of == 1:
        raise ForeclickError("With one candidate there is nothing to label. Add `--best-of 5`.")
    setup = Setup(policy, best_of, ranker, world_model, lookahead, vision, max_chars)
    _show(run(policy=setup, **keywords), as_json)


def score(
    store: options.StoreArgument = options.DEFAULT_STORE,
    tasks: Annotated[str | None, Option(help="Grade by these tasks' checks, not the stored ones.")] = None,
    policy: options.OnlyPolicy = None,
    mode: options.Mode = "strict",
    model: options.ModelName = None,
    base_url: options.BaseUrl = None,
    as_json: options.AsJson = False,
) -> None:
    """Grade a store's episodes again, with no browser and no site, and store the new grades."""
    from foreclick.rollout.score import score

    _show(score(store, tasks=tasks, policy=policy, mode=mode, model=model, base_url=base_url), as_json)


def replay(
    store: options.StoreArgument = options.DEFAULT_STORE,
    policy: options.OnlyPolicy = None,
    only: options.Only = None,
    limit: Annotated[int | None, Option(min=1, help="The first so many.")] = None,
    allow_writes: options.AllowWrites = False,
    reset: options.Reset = None,
    as_json: options.AsJson = False,
) -> None:
    """Take stored episodes' actions again, with no model."""
    keywords = options.keywords(locals())
    from foreclick.rollout.replay import replay

    report = replay(**keywords)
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
    model: options.ModelName = None,
    base_url: options.BaseUrl = None,
    as_json: options.AsJson = False,
) -> None:
    """Have a language model draft revisions for your tasks. The same command resumes."""
    from foreclick.taskgen.revisions import draft_revisions

    report = draft_revisions(tasks, out, type=kind, model=model, base_url=base_url)
    if as_json:
        print_json(report)
    else:
        print(f"Drafts in {out}: {report.drafted:,}. A model wrote them, so read them before you use them.")
    if report.failed:
        fail(f"{len(report.failed):,} tasks have no draft. With another --model, it tries only those.")


def _show(report: "RunReport", as_json: bool) -> None:
    from foreclick.rollout.tables import print_run

    (print_json if as_json else print_run)(report)
    if report.unscored == report.tasks:
        changed = "The tasks have other goals or starts than their episodes had. Run them again."
        fail(f"No episode could be scored. {next(iter(report.unscored_reasons), changed)}")
