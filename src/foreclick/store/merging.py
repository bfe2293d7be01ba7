"""`merge`: stores into one. Rows are copied as they are, so no tree is parsed, and twice adds nothing."""

import logging
import shutil
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from foreclick.core.errors import ForeclickError
from foreclick.core.files import replacing
from foreclick.core.progress import progress
from foreclick.safety.permissions import make_private_file
from foreclick.store.database import Database
from foreclick.store.schema import OF_A_TRAJECTORY
from foreclick.store.twins import has_attempt, join_trajectory

log = logging.getLogger(__name__)

_BATCH = 200


@dataclass(frozen=True)
class MergeReport:
    """`repeated` counts the trajectories that the store had already."""

    store: str
    added: int
    repeated: int


def merge(sources: Sequence[str | Path], store: str | Path) -> MergeReport:
    """Of two episodes of one policy, seed and task, the first is kept. The sources are left as they are."""
    folders = [Path(each) for each in ([sources] if isinstance(sources, str | Path) else sources)]
    for folder in folders:
        if folder.resolve() == Path(store).resolve():
            raise ForeclickError(f"{folder} is both a source and the target. Leave it out of the sources.")
        Database(folder, create=False).close()  # A wrong path is named before anything is written.
    news: list[bool] = []
    with closing(Database(Path(store), create=True)) as target:
        for folder in folders:
            with closing(Database(folder, create=False)) as source:
                waiting = progress(
                    source.query("SELECT id FROM trajectories ORDER BY id"), f"Merging {folder}"
                )
                while batch := list(islice(waiting, _BATCH)):
                    with target.writing():
                        news += [_copy(source, target, identifier) for (identifier,) in batch]
                with target.writing():
                    target.add_new("live_writes", source.query("SELECT * FROM live_writes"))
            _copy_notes(folder, Path(store))
    return MergeReport(str(store), sum(news), len(news) - sum(news))


def _copy(source: Database, target: Database, identifier: int) -> bool:
    """Whether it is new."""
    [(*key, reward)] = source.query(
        "SELECT name, site, goal, reward FROM trajectories WHERE id = ?", identifier
    )
    rows = {
        table: [row[1:] for row in source.query(f"SELECT * FROM {table} WHERE trajectory = ?", identifier)]
        for table in OF_A_TRAJECTORY
    }
    if rows["attempts"] and has_attempt(target, key[0]):
        return False
    rows["steps"] = [(at, _observation(source, target, seen), *rest) for at, seen, *rest in rows["steps"]]
    own, is_new, _, differs = join_trajectory(target, key, reward, rows["steps"], corrects=False)
    if differs:
        log.warning("Trajectory %r has another reward, thought or error in the target, which stays.", key[0])
    for table in OF_A_TRAJECTORY:
        target.add_new(table, [(own, *row) for row in rows[table]])
    for _, image, _ in rows["screenshots"]:
        target.add_new("images", source.query("SELECT * FROM images WHERE digest = ?", image))
    return is_new


def _observation(source: Database, target: Database, identifier: int) -> int:
    [(_, digest, *rest)] = source.query("SELECT * FROM observations WHERE id = ?", identifier)
    known = target.query("SELECT id FROM observations WHERE digest = ?", digest)
    return int(known[0][0]) if known else target.insert("observations", None, digest, *rest)


def _copy_notes(source: Path, target: Path) -> None:
    """What an exploration has learnt of a site, which its trees cannot be read without."""
    for file in source.glob("explore/*.json"):
        if not (copy := target / file.relative_to(source)).exists():
            with replacing(copy) as scratch:
                make_private_file(scratch)
                shutil.copyfile(file, scratch)
