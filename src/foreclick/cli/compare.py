"""`compare` and `blame`: how agents differ, and where an episode was lost."""

import shlex
from typing import TYPE_CHECKING, Annotated

from typer import Option, Typer
from typer.main import get_command

from foreclick.cli import options, run
from foreclick.cli.output import fail, print_json
from foreclick.core.errors import ForeclickError
from foreclick.core.text import legible

if TYPE_CHECKING:
    from foreclick.rollout.setup import Setup

_NOTHING_TO_COMPARE = "It was compared with nothing: the store has no success that shares its way."


def compare(
    tasks: options.Tasks,
    agents: Annotated[
        list[str],
        Option(
            "--agent",
            metavar="LABEL=FLAGS",
            help="An agent, in the flags of `run`: 'five=--policy P --best-of 5 --ranker R'. Repeatable.",
        ),
    ],
    strategies: Annotated[
        list[str] | None, Option("--strategy", help=f"{options.STRATEGY_HELP} Repeatable, or all.")
    ] = None,
    store: options.NewStore = options.DEFAULT_STORE,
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
    """Run several agents on the same tasks: paired differences, and cost. The same command resumes."""
    keywords = options.keywords(locals(), "agents")
    from foreclick.evaluation.compare import compare, print_comparison

    setups = dict(map(_labelled_setup, agents))
    if len(setups) < len(agents):
        raise ForeclickError("Two agents have one label. Give each its own, as in 'five=--best-of 5'.")
    result = compare(agents=setups, **keywords)
    (print_json if as_json else print_comparison)(result)
    if failed := [label for label, each in result.agents.items() if each.success is None]:
        fail(f"No episode of {', '.join(failed)} could be scored.")


def blame(
    store: options.StoreArgument = options.DEFAULT_STORE,
    finisher: Annotated[
        str, Option(help="The stronger policy that takes over in each fork, or none for no forks.")
    ] = "reference",
    policy: options.OnlyPolicy = None,
    only: options.Only = None,
    limit: Annotated[int | None, Option(min=1, help="The first so many failures.")] = None,
    concurrency: options.Concurrency = 4,
    model: options.ModelName = None,
    base_url: options.BaseUrl = None,
    as_json: options.AsJson = False,
) -> None:
    """Find the step at which each failed episode was lost. The same command resumes."""
    keywords = options.keywords(locals(), "finisher")
    from foreclick.evaluation.blame import blame

    report = blame(finisher=None if finisher == "none" else finisher, **keywords)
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
        if each.note or not (lost or parts):
            lines.append(each.note or _NOTHING_TO_COMPARE)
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
        if words and not words[0].startswith("-"):
            words.insert(0, "--policy")
        parsed = command.make_context("run", ["arena", *words])
    except Exception as error:  # Typer keeps its errors' classes private.
        problem = error.format_message() if hasattr(error, "format_message") else error
        raise ForeclickError(f"--agent {given!r}: {problem}") from None
    plain = command.make_context("run", ["arena"]).params
    changed = {name: value for name, value in parsed.params.items() if value != plain[name]}
    if shared := sorted(changed.keys() - Setup.__dataclass_fields__.keys()):
        flag = shared[0].replace("_", "-")
        raise ForeclickError(f"--agent {given!r}: --{flag} is not an agent's own flag.")
    return label.strip() or flags, Setup(**changed)
