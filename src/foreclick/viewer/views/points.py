"""Decision points: one state, its actions, their outcomes, and whether a judge can match each prediction."""

import asyncio
import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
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
class Arm:
    number: int
    step: Any
    times: int
    outcomes: int
    finding: Any  # Whether a stored prediction was wrong, or a judge.
    error: str
    diff: Diff
    forecasts: list[tuple[Forecast, list[Judgement]]]


async def points(visit: ViewRequest) -> Shown:
    filters = {name: visit.text(name) for name in ("site", "kind")}
    finding = _FINDINGS.get(visit.text("missed"))
    filters["missed"] = visit.text("missed") if finding else ""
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
        "sites": visit.sites(),
        "kinds": KINDS,
        "filters": filters,
        "has_points": bool(visit.catalogue.row("SELECT 1 FROM points")),
        "is_measured": bool(visit.catalogue.row("SELECT 1 FROM guesses")),
        **visit.listing(columns, source, "outcomes DESC, key", filters["site"], filters["kind"]),
    }


async def point(visit: ViewRequest) -> Shown:
    catalogue, key = visit.catalogue, visit.text("id")
    state = visit.one(
        "decision point", "SELECT * FROM points JOIN states ON key = state WHERE state = ?", key
    )
    edges = catalogue.edges_from(key)
    tried = "SELECT move, count(DISTINCT trial) FROM steps WHERE state = ? AND outcome NOTNULL GROUP BY move"
    worst = "SELECT move, max(2 * missed + misjudged) FROM findings WHERE state = ? GROUP BY move"
    times, errors = (dict(catalogue.rows(sql, key)) for sql in (tried, worst))
    ordered = sorted(branches(edges), key=lambda b: (-errors.get(b.edge.move, -1), -times[b.edge.move]))
    paging = visit.paging(len(ordered), _BRANCHES)
    shown = dict(enumerate(ordered[paging.start : paging.start + _BRANCHES], paging.start + 1))
    taken = {number: visit.store.transition(branch.edge) for number, branch in shown.items()}
    # A last page may have one action alone, and a judge needs something to choose from.
    rivals = {
        each.edge.outcome: visit.store.observation(each.edge.after)
        for each in ordered[: paging.start + _BRANCHES][-_BRANCHES:]
    }
    arms = await asyncio.gather(
        *(_arm(visit, at, branch, taken[at], times[branch.edge.move], rivals) for at, branch in shown.items())
    )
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
        "pane": stored_pane(visit, first.trajectory, first.number, taken[paging.start + 1].before, marks),
    }


async def _arm(
    visit: ViewRequest,
    number: int,
    branch: Branch,
    taken: Transition,
    times: int,
    rivals: Mapping[str, Observation],
) -> Arm:
    edge = branch.edge
    forecasts = list(_measured(visit, branch))
    measured = [each.model for each, _ in forecasts]
    for forecast in await visit.forecasts(taken.context, taken.action, measured, edge.state):
        has_text = not (forecast.failed or forecast.is_pending)
        forecasts.append((forecast, _judged(visit, forecast, branch, rivals) if has_text else []))
    step = visit.catalogue.row(
        "SELECT * FROM steps WHERE (episode, number) = (?, ?)", edge.trajectory, edge.number
    )
    diff = Diff(taken.before, taken.after, taken.action)
    finding = visit.catalogue.row(
        "SELECT max(missed) missed, max(misjudged) misjudged FROM findings WHERE (state, move) = (?, ?)",
        edge.state,
        edge.move,
    )
    return Arm(number, step, times, len(branch.outcomes), finding, taken.after.error, diff, forecasts)


def _measured(visit: ViewRequest, branch: Branch) -> Iterator[tuple[Forecast, list[Judgement]]]:
    rows = visit.catalogue.rows(
        "SELECT * FROM guesses WHERE (state, move) = (?, ?) ORDER BY model, judge",
        branch.edge.state,
        branch.edge.move,
    )
    for model, group in groupby(rows, lambda row: row["model"]):
        own, judgements = list(group), []
        for judge, questions in groupby(own, lambda row: row["judge"]):
            asked = list(questions)
            wrong = [key for row in asked for key in json.loads(row["choices"]) if key != row["outcome"]]
            right = sum(not row["mismatched"] for row in asked)
            judgements.append(Judgement(judge, right, len(asked), _find_rivals(visit, branch, wrong)))
        yield (
            Forecast(model, visit.shared(own[0]["text"]), own[0]["confidence"], "from bench match"),
            judgements,
        )


def _judged(
    visit: ViewRequest, forecast: Forecast, branch: Branch, rivals: Mapping[str, Observation]
) -> list[Judgement]:
    """As in `bench match`, another outcome of the same action is no rival."""
    keys = [key for key in rivals if key == branch.edge.outcome or key not in branch.outcomes]
    if len(keys) < 2:
        return []
    chosen = [keys[at] for at in LexicalJudge().decide(forecast.text, [rivals[key] for key in keys]).best]
    wrong = [key for key in chosen if key != branch.edge.outcome]
    return [Judgement("lexical", int(not wrong), 1, _find_rivals(visit, branch, wrong), len(keys))]


def _find_rivals(visit: ViewRequest, branch: Branch, outcomes: list[str]) -> list[Any]:
    """For each outcome, a step that led to it from the same state."""
    sql = "SELECT * FROM steps WHERE (state, outcome) = (?, ?) ORDER BY move"
    found = (visit.catalogue.row(sql, branch.edge.state, key) for key in dict.fromkeys(outcomes))
    return list(filter(None, found))
