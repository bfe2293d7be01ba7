"""The process that builds or serves one app. Its owner commands it by a pipe, which no page can reach."""

import gc
import json
import logging
import os
import socket
import sys
import threading
import time
from collections.abc import Iterable
from pathlib import Path
from typing import Any, TextIO
from wsgiref.types import StartResponse, WSGIEnvironment

import time_machine
from waitress.adjustments import Adjustments
from waitress.server import create_server
from whitenoise import WhiteNoise

from foreclick.arena.catalogue import EPOCH
from foreclick.arena.host import SITE_KEY, app_module
from foreclick.arena.host.copies import Copies
from foreclick.arena.host.seeds import DATABASE
from foreclick.sites.sqlite_diff import track_changes

_LOOPBACK = ("127.0.0.1", "localhost")
_MAX_REQUEST_BYTES = 20 * 2**20
_NEVER = 10**10


def build(app: str, folder: Path) -> None:
    with time_machine.travel(EPOCH, tick=False):
        seed = app_module(app).build(folder)
        (folder / DATABASE).write_bytes(track_changes(seed.database, seed.counted))


def serve(app: str, folder: Path, listeners: dict[str, socket.socket], replies: TextIO) -> None:
    seed = (folder / DATABASE).read_bytes()
    application = app_module(app).load(folder, seed)
    copies = Copies(application, seed)
    files = WhiteNoise(copies, max_age=WhiteNoise.FOREVER, allow_all_origins=False)
    for prefix, root in application.files.items():
        files.add_files(root, prefix)
    sites = {str(listener.getsockname()[1]): site for site, listener in listeners.items()}

    def front(request: WSGIEnvironment, respond: StartResponse) -> Iterable[bytes]:
        if request.get("HTTP_HOST", "").rpartition(":")[0] not in _LOOPBACK:
            respond("421 Misdirected Request", [("Content-Type", "text/plain")])
            return [b"Open this site as 127.0.0.1 or localhost."]
        request[SITE_KEY] = sites[request["SERVER_PORT"]]
        return files(request, respond)  # type: ignore[no-any-return]

    logging.getLogger("waitress.queue").disabled = True
    Adjustments.listen = []  # Or it looks up its default address, though it is given sockets.
    server = create_server(
        front,
        sockets=list(listeners.values()),
        threads=1,
        connection_limit=900,
        asyncore_use_poll=True,
        channel_timeout=_NEVER,  # It would be measured against the app's clock.
        max_request_body_size=_MAX_REQUEST_BYTES,
    )
    threading.Thread(target=server.run, daemon=True).start()
    for line in sys.stdin:
        try:
            reply = {"result": _obey(copies, *json.loads(line))}
        except KeyError as copy:
            reply = {"problem": f"it has no copy {copy}."}
        print(json.dumps(reply), file=replies, flush=True)
    gc.freeze()  # Or its owner would wait while Python searches the whole app for garbage on the way out.


def _obey(copies: Copies, command: str, name: str = "", parent: str | None = None) -> Any:
    if command == "fork":
        copies.fork(name, parent)
    elif command == "discard":
        copies.discard(name)
    elif command == "changes":
        return [change.model_dump() for change in copies.states[name].changes]
    elif command == "events":
        events = copies.events[name]
        return [events.popleft().model_dump() for _ in range(len(events))]
    return None


def _stay_on_this_machine(event: str, details: tuple[Any, ...]) -> None:
    """No app has a reason to call out, whatever is typed into it."""
    if event == "socket.connect" or (event == "socket.getaddrinfo" and details[0] not in (*_LOOPBACK, None)):
        raise OSError("The arena's sites make no connections.")


def main(job: str, app: str, folder: str, descriptors: str = "{}") -> None:
    replies = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # What an app prints goes to its log.
    os.environ["TZ"] = "UTC"
    time.tzset()
    gc.set_threshold(50_000)  # An app's modules and templates are many small objects that last.
    sys.addaudithook(_stay_on_this_machine)
    if sys.version_info < (3, 13):
        # Trac prefers a module `multipart` to `cgi`, and python-multipart installs an unrelated one.
        sys.modules["multipart"] = None  # type: ignore[assignment]
    if job == "build":
        threading.Thread(target=lambda: (os.read(0, 1), os._exit(1)), daemon=True).start()
        build(app, Path(folder))
    else:
        listeners = {site: socket.socket(fileno=each) for site, each in json.loads(descriptors).items()}
        serve(app, Path(folder), listeners, replies)


if __name__ == "__main__":
    main(*sys.argv[1:])
