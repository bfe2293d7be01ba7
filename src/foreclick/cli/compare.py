"""`compare` and `blame`: how agents differ, and where an episode was lost."""

import shlex
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option, Typer
from typer.main import get_command

from foreclick.cli import run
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
    from foreclick.rollout.setup import Setup


@with_access_flags
def compare(
    tasks: Tasks,
    agents: Annotated[
        list[str],
        Option(
            "--agent",
            metavar="LABEL=FLAGS",
            help="An agent, in the flags of `run`: 'five=--policy P --best-of 5 --ranker R'. Repeatable.",
        ),
    ],
    strategies: Annotated[
        list[str] | None, Option("--strategy", help=f"{STRATEGY_HELP} Repeatable, or all.")
    ] = None,
    store: NewStore = DEFAULT_STORE,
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
    """Run several agents on the same tasks: paired differences, and cost. The same command resumes."""
    from foreclick.evaluation.compare import compare, print_comparison

    setups = dict(map(_labelled_setup, agents))
    if len(setups) < len(agents):
        raise ForeclickError("Two agents have one label. Give each its own, as in 'five=--best-of 5'.")
    result = compare(
        tasks,
        store,
        setups,
        split=split,
        only=only or (),
        limit=limit,
        seed=seed,
        concurrency=concurrency,
        strategies=strategies or (),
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
    (print_json if as_json else print_comparison)(result)
    if failed := [label for label, each in result.agents.items() if each.success is None]:
        say(f"error: No episode of {', '.join(failed)} could be scored.")
        raise Exit(1)


def blame(
    store: StoreArgument = DEFAULT_STORE,
    finisher: Annotated[
        str, Option(help="The stronger policy that takes over in each fork, or none for no forks.")
    ] = "reference",
    policy: OnlyPolicy = None,
    only: Only = None,
    limit: Annotated[int | None, Option(min=1, help="The first so many failures.")] = None,
    concurrency: Concurrency = 4,
    model: ModelName = None,
    base_url: BaseUrl = None,
    as_json: AsJson = False,
) -> None:
    """Find the step at which each failed episode was lost. The same command resumes."""
    from foreclick.evaluation.blame import blame

    report = blame(
        store,
        finisher=None if finisher == "none" else finisher,
        policy=policy,
        only=only or (),
        limit=limit,
        concurrency=concurrency,
        model=model,
        base_url=base_url,
    )
    if as_json:
        print_json(report)
        return
    for each in report.episodes:
        lines = [f"{each.task} by {each.policy}" if each.policy else each.task]
        if lost := each.decisive:
            lines += [
                f"Lost at step {lost.step + 1}: {lost.action}",
                f"A way to success began with: {lost.instead}",
            ]
        if parts := each.parts:
            lines += [
                f"Parts from a success at step {parts.step + 1}: {parts.action}",
                f"That one: {parts.instead}",
            ]
        lines += (
            [each.note]
            if each.note
            else ["It was compared with nothing: the store has no success that shares its way."]
            * (len(lines) == 1)
        )
        print(*map(legible, lines), sep="\n  ")
    if not report.episodes:
        print("None of these episodes failed.")


def _labelled_setup(given: str) -> tuple[str, "Setup"]:
    """The flags are read by `run`'s own parser. A first word that is no flag is the policy."""
    from foreclick.rollout.setup import Setup

    label, equals, flags = given.partition("=")
    if not equals or label.lstrip().startswith("-") or " -" in label:
        label = flags = given
    parser = Typer(add_completion=False)
    parser.command(add_help_option=False)(run.run)
    command = get_command(parser)
    try:
        words = shlex.split(flags)
        words[:0] = ["--policy"] * bool(words and not words[0].startswith("-"))
        parsed = command.make_context("run", ["arena", *words])
    except Exception as error:  # Typer keeps its errors' classes private.
        problem = error.format_message() if hasattr(error, "format_message") else error
        raise ForeclickError(f"--agent {given!r}: {problem}") from None
    plain = command.make_context("run", ["arena"]).params
    changed = {name: value for name, value in parsed.params.items() if value != plain[name]}
    if shared := sorted(changed.keys() - Setup.__dataclass_fields__.keys()):
        raise ForeclickError(
            f"--agent {given!r}: --{shared[0].replace('_', '-')} is not an agent's own flag."
        )
    return label.strip() or flags, Setup(**changed)
