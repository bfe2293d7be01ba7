"""The answers to WebSocket messages that no control asked for, such as a subscription.

A fork may not send these. As it follows its parent, it is handed the text that its parent received next.
"""

from collections.abc import Iterable
from typing import NamedTuple

from foreclick.browser.cdp import Json
from foreclick.browser.network.recorded import key_of

_MOST_EXCHANGES, _MOST_FRAMES, _MOST_CHARS = 1000, 200, 10_000_000
_TEXT = 1  # The opcode of a text frame.


class SocketExchange(NamedTuple):
    """A message, and the frames that came before the socket's next one."""

    key: str
    action_count: int
    frames: tuple[str, ...] = ()


class RecordedMessages:
    """The latest exchanges of one visit, or those of the visit that it follows. They stay in memory."""

    def __init__(self, exchanges: Iterable[SocketExchange] = ()) -> None:
        self._exchanges = dict(enumerate(exchanges))
        self._next, self._chars = len(self._exchanges), 0
        self._addresses: dict[str, str] = {}  # By socket.
        self._latest: dict[str, int] = {}  # By socket, the exchange that its frames belong to.
        self._taken: set[int] = set()

    @property
    def exchanges(self) -> tuple[SocketExchange, ...]:
        return tuple(self._exchanges.values())

    def hear(self, event: str, details: Json, action_count: int, *, is_incidental: bool) -> None:
        """Take in a socket's event. `is_incidental` says whether a message that is sent now would be."""
        socket, frame = details["requestId"], details.get("response", {})
        text = frame["payloadData"] if frame.get("opcode") == _TEXT else None
        match event:
            case "webSocketCreated":
                self._addresses[socket] = details["url"]
            case "webSocketClosed":
                self._addresses.pop(socket, None)
                self._latest.pop(socket, None)
            case "webSocketFrameSent" if is_incidental and text is not None and socket in self._addresses:
                self._exchanges[self._next] = SocketExchange(
                    _key(self._addresses[socket], text), action_count
                )
                self._latest[socket], self._next = self._next, self._next + 1
            case "webSocketFrameSent":
                self._latest.pop(socket, None)
            case "webSocketFrameReceived" if text is not None:
                self._add_frame(self._latest.get(socket, -1), text)
        while len(self._exchanges) > _MOST_EXCHANGES or self._chars > _MOST_CHARS:
            self._chars -= sum(map(len, self._exchanges.pop(next(iter(self._exchanges))).frames))

    def has_answer_in(self, action_count: int) -> bool:
        return any(each.frames and each.action_count == action_count for each in self._exchanges.values())

    def take(self, url: str, text: str, action_count: int) -> tuple[str, ...] | None:
        """Return the frames after the same message, once. Of several, that nearest to this step is taken."""
        key = _key(url, text)
        distances = {
            number: abs(each.action_count - action_count)
            for number, each in self._exchanges.items()
            if each.key == key and number not in self._taken
        }
        if not distances:
            return None
        self._taken.add(nearest := min(distances, key=distances.__getitem__))
        return self._exchanges[nearest].frames

    def _add_frame(self, number: int, text: str) -> None:
        if (exchange := self._exchanges.get(number)) and len(exchange.frames) < _MOST_FRAMES:
            self._exchanges[number] = exchange._replace(frames=(*exchange.frames, text))
            self._chars += len(text)


def _key(url: str, text: str) -> str:
    return key_of(f"{url.partition('?')[0]} {text}")  # A query often names the connection.
