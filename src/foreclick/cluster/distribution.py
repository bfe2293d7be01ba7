"""The two ways to divide work: workers that Ray finds, and shards that a scheduler starts."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, TypeVar

from foreclick.cluster.bundle import FileBundle
from foreclick.cluster.connection import connected
from foreclick.cluster.worker import Job
from foreclick.core.errors import ForeclickError

if TYPE_CHECKING:
    from foreclick.cluster.pool import Pool

Item = TypeVar("Item")
Result = TypeVar("Result")


@contextmanager
def spread(
    cluster: str, job: Job[Item, Result], bundle: FileBundle, concurrency: int
) -> Iterator["Pool[Item, Result]"]:
    """Yield a pool of workers for the job, on the cluster."""
    with connected(cluster):
        from foreclick.cluster.pool import Pool

        pool = Pool(job, bundle, concurrency)
        try:
            yield pool
        finally:
            pool.close()


def shard_of(items: Sequence[Item], shard: str | None, noun: str) -> list[Item]:
    """Return one shard of the items. Shard 2/8 is every eighth item, from the third on."""
    if shard is None:
        return list(items)
    numbers = re.fullmatch(r" *(\d{1,9}) */ *(\d{1,9}) *", shard)
    if not numbers or int(numbers[1]) >= int(numbers[2]):
        raise ForeclickError(f"--shard takes I/N, where I counts from 0 to N - 1, as in 0/8. Not {shard!r}.")
    if not (own := list(items[int(numbers[1]) :: int(numbers[2])])):
        raise ForeclickError(f"Shard {shard} is empty, with {len(items):,} {noun} in all. Use fewer shards.")
    return own
