"""Six real apps on loopback. Each is built once, and every start has a fresh copy of its data."""

import json
import shutil
import socket
import sqlite3
import subprocess
import sys
import tarfile
import tempfile
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from random import Random
from typing import NamedTuple

import httpx
from content import PEOPLE, prose, titles

PACKAGES = """mkdocs==1.6.1 datasette==0.65.7 roundup==2.6.0 django-machina==1.3.1
django<5.3 whoosh setuptools<80 waitress"""
BOARD = Path(__file__).with_name("board.py").resolve()
_FILL_TRACKER = """
import json, sys, roundup.instance
db = roundup.instance.open(".").open("admin")
users = [db.user.create(username=name, roles="User", address=f"{name}@example.com") for name in sys.argv[1:]]
for at, (title, text) in enumerate(json.load(sys.stdin)):
    note = db.msg.create(content=text, author=users[at % 4], date=roundup.date.Date("."))
    owner = users[at % 4] if at % 3 else None
    facts = dict(priority=str(1 + at % 5), status=str(1 + at % 7), assignedto=owner)
    db.issue.create(title=title, messages=[note], **facts)
db.commit()
"""
_SERVE_TRACKER = """
import sys, waitress, roundup.cgi.wsgi_handler as handler
waitress.serve(handler.RequestDispatcher("."), host="127.0.0.1", port=sys.argv[1], threads=1)
"""


class Source(NamedTuple):
    url: str
    login: Path | None = None


def _run(*command: object, **options: object) -> None:
    subprocess.run(list(map(str, command)), check=True, capture_output=True, text=True, **options)


def _mkdocs(programs: Path, folder: Path) -> None:
    sections = {}
    for number, title in enumerate(titles(99)):
        section = ("Places", "Routes", "Stories")[number % 3]
        file = f"{section}/{title}.md".lower().replace(" ", "-")
        (folder / "docs" / file).parent.mkdir(parents=True, exist_ok=True)
        table = f"Fact | Value\n---|---\nHeight | {100 + 7 * number} m\nKeeper | {PEOPLE[number % 4]}"
        (folder / "docs" / file).write_text(f"# {title}\n\n{prose(title, 4)}\n\n## Facts\n\n{table}\n")
        sections.setdefault(section, []).append({title: file})
    [first] = sections["Places"][0].values()
    (folder / "docs/index.md").write_text(f"# Field guide\n\nStart at the [first place]({first}).")
    settings = {
        "site_name": "Field guide",
        "theme": {"name": "mkdocs", "highlightjs": False, "user_color_mode_toggle": True},
        "nav": [{"Home": "index.md"}, *({name: pages} for name, pages in sections.items())],
    }
    (folder / "mkdocs.yml").write_text(json.dumps(settings))
    _run(programs / "mkdocs", "build", cwd=folder)


def _todomvc(_: Path, folder: Path) -> None:
    _run("npm", "pack", "todomvc@0.1.1", cwd=folder)
    with tarfile.open(next(folder.glob("*.tgz"))) as package:
        react = [each for each in package if each.name.startswith("package/examples/react/")]
        package.extractall(folder, react, filter="data")
    next(folder.glob("*.tgz")).unlink()


def _datasette(programs: Path, folder: Path) -> None:
    chance = Random(0)
    with closing(sqlite3.connect(folder / "trails.db")) as db, db:
        db.execute("CREATE TABLE keepers (id INTEGER PRIMARY KEY, name TEXT)")
        db.executemany("INSERT INTO keepers (name) VALUES (?)", [(name,) for name in PEOPLE])
        columns = "name TEXT, region TEXT, length INTEGER, keeper INTEGER REFERENCES keepers (id), notes TEXT"
        db.execute(f"CREATE TABLE trails (id INTEGER PRIMARY KEY, {columns})")
        for title, length in zip(titles(70), chance.sample(range(2, 200), 70), strict=True):
            facts = chance.choice(["north", "south", "east", "west"]), length, chance.randint(1, 4)
            db.execute("INSERT INTO trails VALUES (NULL, ?, ?, ?, ?, ?)", (title, *facts, prose(title, 1)))
        db.execute('CREATE VIRTUAL TABLE trails_fts USING fts5 (name, notes, content="trails")')
        db.execute("INSERT INTO trails_fts (trails_fts) VALUES ('rebuild')")


