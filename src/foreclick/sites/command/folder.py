"""Forking a folder: snapshots that share their unchanged files, and a private copy for each server."""

import os
import re
import shutil
import sqlite3
import stat
import time
from collections.abc import Mapping
from contextlib import closing, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Self

from foreclick.core.errors import ForeclickError, Unscored
from foreclick.core.tasks import Change
from foreclick.sites.command.file_changes import changes_in
from foreclick.sites.command.files import SIDE_FILES, FileVersion, Stamp, copy_file, may_have_journal, scan
from foreclick.sites.command.own_path import has_text, is_settings_file, pattern_of
from foreclick.sites.command.process import CommandProcess
from foreclick.sites.command.workspace import Workspace

MOST_FILES = 200_000
_TRIES = 20
_TICK_NS = 10_000_000  # Two writes within one tick of the file system's clock may leave the same stamp.


class FileEntry(NamedTuple):
    """A file, a link or a folder in a snapshot."""

    stamp: Stamp
    content: FileVersion | None = None
    link: str = ""


@dataclass(frozen=True, eq=False)
class FolderSnapshot:
    entries: Mapping[str, FileEntry]

    def changes_since(self, earlier: Self) -> list[Change]:
        old, new = (
            {path: e.content for path, e in each.entries.items() if e.content} for each in (earlier, self)
        )
        paths = sorted(path for path in old.keys() | new.keys() if old.get(path) is not new.get(path))
        return [change for path in paths for change in changes_in(path, old.get(path), new.get(path))]


class Folder:
    """The user's `state`, which is a folder or one file."""

    def __init__(self, state: Path, workspace: Workspace) -> None:
        self.workspace, self.contents = workspace, workspace.path / "contents"
        self._root, self.only = (state, "") if state.is_dir() else (state.parent, state.name)
        self.request_paths: set[str] = set()  # Those that have changed in a server once it had started.
        self.unused: list[FolderCopy] = []
        if workspace.path.is_relative_to(state):
            raise ForeclickError(f"`state` is {state}, which holds the temporary folder. Name the app's own.")
        self.contents.mkdir(0o700)
        try:
            stamps = self.stamps()
            self.size = sum(each.size for each in stamps.values())
            self._check_size(state, len(stamps))
            self.first = FolderCopy(self, self._root).capture()
            self._check_settings(state)
        except OSError as error:
            raise ForeclickError(
                f"`state` cannot be copied: {error.filename}: {error.strerror}. Check its permissions."
            ) from None

    def stamps(self) -> dict[str, Stamp]:
        """Stamp the user's own files, as they are now."""
        return scan(self._root, self.only)

    def open(self, snapshot: FolderSnapshot) -> "FolderCopy":
        """A folder that was used before needs only the files that differ."""
        try:
            copy = self.unused.pop()
        except IndexError:
            (root := self.workspace.new_folder() / "state").mkdir()
            copy = FolderCopy(self, root)
        copy.fill(snapshot)
        return copy

    def close(self) -> None:
        self.unused.clear()

    def _check_settings(self, state: Path) -> None:
        own_path = pattern_of(state)
        for path, entry in self.first.entries.items():
            if entry.content and is_settings_file(path) and has_text(entry.content.path, own_path):
                raise ForeclickError(
                    f"the path of your own `state` is written in {self._root / path}, so a copy could write "
                    "there. Make it relative, or have `command` set it from {state}."
                )

    def _check_size(self, state: Path, count: int) -> None:
        if count > MOST_FILES:
            raise ForeclickError(
                f"`state` is {state}, which has over {MOST_FILES:,} files. Name only what the app changes."
            )
        if 3 * self.size > (free := shutil.disk_usage(self.contents).free):
            raise ForeclickError(
                f"`state` is {state}, which takes {self.size >> 20:,} MB. Its copies need three times that, "
                f"and {self.workspace.path.parent} has {free >> 20:,} MB free. Set TMPDIR to a larger disk."
            )


