"""The browser and the sites of all rollouts, on an event loop of their own. Any thread may call."""

import asyncio
import concurrent.futures.thread  # noqa: F401 - Its exit handler must be registered before ours.
import os
import threading
from collections.abc import Callable, Coroutine
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

from foreclick.browser.cdp.chromium import find_chromium
from foreclick.core.concurrency import first_of
from foreclick.core.errors import ForeclickError
from foreclick.environment.browser import Browser, end_when_hung
from foreclick.rl.groups import Groups
from foreclick.rl.rollout import Rollout, RolloutTurn
from foreclick.rl.starts import Start
from foreclick.rl.tasks import TrainingTasks

Result = TypeVar("Result")

MAX_CHARS = 6000
BOUNDS = {"max_chars": (400, None)}

_HUNG_SECONDS = 30
_OPEN: set["RolloutHost"] = set()


class RolloutHost:
    """Its loop keeps the browser answered while a trainer computes. It closes at exit, if not before."""

    def __init__(self, tasks: TrainingTasks, max_chars: int = MAX_CHARS) -> None:
        find_chromium()  # Without one, no rollout would ever have a reward.
        self.tasks, self.max_chars = tasks, max_chars
        self.browser = Browser()
        self.groups = Groups(self.browser)
        self.rollouts: set[Rollout] = set()
        self._loop, self._closing = asyncio.new_event_loop(), asyncio.Event()
        self._calls: set[asyncio.Task[Any]] = set()
        self._lock = threading.RLock()  # A slot that is collected may submit at any moment.
        self._thread = threading.Thread(target=self._run, name="foreclick-rollouts", daemon=True)
        self._thread.start()
        _OPEN.add(self)

    def submit(self, work: Callable[[], Coroutine[Any, Any, Result]]) -> Future[Result]:
        """Begin some work on the loop. Work begins in the order in which it was submitted."""

        async def tracked() -> Result:
            self._calls.add(call := asyncio.create_task(work()))
            call.add_done_callback(self._calls.discard)
            return await asyncio.shield(call)  # A caller that gives up must not leave half a step.

        with self._lock:
            if self not in _OPEN:
                raise ForeclickError("These environments are closed. Use them inside their `with` block.")
            return asyncio.run_coroutine_threadsafe(tracked(), self._loop)

    def close(self) -> None:
        """Stop the work in progress, Chromium and the sites."""
        with self._lock:
            if self in _OPEN:
                _OPEN.remove(self)
                self._loop.call_soon_threadsafe(self._closing.set)
        self._thread.join()

    async def end(self, rollout: Rollout | None) -> None:
        if rollout:
            await rollout.close()
            self.rollouts.discard(rollout)

    def _run(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self._loop) as runner:
            runner.run(self._serve())

    async def _serve(self) -> None:
        async with self.browser:
            await first_of(self._closing.wait(), end_when_hung(self.browser, _HUNG_SECONDS))
            for call in self._calls:
                call.cancel()
            await asyncio.gather(*self._calls, return_exceptions=True)
            while self.rollouts:
                await self.rollouts.pop().close()
            await self.groups.close()


class RolloutSlot:
    """Holds one rollout at a time, as an environment of TRL or a session of OpenEnv does."""

    def __init__(self, host: RolloutHost) -> None:
        self._host = host
        self._rollout: Rollout | None = None

    def reset(self, start: Start) -> RolloutTurn:
        host = self._host
        try:
            task = host.tasks[start.task]
        except ForeclickError:
            self.close()  # Or the earlier rollout's reward would pass for this one's.
            raise
        earlier, rollout = self._rollout, Rollout(host.groups, task, start, host.max_chars)
        self._rollout = rollout

        async def begin() -> RolloutTurn:
            host.rollouts.add(rollout)
            await host.end(earlier)
            return await rollout.begin()

        return host.submit(begin).result()

    def act(self, action: object) -> Future[RolloutTurn]:
        rollout = self._current
        return self._host.submit(lambda: rollout.act(action))

    def observe(self, start: object, find: object) -> Future[RolloutTurn]:
        rollout = self._current
        return self._host.submit(lambda: rollout.observe(start, find))

    def finish(self) -> RolloutTurn:
        return self._host.submit(self._current.finish).result()

    def close(self) -> None:
        """It does not wait, since a server may call it on its own event loop."""
        earlier, self._rollout = self._rollout, None
        if earlier:
            with suppress(ForeclickError):  # The host has closed, and its rollouts with it.
                self._host.submit(partial(self._host.end, earlier))

    def __del__(self) -> None:
        self.close()

    @property
    def _current(self) -> Rollout:
        if not self._rollout:
            raise ForeclickError("No episode is under way. Call reset first.")
        return self._rollout


def _close_all() -> None:
    for host in list(_OPEN):
        host.close()


# `atexit` would be too late: by then Python has shut down the threads on which closing waits for processes.
threading._register_atexit(_close_all)  # type: ignore[attr-defined]
os.register_at_fork(after_in_child=_OPEN.clear)  # A data loader's worker has no copy of the loop's thread.
