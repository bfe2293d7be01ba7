"""Starting one app's process, and sending it commands."""

import json
import subprocess
import tempfile
import threading
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from foreclick.arena.catalogue import SITES
from foreclick.arena.host.seeds import last_error, seed_folder, start_host
from foreclick.core.errors import Unscored
from foreclick.core.loopback import HOST, listen

_STOP_SECONDS = 5


class AppProcess:
    """The process that serves `site`, on `port` if one is given, and the other sites of the same app."""

    def __init__(self, site: str, port: int = 0) -> None:
        folder, self._app = seed_folder(site), SITES[site].app
        self._lock, self._failed = threading.Lock(), False
        with ExitStack() as stack:
            listeners = {
                name: stack.enter_context(listen(HOST, port if name == site else 0))
                for name, entry in SITES.items()
                if entry.app == self._app
            }
            self.origins = {name: f"http://{HOST}:{s.getsockname()[1]}" for name, s in listeners.items()}
            errors = stack.enter_context(
                tempfile.NamedTemporaryFile(prefix=f"foreclick-{self._app}-", suffix=".log", delete=False)
            )
            self.log = Path(errors.name)
            numbers = {name: listener.fileno() for name, listener in listeners.items()}
            self._process = start_host(
                "serve", self._app, folder, json.dumps(numbers), errors=errors, sockets=[*numbers.values()]
            )
        self.ask("answer")

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    def ask(self, *command: str | None) -> Any:
        assert self._process.stdin and self._process.stdout
        with self._lock, suppress(OSError, ValueError):
            print(json.dumps(command), file=self._process.stdin, flush=True)
            if "problem" in (reply := json.loads(self._process.stdout.readline())):
                raise Unscored("site", f"{self._app} refused, because {reply['problem']}")
            return reply["result"]
        self._failed = True
        raise Unscored("site", f"{self._app} has stopped: {last_error(self.log)}.")

    def close(self) -> None:
        try:
            self._process.communicate(timeout=_STOP_SECONDS)
        except (subprocess.TimeoutExpired, OSError, ValueError):
            self._process.kill()
            self._process.wait()
        if not self._failed:
            self.log.unlink(missing_ok=True)
