"""The public surface. A program written against these names keeps working; any other module may change."""

from foreclick.benchmarks.match import bench_match
from foreclick.benchmarks.miniwob import MiniWob
from foreclick.benchmarks.running import run
from foreclick.benchmarks.scoring import score
from foreclick.browser.browser import Browser, browse
from foreclick.browser.page import Page
from foreclick.browser.signing_in import login
from foreclick.core.actions import Action
from foreclick.core.errors import ForeclickError, ForkError, Unscored
from foreclick.core.grammar import parse_action
from foreclick.core.protocols import Environment, Judge, Policy, Site, WorldModel
from foreclick.core.splits import Split
from foreclick.core.tasks import Task
from foreclick.core.types import Context, Observation, Prediction, Verdict
from foreclick.datasets.export import export_parquet
from foreclick.datasets.importing import import_browsergym, import_go_browse, import_jsonl
from foreclick.demo import run_demo
from foreclick.diagnosis import doctor
from foreclick.episodes.conformance import check_site
from foreclick.episodes.exploring import explore
from foreclick.serve.predict import predict
from foreclick.sites.arena import Arena
from foreclick.training.world import train_world
from foreclick.worlds.opening import load_world_model
from foreclick.worlds.oracle import Oracle

__all__ = [
    "Action",
    "Arena",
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
    "Policy",
    "Prediction",
    "Site",
    "Split",
    "Task",
    "Unscored",
    "Verdict",
    "WorldModel",
    "bench_match",
    "browse",
    "check_site",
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
    "run",
    "run_demo",
    "score",
    "train_world",
]
