"""`merge` and `verify`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from foreclick.cli.mirroring import print_findings
from foreclick.cli.options import DEFAULT_STORE, AsJson, NewStore
from foreclick.cli.output import print_json
from foreclick.core.errors import ForeclickError
from foreclick.core.text import legible


def merge(
    sources: Annotated[list[Path], Argument(metavar="STORE...", help="They are left as they are.")],
    store: NewStore = DEFAULT_STORE,
    as_json: AsJson = False,
) -> None:
    """Add stores, such as those of shards, to one. Doing it twice adds nothing."""
    from foreclick.store.merging import merge

    report = merge(sources, store)
    if as_json:
        print_json(report)
    else:
        print(f"Trajectories added to {report.store}: {report.added:,}. There already: {report.repeated:,}.")


def verify(
    folder: Annotated[Path, Argument(metavar="[FOLDER]", help="A store or a mirror.")] = DEFAULT_STORE,
    rebuild: Annotated[
        bool, Option("--rebuild", help="First make a mirror from its evidence again. Edits are lost.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Check every record of a store, or a mirror against its evidence. The status is 1 if a check fails."""
    from foreclick.store.schema import is_store

    if is_store(folder) and not rebuild:
        raise Exit(_verify_store(folder, as_json))
    from foreclick.mirror.mirroring import verify_mirror
    from foreclick.sites.mirrors.folder import is_mirror

    if not (rebuild or is_mirror(folder)):
        raise ForeclickError(f"{folder} is not a mirror or a store. Check the path.")
    (print_json if as_json else print_findings)(findings := verify_mirror(folder, rebuild=rebuild))
    raise Exit(bool(findings.failed))


def _verify_store(folder: Path, as_json: bool) -> bool:
    """Whether it is damaged."""
    from foreclick.store.verifying import verify_store

    report = verify_store(folder)
    if as_json:
        print_json(report)
        return bool(report.problems)
    print(f"Trajectories: {report.trajectories:,}. Steps: {report.steps:,}. Episodes: {report.episodes:,}.")
    for problem in report.problems:
        print(f"  {legible(problem)}")
    print(f"{folder} is damaged. Restore it from a copy." if report.problems else "Every record is whole.")
    return bool(report.problems)
