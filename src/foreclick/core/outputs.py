"""A command replaces only what it wrote itself and nobody has edited.

A hidden record beside an output has the digest of each file. A digest is added before its file takes its
place, so after a kill at any moment the record knows whichever file is there.
"""

import glob
import hashlib
import os
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Self

from pydantic import BaseModel, ValidationError

from foreclick.core.errors import ForeclickError
from foreclick.core.files import atomic_path, write_text

VERSION = 1
RECORD = ".foreclick-outputs.jsonl"

Recogniser = Callable[[Path], bool]


class _RecordLine(BaseModel):
    """A line of the record."""

    version: int
    command: str = ""
    file: str = ""
    sha256: str = ""


class Output:
    """The files that `command` writes in `folder`, each named by its path from there.

    `is_earlier` recognises by its content a file that was written before there were records, and is asked
    only about a file that the record does not name. `replaces` names other commands whose files may go too.
    """

    def __init__(
        self,
        folder: Path,
        command: str,
        *,
        is_earlier: Recogniser | None = None,
        replaces: Collection[str] = (),
        record: str = RECORD,
    ) -> None:
        self.folder, self.command = folder, command
        self._record, self._is_earlier, self._own = folder / record, is_earlier, {command, *replaces}
        self._entries: dict[str, list[_RecordLine]] = {}
        for entry in _read(self._record):
            self._entries.setdefault(entry.file, []).append(entry)

    def names(self, command: str | None = None) -> list[str]:
        """The files that the record gives to this command, or to another, edited since or not."""
        wanted = {command} if command else self._own
        recorded = (name for name, entries in self._entries.items() if entries[-1].command in wanted)
        return [name for name in recorded if (self.folder / name).exists()]

    def check(self, *names: str) -> Self:
        """Raise unless each may be written. It changes nothing, so call it before the long work."""
        for name in names:
            if (file := self.folder / name).is_dir() and not file.is_symlink():
                raise ForeclickError(f"{file} cannot be written: it is a folder. Choose another path.")
            if objection := self.objection(name):
                raise ForeclickError(
                    f"{file} {objection}, so it is not replaced. Choose another path, or move the file away."
                )
            _require_writable(file)
        return self

    def objection(self, name: str) -> str | None:
        """Say why the file must stay. None if it is absent, empty, or this command's and unedited."""
        file, entries = self.folder / name, self._entries.get(name, [])
        if file.is_symlink():
            return "is a symbolic link"
        if not file.exists():
            return None
        if not file.is_file():
            return "is not a plain file"
        if not entries:
            is_free = not file.stat().st_size or (self._is_earlier and self._is_earlier(file))
            return None if is_free else f"exists, and is not an output of `foreclick {self.command}`"
        present = _sha256(file)
        writers = [entry.command for entry in entries if entry.sha256 == present]
        if not writers:
            return f"has been edited since `foreclick {entries[-1].command}` wrote it"
        return None if self._own.intersection(writers) else f"is an output of `foreclick {writers[-1]}`"

    @contextmanager
    def replacing(self, name: str) -> Iterator[Path]:
        """Yield a scratch path, which takes the file's place when the block completes."""
        file = self.folder / name
        self.check(name)
        with atomic_path(file) as scratch:
            yield scratch
            self.check(name)  # The block may have taken hours.
            new = self._entry(name, scratch)
            unrecorded = file.exists() and name not in self._entries
            self._append([self._entry(name, file), new] if unrecorded else [new])
        self._entries[name] = [new]

    def write(self, name: str, content: str | bytes) -> None:
        with self.replacing(name) as scratch:
            scratch.write_bytes(content.encode(errors="replace") if isinstance(content, str) else content)

    def move_in(self, source: Path, names: Sequence[str]) -> None:
        """Replace these files with those in `source`, in order. All slow work comes before the first move."""
        self.check(*names)
        unrecorded = (name for name in names if name not in self._entries and (self.folder / name).exists())
        new = [self._entry(name, source / name) for name in names]
        self._append([*(self._entry(name, self.folder / name) for name in unrecorded), *new])
        for entry in new:
            (source / entry.file).replace(self.folder / entry.file)
            self._entries[entry.file] = [entry]

    def remove(self, names: Iterable[str]) -> None:
        """Delete those that are this command's and unedited. The others stay."""
        for name in names:
            file = self.folder / name
            if file.resolve().is_relative_to(self.folder.resolve()) and not self.objection(name):
                file.unlink(missing_ok=True)
                self._entries.pop(name, None)

    def remove_leftovers(self, pattern: str) -> None:
        """Delete the half-written files that a killed command left, of names that match the glob."""
        where, _, name = pattern.rpartition("/")
        for leftover in (self.folder / where).glob(f".{name}.[0-9]*.partial"):
            leftover.unlink(missing_ok=True)

    def finish(self) -> None:
        """Forget the digests of what was replaced or removed, which may have been raw data."""
        present = (name for name in sorted(self._entries) if (self.folder / name).exists())
        write_text(self._record, _lines(entry for name in present for entry in self._entries[name]))

    def _entry(self, name: str, content: Path) -> _RecordLine:
        return _RecordLine(version=VERSION, command=self.command, file=name, sha256=_sha256(content))

    def _append(self, entries: list[_RecordLine]) -> None:
        with self._record.open("a", encoding="utf-8") as record:
            record.write(f"\n{_lines(entries)}")  # A kill may have cut the last line short.
        for entry in entries:
            self._entries.setdefault(entry.file, []).append(entry)


