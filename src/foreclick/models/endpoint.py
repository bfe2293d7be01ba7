"""A model on an OpenAI-compatible endpoint. Whatever is paid for is counted, even an unusable reply."""

import json
import warnings
from collections.abc import Sequence
from dataclasses import replace

from foreclick.core.text import count_tokens, digest
from foreclick.core.types import Message, Reply
from foreclick.models.cache import ReplyCache
from foreclick.models.connection import Connection
from foreclick.models.settings import ModelSettings
from foreclick.models.usage import Usage
from foreclick.models.wire import Completion, request_body

_FEWEST_TOKENS_TO_COMPARE = 200


class EndpointModel:
    def __init__(self, settings: ModelSettings) -> None:
        if settings.base_url is None:
            raise ValueError("an endpoint needs a base_url")
        self.usage = Usage()
        self._settings = settings
        self._connection = Connection(settings)
        # Whoever samples wants a new reply each time.
        self._cache = ReplyCache(settings.cache) if settings.cache and settings.temperature == 0 else None

    async def complete(self, messages: Sequence[Message]) -> Reply:
        body = request_body(messages, self._settings)
        key = digest(self._settings.base_url, json.dumps(body, sort_keys=True))
        if reply := self._cached(key):
            return reply
        async with self._connection.slot():
            if reply := self._cached(key):  # The same request may have been answered during the wait.
                return reply
            self.usage.check_caps(self._settings)
            return self._received(await self._connection.post(body), messages, key)

    def _cached(self, key: str) -> Reply | None:
        reply = self._cache.get(key) if self._cache else None
        self.usage.cached += reply is not None
        return reply

    def _received(self, completion: Completion, messages: Sequence[Message], key: str) -> Reply:
        # Estimates stand in for counts that a server leaves out, so that a cap still holds.
        sent = sum(_estimated_tokens(message.text) for message in messages)
        read = completion.prompt_tokens or sent
        written = completion.completion_tokens or count_tokens(f"{completion.reasoning} {completion.content}")
        dollars = self.usage.charge(read, written, self._settings)
        reply = Reply(completion.answer(), read, written, completion.cut_off)
        if sent >= _FEWEST_TOKENS_TO_COMPARE and read < sent / 2:
            self._warn_of_truncation()  # Not cached: once the server is mended, it should be asked again.
        elif self._cache:
            self._cache.put(key, reply)
        return replace(reply, dollars=dollars)

    def _warn_of_truncation(self) -> None:
        warnings.warn(
            f"{self._settings.base_url} counts far fewer prompt tokens than were sent, so it probably "
            "drops part of each long prompt. Give the server a longer context",
            stacklevel=1,
        )


def _estimated_tokens(text: str) -> int:
    """On the low side: a tokenizer merges runs of punctuation."""
    return min(count_tokens(text), len(text) // 4 + 1)
