"""`improve`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from foreclick.cli.options import (
    AcceptDialogs,
    AllowWrites,
    AsJson,
    BaseUrl,
    Concurrency,
    ModelName,
    Only,
    Overrides,
    Reset,
)
from foreclick.cli.output import print_json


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
    )
    (print_json if as_json else print_cycles)(report)
