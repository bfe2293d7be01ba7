"""The main job in one call: import, train, measure."""

import logging
from pathlib import Path

from foreclick.benchmarks.match import bench_match
from foreclick.datasets.importing import import_go_browse
from foreclick.metrics.results import MatchResult
from foreclick.training.world import train_world

log = logging.getLogger(__name__)

REPORT = "report.html"


def run_demo(data: str | Path, out: str | Path) -> MatchResult:
    """`data` is Go-Browse in any shape. `out` gets a store, a model and a report."""
    store, model = Path(out, "store"), Path(out, "memory")
    log.info("1/3 Importing %s into %s", data, store)
    total = import_go_browse(data, store).total
    log.info("2/3 Training %s from a store of %s steps", model, f"{total.steps:,}")
    train_world(store, model)
    log.info("3/3 Measuring it on states that it has not seen")
    return bench_match(store, model, report=Path(out, REPORT))
