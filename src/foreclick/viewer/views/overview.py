"""What the store holds, and what was measured on it."""

from dataclasses import replace

from foreclick.core.errors import ForeclickError
from foreclick.reports import keeping
from foreclick.viewer.views.runs import runs_by_split
from foreclick.viewer.visit import NotFound, Shown, ViewRequest


async def overview(visit: ViewRequest) -> Shown:
    results, problems = {}, []
    for listed in keeping.listed(visit.store.folder):
        try:
            results[listed.name] = _kept(visit, listed)
        except ForeclickError as error:
            problems.append(str(error))
    catalogue = visit.catalogue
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
        "superseded": _find_superseded(visit),
        "problems": problems,
    }


async def result(visit: ViewRequest) -> Shown:
    """The name is only compared with those that the store has, and never opened as a path."""
    for listed in keeping.listed(visit.store.folder):
        if listed.name == visit.text("id"):
            return {"kept": _kept(visit, listed), "superseded": _find_superseded(visit)}
    raise NotFound("This store has no such result. The link may be from another store.")


def _find_superseded(visit: ViewRequest) -> dict[str, str]:
    """By result, the names under which it measured another model than the viewer's."""
    return dict(visit.catalogue.rows("SELECT result, group_concat(model, ', ') FROM superseded GROUP BY 1"))


def _kept(visit: ViewRequest, listed: keeping.ResultFile) -> keeping.StoredResult:
    """Only a match's misses, its example and its failures quote pages."""
    kept = keeping.read_kept(visit.store.folder, listed)
    if match := kept.match:
        unscored = {visit.shared(reason): count for reason, count in match.unscored.items()}
        misses, example = visit.shared((match.misses, match.worked_question))
        kept.match = replace(match, misses=misses, worked_question=example, unscored=unscored)
    return kept
