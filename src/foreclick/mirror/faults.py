"""A fault of ours on one odd page or form costs that page or form, and not the whole mirror."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from foreclick.core.errors import ForeclickError
from foreclick.mirror.evidence import Capture, Gap

log = logging.getLogger(__name__)


@contextmanager
def left_out_on_fault(what: str, capture: Capture | None = None) -> Iterator[None]:
    """Warn of an unexpected error, and note it in `capture`. Its message may hold a secret."""
    try:
        yield
    except (ForeclickError, OSError, MemoryError):
        raise
    except Exception as error:
        trace = error.__traceback__
        while trace and trace.tb_next:
            trace = trace.tb_next
        place = f" in {trace.tb_frame.f_code.co_name}, line {trace.tb_lineno}" if trace else ""
        reason = f"Foreclick failed at it ({type(error).__name__}{place}). Please report that"
        log.warning("Left out: %s. %s.", what, reason)
        if capture:
            capture.note(Gap(key=what, reason=reason))
