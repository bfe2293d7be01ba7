"""A scripted OpenAI-compatible server on a free loopback port.

with ChatServer([failure(429), "Hello"]) as server:
    model = open_model(server.settings())
"""

import json
import threading
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler
from typing import Any, Self

from support.threaded import ThreadedServer

from foreclick.llm.settings import ModelSettings


@dataclass(frozen=True)
class Request:
    path: str
    headers: Mapping[str, str]
    body: Any

    @property
    def text(self) -> str:
        return "\n".join(str(message["content"]) for message in self.body["messages"])


@dataclass(frozen=True)
class Response:
    body: Any
    status: int = 200
    headers: Mapping[str, str] = field(default_factory=dict)


HANG_UP = Response(None)
KEEP_ALIVE = Response(None)  # Headers, and then line breaks until the client leaves.


def completion(
    content: Any,
    *,
    finish_reason: str | None = "stop",
    tokens: tuple[int, int] | None = None,
    model: str | None = None,
    **message: Any,
) -> Response:
    """`tokens` is the prompt's and the completion's count; without it the reply has no usage."""
    choice = {"message": {"role": "assistant", "content": content, **message}, "finish_reason": finish_reason}
    usage = tokens and {"prompt_tokens": tokens[0], "completion_tokens": tokens[1]}
    return Response({"choices": [choice], "usage": usage, "model": model})


def failure(status: int, message: str = "Something failed") -> Response:
    """It asks to be retried at once, so that tests do not wait."""
    return Response({"error": {"message": message}}, status, {"Retry-After": "0.001"})


class ChatServer(ThreadedServer):
    """`script` is a function of the request, or the responses in order, of which the last repeats.

    `models` are the entries of its list of models, and `listings` the requests for that list.
    """

    def __init__(self, script: Iterable[str | Response] | Callable[[Request], str | Response]) -> None:
        super().__init__(_Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.requests: list[Request] = []
        self.models: list[dict[str, Any]] | None = None
        self.listings: list[Request] = []
        self._script = script if callable(script) else list(script)
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        self.start()
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()

    def settings(self, **changes: Any) -> ModelSettings:
        """With no cache unless one is given, so that a test never touches the user's."""
        return ModelSettings(**{"model": "scripted", "base_url": self.url, "cache": False, **changes})

    def respond_to(self, request: Request) -> Response:
        with self._lock:
            turn = len(self.requests)
            self.requests.append(request)
        script = self._script
        line = script(request) if callable(script) else script[min(turn, len(script) - 1)]
        return completion(line) if isinstance(line, str) else line


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"  # Connections stay open, as with a real server.
    disable_nagle_algorithm = True
    server: ChatServer

    def do_GET(self) -> None:
        self.server.listings.append(self._request(None))
        self._send(failure(404) if self.server.models is None else Response({"data": self.server.models}))

    def do_POST(self) -> None:
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        response = self.server.respond_to(self._request(body))
        self.close_connection = response is HANG_UP or response is KEEP_ALIVE
        with suppress(ConnectionError):  # The client may have stopped waiting.
            if response is KEEP_ALIVE:
                self._send_line_breaks()
            elif response is not HANG_UP:
                self._send(response)

    def _request(self, body: Any) -> Request:
        return Request(self.path, {name.lower(): value for name, value in self.headers.items()}, body)

    def _send_line_breaks(self) -> None:
        self.send_response(200)
        self.end_headers()
        for _ in range(3000):
            self.wfile.write(b"\n")
            time.sleep(0.01)

    def _send(self, response: Response) -> None:
        content = (response.body if isinstance(response.body, str) else json.dumps(response.body)).encode()
        self.send_response(response.status)
        headers = {
            "Content-Type": "application/json",
            "Content-Length": str(len(content)),
            **response.headers,
        }
        for name, value in headers.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)

    def log_message(self, format: str, *args: object) -> None:
        pass
