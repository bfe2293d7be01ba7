"""From other people's files into a store. Run it again after a stop or a repair: it adds only the new."""

import logging
import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

from foreclick.core.actions import INVALID
from foreclick.core.errors import ForeclickError
from foreclick.core.progress import progress
from foreclick.core.text import clip
from foreclick.core.types import Trajectory
from foreclick.datasets.go_browse import read_go_browse
from foreclick.datasets.plain import read_plain
from foreclick.datasets.rows import Damage, Row, read_rows, source_files
from foreclick.store import Counts, Store

log = logging.getLogger(__name__)

_TRAJECTORIES_A_COMMIT = 32
_DAMAGE_LOGGED = 20

_Reader = Callable[[Iterable[Row | Damage]], Iterator[Trajectory | Damage]]


@dataclass(frozen=True)
class ImportReport:
    """`trajectories` and `steps` count what was new; `total` is what the store now holds."""

    trajectories: int
    steps: int
    total: Counts
    damaged: list[Damage]


def import_go_browse(source: str | Path, store: str | Path) -> ImportReport:
    """Import Go-Browse from a file, a folder or a Hugging Face data set id."""
    return _import(read_go_browse, source, store)


def import_jsonl(source: str | Path, store: str | Path) -> ImportReport:
    """Import trajectories in Foreclick's plain form, one a line."""
    return _import(read_plain, source, store)


def _import(read: _Reader, source: str | Path, folder: str | Path) -> ImportReport:
    damaged: list[Damage] = []
    found = read(chain.from_iterable(map(read_rows, source_files(source))))
    trajectories = progress(_noting_invalid_actions(_intact(found, damaged)), "Importing trajectories")
    batches = iter(lambda: list(islice(trajectories, _TRAJECTORIES_A_COMMIT)), [])
    first = next(batches, None)
    if first is None:
        cause = f"The first problem: {damaged[0]}" if damaged else "It is empty."
        raise ForeclickError(f"Nothing in {source} could be imported. {cause}")
    with Store(folder, create=True) as store:
        added = [store.add(batch) for batch in chain([first], batches)]
        new_trajectories, new_steps = (
            sum(each.trajectories for each in added),
            sum(each.steps for each in added),
        )
        return ImportReport(new_trajectories, new_steps, store.counts(), damaged)


def _intact(found: Iterable[Trajectory | Damage], damaged: list[Damage]) -> Iterator[Trajectory]:
    for each in found:
        if isinstance(each, Trajectory):
            yield each
            continue
        damaged.append(each)
        if len(damaged) <= _DAMAGE_LOGGED:
            log.warning("%s", each)


def _noting_invalid_actions(trajectories: Iterable[Trajectory]) -> Iterator[Trajectory]:
    """A few are an agent's own slips. Many mean a spelling that Foreclick does not know."""
    count, first = 0, ""
    for trajectory in trajectories:
        for step in trajectory.steps:
            if step.action and step.action.name == INVALID:
                count += 1
                # Only its first word: the rest may be a password.
                first = first or "".join(re.findall(r"^\W*\w+", step.action.text))
        yield trajectory
    if count:
        log.warning(
            "Actions that could not be read: %s; the first starts with %r. Their steps are kept, but make "
            "no transition. See docs/data.md for the spellings.",
            f"{count:,}",
            clip(first, 40),
        )
