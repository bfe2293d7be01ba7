"""When one prompt is sent again, and when refusals stop the whole command."""

import asyncio
import random
import re
from collections import Counter

from foreclick.core.errors import ForeclickError
from foreclick.models.faults import Fault, Remedy
from foreclick.models.fitting import PromptTooLong
from foreclick.models.settings import DEFAULT_MAX_TOKENS, ModelSettings

# The limits on new tokens to move between, where the settings give none. WebArena's grader allows 768.
ROOMS = (768, 2048, DEFAULT_MAX_TOKENS, 4 * DEFAULT_MAX_TOKENS)
FIRST_PAUSE_SECONDS = 0.5
_LONGEST_PAUSE_SECONDS = 8.0
_LONGEST_RETRY_AFTER_SECONDS = 60.0
_LIKE_REFUSALS = 5
_ANY_REFUSALS = 20
_GIST_CHARS = 120


class Retries:
    """The attempts that one prompt has left. `room` is the limit on new tokens for the next."""

    def __init__(self, settings: ModelSettings, room: int, prompt_tokens: int) -> None:
        self.room = room
        self._untried = set() if settings.has_token_limit else set(ROOMS) - {room}
        self._prompt_tokens = prompt_tokens
        self._allowed, self._used = settings.retries, 0
        self._cut_off: Fault | None = None

    async def prepare_next(self, fault: Fault) -> None:
        """Apply the fault's remedy, or raise its error if none is left."""
        match fault.remedy:
            case Remedy.CHANGE_FIELD:
                return
            case Remedy.MORE_ROOM:
                self._cut_off = fault
                if self._move_to(min((each for each in ROOMS if each > self.room), default=None)):
                    return
            case Remedy.LESS_ROOM if self._cut_off:
                raise self._cut_off.error
            # Of a prompt and its room, the larger gives way first.
            case Remedy.LESS_ROOM if not isinstance(fault.error, PromptTooLong) or (
                self.room > self._prompt_tokens
            ):
                if self._move_to(max((each for each in ROOMS if each < self.room), default=None)):
                    return
            case Remedy.RETRY if self._used < self._allowed:
                await asyncio.sleep(self._pause(fault))
                self._used += 1
                return
            case Remedy.ASK_ONCE_MORE if self._used < min(self._allowed, 1):
                self._used += 1
                return
        raise fault.error

    def keep_within(self, room: int) -> None:
        """Come down to what other prompts have shown the model to take, unless this one needs more."""
        if room < self.room and not self._cut_off:
            self._move_to(room)

    def _move_to(self, room: int | None) -> bool:
        if room not in self._untried:
            return False
        self._untried.remove(room)
        self.room = room
        return True

    def _pause(self, fault: Fault) -> float:
        if fault.retry_after is not None and fault.retry_after >= 0:
            return min(fault.retry_after, _LONGEST_RETRY_AFTER_SECONDS)
        pause = min(FIRST_PAUSE_SECONDS * 2.0 ** min(self._used, 10), _LONGEST_PAUSE_SECONDS)
        return pause * random.uniform(0.75, 1)  # So that requests which failed together do not return so.


class Refusals:
    """The refusals that an endpoint has given since it last took a request."""

    def __init__(self) -> None:
        self._gists = Counter[str]()
        self._prompts = set[str]()
        self.requests_taken = 0

    def __bool__(self) -> bool:
        return bool(self._gists)

    def clear(self) -> None:
        self._gists.clear()
        self._prompts.clear()
        self.requests_taken += 1

    def add(self, words: str, prompt: str) -> None:
        """Count a refusal. Once the endpoint is known to work, one bad prompt counts once."""
        if not (self.requests_taken and prompt in self._prompts):
            self._prompts.add(prompt)
            self._gists[re.sub(r"[\w-]*\d[\w-]*", "", words)[:_GIST_CHARS]] += 1  # Without ids and counts.

    def check(self, reason: str) -> None:
        """Stop the command if request after request was refused."""
        if max(self._gists.values(), default=0) >= _LIKE_REFUSALS or self._gists.total() >= _ANY_REFUSALS:
            raise ForeclickError(
                f"{reason}. It has refused {self._gists.total()} requests in a row. "
                "Correct what it names, then run the same command again"
            )
