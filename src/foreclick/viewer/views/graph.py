"""States, and the actions that lead to and from one."""

from dataclasses import replace

from foreclick.viewer.panes import stored_pane
from foreclick.viewer.request import Shown, ViewRequest
from foreclick.viewer.views.episodes import list_visitors

_SIDE = 8  # Neighbours on each side of one page.
_EPISODES = 8


async def states(visit: ViewRequest) -> Shown:
    site = visit.text("site")
    return {
        "sites": visit.sites(),
        "filters": {"site": site},
        **visit.listing("*", "states WHERE shown AND ?1 IN ('', site)", "visits DESC, rowid DESC", site),
    }


async def state(visit: ViewRequest) -> Shown:
    catalogue, key = visit.catalogue, visit.text("id")
    about = visit.one("state", "SELECT * FROM states WHERE key = ?", key)
    sources = {
        "into": _edges("state", "outcome = ?1 AND state != ?1"),
        "out": _edges("outcome", "state = ?1"),
    }
    totals = {side: catalogue.count(f"({sql})", key) for side, sql in sources.items()}
    paging = visit.paging(max(totals.values()), _SIDE)
    sides = {
        side: catalogue.rows(f"{sql} LIMIT {_SIDE} OFFSET {paging.start}", key)
        for side, sql in sources.items()
    }
    [first] = visit.store.steps(about["episode"], about["number"], about["number"])
    marks: dict[int, str] = {}
    for label, edge in enumerate(sides["out"], paging.start + 1):
        [step] = visit.store.steps(edge["episode"], edge["number"], edge["number"])
        if step.action and (line := step.observation.parsed.find(step.action.target)) is not None:
            marks.setdefault(line, str(label))
    return {
        "state": about,
        "totals": totals,
        "paging": paging,
        **sides,
        "pane": stored_pane(visit, about["episode"], about["number"], first.observation, marks),
        "visitors": list_visitors(replace(visit, asked={}), key, _EPISODES),
    }


def _edges(neighbour: str, condition: str) -> str:
    return f"""SELECT key, title, address, actions, words, kind, steps.episode, steps.number,
        count(DISTINCT trial) times FROM steps JOIN states ON key = {neighbour} WHERE {condition}
        GROUP BY state, move, outcome ORDER BY times DESC, words, key"""
