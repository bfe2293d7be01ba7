"""Deciding with the user's own function."""

import inspect
from collections.abc import Awaitable, Callable

import numpy as np

from foreclick.core.concurrency import in_thread
from foreclick.guarding.rulings import Answer
from foreclick.guarding.write import Write

Approve = Callable[[Write], Awaitable[bool] | bool]


class FunctionDecider:
    """A plain function runs on a thread, so it may wait for a person."""

    def __init__(self, approve: Approve) -> None:
        self._approve = approve

    def wants(self, url: str) -> bool:
        return False

    async def decide(self, write: Write) -> Answer:
        approve = self._approve
        result = approve(write) if inspect.iscoroutinefunction(approve) else await in_thread(approve, write)
        result = await result if inspect.isawaitable(result) else result
        if not isinstance(result, bool | np.bool | None):  # The text "no" would be true.
            raise TypeError(f"`approve` returned a {type(result).__name__}, and not True or False")
        return Answer(bool(result), "function")
