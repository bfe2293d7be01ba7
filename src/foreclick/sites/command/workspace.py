"""The temporary folder that holds a site's copies. It does not outlive its owner, even after a kill."""

import fcntl
import os
import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

_PREFIX = "foreclick-app-"
_LEFTOVERS = str(Path(__file__).with_name("leftovers.py"))
# It waits for its input to end. Unless the owner has said that all is done, it runs two programs first.
_CLEANER = """read -r said; cat
[ "$said" ] || { "$1" -I "$2" "$0"; shift 2; "$@"; }
chmod -R u+rwX "$0"; rm -rf "$0"
"""


class Workspace:
    """Making one removes those whose owner and cleaner were both killed, with their processes."""

    def __init__(self) -> None:
        _remove_abandoned()
        while (lock := _lock(path := Path(tempfile.mkdtemp(prefix=_PREFIX)).resolve())) is None:
            pass  # Another start took it for abandoned.
        self.path, self._lock = _opened_to_apps(path), lock
        self._cleaner: subprocess.Popen[bytes] | None = None
        self._input, self.held = os.pipe()  # The cleaner waits for every process that has `held`.

    def watch(self, command: Sequence[str], environment: Mapping[str, str]) -> None:
        """Start the cleaner, which runs `command` if this process ends before `close`."""
        self._cleaner = _start_cleaner(self.path, self._input, command, environment)

    def new_folder(self) -> Path:
        return _opened_to_apps(Path(tempfile.mkdtemp(dir=self.path)))

    def close(self) -> None:
        os.write(self.held, b"done\n")
        os.close(self.held)
        cleaner = self._cleaner or _start_cleaner(self.path, self._input, (), {})
        with suppress(subprocess.TimeoutExpired):  # A child of `os.fork` may still have the pipe.
            cleaner.wait(30)
        os.close(self._input)
        os.close(self._lock)


def copy_folder_of(path: Path) -> Path | None:
    """Return the folder of a workspace that a path is in, such as one server's copy."""
    at = next((at for at, part in enumerate(path.parts) if part.startswith(_PREFIX)), None)
    return None if at is None else Path(*path.parts[: at + 2])


def _opened_to_apps(folder: Path) -> Path:
    """An app that root starts may change its user. Others can then pass through, but not list."""
    folder.chmod(0o711 if os.geteuid() == 0 else 0o700)
    return folder


def _lock(folder: Path) -> int | None:
    """Lock a folder of this user's. The lock goes with the process."""
    try:
        handle = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    except OSError:
        return None
    with suppress(OSError):
        fcntl.flock(handle, fcntl.LOCK_EX | fcntl.LOCK_NB)
        if folder.stat().st_uid == os.geteuid():
            return handle
    os.close(handle)
    return None


def _start_cleaner(
    folder: Path, pipe: int, command: Sequence[str], environment: Mapping[str, str]
) -> subprocess.Popen[bytes]:
    return subprocess.Popen(
        ["/bin/sh", "-c", _CLEANER, str(folder), sys.executable, _LEFTOVERS, *command],
        stdin=pipe,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        env={**os.environ, **environment},
        start_new_session=True,
    )


def _remove_abandoned() -> None:
    for folder in Path(tempfile.gettempdir()).resolve().glob(_PREFIX + "?" * 8):
        if (lock := _lock(folder)) is not None:
            _start_cleaner(folder, subprocess.DEVNULL, (), {}).wait()
            os.close(lock)
