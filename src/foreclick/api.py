"""The public surface. A program written against these names keeps working; any other module may change."""

import inspect

from foreclick.agents.agent import Agent
from foreclick.agents.train import PolicyReport, train_policy
from foreclick.agents.train.conversations import ConversationReport, export_conversations
from foreclick.app_check import check_app, check_app_async
from foreclick.app_check.findings import AppFinding, AppReport
from foreclick.browser.login import LoginReport, login, login_async
from foreclick.browser.page import Page
from foreclick.core.actions import Action
from foreclick.core.arguments import MAX_SEED, Bounds, checking_arguments
from foreclick.core.data_changes import ChangeCount, Changes
from foreclick.core.errors import ForeclickError, ForkError, Unscored
from foreclick.core.grammar import parse_action
from foreclick.core.protocols import (
    Environment,
    Judge,
    Policy,
    Proposer,
    Ranker,
    ReportsChanges,
    Site,
    WorldModel,
)
from foreclick.core.search_nodes import SearchNode
from foreclick.core.tasks import Change, Event, Evidence, Grade, Task
from foreclick.core.tree import Node, Tree
from foreclick.core.types import (
    Candidate,
    Claim,
    Context,
    Decision,
    Observation,
    Prediction,
    Ranking,
    Split,
    Step,
    Trajectory,
    Transition,
    Verdict,
)
from foreclick.datasets.export import ExportReport, export_parquet
from foreclick.datasets.importers import ImportReport, import_browsergym, import_go_browse, import_jsonl
from foreclick.demo import DemoResult, run_demo
from foreclick.diagnostics import DoctorReport, doctor
from foreclick.environment.browser import Browser, browse, episode
from foreclick.environment.conformance import check_site
from foreclick.environment.episode import Episode
from foreclick.environment.miniwob import MiniWob
from foreclick.environment.sites import Arena, LocalSite
from foreclick.evaluation.blame import BlameReport, blame, blame_async
from foreclick.evaluation.compare import Comparison, compare, compare_async
from foreclick.evaluation.matching.bench import bench_match, bench_match_async
from foreclick.evaluation.matching.metrics import MatchResult
from foreclick.evaluation.ranking.bench import bench_rank, bench_rank_async
from foreclick.evaluation.ranking.metrics import RankResult
from foreclick.exploration import ExploreReport, explore, explore_async
from foreclick.guarding import Guarded, guard
from foreclick.guarding.rulings import Ruling
from foreclick.guarding.write import Write
from foreclick.improvement.improve import improve
from foreclick.improvement.report import ImproveReport
from foreclick.mirror.drift import Drift, mirror_drift
from foreclick.mirror.jobs import FailedJob, JobShare, MirrorJobs
from foreclick.mirror.pipeline import mirror_site, verify_mirror
from foreclick.mirror.report import Findings, MirrorReport, blind_comparison
from foreclick.previews import Preview
from foreclick.previews.playwright import preview, preview_sync
from foreclick.previews.predict import predict, predict_async
from foreclick.rankers.load import load_ranker
from foreclick.rankers.train import RankerReport, train_ranker
from foreclick.reports.intervals import Estimate
from foreclick.rollout.outcomes import Effort
from foreclick.rollout.replay import ReplayReport, replay, replay_async
from foreclick.rollout.report import RunReport
from foreclick.rollout.run import run, run_async
from foreclick.rollout.score import score, score_async
from foreclick.rollout.setup import Setup, load_agent
from foreclick.store import StoreCounts
from foreclick.store.merge import MergeReport, merge
from foreclick.store.reader import EpisodeResult, Store
from foreclick.store.verify import StoreReport, verify_store
from foreclick.suites import load_tasks
from foreclick.taskgen.revisions import DraftReport, draft_revisions
from foreclick.viewer.export import ViewExport, export_view
from foreclick.viewer.server import view
from foreclick.world_models.baselines import Oracle
from foreclick.world_models.load import load_world_model
from foreclick.world_models.train import WorldModelReport, train_world

__all__ = [
    "Action",
    "Agent",
    "AppFinding",
    "AppReport",
    "Arena",
    "BlameReport",
    "Browser",
    "Candidate",
    "Change",
    "ChangeCount",
    "Changes",
    "Claim",
    "Comparison",
    "Context",
    "ConversationReport",
    "Decision",
    "DemoResult",
    "DoctorReport",
    "DraftReport",
    "Drift",
    "Effort",
    "Environment",
    "Episode",
    "EpisodeResult",
    "Estimate",
    "Event",
    "Evidence",
    "ExploreReport",
    "ExportReport",
    "FailedJob",
    "Findings",
    "ForeclickError",
    "ForkError",
    "Grade",
    "Guarded",
    "ImportReport",
    "ImproveReport",
    "JobShare",
    "Judge",
    "LocalSite",
    "LoginReport",
    "MatchResult",
    "MergeReport",
    "MiniWob",
    "MirrorJobs",
    "MirrorReport",
    "Node",
    "Observation",
    "Oracle",
    "Page",
    "Policy",
    "PolicyReport",
    "Prediction",
    "Preview",
    "Proposer",
    "RankResult",
    "Ranker",
    "RankerReport",
    "Ranking",
    "ReplayReport",
    "ReportsChanges",
    "Ruling",
    "RunReport",
    "SearchNode",
    "Setup",
    "Site",
    "Split",
    "Step",
    "Store",
    "StoreCounts",
    "StoreReport",
    "Task",
    "Trajectory",
    "Transition",
    "Tree",
    "Unscored",
    "Verdict",
    "ViewExport",
    "WorldModel",
    "WorldModelReport",
    "Write",
    "bench_match",
    "bench_match_async",
    "bench_rank",
    "bench_rank_async",
    "blame",
    "blame_async",
    "blind_comparison",
    "browse",
    "check_app",
    "check_app_async",
    "check_site",
    "compare",
    "compare_async",
    "doctor",
    "draft_revisions",
    "episode",
    "explore",
    "explore_async",
    "export_conversations",
    "export_parquet",
    "export_view",
    "guard",
    "import_browsergym",
    "import_go_browse",
    "import_jsonl",
    "improve",
    "load_agent",
    "load_ranker",
    "load_tasks",
    "load_world_model",
    "login",
    "login_async",
    "merge",
    "mirror_drift",
    "mirror_site",
    "parse_action",
    "predict",
    "predict_async",
    "preview",
    "preview_sync",
    "replay",
    "replay_async",
    "run",
    "run_async",
    "run_demo",
    "score",
    "score_async",
    "train_policy",
    "train_ranker",
    "train_world",
    "verify_mirror",
    "verify_store",
    "view",
]

# Where a command's bounds are not those that the parameter's name has elsewhere.
_BOUNDS: dict[str, Bounds] = {
    "bench_rank": {"seed": (0, MAX_SEED)},
    "bench_rank_async": {"seed": (0, MAX_SEED)},
    "export_view": {"limit": (0, None)},
    "train_ranker": {"seed": (0, MAX_SEED)},
}

for _name in __all__:
    if inspect.isfunction(_function := globals()[_name]):
        globals()[_name] = checking_arguments(_function, _BOUNDS.get(_name))
        globals()[_name].__module__ = __name__  # So that pickle finds it.
