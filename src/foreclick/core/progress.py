"""Progress on stderr: silent for short work, a bar on a terminal, an occasional line in a log."""

import sys
from collections.abc import Iterable, Iterator
from typing import TypeVar

from tqdm import tqdm

Item = TypeVar("Item")


def progress(items: Iterable[Item], label: str, total: int | None = None) -> Iterator[Item]:
    pause = 0.2 if sys.stderr.isatty() else 10.0
    yield from tqdm(items, label, total, leave=False, unit="", mininterval=pause, delay=max(pause, 1.0))
