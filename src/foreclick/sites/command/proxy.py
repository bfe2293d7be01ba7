"""The one origin of a site. It sends each request to the server of the copy that the request names."""

import asyncio
import re
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, suppress

import h11

from foreclick.core.concurrency import first_of
from foreclick.core.errors import ForeclickError
from foreclick.core.loopback import is_loopback_header
from foreclick.core.protocols import COPY_COOKIE, UNPROMPTED_HEADER
from foreclick.sites import NAMED_COPY, SHARED_COPY
from foreclick.sites.command.exchange import Exchange, Headers
from foreclick.sites.command.program_files import ProgramFiles
from foreclick.sites.command.upstream import (
    CHUNK_BYTES,
    NETWORK_ERRORS,
    AppReply,
    Peer,
    ServerAddress,
    decoded,
    encoded,
    sent,
    without,
)

MOST_BYTES = 100 << 20

Serving = Callable[[str, Exchange], AbstractAsyncContextManager[ServerAddress]]

# Two copies can have other data under one date or tag, so only an app's code is cached.
_VALIDATORS = ("if-none-match", "if-modified-since")
_KEPT_AN_HOUR = ("Cache-Control", "private, max-age=3600")
_COOKIE_DOMAIN = re.compile(r";\s*domain=[^;]*", re.IGNORECASE)


class _Refusal(Exception):
    def __init__(self, status: int, text: str) -> None:
        self.status, self.text = status, text


async def serve_connection(
    serving: Serving, program: ProgramFiles, reader: asyncio.StreamReader, writer: asyncio.StreamWriter
) -> None:
    """Answer a client's requests until it hangs up."""
    client = Peer(h11.SERVER, reader, writer)
    try:
        with suppress(*NETWORK_ERRORS, asyncio.CancelledError):
            while isinstance(request := await client.receive(), h11.Request):
                try:
                    await _forward(client, request, serving, program)
                except _Refusal as refusal:
                    await _refuse(client, refusal)
                client.http.start_next_cycle()
    finally:
        writer.close()


async def _forward(client: Peer, request: h11.Request, serving: Serving, program: ProgramFiles) -> None:
    copy, exchange = _exchange_of(request)
    exchange.body = await _read_body(client)
    try:
        async with serving(copy, exchange) as server, sent(exchange, server) as reply:
            if exchange.status == 101:
                await _tunnel(client, reply, exchange)
            else:
                await _relay(client, reply, exchange, program)
    except ForeclickError as error:
        raise _Refusal(502, str(error)) from None
    except NETWORK_ERRORS as error:
        raise _Refusal(502, f"The app did not answer: {error or 'it closed the connection'}.") from None


def _exchange_of(request: h11.Request) -> tuple[str, Exchange]:
    """Return the copy that a request names, and the request without that name."""
    copy, headers = SHARED_COPY, Headers()
    for name, value in decoded(request.headers.raw_items()):
        if name.lower() == COPY_COOKIE:  # The browser adds this where a script leaves cookies out.
            copy = value
        elif name.lower() == "cookie" and (found := NAMED_COPY.search(value)):
            copy = found[1]
            headers += [(name, rest)] if (rest := NAMED_COPY.sub("", value).lstrip("; ")) else []
        else:
            headers.append((name, value))
    exchange = Exchange("", request.method.decode(), request.target.decode("latin-1"), headers)
    if not (is_loopback_header(host := exchange.header("host")) and re.search(r":\d{1,5}$", host)):
        raise _Refusal(421, "Open this site as 127.0.0.1 or localhost.")
    exchange.origin = f"http://{host}"
    exchange.is_unprompted = bool(exchange.header(UNPROMPTED_HEADER))
    exchange.headers = without(headers, UNPROMPTED_HEADER, *(() if exchange.is_of_code else _VALIDATORS))
    return copy, exchange


async def _read_body(client: Peer) -> bytes:
    if client.http.they_are_waiting_for_100_continue:
        await client.send(h11.InformationalResponse(status_code=100, headers=[]))
    body = bytearray()
    async for data in client.body():
        body += data
        if len(body) > MOST_BYTES:
            raise _Refusal(413, f"A request may have at most {MOST_BYTES >> 20} MB.")
    return bytes(body)


async def _relay(client: Peer, reply: AppReply, exchange: Exchange, program: ProgramFiles) -> None:
    # Clearing the cookies would take the copy's name too.
    headers = without(exchange.reply_headers, "clear-site-data")
    headers = [
        (name, _COOKIE_DOMAIN.sub("", e) if name.lower() == "set-cookie" else e) for name, e in headers
    ]
    if program.answered(exchange):  # Many apps would have each fork fetch hundreds of these again.
        headers = [*without(headers, "cache-control", "expires", "pragma", "vary"), _KEPT_AN_HOUR]
    elif not exchange.is_of_code and "no-store" not in exchange.reply_header("cache-control"):
        headers = [*without(headers, "cache-control", "expires"), ("Cache-Control", "private, no-cache")]
    length = exchange.reply_header("content-length")
    if length and not reply.is_text and not exchange.reply_header("transfer-encoding"):
        headers.append(("Content-Length", length))

    async def send_body() -> None:
        async for data in reply.body():
            await client.send(h11.Data(data))
        await client.send(h11.EndOfMessage())

    async def hear_hang_up() -> None:
        while data := await client.reader.read(CHUNK_BYTES):
            client.http.receive_data(data)

    await client.send(h11.Response(status_code=exchange.status, headers=encoded(headers)))
    await first_of(send_body(), hear_hang_up())


async def _tunnel(client: Peer, reply: AppReply, exchange: Exchange) -> None:
    """Carry a WebSocket."""

    async def carry(source: Peer, target: Peer) -> None:
        data = bytes(source.http.trailing_data[0])
        while data := data or await source.reader.read(CHUNK_BYTES):
            exchange.has_sent_message |= source is client
            target.writer.write(data)
            await target.writer.drain()
            data = b""

    await client.send(h11.InformationalResponse(status_code=101, headers=encoded(exchange.reply_headers)))
    await first_of(carry(client, reply.peer), carry(reply.peer, client))


async def _refuse(client: Peer, refusal: _Refusal) -> None:
    headers = [("Content-Type", "text/plain; charset=utf-8"), ("X-Content-Type-Options", "nosniff")]
    head = h11.Response(status_code=refusal.status, headers=encoded(headers))
    await client.send(head, h11.Data(refusal.text.encode(errors="replace")), h11.EndOfMessage())
