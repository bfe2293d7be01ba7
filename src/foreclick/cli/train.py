"""`train`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Option, Typer

from foreclick.cli.options import DEFAULT_STORE, AsJson, BaseUrl, HeldOutSite, ModelName, StoreArgument
from foreclick.cli.output import print_json
from foreclick.core.splits import Split, SplitBy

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
    overrides: Annotated[
        list[str] | None, Option("--set", metavar="KEY=VALUE", help="Change the recipe.")
    ] = None,
    model: ModelName = None,
    base_url: BaseUrl = None,
    as_json: AsJson = False,
) -> None:
    """Train a world model. The same command resumes a run that stopped."""
    from foreclick.training.world import train_world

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
