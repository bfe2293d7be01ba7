"""The guard as its own process, as a person runs it."""

import re
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple


class Addresses(NamedTuple):
    cdp: str
    questions: str


@contextmanager
def guard_command(url: str, folder: Path) -> Iterator[Addresses]:
    """Its log and its output are kept in `folder`."""
    command, output = [sys.executable, "-m", "foreclick", "guard", url, "--headless"], folder / "output.txt"
    with (
        output.open("w") as stderr,
        subprocess.Popen(
            command, cwd=folder, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=stderr
        ) as guard,
    ):
        try:
            if not (cdp := guard.stdout.readline().decode().strip()):
                sys.exit(output.read_text())
            while not (found := re.search(r"another browser at (\S+)\n", output.read_text())):
                time.sleep(0.05)
            yield Addresses(cdp, found[1])
        finally:
            guard.terminate()
