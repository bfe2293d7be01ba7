"""The overview of a store, its stored results, and its runs, alone or side by side.

A run is one policy's episodes with one seed, on one split of one suite. It has those that count.
"""

import json
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from foreclick.core.errors import ForeclickError
from foreclick.core.tasks import Grade
from foreclick.environment.policies import ORACLES
from foreclick.evaluation.compare import comparison
from foreclick.evaluation.matching.metrics import MatchResult
from foreclick.evaluation.ranking.metrics import RankResult
from foreclick.reports import stored
from foreclick.reports.intervals import Estimate, mean
from foreclick.rollout.outcomes import Effort, Outcome
from foreclick.rollout.report import summarise
from foreclick.rollout.tables import further_tables
from foreclick.viewer.catalogue import Catalogue
from foreclick.viewer.request import NotFound, Shown, ViewRequest

_CONTROLS = {"idle": "idle", "random": "random"} | {name: f"{name} (oracle)" for name in ORACLES}
_EPISODES = "run_episodes JOIN episodes ON id = episode"
_MOST_FLIPS = 200
_Result = stored.StoredResult[MatchResult, RankResult]


class Run(NamedTuple):
    id: str
    label: str
    split: str
    is_control: bool
    episodes: int
    unscored: int
    suite: str

    @property
    def tasks(self) -> str:
        """Name the suite and the split."""
        return ", ".join(filter(None, (self.suite, self.split)))

    @property
    def counts(self) -> str:
        if not self.unscored:
            return f"{self.episodes:,}"
        return f"{self.episodes - self.unscored:,} scored, {self.unscored:,} unscored"


async def overview(request: ViewRequest) -> Shown:
    results, problems = {}, []
    for listed in stored.listed(request.store.folder):
        try:
            results[listed.name] = _read_result(request, listed)
        except ForeclickError as error:
            problems.append(str(error))
    catalogue = request.catalogue
    return {
        "counts": {table: catalogue.count(table) for table in ("episodes", "steps", "states", "points")},
        "sites": catalogue.rows(
            """SELECT site, episodes, passed, graded, ifnull(states, 0) states, ifnull(points, 0) points
            FROM (
                SELECT site, count(*) episodes, sum(verdict = 'passed') passed,
                    sum(verdict IN ('passed', 'partial', 'failed')) graded
                FROM episodes GROUP BY site
            ) LEFT JOIN (
                SELECT site, count(*) states, count(state) points
                FROM states LEFT JOIN points ON state = key GROUP BY site
            ) USING (site) ORDER BY episodes DESC LIMIT 24"""
        ),
        "splits": runs_by_split(catalogue),
        "results": results,
        "superseded": _find_superseded(request),
        "problems": problems,
    }


async def result(request: ViewRequest) -> Shown:
    """The name is only compared with those that the store has, and never opened as a path."""
    for listed in stored.listed(request.store.folder):
        if listed.name == request.text("id"):
            return {"kept": _read_result(request, listed), "superseded": _find_superseded(request)}
    raise NotFound("This store has no such result. The link may be from another store.")


async def run(request: ViewRequest) -> Shown:
    found = _run(request, "id")
    report = summarise([_outcome(request, row) for row in _episodes_of(request, found).values()])
    source = f"{_EPISODES} WHERE run_episodes.run = ? AND shown"
    return {
        "run": found,
        "report": report,
        "further": further_tables(report),
        "others": [each for each in _runs(request.catalogue) if each.split == found.split and each != found],
        **request.listing("episodes.*", source, "verdict = 'passed', task", found.id),
    }