class OutputFile:
    """One file at a path that the user named. Making this object checks that it may be written.

    It has a record of its own, since other commands may be writing to the same folder.
    """

    def __init__(self, path: str | Path, command: str, *, is_earlier: Recogniser | None = None) -> None:
        self.path = Path(path).expanduser()
        record = f".{self.path.name}.foreclick"
        self._open = partial(Output, self.path.parent, command, is_earlier=is_earlier, record=record)
        self._open().check(self.path.name)

    @contextmanager
    def replacing(self) -> Iterator[Path]:
        output = self._open()
        output.remove_leftovers(glob.escape(self.path.name))
        with output.replacing(self.path.name) as scratch:
            yield scratch
        output.finish()

    def write(self, text: str) -> None:
        with self.replacing() as scratch:
            scratch.write_text(text, encoding="utf-8", errors="replace")


def _read(record: Path) -> Iterator[_RecordLine]:
    """A damaged line is passed over, so its file counts as somebody else's."""
    if record.is_symlink():
        raise ForeclickError(f"{record} is a symbolic link, and must be a plain file. Delete it.")
    for line in record.read_bytes().splitlines() if record.is_file() else ():
        with suppress(ValidationError):
            entry = _RecordLine.model_validate_json(line)
            if entry.version > VERSION:
                raise ForeclickError(
                    f"{record} is of format {entry.version}, and this Foreclick reads up to {VERSION}. "
                    "Upgrade Foreclick, or choose another path."
                )
            # A folder may come from anyone, and its record must name nothing outside it.
            if entry.file and not (Path(entry.file).is_absolute() or ".." in Path(entry.file).parts):
                yield entry


def _lines(entries: Iterable[_RecordLine]) -> str:
    return "".join(f"{entry.model_dump_json()}\n" for entry in entries)


def _sha256(file: Path) -> str:
    with file.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def _require_writable(file: Path) -> None:
    folder = next(parent for parent in file.absolute().parents if os.path.lexists(parent))
    if not folder.is_dir():
        raise ForeclickError(f"{file} cannot be written: {folder} is not a folder. Choose another path.")
    if not os.access(folder, os.W_OK):
        raise ForeclickError(f"{file} cannot be written: you may not write to {folder}. Choose another path.")
