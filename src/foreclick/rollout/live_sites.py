"""Episodes on a site that nothing restores: they take turns, and none is scored on another's writes."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncIterator, Collection, Iterable, Iterator
from contextlib import AsyncExitStack, asynccontextmanager
from urllib.parse import urlsplit

from foreclick.core.elements import move_key
from foreclick.core.tasks import Evidence, Task
from foreclick.core.text import digest
from foreclick.core.types import Trajectory
from foreclick.core.urls import origin_of
from foreclick.store import StoreFolder

_LOOPBACK = ("localhost", "127.0.0.1", "::1")


def hosts_of(task: Task) -> list[str]:
    """Return the hosts that a task names, each with its port and in one spelling."""
    hosts = set()
    for origin in filter(None, map(origin_of, (*task.start, *task.allow))):
        parts = urlsplit(origin)
        name = "localhost" if parts.hostname in _LOOPBACK else str(parts.hostname).removeprefix("www.")
        hosts.add(name + f":{parts.port}" * bool(parts.port))
    return sorted(hosts)


def base_name(policy: str) -> str:
    """Return an agent's name without its digest, which is the same for all of its versions."""
    return policy.partition(" #")[0]


class HostLocks:
    """One episode at a time on each host."""

    def __init__(self) -> None:
        self._locks: dict[str, asyncio.Lock] = defaultdict(asyncio.Lock)

    @asynccontextmanager
    async def take(self, hosts: Collection[str]) -> AsyncIterator[None]:
        async with AsyncExitStack() as stack:
            for host in sorted(hosts):
                await stack.enter_async_context(self._locks[host])
            yield


class LiveSites:
    """The hosts that one command has written to, and what they showed to the episodes that it scored."""

    def __init__(self) -> None:
        self._written: set[str] = set()
        self._paths: set[str] = set()

    def recall(self, store: StoreFolder, policies: Collection[str], *, may_write: bool) -> None:
        """Take in what these agents did before the command was stopped and given again."""
        names = set(map(base_name, policies))
        for policy, hosts in store.writes.sites_by_policy():
            self._written.update(hosts if base_name(policy) in names else ())
        if not (may_write or self._written):
            return
        void = store.void_episodes()
        for each in store.episode_headings():
            if base_name(each.policy) in names and each.task.is_on_the_web and each.trajectory not in void:
                steps = ((step.state, step.move) for step in store.outline(each.trajectory))
                self._paths.update(_paths(each.task, steps))

    def note_write(self, task: Task) -> None:
        self._written.update(hosts_of(task))

    def admit(self, task: Task, trajectory: Trajectory, evidence: Evidence) -> str:
        """Say why an earlier write may have decided this episode, or return "" and remember what it saw.

        It cannot have, if the same actions showed the same pages to an episode before the write.
        """
        steps = (
            (e.observation.parsed.key, move_key(e.observation.parsed, e.action) if e.action else None)
            for e in trajectory.steps
        )
        paths, written = list(_paths(task, steps)), sorted(self._written.intersection(hosts_of(task)))
        if written and (evidence.readings or paths[-1] not in self._paths):
            return (
                f"writes: an earlier episode has written to {written[0]}, which may have decided this one. "
                "Give --reset with a command that restores the site."
            )
        self._paths.update(paths)
        return ""


def _paths(task: Task, steps: Iterable[tuple[str, str | None]]) -> Iterator[str]:
    """Yield a key for each step, from all the states and moves up to it."""
    path, last = digest(*hosts_of(task), task.login), None
    for state, move in steps:
        if last != (state, None):  # An action that reaches no page adds nothing.
            path = digest(path, last and last[1], state)
            yield path
        last = state, move
