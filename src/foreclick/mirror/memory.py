"""Handing back the memory that one stage has left over, so that a browser has room."""

import ctypes
import gc

from foreclick.core.cache import LINES, PAGES

_M_ARENA_MAX = -8


def share_one_heap() -> None:
    """Otherwise each thread that parses pages keeps its own heap, at the largest size that it had."""
    if set_option := getattr(ctypes.CDLL(None), "mallopt", None):
        set_option(_M_ARENA_MAX, 1)


def release_memory() -> None:
    PAGES.clear()
    LINES.clear()
    gc.collect()
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):  # Only glibc has it, and needs it.
        trim(0)
