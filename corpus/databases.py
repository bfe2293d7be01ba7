"""Start or stop the private PostgreSQL and MariaDB servers that the corpus's apps use.

They listen on loopback, keep their data in DIR/.databases, and have the account `corpus`, with the
password `corpus`. They do not wait for the disk, so keep nothing of value in them.
"""

import argparse
import os
import pwd
import shutil
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import psutil
from filelock import FileLock
from packages import run

URLS = {
    "postgresql": "postgresql://corpus:corpus@127.0.0.1:54329/postgres",
    "mysql": "mysql://corpus:corpus@127.0.0.1:33069/mysql",
}
POSTGRESQL = ("unix_socket_directories=", "shared_buffers=32MB", "fsync=off", "max_connections=200")
MARIADB = (
    "--innodb-buffer-pool-size=64M",
    "--innodb-log-file-size=16M",
    "--innodb-flush-log-at-trx-commit=0",
    "--character-set-server=utf8mb4",
    "--skip-name-resolve",
)
ACCOUNT = """FLUSH PRIVILEGES;
CREATE USER corpus@'127.0.0.1' IDENTIFIED BY 'corpus';
GRANT ALL ON *.* TO corpus@'127.0.0.1';
"""
START_SECONDS = 120


def start(into: Path, kind: str) -> int:
    """Start one server, unless it is running. Returns its process id."""
    data, port = into / ".databases" / kind, urlsplit(URLS[kind]).port
    data.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(data.with_suffix(".lock")):
        if server := _process(data):
            return server.pid
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                raise RuntimeError(f"Port {port} is taken. Stop the databases of your other corpus folder.")
        if not data.exists():
            _initialize(data)
        log = data.with_suffix(".log")
        with log.open("w") as output:
            streams = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
            server = subprocess.Popen(_command(data), cwd=data, start_new_session=True, **streams, **_user())
        data.with_suffix(".pid").write_text(str(server.pid))
        deadline = time.monotonic() + START_SECONDS
        while server.poll() is None and time.monotonic() < deadline:
            with suppress(RuntimeError):
                sql(URLS[kind], "SELECT 1")
                return server.pid
            time.sleep(0.3)
        server.kill()
        raise RuntimeError(f"The {kind} server did not start:\n{log.read_text()[-2000:]}")


def stop(into: Path, kind: str) -> None:
    if server := _process(into / ".databases" / kind):
        # After SIGTERM, PostgreSQL would wait for its clients to leave.
        server.send_signal(signal.SIGINT if kind == "postgresql" else signal.SIGTERM)
        while _process(into / ".databases" / kind):
            time.sleep(0.1)


def create(url: str) -> None:
    """Make the database that `url` names, in place of any that has its name."""
    address = urlsplit(url)
    server, _, name = url.rpartition("/")
    if not URLS[address.scheme].startswith(f"{server}/"):
        raise ValueError(f"The database {name} must be on the corpus's own server: {URLS[address.scheme]}")
    sql(URLS[address.scheme], f"DROP DATABASE IF EXISTS {name}; CREATE DATABASE {name};")


def sql(url: str, statements: str) -> str:
    """Run statements, and return their rows as lines."""
    address = urlsplit(url)
    if address.scheme == "postgresql":
        return run(_program("psql"), "-XAtq", "--set=ON_ERROR_STOP=1", url, input=statements)
    where = (f"--host={address.hostname}", f"--port={address.port}", address.path[1:])
    account = (f"--user={address.username}", f"--password={address.password}")
    return run(
        _program("mariadb"), "--no-defaults", "--skip-column-names", *account, *where, input=statements
    )


def _initialize(data: Path) -> None:
    new = data.with_suffix(".new")
    shutil.rmtree(new, ignore_errors=True)
    new.mkdir()
    if user := _user():
        os.chown(new, user["user"], user["group"])
    secret = data.with_suffix(".account")
    secret.write_text("corpus" if data.name == "postgresql" else ACCOUNT)
    if data.name == "postgresql":
        options = ("--username=corpus", f"--pwfile={secret}", "--auth=scram-sha-256", "--no-sync")
        run(_program("initdb"), new, *options, "--encoding=UTF8", "--no-locale", cwd=new, **user)
    else:
        options = (f"--datadir={new}", f"--extra-file={secret}", "--skip-test-db", *MARIADB)
        run(_program("mariadb-install-db"), "--no-defaults", *options, cwd=new, **user)
    secret.unlink()
    new.rename(data)


def _command(data: Path) -> list[str]:
    port = f"--port={urlsplit(URLS[data.name]).port}"
    if data.name == "postgresql":
        settings = (f"--{setting}" for setting in POSTGRESQL)
        return [_program("postgres"), "-D", str(data), "-h", "127.0.0.1", port, *settings]
    where = (f"--datadir={data}", "--socket=./socket", "--bind-address=127.0.0.1", port)
    return [_program("mariadbd"), "--no-defaults", *where, *MARIADB]


def _process(data: Path) -> psutil.Process | None:
    with suppress(FileNotFoundError, psutil.Error):
        process = psutil.Process(int(data.with_suffix(".pid").read_text()))
        if any(word.endswith(str(data)) for word in process.cmdline()):
            return process
    return None


def _user() -> dict[str, Any]:
    """Both servers refuse to run as root."""
    nobody = pwd.getpwnam("nobody")
    return {"user": nobody.pw_uid, "group": nobody.pw_gid, "extra_groups": []} if os.geteuid() == 0 else {}


def _program(name: str) -> str:
    debian = ["/usr/sbin", *sorted(map(str, Path("/usr/lib/postgresql").glob("*/bin")), reverse=True)]
    if found := shutil.which(name, path=os.pathsep.join([*os.get_exec_path(), *debian])):
        return found
    raise RuntimeError(f"{name} is missing. Install PostgreSQL and MariaDB, from Debian or conda-forge.")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=["start", "stop"])
    parser.add_argument("--into", type=Path, default=Path(__file__).parent, metavar="DIR")
    arguments = parser.parse_args()
    for kind, url in URLS.items():
        if arguments.action == "start":
            print(f"{url} is process {start(arguments.into.resolve(), kind)}")
        else:
            stop(arguments.into.resolve(), kind)


if __name__ == "__main__":
    try:
        main()
    except RuntimeError as error:
        sys.exit(str(error))
