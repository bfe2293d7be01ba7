"""A loopback web server that serves what a test gives it, and logs every request."""

import base64
import hashlib
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.cookies import SimpleCookie
from http.server import BaseHTTPRequestHandler
from itertools import count
from urllib.parse import parse_qsl, urlsplit

from support.threaded import ThreadedServer

READS = ("GET", "HEAD", "OPTIONS")
MESSAGE = "MESSAGE"  # The method under which a WebSocket's message is logged.
HEAD = '<!doctype html><meta charset="utf-8"><link rel="icon" href="data:,">'


@dataclass
class Request:
    method: str
    path: str
    query: dict = field(default_factory=dict)
    headers: dict = field(default_factory=dict)
    body: str = ""

    @property
    def cookies(self):
        return {name: each.value for name, each in SimpleCookie(self.headers.get("cookie", "")).items()}


@dataclass
class Reply:
    body: str = ""
    status: int = 200
    headers: dict = field(default_factory=dict)
    parts: tuple = ()  # Sent one by one with pauses: as the body, or as a socket's answer to each message.
    greeting: tuple = ()  # What a socket sends unasked, as it opens.


def redirect(to, **headers):
    return Reply(status=303, headers={"Location": to, **headers})


def javascript(source):
    return Reply(source, headers={"Content-Type": "text/javascript"})


class Web:
    """`url`, `other_url` and `outside_url` are three sites with the same routes.

    The last has a port of its own, so it is not allowed with the others. `?delay=MS` holds back any reply.
    """

    def __init__(self):
        self.requests = []
        self.routes = {}
        self.closing = threading.Event()
        self._numbers = count(1)
        self._server, self._outside = (ThreadedServer(_Handler) for _ in range(2))
        self._server.web = self._outside.web = self
        self.outside_url = f"http://localhost:{self._outside.server_port}"
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        self.other_url = f"http://localhost:{self._server.server_port}"

    def __enter__(self):
        for server in (self._server, self._outside):
            server.start()
        return self

    def __exit__(self, *_):
        self.closing.set()
        for server in (self._server, self._outside):
            server.stop()

    def serve(self, answer, path=None):
        """`answer` is a page's body, a `Reply`, or a function from a `Request` to either. Gives its URL."""
        path = path or f"/page{next(self._numbers)}"
        self.routes[path] = answer
        return self.url + path

    @property
    def writes(self):
        return [f"{each.method} {each.path}" for each in self.requests if each.method not in READS]

    def asked(self, path):
        return [each for each in self.requests if each.path == path]

    def answer(self, request):
        self.requests.append(request)
        self.closing.wait(int(request.query.get("delay", 0)) / 1000)
        answer = self.routes.get(request.path, Reply("ok"))
        answer = answer(request) if callable(answer) else answer
        return answer if isinstance(answer, Reply) else Reply(HEAD + answer)


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        with suppress(ConnectionError):  # Browsers hang up when they leave a page.
            super().handle()

    def do_GET(self):
        address = urlsplit(self.path)
        headers = {name.lower(): value for name, value in self.headers.items()}
        body = self.rfile.read(int(headers.get("content-length", 0))).decode(errors="replace")
        request = Request(self.command, address.path, dict(parse_qsl(address.query)), headers, body)
        reply = self.server.web.answer(request)
        if headers.get("upgrade") == "websocket" and reply.status == 200:
            self._listen(request, reply)
        elif reply.parts:
            self._stream(reply)
        else:
            self._send(reply)

    do_HEAD = do_OPTIONS = do_POST = do_PUT = do_PATCH = do_DELETE = do_GET

    def _send(self, reply):
        body = reply.body.encode()
        self.send_response(reply.status)
        usual = {"Content-Type": "text/html; charset=utf-8", "Content-Length": len(body)}
        for name, value in (usual | reply.headers).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def _stream(self, reply):
        self.send_response(reply.status)
        for name, value in (
            {"Content-Type": "text/event-stream", "Connection": "close"} | reply.headers
        ).items():
            self.send_header(name, value)
        self.end_headers()
        self._trickle(part.encode() for part in reply.parts)

    def _trickle(self, parts):
        for part in parts:
            self.server.web.closing.wait(0.12)
            self.wfile.write(part)

    def _listen(self, request, reply):
        """Enough of a WebSocket to log short messages."""
        key = request.headers["sec-websocket-key"] + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"
        self.send_response(101)
        self.send_header("Upgrade", "websocket")
        self.send_header("Connection", "Upgrade")
        self.send_header(
            "Sec-WebSocket-Accept", base64.b64encode(hashlib.sha1(key.encode()).digest()).decode()
        )
        self.end_headers()
        self.close_connection = True
        self._send_frames(reply.greeting)
        while len(head := self.rfile.read(2)) == 2 and head[0] & 0x0F != 8:
            self.rfile.read(4 + (head[1] & 0x7F))
            self.server.web.requests.append(Request(MESSAGE, request.path))
            self._send_frames(reply.parts)

    def _send_frames(self, texts):
        self._trickle(bytes([0x81, len(text)]) + text.encode() for text in texts)

    def log_message(self, *_):
        pass
