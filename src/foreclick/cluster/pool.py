"""A pool of Ray workers. Each item goes to the freest, and to another if that one is lost."""

import asyncio
import logging
import time
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import ray
from ray import cloudpickle
from ray.exceptions import RayError, RayTaskError

from foreclick.cluster.bundle import FileBundle
from foreclick.cluster.worker import Job, Worker
from foreclick.core.errors import ForeclickError, Unscored

log = logging.getLogger(__name__)

Item = TypeVar("Item")
Result = TypeVar("Result")

_CORES_OF_A_WORKER = 2  # Its own Python, and its browser and sites.
_TRIES = 4
_PATIENCE_SECONDS, _CLOSING_SECONDS = 600, 10


@dataclass(eq=False)
class _WorkerSlot:
    """`opening` is None once its worker is ready."""

    worker: Any
    opening: Any
    load: int = 0


class Pool(Generic[Item, Result]):
    """The workers of one job. It belongs to no event loop, so any number of them may call it in turn."""

    def __init__(self, job: Job[Item, Result], bundle: FileBundle, concurrency: int) -> None:
        try:
            self._arguments = ray.put(bundle), ray.put(cloudpickle.dumps(job))
        except TypeError as error:
            raise ForeclickError(
                f"This cannot be sent to a worker: {str(error).splitlines()[0]}. "
                "Name it, by a folder or as module:object, and each worker makes its own."
            ) from None
        nodes = ray.nodes()
        cores = [int(node["Resources"].get("CPU", 0)) for node in nodes if node["Alive"]]
        self._cores = min((_CORES_OF_A_WORKER, *filter(None, cores)))
        self._concurrency = concurrency
        workers = max(sum(each // self._cores for each in cores), 1)
        self._slots = [self._start_worker() for _ in range(workers)]
        log.info("Workers: %s. Nodes: %s.", len(self._slots), len(cores))

    @property
    def capacity(self) -> int:
        return len(self._slots) * self._concurrency

    async def do(self, item: Item, *, once: bool = False) -> Result:
        """With `once`, the item goes to no second worker, since the first may have acted on it."""
        for _ in range(1 if once else _TRIES):
            slot = await self._freest()
            slot.load += 1
            try:
                result: Result | ForeclickError = await slot.worker.do.remote(item)
            except RayTaskError:
                raise
            except RayError:
                self._replace(slot)
                continue
            finally:
                slot.load -= 1
            if isinstance(result, ForeclickError):
                raise result
            return result
        lost = "its worker was lost" if once else f"{_TRIES} workers in turn were lost with it"
        raise Unscored("worker", f"{lost}. Check the nodes' memory.")

    def close(self) -> None:
        closings = [slot.worker.close.remote() for slot in self._slots if not slot.opening]
        ray.wait(closings, num_returns=len(closings), timeout=_CLOSING_SECONDS)
        for slot in self._slots:
            ray.kill(slot.worker)

    async def _freest(self) -> _WorkerSlot:
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while not (ready := self._ready()):
            if time.monotonic() > deadline:
                raise ForeclickError(
                    f"No worker has started for {_PATIENCE_SECONDS // 60} minutes. Check `ray status`, and "
                    "that every node has this Foreclick. The same command goes on from here."
                )
            await asyncio.sleep(0.1)
        return min(ready, key=lambda slot: slot.load)

    def _ready(self) -> list[_WorkerSlot]:
        for slot in [each for each in self._slots if each.opening and each.opening.done()]:
            try:
                if problem := slot.opening.result():
                    raise problem
                slot.opening = None
            except RayTaskError as error:
                raise ForeclickError(f"A worker could not start: {error.cause!r}. Check its node.") from None
            except RayError:
                self._replace(slot)
        return [slot for slot in self._slots if not slot.opening]

    def _start_worker(self) -> _WorkerSlot:
        """It starts when a node has room, which after the loss of one may be never."""
        kind: Any = ray.remote(num_cpus=self._cores, scheduling_strategy="SPREAD")(Worker)
        worker = kind.remote(self._concurrency)
        return _WorkerSlot(worker, worker.open.remote(*self._arguments).future())

    def _replace(self, slot: _WorkerSlot) -> None:
        if slot in self._slots:
            log.warning("A worker was lost. Its work goes to the others.")
            ray.kill(slot.worker)
            self._slots[self._slots.index(slot)] = self._start_worker()
