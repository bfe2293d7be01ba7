"""`bench match` and `bench rank`: measure a model beside its controls."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Exit, Option, Typer

from foreclick.cli.options import (
    DEFAULT_STORE,
    AsJson,
    BaseUrl,
    Cluster,
    HeldOutSite,
    ModelName,
    Preferences,
    PreferenceSeed,
    SplitBy,
    StoreArgument,
)
from foreclick.cli.output import print_json, say

app = Typer(help="Measure a model beside its controls.", no_args_is_help=True)

WorldModelNames = Annotated[
    list[str] | None,
    Option(
        "--world-model",
        help="A trained model's folder, or general, rules, prompted, webworld or webdreamer. Repeatable.",
    ),
]


@app.command()
def match(
    store: StoreArgument = DEFAULT_STORE,
    world_models: WorldModelNames = None,
    judges: Annotated[
        list[str] | None,
        Option("--judge", help="lexical, encoder or llm. Repeatable. Default: the first two."),
    ] = None,
    split: Annotated[
        SplitBy | None, Option(help="Default: the split that the model was trained with.")
    ] = None,
    site: HeldOutSite = None,
    seed: Annotated[int | None, Option(min=0, help="The split's seed, with --split. Default: 0.")] = None,
    part: Annotated[Literal["test", "validation"], Option(help="Tune on validation only.")] = "test",
    all_outcomes: Annotated[
        bool, Option("--all-outcomes", help="Choose among all outcomes, not two.")
    ] = False,
    hide_urls: Annotated[
        Literal["links", "all"] | None, Option(help="Strip URLs from the test trees.")
    ] = None,
    limit: Annotated[int | None, Option(min=1, help="Ask a seeded sample of this many questions.")] = None,
    report: Annotated[Path, Option(dir_okay=False, help="The HTML report.")] = Path("match-report.html"),
    cluster: Cluster = None,
    model: ModelName = None,
    base_url: BaseUrl = None,
    as_json: AsJson = False,
) -> None:
    """How often a judge picks the real outcome from a prediction alone, and how true predictions are."""
    from foreclick.core.types import Split
    from foreclick.evaluation.matching.bench import bench_match
    from foreclick.evaluation.matching.tables import print_match

    chosen = Split(split or "state", seed or 0, site) if split or site or seed is not None else None
    result = bench_match(
        store,
        world_models or (),
        judges=judges or (),
        split=chosen,
        part=part,
        all_outcomes=all_outcomes,
        hide_urls=hide_urls,
        limit=limit,
        report=report,
        cluster=cluster,
        model=model,
        base_url=base_url,
    )
    (print_json if as_json else print_match)(result)
    if not result.is_empty:
        say(f"Charts and the worst misses are in {report}")
    if unscored := result.unscored_rows():
        say(
            f"error: No question could be scored for {', '.join(unscored)}. {next(iter(result.unscored), '')}"
        )
        raise Exit(1)


@app.command()
def rank(
    store: Preferences = str(DEFAULT_STORE),
    world_models: WorldModelNames = None,
    ranker: Annotated[
        str | None,
        Option(
            help="A ranker's folder, words, llm or llm-pairwise. Default: fit the small one for each row."
        ),
    ] = None,
    part: Annotated[
        Literal["test", "validation", "all"] | None,
        Option(help="Default: test or, with --ranker on a published set, all."),
    ] = None,
    seed: PreferenceSeed = 0,
    limit: Annotated[int | None, Option(min=1, help="Test a seeded sample of this many preferences.")] = None,
    cluster: Cluster = None,
    model: ModelName = None,
    base_url: BaseUrl = None,
    as_json: AsJson = False,
) -> None:
    """How often a ranker puts the chosen action first, with and without predicted states."""
    from foreclick.evaluation.ranking.bench import bench_rank
    from foreclick.evaluation.ranking.tables import print_rank

    result = bench_rank(
        store,
        world_models or (),
        ranker=ranker,
        part=part,
        seed=seed,
        limit=limit,
        cluster=cluster,
        model=model,
        base_url=base_url,
    )
    (print_json if as_json else print_rank)(result)
    if unscored := [row for row, score in result.scores.items() if score.unscored == result.preferences]:
        say(f"error: Nothing could be scored for {', '.join(unscored)}. {next(iter(result.unscored), '')}")
        raise Exit(1)
