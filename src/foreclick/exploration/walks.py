"""Separate walks of one local site: in turn here, or at once on a cluster, with the same result."""

from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine, Iterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Generic, NamedTuple, TypeVar

from foreclick.cluster.bundle import FileBundle
from foreclick.cluster.distribution import spread
from foreclick.core.concurrency import gather
from foreclick.core.errors import ForeclickError
from foreclick.core.progress import progress
from foreclick.core.types import Trajectory
from foreclick.environment.sites import pack_place, unpack_place
from foreclick.exploration.log import name_of_walk
from foreclick.store import StoreFolder

Report = TypeVar("Report")
Explore = Callable[[str, Path, int, int, int], Coroutine[Any, Any, Report]]


class Walk(NamedTuple):
    budget: int
    seed: int
    number: int


_Progress = tuple[Walk, list[Trajectory]]  # A walk, and the paths that it has recorded so far.


def walks_of(budget: int, count: int, seed: int) -> list[Walk]:
    if count > budget:
        raise ForeclickError(f"{count:,} walks cannot share {budget:,} actions. Raise --budget.")
    return [Walk(len(range(number, budget, count)), seed + number, number) for number in range(count)]


async def take_walks(
    explore: Explore[Report], place: str, folder: Path, walks: Sequence[Walk], cluster: str | None
) -> list[Report]:
    if cluster is None:
        return [await explore(place, folder, *walk) for walk in walks]
    bundle = FileBundle()
    job, reports = _WalkJob(explore, pack_place(place, bundle)), dict[Walk, Report]()
    with StoreFolder(folder, create=True) as store, spread(cluster, job, bundle, 1) as pool:

        async def work(waiting: Iterator[Walk]) -> None:
            for walk in waiting:
                name = name_of_walk(place, walk.number)
                reports[walk], paths = await pool.do((walk, list(store.trajectories(name))))
                store.add(_rename(paths, name))

        waiting = progress(walks, "Walking")
        await gather(work(waiting) for _ in range(pool.capacity))
    return [reports[walk] for walk in walks]


@dataclass(frozen=True)
class _WalkJob(Generic[Report]):
    explore: Explore[Report]
    place: str

    @asynccontextmanager
    async def open(self) -> AsyncIterator[Callable[[_Progress], Awaitable[tuple[Report, list[Trajectory]]]]]:
        yield self._walk

    async def _walk(self, item: _Progress) -> tuple[Report, list[Trajectory]]:
        """It goes on from the paths that it is given, and returns the new ones."""
        (walk, earlier), place = item, unpack_place(self.place)
        with TemporaryDirectory(dir=Path.cwd()) as scratch, StoreFolder(scratch, create=True) as store:
            store.add(_rename(earlier, name_of_walk(place, walk.number)))
            report = await self.explore(place, store.folder, *walk)
            return report, list(store.trajectories())[len(earlier) :]


def _rename(paths: Sequence[Trajectory], walk: str) -> Iterator[Trajectory]:
    """A walk's name comes from its mirror's folder, which is another on a worker."""
    return (replace(each, name=walk + each.name.rpartition("/")[2]) for each in paths)
