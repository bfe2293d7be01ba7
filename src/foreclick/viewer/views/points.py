"""Decision points: one state, its actions, their outcomes, and whether a judge can match each prediction."""

import asyncio
import json
from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import groupby
from typing import Any, NamedTuple

from foreclick.core.changes import KINDS
from foreclick.core.types import Observation, Transition
from foreclick.datasets.graph import Branch, branches
from foreclick.judges.lexical import LexicalJudge
from foreclick.viewer.diffs import Diff
from foreclick.viewer.panes import stored_pane
from foreclick.viewer.visit import Forecast, Shown, Visit

_BRANCHES = 8  # On one page.
_MISSED = "guesses WHERE guesses.state = points.state AND missed"


class Judgement(NamedTuple):
    """Of `asked` questions, `right` had the true outcome alone. `mistaken` has the others it chose."""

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
    error: str
    diff: Diff
    forecasts: list[tuple[Forecast, list[Judgement]]]


async def points(visit: Visit) -> Shown:
    filters = {name: visit.text(name) for name in ("site", "kind")}
    filters["missed"] = "1" * (visit.text("missed") == "1")
    source = """points JOIN states ON key = points.state WHERE points.shown AND ?1 IN ('', site)
        AND EXISTS (SELECT 1 FROM branches b WHERE b.state = points.state AND ?2 IN ('', kind) AND (
            ?3 = '' OR EXISTS (SELECT 1 FROM guesses g WHERE (g.state, g.move) = (b.state, b.move) AND missed)
        ))"""
    columns = f"""key, site, title, address, actions, outcomes,
        EXISTS (SELECT 1 FROM guesses WHERE guesses.state = points.state) measured,
        (SELECT count(DISTINCT move) FROM {_MISSED}) misses"""
    return {
        "sites": visit.sites(),
        "kinds": KINDS,
        "filters": filters,
        "has_points": bool(visit.catalogue.row("SELECT 1 FROM points")),
        "is_measured": bool(visit.catalogue.row("SELECT 1 FROM guesses")),
        **visit.listing(columns, source, "outcomes DESC, key", *filters.values()),
    }


async def point(visit: Visit) -> Shown:
    catalogue, key = visit.catalogue, visit.text("id")
    state = visit.one(
        "decision point", "SELECT * FROM points JOIN states ON key = state WHERE state = ?", key
    )
    edges = catalogue.edges_from(key)
    times = Counter(edge.move for edge in edges)
    missed = dict(catalogue.rows("SELECT move, max(missed) FROM guesses WHERE state = ? GROUP BY move", key))
    ordered = sorted(branches(edges), key=lambda b: (-missed.get(b.edge.move, -1), -times[b.edge.move]))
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
        "numbers": {each.edge.outcome: at for at, each in reversed(list(enumerate(ordered, 1)))},
        "pane": stored_pane(visit, first.trajectory, first.number, taken[paging.start + 1].before, marks),
    }


async def _arm(
    visit: Visit,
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
        forecasts.append((forecast, [] if forecast.failed else _judged(visit, forecast, branch, rivals)))
    step = visit.catalogue.row(
        "SELECT * FROM steps WHERE (episode, number) = (?, ?)", edge.trajectory, edge.number
    )
    diff = Diff(taken.before.parsed, taken.after.parsed)
    return Arm(number, step, times, len(branch.outcomes), taken.after.error, diff, forecasts)


def _measured(visit: Visit, branch: Branch) -> Iterator[tuple[Forecast, list[Judgement]]]:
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
            right = sum(not row["missed"] for row in asked)
            judgements.append(Judgement(judge, right, len(asked), _states(visit, wrong)))
        yield (
            Forecast(model, visit.shared(own[0]["text"]), own[0]["confidence"], "from bench match"),
            judgements,
        )


def _judged(
    visit: Visit, forecast: Forecast, branch: Branch, rivals: Mapping[str, Observation]
) -> list[Judgement]:
    """As in `bench match`, another outcome of the same action is no rival."""
    keys = [key for key in rivals if key == branch.edge.outcome or key not in branch.outcomes]
    if len(keys) < 2:
        return []
    chosen = [keys[at] for at in LexicalJudge().decide(forecast.text, [rivals[key] for key in keys]).best]
    wrong = [key for key in chosen if key != branch.edge.outcome]
    return [Judgement("lexical", int(not wrong), 1, _states(visit, wrong), len(keys))]


def _states(visit: Visit, keys: list[str]) -> list[Any]:
    found = (visit.catalogue.row("SELECT * FROM states WHERE key = ?", key) for key in dict.fromkeys(keys))
    return list(filter(None, found))
