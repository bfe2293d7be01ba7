"""HTTP/1.1 over a stream, and sending an `Exchange` to one of an app's servers."""

import asyncio
import re
import zlib
from collections.abc import AsyncIterator, Container, Iterable
from contextlib import asynccontextmanager
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import h11

from foreclick.sites import is_textual
from foreclick.sites.command.addresses import AddressRewriter
from foreclick.sites.command.exchange import Exchange, Headers

CHUNK_BYTES = 1 << 16
KEPT_BYTES = 1 << 20
NETWORK_ERRORS = (OSError, h11.ProtocolError, zlib.error)

_HEAD_BYTES = 1 << 20
_GZIP = 16 + zlib.MAX_WBITS
_OF_ONE_HOP = {"connection", "keep-alive", "transfer-encoding", "content-length", "expect", "te", "trailer"}
_TOKEN = re.compile(rb"(?i)[cx]srf|nonce|token|type=.?hidden")


class ServerAddress(NamedTuple):
    """A server: where it listens, the name that it calls itself, and the ports of all its app's servers."""

    host: str
    port: int
    name: str
    ports: Container[int]


class Peer:
    """One side of a connection."""

    def __init__(self, role: Any, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        self.http = h11.Connection(role, max_incomplete_event_size=_HEAD_BYTES)
        self.reader, self.writer = reader, writer

    async def receive(self) -> object:
        while (event := self.http.next_event()) is h11.NEED_DATA:
            self.http.receive_data(await self.reader.read(CHUNK_BYTES))
        return event

    async def body(self) -> AsyncIterator[bytes]:
        while isinstance(event := await self.receive(), h11.Data):
            yield bytes(event.data)

    async def send(self, *events: h11.Event) -> None:
        self.writer.write(b"".join(self.http.send(event) or b"" for event in events))
        await self.writer.drain()


class AppReply:
    """A reply whose head has arrived, with the client's origin in place of its server's."""

    def __init__(self, peer: Peer, exchange: Exchange, rewriter: AddressRewriter) -> None:
        self.peer, self._exchange, self._rewriter = peer, exchange, rewriter
        kind, encoding = map(exchange.reply_header, ("content-type", "content-encoding"))
        self.is_text = is_textual(kind) and encoding in ("", "gzip") and exchange.status != 206
        self._may_have_token = not exchange.is_of_code
        self._unzip = zlib.decompressobj(_GZIP) if self.is_text and encoding else None
        if self._unzip:
            exchange.reply_headers = without(exchange.reply_headers, "content-encoding")

    async def body(self) -> AsyncIterator[bytes]:
        async for data in self.peer.body():
            plain = self._unzip.decompress(data) if self._unzip else data
            yield self._kept(self._rewriter.part(plain)) if self.is_text else data
        yield self._kept(self._rewriter.rest())

    def _kept(self, data: bytes) -> bytes:
        if self._may_have_token and _TOKEN.search(data):
            self._exchange.gave_token, self._may_have_token = True, False
        if (text := self._exchange.text) is not None:
            text += data[: KEPT_BYTES - len(text)]
        return data


@asynccontextmanager
async def sent(exchange: Exchange, server: ServerAddress) -> AsyncIterator[AppReply]:
    """Send a request as if it were made to the server's own address, and note its reply's head."""
    public = urlsplit(exchange.origin)
    inward = AddressRewriter({public.port or 0}, f"{server.name}:{server.port}")
    outward = AddressRewriter(server.ports, public.netloc, server.port)
    is_form = any(each in exchange.header("content-type") for each in ("urlencoded", "json"))
    body = inward.whole(exchange.body) if is_form else exchange.body
    headers = [
        ("Host", f"{server.name}:{server.port}"),
        ("Connection", "Upgrade" if exchange.header("upgrade") else "close"),
        *([("Content-Length", str(len(body)))] if body or exchange.has_write_method else []),
        # Compressing only costs time here, but some apps ship their code in no other form.
        ("Accept-Encoding", "gzip" if exchange.is_of_code else "identity"),
        *_rewritten(without(exchange.headers, "host", "accept-encoding"), inward),
    ]
    target = inward.text(exchange.target).encode("latin-1")
    request = h11.Request(method=exchange.method, target=target, headers=encoded(headers))
    peer = Peer(h11.CLIENT, *await asyncio.open_connection(server.host, server.port))
    try:
        peer.writer.write(
            b"".join(peer.http.send(e) or b"" for e in (request, h11.Data(body), h11.EndOfMessage()))
        )
        while isinstance(head := await peer.receive(), h11.InformationalResponse) and head.status_code != 101:
            pass
        if not isinstance(head, h11.Response | h11.InformationalResponse):
            raise ConnectionResetError
        exchange.status = head.status_code
        exchange.reply_headers = _rewritten(decoded(head.headers.raw_items()), outward)
        yield AppReply(peer, exchange, outward)
    finally:
        peer.writer.close()


async def fetch(exchange: Exchange, server: ServerAddress) -> str:
    """Send a request of Foreclick's own, and return the start of its reply's text."""
    exchange.text = text = bytearray()
    async with sent(exchange, server) as reply:
        if reply.is_text and "event-stream" not in exchange.reply_header("content-type"):
            async for _ in reply.body():
                if len(text) >= KEPT_BYTES:
                    break
    return text.decode(errors="replace")


def without(headers: Headers, *names: str) -> Headers:
    """Leave out these headers, and those that concern only one connection."""
    return [(name, value) for name, value in headers if name.lower() not in (*_OF_ONE_HOP, *names)]


def decoded(headers: Iterable[tuple[bytes, bytes]]) -> Headers:
    return [(name.decode("latin-1"), value.decode("latin-1")) for name, value in headers]


def encoded(headers: Headers) -> list[tuple[bytes, bytes]]:
    return [(name.encode("latin-1"), value.encode("latin-1")) for name, value in headers]


def _rewritten(headers: Headers, rewriter: AddressRewriter) -> Headers:
    """A cookie may be signed, and its app expects it back as it is."""
    return [(name, value if "cookie" in name.lower() else rewriter.text(value)) for name, value in headers]
