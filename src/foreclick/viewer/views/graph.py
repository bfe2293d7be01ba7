"""The graph: states with the actions to and from them, and decision points with their judged predictions."""

import asyncio
import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import groupby
from typing import Any, NamedTuple

from foreclick.core.changes import KINDS
from foreclick.core.types import Observation, Transition
from foreclick.datasets.graph import Branch, branches
from foreclick.judges.lexical import LexicalJudge
from foreclick.viewer.diffs import Diff
from foreclick.viewer.forecasts import Forecast
from foreclick.viewer.panes import stored_pane
from foreclick.viewer.request import Shown, ViewRequest
from foreclick.viewer.views.episodes import list_visitors

_SIDE = 8  # Neighbours on each side of one page.
_EPISODES = 8
_BRANCHES = 8  # On one page.
_FINDINGS = {"1": "missed", "judge": "misjudged", "disputed": "disputed"}  # By the filter's value.


class Judgement(NamedTuple):
    """Of `asked` questions, `right` had the true outcome alone. `mistaken` has steps to the others."""

    judge: str
    right: int
    asked: int
    mistaken: list[Any]
    among: int = 0  # How many outcomes it chose from, for one that was asked just now.


@dataclass(frozen=True)
class _ShownBranch:
    number: int
    step: Any
    times: int
    outcomes: int
    finding: Any  # Whether a stored prediction was wrong, or a judge.
    error: str
    diff: Diff
    forecasts: list[tuple[Forecast, list[Judgement]]]


async def states(request: ViewRequest) -> Shown:
    site = request.text("site")
    return {
        "sites": request.sites(),
        "filters": {"site": site},
        **request.listing("*", "states WHERE shown AND ?1 IN ('', site)", "visits DESC, rowid DESC", site),
    }


async def state(request: ViewRequest) -> Shown:
    catalogue, key = request.catalogue, request.text("id")
    about = request.one("state", "SELECT * FROM states WHERE key = ?", key)
    into, out = _edges("state", "outcome = ?1 AND state != ?1"), _edges("outcome", "state = ?1")
    sources = {"into": into, "out": out}
    totals = {side: catalogue.count(f"({sql})", key) for side, sql in sources.items()}
    paging = request.paging(max(totals.values()), _SIDE)
    page = f"LIMIT {_SIDE} OFFSET {paging.start}"
    sides = {side: catalogue.rows(f"{sql} {page}", key) for side, sql in sources.items()}
    [first] = request.store.steps(about["episode"], about["number"], about["number"])
    marks: dict[int, str] = {}
    for label, edge in enumerate(sides["out"], paging.start + 1):
        [step] = request.store.steps(edge["episode"], edge["number"], edge["number"])
        if step.action and (line := step.observation.parsed.find(step.action.target)) is not None:
            marks.setdefault(line, str(label))
    return {
        "state": about,
        "totals": totals,
        "paging": paging,
        **sides,
        "pane": stored_pane(request, about["episode"], about["number"], first.observation, marks),
        "visitors": list_visitors(replace(request, asked={}), key, _EPISODES),
    }


def _edges(neighbour: str, condition: str) -> str:
    return f"""SELECT key, title, address, actions, words, kind, steps.episode, steps.number,
        count(DISTINCT trial) times FROM steps JOIN states ON key = {neighbour} WHERE {condition}
        GROUP BY state, move, outcome ORDER BY times DESC, words, key"""


async def points(request: ViewRequest) -> Shown:
    filters = {name: request.text(name) for name in ("site", "kind")}
    finding = _FINDINGS.get(request.text("missed"))
    filters["missed"] = request.text("missed") if finding else ""
    found = f"EXISTS (SELECT 1 FROM findings f WHERE (f.state, f.move) = (b.state, b.move) AND {finding})"
    source = f"""points JOIN states ON key = points.state WHERE points.shown AND ?1 IN ('', site) AND EXISTS (
        SELECT 1 FROM branches b WHERE b.state = points.state AND ?2 IN ('', kind)
        AND {found if finding else 1}
    )"""
    counts = "(SELECT count(DISTINCT move) FROM findings WHERE findings.state = points.state AND {}) {}"
    columns = "key, site, title, address, actions, outcomes, " + ", ".join(
        [counts.format(1, "measured"), *(counts.format(each, each) for each in _FINDINGS.values())]
    )
    return {
        "sites": request.sites(),
        "kinds": KINDS,
        "filters": filters,
        "has_points": bool(request.catalogue.row("SELECT 1 FROM points")),
        "is_measured": bool(request.catalogue.row("SELECT 1 FROM guesses")),
        **request.listing(columns, source, "outcomes DESC, key", filters["site"], filters["kind"]),
    }