def _roundup(programs: Path, folder: Path) -> None:
    settings = (
        "tracker_web=http://127.0.0.1/tracker/,mail_domain=example.com,mail_host=localhost,mail_debug=mail"
    )
    _run(programs / "roundup-admin", "-i", folder, "install", "classic", "sqlite", settings)
    _run(programs / "roundup-admin", "-i", folder, "initialise", "made-up")
    issues = json.dumps([(title, prose(title)) for title in titles(60)])
    _run(programs / "python", "-c", _FILL_TRACKER, *PEOPLE, cwd=folder, input=issues)


def _machina(programs: Path, folder: Path) -> None:
    _run(programs / "python", BOARD, "build", cwd=folder)


BUILDERS = {
    "mkdocs": _mkdocs,
    "todomvc": _todomvc,
    "datasette": _datasette,
    "roundup": _roundup,
    "shop": lambda *_: None,
    "machina": _machina,
}


def _built(name: str, work: Path) -> Path:
    programs, folder = work / "apps/bin", work / "built" / name
    if not (programs / "mkdocs").exists():
        _run(sys.executable, "-m", "venv", programs.parent)
        _run(programs / "pip", "install", *PACKAGES.split())
    if not folder.exists():
        shutil.rmtree(scratch := folder.with_suffix(".partial"), ignore_errors=True)
        scratch.mkdir(parents=True)
        BUILDERS[name](programs, scratch)
        scratch.rename(folder)
    return folder


def _command(name: str, programs: Path, port: int) -> tuple[list[object], str]:
    files = [programs / "python", "-m", "http.server", "-b", "127.0.0.1", port, "-d"]
    return {
        "mkdocs": ([*files, "site"], "/"),
        "todomvc": ([*files, "package/examples/react"], "/"),
        "datasette": (
            [programs / "datasette", "trails.db", "-p", port, "--setting", "default_page_size", 25],
            "/",
        ),
        "roundup": ([programs / "python", "-c", _SERVE_TRACKER, port], "/"),
        "shop": ([sys.executable, "-m", "foreclick", "serve", "shop", "--port", port], "/catalogue/"),
        "machina": ([programs / "python", BOARD, port], "/"),
    }[name]


def _cookies(name: str, url: str, folder: Path) -> dict[str, str]:
    if name == "roundup":
        form = {"@action": "login", "__login_name": "admin", "__login_password": "made-up"}
        return dict(httpx.post(url, data=form, headers={"Referer": url}).cookies)
    return {"sessionid": (folder / "session").read_text()} if name == "machina" else {}


@contextmanager
def running(name: str, work: Path) -> Iterator[Source]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command, home = _command(name, work / "apps/bin", port)
    url = f"http://127.0.0.1:{port}{home}"
    with tempfile.TemporaryDirectory() as scratch:
        folder = shutil.copytree(_built(name, work), Path(scratch) / "app")
        for file in folder.glob("config.ini"):
            file.write_text(file.read_text().replace("http://127.0.0.1/tracker/", url))
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        with subprocess.Popen(list(map(str, command)), cwd=folder, **quiet) as server:
            try:
                _wait_for(server, url)
                jar = _cookies(name, url, folder)
                cookies = [
                    {"name": k, "value": v, "domain": "127.0.0.1", "path": "/"} for k, v in jar.items()
                ]
                (login := Path(scratch) / "login.json").write_text(json.dumps({"cookies": cookies}))
                yield Source(url, login if cookies else None)
            finally:
                server.terminate()


def _wait_for(server: subprocess.Popen, url: str) -> None:
    while server.poll() is None:
        with suppress(httpx.TransportError):
            httpx.get(url, timeout=60)
            return
        time.sleep(0.1)
    sys.exit(f"The source at {url} did not start.")
