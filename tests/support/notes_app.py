"""A small app that behaves as awkwardly as real ones, for `site.toml`. It is run as a program.

It writes its port into links, checks the origin of writes, keeps SQLite open in WAL mode, logs and counts
each request, and writes a pid file. Words after its port and folder turn on more.
"""

import base64
import gzip
import hashlib
import json
import os
import secrets
import sqlite3
import subprocess
import sys
import threading
import time
from html import escape
from http.cookies import SimpleCookie
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import parse_qsl

PORT, STATE, MODES = int(sys.argv[1]), Path(sys.argv[2]), sys.argv[3:]
HOME = f"http://localhost:{PORT}"
TABLES = """PRAGMA journal_mode = WAL;
CREATE TABLE IF NOT EXISTS notes (id INTEGER PRIMARY KEY, text TEXT, views INTEGER DEFAULT 0);
CREATE TABLE IF NOT EXISTS sessions (id INTEGER PRIMARY KEY, talk TEXT);
CREATE TABLE IF NOT EXISTS xq (key TEXT PRIMARY KEY, name TEXT, at REAL);
CREATE TABLE IF NOT EXISTS zz (id INTEGER PRIMARY KEY, n INTEGER);"""
PAGE = """<!doctype html><title>Notes</title><link rel="icon" href="data:,">
<script src="/app.js"></script><p>Hello {name}</p><ul>{notes}</ul>
<form method="post" action="{home}/add"><input name="text" aria-label="Note">
{token}<button>Add</button></form>
<form method="post" action="/in">
<input type="password" name="password" aria-label="Password"><button>Sign in</button></form>
<a href="{home}/about">About</a> <a href="/go?n=1">Go</a> <a href="/badge">Badge</a>
<button onclick="fetch('/api', {{method: 'PUT', credentials: 'omit',
  body: '&quot;by script&quot;'}})">Save</button>
<button onclick="(s = new WebSocket(socket)).onopen = () => s.send('by socket');
  s.onmessage = () => this.innerText = 'Sent'">Send</button>"""

if (pid := STATE / "server.pid").exists():
    sys.exit("A server is already running.")
if "child" in MODES:  # It leaves its parent, its group and its environment.
    subprocess.run(["sh", "-c", f"env -i setsid sh -c 'trap \"\" TERM; sleep 999; : {STATE}' &"], check=True)
if "nobody" in MODES:
    "".encode("idna")
    os.setgid(65534)
    os.setuid(65534)
pid.write_text(str(os.getpid()))
db, lock = sqlite3.connect(STATE / "app.db", check_same_thread=False, isolation_level=None), threading.Lock()
db.executescript(TABLES)
NOTES = [text for (text,) in db.execute("SELECT text FROM notes")]  # Read once, as a cache is.
IN_MEMORY = {}
TOKEN = secrets.token_hex(16) if "token" in MODES else None


def add(text):
    NOTES.append(text)
    if "late" in MODES:
        threading.Timer(0.2, db.execute, ["INSERT INTO notes (text) VALUES (?)", [text]]).start()
    else:
        db.execute("INSERT INTO notes (text) VALUES (?)", [text])


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        if self.headers["Upgrade"]:
            return self.socket()
        body = self.rfile.read(int(self.headers["Content-Length"] or 0)).decode()
        if self.headers["Host"] != f"localhost:{PORT}" or self.headers["Origin"] not in (None, HOME):
            return self.reply(403, "Wrong origin")
        with lock:
            if "late" not in MODES:
                db.execute("INSERT INTO zz (n) VALUES (?)", [secrets.randbelow(99)])
            with (STATE / "trail.txt").open("a") as log:
                log.write(f"{self.command} {self.path}\n")
            return self.answer(dict(parse_qsl(body)), body)

    do_POST = do_PUT = do_GET

    def answer(self, form, body):
        key = getattr(SimpleCookie(self.headers["Cookie"]).get("key"), "value", "")
        db.execute("UPDATE xq SET at = ? WHERE key = ?", [time.time(), key])
        name = (
            IN_MEMORY.get(key)
            or (db.execute("SELECT name FROM xq WHERE key = ?", [key]).fetchone() or ["stranger"])[0]
        )
        if self.path == "/in":
            key = secrets.token_hex(12)
            if "memory" in MODES:
                IN_MEMORY[key] = "Ada"
            else:
                db.execute("INSERT INTO xq VALUES (?, 'Ada', ?)", [key, time.time()])
            return self.reply(303, Location=f"{HOME}/about", **{"Set-Cookie": f"key={key}; Domain=localhost"})
        if self.path == "/add" and form.get("token") != TOKEN:
            return self.reply(403, "Wrong token")
        if self.path == "/add":
            add(f"{form['text']} from {name}")
            (STATE / "last.txt").write_text(form["text"])
        elif self.path == "/go?n=1":
            add("by link")
        elif self.path == "/api":
            add(json.loads(body))
            return self.reply(204)
        elif self.path == "/app.js" and "gzip" in self.headers["Accept-Encoding"]:
            code = gzip.compress(f"socket = 'ws://localhost:{PORT}/'".encode())
            return self.reply(200, code, **{"Content-Type": "text/javascript", "Content-Encoding": "gzip"})
        elif self.path == "/badge":  # A plain page that begins a session in memory, and fills it.
            IN_MEMORY[key := secrets.token_hex(12)] = "Cy"
            return self.reply(200, '<a href="/about">About</a>', **{"Set-Cookie": f"key={key}"})
        elif self.path == "/about":
            return self.reply(200, '<title>About</title><link rel="icon" href="data:,"><a href="/">Home</a>')
        else:
            token = f'<input type="hidden" name="token" value="{TOKEN}">' * bool(TOKEN)
            notes = "".join(f"<li>{escape(each)}" for each in NOTES)
            return self.reply(200, PAGE.format(name=name, notes=notes, home=HOME, token=token))
        return self.reply(303, Location=f"{HOME}/")

    def socket(self):
        key = self.headers["Sec-WebSocket-Key"] + "258EAFA5-E914-47DA-95CA-C5AB0DC85B11"
        accept = base64.b64encode(hashlib.sha1(key.encode()).digest())
        head = b"HTTP/1.1 101 OK\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
        self.wfile.write(head + b"Sec-WebSocket-Accept: %b\r\n\r\n" % accept)
        length, mask = self.rfile.read(2)[1] & 127, self.rfile.read(4)
        add(bytes(each ^ mask[at % 4] for at, each in enumerate(self.rfile.read(length))).decode())
        self.wfile.write(b"\x81\x02ok")
        self.rfile.read(1)

    def reply(self, status, text="", **headers):
        self.send_response(status)
        for name, value in {"Content-Type": "text/html", "Content-Length": len(text), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(text if isinstance(text, bytes) else text.encode())


ThreadingHTTPServer(("127.0.0.1", PORT), Handler).serve_forever()
