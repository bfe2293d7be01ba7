"""`merge`: stores into one. Rows are copied as they are, so no tree is parsed, and twice adds nothing."""

import logging
import shutil
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from foreclick.core.errors import ForeclickError
from foreclick.core.files import atomic_path, make_private_file
from foreclick.core.progress import progress
from foreclick.core.tasks import Grade
from foreclick.store.database import StoreDatabase
from foreclick.store.duplicates import find_episode, join_trajectory
from foreclick.store.episodes import read_grade, update_rewards
from foreclick.store.runs import StoredRuns
from foreclick.store.schema import OF_A_TRAJECTORY

log = logging.getLogger(__name__)

_BATCH = 200
_NEWER_GRADING = """
    INSERT INTO episodes VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE
    SET (version, is_void, graded_at, mode, grader) = (ifnull(version, ?2), ?3, ?4, ?5, ?6)
"""
_NEWER_TASK = """
    INSERT INTO suite_tasks VALUES (?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE
    SET (version, goal, source, asked_at) = (?5, ?6, ?7, ?8) WHERE asked_at < ?8
"""


@dataclass(frozen=True)
class MergeReport:
    """What `merge` did.

    Attributes:
        store: The target's folder.
        added, repeated: The trajectories that were new to it, and those that it had already.
    """

    store: str
    added: int
    repeated: int


def merge(sources: Sequence[str | Path], store: str | Path) -> MergeReport:
    """Copy stores into one, and leave the sources as they are. Merging twice adds nothing.

    Of two episodes of one agent, seed and task, the first is kept. Two agents of one name are kept apart.

    Args:
        sources: The folders of the stores to copy, such as those of shards.
        store: The target's folder. It is made if need be.

    Raises:
        ForeclickError: A source is not a store, or is the target.
    """
    folders = [Path(each) for each in ([sources] if isinstance(sources, str | Path) else sources)]
    for folder in folders:
        if folder.resolve() == Path(store).resolve():
            raise ForeclickError(f"{folder} is both a source and the target. Leave it out of the sources.")
        StoreDatabase(folder, create=False).close()  # A wrong path is named before anything is written.
    are_new: list[bool] = []
    with closing(StoreDatabase(Path(store), create=True)) as target:
        for folder in folders:
            with closing(StoreDatabase(folder, create=False)) as source:
                are_new += _copy_store(source, target, f"Merging {folder}")
            _copy_notes(folder, Path(store))
    return MergeReport(str(store), sum(are_new), len(are_new) - sum(are_new))


def _copy_store(source: StoreDatabase, target: StoreDatabase, label: str) -> list[bool]:
    """Say of each trajectory whether it is new."""
    policies = [each for (each,) in source.query("SELECT DISTINCT policy FROM attempts")]
    names, are_new = _claim_names(source, target), []
    with target.writing():
        for policy, *rest in source.query("SELECT * FROM suite_tasks"):
            target.query(_NEWER_TASK, names.get(policy, policy), *rest)
        for episode, *rest, policy, sites in source.query("SELECT * FROM live_writes"):
            name = names.get(policy, policy)
            target.add_new("live_writes", [(_renamed(episode, policy, name), *rest, name, sites)])
    waiting = progress(source.query("SELECT id FROM trajectories ORDER BY id"), label)
    while batch := list(islice(waiting, _BATCH)):
        with target.writing():
            are_new += [_copy_trajectory(source, target, identifier, names) for (identifier,) in batch]
    with target.writing():
        for policy in policies:
            update_rewards(target, names.get(policy, policy))
    return are_new


def _claim_names(source: StoreDatabase, target: StoreDatabase) -> dict[str, str]:
    """Map the source's names of agents to the target's, where another agent may have the same one."""
    runs = StoredRuns(target)
    names: dict[str, str] = {}
    for name, given, identity in source.query("SELECT * FROM agents ORDER BY name"):
        names[name] = runs.claim(given, identity, reserved=names.values())
        if names[name] != name:
            log.warning("The episodes of %s are named %s in the merged store.", name, names[name])
    return names


def _renamed(episode: str, policy: str, name: str) -> str:
    return episode.replace(f"run/{policy}/", f"run/{name}/", 1)


def _copy_trajectory(
    source: StoreDatabase, target: StoreDatabase, identifier: int, names: dict[str, str]
) -> bool:
    """Whether it is new."""
    [(_, *key, reward)] = source.query("SELECT * FROM trajectories WHERE id = ?", identifier)
    rows = {
        table: [row[1:] for row in source.query(f"SELECT * FROM {table} WHERE trajectory = ?", identifier)]
        for table in OF_A_TRAJECTORY
    }
    for policy, *rest in rows["attempts"]:
        name = names.get(policy, policy)
        key[0], rows["attempts"] = _renamed(key[0], policy, name), [(name, *rest)]
        if known := find_episode(target, key[0]):
            _take_newer_grade(target, known, rows)
            return False
    rows["steps"] = [(at, _copy_observation(source, target, old), *rest) for at, old, *rest in rows["steps"]]
    own, is_new, _, differs = join_trajectory(target, key, reward, rows["steps"], corrects=False)
    if differs:
        log.warning("Trajectory %r has another reward, thought or error in the target, which stays.", key[0])
    for table in OF_A_TRAJECTORY:
        target.add_new(table, [(own, *row) for row in rows[table]])
    for _, image, _ in rows["screenshots"]:
        target.add_new("images", source.query("SELECT * FROM images WHERE digest = ?", image))
    return is_new


def _take_newer_grade(target: StoreDatabase, known: int, rows: dict[str, list[Any]]) -> None:
    """Take the source's grade of the same episode. Any grade beats any failure, and then the later wins."""
    [(evidence, grade, graded_at)] = target.query(
        "SELECT evidence, grade, graded_at FROM attempts LEFT JOIN grades USING (trajectory) "
        "LEFT JOIN episodes USING (trajectory) WHERE trajectory = ?",
        known,
    )
    actions = target.query("SELECT number, action FROM steps WHERE trajectory = ? ORDER BY number", known)
    is_same = evidence == rows["attempts"][0][-1] and actions == sorted((e[0], e[3]) for e in rows["steps"])
    for facts, (other,) in zip(rows["episodes"], rows["grades"], strict=False):
        has, offers = (isinstance(read_grade(each), Grade) for each in (grade, other))
        if is_same and (offers, facts[2]) > (has, graded_at or 0):
            target.query("REPLACE INTO grades VALUES (?, ?)", known, other)
            target.query(_NEWER_GRADING, known, *facts)


def _copy_observation(source: StoreDatabase, target: StoreDatabase, identifier: int) -> int:
    [(_, digest, *rest)] = source.query("SELECT * FROM observations WHERE id = ?", identifier)
    known = target.query("SELECT id FROM observations WHERE digest = ?", digest)
    return int(known[0][0]) if known else target.insert("observations", None, digest, *rest)


def _copy_notes(source: Path, target: Path) -> None:
    """What an exploration has learnt of a site, which its trees cannot be read without."""
    for file in source.glob("explore/*.json"):
        if not (copy := target / file.relative_to(source)).exists():
            with atomic_path(copy) as scratch:
                make_private_file(scratch)
                shutil.copyfile(file, scratch)
