"""The public surface. A program written against these names keeps working; any other module may change."""

from foreclick.benchmarks.match import bench_match
from foreclick.benchmarks.miniwob import MiniWob
from foreclick.browser.browser import Browser, browse
from foreclick.browser.page import Page
from foreclick.browser.signing_in import login
from foreclick.core.actions import Action
from foreclick.core.errors import ForeclickError, ForkError, Unscored
from foreclick.core.grammar import parse_action
from foreclick.core.protocols import Environment, Judge, Site, WorldModel
from foreclick.core.splits import Split
from foreclick.core.types import Context, Observation, Prediction, Verdict
from foreclick.datasets.export import export_parquet
from foreclick.datasets.importing import import_browsergym, import_go_browse, import_jsonl
from foreclick.demo import run_demo
from foreclick.diagnosis import doctor
from foreclick.episodes.exploring import explore
from foreclick.serve.predict import predict
from foreclick.training.world import train_world
from foreclick.worlds.opening import load_world_model
from foreclick.worlds.oracle import Oracle

__all__ = [
    "Action",
    "Browser",
    "Context",
    "Environment",
    "ForeclickError",
    "ForkError",
    "Judge",
    "MiniWob",
    "Observation",
    "Oracle",
    "Page",
    "Prediction",
    "Site",
    "Split",
    "Unscored",
    "Verdict",
    "WorldModel",
    "bench_match",
    "browse",
    "doctor",
    "explore",
    "export_parquet",
    "import_browsergym",
    "import_go_browse",
    "import_jsonl",
    "load_world_model",
    "login",
    "parse_action",
    "predict",
    "run_demo",
    "train_world",
]
