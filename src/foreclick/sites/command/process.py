"""One run of an app's command, on a port of its own."""

import asyncio
import os
import re
import secrets
import signal
import socket
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from time import monotonic
from typing import Any
from urllib.parse import quote

import psutil

from foreclick.core.errors import Unscored
from foreclick.core.loopback import HOST
from foreclick.core.text import clip, legible
from foreclick.safety.secret_labels import is_secret_name
from foreclick.sites.command.leftovers import MARKER, OUTPUT
from foreclick.sites.command.settings import SiteFile
from foreclick.sites.command.workspace import Workspace

START_SECONDS = 300
# Systems give outgoing connections the ports above these, so none is taken while an app starts.
_PORTS = range(15_000, 32_768)
_IDLE_SECONDS, _IDLE_ON_ANOTHER_PORT_SECONDS = 30, 5
_LINES_SHOWN, _OUTPUT_BYTES = 12, 1 << 20
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_READ_ONLY = re.compile("read-only file system", re.IGNORECASE)
KEEPER = Path(__file__).with_name("keeper.py")


class CommandProcess:
    """The app and all that it starts. They end with `stop`, or with this process."""

    def __init__(self, site: SiteFile, workspace: Workspace, values: Mapping[str, str]) -> None:
        self._site, self._reservation = site, _reserve_port()
        self.host, self.port = HOST, int(self._reservation.getsockname()[1])
        given = site.environment(values) | {"password": values.get("database.password", "")}
        self._secrets = [value for name, value in given.items() if value and is_secret_name(name)]
        self._output = workspace.new_folder() / OUTPUT
        self._output.touch()
        self._output.chmod(0o622)  # An app that has changed its user may open /dev/stderr again.
        values = {**values, "port": str(self.port), "folder": str(site.path.parent)}
        protected = "" if site.needs_privileges else str(site.state or "")
        with self._output.open("ab") as output:
            self._keeper = subprocess.Popen(
                [sys.executable, "-I", KEEPER, str(workspace.held), protected, *site.words(values)],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=output,
                cwd=site.path.parent,
                env=os.environ
                | {"PYTHONUNBUFFERED": "1", MARKER: str(workspace.path), **site.environment(values)},
                pass_fds=[workspace.held],
                start_new_session=True,
            )
        assert self._keeper.stdin
        assert self._keeper.stdout
        self._orders, self._told = self._keeper.stdin, self._keeper.stdout
        self._groups, self._status = {int(self._told.readline() or 0)} - {0}, 0
        os.set_blocking(self._told.fileno(), False)

    @property
    def has_ended(self) -> bool:
        """A command that succeeds may have left its server running."""
        has_left = self._keeper.poll() is not None
        if not self._told.closed:
            self._status = int(self._told.readline() or self._status)
        return has_left or bool(self._status)

    def processes(self) -> list[psutil.Process]:
        with suppress(psutil.Error):
            return list(psutil.Process(self._keeper.pid).children(recursive=True))
        return []

    def read(self, what: str) -> list[Any]:
        """Ask each of its processes for something that psutil knows, such as "open_files"."""
        found = []
        for process in self.processes():
            with suppress(psutil.Error):
                found.append(getattr(process, what)())
        return found

    def open_files(self) -> set[Path]:
        return {Path(file.path) for files in self.read("open_files") for file in files}

    @property
    def cpu_seconds(self) -> float:
        return float(sum(sum(times[:4]) for times in self.read("cpu_times")))

    @property
    def memory_bytes(self) -> int:
        return sum(each.rss for each in self.read("memory_info"))

    @contextmanager
    def paused(self) -> Iterator[None]:
        self._signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self._signal(signal.SIGCONT)

    async def wait_for_port(self) -> None:
        """Wait for as long as the app works or prints. Raise if it ends, or idles without listening."""
        began = looked = moved = monotonic()
        progress = (0.0, 0)
        while not self._accepts():
            if self.has_ended:
                raise self.failure(f"ended with status {self._status} before it listened")
            if (now := monotonic()) - looked > 1:
                looked, before, progress = now, progress, (self.cpu_seconds, self._output.stat().st_size)
                moved = now if progress[0] - before[0] > 0.02 or progress[1] != before[1] else moved
                self._check_patience(now - moved, now - began)
            await asyncio.sleep(min(0.005 + (now - began) / 50, 0.1))
        for process in self.processes():  # A daemon has left its group.
            with suppress(OSError):
                self._groups.add(os.getpgid(process.pid))

    def failure(self, what: str, fix: str = "") -> Unscored:
        """Make an error that says what the app did, with its last lines."""
        text = self._last_output()
        for spelling in (*self._secrets, *(quote(each, safe="") for each in self._secrets)):
            text = text.replace(spelling, "***")
        lines = [clip(line, 300) for line in map(legible, text.splitlines()) if line][-_LINES_SHOWN:]
        said = "\n  ".join(["Its last lines were:", *lines]) if lines else "It printed nothing."
        return Unscored(
            "site", f"the app of {self._site.path} {what}. {fix or _advice(text, self._status)} {said}"
        )

    def require_running(self) -> None:
        if self.has_ended:
            raise self.failure("has stopped", "Mend what stopped it, and start again.")

    def require_no_refusal(self) -> None:
        if self._site.state and _READ_ONLY.search(self._last_output()):
            raise self.failure("was kept from a write")

    def trim_output(self) -> None:
        if self._output.stat().st_size > _OUTPUT_BYTES:
            os.truncate(self._output, 0)

    def ask_to_stop(self) -> None:
        with suppress(OSError):  # Closing the pipe would not do, since a child of `os.fork` may have it too.
            os.write(self._orders.fileno(), b"\n")

    def stop(self) -> None:
        self.ask_to_stop()
        self._keeper.communicate()
        self._reservation.close()
        self._output.unlink(missing_ok=True)
        with suppress(OSError):
            self._output.parent.rmdir()

    def _last_output(self) -> str:
        return _COLOUR.sub("", self._output.read_bytes()[-20_000:].decode(errors="replace"))

    def _accepts(self) -> bool:
        for host in (HOST, "::1"):
            with suppress(OSError), socket.create_connection((host, self.port), 1):
                self.host = host
                return True
        return False

    def _check_patience(self, idle_seconds: float, seconds: float) -> None:
        if idle_seconds > _IDLE_ON_ANOTHER_PORT_SECONDS:
            sockets = (each for found in self.read("net_connections") for each in found)
            if other := next((each.laddr for each in sockets if each.status == psutil.CONN_LISTEN), None):
                raise self.failure(
                    f"listens on {other.ip}:{other.port}, and not on {HOST}:{self.port}",
                    "Give {port} to the option or variable that sets its port, and listen on loopback.",
                )
        if idle_seconds > _IDLE_SECONDS or seconds > START_SECONDS:
            raise self.failure(
                f"did not listen on port {self.port} within {seconds:.0f} seconds",
                "Have `command` start the server itself, on {port}, and ask no question.",
            )

    def _signal(self, number: int) -> None:
        for group in self._groups if self._keeper.poll() is None else ():
            with suppress(OSError):
                os.killpg(group, number)


def _advice(output: str, status: int) -> str:
    if status in (126, 127):
        return "Install the program, or correct its path in `command`, which runs in that file's folder."
    if re.search("address already in use|EADDRINUSE", output, re.IGNORECASE):
        return "Several copies run at once, so turn off any port but {port}."
    if _READ_ONLY.search(output):
        return "It may not write to your own `state`. Give it that path under {state}."
    if re.search("permission denied|readonly database", output, re.IGNORECASE):
        return "A copy keeps the owners and modes of `state`. Let the app's user write there."
    return "Correct `command`, and try it by hand in that file's folder, on a copy of `state`."


def _reserve_port() -> socket.socket:
    """Find a free TCP port, and hold its UDP twin, which tells every Foreclick that it is taken."""
    for _ in range(1000):
        address, twin = (HOST, secrets.choice(_PORTS)), socket.socket(type=socket.SOCK_DGRAM)
        with suppress(OSError), socket.socket() as trial:
            twin.bind(address)
            trial.bind(address)
            return twin
        twin.close()
    raise Unscored("site", f"no port from {_PORTS.start} to {_PORTS.stop - 1} is free on {HOST}.")
