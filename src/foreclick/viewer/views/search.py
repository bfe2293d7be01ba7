"""Search: episodes by goal, task, policy, verdict's reason and actions, and states by title and address."""

from foreclick.viewer.visit import Shown, Visit

_MOST_WORDS = 16
_QUOTES = str.maketrans(dict.fromkeys('"“”', " "))


async def search(visit: Visit) -> Shown:
    words = visit.text("q").lower().translate(_QUOTES).split()[:_MOST_WORDS]
    has_all = " AND ".join(["instr(haystack, ?)"] * len(words)) or "0"
    return {
        "query": visit.text("q"),
        "episodes": visit.listing("*", f"episodes WHERE {has_all}", "id DESC", *words),
        "states": visit.listing("*", f"states WHERE {has_all}", "visits DESC", *words),
    }
