"""Importers: from other people's files into a store. Run one again, and it adds only what is new.

To add a format, write a module here whose reader turns rows into trajectories, as `jsonl.read_plain` does.
Call it from an `import_*` function below, list that in `api.py`, and give it a command in `cli/store.py`.
"""

import logging
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

from foreclick.core.actions import INVALID
from foreclick.core.errors import ForeclickError
from foreclick.core.grammar import bundled_actions
from foreclick.core.progress import progress
from foreclick.core.text import clip
from foreclick.core.types import Trajectory
from foreclick.datasets.importers.browsergym import episode_folders, read_episodes
from foreclick.datasets.importers.go_browse import read_go_browse
from foreclick.datasets.importers.gym_steps import ONE_OF_SEVERAL
from foreclick.datasets.importers.jsonl import read_plain
from foreclick.datasets.rows import Damage, Row, intact, read_rows, source_files, why_nothing
from foreclick.store import StoreCounts, StoreFolder

log = logging.getLogger(__name__)

_TRAJECTORIES_A_COMMIT = 32

_Reader = Callable[[Iterable[Row | Damage]], Iterator[Trajectory | Damage]]


@dataclass(frozen=True)
class ImportReport:
    """What an import did.

    Attributes:
        trajectories, steps: How many were new.
        total: What the store now holds.
        damaged: The rows that could not be read, and were left out.
        corrected: The stored trajectories that were given another reward, thought or error.
    """

    trajectories: int
    steps: int
    total: StoreCounts
    damaged: list[Damage]
    corrected: int = 0


def import_go_browse(source: str | Path, store: str | Path) -> ImportReport:
    """Import Go-Browse trajectories, in any of their three published shapes, and report the damaged rows.

    Args:
        source: A file, a folder or a Hugging Face data set id.
        store: The store's folder. It is made if need be.

    Raises:
        ForeclickError: Nothing could be imported.
    """
    return _import_rows(read_go_browse, source, store)


def import_jsonl(source: str | Path, store: str | Path) -> ImportReport:
    """Import your own agent's trajectories: JSON objects with a `goal` and `steps`, one a line.

    Args:
        source: A file, a folder or a Hugging Face data set id.
        store: The store's folder. It is made if need be.

    Raises:
        ForeclickError: Nothing could be imported.
    """
    return _import_rows(read_plain, source, store)


def import_browsergym(folder: str | Path, store: str | Path, *, allow_pickles: bool = False) -> ImportReport:
    """Import runs of BrowserGym or AgentLab, and report the damaged files.

    Args:
        folder: An episode's folder, or one that holds many.
        store: The store's folder. It is made if need be.
        allow_pickles: Must be true, since the steps are pickles. They are read as data, and never run.

    Raises:
        ForeclickError: Nothing could be imported, or `allow_pickles` is false.
    """
    episodes = episode_folders(folder)
    if not allow_pickles:
        raise ForeclickError(
            f"The steps in {folder} are pickles. Add --allow-pickles (in Python, allow_pickles=True) to read "
            "them as plain data: nothing in them is imported or run."
        )
    return _import(read_episodes(episodes), folder, store, len(episodes))


def _import_rows(read: _Reader, source: str | Path, folder: str | Path) -> ImportReport:
    return _import(read(chain.from_iterable(map(read_rows, source_files(source)))), source, folder)


def _import(
    found: Iterable[Trajectory | Damage], source: str | Path, folder: str | Path, total: int | None = None
) -> ImportReport:
    damaged: list[Damage] = []
    trajectories = progress(_noting_invalid_actions(intact(found, damaged)), "Importing trajectories", total)
    batches = iter(lambda: list(islice(trajectories, _TRAJECTORIES_A_COMMIT)), [])
    first = next(batches, None)
    if first is None:
        raise ForeclickError(f"Nothing in {source} could be imported. {why_nothing(damaged)}")
    with StoreFolder(folder, create=True) as store:
        added = [store.add(batch) for batch in chain([first], batches)]
        new = sum(each.trajectories for each in added), sum(each.steps for each in added)
        return ImportReport(*new, store.counts(), damaged, len(store.corrected))


def _noting_invalid_actions(trajectories: Iterable[Trajectory]) -> Iterator[Trajectory]:
    """A few are an agent's own slips. Many mean a spelling that Foreclick does not know."""
    count, first, bundles = 0, "", 0
    for trajectory in trajectories:
        for step in trajectory.steps:
            if not step.action or step.action.name != INVALID:
                continue
            if step.action.text.startswith(ONE_OF_SEVERAL) or bundled_actions(step.action):
                bundles += 1
            else:
                count += 1
                # Only its first word: the rest may be a password.
                first = first or "".join(re.findall(r"^\W*\w+", step.action.text))
        yield trajectory
    if bundles:
        log.warning("Steps with several actions: %s. They are kept, but make no transition.", f"{bundles:,}")
    if count:
        log.warning(
            "Actions that could not be read: %s; the first starts with %r. Their steps are kept, but make "
            "no transition. See docs/data.md for the spellings.",
            f"{count:,}",
            clip(first, 40),
        )
