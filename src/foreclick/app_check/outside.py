"""Which of the files and servers that an app uses hold state that no fork gets a copy of."""

import os
import re
import stat
import tempfile
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

from foreclick.app_check.connections import AppConnections
from foreclick.app_check.findings import AppFinding, listed
from foreclick.sites.command.process import KEEPER
from foreclick.sites.command.settings import SiteFile
from foreclick.sites.command.workspace import copy_folder_of

LOG = re.compile(r"(?:[._-]log(?:[.-][\d.-]+)?(?:\.gz)?|/logs?/[^/]*|\.out|/(?:std)?out(?:put)?(?:\.txt)?)$")
_NO_FILE = re.compile(r"/(?:proc|sys|dev(?!/shm/))/")
_COMPILED = re.compile(
    r"/(?:__pycache__|hsperfdata_[^/]*|(?:node|v8)-compile-cache[^/]*|bootsnap|opcache|go-build)/"
    r"|\.(?:py[co]|php\.bin)$"
)
_LOCK = re.compile(r"pid|lock|lck")
_SESSION = re.compile(r"sess", re.IGNORECASE)
_MOST_FILES, _MOST_FOLDERS = 20_000, 10

_Version = tuple[int, int, int] | None  # A file's inode, size and time. None if there is no file.


@dataclass(frozen=True)
class _FirstUse:
    version: _Version
    flags: int


class OutsideUse:
    """What an app's servers have done beyond their copies. One thread notes, and any may ask."""

    def __init__(self, file: SiteFile) -> None:
        self.is_complete = True  # Whether every write and connection was seen.
        self.connections = AppConnections(file.database)
        self.refused: set[Path] = set()
        self.of_other_copies: set[Path] = set()
        self._file, self._temporary = file, Path(tempfile.gettempdir()).resolve()
        self._files: dict[Path, _FirstUse] = {}
        self._outputs: set[Path] = set()
        self._before_writes: set[Path] | None = None

    def note_write(self, path: Path, flags: int, copy: Path | None = None) -> bool:
        """Note a file before the server of `copy` changes it. Return False if it is in the user's state."""
        if self._file.state and path.is_relative_to(self._file.state):
            self.refused.add(path)
            return False
        if folder := copy_folder_of(path):
            if copy and folder != copy and path.is_relative_to(folder / "state"):
                self.of_other_copies.add(path.relative_to(folder / "state"))
        elif not (path in self._files or _NO_FILE.match(str(path))):
            if len(self._files) >= _MOST_FILES:
                self.is_complete = False
            elif not _COMPILED.search(str(path)):
                self._files[path] = _FirstUse(_version_of(path), flags)
        return True

    def expect_writes(self) -> None:
        """A file that is first used from now on may be a ledger, though it is named like a log."""
        self._before_writes = set(self._files.copy())

    def note_output(self, process: int) -> None:
        """A server's output may be sent to any file. A helper's may be data, so only errors tell."""
        with suppress(OSError):
            self._outputs.add(Path(f"/proc/{process}/fd/2").readlink())

    def note_connection(self, address: tuple[str, int], keeper: int) -> None:
        if not copy_folder_of(Path(address[0])):
            self.connections.note(address, keeper)

    def sample(self) -> None:
        """Note what the servers have open at this moment. Only Linux says what it is open for."""
        for keeper in psutil.Process().children():
            with suppress(psutil.Error):
                if keeper.cwd() == str(self._file.path.parent) and str(KEEPER) in keeper.cmdline():
                    for process in keeper.children(recursive=True):
                        self._sample(process, keeper.pid)

    def shared_files(self) -> set[Path]:
        """Those that it has changed, and the databases that it has opened to change."""
        return {path for path in self._used() if not self._is_output(path)}

    def findings(self) -> list[AppFinding]:
        found = []
        if self.refused:
            text = f"The app was kept from writing {listed(self.refused.copy())}, in your own `state`."
            found.append(AppFinding("outside", "failed", text, "Give it that path under {state}."))
        if self.of_other_copies:
            text = f"One copy of the app wrote to another's {listed(self.of_other_copies.copy())}."
            fix = "The app saves the path of its {state} in that state. Have `command` set it at each start."
            found.append(AppFinding("outside", "failed", text, fix))
        by_folder = defaultdict(list)
        for path in sorted(self.shared_files()):
            by_folder[path.parent].append(path)
        groups = list(by_folder.values())
        groups[_MOST_FOLDERS:] = filter(None, [[path for each in groups[_MOST_FOLDERS:] for path in each]])
        found += map(self._finding, groups)
        logs = [path for path in self._used() if self._is_output(path)]
        if self._before_writes is not None and (late := set(logs) - self._before_writes - self._outputs):
            text = f"Only writes added to {listed(late)}, outside `state`. It was taken for a log."
            found.append(AppFinding("outside", "untried", text, "If it is data, move it under {state}."))
            logs = [each for each in logs if each not in late]
        if logs:
            found.append(AppFinding("outside", "note", f"All copies write their output to {listed(logs)}."))
        return found + self.connections.findings()

    def _sample(self, process: psutil.Process, keeper: int) -> None:
        state = self._file.state
        for file in process.open_files():
            if file.fd in (1, 2):
                self._outputs.add(Path(file.path))
            elif getattr(file, "mode", "") != "r" and not (state and Path(file.path).is_relative_to(state)):
                self.note_write(Path(file.path), getattr(file, "flags", 0))
        for each in process.net_connections("tcp"):
            if each.raddr:
                self.note_connection((each.raddr.ip, each.raddr.port), keeper)

    def _finding(self, paths: list[Path]) -> AppFinding:
        changed = [path for path in paths if _version_of(path) != self._files[path].version]
        text = f"wrote {listed(changed)}" if changed else f"has opened {listed(paths)} for writing"
        fix = "Move it into `state`, and give the app its path under {state}."
        if any(_SESSION.search(f"{each.parent.name}/{each.name}") for each in paths):
            fix = "Have the app keep its sessions under {state}, as PHP does with session.save_path."
        elif not paths[0].is_relative_to(self._file.path.parent):
            fix += " If it has no setting for that, set HOME, XDG_CACHE_HOME or TMPDIR under [env]."
        text = f"The app {text}, outside `state`, so all forks share that."
        return AppFinding("outside", "failed", text + " What it wrote is still there." * bool(changed), fix)

    def _used(self) -> list[Path]:
        return [path for path, first in self._files.copy().items() if self._holds_state(path, first)]

    def _holds_state(self, path: Path, first: _FirstUse) -> bool:
        if (now := _version_of(path)) == first.version:
            return bool(now and first.flags & os.O_RDWR) and _head(path).startswith(b"SQLite format 3")
        if not now:  # The journal of a database comes and goes.
            return not (_LOCK.search(path.name.lower()) or path.name.endswith(("-wal", "-shm", "-journal")))
        # A new name in the temporary folder is a scratch file, which a server had no time to remove.
        is_scratch = first.flags & os.O_EXCL and path.parent == self._temporary
        is_lock = _LOCK.search(path.name.lower()) and re.fullmatch(rb"[\d\s]*", _head(path))
        return not (is_lock or (is_scratch and not _SESSION.search(path.name)))

    def _is_output(self, path: Path) -> bool:
        return path in self._outputs or bool(LOG.search(str(path)))


def _version_of(path: Path) -> _Version:
    with suppress(OSError):
        if stat.S_ISREG((found := path.lstat()).st_mode):
            return found.st_ino, found.st_size, found.st_mtime_ns
    return None


def _head(path: Path) -> bytes:
    with suppress(OSError), path.open("rb") as file:
        return file.read(64)
    return b""
