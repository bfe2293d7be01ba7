"""Real PostgreSQL and MariaDB servers, each in a temporary folder and on a free port of loopback.

Import the fixtures `postgres` and `mariadb` into a test module. `server.create(name, *statements)` gives
the URL of a new database that belongs to an ordinary user, and `Client(url)` runs SQL in one.
"""

import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

import pytest

from foreclick.sites.command.databases.address import DatabaseAddress

PASSWORD = "p@ss/w:rd#1"
MEMORY = Path("/dev/shm")
IS_ROOT = os.geteuid() == 0


class Client:
    """A connection such as an app keeps. Each statement commits, unless it is within BEGIN."""

    def __init__(self, url):
        import pg8000.dbapi
        import pymysql

        at = DatabaseAddress.parse(url)
        given = {"user": at.user, "password": at.password, "database": at.name, "port": at.port}
        if at.kind == "postgres":
            self.driver = pg8000.dbapi.connect(**given, host=at.host, ssl_context=False)
            self.driver.autocommit = True
        else:
            self.driver = pymysql.connect(**given, host=at.host, autocommit=True, ssl_disabled=True)

    def __call__(self, *statements):
        cursor = self.driver.cursor()
        for statement in statements:
            cursor.execute(statement)
        return [tuple(row) for row in cursor.fetchall()] if cursor.description else []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.driver.close()


@dataclass
class Server:
    scheme: str
    port: int
    folder: Path

    def url(self, name, user="app"):
        """The users are `app`, who may create databases and no more, and `root`."""
        password = f":{quote(PASSWORD, safe='')}" * (user != "root" or self.scheme == "postgresql")
        return f"{self.scheme}://{user}{password}@127.0.0.1:{self.port}/{name}"

    def as_root(self, *statements):
        with Client(self.url("postgres" if self.scheme == "postgresql" else "mysql", "root")) as run:
            return run(*statements)

    def create(self, name, *statements):
        if self.scheme == "postgresql":
            self.as_root(f"CREATE DATABASE {name} OWNER app")
        else:
            self.as_root(f"CREATE DATABASE {name} CHARACTER SET utf8mb4", f"GRANT ALL ON {name}.* TO app")
        with Client(self.url(name)) as run:
            run("SELECT 1", *statements)
        return self.url(name)

    def copies(self):
        listing = "SELECT datname FROM pg_database" if self.scheme == "postgresql" else "SHOW DATABASES"
        return {name for (name,) in self.as_root(listing) if name.startswith("foreclick_")}


def find(program, package):
    debian = sorted(map(str, Path("/usr/lib/postgresql").glob("*/bin")), reverse=True)
    found = shutil.which(program, path=os.pathsep.join([*debian, os.environ["PATH"], "/usr/sbin"]))
    return found or pytest.skip(f"{program} is not installed. Debian has it in {package}.")


@contextmanager
def new_server(scheme):
    # Not in pytest's folder, which only its user may enter, and whose path is too long for a socket.
    # In memory if there is room, since making and removing files is most of a test's time.
    has_room = MEMORY.is_dir() and shutil.disk_usage(MEMORY).free > 2**31
    with tempfile.TemporaryDirectory(dir=MEMORY if has_room else None) as folder:
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        yield Server(scheme, port, Path(folder))


@contextmanager
def running(server, words, stop, **options):
    with (server.folder / "log").open("w") as log:
        process = subprocess.Popen(words, stdout=log, stderr=log, cwd=server.folder, **options)
    try:
        deadline = time.monotonic() + 120
        while True:
            try:
                server.as_root("SELECT 1")
                break
            except Exception:
                if process.poll() is not None or time.monotonic() > deadline:
                    pytest.fail((server.folder / "log").read_text())
                time.sleep(0.02)
        yield
    finally:
        process.send_signal(stop)
        process.wait()


@pytest.fixture(scope="session")
def postgres():
    initdb, program = find("initdb", "postgresql"), find("postgres", "postgresql")
    user = {"user": "nobody"} if IS_ROOT else {}  # It refuses to run as root.
    with new_server("postgresql") as server:
        (server.folder / "password").write_text(PASSWORD)
        if IS_ROOT:
            shutil.chown(server.folder, "nobody")
        options = "-D data -U root -A md5 --pwfile=password -E UTF8 --no-locale --no-sync"
        subprocess.run([initdb, *options.split()], cwd=server.folder, check=True, capture_output=True, **user)
        words = [program, "-D", "data", "-F", "-h", "127.0.0.1", "-p", str(server.port), "-k", server.folder]
        with running(server, words, signal.SIGQUIT, **user):
            server.as_root(f"CREATE ROLE app LOGIN CREATEDB PASSWORD '{PASSWORD}'")
            yield server


@pytest.fixture(scope="session")
def mariadb():
    install, program = find("mariadb-install-db", "mariadb-server"), find("mariadbd", "mariadb-server")
    with new_server("mysql") as server:
        options = ["--no-defaults", f"--datadir={server.folder}/data", *["--user=root"] * IS_ROOT]
        options += ["--innodb-log-file-size=8M", "--innodb-flush-log-at-trx-commit=0", "--debug-no-sync"]
        first = ["--auth-root-authentication-method=normal", "--skip-test-db"]
        subprocess.run([install, *options, *first], check=True, capture_output=True)
        options += ["--bind-address=127.0.0.1", f"--port={server.port}", f"--socket={server.folder}/socket"]
        with running(server, [program, *options], signal.SIGKILL):
            server.as_root(
                f"CREATE USER app IDENTIFIED BY '{PASSWORD}'", r"GRANT ALL ON `foreclick\_%`.* TO app"
            )
            yield server
