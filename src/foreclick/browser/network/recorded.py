"""The replies to writes that no control asked for, such as a query by POST or a saved layout.

A fork may not send these. As it follows its parent, it is given what its parent got.
"""

import re
from collections import deque
from typing import NamedTuple

from foreclick.browser.network import PausedRequest, StubResponse
from foreclick.core.text import digest

_MOST_REPLIES, _MOST_CHARS = 500, 30_000_000
_INCIDENTAL = re.compile(r"WebKitFormBoundary\w+|\d{8,}|\d{4}-\d\d-\d\dT[\d:.]+")  # A boundary or a time.


class _Exchange(NamedTuple):
    request: str
    address: str  # With its method.
    action_count: int
    reply: StubResponse


class RecordedReplies:
    """The latest replies of one page. They stay in memory."""

    def __init__(self) -> None:
        self._exchanges: deque[_Exchange] = deque()
        self._chars = 0

    def add(self, request: PausedRequest, action_count: int, reply: StubResponse) -> None:
        self._exchanges.appendleft(_Exchange(_key(request), _address(request), action_count, reply))
        self._chars += len(reply.body)
        while len(self._exchanges) > _MOST_REPLIES or self._chars > _MOST_CHARS:
            self._chars -= len(self._exchanges.pop().reply.body)

    def find(self, request: PausedRequest, action_count: int) -> StubResponse | None:
        """Return the reply to the same request, and of several the one that came nearest to this step.

        What a page saves depends on when it does. So an empty reply serves any body for its address.
        """
        key, address = _key(request), _address(request)
        same = [each for each in self._exchanges if each.request == key] or [
            each for each in self._exchanges if each.address == address and not each.reply.body
        ]
        nearest = min(same, key=lambda each: abs(each.action_count - action_count), default=None)
        return nearest.reply if nearest else None


def key_of(sent: str) -> str:
    """What is the same each time that a page sends this."""
    return digest(_INCIDENTAL.sub("", sent))


def _address(request: PausedRequest) -> str:
    return key_of(f"{request.method} {request.url}")


def _key(request: PausedRequest) -> str:
    return key_of(f"{request.method} {request.url} {request.body}")
