"""A mirror's side of HTTP: requests, their bodies, and a server whose pages reach no other origin."""

import asyncio
import json
from collections.abc import AsyncIterator, Callable, Iterator, Mapping
from contextlib import suppress
from math import inf
from typing import Any, Literal, NamedTuple
from urllib.parse import parse_qsl, quote

from starlette.concurrency import run_in_threadpool
from starlette.formparsers import MultiPartException
from starlette.requests import ClientDisconnect, Request
from starlette.responses import PlainTextResponse, Response, StreamingResponse
from starlette.types import Receive, Scope, Send

from foreclick.core.errors import ForeclickError
from foreclick.core.loopback import BackgroundServer
from foreclick.sites import OFFLINE_POLICY, is_textual
from foreclick.sites.mirror.addresses import FLAG, ORIGIN, address_of, pairs_of, posted_address
from foreclick.sites.mirror.documents import HttpReply

Encoding = Literal["form", "multipart", "json"]

MOST_BYTES = 20 << 20
# It stands for any stream or long poll. Our browser knows by its type not to wait for it.
QUIET = HttpReply(200, "text/event-stream; quiet=1", b": quiet\n\n")
_LONGEST_READ = 16_000
_METHODS = ("GET", "HEAD", "POST", "PUT", "PATCH", "DELETE")
_JSON_DEPTH = 4


class HttpRequest(NamedTuple):
    """A request to a mirror. `address` and `referrer` are as `address_of` spells them; headers lower case."""

    method: str
    address: str
    referrer: str = ""
    body: bytes = b""
    headers: Mapping[str, str] = {}
    parts: Mapping[str, str] = {}  # The fields of a multipart body.
    target: str = ""  # Its path and query as they were sent, with any token.

    @property
    def reads(self) -> bool:
        return self.method in ("GET", "HEAD")

    @property
    def encoding(self) -> Encoding:
        kind = self.headers.get("content-type", "")
        return "json" if "json" in kind else "multipart" if "multipart/" in kind else "form"

    @property
    def fields(self) -> dict[str, str]:
        """Of JSON, anything but a string is JSON, and what lies deeper is "a.b". Of a file, its name."""
        if self.encoding == "form":
            text = self.body.decode(errors="replace").replace(FLAG, "")
            return dict(parse_qsl(text, keep_blank_values=True))
        if self.encoding == "multipart":
            return dict(self.parts)
        return {name: each if isinstance(each, str) else json.dumps(each) for name, each in _flat(self.data)}

    @property
    def all_fields(self) -> dict[str, str]:
        """Those of its query too."""
        return {name: value.replace(FLAG, "") for name, value in pairs_of(self.address)} | self.fields

    @property
    def data(self) -> dict[str, object]:
        try:
            data = json.loads(self.body)
        except (ValueError, RecursionError):
            return {}
        return data if isinstance(data, dict) else {}

    @property
    def compact_json(self) -> str:
        return json.dumps(self.data, separators=(",", ":"), sort_keys=True)

    @property
    def as_read(self) -> str:
        """The address under which it is recorded, if it is a POST that only reads."""
        if self.method != "POST" or not self.address or len(self.body) > _LONGEST_READ:
            return ""
        if self.encoding == "json":
            return posted_address(self.address, (), self.compact_json)
        pairs = parse_qsl(self.body.decode(errors="replace").replace(FLAG, ""))
        return posted_address(self.address, pairs if self.encoding == "form" else self.parts.items())


def _flat(data: Mapping[str, object], above: str = "") -> Iterator[tuple[str, object]]:
    for key, value in data.items():
        yield (name := above + key), value
        if isinstance(value, dict) and name.count(".") < _JSON_DEPTH:
            yield from _flat(value, f"{name}.")


Respond = Callable[[HttpRequest], tuple[HttpReply, Mapping[str, str]]]


