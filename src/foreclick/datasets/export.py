"""From a store to one Parquet file, a row a step. The file appears whole or not at all."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq

from foreclick.core.elements import ElementKey
from foreclick.core.errors import ForeclickError
from foreclick.core.files import replacing
from foreclick.core.progress import progress
from foreclick.core.text import digest
from foreclick.core.tree import parse_tree
from foreclick.core.types import Step, Trajectory
from foreclick.safety.sharing import Finding, KnownValues, Place, Scan
from foreclick.store import Store

VERSION = 1
# `datasets` prefers this name to any other, so it does not mistake a user's other files for data.
DATA_FILE = Path("data/train-00000-of-00001.parquet")

_VERSION_KEY = b"foreclick.export.version"
_MASKED_KEY = b"foreclick.export.masked"
_GROUP_CHARS = 16_000_000
_GROUP_ROWS = 10_000
_DIGEST = re.compile(r"[\da-f]{24}")


class _Row(NamedTuple):
    trajectory: int
    name: str | None
    site: str
    goal: str
    reward: float | None
    step: int
    url: str
    axtree: str
    action: str | None
    element: dict[str, Any] | None
    thought: str
    error: str
    settled: str
    state: str
    next_state: str | None = None


_NOT_TEXT = {"trajectory": pa.int64(), "reward": pa.float64(), "step": pa.int64()}
_ELEMENT = pa.struct(
    dict.fromkeys(("role", "name", "url"), pa.string())
    | {"scope": pa.list_(pa.string()), "position": pa.int64()}
)
_TYPES = _NOT_TEXT | {"element": _ELEMENT}
_SCHEMA = pa.schema([(column, _TYPES.get(column, pa.string())) for column in _Row._fields])


@dataclass(frozen=True)
class ExportReport:
    """`findings` has an entry for each kind, and counts what the store held, masked or not."""

    file: str
    trajectories: int
    steps: int
    bytes: int
    masked: bool
    findings: list[Finding]


def export_parquet(store: str | Path, out: str | Path, *, mask: bool = False) -> ExportReport:
    """Write a folder that `datasets.load_dataset` opens, and report the sensitive values in it."""
    file = Path(out) / DATA_FILE
    with Store(store) as source:
        counts = source.counts()
        if not counts.steps:
            raise ForeclickError(f"{store} has no steps to export. Add some with `foreclick import`.")
        try:
            _make_room(file)
            known = KnownValues(progress(source.trajectories(), "Scanning", counts.trajectories))
            rows = _Rows(known, mask)
            steps = _write(
                rows.of(progress(source.trajectories(), "Exporting", counts.trajectories)), file, mask
            )
        except OSError as error:
            advice = "Check that it is a folder, that you may write to it, and the disk's free space"
            raise ForeclickError(f"Cannot export to {out}: {error.strerror or error}. {advice}.") from error
    return ExportReport(str(file), rows.trajectories, steps, file.stat().st_size, mask, rows.scan.findings())


class _Rows:
    def __init__(self, known: KnownValues, mask: bool) -> None:
        self.scan = Scan(known, mask=mask)
        self.trajectories = 0
        self._mask = mask
        self._states: dict[str, str] = {}

    def of(self, trajectories: Iterable[Trajectory]) -> Iterator[_Row]:
        for trajectory in trajectories:
            rows = [self._row(trajectory, step) for step in trajectory.steps]
            states = {row.step: row.state for row in rows}
            for step, row in zip(trajectory.steps, rows, strict=True):
                moved = step.action is not None and step.action.reaches_page
                yield row._replace(next_state=states.get(step.number + 1)) if moved else row
            self.trajectories += 1

    def _row(self, trajectory: Trajectory, step: Step) -> _Row:
        scan, seen = self.scan, step.observation
        at = partial(Place, self.trajectories, step.number, hint="")
        goal, url = scan.text(trajectory.goal, at("goal")), scan.text(seen.url, at("url"))
        tree = scan.tree(seen.tree, at("axtree"))
        return _Row(
            trajectory=self.trajectories,
            name=None if self._betrays(trajectory.name) else scan.text(trajectory.name, at("name")),
            site=scan.text(trajectory.site, at("site")),
            goal=goal,
            reward=trajectory.reward,
            step=step.number,
            url=url,
            axtree=tree,
            action=None if step.action is None else str(scan.action(step.action, at("action"))),
            element=_element(step, tree, url),
            thought=scan.text(step.thought, at("thought")),
            error=scan.text(seen.error, at("error")),
            settled=seen.settled,
            state=self._state(tree, url),
        )

    def _betrays(self, name: str) -> bool:
        """A trajectory imported without an id is named by a digest of its unmasked steps."""
        return self._mask and _DIGEST.fullmatch(name) is not None

    def _state(self, tree: str, url: str) -> str:
        """From the text as exported: the store's key digests the real values, and would confirm a guess."""
        address = digest(tree, url)
        if address not in self._states:
            self._states[address] = parse_tree(tree, url).key
        return self._states[address]


def _element(step: Step, tree: str, url: str) -> dict[str, Any] | None:
    """From the tree as exported, so that it holds no masked value and finds its element there."""
    target = step.action.target if step.action else None
    key = ElementKey.of(parse_tree(tree, url), target) if target else None
    return asdict(key) if key else None


def _make_room(file: Path) -> None:
    file.parent.mkdir(parents=True, exist_ok=True)
    if file.exists() and not _is_export(file):
        raise ForeclickError(
            f"{file} exists and is not a Foreclick export. Move it, or choose another folder."
        )
    # What a killed export left may be unmasked, and must not be shared along with a masked one.
    for leftover in file.parent.glob(f".{file.name}.*.partial"):
        leftover.unlink(missing_ok=True)


def _is_export(file: Path) -> bool:
    try:
        return _VERSION_KEY in (pq.read_metadata(file).metadata or {})
    except (pa.ArrowException, OSError):
        return False


def _write(rows: Iterable[_Row], file: Path, masked: bool) -> int:
    schema = _SCHEMA.with_metadata({_VERSION_KEY: str(VERSION), _MASKED_KEY: str(masked).lower()})
    options = {"compression": "zstd", "compression_level": 3, "write_statistics": [*_NOT_TEXT, "site"]}
    written = 0
    with replacing(file) as scratch, pq.ParquetWriter(scratch, schema, **options) as writer:
        for group in _row_groups(rows):
            writer.write_table(pa.table(list(zip(*group, strict=True)), schema=schema))
            written += len(group)
    return written


def _row_groups(rows: Iterable[_Row]) -> Iterator[list[_Row]]:
    """Cut by size, since one tree may be a thousand times another."""
    group, size = [], 0
    for row in rows:
        group.append(row)
        size += sum(len(cell) for cell in row if isinstance(cell, str))
        if size >= _GROUP_CHARS or len(group) >= _GROUP_ROWS:
            yield group
            group, size = [], 0
    if group:
        yield group
