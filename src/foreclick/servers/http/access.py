"""Who may call the HTTP API, and with how much. A refusal never waits for the rest of the body."""

import asyncio
import json
import os
import secrets
from contextlib import suppress
from typing import Any

from starlette.datastructures import Headers
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from foreclick.core.errors import ForeclickError
from foreclick.core.loopback import is_loopback_header
from foreclick.core.urls import is_loopback_name
from foreclick.servers.schemas import MAX_BODY_BYTES

TOKEN_VARIABLE = "FORECLICK_API_TOKEN"
MAX_REQUESTS = 128
BODY_SECONDS = 30

_SHORTEST_TOKEN = 16
_LINGER_SECONDS = 2
_TOO_LARGE = f"The body is over {MAX_BODY_BYTES:,} bytes. Send fewer queries at once, or shorter trees."


class AsciiJson(JSONResponse):
    """Half an emoji is valid in a query, and cannot be written as UTF-8."""

    def render(self, content: Any) -> bytes:
        return json.dumps(content).encode()


def refusal(status: int, message: str, headers: dict[str, str] | None = None) -> Response:
    return AsciiJson({"error": message}, status, headers)


def token_for(host: str) -> str:
    """Read the API's token from the environment. It may be empty only on loopback."""
    token = os.environ.get(TOKEN_VARIABLE, "").strip()
    fix = f"Set {TOKEN_VARIABLE} to a secret, such as the output of `openssl rand -hex 24`."
    if not token and not is_loopback_name(host):
        raise ForeclickError(
            f"Other machines can reach {host or 'an empty host'}, so a token is needed. {fix}"
        )
    if token and (len(token) < _SHORTEST_TOKEN or not (token.isascii() and token.isprintable())):
        raise ForeclickError(f"The token must have {_SHORTEST_TOKEN} or more ASCII characters. {fix}")
    return token


class AccessMiddleware:
    """Refuses a request with the wrong host, origin, token, type or size, and those over the limit."""

    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app, self._token = app, token
        self._posts = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "websocket":  # A page of any origin can open one, so it is judged as a post is.
            headers = Headers(scope=scope)
            if self._wrong_host(headers) or self._wrong_caller(headers):
                await send({"type": "websocket.close"})
            else:
                await self._app(scope, receive, send)
        elif scope["type"] != "http":
            await self._app(scope, receive, send)
        elif refused := self._objection(scope["method"], Headers(scope=scope)):
            await _refuse(refused, receive, send)
        elif scope["method"] != "POST":
            await self._app(scope, receive, send)
        else:
            self._posts += 1
            try:
                await self._pass_on(scope, receive, send)
            finally:
                self._posts -= 1

    def _wrong_host(self, headers: Headers) -> Response | None:
        # A page elsewhere cannot know a token, so with one any name will do.
        if not self._token and not is_loopback_header(headers.get("host", "")):
            return refusal(421, f"The Host header is not loopback's. Use 127.0.0.1, or set {TOKEN_VARIABLE}.")
        return None

    def _wrong_caller(self, headers: Headers) -> Response | None:
        host = headers.get("host", "")
        if headers.get("origin", f"://{host}").partition("://")[2] != host:
            return refusal(403, "A page of another origin may not post here. Call the API from its server.")
        if self._token and not self._has_token(headers.get("authorization", "")):
            message = f"Send the header `Authorization: Bearer` with the server's {TOKEN_VARIABLE}."
            return refusal(401, message, {"WWW-Authenticate": "Bearer"})
        return None

    def _objection(self, method: str, headers: Headers) -> Response | None:
        if method in ("GET", "HEAD"):  # Only the documents and the health check, which hold no secret.
            return self._wrong_host(headers)
        if refused := self._wrong_host(headers) or self._wrong_caller(headers):
            return refused
        if int(headers.get("content-length", "0")) > MAX_BODY_BYTES:
            return refusal(413, _TOO_LARGE)
        if headers.get("content-type", "").partition(";")[0].strip().lower() != "application/json":
            return refusal(415, "Send JSON, with the header `Content-Type: application/json`.")
        if self._posts >= MAX_REQUESTS:
            return refusal(503, f"{MAX_REQUESTS} requests are in progress. Try again.", {"Retry-After": "1"})
        return None

    def _has_token(self, authorization: str) -> bool:
        scheme, _, given = authorization.partition(" ")
        is_ours = secrets.compare_digest(given.strip().encode(), self._token.encode())
        return is_ours and scheme.lower() == "bearer"

    async def _pass_on(self, scope: Scope, receive: Receive, send: Send) -> None:
        body = await _body(receive)
        if isinstance(body, Response):
            await _refuse(body, receive, send)
            return
        unread: list[Message] = [{"type": "http.request", "body": body}]

        async def again() -> Message:
            return unread.pop() if unread else await receive()

        await self._app(scope, again, send)


async def _body(receive: Receive) -> bytes | Response:
    """A chunked body declares no length, so it is counted as it comes."""
    body = bytearray()
    with suppress(TimeoutError):
        async with asyncio.timeout(BODY_SECONDS):
            while (message := await receive())["type"] == "http.request":
                body += message.get("body", b"")
                if len(body) > MAX_BODY_BYTES:
                    return refusal(413, _TOO_LARGE)
                if not message.get("more_body"):
                    return bytes(body)
    return refusal(408, f"The body did not arrive within {BODY_SECONDS} seconds. Send it again.")


async def _refuse(reply: Response, receive: Receive, send: Send) -> None:
    """It goes out at once. Closing on a client that is still sending would lose the reply."""
    await send({"type": "http.response.start", "status": reply.status_code, "headers": reply.raw_headers})
    await send({"type": "http.response.body", "body": reply.body, "more_body": True})
    with suppress(TimeoutError):
        async with asyncio.timeout(_LINGER_SECONDS):
            while (await receive()).get("more_body"):
                pass
    await send({"type": "http.response.body"})
