"""The DevTools protocol on Chromium's own pipe. No port is open, and no other process sits in between."""

import asyncio
import gc
import json
from collections.abc import Callable
from itertools import count
from typing import Any

Json = dict[str, Any]
Listener = Callable[[str, Json], None]


class Refused(Exception):
    """Chromium could not do it. Pages change under our hands, so this is often no fault."""


class Session:
    """The line to one target: the browser, a tab, or a frame in a process of its own."""

    def __init__(self, connection: "DevToolsPipe", identifier: str, parent: str | None = None) -> None:
        self.connection, self.id, self.parent = connection, identifier, parent
        self.listener: Listener = lambda event, details: None
        self.ended = ""
        self._replies: dict[int, asyncio.Future[Json]] = {}

    def send(self, method: str, /, **parameters: Any) -> asyncio.Future[Json]:
        """It is sent at once, in order, so a caller can send several commands and wait for the last."""
        reply: asyncio.Future[Json] = asyncio.get_running_loop().create_future()
        reply.add_done_callback(_excuse)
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


class DevToolsPipe(asyncio.Protocol):
    def __init__(self) -> None:
        self.browser = Session(self, "")
        self.sessions = {"": self.browser}
        self.closed = asyncio.Event()
        self._numbers = count(1)
        self._unfinished: list[bytes] = []

    def write(self, session: str, method: str, parameters: Json) -> int:
        number = next(self._numbers)
        message = {"id": number, "method": method, "params": parameters}
        text = json.dumps(message | {"sessionId": session} if session else message, ensure_ascii=False)
        self._transport.write(text.encode(errors="replace") + b"\0")
        return number

    def close(self) -> None:
        self._transport.close()

    def connection_made(self, transport: Any) -> None:
        self._transport: asyncio.Transport = transport

    def data_received(self, data: bytes) -> None:
        *ends, rest = data.split(b"\0")
        for end in ends:
            whole, self._unfinished = b"".join((*self._unfinished, end)), []
            self._route(_parse(whole))
        self._unfinished.append(rest)

    def connection_lost(self, exc: Exception | None) -> None:
        for session in list(self.sessions.values()):
            session.end("Chromium has exited")
        self.closed.set()

    def _route(self, message: Json) -> None:
        match message:
            case {"method": "Target.attachedToTarget", "params": {"sessionId": identifier}}:
                self.sessions[identifier] = Session(self, identifier, message.get("sessionId"))
            case {"method": "Target.detachedFromTarget", "params": {"sessionId": identifier}}:
                self.forget(identifier)
        if session := self.sessions.get(message.get("sessionId", "")):
            session.receive(message)

    def forget(self, identifier: str) -> None:
        """With its frames and workers, whose end Chromium does not always announce."""
        for child in [each for each in self.sessions.values() if each.parent == identifier]:
            self.forget(child.id)
        if session := self.sessions.pop(identifier, None):
            session.end("the tab or frame has closed")


async def unless_refused(reply: asyncio.Future[Json]) -> Json:
    """Empty if what was asked about has gone."""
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


def _excuse(reply: asyncio.Future[Json]) -> None:
    """A reply that nobody waits for may fail unlogged."""
    if not reply.cancelled():
        reply.exception()
