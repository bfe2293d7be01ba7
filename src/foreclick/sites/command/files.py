"""The files of a state: noticing which have changed, and keeping a version of one."""

import fcntl
import filecmp
import os
import shutil
import sqlite3
import stat
import tempfile
import weakref
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

JOURNALS = ("-wal", "-journal")
SIDE_FILES = (*JOURNALS, "-shm")

_CLONE = 0x40049409  # Linux's FICLONE.
_SQLITE = b"SQLite format 3\0"


class Stamp(NamedTuple):
    """What changes whenever a file does."""

    mode: int
    owner: int
    group: int
    size: int = 0
    modified: int = 0
    changed: int = 0
    journals: tuple["Stamp", ...] = ()

    @classmethod
    def of(cls, found: os.stat_result) -> "Stamp":
        if stat.S_ISDIR(found.st_mode):
            return cls(found.st_mode, found.st_uid, found.st_gid)
        return cls(
            found.st_mode, found.st_uid, found.st_gid, found.st_size, found.st_mtime_ns, found.st_ctime_ns
        )


def scan(root: Path, only: str = "") -> dict[str, Stamp]:
    """Stamp each file, link and folder under `root` by its path, with every folder before its content.

    A SQLite database's journals are part of its own stamp. With `only`, just that one file is looked at.
    """
    stamps, folders = {"": Stamp.of(root.stat())}, [""]
    names = {only + ending for ending in ("", *SIDE_FILES)}
    while folders:
        prefix = folders.pop()
        with suppress(FileNotFoundError, NotADirectoryError), os.scandir(f"{root}/{prefix}") as entries:
            for entry in entries:
                if only and entry.name not in names:
                    continue
                try:
                    stamp = Stamp.of(entry.stat(follow_symlinks=False))
                except FileNotFoundError:
                    continue
                if stat.S_ISDIR(stamp.mode):
                    folders.append(f"{prefix}{entry.name}/")
                if stat.S_IFMT(stamp.mode) in (stat.S_IFDIR, stat.S_IFREG, stat.S_IFLNK):
                    stamps[prefix + entry.name] = stamp
    for path in sorted(each for each in stamps if each.endswith(SIDE_FILES)):
        if (main := path.rpartition("-")[0]) in stamps and may_have_journal(root / main):
            side = stamps.pop(path)
            if side.size and path.endswith(JOURNALS):
                stamps[main] = stamps[main]._replace(journals=(*stamps[main].journals, side))
    return stamps


def may_have_journal(path: Path) -> bool:
    """Whether it is a SQLite database. A new one may still be empty."""
    return not path.is_symlink() and _header(path) in (_SQLITE, b"")


def _header(path: Path) -> bytes | None:
    with suppress(FileNotFoundError, IsADirectoryError), path.open("rb") as file:
        return file.read(len(_SQLITE))
    return None


def copy_file(source: Path, target: Path) -> None:
    """Share the blocks where the file system can, as on Btrfs and XFS."""
    with source.open("rb") as given, target.open("wb") as made, suppress(OSError):
        fcntl.ioctl(made, _CLONE, given.fileno())
        return
    shutil.copyfile(source, target)


class FileVersion:
    """One version of a file, which is kept in `folder` for as long as a snapshot has it."""

    def __init__(self, source: Path, stamp: Stamp, folder: Path) -> None:
        handle, name = tempfile.mkstemp(dir=folder)
        os.close(handle)
        self.path, self.is_database = Path(name), False
        weakref.finalize(self, _remove, name)
        copy_file(source, self.path)
        for ending in JOURNALS if stamp.journals else ():
            with suppress(FileNotFoundError):
                copy_file(Path(f"{source}{ending}"), Path(name + ending))

    def finish(self, earlier: "FileVersion | None") -> "FileVersion":
        """Have SQLite apply the journals that were copied. Return `earlier` if it has the same bytes."""
        if _header(self.path) == _SQLITE:
            with suppress(sqlite3.DatabaseError), closing(sqlite3.connect(self.path)) as database:
                database.execute("PRAGMA synchronous = OFF")
                database.execute("PRAGMA wal_checkpoint(TRUNCATE)")
                self.is_database = True
        return earlier if earlier and filecmp.cmp(earlier.path, self.path, shallow=False) else self

    @property
    def address(self) -> str:
        """How SQLite opens it without writing or locking."""
        return f"{self.path.as_uri()}?immutable=1"


def _remove(name: str) -> None:
    for ending in ("", *SIDE_FILES):
        Path(name + ending).unlink(missing_ok=True)
