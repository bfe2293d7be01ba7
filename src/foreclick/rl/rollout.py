"""One rollout: a fork that a model acts in, and its reward. A failure of ours is kept, and never raised."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, replace

from foreclick.core.actions import INVALID, Action
from foreclick.core.errors import ForeclickError, Unscored
from foreclick.core.grammar import bundled_actions, recorded_action
from foreclick.core.tasks import Task
from foreclick.core.types import Observation
from foreclick.core.user_code import describe_crash
from foreclick.environment.episode import Episode
from foreclick.rl.groups import Groups, close_quietly
from foreclick.rl.replies import RolloutReplies
from foreclick.rl.starts import Addresses, Start

log = logging.getLogger(__name__)

OVER = "The episode is over. Call no more tools."
MAX_KEYS = 500


@dataclass(frozen=True)
class RolloutTurn:
    """A reply for the model. At the end it has a `reward`, or else `unscored` names what failed."""

    text: str
    done: bool = False
    reward: float | None = None
    unscored: str = ""


class Rollout:
    """Its calls run one after another, in the order in which they were made."""

    _episode: Episode
    _addresses: Addresses
    _replies: RolloutReplies

    def __init__(self, groups: Groups, task: Task, start: Start, max_chars: int) -> None:
        self._groups, self._task, self._start, self._max_chars = groups, task, start, max_chars
        self._turn, self._held = asyncio.Lock(), AsyncExitStack()
        self._end: RolloutTurn | None = None

    async def begin(self) -> RolloutTurn:
        async with self._alone():
            forking = self._groups.fork(self._task, self._start)
            self._episode, self._addresses = await self._held.enter_async_context(forking)
            self._replies = RolloutReplies(self._episode, self._addresses, self._max_chars)
            return RolloutTurn(self._replies.first())
        return await self.finish()

    async def act(self, text: object) -> RolloutTurn:
        """Whatever the model has written uses up a step, even if it is no action or no text."""
        async with self._alone():
            if not self._end:
                seen = await self._step(recorded_action(str(text)))
                if not self._episode.done:
                    return RolloutTurn(self._replies.news(seen))
        return await self.finish()

    async def observe(self, start: object, find: object) -> RolloutTurn:
        async with self._alone():
            if not self._end:
                seen = await self._episode.observe()
                if not (isinstance(start, int) and isinstance(find, str)):
                    return RolloutTurn("Error: `start` is a whole number, and `find` is a text.")
                try:
                    return RolloutTurn(self._replies.page(seen, start, find))
                except ForeclickError as error:  # The tree has no such line.
                    return RolloutTurn(f"Error: {error}")
        return await self.finish()

    async def finish(self) -> RolloutTurn:
        """Grade it as it stands, the first time that this is called, and close its fork."""
        async with self._alone():
            if not self._end:
                if not self._episode.done:
                    await self._episode.observe()  # The checks alone would not notice a dead browser.
                self._end = RolloutTurn(OVER, True, float((await self._episode.grade()).passed))
        return await self.close()

    async def close(self) -> RolloutTurn:
        async with self._turn:
            self._end = self._end or RolloutTurn(OVER, True, None, "closed")
            await close_quietly(self._held)
            return self._end

    async def _step(self, action: Action) -> Observation:
        first, *others = bundled_actions(action) or [action]  # An episode takes the first of several.
        # Key by key, a model's runaway text would pass the browser's deadline, and so escape its zero.
        is_by_keys = first.name == "keyboard_type" or first.get("enable_autocomplete_menu")
        if is_by_keys and len(first.text) > MAX_KEYS:
            seen = await self._episode.step(Action(INVALID))
            return replace(seen, error=f"Up to {MAX_KEYS} characters are typed key by key. Use a plain fill.")
        first = self._addresses.with_address(first)
        return await self._episode.step("\n".join(map(str, (first, *others))) if others else first)

    @asynccontextmanager
    async def _alone(self) -> AsyncIterator[None]:
        """An episode reports a bad action in its observation, so whatever it raises is our failure."""
        async with self._turn:
            try:
                yield
            except Exception as error:
                # Only the log has the reason, since a grader's may quote a check.
                reason = str(error) if isinstance(error, ForeclickError) else describe_crash(error)
                log.warning("A rollout of %s has no reward. %s", self._task.id, reason)
                boundary = error.boundary if isinstance(error, Unscored) else "environment"
                self._end = RolloutTurn(OVER, True, None, boundary)
