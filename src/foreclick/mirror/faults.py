"""A fault of ours on one odd page or form costs that page or form, and not the whole mirror."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from traceback import extract_tb

from foreclick.core.errors import ForeclickError, Unscored
from foreclick.mirror.evidence import Capture, Gap

log = logging.getLogger(__name__)


@contextmanager
def left_out_on_fault(what: str, capture: Capture | None = None) -> Iterator[None]:
    """Warn of a failed browser or an unexpected error, and note it in `capture`."""
    try:
        yield
    except Exception as error:
        if isinstance(error, ForeclickError | OSError | MemoryError) and not isinstance(error, Unscored):
            raise
        reason = error.reason.removesuffix(".") if isinstance(error, Unscored) else _described(error)
        log.warning("Left out: %s. %s.", what, reason)
        if capture:
            capture.note(Gap(key=what, reason=reason))


def _described(error: Exception) -> str:
    """Its own message may hold a secret."""
    frame = extract_tb(error.__traceback__)[-1]
    place = f"{type(error).__name__} in {frame.name}, line {frame.lineno}"
    return f"Foreclick failed at it ({place}). Please report that"
