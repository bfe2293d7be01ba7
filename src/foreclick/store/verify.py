"""`verify`: read all of a store, and check each record against its key."""

import json
import zlib
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path
from typing import Any

from foreclick.core.failure_analysis import FailureAnalysis
from foreclick.core.progress import progress
from foreclick.core.tasks import Evidence, Task
from foreclick.core.text import digest
from foreclick.core.types import Turn
from foreclick.store.attachments import image_key
from foreclick.store.database import StoreDatabase
from foreclick.store.schema import OF_A_TRAJECTORY, unpack_changes, unpack_decision

_MOST_PROBLEMS = 100

# Each query gives the keys of what is wrong.
_BROKEN_LINKS = {
    **{
        f"{table}: trajectory {{}} is missing": f"SELECT DISTINCT trajectory FROM {table} "
        "WHERE trajectory NOT IN (SELECT id FROM trajectories)"
        for table in OF_A_TRAJECTORY
    },
    "trajectory {} has lost a tree": "SELECT DISTINCT trajectory FROM steps "
    "WHERE observation NOT IN (SELECT id FROM observations)",
    "trajectory {} has lost a screenshot": "SELECT DISTINCT trajectory FROM screenshots "
    "WHERE image NOT IN (SELECT digest FROM images)",
    "episode {} has lost steps": "SELECT trajectory FROM attempts LEFT JOIN steps USING (trajectory) "
    "GROUP BY trajectory HAVING count(number) != coalesce(max(number), 0) + 1",
    "episode {} has lost its last steps": "SELECT trajectory FROM "
    "(SELECT trajectory, max(number), move FROM attempts JOIN steps USING (trajectory) GROUP BY trajectory) "
    "WHERE move IS NOT NULL",
    "the episode {} is stored more than once": "SELECT name FROM trajectories JOIN attempts "
    "ON trajectory = id GROUP BY name HAVING count(*) > 1",
}
# A false result, or an error, means damage.
_READERS: dict[tuple[str, str], Callable[..., object]] = {
    ("observations", "digest, url, tree"): lambda key, url, tree: (
        digest(zlib.decompress(tree).decode(), url) == key
    ),
    ("images", "digest, png"): lambda key, png: image_key(png) == key,
    ("attempts", "task, evidence"): lambda task, evidence: (
        Task.model_validate_json(task) and Evidence(**json.loads(zlib.decompress(evidence)))
    ),
    ("grades", "grade"): lambda grade: json.loads(grade) is not None,
    ("decisions", "record"): unpack_decision,
    ("data_changes", "record"): lambda record: unpack_changes(record) is not None,
    ("turns", "record"): lambda record: Turn(**json.loads(record)),
    ("autopsies", "record"): FailureAnalysis.model_validate_json,
}


@dataclass(frozen=True)
class StoreReport:
    """What `verify_store` found.

    Attributes:
        store: The store's folder.
        trajectories, steps, episodes: How many it holds.
        problems: The first hundred faults. It is empty if every record is whole.
    """

    store: str
    trajectories: int
    steps: int
    episodes: int
    problems: list[str]


def verify_store(store: str | Path) -> StoreReport:
    """Read all of a store, and list its damaged records. It changes nothing, and may run while others write.

    Args:
        store: The store's folder.
    """
    with closing(StoreDatabase(Path(store), create=False)) as db:
        problems = [said for (said,) in db.query(f"PRAGMA integrity_check({_MOST_PROBLEMS})") if said != "ok"]
        problems = problems or list(islice(chain(_broken_links(db), _damaged_rows(db)), _MOST_PROBLEMS))
        trajectories, steps, episodes = (_count(db, table) for table in ("trajectories", "steps", "attempts"))
    return StoreReport(str(store), trajectories, steps, episodes, problems)


def _broken_links(db: StoreDatabase) -> Iterator[str]:
    for message, sql in _BROKEN_LINKS.items():
        yield from (message.format(key) for (key,) in db.query(f"{sql} LIMIT {_MOST_PROBLEMS}"))


def _damaged_rows(db: StoreDatabase) -> Iterator[str]:
    for (table, columns), read in _READERS.items():
        for row, *fields in progress(_rows(db, table, columns), f"Reading {table}", _count(db, table)):
            try:
                is_whole = read(*fields)
            except (ValueError, TypeError, LookupError, zlib.error):
                is_whole = False
            if not is_whole:
                yield f"{table}: row {row} is damaged"


def _rows(db: StoreDatabase, table: str, columns: str) -> Iterator[Any]:
    last, sql = 0, f"SELECT rowid, {columns} FROM {table} WHERE rowid > ? ORDER BY rowid LIMIT 200"
    while batch := db.query(sql, last):
        yield from batch
        last = batch[-1][0]


def _count(db: StoreDatabase, table: str) -> int:
    return int(db.query(f"SELECT count(*) FROM {table}")[0][0])