class FolderCopy:
    """The folder of one server, which is set as `app` while it runs."""

    def __init__(self, folder: Folder, root: Path) -> None:
        self.app: CommandProcess | None = None
        self._folder, self._root = folder, root
        self._snapshot = FolderSnapshot({})
        self._stamps: dict[str, Stamp] = {}  # Of the files here, when they were those of the snapshot.
        self._own: set[str] | None = None  # The files that name its app's process. None until it has started.

    @property
    def placeholders(self) -> Mapping[str, str]:
        return {"state": str(self._root / self._folder.only)}

    def fill(self, snapshot: FolderSnapshot) -> None:
        """Make it equal to a snapshot, while no app runs."""
        now, entries = scan(self._root), self._snapshot.entries
        kept = {
            path
            for path, entry in snapshot.entries.items()
            if path in now and now[path] == self._stamps.get(path) and entry is entries.get(path)
        }
        for path in reversed(now):
            if path not in kept and not _are_folders(now[path], snapshot.entries.get(path)):
                self._remove(path)
        for path, entry in snapshot.entries.items():
            if path not in kept:
                self._write(path, entry)
        self._snapshot, self._stamps, self._own = snapshot, scan(self._root), None

    def capture(self) -> FolderSnapshot:
        """The app is paused meanwhile, so that its files are of one moment, as after a power cut."""
        has_started = self._own is not None
        if (now := self._scan()) != self._stamps:
            with self.app.paused() if self.app else nullcontext():
                now, read = self._read_changed()
            earlier = self._snapshot.entries
            for path, entry in read.items():
                if entry.content:
                    read[path] = entry._replace(
                        content=entry.content.finish(earlier.get(path, entry).content)
                    )
            if has_started:
                self._folder.request_paths.update(read, self._stamps.keys() - now.keys())
            else:
                self._own = self._pid_files(read)
                now = {path: stamp for path, stamp in now.items() if path not in self._own}
            self._snapshot = FolderSnapshot({path: read.get(path) or earlier[path] for path in now})
            self._stamps = now
        self._own = self._own or set()
        return self._snapshot

    def restore(self, snapshot: FolderSnapshot) -> None:
        """Files that the app has open, or that only its start changes, are its own and stay as they are."""
        ours, theirs = dict(self._snapshot.entries), snapshot.entries
        gone = [path for path in reversed(ours) if path not in theirs]
        new = [path for path, entry in theirs.items() if _differs(entry, ours.get(path))]
        paths = [
            path for path in (*gone, *new) if path in self._folder.request_paths or _is_database(ours, path)
        ]
        is_any_plain = not all(_is_database(ours, path) for path in paths)
        in_use = self.app.open_files() if self.app and is_any_plain else set()
        for path in paths:
            entry = theirs.get(path)
            if entry and entry.content and entry.content.is_database and _is_database(ours, path):
                self._write_database(path, entry.content)
            elif self._root / path in in_use or (not entry and any(self._listing(path))):
                continue
            elif entry:
                self._write(path, entry)
            else:
                self._remove(path)
            if entry:
                file = self._root / path
                ours[path], self._stamps[path] = entry, scan(file.parent, file.name)[file.name]
            else:
                del ours[path], self._stamps[path]
        self._snapshot = FolderSnapshot(ours) if paths else self._snapshot

    def close(self) -> None:
        self.app = None
        self._folder.unused.append(self)

    def _scan(self) -> dict[str, Stamp]:
        stamps = scan(self._root, self._folder.only if self.app is None else "")
        return {path: each for path, each in stamps.items() if path not in self._own} if self._own else stamps

    def _read_changed(self) -> tuple[dict[str, Stamp], dict[str, FileEntry]]:
        """Read until nothing has changed meanwhile, since not every process can be paused."""
        read: dict[str, FileEntry] = {}
        now = self._scan()
        for _ in range(_TRIES):
            changed = {path: stamp for path, stamp in now.items() if stamp != self._stamps.get(path)}
            latest = max(
                (e.changed for stamp in changed.values() for e in (stamp, *stamp.journals)), default=0
            )
            time.sleep(min(max(latest + _TICK_NS - time.time_ns(), 0), _TICK_NS) / 1e9)
            read = {path: entry for path, entry in read.items() if entry.stamp == changed.get(path)}
            with suppress(FileNotFoundError):
                for path in changed.keys() - read.keys():
                    read[path] = self._read(path, changed[path])
            before, now = now, self._scan()
            if now == before and len(read) == len(changed):
                return now, read
        moving = next((path for path in now if now[path] != before.get(path)), "")
        raise Unscored(
            "site", f"{self._root / moving} never stands still. Stop the program that writes to it."
        )

    def _read(self, path: str, stamp: Stamp) -> FileEntry:
        file = self._root / path
        if stat.S_ISLNK(stamp.mode):
            # A link within the state must lead to the copy, and one that leaves it to where it did.
            target = Path(os.path.realpath(file))
            is_inside = target.is_relative_to(self._root)
            return FileEntry(stamp, link=os.path.relpath(target, file.parent) if is_inside else str(target))
        return FileEntry(
            stamp, FileVersion(file, stamp, self._folder.contents) if stat.S_ISREG(stamp.mode) else None
        )

    def _pid_files(self, made_at_start: Mapping[str, FileEntry]) -> set[str]:
        """Another server that found one would take this app for itself, and refuse to start."""
        small = {path: e.content for path, e in made_at_start.items() if e.content and e.stamp.size < 200}
        ids = {str(each.pid).encode() for each in self.app.processes()} if self.app and small else set()
        words = {path: re.findall(rb"\w+", each.path.read_bytes()) for path, each in small.items()}
        return {path for path, e in words.items() if ids & set(e if re.search("pid|lock", path) else e[:1])}

    def _write(self, path: str, entry: FileEntry) -> None:
        file, stamp = self._root / path, entry.stamp
        file.parent.mkdir(parents=True, exist_ok=True)
        if entry.content or entry.link:
            self._remove(path)
        if entry.content:
            copy_file(entry.content.path, file)
        elif entry.link:
            file.symlink_to(entry.link)
        else:
            file.mkdir(exist_ok=True)
        with suppress(PermissionError):
            os.chown(file, stamp.owner, stamp.group, follow_symlinks=False)
        if not entry.link:
            file.chmod(stat.S_IMODE(stamp.mode) | (0o600 if entry.content else 0o700))
        if entry.content:
            os.utime(file, ns=(stamp.modified, stamp.modified))

    def _write_database(self, path: str, content: FileVersion) -> None:
        """Through SQLite, so that the app's open connections see it."""

        def refuse_to_wait(status: int, *_: int) -> None:
            if status in (sqlite3.SQLITE_BUSY, sqlite3.SQLITE_LOCKED):
                raise sqlite3.OperationalError("database is locked")

        with (
            closing(sqlite3.connect(content.address, uri=True)) as source,
            closing(sqlite3.connect(self._root / path, timeout=0.5)) as target,
        ):
            target.execute("PRAGMA synchronous = OFF")
            source.backup(target, progress=refuse_to_wait)
        for ending in ("", *SIDE_FILES):  # The app's next write then leaves another stamp, however soon.
            with suppress(FileNotFoundError):
                os.utime(f"{self._root / path}{ending}", ns=(time.time_ns() - _TICK_NS,) * 2)

    def _listing(self, path: str) -> list[Path]:
        return list(folder.iterdir()) if (folder := self._root / path).is_dir() else []

    def _remove(self, path: str) -> None:
        file = self._root / path
        if file.is_dir() and not file.is_symlink():
            shutil.rmtree(file)
            return
        for ending in ("", *SIDE_FILES) if may_have_journal(file) else ("",):
            Path(f"{file}{ending}").unlink(missing_ok=True)


def _are_folders(stamp: Stamp, entry: FileEntry | None) -> bool:
    return entry is not None and stat.S_ISDIR(stamp.mode) and stat.S_ISDIR(entry.stamp.mode)


def _differs(one: FileEntry, other: FileEntry | None) -> bool:
    return other is None or (one.content, one.link) != (other.content, other.link)


def _is_database(entries: Mapping[str, FileEntry], path: str) -> bool:
    return bool((entry := entries.get(path)) and entry.content and entry.content.is_database)
