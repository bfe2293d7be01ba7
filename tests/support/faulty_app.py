"""A list of notes that keeps them, or its sessions, in the wrong place. It is run as a program.

After its port and folder come its faults, each as `name` or `name=value`.
"""

import secrets
import socket
import sys
import tempfile
from contextlib import suppress
from html import escape
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl
from urllib.request import ProxyHandler, build_opener

PORT, STATE = int(sys.argv[1]), Path(sys.argv[2])
FAULTS = dict(each.partition("=")[::2] for each in sys.argv[3:])
NOTES = Path(FAULTS.get("file", STATE / "notes.txt"))
SESSIONS = {f"key=mara.{secrets.token_hex(16)}"}
FORM = '<form method="post"><input name="text" aria-label="Note"><button>Add</button></form>'

if "port" in FAULTS:
    second = socket.create_server(("127.0.0.1", int(FAULTS["port"])))
if "original" in FAULTS:
    with suppress(OSError):
        Path("data/notes.txt").write_text("lost")
if "redis" in FAULTS:
    with socket.socket(socket.AF_UNIX) as cache:
        cache.connect(FAULTS["redis"])
if "visits" in FAULTS:
    Path(FAULTS["visits"]).write_text("one")
    Path("__pycache__").mkdir(exist_ok=True)
    Path("__pycache__/app.pyc").write_text("code")
    Path("app.log").write_text("started")


def notes(new=None):
    if "service" in FAULTS:
        return build_opener(ProxyHandler({})).open(FAULTS["service"], new and new.encode()).read().decode()
    if new:
        with tempfile.NamedTemporaryFile() as scratch, NOTES.open("a") as file:
            scratch.write(b"brief")
            file.write(f"{new}\n")
    return NOTES.read_text() if NOTES.exists() else ""


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        page = f"<p>{escape(notes())}</p>" + FORM * ("no-form" not in FAULTS)
        if "private" in FAULTS and self.headers["Cookie"] not in SESSIONS:
            page = '<input type="password" aria-label="Password"><button>Sign in</button>'
        if "guest" in FAULTS:
            page = "Your session has expired." * bool(self.headers["Cookie"]) + "<a href=/>Sign in</a>"
        if "second" in FAULTS:
            page = FORM if self.path == "/more" else f"{page}<a href=/more>More</a>"
        self.wfile.write(
            f"HTTP/1.0 200 OK\r\nContent-Type: text/html\r\n\r\n<title>Notes</title>{page}".encode()
        )

    def do_POST(self):
        text = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode())).get("text", "")
        if self.path == "/more":
            Path(FAULTS["second"]).write_text(text)
        else:
            notes(text)
        self.wfile.write(b"HTTP/1.0 303 See Other\r\nLocation: /\r\n\r\n")


ThreadingHTTPServer(("127.0.0.1", PORT), Handler).serve_forever()