def serve_replies(respond: Respond, port: int = 0) -> BackgroundServer:
    """Start a server that gets each reply, and any further headers, from `respond`, which may block."""

    async def application(scope: Scope, receive: Receive, send: Send) -> None:
        with suppress(ClientDisconnect):  # A browser hangs up when it leaves a page.
            response = await _answer(Request(scope, receive), respond)
            await response(scope, receive, send)

    return BackgroundServer(application, f"{OFFLINE_POLICY}; form-action 'self'", port)


def body_for(fields: Mapping[str, Any], encoding: Encoding) -> dict[str, Any]:
    """Return the arguments with which httpx sends these fields."""
    if encoding == "multipart":
        return {"files": {name: (None, value) for name, value in fields.items()}}
    return {"json" if encoding == "json" else "data": dict(fields)}


def is_text(reply: HttpReply) -> bool:
    return is_textual(reply.type)


def replace_origin(body: bytes, old: str, new: str) -> bytes:
    """Replace one origin with another in a body, also where JSON has escaped it."""
    escaped = (each.replace("/", r"\/").encode() for each in (old, new))
    return body.replace(old.encode(), new.encode()).replace(*escaped)  # type: ignore[arg-type]


async def _answer(request: Request, respond: Respond) -> Response:
    headers = dict(request.headers)
    if request.method not in _METHODS:
        return PlainTextResponse("A mirror does not know this method.", 501)
    if "transfer-encoding" in headers or int(headers.get("content-length", 0)) > MOST_BYTES:
        return PlainTextResponse(f"A request must state its length, of at most {MOST_BYTES >> 20} MB.", 413)
    origin = f"http://{headers['host']}"
    target = b"%b?%b" % (request.scope["raw_path"].lstrip(b"/"), request.scope["query_string"])
    address = address_of(f"{ORIGIN}/{target.decode('latin-1')}")
    referrer = address_of(headers["referer"].replace(origin, ORIGIN)) if "referer" in headers else ""
    asked = HttpRequest(request.method, address, referrer, await request.body(), headers)
    asked = asked._replace(target=f"/{target.decode('latin-1')}".removesuffix("?"))
    if asked.encoding == "multipart":
        asked = asked._replace(parts=await _read_parts(request))
    try:
        reply, more = await run_in_threadpool(respond, asked)
    except ForeclickError as error:
        return PlainTextResponse(str(error).encode(errors="replace"), 502)
    if reply == QUIET and "sec-fetch-mode" in headers:  # If it ended, a page would ask again at once.
        return StreamingResponse(_stay_open(), 200, {"Content-Type": QUIET.type, **more})
    return _response(reply, more, origin)


async def _stay_open() -> AsyncIterator[bytes]:
    yield QUIET.body
    await asyncio.Event().wait()


async def _read_parts(request: Request) -> dict[str, str]:
    with suppress(MultiPartException, ValueError):
        async with request.form(max_files=inf, max_fields=inf, max_part_size=MOST_BYTES) as form:
            return {name: e if isinstance(e, str) else e.filename or "" for name, e in form.items()}
    return {}


def _response(reply: HttpReply, more: Mapping[str, str], origin: str) -> Response:
    body = replace_origin(reply.body, ORIGIN, origin) if is_text(reply) else reply.body
    is_lasting = reply.status == 200 and not reply.is_document
    headers = {
        "Content-Type": reply.type,
        "Location": quote(reply.location.replace(ORIGIN, origin), "%/:?#[]@!$&'()*+,;=~", errors="replace"),
        "Cache-Control": "private, max-age=3600" if is_lasting else "private, no-cache",
        "X-DNS-Prefetch-Control": "off",
        **more,
    }
    plain = {
        name: " ".join(e.split()).encode("ascii", "replace").decode() for name, e in headers.items() if e
    }
    status = reply.status if 200 <= reply.status < 600 else 502  # Uvicorn sends no other.
    return Response(b"" if status in (204, 304) else body, status, plain)