async def point(request: ViewRequest) -> Shown:
    catalogue, key = request.catalogue, request.text("id")
    sql = "SELECT * FROM points JOIN states ON key = state WHERE state = ?"
    state = request.one("decision point", sql, key)
    edges = catalogue.edges_from(key)
    tried = "SELECT move, count(DISTINCT trial) FROM steps WHERE state = ? AND outcome NOTNULL GROUP BY move"
    worst = "SELECT move, max(2 * missed + misjudged) FROM findings WHERE state = ? GROUP BY move"
    times, errors = (dict(catalogue.rows(sql, key)) for sql in (tried, worst))
    ordered = sorted(branches(edges), key=lambda b: (-errors.get(b.edge.move, -1), -times[b.edge.move]))
    paging = request.paging(len(ordered), _BRANCHES)
    shown = dict(enumerate(ordered[paging.start : paging.start + _BRANCHES], paging.start + 1))
    taken = {number: request.store.transition(branch.edge) for number, branch in shown.items()}
    # A last page may have one action alone, and a judge needs something to choose from.
    rivals = {
        each.edge.outcome: request.store.observation(each.edge.after)
        for each in ordered[: paging.start + _BRANCHES][-_BRANCHES:]
    }
    showing = (_show_branch(request, at, e, taken[at], times[e.edge.move], rivals) for at, e in shown.items())
    arms = await asyncio.gather(*showing)
    marks: dict[int, str] = {}
    for number, each in taken.items():  # Ids differ between visits to a state, and lines do not.
        if (line := each.before.parsed.find(each.action.target)) is not None:
            marks[line] = f"{marks[line]} {number}" if line in marks else str(number)
    first = next(iter(shown.values())).edge
    return {
        "state": state,
        "paging": paging,
        "arms": arms,
        "numbers": {each.edge.move: at for at, each in enumerate(ordered, 1)},
        "pane": stored_pane(request, first.trajectory, first.number, taken[paging.start + 1].before, marks),
    }


async def _show_branch(
    request: ViewRequest,
    number: int,
    branch: Branch,
    taken: Transition,
    times: int,
    rivals: Mapping[str, Observation],
) -> _ShownBranch:
    edge = branch.edge
    forecasts = list(_stored_forecasts(request, branch))
    measured = [each.model for each, _ in forecasts]
    for forecast in await request.forecasts(taken.context, taken.action, measured, edge.state):
        has_text = not (forecast.failed or forecast.is_pending)
        forecasts.append((forecast, _judge_now(request, forecast, branch, rivals) if has_text else []))
    by_number = "SELECT * FROM steps WHERE (episode, number) = (?, ?)"
    worst = "SELECT max(missed) missed, max(misjudged) misjudged FROM findings WHERE (state, move) = (?, ?)"
    step = request.catalogue.row(by_number, edge.trajectory, edge.number)
    finding = request.catalogue.row(worst, edge.state, edge.move)
    diff, error = Diff(taken.before, taken.after, taken.action), taken.after.error
    return _ShownBranch(number, step, times, len(branch.outcomes), finding, error, diff, forecasts)


def _stored_forecasts(request: ViewRequest, branch: Branch) -> Iterator[tuple[Forecast, list[Judgement]]]:
    sql = "SELECT * FROM guesses WHERE (state, move) = (?, ?) ORDER BY model, judge"
    rows = request.catalogue.rows(sql, branch.edge.state, branch.edge.move)
    for model, group in groupby(rows, lambda row: row["model"]):
        own, judgements = list(group), []
        for judge, questions in groupby(own, lambda row: row["judge"]):
            asked = list(questions)
            wrong = [key for row in asked for key in json.loads(row["choices"]) if key != row["outcome"]]
            right = sum(not row["mismatched"] for row in asked)
            judgements.append(Judgement(judge, right, len(asked), _find_rivals(request, branch, wrong)))
        text = request.shared(own[0]["text"])
        yield Forecast(model, text, own[0]["confidence"], "from bench match"), judgements


def _judge_now(
    request: ViewRequest, forecast: Forecast, branch: Branch, rivals: Mapping[str, Observation]
) -> list[Judgement]:
    """As in `bench match`, another outcome of the same action is no rival."""
    keys = [key for key in rivals if key == branch.edge.outcome or key not in branch.outcomes]
    if len(keys) < 2:
        return []
    chosen = [keys[at] for at in LexicalJudge().decide(forecast.text, [rivals[key] for key in keys]).best]
    wrong = [key for key in chosen if key != branch.edge.outcome]
    return [Judgement("lexical", int(not wrong), 1, _find_rivals(request, branch, wrong), len(keys))]


def _find_rivals(request: ViewRequest, branch: Branch, outcomes: list[str]) -> list[Any]:
    """For each outcome, a step that led to it from the same state."""
    sql = "SELECT * FROM steps WHERE (state, outcome) = (?, ?) ORDER BY move"
    found = (request.catalogue.row(sql, branch.edge.state, key) for key in dict.fromkeys(outcomes))
    return list(filter(None, found))
