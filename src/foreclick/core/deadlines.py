"""Calling a user's code with a deadline that holds even when the code blocks.

All of it runs on one thread with one event loop. So its calls take turns and can share locks and clients,
while the browsers and the deadline run on the caller's loop.
"""

import asyncio
import ctypes
import threading
from collections.abc import Awaitable, Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from typing import Any, TypeVar

from foreclick.core.errors import Unscored

Result = TypeVar("Result")

_TICK_SECONDS = 0.1
_TICKS_TO_END = 10
_LOST = "another call to your code blocked the thread that they share."


class Overdue(Exception):
    """The deadline passed. `modules` are those in which the call was waiting."""

    def __init__(self, modules: set[str]) -> None:
        self.modules = modules


class _Interrupt(BaseException):
    """Raised inside code that holds the thread. `except Exception` does not stop it."""


@dataclass(eq=False)
class _UserCall:
    work: Callable[[], Awaitable[Any]]
    result: Future[tuple[Any, BaseException | None]] = field(default_factory=Future)
    is_awaited: bool = True


_CALL: ContextVar[_UserCall] = ContextVar("call")


class _DaemonThreads(ThreadPoolExecutor):
    """For `asyncio.to_thread`. A pool's own threads would keep the process from ending."""

    def submit(self, function: Callable[..., Result], /, *args: Any, **kwargs: Any) -> Future[Result]:
        future = Future[Result]()

        def run() -> None:
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(function(*args, **kwargs))
                except BaseException as error:
                    future.set_exception(error)

        threading.Thread(target=run, daemon=True).start()
        return future


class _UserLoop:
    """It is abandoned when its thread stays in a call that cannot be interrupted, such as a read."""

    def __init__(self) -> None:
        self.is_abandoned = False
        self._owners: dict[asyncio.Task[Any], _UserCall | None] = {}
        self._loop = asyncio.new_event_loop()
        self._loop.set_default_executor(_DaemonThreads())
        self._loop.set_task_factory(self._make_task)
        self.thread = threading.Thread(target=self._serve, name="user code", daemon=True)
        self.thread.start()

    def start(self, call: _UserCall) -> None:
        self._loop.call_soon_threadsafe(lambda: self._make_task(self._loop, _run(call), call))

    def is_held_by_another(self, call: _UserCall) -> bool:
        """Whether the thread is now in another call, which has a deadline of its own."""
        task = asyncio.current_task(self._loop)
        holder = self._owners.get(task) if task else None
        return holder is not None and holder is not call and holder.is_awaited

    def tasks_of(self, call: _UserCall) -> list[asyncio.Task[Any]]:
        return [task for task, owner in self._owners.copy().items() if owner is call]

    def cancel(self, call: _UserCall) -> None:
        call.result.cancel()
        for task in self.tasks_of(call):
            self._loop.call_soon_threadsafe(task.cancel)

    async def free(self, call: _UserCall) -> None:
        """Make sure that later calls can run, after this one was cancelled."""
        if await self._is_blocked(call):
            thread = ctypes.c_ulong(self.thread.ident or 0)
            ctypes.pythonapi.PyThreadState_SetAsyncExc(thread, ctypes.py_object(_Interrupt))
            if await self._is_blocked(call):
                self.is_abandoned = True
                self._loop.call_soon_threadsafe(self._loop.stop)

    async def _is_blocked(self, call: _UserCall) -> bool:
        has_turned = threading.Event()
        self._loop.call_soon_threadsafe(has_turned.set)
        for _ in range(_TICKS_TO_END):
            await asyncio.sleep(_TICK_SECONDS)
            if has_turned.is_set() or self.is_abandoned or self.is_held_by_another(call):
                return False
        return True

    def _make_task(self, loop: Any, work: Any, call: _UserCall | None = None, **options: Any) -> Any:
        task = asyncio.Task(work, loop=loop, **options)
        self._owners[task] = call or _CALL.get(None)
        task.add_done_callback(self._owners.pop)
        return task

    def _serve(self) -> None:
        while not self.is_abandoned:
            with suppress(SystemExit, KeyboardInterrupt, _Interrupt):  # These escape from a task.
                self._loop.run_forever()
        self._loop.set_exception_handler(lambda *_: None)  # Nobody waits for what is left.
        for task in (left := asyncio.all_tasks(self._loop)):
            task.cancel()
        with suppress(BaseException):
            self._loop.run_until_complete(asyncio.wait(left) if left else asyncio.sleep(0))


_current: _UserLoop | None = None
_starting = threading.Lock()


async def call_within(seconds: float, work: Callable[[], Awaitable[Result]]) -> Result:
    """Return or raise what `work` does, or raise `Overdue`.

    Time in which another call holds the thread does not count.
    """
    if _CALL.get(None):  # The user's code called back into ours, and its own deadline is running.
        return await work()
    loop, call, spent = _user_loop(), _UserCall(work), 0.0
    loop.start(call)
    waiting = asyncio.wrap_future(call.result)
    try:
        while not (await asyncio.wait([waiting], timeout=_TICK_SECONDS))[0]:
            if loop.is_abandoned and call.result.cancel():  # It had not begun.
                return await call_within(seconds, work)
            if loop.is_abandoned and not call.result.done():
                raise Unscored("worker", _LOST)
            spent += _TICK_SECONDS * (not loop.is_held_by_another(call))
            if spent >= seconds and not call.result.done():
                modules = {name for task in loop.tasks_of(call) for name in _waiting_in(task.get_coro())}
                loop.cancel(call)
                await loop.free(call)
                raise Overdue(modules)
    except asyncio.CancelledError:
        loop.cancel(call)
        raise
    finally:
        call.is_awaited = False
        waiting.cancel()
    result: Result
    result, error = waiting.result()
    if error and loop.is_abandoned:
        raise Unscored("worker", _LOST)
    if isinstance(error, asyncio.CancelledError):  # Raised as it is, it would cancel the caller.
        raise RuntimeError("it was cancelled by its own code").with_traceback(error.__traceback__)
    if error:
        raise error
    return result


async def _run(call: _UserCall) -> None:
    if call.result.set_running_or_notify_cancel():
        _CALL.set(call)
        try:
            call.result.set_result((await call.work(), None))
        except BaseException as error:
            call.result.set_result((None, error))


def _user_loop() -> _UserLoop:
    global _current
    with _starting:
        if _current is None or _current.is_abandoned or not _current.thread.is_alive():
            _current = _UserLoop()
        return _current


def _waiting_in(coroutine: Any) -> Iterator[str]:
    while frame := getattr(coroutine, "cr_frame", None):
        yield frame.f_globals.get("__name__", "")
        coroutine = coroutine.cr_await
