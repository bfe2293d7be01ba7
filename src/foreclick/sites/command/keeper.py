"""A program that runs one app, and ends all its processes when its own input closes.

That input is a pipe from Foreclick, so it closes however Foreclick ends. Its arguments are a file descriptor
to hold until then, and the app's words. It prints the app's process id, and later its exit status.
"""

import ctypes
import os
import signal
import sys
import threading
import time
from contextlib import suppress

_SET_CHILD_SUBREAPER = 36
_GRACE_SECONDS = 0.2
_NOT_FOUND = 127


def main(held: str, *words: str) -> None:
    os.set_inheritable(int(held), False)
    if sys.platform == "linux":  # A process that leaves its parent then becomes ours, and can be found.
        ctypes.CDLL(None).prctl(_SET_CHILD_SUBREAPER, 1)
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
