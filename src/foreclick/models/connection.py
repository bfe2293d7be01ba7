"""HTTP to a chat endpoint, with bounds on concurrency and retries. No socket outlives its event loop."""

import asyncio
import os
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass

import openai
from pydantic import JsonValue

from foreclick.core.errors import ForeclickError, Unscored
from foreclick.models.faults import DEFAULT_KEY_VARIABLE, Faults
from foreclick.models.fitting import PromptTooLong
from foreclick.models.settings import ModelSettings
from foreclick.models.wire import Completion, read_completion

FIRST_PAUSE_SECONDS = 0.5
_LONGEST_PAUSE_SECONDS = 8.0
_CONNECT_SECONDS = 10.0


@dataclass
class _Pool:
    """A client and a semaphore each belong to one event loop, so they last only while it has callers."""

    client: openai.AsyncOpenAI
    slots: asyncio.Semaphore
    callers: int = 0


class Connection:
    def __init__(self, settings: ModelSettings) -> None:
        self._settings = settings
        self._key = _key_from_environment(settings)
        self._faults = Faults(settings, self._key)
        self._pools: dict[asyncio.AbstractEventLoop, _Pool] = {}

    @asynccontextmanager
    async def slot(self) -> AsyncIterator[None]:
        """Wait for one of `concurrency` turns to call `post`."""
        loop = asyncio.get_running_loop()
        pool = self._pools[loop] = self._pools.get(loop) or self._new_pool()
        pool.callers += 1
        try:
            async with pool.slots:
                yield
        finally:
            pool.callers -= 1
            if not pool.callers:
                await self._pools.pop(loop).client.close()

    async def post(self, body: Mapping[str, JsonValue]) -> Completion:
        """The SDK retries by status and obeys Retry-After. This loop is for an error sent as HTTP 200."""
        retried = 0
        while (completion := read_completion(text := await self._send(body))) is None:
            fault = self._faults.refusal(200, text)
            passing = isinstance(fault, Unscored) and not isinstance(fault, PromptTooLong)
            if not passing or retried == self._settings.retries:
                raise fault
            await asyncio.sleep(min(FIRST_PAUSE_SECONDS * 2**retried, _LONGEST_PAUSE_SECONDS))
            retried += 1
        return completion

    async def _send(self, body: Mapping[str, JsonValue]) -> str:
        client = self._pools[asyncio.get_running_loop()].client
        try:
            return await client.post("/chat/completions", body=body, cast_to=str)
        except openai.APIStatusError as error:
            fault = self._faults.refusal(error.status_code, error.response.text)
        except openai.APIConnectionError as error:
            fault = self._faults.no_answer(error.__cause__ or error)
        raise fault  # Outside the handlers, so that it has no link to the SDK's error, which holds the key.

    def _new_pool(self) -> _Pool:
        client = openai.AsyncOpenAI(
            base_url=self._settings.base_url,
            api_key=self._key or "none",  # The SDK insists on one; a local server ignores it.
            max_retries=self._settings.retries,
            timeout=openai.Timeout(self._settings.timeout_seconds, connect=_CONNECT_SECONDS),
        )
        return _Pool(client, asyncio.Semaphore(self._settings.concurrency))


def _key_from_environment(settings: ModelSettings) -> str:
    variable = settings.api_key_env or DEFAULT_KEY_VARIABLE
    key = os.environ.get(variable, "").strip()
    if settings.api_key_env and not key:
        raise ForeclickError(
            f"api_key_env names {variable}, which is empty. Set it to {settings.base_url}'s key"
        )
    if not (key.isascii() and key.isprintable()):
        raise ForeclickError(
            f"the key in {variable} has a line break or a letter that is not ASCII. Set it again"
        )
    return key
