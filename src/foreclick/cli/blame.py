"""`blame` and `draft`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Exit, Option

from foreclick.cli.options import (
    DEFAULT_STORE,
    AsJson,
    BaseUrl,
    Concurrency,
    ModelName,
    Only,
    OnlyPolicy,
    StoreArgument,
)
from foreclick.cli.output import print_json, say
from foreclick.core.text import legible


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
