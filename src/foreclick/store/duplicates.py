"""When something that is added is in the store already."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any, NamedTuple

from foreclick.core.tree import earlier_key
from foreclick.core.types import Observation
from foreclick.store.database import StoreDatabase

# The longest first, so that a short one never grows into a copy of it.
_NAMESAKES = """
    SELECT id, reward FROM trajectories WHERE (name, site, goal) = (?, ?, ?)
    ORDER BY (SELECT count(action) FROM steps WHERE trajectory = id) DESC, id
"""


class StepRow(NamedTuple):
    """A row of the table `steps`, without its trajectory."""

    number: int
    observation: int
    error: str
    action: str | None
    move: str | None
    thought: str
    settled: str


class Joined(NamedTuple):
    """`differs` says that the store had another reward, thought or error for this trajectory."""

    trajectory: int
    is_new: bool
    new_steps: int
    differs: bool = False


class StateKeys:
    """Gives a new visit the key that its state has in this store, which an earlier release may have made."""

    def __init__(self, db: StoreDatabase) -> None:
        self._db = db

    def of(self, seen: Observation) -> str:
        earlier = earlier_key(seen.tree, seen.url)
        return earlier if earlier and earlier in self._stored else seen.parsed.key

    @cached_property
    def _stored(self) -> set[str]:
        return {state for (state,) in self._db.query("SELECT DISTINCT state FROM observations")}


def join_trajectory(
    db: StoreDatabase,
    key: Sequence[str],
    reward: float | None,
    rows: Sequence[Sequence[Any]],
    *,
    corrects: bool,
) -> Joined:
    """Add steps to the trajectory of this name, site and goal that they do not contradict, or to a new one.

    What the store lacks is filled in. Where both have a value, the new one is taken only if it `corrects`.
    """
    steps = [StepRow(*row) for row in rows]
    for identifier, old_reward in db.query(_NAMESAKES, *key):
        known = db.query("SELECT * FROM steps WHERE trajectory = ?", identifier)
        stored = {row[1]: StepRow(*row[1:]) for row in known}
        pairs = [(stored[step.number], step) for step in steps if step.number in stored]
        if not all(_agree(*pair) for pair in pairs):
            continue
        goes_on = any(new.action and not old.action for old, new in pairs)
        if db.query("SELECT 1 FROM attempts WHERE trajectory = ?", identifier):
            if goes_on:  # An episode is over, and only its grader sets its reward.
                continue
            differs = False
        else:
            if any(old.action and not new.action for old, new in pairs):
                reward = None  # It is of an earlier version, from before the run went on.
            differs = _update_steps(db, identifier, pairs, corrects)
            differs |= None not in (old_reward, reward) and reward != old_reward and not goes_on
            if reward is not None and (old_reward is None or goes_on or corrects):
                db.query("UPDATE trajectories SET reward = ? WHERE id = ?", reward, identifier)
        return Joined(identifier, False, _add_steps(db, identifier, steps), differs)
    identifier = db.insert("trajectories", None, *key, reward)
    return Joined(identifier, True, _add_steps(db, identifier, steps))


def find_episode(db: StoreDatabase, name: str) -> int | None:
    """Find an episode by its name, which says whose it is and of which task, whatever happened in it."""
    found = db.query("SELECT id FROM trajectories JOIN attempts ON trajectory = id WHERE name = ?", name)
    return int(found[0][0]) if found else None


def _agree(old: StepRow, new: StepRow) -> bool:
    """A step without an action contradicts no action."""
    actions_agree = old.action == new.action or None in (old.action, new.action)
    return old.observation == new.observation and actions_agree


def _add_steps(db: StoreDatabase, trajectory: int, steps: Sequence[StepRow]) -> int:
    return db.add_new("steps", [(trajectory, *step) for step in steps])


def _update_steps(
    db: StoreDatabase, trajectory: int, pairs: list[tuple[StepRow, StepRow]], corrects: bool
) -> bool:
    """Whether two of them differ in a thought or an error that both have."""
    differs = False
    for old, new in pairs:
        if old.action and not new.action:
            continue
        preferred, other = (new, old) if corrects or (new.action and not old.action) else (old, new)
        row = StepRow._make(first or second for first, second in zip(preferred, other, strict=True))
        if row != old:  # A replaced row gets a new rowid, by which the viewer notices it.
            db.query("REPLACE INTO steps VALUES (?, ?, ?, ?, ?, ?, ?, ?)", trajectory, *row)
        texts = (old.thought, new.thought), (old.error, new.error)
        differs |= old.action == new.action and any(a and b and a != b for a, b in texts)
    return differs
