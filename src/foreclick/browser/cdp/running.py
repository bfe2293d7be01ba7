"""The transport to a Chromium that is running already, over its debugging port."""

import asyncio
import json
import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path

import httpx
from websockets.asyncio.client import ClientConnection, connect
from websockets.exceptions import ConnectionClosed, WebSocketException

from foreclick.browser.cdp import Connection
from foreclick.core.errors import ForeclickError
from foreclick.core.files import read_saved
from foreclick.core.loopback import HOST

_PORT_FILE = "DevToolsActivePort"
_ACCOUNT_AND_PATH = re.compile(r"(?<=://)(?:[^/?#]*@)?([^/?#]*).*")
_CONNECT_SECONDS = 60  # Chrome may first ask its user.
_FIX = (
    "Start it with --remote-debugging-port=9222 and a --user-data-dir of its own. "
    "Then give that port, that folder, or its ws:// address."
)


@asynccontextmanager
async def attach_to_chromium(where: str | int | Path) -> AsyncIterator[Connection]:
    """Connect until the block ends. `where` is a port, an http or ws address, or a profile's folder."""
    name = _ACCOUNT_AND_PATH.sub(r"\1", str(where))  # The rest may let anyone in.
    try:
        address = await _socket_address(str(where))
        socket = await connect(
            address,
            max_size=None,
            compression=None,
            ping_interval=None,
            proxy=None,
            open_timeout=_CONNECT_SECONDS,
        )
    except (
        OSError,
        ValueError,
        LookupError,
        TypeError,
        httpx.HTTPError,
        httpx.InvalidURL,
        WebSocketException,
    ):
        raise ForeclickError(f"No Chromium answers at {name}. {_FIX}") from None
    unsent = asyncio.Queue[str]()
    connection = Connection(lambda message: unsent.put_nowait(json.dumps(message)))
    tasks = [asyncio.create_task(_read(socket, connection)), asyncio.create_task(_write(socket, unsent))]
    try:
        yield connection
    finally:
        for task in tasks:
            task.cancel()
        await socket.close()
        connection.end("Foreclick has left this Chromium")


async def _socket_address(where: str) -> str:
    if where.startswith(("ws://", "wss://")):
        return where
    if where.isdigit() or where.startswith(("http://", "https://")):
        base = f"http://{HOST}:{where}" if where.isdigit() else where.rstrip("/")
        async with httpx.AsyncClient(trust_env=False) as client:
            return str((await client.get(f"{base}/json/version")).json()["webSocketDebuggerUrl"])
    return _address_in(Path(where))


def _address_in(profile: Path) -> str:
    if not (file := profile.expanduser() / _PORT_FILE).is_file():
        raise FileNotFoundError(file)
    port, path = read_saved(file, str(file)).split()
    return f"ws://{HOST}:{port}{path}"


async def _read(socket: ClientConnection, connection: Connection) -> None:
    with suppress(ConnectionClosed):
        while True:
            connection.read(await socket.recv(decode=False))
    connection.end("Chromium has exited")


async def _write(socket: ClientConnection, unsent: asyncio.Queue[str]) -> None:
    with suppress(ConnectionClosed):
        while True:
            await socket.send(await unsent.get())
