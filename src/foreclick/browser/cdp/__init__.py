"""A client of the DevTools protocol, over any transport.

A transport is given each command as a dictionary, and hands each message to `Connection.receive`, or its
bytes to `Connection.read`.
"""

import asyncio
import gc
import json
from collections.abc import Callable
from itertools import count
from typing import Any

Json = dict[str, Any]
Listener = Callable[[str, Json], None]

_FIRST_NUMBER = 2**30  # Far from those of another client on the same transport.


class Refused(Exception):
    """Chromium could not do it. Pages change while we read them, so this is often no fault."""


class Session:
    """The channel to one target: the browser, a tab, a worker, or a frame in a process of its own."""

    def __init__(self, connection: "Connection", identifier: str, parent: str | None = None) -> None:
        self.connection, self.id, self.parent = connection, identifier, parent
        self.listener: Listener = lambda event, details: None
        self.ended = ""
        self._replies: dict[int, asyncio.Future[Json]] = {}

    def send(self, method: str, /, **parameters: Any) -> asyncio.Future[Json]:
        """Send a command at once and in order, so a caller can send several and wait for the last."""
        reply: asyncio.Future[Json] = asyncio.get_running_loop().create_future()
        reply.add_done_callback(_note_refusal)
        if self.ended:
            reply.set_exception(Refused(self.ended))
        else:
            self._replies[self.connection.write(self.id, method, parameters)] = reply
        return reply

    def receive(self, message: Json) -> None:
        if "method" in message:
            self.listener(message["method"], message.get("params", {}))
        elif (reply := self._replies.pop(message["id"], None)) and not reply.done():
            if "error" in message:
                reply.set_exception(Refused(message["error"]["message"]))
            else:
                reply.set_result(message["result"])

    def end(self, why: str) -> None:
        self.ended = self.ended or why
        for reply in self._replies.values():
            if not reply.done():
                reply.set_exception(Refused(why))
        self._replies.clear()
        self.listener("ended", {})


class Connection:
    """The sessions that share one transport. `root` is that of the target at its other end."""

    def __init__(self, transport: Callable[[Json], None]) -> None:
        self.root = Session(self, "")
        self.sessions = {"": self.root}
        self.closed = asyncio.Event()
        self.transport = transport
        self.divert: Callable[[bytes], bool] = lambda message: False  # Takes another client's messages.
        self._numbers = count(_FIRST_NUMBER)

    def write(self, session: str, method: str, parameters: Json) -> int:
        number = next(self._numbers)
        message = {"id": number, "method": method, "params": parameters}
        self.transport(message | {"sessionId": session} if session else message)
        return number

    def read(self, message: bytes) -> None:
        if not self.divert(message):
            self.receive(_parse(message))

    def receive(self, message: Json) -> None:
        match message:
            case {"method": "Target.attachedToTarget", "params": {"sessionId": identifier}}:
                self.sessions[identifier] = Session(self, identifier, message.get("sessionId"))
            case {"method": "Target.detachedFromTarget", "params": {"sessionId": identifier}}:
                self._forget(identifier)
        if session := self.sessions.get(message.get("sessionId", "")):
            session.receive(message)

    def end(self, why: str) -> None:
        for session in list(self.sessions.values()):
            session.end(why)
        self.closed.set()

    def _forget(self, identifier: str) -> None:
        """End a session with its frames and workers, whose end Chromium does not always announce."""
        for child in [each for each in self.sessions.values() if each.parent == identifier]:
            self._forget(child.id)
        if session := self.sessions.pop(identifier, None):
            session.end("the tab or frame has closed")


async def unless_refused(reply: asyncio.Future[Json]) -> Json:
    """Wait for a reply, which is empty if what was asked about has gone."""
    try:
        return await reply
    except Refused:
        return {}


def _parse(message: bytes) -> Any:
    """A tree is many small objects and no garbage. Collecting as they are made would double the time."""
    collecting = gc.isenabled()
    gc.disable()
    try:
        return json.loads(message.decode(errors="replace"))
    finally:
        if collecting:
            gc.enable()


def _note_refusal(reply: asyncio.Future[Json]) -> None:
    """A reply that nobody waits for may fail unlogged."""
    if not reply.cancelled():
        reply.exception()
