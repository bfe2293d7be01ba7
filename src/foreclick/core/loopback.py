"""Serving an ASGI app with uvicorn, and telling loopback's names from others."""

import asyncio
import re
import socket
import threading
from concurrent.futures import Future
from typing import Any
from urllib.parse import urlsplit

import uvicorn
from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from foreclick.core.errors import ForeclickError
from foreclick.core.urls import is_loopback_name

HOST = "127.0.0.1"

_BACKLOG = 1024
# No access log is kept: a careless client may put its token in the address.
_QUIET: dict[str, Any] = {"log_level": "warning", "lifespan": "off", "ws": "none", "server_header": False}
_SITE_HOST = re.compile(r"(?:127\.0\.0\.1|localhost)(?::[0-9]*)?")


def listen(host: str, port: int, fix: str = "Choose another, or 0 for any.") -> socket.socket:
    """Open a port, or raise an error that ends with `fix`."""
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=_BACKLOG)
    except OSError as error:
        cause = (error.strerror or str(error)).partition(" (while")[0]
        raise ForeclickError(f"Port {port} cannot be used on {host}: {cause.lower()}. {fix}") from None
    # Connections inherit it. Without it each small reply would wait 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def make_server(application: Any, **options: Any) -> uvicorn.Server:
    """Return a quiet server, for a command that does nothing but serve."""
    return uvicorn.Server(uvicorn.Config(application, **_QUIET | options))


class BackgroundServer(uvicorn.Server):
    """Serves a site on loopback, on a thread of its own, until `close`.

    It answers only to the names 127.0.0.1 and localhost. Each reply has `policy` as its content policy.
    """

    def __init__(self, application: ASGIApp, policy: str, port: int = 0) -> None:
        # The process is the user's, so its logging stays. Connections are kept longer than clients keep them.
        own: dict[str, Any] = {"log_config": None, "loop": "asyncio", "timeout_keep_alive": 3600}
        super().__init__(uvicorn.Config(self._serve_request, interface="asgi3", **_QUIET, **own))
        self._application, self._policy = application, policy
        self._closing, self._closed = Future[None](), threading.Event()
        listener = listen(HOST, port)
        self.origin = f"http://{HOST}:{listener.getsockname()[1]}"
        threading.Thread(target=self._run_on, args=[listener], daemon=True).start()

    def close(self) -> None:
        """Free the port. Requests in progress finish on the server's thread."""
        if not self._closing.done():
            self._closing.set_result(None)
        self._closed.wait()

    async def main_loop(self) -> None:
        """Wait for `close`. Uvicorn's own loop polls, and would take up to 0.2 seconds to stop."""
        await asyncio.wrap_future(self._closing)
        for server in self.servers:
            server.close()
        self._closed.set()

    def _run_on(self, listener: socket.socket) -> None:
        try:
            self.run([listener])
        finally:
            self._closed.set()

    async def _serve_request(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message)["Content-Security-Policy"] = self._policy
            await send(message)

        if _SITE_HOST.fullmatch(Headers(scope=scope).get("host", "")):
            await self._application(scope, receive, with_policy)
        else:
            await PlainTextResponse("Open this site as 127.0.0.1 or localhost.", 421)(scope, receive, send)


def is_loopback_header(host_header: str) -> bool:
    """Whether a Host header names loopback. A page elsewhere can point its own name at this machine."""
    try:
        return is_loopback_name(urlsplit(f"//{host_header}").hostname or "")
    except ValueError:
        return False