async def compare(request: ViewRequest) -> Shown:
    runs = _run(request, "a"), _run(request, "b")
    first, second = (_episodes_of(request, each) for each in runs)
    shared = sorted(first.keys() & second.keys())
    left_out = len(first) + len(second) - 2 * len(shared)
    if not shared:
        return {"runs": runs, "result": None, "left_out": left_out}
    of_a, of_b = ([_outcome(request, rows[task]) for task in shared] for rows in (first, second))
    result = comparison([each.task for each in of_a], {"A": of_a, "B": of_b})
    pairs = [(first[task], second[task]) for task in shared]
    flips = {
        "Only B passed": [(a, b) for a, b in pairs if (a["verdict"], b["verdict"]) == ("failed", "passed")],
        "Only A passed": [(a, b) for a, b in pairs if (a["verdict"], b["verdict"]) == ("passed", "failed")],
    }
    return {"runs": runs, "result": result, "left_out": left_out, "flips": flips, "most": _MOST_FLIPS}


def runs_by_split(catalogue: Catalogue) -> dict[str, list[tuple[Run, Estimate | None]]]:
    splits: dict[str, list[tuple[Run, Estimate | None]]] = {}
    for each in _runs(catalogue):
        splits.setdefault(each.tasks, []).append((each, _success(catalogue, each.id)))
    return splits


def _runs(catalogue: Catalogue) -> list[Run]:
    rows = catalogue.rows(
        "SELECT run_episodes.run, policy, seed, split, count(*), sum(verdict NOT IN ('passed', 'failed')), "
        f"suite FROM {_EPISODES} GROUP BY run_episodes.run ORDER BY min(episode), suite"
    )
    runs = []
    for key, policy, seed, split, *rest in rows:
        label = _CONTROLS.get(policy, policy) + (f", seed {seed}" if seed else "")
        runs.append(Run(key, label, split, policy in _CONTROLS, *rest))
    return runs


def _run(request: ViewRequest, parameter: str) -> Run:
    [key] = request.one("run", "SELECT run FROM run_episodes WHERE run = ?", request.text(parameter))
    return next(each for each in _runs(request.catalogue) if each.id == key)


def _success(catalogue: Catalogue, key: str) -> Estimate | None:
    rows = catalogue.rows(f"SELECT verdict, template FROM {_EPISODES} WHERE run_episodes.run = ?", key)
    passes = np.array([{"passed": 1, "failed": 0}.get(verdict, np.nan) for verdict, _ in rows], float)
    return mean(passes, np.unique([template for _, template in rows], return_inverse=True)[1])


def _episodes_of(request: ViewRequest, of: Run) -> dict[tuple[str, str], Any]:
    """By task and version, so that two runs are paired only on the same version of a task."""
    rows = request.catalogue.rows(f"SELECT * FROM {_EPISODES} WHERE run_episodes.run = ?", of.id)
    return {(row["task"], row["version"]): row for row in rows}


def _outcome(request: ViewRequest, row: Any) -> Outcome:
    grades = {"passed": Grade(), "failed": Grade(failures=(row["reason"],))}
    grade = grades.get(row["verdict"], row["reason"] or "The store has no grade.")
    effort, key = Effort(*json.loads(row["effort"])), row["episode"]
    played = request.store.episode_heading(key)
    assert played
    task = played.task.model_copy(update={"id": row["task"]})
    if task.constraints:  # The catalogue has only the verdict.
        grade = request.store.grade(key) or grade
        return Outcome(task, row["policy"], grade, effort, request.store.turns(key))
    return Outcome(task, row["policy"], grade, effort)


def _find_superseded(request: ViewRequest) -> dict[str, str]:
    """By result, the names under which it measured another model than the viewer's."""
    return dict(request.catalogue.rows("SELECT result, group_concat(model, ', ') FROM superseded GROUP BY 1"))


def _read_result(request: ViewRequest, listed: stored.ResultFile) -> _Result:
    """Only a match's misses, its example and its failures quote pages."""
    kept = stored.read_kept(request.store.folder, listed, _Result)
    if match := kept.match:
        unscored = {request.shared(reason): count for reason, count in match.unscored.items()}
        misses, example = request.shared((match.misses, match.worked_question))
        kept.match = replace(match, misses=misses, worked_question=example, unscored=unscored)
    return kept
