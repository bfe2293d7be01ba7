"""HTTP to a chat endpoint. Each exchange has one deadline, and no socket outlives its event loop."""

import asyncio
import json
import os
import ssl
from collections.abc import AsyncIterator, Mapping
from contextlib import aclosing, asynccontextmanager
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple
from urllib.parse import urlsplit

import httpx
from pydantic import JsonValue

from foreclick.core.errors import ForeclickError
from foreclick.core.urls import is_loopback_name
from foreclick.llm.settings import ModelSettings
from foreclick.safety.keys import credentials_for, may_key_follow

_CONNECT_SECONDS = 10.0
_MOST_REDIRECTS = 3
_MOST_BYTES = 64 << 20


class HttpResponse(NamedTuple):
    status: int
    headers: Mapping[str, str]
    text: str


@dataclass
class _ClientPool:
    """A client and a semaphore each belong to one event loop, so they last only while it has callers."""

    client: httpx.AsyncClient
    slots: asyncio.Semaphore
    callers: int = 0


class EndpointConnection:
    def __init__(self, settings: ModelSettings) -> None:
        if settings.base_url is None:
            raise ValueError("an endpoint needs a base_url")
        self.credentials = credentials_for(settings.base_url, settings.api_key_env)
        self._url, self._concurrency = settings.base_url, settings.concurrency
        self._pools: dict[asyncio.AbstractEventLoop, _ClientPool] = {}

    @asynccontextmanager
    async def slot(self) -> AsyncIterator[None]:
        """Wait for one of `concurrency` turns to call `exchange`."""
        loop = asyncio.get_running_loop()
        pool = self._pools[loop] = self._pools.get(loop) or self._new_pool()
        pool.callers += 1
        try:
            async with pool.slots:
                yield
        finally:
            pool.callers -= 1
            if not pool.callers:
                await self._pools.pop(loop).client.aclose()

    async def exchange(
        self, path: str, body: Mapping[str, JsonValue] | None, seconds: float
    ) -> HttpResponse | Exception:
        """POST `body`, or GET without one. A failure is returned, since its frames hold the key."""
        client = self._pools[asyncio.get_running_loop()].client
        method, content = ("GET", None) if body is None else ("POST", json.dumps(body))
        try:
            async with asyncio.timeout(seconds):  # The client's own time-out starts anew with each byte.
                request = client.build_request(method, self._url + path, content=content)
                for _ in range(_MOST_REDIRECTS + 1):
                    async with aclosing(await client.send(request, stream=True)) as response:
                        text = await _read(response)
                    moved = response.next_request
                    if not (moved and moved.method == method and may_key_follow(self._url, str(moved.url))):
                        break
                    request = moved
        except (TimeoutError, httpx.HTTPError, httpx.InvalidURL) as error:
            return error
        return HttpResponse(response.status_code, response.headers, text)

    def _new_pool(self) -> _ClientPool:
        limits = httpx.Limits(max_connections=None, max_keepalive_connections=self._concurrency)
        is_local = is_loopback_name(urlsplit(self._url).hostname or "")
        try:
            tls = tls_context()
            client = httpx.AsyncClient(
                headers={"Content-Type": "application/json", **self.credentials.headers},
                timeout=httpx.Timeout(None, connect=_CONNECT_SECONDS),
                limits=limits,
                verify=tls,
                # A transport of our own keeps the environment's proxy from reading a local server's key.
                transport=httpx.AsyncHTTPTransport(tls, limits=limits) if is_local else None,
            )
        except (ImportError, OSError, ValueError, httpx.InvalidURL) as error:
            raise ForeclickError(
                f"cannot connect to {self._url} ({type(error).__name__}). "
                "Check the environment's HTTP_PROXY, HTTPS_PROXY, ALL_PROXY and SSL_CERT_FILE"
            ) from None
        return _ClientPool(client, asyncio.Semaphore(self._concurrency))


def tls_context() -> ssl.SSLContext:
    """Loading the certificates costs more than a request does, so it is done once for each setting."""
    return _tls_context(os.environ.get("SSL_CERT_FILE"), os.environ.get("SSL_CERT_DIR"))


@cache
def _tls_context(*_settings: str | None) -> ssl.SSLContext:
    return httpx.create_ssl_context()


async def _read(response: httpx.Response) -> str:
    body = bytearray()
    async for chunk in response.aiter_bytes():
        body += chunk
        if len(body) > _MOST_BYTES:
            return f"a reply of over {_MOST_BYTES >> 20} MB"
    return body.decode("utf-8-sig", errors="replace")
