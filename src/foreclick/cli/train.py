"""`train` and `improve`: train a model on a store, or an agent in cycles."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option, Typer

from foreclick.cli.access import AccessFlags, with_access_flags
from foreclick.cli.options import (
    DEFAULT_STORE,
    AcceptDialogs,
    AllowWrites,
    AsJson,
    BaseUrl,
    Concurrency,
    HeldOutSite,
    ModelName,
    Only,
    Overrides,
    Preferences,
    PreferenceSeed,
    Reset,
    SplitBy,
    StoreArgument,
)
from foreclick.cli.output import print_json

app = Typer(help="Train a model on a store.", no_args_is_help=True)


@app.command()
def world(
    store: StoreArgument = DEFAULT_STORE,
    *,
    out: Annotated[Path, Option(help="The model's folder. It does not need the store afterwards.")],
    method: Annotated[
        Literal["memory", "grpo", "sft"],
        Option(help="grpo is the paper's model, sft its full-tree baseline."),
    ] = "memory",
    split: Annotated[SplitBy, Option(help="What to hold out. `all` learns from everything.")] = "state",
    site: HeldOutSite = None,
    seed: Annotated[int, Option(min=0, max=2**32 - 1, help="Seeds the split and the memory model.")] = 0,
    recipe: Annotated[
        str | None, Option(help="For grpo and sft: two-cores (default), paper or a TOML file.")
    ] = None,
    overrides: Overrides = None,
    model: ModelName = None,
    base_url: BaseUrl = None,
    as_json: AsJson = False,
) -> None:
    """Train a world model. The same command resumes a run that stopped."""
    from foreclick.core.types import Split
    from foreclick.world_models.train import train_world

    report = train_world(
        store,
        out,
        method=method,
        split=Split(split, seed, site),
        recipe=recipe,
        overrides=overrides or (),
        model=model,
        base_url=base_url,
    )
    if as_json:
        print_json(report)
        return
    print(f"Trained {out} ({method}) on {report.transitions:,} transitions from {report.states:,} states.")
    if report.held_out_transitions:
        print(f"{report.held_out_transitions:,} transitions are held out by {split}, for `bench match`.")


@app.command()
def ranker(
    store: Preferences = str(DEFAULT_STORE),
    *,
    out: Annotated[Path, Option(help="The ranker's folder.")],
    world_model: Annotated[
        str | None, Option(help="Learn to read this model's predicted states: a folder or a name.")
    ] = None,
    policy: Annotated[
        Path | None, Option(help="Learn to choose among the proposals of this folder from `train policy`.")
    ] = None,
    method: Annotated[
        Literal["small", "sft"], Option(help="small trains on a CPU; sft is the paper's language model.")
    ] = "small",
    objective: Annotated[
        Literal["listwise", "pairwise"] | None, Option(help="For small. Default: the better on validation.")
    ] = None,
    split: Annotated[Literal["goal", "all"], Option(help="`all` keeps no goals for `bench rank`.")] = "goal",
    seed: PreferenceSeed = 0,
    recipe: Annotated[str | None, Option(help="For sft: two-cores (default), paper or a TOML file.")] = None,
    overrides: Overrides = None,
    model: ModelName = None,
    base_url: BaseUrl = None,
    as_json: AsJson = False,
) -> None:
    """Train a ranker, which picks among candidate actions."""
    from foreclick.rankers.train import train_ranker

    report = train_ranker(
        store,
        out,
        world_model=world_model,
        policy=policy,
        method=method,
        objective=objective,
        split=split,
        seed=seed,
        recipe=recipe,
        overrides=overrides or (),
        model=model,
        base_url=base_url,
    )
    if as_json:
        print_json(report)
        return
    print(f"Trained {out} ({method}) on {report.preferences:,} preferences.")
    if unverified := report.preferences - report.verified:
        print(f"{unverified:,} of them are unverified: nothing shows that their rejected actions would fail.")
    for head, tuning in report.tuning.items():
        found = (
            "not tuned" if tuning.validation is None else f"{tuning.validation:.1%} best-of-N on validation"
        )
        print(
            f"{head.replace('_', ' ').capitalize()}: {tuning.objective}, penalty {tuning.penalty:g}, {found}."
        )
    if report.test_preferences:
        print(f"{report.test_preferences:,} preferences are held out by goal, for `bench rank`.")


@app.command()
def policy(
    store: StoreArgument = DEFAULT_STORE,
    *,
    out: Annotated[Path, Option(help="The policy's folder. It does not need the store afterwards.")],
    per_template: Annotated[
        int | None, Option(min=1, help="Learn from at most this many tasks of each template.")
    ] = None,
    seed: Annotated[int, Option(min=0, help="For the sample, and the order of training.")] = 0,
    as_json: AsJson = False,
) -> None:
    """Train a small policy that needs no language model, by imitating the store's successes."""
    from foreclick.agents.train import train_policy

    report = train_policy(store, out, per_template=per_template, seed=seed)
    if as_json:
        print_json(report)
        return
    print(f"Trained {out} on {report.steps:,} steps of {report.demonstrations:,} demonstrations.")
    if report.out_of_reach:
        print(f"It has no way to write the actions of {report.out_of_reach:,} of those steps.")


@with_access_flags
def improve(
    tasks: Annotated[str, Argument(metavar="TASKS", help="arena, a mirror's folder or a task file.")],
    out: Annotated[Path, Option(metavar="DIR", help="The folder for agents, episodes and figures.")],
    cycles: Annotated[int, Option(min=0, help="Rounds of exploring and training, after imitation.")] = 3,
    teacher: Annotated[
        str | None,
        Option(help="A policy, or a store. By default the reference, a mirror's own runs, or multimodal."),
    ] = None,
    only: Only = None,
    imitate: Annotated[
        list[str] | None, Option(metavar="PATTERN", help="Imitate only on these task ids. Repeatable.")
    ] = None,
    explore: Annotated[
        list[str] | None, Option(metavar="PATTERN", help="Explore only these task ids. Repeatable.")
    ] = None,
    limit: Annotated[int | None, Option(min=1, help="At most this many tasks at each stage.")] = None,
    recipe: Annotated[
        str, Option(help="small, two-cores, two-cores-vision, openwebvoyager, webanything or a TOML file.")
    ] = "small",
    overrides: Overrides = None,
    control: Annotated[bool, Option("--control", help="Also train as much without feedback.")] = False,
    search_page: Annotated[str | None, Option(metavar="URL", help="Where `restart()` goes.")] = None,
    concurrency: Concurrency = 4,
    allow_writes: AllowWrites = False,
    reset: Reset = None,
    accept_dialogs: AcceptDialogs = False,
    *,
    access: AccessFlags,
    model: ModelName = None,
    base_url: BaseUrl = None,
    as_json: AsJson = False,
) -> None:
    """Imitate a teacher, then explore, judge and train in cycles. The same command resumes."""
    from foreclick.improvement.improve import improve
    from foreclick.improvement.report import print_cycles

    report = improve(
        tasks,
        out,
        cycles=cycles,
        teacher=teacher,
        only=only or (),
        imitate=imitate or (),
        explore=explore or (),
        limit=limit,
        recipe=recipe,
        overrides=overrides or (),
        control=control,
        search_page=search_page,
        concurrency=concurrency,
        allow_writes=allow_writes,
        reset=reset,
        accept_dialogs=accept_dialogs,
        model=model,
        base_url=base_url,
        **access,
    )
    (print_json if as_json else print_cycles)(report)
