"""The demo: gather transitions, train a world model and measure it, in one call."""

import logging
from dataclasses import dataclass
from pathlib import Path

from foreclick.core.changes import describe_change
from foreclick.core.concurrency import gather, run_sync
from foreclick.core.errors import ForeclickError
from foreclick.core.text import digest
from foreclick.core.types import Split
from foreclick.datasets.graph import DecisionPoint, decision_points
from foreclick.datasets.importers import import_go_browse
from foreclick.datasets.questions import Question, questions
from foreclick.datasets.splits import split_edges
from foreclick.evaluation.matching.bench import bench_match, match_report_output, write_match_report
from foreclick.evaluation.matching.evaluator import action_in_words
from foreclick.evaluation.matching.metrics import MatchResult
from foreclick.exploration import explore_site
from foreclick.store import StoreFolder
from foreclick.world_models.load import load_world_model
from foreclick.world_models.train import check_world_folder, train_world

log = logging.getLogger(__name__)

STORE, MODEL, REPORT = "store", "memory", "report.html"
SITES = ("shop", "forum")


@dataclass(frozen=True)
class DemoExample:
    """One prediction beside what really happened.

    Attributes:
        site, action: What was done, and where.
        predicted, real: The change, as the model foresaw it and as it was.
    """

    site: str
    action: str
    predicted: str
    real: str


@dataclass(frozen=True)
class DemoResult(MatchResult):
    """The demo's matching result.

    Attributes:
        examples: One held-out action for each kind of outcome, drawn before anything is predicted.
    """

    examples: list[DemoExample]


def run_demo(
    data: str | Path | None = None, out: str | Path = "foreclick-demo", *, budget: int = 200
) -> DemoResult:
    """Explore two arena sites, train a world model, and measure it on held-out states beside the controls.

    Args:
        data: Go-Browse trajectories to use in place of the arena: a file, a folder or a data set id.
        out: The folder that gets the store, the model and an HTML report.
        budget: The actions to explore on each site.
    """
    store, model = Path(out, STORE), Path(out, MODEL)
    match_report_output(Path(out, REPORT))
    check_world_folder(model, "memory")
    if data:
        log.info("1/3 Importing %s into %s", data, store)
        import_go_browse(data, store)
    else:
        log.info("1/3 Exploring %s with forks, into %s", " and ".join(SITES), store)
        run_sync(gather(explore_site(site, store, budget, seeks_writes=False) for site in SITES))
        with StoreFolder(store) as explored:
            if not _held_out(explored):
                raise ForeclickError(
                    f"A budget of {budget} found too few decision points to test on. "
                    "Run it again with a larger `--budget`, and it goes on from here."
                )
    log.info("2/3 Training %s", model)
    train_world(store, model)
    log.info("3/3 Measuring it on states that it has not seen")
    result = bench_match(store, model)
    write_match_report(result, Path(out, REPORT), just_trained=True)
    return DemoResult(**vars(result), examples=run_sync(_examples(store, model)))


def _held_out(store: StoreFolder) -> list[DecisionPoint]:
    points = decision_points(split_edges(store.edges(), Split())["test"])
    return sorted(points, key=lambda each: digest(each.origin.state))


async def _examples(folder: Path, trained: Path) -> list[DemoExample]:
    model, drawn = load_world_model(trained), dict[str, Question]()
    with StoreFolder(folder) as store:
        for question in questions(store, _held_out(store)[:50]):
            drawn.setdefault(question.kind, question)
    examples = []
    for question in drawn.values():
        step = question.transition
        prediction = await model.predict(step.context, step.action)
        action, real = action_in_words(step), describe_change(step)
        examples.append(DemoExample(question.site, action, prediction.text, real))
    return examples
