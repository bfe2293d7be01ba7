"""Handing back the memory that one stage has left over, so that a browser has room."""

import ctypes
import gc

from foreclick.core.cache import LINES, PAGES


def release_memory() -> None:
    PAGES.clear()
    LINES.clear()
    gc.collect()
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):  # Only glibc has it, and needs it.
        trim(0)
