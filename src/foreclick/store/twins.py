"""When something that is added is in the store already."""

from collections.abc import Sequence
from typing import Any

from foreclick.store.database import Database


def agreeing_trajectory(db: Database, key: Sequence[str], steps: Sequence[Sequence[Any]]) -> int | None:
    """One of this name, site and goal that none of these rows of `steps` contradicts."""
    for (identifier,) in db.query("SELECT id FROM trajectories WHERE (name, site, goal) = (?, ?, ?)", *key):
        stored = db.query("SELECT number, observation, action FROM steps WHERE trajectory = ?", identifier)
        known = {number: (seen, action) for number, seen, action in stored}
        if all(known.get(number, (seen, action)) == (seen, action) for number, seen, _, action, *_ in steps):
            return int(identifier)
    return None


def has_attempt(db: Database, name: str) -> bool:
    """An episode's name says whose it is and of which task, whatever happened in it."""
    return bool(db.query("SELECT 1 FROM trajectories JOIN attempts ON trajectory = id WHERE name = ?", name))
