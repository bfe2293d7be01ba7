"""Measuring: world models by matching, rankers by ranking, and agents by `compare` and `blame`."""

from collections.abc import Callable
from typing import TypeVar, TypeVarTuple

from anyio import to_thread

Result = TypeVar("Result")
Arguments = TypeVarTuple("Arguments")


async def in_thread(work: Callable[[*Arguments], Result], *arguments: *Arguments) -> Result:
    """Do long blocking work off the event loop. Ctrl-C does not wait for it, so it must write nothing."""
    return await to_thread.run_sync(work, *arguments, abandon_on_cancel=True)
