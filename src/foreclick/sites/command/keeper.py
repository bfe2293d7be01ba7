"""A program that runs one app, and ends all its processes when its own input closes.

That input is a pipe from Foreclick, so it closes however Foreclick ends. Its arguments are a file descriptor
to hold until then, a path that the app must not write to, and the app's words. It prints the app's process
id, and later its exit status.
"""

import ctypes
import os
import signal
import struct
import sys
import threading
import time
from contextlib import suppress
from pathlib import Path

_SET_CHILD_SUBREAPER = 36
_NEW_MOUNTS, _NEW_USERS = 0x20000, 0x10000000
_BIND, _RECURSIVE, _SLAVE = 0x1000, 0x4000, 0x80000
_MOUNT_SETATTR, _AT_CWD, _AT_RECURSIVE, _READ_ONLY = 442, -100, 0x8000, struct.pack("4Q", 1, 0, 0, 0)
_GRACE_SECONDS = 0.2
_NOT_FOUND = 127


def main(held: str, protected: str, *words: str) -> None:
    os.set_inheritable(int(held), False)
    if sys.platform == "linux":  # A process that leaves its parent then becomes ours, and can be found.
        ctypes.CDLL(None).prctl(_SET_CHILD_SUBREAPER, 1)
        if protected:
            _make_read_only(os.fsencode(protected))
    streams = [(os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDONLY, 0), (os.POSIX_SPAWN_DUP2, 2, 1)]
    usual = (signal.SIGPIPE, signal.SIGXFSZ)  # Python ignores these, and the app would too.
    try:
        app = os.posix_spawnp(words[0], words, os.environ, file_actions=streams, setpgroup=0, setsigdef=usual)
    except OSError as error:
        print(f"{words[0]}: {error.strerror}", file=sys.stderr)
        _tell(0, _NOT_FOUND)
        return
    signal.signal(signal.SIGTERM, lambda *_: _end_all(app))
    _tell(app)
    threading.Thread(target=_reap, args=[app], daemon=True).start()
    os.read(0, 1)
    _end_all(app)


def _make_read_only(path: bytes) -> None:
    """For this process and its children alone. Some systems let no ordinary user do that."""
    library, user, group, folder = ctypes.CDLL(None), os.geteuid(), os.getegid(), Path.cwd()
    if user and not _may_map_users(library):
        return
    if library.unshare(_NEW_MOUNTS | (_NEW_USERS if user else 0)):
        return
    if user:
        _map_to_itself(user, group)
    if library.mount(None, b"/", None, _RECURSIVE | _SLAVE, None):  # Or the mount would be everybody's.
        return
    if not library.mount(path, path, None, _BIND | _RECURSIVE, None):
        flags, size = ctypes.c_long(_AT_RECURSIVE), ctypes.c_size_t(len(_READ_ONLY))
        library.syscall(_MOUNT_SETATTR, ctypes.c_long(_AT_CWD), path, flags, _READ_ONLY, size)
        os.chdir(folder)  # It may lie under the new mount.


def _may_map_users(library: ctypes.CDLL) -> bool:
    """A child tries it, since a process that has left its user's namespace cannot go back."""
    user, group = os.geteuid(), os.getegid()
    if not (child := os.fork()):
        with suppress(OSError):
            if not library.unshare(_NEW_MOUNTS | _NEW_USERS):
                _map_to_itself(user, group)
                os._exit(0)
        os._exit(1)
    return not os.waitpid(child, 0)[1]


def _map_to_itself(user: int, group: int) -> None:
    Path("/proc/self/setgroups").write_text("deny")
    Path("/proc/self/uid_map").write_text(f"{user} {user} 1")
    Path("/proc/self/gid_map").write_text(f"{group} {group} 1")


def _tell(*numbers: int) -> None:
    with suppress(BrokenPipeError):
        os.write(1, "".join(f"{each}\n" for each in numbers).encode())


def _reap(app: int) -> None:
    """Leave once the app and all that it started have ended."""
    with suppress(ChildProcessError):
        while True:
            child, status = os.wait()
            if child == app:
                _tell(os.waitstatus_to_exitcode(status))
    with suppress(OSError):  # Only Linux hands us its orphans.
        os.killpg(app, signal.SIGKILL)
    os._exit(0)


def _end_all(app: int) -> None:
    import psutil

    # A polite signal comes first, since `sudo` passes on no other.
    for number in (signal.SIGTERM, *[signal.SIGKILL] * 25):
        for process in psutil.Process().children(recursive=True):
            with suppress(psutil.Error):
                process.send_signal(number)
        with suppress(OSError):
            os.killpg(app, signal.SIGCONT)
        time.sleep(_GRACE_SECONDS)
    os._exit(1)


if __name__ == "__main__":
    main(*sys.argv[1:])
