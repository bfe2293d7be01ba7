"""The address that agents attach to. Each gets a session of its own, on the guard's one connection."""

import asyncio
import json
import re
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from http import HTTPStatus
from logging import CRITICAL, Logger
from secrets import compare_digest
from typing import NamedTuple

from websockets.asyncio.server import ServerConnection, serve
from websockets.exceptions import ConnectionClosed
from websockets.http11 import Request, Response

from foreclick.browser.cdp import Connection, Json, Refused
from foreclick.core.loopback import HOST, listen

# Gets a command and its target's id, before Chromium does.
Forewarn = Callable[[str, Json], Awaitable[None]]

_SESSION_AT_END = re.compile(rb', ?"sessionId": ?"(\w+)"\}\Z')
_END_BYTES = 80
_OF_SESSIONS = (b'{"method":"Target.attachedToTarget"', b'{"method":"Target.detachedFromTarget"')
_NO_SESSION = {"code": -32001, "message": "Session with given id not found."}
_QUIET = Logger(__name__, CRITICAL)  # The library's own log would have the token.


class _Route(NamedTuple):
    """`unsent` is what waits to go to the session's agent. `target` is empty for the browser's session."""

    unsent: asyncio.Queue[bytes]
    target: str = ""


@asynccontextmanager
async def relaying(connection: Connection, forewarn: Forewarn, port: int, token: str) -> AsyncIterator[str]:
    """Serve on loopback until the block ends, and give the address."""
    path, relay = f"/devtools/browser/{token}", _Relay(connection, forewarn)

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

    def __init__(self, connection: Connection, forewarn: Forewarn) -> None:
        self._connection, self._forewarn = connection, forewarn
        self._routes: dict[str, _Route] = {}
        connection.divert = self._divert

    async def serve(self, socket: ServerConnection) -> None:
        root, unsent = self._connection.root, asyncio.Queue[bytes]()
        with suppress(Refused):
            own = (await root.send("Target.attachToBrowserTarget"))["sessionId"]
            self._routes[own] = _Route(unsent)
            jobs = (self._take(socket, own, unsent), _give(socket, unsent), self._connection.closed.wait())
            tasks = [asyncio.create_task(each) for each in jobs]
            try:
                await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
            finally:
                for task in tasks:
                    task.cancel()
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
                            await self._forewarn(route.target, command)
                            self._connection.transport(command | {"sessionId": session})
                        else:
                            unsent.put_nowait(json.dumps({"id": number, "error": _NO_SESSION}).encode())
                    case _:
                        await socket.close(1007, "That is no command of the DevTools protocol.")

    def _divert(self, message: bytes) -> bool:
        end = _SESSION_AT_END.search(message, max(len(message) - _END_BYTES, 0))
        if not (end and (route := self._routes.get(end[1].decode()))):
            return False
        if message.startswith(_OF_SESSIONS):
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
