"""The far end: one process, with its own copy of the luggage and whatever the job opens."""

import asyncio
import os
import sys
import tempfile
import threading
import time
from collections.abc import Awaitable, Callable
from contextlib import AbstractAsyncContextManager, AsyncExitStack
from pathlib import Path
from typing import Any, Protocol, TypeVar

from foreclick.cluster.bundle import FileBundle
from foreclick.core.errors import ForeclickError

Item_contra = TypeVar("Item_contra", contravariant=True)
Result_co = TypeVar("Result_co", covariant=True)


class Job(Protocol[Item_contra, Result_co]):
    """Plain data. Doing an item twice must be harmless, since a lost worker may have done it."""

    def open(self) -> AbstractAsyncContextManager[Callable[[Item_contra], Awaitable[Result_co]]]: ...


class Worker:
    """Errors that are meant for the user are returned, so that Ray does not dress them in tracebacks."""

    def __init__(self, concurrency: int) -> None:
        self._turns = asyncio.Semaphore(concurrency)
        self._opened = AsyncExitStack()
        threading.Thread(target=_end_with, args=[os.getppid()], daemon=True).start()

    async def open(self, luggage: FileBundle, pickled_job: bytes) -> ForeclickError | None:
        from ray import cloudpickle

        root = self._opened.enter_context(tempfile.TemporaryDirectory(prefix="foreclick-worker-"))
        os.chdir(home := luggage.unpack(Path(root)))
        sys.path.insert(0, str(home))  # The job may name one of the user's modules.
        try:
            self._do = await self._opened.enter_async_context(cloudpickle.loads(pickled_job).open())
        except ForeclickError as error:
            return error
        except ImportError as error:
            return ForeclickError(f"A worker cannot import {error.name}. Install it on every node.")
        return None

    async def do(self, item: Any) -> Any:
        async with self._turns:
            try:
                return await self._do(item)
            except ForeclickError as error:
                return error

    async def close(self) -> None:
        await self._opened.aclose()


def _end_with(node: int) -> None:
    """Without its node a worker would linger, and its browser and sites with it."""
    while os.getppid() == node:
        time.sleep(1)
    os._exit(1)
