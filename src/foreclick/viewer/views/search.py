"""Search: episodes by goal, verdict, task, agent, failure and actions, and states by title and address."""

from typing import Any

from foreclick.viewer.catalogue import Catalogue
from foreclick.viewer.queries import SearchField, find_matches, parse_query
from foreclick.viewer.request import Shown, ViewRequest

_ROWS = 20


async def search(request: ViewRequest) -> Shown:
    terms = parse_query(request.text("q"))
    places = [f"?{at}" for at in range(1, len(terms) + 1)]
    has_all = " AND ".join(f"instr(haystack, {each})" for each in places) or "0"
    whole_first = "".join(f"has_whole(haystack, {each}) + " for each in places) + "0.0 DESC"
    episodes, states = (
        request.listing(
            "*", f"{table} WHERE {has_all}", f"{whole_first}, {order}", *terms, size=_ROWS, name=name
        )
        for table, order, name in (("episodes", "id DESC", "page"), ("states", "visits DESC", "states_page"))
    )
    return {
        "query": request.text("q"),
        "terms": terms,
        "episodes": episodes,
        "states": states,
        "episode_matches": {
            row["id"]: find_matches(episode_fields(request.catalogue, row), terms) for row in episodes["rows"]
        },
        "state_matches": {row["key"]: find_matches(state_fields(row), terms) for row in states["rows"]},
    }


def episode_fields(catalogue: Catalogue, episode: Any) -> list[SearchField]:
    """The actions come first, so that a hit opens at the step that matched."""
    steps = catalogue.rows("SELECT number, words FROM steps WHERE episode = ? ORDER BY 1", episode["id"])
    fields = [SearchField(f"step {number - steps[0][0] + 1}", words, number) for number, words in steps]
    columns = "goal", "verdict", "agent", "name", "site", "reason"
    fields += [SearchField(name, episode[name]) for name in columns]
    return [field for field in fields if field.text]


def state_fields(state: Any) -> list[SearchField]:
    return [SearchField(name, state[name]) for name in ("title", "address", "site") if state[name]]
