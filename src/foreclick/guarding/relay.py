"""The address that agents attach to. Each gets a session of its own, on the guard's one connection."""

import asyncio
import json
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from http import HTTPStatus
from logging import CRITICAL, Logger
from secrets import compare_digest

from websockets.asyncio.server import ServerConnection, serve
from websockets.exceptions import ConnectionClosed
from websockets.http11 import Request, Response

from foreclick.browser.cdp import Connection, Json, Refused
from foreclick.core.concurrency import first_of
from foreclick.core.loopback import HOST, listen
from foreclick.guarding.commands import AgentCommands

_SESSION_AT_END = re.compile(rb', ?"sessionId": ?"(\w+)"\}\Z')
_END_BYTES = 80
_REPLY = re.compile(rb'\{"id": ?(-?\d+)')
_OF_SESSIONS = (b'{"method":"Target.attachedToTarget"', b'{"method":"Target.detachedFromTarget"')
_NO_SESSION = {"code": -32001, "message": "Session with given id not found."}
_QUIET = Logger(__name__, CRITICAL)  # The library's own log would have the token.

# A page whose form is held answers nothing. After 10 seconds or more, agents tell their models that it has
# crashed and should be left, which would cancel the form. So one that asks for its tree is told why.
_READS_TREE = ("DOM.enable", "Accessibility.enable", "Accessibility.getFullAXTree")
_TREE_SECONDS = 8


@dataclass
class _Route:
    """`unsent` is what waits to go to the session's agent. `target` is empty for the browser's session.

    `reading` has the ids of the commands that wait for a tree, and `answered` those that we have answered.
    """

    unsent: asyncio.Queue[bytes]
    target: str = ""
    reading: set[int] = field(default_factory=set)
    answered: set[int] = field(default_factory=set)


@asynccontextmanager
async def relaying(
    connection: Connection, commands: AgentCommands, port: int, token: str
) -> AsyncIterator[str]:
    """Serve on loopback until the block ends, and give the address."""
    path, relay = f"/devtools/browser/{token}", _Relay(connection, commands)

    def check(socket: ServerConnection, request: Request) -> Response | None:
        if compare_digest(request.path.encode(errors="replace"), path.encode()):
            return None
        return socket.respond(
            HTTPStatus.NOT_FOUND, "Use the whole ws:// address that the guard has printed.\n"
        )

    with listen(HOST, port, "Change --port, or give 0 for a free one.") as listener:
        address = f"ws://{HOST}:{listener.getsockname()[1]}{path}"
        limits: Json = {"max_size": None, "compression": None, "ping_interval": None, "close_timeout": 1}
        async with serve(relay.serve, sock=listener, process_request=check, logger=_QUIET, **limits):
            yield address


class _Relay:
    """Chromium's messages are passed on unparsed, since an agent's trees and pictures are large."""

    def __init__(self, connection: Connection, commands: AgentCommands) -> None:
        self._connection, self._commands = connection, commands
        self._routes: dict[str, _Route] = {}
        connection.divert = self._divert

    async def serve(self, socket: ServerConnection) -> None:
        root, unsent = self._connection.root, asyncio.Queue[bytes]()
        with suppress(Refused):
            own = (await root.send("Target.attachToBrowserTarget"))["sessionId"]
            self._routes[own] = _Route(unsent)
            try:
                closed = self._connection.closed.wait()
                await first_of(self._take(socket, own, unsent), _give(socket, unsent), closed)
            finally:
                self._routes = {key: each for key, each in self._routes.items() if each.unsent is not unsent}
                root.send("Target.detachFromTarget", sessionId=own)

    async def _take(self, socket: ServerConnection, own: str, unsent: asyncio.Queue[bytes]) -> None:
        with suppress(ConnectionClosed):
            async for text in socket:
                match command := _parsed(text):
                    case {"id": int(number), "method": "Browser.close"}:
                        # Other agents may use it, and a Chromium that closes would send what is held.
                        await socket.send(json.dumps({"id": number, "result": {}}))
                        return
                    case {"id": int(number), "method": str()}:
                        session = str(command.get("sessionId") or own)
                        if (route := self._routes.get(session)) and route.unsent is unsent:
                            await self._pass_on(command, session, route)
                        else:
                            unsent.put_nowait(json.dumps({"id": number, "error": _NO_SESSION}).encode())
                    case _:
                        await socket.close(1007, "That is no command of the DevTools protocol.")

    async def _pass_on(self, command: Json, session: str, route: _Route) -> None:
        await self._commands.forewarn(route.target, command)
        if command["method"] in _READS_TREE:
            route.reading.add(command["id"])
            asyncio.get_running_loop().call_later(_TREE_SECONDS, self._explain, command["id"], session, route)
        self._connection.transport(command | {"sessionId": session})

    def _explain(self, number: int, session: str, route: _Route) -> None:
        if number in route.reading and (why := self._commands.why_unanswered(route.target)):
            route.answered.add(number)
            reply = {"id": number, "error": {"code": -32000, "message": why}, "sessionId": session}
            route.unsent.put_nowait(json.dumps(reply).encode())

    def _divert(self, message: bytes) -> bool:
        end = _SESSION_AT_END.search(message, max(len(message) - _END_BYTES, 0))
        if not (end and (route := self._routes.get(end[1].decode()))):
            return False
        if route.reading and (reply := _REPLY.match(message)):
            route.reading.discard(number := int(reply[1]))
            if number in route.answered:
                route.answered.remove(number)
                return True
        elif message.startswith(_OF_SESSIONS):
            details = json.loads(message.decode(errors="replace"))["params"]
            if target := details.get("targetInfo"):
                self._routes[details["sessionId"]] = _Route(route.unsent, target["targetId"])
            else:
                self._routes.pop(details["sessionId"], None)
        route.unsent.put_nowait(message if route.target else message[: end.start()] + b"}")
        return True


async def _give(socket: ServerConnection, unsent: asyncio.Queue[bytes]) -> None:
    with suppress(ConnectionClosed):
        while True:
            await socket.send(await unsent.get(), text=True)


def _parsed(text: str | bytes) -> Json:
    with suppress(ValueError, TypeError, RecursionError):
        return {**json.loads(text)}
    return {}
