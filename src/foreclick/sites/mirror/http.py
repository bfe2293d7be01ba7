"""A loopback server for a function from a request to a reply. Its pages can reach no other origin.

A request, with its body read into fields.
"""

import json
import os
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from email.parser import BytesParser
from email.policy import HTTP
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Literal, NamedTuple
from urllib.parse import parse_qsl, quote

from foreclick.core.errors import ForeclickError
from foreclick.sites.mirror.addresses import FLAG, ORIGIN, address_of
from foreclick.sites.mirror.documents import HttpReply

Encoding = Literal["form", "multipart", "json"]


class HttpRequest(NamedTuple):
    """`address` and `referrer` are in our spelling. A header's name is in lower case."""

    method: str
    address: str
    referrer: str = ""
    body: bytes = b""
    headers: Mapping[str, str] = {}

    @property
    def reads(self) -> bool:
        return self.method in ("GET", "HEAD")

    @property
    def encoding(self) -> Encoding:
        kind = self.headers.get("content-type", "")
        return "json" if "json" in kind else "multipart" if "multipart/" in kind else "form"

    @property
    def fields(self) -> dict[str, str]:
        """Of JSON, the top level, with anything but a string as JSON. Of a file, its name."""
        if self.encoding == "form":
            return dict(
                parse_qsl(self.body.decode(errors="replace").replace(FLAG, ""), keep_blank_values=True)
            )
        if self.encoding == "multipart":
            head = f"Content-Type: {self.headers['content-type']}\r\n\r\n".encode()
            return {
                str(part.get_param("name", "", "content-disposition")): part.get_filename()
                or _text(part.get_payload(decode=True))
                for part in BytesParser(policy=HTTP).parsebytes(head + self.body).iter_parts()
            }
        return {name: each if isinstance(each, str) else json.dumps(each) for name, each in self.data.items()}

    @property
    def data(self) -> dict[str, object]:
        try:
            data = json.loads(self.body)
        except (ValueError, RecursionError):
            return {}
        return data if isinstance(data, dict) else {}


def body_for(fields: Mapping[str, Any], encoding: Encoding) -> dict[str, Any]:
    """The other way round, as arguments for httpx."""
    if encoding == "multipart":
        return {"files": {name: (None, value) for name, value in fields.items()}}
    return {"json" if encoding == "json" else "data": dict(fields)}


def _text(payload: object) -> str:
    return payload.decode(errors="replace") if isinstance(payload, bytes) else ""


Respond = Callable[[HttpRequest], tuple[HttpReply, Mapping[str, str]]]

MOST_BYTES = 20 << 20
_POLICY = "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; form-action 'self'"
_TEXTUAL = ("text/", "json", "javascript", "xml")


def is_text(reply: HttpReply) -> bool:
    return any(each in reply.type for each in _TEXTUAL)


def moved(body: bytes, old: str, new: str) -> bytes:
    """With another origin, also where JSON has escaped it."""
    escaped = (each.replace("/", r"\/").encode() for each in (old, new))
    return body.replace(old.encode(), new.encode()).replace(*escaped)  # type: ignore[arg-type]


class Listener(ThreadingHTTPServer):
    request_queue_size = 256

    def __init__(self, respond: Respond, port: int = 0) -> None:
        try:
            super().__init__(("127.0.0.1", port), _MirrorHandler)
        except OSError as error:
            why = os.strerror(error.errno or 0).lower()
            raise ForeclickError(
                f"Port {port} cannot be used: {why}. Choose another, or 0 for any."
            ) from None
        self.respond, self.origin = respond, f"http://127.0.0.1:{self.server_port}"
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def close(self) -> None:
        self.shutdown()
        self.server_close()


class _MirrorHandler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    server: Listener

    def handle(self) -> None:
        with suppress(ConnectionError):  # A browser hangs up when it leaves a page.
            super().handle()

    def do_GET(self) -> None:
        headers = {name.lower(): value for name, value in self.headers.items()}
        host, length = headers.get("host", ""), headers.get("content-length", "0")
        name, _, port = host.partition(":")
        if name not in ("127.0.0.1", "localhost") or not (port.isdecimal() or not port):
            self.send_error(421, "Open this site as 127.0.0.1 or localhost")
            return
        if not (length.isascii() and length.isdecimal() and len(length) < 10 and int(length) <= MOST_BYTES):
            self.send_error(413, f"A request may have {MOST_BYTES >> 20} MB")
            return
        origin, body = f"http://{host}", self.rfile.read(int(length))
        referrer = address_of(headers["referer"].replace(origin, ORIGIN)) if "referer" in headers else ""
        request = HttpRequest(self.command, address_of(ORIGIN + self.path), referrer, body, headers)
        try:
            reply, more = self.server.respond(request)
        except ForeclickError as error:
            reply, more = HttpReply(502, "text/plain; charset=utf-8", str(error).encode(errors="replace")), {}
        self._send(reply, more, origin)

    do_HEAD = do_POST = do_PUT = do_PATCH = do_DELETE = do_GET

    def _send(self, reply: HttpReply, more: Mapping[str, str], origin: str) -> None:
        body = moved(reply.body, ORIGIN, origin) if is_text(reply) else reply.body
        is_lasting = reply.status == 200 and not reply.is_document
        headers = {
            "Content-Type": reply.type,
            "Location": quote(
                reply.location.replace(ORIGIN, origin), "%/:?#[]@!$&'()*+,;=~", errors="replace"
            ),
            "Cache-Control": "private, max-age=3600" if is_lasting else "private, no-cache",
            "Content-Security-Policy": _POLICY,
            "X-DNS-Prefetch-Control": "off",
            **more,
        }
        self.send_response(reply.status)
        for name, value in headers.items():
            if value:
                self.send_header(name, " ".join(value.split()).encode("ascii", "replace").decode())
        has_body = reply.status not in (204, 304)
        self.send_header("Content-Length", str(len(body) * has_body))
        self.end_headers()
        if self.command != "HEAD" and has_body:
            self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        pass
