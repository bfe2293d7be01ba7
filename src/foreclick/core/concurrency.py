"""Waiting for async work: from a plain function, in a thread, or for several pieces at once."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine, Iterable
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from functools import wraps
from itertools import islice
from typing import Any, ParamSpec, TypeVar, TypeVarTuple

from anyio import to_thread

from foreclick.core.errors import Unscored

Item = TypeVar("Item")
Result = TypeVar("Result")
Parameters = ParamSpec("Parameters")
Arguments = TypeVarTuple("Arguments")


def run_sync(work: Coroutine[Any, Any, Result]) -> Result:
    """Run a coroutine to its end, also where an event loop is already running, as in a notebook."""
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(copy_context().run, lambda: asyncio.run(work)).result()
    return asyncio.run(work)


def sync_twin(function: Callable[Parameters, Coroutine[Any, Any, Result]]) -> Callable[Parameters, Result]:
    """Make `run` from `run_async`: a plain function with the same parameters and docstring."""

    @wraps(function)
    def twin(*values: Parameters.args, **named: Parameters.kwargs) -> Result:
        return run_sync(function(*values, **named))

    twin.__name__ = twin.__qualname__ = function.__name__.removesuffix("_async")
    return twin


async def in_thread(work: Callable[[*Arguments], Result], *arguments: *Arguments) -> Result:
    """Do long blocking work off the event loop. Ctrl-C abandons it, so that must be safe."""
    return await to_thread.run_sync(work, *arguments, abandon_on_cancel=True)


async def gather(works: Iterable[Coroutine[Any, Any, Result]]) -> list[Result]:
    """Run coroutines at once. The first to fail stops the others, and its error is raised as it is."""
    try:
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(work) for work in works]
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from None
    return [task.result() for task in tasks]


async def first_of(*works: Coroutine[Any, Any, object]) -> None:
    """Run coroutines at once until one ends, and then stop the others."""
    tasks = [asyncio.create_task(work) for work in works]
    try:
        await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
    finally:
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)


async def in_batches(
    work: Callable[[Item], Awaitable[Result]], items: Iterable[Item], size: int
) -> list[Result]:
    """Await `work` for each item, `size` at a time, and return the results in order."""
    results, waiting = list[Result](), iter(items)
    while batch := list(islice(waiting, size)):
        results += await asyncio.gather(*map(work, batch))
    return results


async def or_unscored(work: Awaitable[Result]) -> Result | Unscored:
    """Return the result, or the `Unscored` that was raised, so that it stops no other work."""
    try:
        return await work
    except Unscored as failure:
        return failure
