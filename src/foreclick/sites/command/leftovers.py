"""A program that kills the apps of a workspace whose keepers were killed. Its argument is the folder."""

import os
import sys
from contextlib import suppress
from pathlib import Path

import psutil

MARKER = "FORECLICK_WORKSPACE"  # In the environment of each app.
OUTPUT = "output.log"

_ROUNDS = 10  # An app may start more processes meanwhile.


def main(workspace: str) -> None:
    for _ in range(_ROUNDS):
        if not (left := _processes_of(workspace)):
            return
        for process in left:
            with suppress(psutil.Error):
                process.kill()
        psutil.wait_procs(left, 0.1)


def _processes_of(workspace: str) -> set[psutil.Process]:
    """Know an app by its environment or, if it has cleared that, by where its errors go."""
    found = set()
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            errors = Path(os.path.realpath(f"/proc/{process.pid}/fd/2"))
            writes_there = errors.name.startswith(OUTPUT) and errors.is_relative_to(workspace)
            if writes_there or process.environ().get(MARKER) == workspace:
                found |= {process, *process.children(recursive=True)}
    return found


if __name__ == "__main__":
    main(sys.argv[1])
