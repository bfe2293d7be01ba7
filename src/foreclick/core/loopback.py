"""What the HTTP API and the viewer share: a socket, a server, and knowing loopback."""

import socket
from ipaddress import ip_address
from typing import Any
from urllib.parse import urlsplit

import uvicorn

from foreclick.core.errors import ForeclickError

_BACKLOG = 512


def listening(host: str, port: int, fix: str) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=_BACKLOG)
    except OSError as error:
        cause = (error.strerror or str(error)).partition(" (while")[0]
        raise ForeclickError(f"Cannot listen on {host}, port {port}: {cause}. {fix}") from None
    # Connections inherit it. Without it each small reply would wait 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def server_of(application: Any, **options: Any) -> uvicorn.Server:
    """It keeps no access log: a careless client may put its token in the address."""
    quiet: dict[str, Any] = {"log_level": "warning", "lifespan": "off", "ws": "none", "server_header": False}
    return uvicorn.Server(uvicorn.Config(application, **quiet, **options))


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ip_address(host).is_loopback
    except ValueError:
        return False


def names_loopback(host_header: str) -> bool:
    """A page elsewhere can point a name of its own at this machine, and the header gives that away."""
    try:
        return is_loopback(urlsplit(f"//{host_header}").hostname or "")
    except ValueError:
        return False
