"""The replies to writes that no control asked for, such as a query by POST or a saved layout.

A fork may not send these. As it follows its parent, it is given what its parent got.
"""

import re
from collections import deque
from contextlib import suppress
from datetime import UTC, datetime
from time import time
from typing import NamedTuple

from foreclick.browser.network import PausedRequest, StubResponse, short_address
from foreclick.core.text import digest

_MOST_REPLIES, _MOST_CHARS = 500, 30_000_000
_BOUNDARY = re.compile(r"WebKitFormBoundary\w+")
# Seconds or milliseconds since 1970, or a date with a time, with or without its separators.
_TIME = re.compile(r"(?<!\d)(?:(\d{10})(?:\d{3})?|(\d{4}-?\d\d-?\d\d)(?:T[\d:.]+|\d{6}|\d{9}))(?!\d)")
_TODAY_SECONDS = 2 * 24 * 3600


class _Recorded(NamedTuple):
    exact: str
    request: str
    address: str  # With its method.
    action_count: int
    reply: StubResponse


class RecordedReplies:
    """The latest replies of one page. They stay in memory."""

    def __init__(self) -> None:
        self._exchanges: deque[_Recorded] = deque()
        self._chars = 0

    def add(self, request: PausedRequest, action_count: int, reply: StubResponse) -> None:
        keys = digest(_sent(request)), key_of(_sent(request)), _address(request)
        self._exchanges.appendleft(_Recorded(*keys, action_count, reply))
        self._chars += len(reply.body)
        while len(self._exchanges) > _MOST_REPLIES or self._chars > _MOST_CHARS:
            self._chars -= len(self._exchanges.pop().reply.body)

    def find(self, request: PausedRequest, action_count: int) -> StubResponse | None:
        """Return the reply to the same request, and of several the one that came nearest to this step.

        What a page saves depends on when it does. So an empty reply serves any body for its address.
        """
        exact, key, address = digest(_sent(request)), key_of(_sent(request)), _address(request)
        same = (
            [each for each in self._exchanges if each.exact == exact]
            or [each for each in self._exchanges if each.request == key]
            or [each for each in self._exchanges if each.address == address and not each.reply.body]
        )
        nearest = min(same, key=lambda each: abs(each.action_count - action_count), default=None)
        return nearest.reply if nearest else None


class OverwrittenReads:
    """What a page read before it saved something of its own there, such as its layout.

    A fork that loaded the page would otherwise start from what was saved last, and replay the steps on that.
    """

    def __init__(self) -> None:
        self._replies = RecordedReplies()
        self._written: set[str] = set()

    def add(self, request: PausedRequest, action_count: int, reply: StubResponse) -> None:
        self._replies.add(request, action_count, reply)

    def note_write(self, request: PausedRequest, *, is_incidental: bool) -> None:
        """Any other write is not replayed, so a fork starts after it and must read what it left."""
        if is_incidental:
            self._written.add(short_address(request.url))
        else:
            self._replies = RecordedReplies()

    def find(self, request: PausedRequest, action_count: int) -> StubResponse | None:
        is_overwritten = short_address(request.url) in self._written
        return self._replies.find(request, action_count) if is_overwritten else None


def key_of(sent: str) -> str:
    """What is the same each time that a page sends this."""
    return digest(_TIME.sub(_unless_now, _BOUNDARY.sub("", sent)))


def _unless_now(found: re.Match[str]) -> str:
    """A long id, or a date that is asked about, is no time of sending."""
    with suppress(ValueError):
        seconds = (
            float(found[1]) if found[1] else datetime.fromisoformat(found[2]).replace(tzinfo=UTC).timestamp()
        )
        if abs(seconds - time()) < _TODAY_SECONDS:
            return ""
    return found[0]


def _address(request: PausedRequest) -> str:
    return key_of(f"{request.method} {request.url}")


def _sent(request: PausedRequest) -> str:
    return f"{request.method} {request.url} {request.body}"
