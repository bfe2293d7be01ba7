"""Joining a Ray cluster, or starting one that stays on this machine."""

import logging
import os
import socket
import subprocess
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout
from types import ModuleType
from typing import cast
from unittest.mock import patch
from urllib.parse import urlsplit

from foreclick.core.errors import ForeclickError, require_extra

LOCAL = "local"
_LOOPBACK = ("127.0.0.1", "localhost")
_ANSWER_SECONDS = 10
_OBJECT_STORE_BYTES = 2**29  # Ray's default is a third of the memory. What does not fit goes to disk.


@contextmanager
def connected(cluster: str) -> Iterator[None]:
    """Join "local", "auto" or a head's address. A program that has joined a cluster already stays in it."""
    if "ray" in sys.modules and sys.modules["ray"].is_initialized():
        yield
        return
    host = "" if cluster in (LOCAL, "auto") else _answering_host(cluster)
    own = {"include_dashboard": False, "object_store_memory": _OBJECT_STORE_BYTES} if cluster == LOCAL else {}
    with ExitStack() as stack:
        ray = stack.enter_context(on_loopback()) if cluster == LOCAL or host in _LOOPBACK else _ray()
        stack.enter_context(redirect_stdout(sys.stderr))  # Ray prints its news where --json has its data.
        earlier = _descendants()
        try:
            ray.init(cluster, log_to_driver=False, logging_level=logging.ERROR, **own)
        except (ConnectionError, RuntimeError, ValueError) as error:
            raise ForeclickError(
                f"Ray could not use the cluster {cluster}: {error} Check it with `ray status`."
            ) from None
        if cluster == LOCAL:
            stack.enter_context(_ending_with_us(_descendants() - earlier))
        stack.callback(ray.shutdown)
        yield


@contextmanager
def on_loopback() -> Iterator[ModuleType]:
    """Ray, such that the nodes which it starts listen on loopback and call nobody."""
    with patch.dict(os.environ, RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER="0", RAY_USAGE_STATS_ENABLED="0"):
        ray = _ray()
        # Its API server asks three clouds' metadata addresses where it is, even with usage statistics off.
        with (
            patch("ray._private.node.Node.start_api_server"),
            patch("ray._private.ray_constants.ENABLE_RAY_CLUSTER", False),
        ):
            yield ray


@contextmanager
def _ending_with_us(processes: set[int]) -> Iterator[None]:
    """Ray's agents would outlive a kill of ours by minutes. A shell whose pipe then closes ends them."""
    command = ["/bin/sh", "-c", 'read _; kill -9 "$@" 2>/dev/null', "keeper", *map(str, processes)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True) as keeper:
        try:
            yield
        finally:
            keeper.kill()


def _descendants() -> set[int]:
    import psutil

    return {each.pid for each in psutil.Process().children(recursive=True)}


def _ray() -> ModuleType:
    with require_extra("ray", "--cluster"):
        import ray
    return cast(ModuleType, ray)


def _answering_host(address: str) -> str:
    """Ray itself would try for many minutes."""
    try:
        parts = urlsplit(address if "//" in address else f"//{address}")
        if not (parts.hostname and parts.port):
            raise ValueError
        socket.create_connection((parts.hostname, parts.port), _ANSWER_SECONDS).close()
    except ValueError:
        raise ForeclickError(
            f"--cluster takes local, auto or a head's address such as 10.0.0.1:6379, not {address!r}."
        ) from None
    except OSError as error:
        raise ForeclickError(
            f"No cluster answers at {address} ({error.strerror or error}). Start one with `ray start --head`."
        ) from None
    return parts.hostname
