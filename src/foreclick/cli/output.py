"""A command's output. Data goes to stdout, and everything else to stderr."""

import json
import logging
import sys
import warnings
from dataclasses import asdict
from functools import cache
from typing import Any

from tqdm import tqdm

from foreclick.core.text import legible


def say(message: str) -> None:
    """Write one line to stderr, past any progress bar, without a page's or a file's control characters."""
    tqdm.write(legible(message), file=sys.stderr)


def print_json(record: Any) -> None:
    print(json.dumps(asdict(record), indent=2, allow_nan=False))


def report_on_stderr() -> None:
    """Send the package's log and Python's warnings to `say`."""
    logger = logging.getLogger("foreclick")
    logger.setLevel(logging.INFO)
    logger.handlers, logger.propagate = [_OneLine()], False
    say_once = cache(say)  # Python forgets what it has shown whenever any code changes a filter.
    warnings.showwarning = lambda message, *_, **__: say_once(f"warning: {message}")


class _OneLine(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(("warning: " if record.levelno >= logging.WARNING else "") + record.getMessage())
