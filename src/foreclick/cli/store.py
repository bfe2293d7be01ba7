"""`import`, `export`, `merge` and `verify`: move data into and out of a store, and check it."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from typer import Argument, Exit, Option, Typer

from foreclick.cli.mirror import print_findings
from foreclick.cli.options import DEFAULT_STORE, AsJson, NewStore, StoreArgument
from foreclick.cli.output import print_json
from foreclick.core.errors import ForeclickError
from foreclick.core.text import legible

if TYPE_CHECKING:
    from foreclick.datasets.importers import ImportReport
    from foreclick.safety.personal_data import MaskedKind

import_app = Typer(help="Add trajectories to a store. Importing twice adds nothing.", no_args_is_help=True)

Mask = Annotated[
    bool,
    Option("--mask/--raw", help="Mask e-mail addresses, phone numbers and tokens, or write them as stored."),
]
Source = Annotated[str, Argument(metavar="SOURCE", help="A file, a folder or a Hugging Face data set id.")]


@import_app.command("go-browse")
def go_browse(source: Source, store: NewStore = DEFAULT_STORE, as_json: AsJson = False) -> None:
    """Go-Browse in any of its three shapes, as Parquet or JSON Lines."""
    from foreclick.datasets.importers import import_go_browse

    _print_import(import_go_browse(source, store), store, as_json)


@import_app.command()
def jsonl(source: Source, store: NewStore = DEFAULT_STORE, as_json: AsJson = False) -> None:
    """Your own agent's: {"goal": ..., "steps": [{"axtree": ..., "action": ...}, ...]} on each line."""
    from foreclick.datasets.importers import import_jsonl

    _print_import(import_jsonl(source, store), store, as_json)


@import_app.command("agentlab", help="The same as `browsergym`.")
@import_app.command()
def browsergym(
    folder: Annotated[Path, Argument(metavar="FOLDER", help="An episode's folder, or one that holds many.")],
    store: NewStore = DEFAULT_STORE,
    allow_pickles: Annotated[
        bool, Option("--allow-pickles", help="Read the steps, which are pickles. Nothing in them is run.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Runs of BrowserGym or AgentLab: folders with step_<n>.pkl.gz."""
    from foreclick.datasets.importers import import_browsergym

    _print_import(import_browsergym(folder, store, allow_pickles=allow_pickles), store, as_json)


def export(
    store: StoreArgument = DEFAULT_STORE,
    *,
    out: Annotated[Path, Option(help="The folder to write, which `datasets.load_dataset` opens.")],
    mask: Mask = True,
    format: Annotated[
        Literal["parquet", "chat", "openwebvoyager"], Option(help="The last two are for training an agent.")
    ] = "parquet",
    successes: Annotated[
        bool, Option("--successes", help="For those two: only episodes that passed.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Write a store as Parquet, or its episodes as conversations, with private data masked."""
    from foreclick.agents.train.conversations import export_conversations
    from foreclick.datasets.export import export_parquet

    if successes and format == "parquet":
        raise ForeclickError("--successes is for the formats chat and openwebvoyager. Leave it out.")
    if format != "parquet":
        made = export_conversations(store, out, format=format, successes=successes, mask=mask)
        if as_json:
            print_json(made)
            return
        print(f"Wrote {made.trajectories:,} episodes, {made.rows:,} rows, {made.images:,} images to {out}.")
        _print_findings(made.findings, mask)
        print_withheld(made.withheld_images)
        return
    report = export_parquet(store, out, mask=mask)
    if as_json:
        print_json(report)
        return
    print(f"Wrote {report.trajectories:,} trajectories, {report.steps:,} steps to {report.file}.")
    _print_findings(report.findings, mask)


def print_withheld(screenshots: int) -> None:
    if screenshots:
        print(f"Screenshots left out, because they may show what is masked: {screenshots:,}.")


def _print_findings(findings: "list[MaskedKind]", mask: bool) -> None:
    for finding in findings:
        print(f"{finding.kind}: {finding.distinct:,} distinct, found {finding.occurrences:,} times")
        for place in finding.places:
            print(f"  {place.hint}  in trajectory {place.trajectory}, step {place.step}, {place.column}")
    if any(finding.occurrences for finding in findings):
        print("They are masked." if mask else "They are in the export as they were, as --raw asks.")


def _print_import(report: "ImportReport", store: Path, as_json: bool) -> None:
    if as_json:
        print_json(report)
        return
    total = report.total
    print(f"Added {report.trajectories:,} trajectories, {report.steps:,} steps.")
    if report.corrected:
        print(f"Trajectories whose reward, thought or error was corrected: {report.corrected:,}.")
    print(f"{store} holds {total.trajectories:,} trajectories, {total.steps:,} steps.")
    if report.damaged:
        print(f"Damaged and left out: {len(report.damaged):,}; --json lists all. Mend them and import again.")


def merge(
    sources: Annotated[list[Path], Argument(metavar="STORE...", help="They are left as they are.")],
    store: NewStore = DEFAULT_STORE,
    as_json: AsJson = False,
) -> None:
    """Add stores, such as those of shards, to one. Doing it twice adds nothing."""
    from foreclick.store.merge import merge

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
    from foreclick.mirror.pipeline import verify_mirror
    from foreclick.sites.mirror.folder import is_mirror

    if not (rebuild or is_mirror(folder)):
        raise ForeclickError(f"{folder} is not a mirror or a store. Check the path.")
    (print_json if as_json else print_findings)(findings := verify_mirror(folder, rebuild=rebuild))
    raise Exit(bool(findings.failed))


def _verify_store(folder: Path, as_json: bool) -> bool:
    """Whether it is damaged."""
    from foreclick.store.verify import verify_store

    report = verify_store(folder)
    if as_json:
        print_json(report)
        return bool(report.problems)
    print(f"Trajectories: {report.trajectories:,}. Steps: {report.steps:,}. Episodes: {report.episodes:,}.")
    for problem in report.problems:
        print(f"  {legible(problem)}")
    print(f"{folder} is damaged. Restore it from a copy." if report.problems else "Every record is whole.")
    return bool(report.problems)
