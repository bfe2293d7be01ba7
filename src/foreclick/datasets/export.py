"""From a store to one Parquet file, a row a step. The file appears whole or not at all."""

import logging
from collections.abc import Iterable, Iterator
from dataclasses import asdict, dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from foreclick.core.data_changes import changes_to_json
from foreclick.core.elements import ElementKey
from foreclick.core.errors import ForeclickError
from foreclick.core.outputs import Output, Recogniser
from foreclick.core.progress import progress
from foreclick.core.text import digest
from foreclick.core.tree import parse_tree
from foreclick.core.types import Step, Trajectory
from foreclick.datasets.privacy import Privacy, raw_command, refusal_of_raw, shared_output
from foreclick.safety.masker import map_texts
from foreclick.safety.personal_data import MaskedKind, MaskedPlace
from foreclick.store import StoreFolder

log = logging.getLogger(__name__)

VERSION = 2
# `datasets` prefers this name to any other, so it does not mistake a user's other files for data.
DATA_FILE = Path("data/train-00000-of-00001.parquet")

_COMMAND = "export"
_VERSION_KEY = b"foreclick.export.version"
_MASKED_KEY = b"foreclick.export.masked"
_GROUP_CHARS = 16_000_000
_GROUP_ROWS = 10_000


class _ExportRow(NamedTuple):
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
    changes: str | None = None
    changes_summary: str | None = None


@dataclass(frozen=True)
class ExportReport:
    """What `export_parquet` wrote.

    Attributes:
        file, trajectories, steps, bytes: The Parquet file, and its size.
        masked: Whether sensitive values were masked.
        findings: For each kind of sensitive value, how many the store held.
    """

    file: str
    trajectories: int
    steps: int
    bytes: int
    masked: bool
    findings: list[MaskedKind]


def export_parquet(store: str | Path, out: str | Path, *, mask: bool = True) -> ExportReport:
    """Write a store as Parquet, a row a step, in a folder that `datasets.load_dataset` opens.

    Args:
        store: The store's folder.
        out: The folder to write.
        mask: Whether to mask secrets, e-mail addresses, phone numbers and tokens.
    """
    file = Path(out) / DATA_FILE
    with StoreFolder(store) as source:
        if not source.counts().steps:
            raise ForeclickError(f"{store} has no steps to export. Add some with `foreclick import`.")
        try:
            output = check_export(out, mask=mask)
            output.remove_leftovers(DATA_FILE.as_posix())  # They may be raw, beside a masked export.
            rows = _Rows(Privacy.of(source, mask=mask), mask)
            numbered = ((each, source.trajectory(each)) for each in progress(source.headings(), "Exporting"))
            with output.replacing(DATA_FILE.as_posix()) as scratch:
                steps = _write(rows.of(numbered), scratch, mask)
            finish_export(output)
        except OSError as error:
            advice = "Check that it is a folder, that you may write to it, and the disk's free space"
            raise ForeclickError(f"Cannot export to {out}: {error.strerror or error}. {advice}.") from error
    return ExportReport(str(file), rows.trajectories, steps, file.stat().st_size, mask, rows.scan.findings())


def check_export(out: str | Path, *, mask: bool = True) -> Output:
    """Raise unless a Parquet export may be written to the folder."""
    return open_export(Path(out), mask, _is_export).check(DATA_FILE.as_posix())


def open_export(folder: Path, mask: bool, is_earlier: Recogniser) -> Output:
    """Open the folder of an export of any format. Raw data is refused in one that has a masked export."""
    if not mask and _metadata(folder / DATA_FILE).get(_MASKED_KEY) == b"true":
        raise refusal_of_raw(folder / DATA_FILE)
    return shared_output(folder, _COMMAND, mask, is_earlier)


def finish_export(output: Output) -> None:
    output.finish()
    is_raw = _metadata(output.folder / DATA_FILE).get(_MASKED_KEY) == b"false"
    raw = output.names(raw_command(_COMMAND))
    if output.command == _COMMAND and (raw or is_raw):
        file = output.folder / (raw[-1] if raw else DATA_FILE)
        log.warning("%s, from another export, is not masked. Share the folder without it.", file)


class _Rows:
    def __init__(self, privacy: Privacy, mask: bool) -> None:
        self.scan = privacy.scan
        self.trajectories = 0
        self._privacy, self._mask = privacy, mask
        self._states: dict[str, str] = {}

    def of(self, trajectories: Iterable[tuple[int, Trajectory]]) -> Iterator[_ExportRow]:
        for identifier, stored in trajectories:
            trajectory = self._privacy.without_secrets(stored, identifier) if self._mask else stored
            rows = [self._row(trajectory, step) for step in trajectory.steps]
            states = {row.step: row.state for row in rows}
            for step, row in zip(trajectory.steps, rows, strict=True):
                moved = step.action is not None and step.action.reaches_page
                yield row._replace(next_state=states.get(step.number + 1)) if moved else row
            self.trajectories += 1

    def _row(self, trajectory: Trajectory, step: Step) -> _ExportRow:
        scan, seen = self.scan, step.observation
        at = partial(MaskedPlace, self.trajectories, step.number, hint="")
        goal, url = scan.text(trajectory.goal, at("goal")), scan.text(seen.url, at("url"))
        tree = scan.tree(seen.tree, at("axtree"))
        changes = map_texts(seen.changes, lambda text, _: scan.text(text, at("changes")))
        return _ExportRow(
            trajectory=self.trajectories,
            name=self._privacy.name(trajectory.name, self.trajectories) or None,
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
            changes=None if changes is None else changes_to_json(changes),
            changes_summary=None if changes is None else str(changes),
        )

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


def _is_export(file: Path) -> bool:
    return _VERSION_KEY in _metadata(file)


def _metadata(file: Path) -> dict[bytes, bytes]:
    if not file.is_file():
        return {}
    from pyarrow import ArrowException, parquet

    try:
        return parquet.read_metadata(file).metadata or {}
    except (ArrowException, OSError):
        return {}


def _write(rows: Iterable[_ExportRow], file: Path, masked: bool) -> int:
    import pyarrow as pa  # It is slow to load, and most commands never need it.
    import pyarrow.parquet as pq

    numbers = {"trajectory": pa.int64(), "reward": pa.float64(), "step": pa.int64()}
    texts = dict.fromkeys(("role", "name", "url"), pa.string())
    types = numbers | {"element": pa.struct(texts | {"scope": pa.list_(pa.string()), "position": pa.int64()})}
    columns = [(column, types.get(column, pa.string())) for column in _ExportRow._fields]
    schema = pa.schema(columns, {_VERSION_KEY: str(VERSION), _MASKED_KEY: str(masked).lower()})
    options = {"compression": "zstd", "compression_level": 3, "write_statistics": [*numbers, "site"]}
    written = 0
    with pq.ParquetWriter(file, schema, **options) as writer:
        for group in _row_groups(rows):
            writer.write_table(pa.table(list(zip(*group, strict=True)), schema=schema))
            written += len(group)
    return written


def _row_groups(rows: Iterable[_ExportRow]) -> Iterator[list[_ExportRow]]:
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
