"""Playing each start once, and giving every rollout that asks for it a fork of that episode."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field

from foreclick.browser.page import keep_outages_apart
from foreclick.core.tasks import Task
from foreclick.environment.browser import Browser, open_episode
from foreclick.environment.episode import Episode
from foreclick.environment.settings import EpisodeSettings
from foreclick.graders.grade import Graders
from foreclick.llm.roles import Roles
from foreclick.revisions import AtMilestones
from foreclick.rl.starts import Addresses, Start, play_prefix

log = logging.getLogger(__name__)

IDLE_GROUPS = 2  # Kept with no rollout, for a client that plays a group's rollouts one after another.


@dataclass(eq=False)
class _Group:
    """The episode that stands at a start, and that no rollout acts in."""

    parent: tuple[Episode, Addresses] | None = None
    members: int = 0  # Rollouts that have a fork, or wait for one.
    forks: int = 0
    turn: asyncio.Lock = field(default_factory=asyncio.Lock)
    held: AsyncExitStack = field(default_factory=AsyncExitStack)


class Groups:
    """The groups that are under way in one browser."""

    def __init__(self, browser: Browser) -> None:
        self._browser, self._graders = browser, Graders(Roles())
        self._current: dict[Start, _Group] = {}

    @asynccontextmanager
    async def fork(self, task: Task, start: Start) -> AsyncIterator[tuple[Episode, Addresses]]:
        """Open a fork at a start. It is tried twice, since the browser or the site may have died lately."""
        async with AsyncExitStack() as stack:
            try:
                opened = await stack.enter_async_context(self._fork(task, start))
            except Exception as error:
                log.debug("The first try at %s failed: %s", task.id, error)
                opened = await stack.enter_async_context(self._fork(task, start))
            yield opened

    async def close(self) -> None:
        while self._current:
            await close_quietly(self._current.popitem()[1].held)

    @asynccontextmanager
    async def _fork(self, task: Task, start: Start) -> AsyncIterator[tuple[Episode, Addresses]]:
        async with self._joined(start) as group, AsyncExitStack() as stack:
            async with group.turn:
                parent, addresses = group.parent or await self._play(group, task, start)
                try:
                    fork = await stack.enter_async_context(parent.fork())
                except Exception:
                    # While siblings have its forks, a parent that works is kept, so that all have one state.
                    if not (group.forks and await _is_alive(parent)):
                        self._retire(start, group)
                    raise
            group.forks += 1
            try:
                yield fork, addresses
            finally:
                group.forks -= 1

    async def _play(self, group: _Group, task: Task, start: Start) -> tuple[Episode, Addresses]:
        browser, graders = self._browser, self._graders
        settings = EpisodeSettings(browser.arena, graders, AtMilestones(roles=graders.roles), start.seed)
        async with AsyncExitStack() as stack:
            episode = await stack.enter_async_context(open_episode(browser, task, settings, {}))
            addresses = Addresses(browser.arena, episode)
            await play_prefix(episode, start, addresses)
            keep_outages_apart(episode.page)  # Or one would take the reward from each sibling that fails.
            group.parent, group.held = (episode, addresses), stack.pop_all()
        return episode, addresses

    @asynccontextmanager
    async def _joined(self, start: Start) -> AsyncIterator[_Group]:
        group = self._current[start] = self._current.pop(start, _Group())  # The newest is last.
        group.members += 1
        try:
            yield group
        finally:
            group.members -= 1
            if not (group.members or group.parent):
                self._retire(start, group)
            idle = [each for each, other in self._current.items() if not other.members]
            ended = [self._current.pop(each) for each in idle[:-IDLE_GROUPS]]
            if not group.members and self._current.get(start) is not group:
                ended.append(group)
            for each in ended:
                await close_quietly(each.held)

    def _retire(self, start: Start, group: _Group) -> None:
        """The next rollout plays the start anew. This group closes when its last member leaves."""
        if self._current.get(start) is group:
            del self._current[start]


async def close_quietly(held: AsyncExitStack) -> None:
    """A page whose browser or site has died may fail to close, which changes no reward."""
    try:
        await held.aclose()
    except Exception as error:
        log.debug("A page did not close cleanly: %s", error)


async def _is_alive(episode: Episode) -> bool:
    try:
        await episode.observe()
        await episode.evidence()
    except Exception:
        return False
    return True
