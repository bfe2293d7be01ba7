"""A worker's process, with its own copy of the files and whatever the job opens."""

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
    """Plain data that opens on each worker. Doing an item twice must be harmless: a worker may be lost."""

    def open(self) -> AbstractAsyncContextManager[Callable[[Item_contra], Awaitable[Result_co]]]: ...


class Worker:
    """Does a job's items. It returns errors meant for the user, so that Ray adds no traceback to them."""

    def __init__(self, concurrency: int) -> None:
        self._turns = asyncio.Semaphore(concurrency)
        self._opened = AsyncExitStack()
        threading.Thread(target=_end_with, args=[os.getppid()], daemon=True).start()

    async def open(self, bundle: FileBundle, pickled_job: bytes) -> ForeclickError | None:
        from ray import cloudpickle

        root = self._opened.enter_context(tempfile.TemporaryDirectory(prefix="foreclick-worker-"))
        os.chdir(home := bundle.unpack(Path(root)))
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
