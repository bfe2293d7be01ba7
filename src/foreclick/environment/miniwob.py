"""MiniWoB++ as a task suite. Its pages come from the `miniwob` package, and none of its Python runs."""

from contextlib import AbstractAsyncContextManager
from datetime import UTC, datetime
from difflib import get_close_matches
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path
from threading import Thread
from typing import Any, Self

from foreclick.browser.page import Page
from foreclick.core.errors import ForeclickError, how_to_install
from foreclick.environment.browser import Browser

_TODAY = datetime(2024, 1, 15, 12, tzinfo=UTC)
_VIEWPORT = 500, 420
# The flight tasks are copies of airlines' sites, and still name their hosts.
_OFFLINE = "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:"


class MiniWob:
    """Serves the tasks on loopback within its `with` block. A task and a seed are one problem."""

    def __init__(self) -> None:
        if not (package := find_spec("miniwob")) or not package.origin:
            raise ForeclickError(f"MiniWoB++ is not installed. {how_to_install('miniwob')}")
        self._folder = Path(package.origin).with_name("html")
        pages = {page.stem: page for page in self._folder.glob("miniwob/*.html")}
        pages |= {f"flight.{page.parent.name}": page for page in self._folder.glob("flight/*/wrapper.html")}
        self._paths = {name: f"/{page.relative_to(self._folder).as_posix()}" for name, page in pages.items()}
        self.tasks = tuple(sorted(pages))

    def __enter__(self) -> Self:
        handler = partial(_Handler, set(self._paths.values()), directory=str(self._folder))
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), handler)
        Thread(target=self._server.serve_forever, args=(0.05,), daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._server.shutdown()
        self._server.server_close()

    def url(self, task: str, seed: int = 0) -> str:
        if task not in self._paths:
            hint = "".join(f" Did you mean {name}?" for name in get_close_matches(task, self.tasks, 1))
            raise ForeclickError(f"MiniWoB++ has no task {task!r}.{hint} `tasks` lists them.")
        return f"http://127.0.0.1:{self._server.server_port}{self._paths[task]}?seed={seed:d}"

    def browse(
        self, browser: Browser, task: str, seed: int = 0, **options: Any
    ) -> AbstractAsyncContextManager[Page]:
        """Chance is seeded and the clock is controlled, so even a task that moves can be forked."""
        defaults = {"seed": seed, "clock": _TODAY, "viewport": _VIEWPORT, "accept_dialogs": True}
        return browser.browse(self.url(task, seed), **defaults | options)

    async def goal(self, page: Page) -> str:
        said = await page.evaluate("core.getUtterance()")
        return str(said["utterance"] if isinstance(said, dict) else said)

    async def reward(self, page: Page) -> float | None:
        """None until the task ends. Then it is from -1 to 1, with no penalty for time."""
        reward = await page.evaluate("window.WOB_DONE_GLOBAL ? WOB_RAW_REWARD_GLOBAL : null")
        return None if reward is None else float(reward)


class _Handler(SimpleHTTPRequestHandler):
    def __init__(self, tasks: set[str], *connection: Any, directory: str) -> None:
        self._tasks = tasks
        super().__init__(*connection, directory=directory)

    def do_GET(self) -> None:
        if self.path.partition("?")[0] not in self._tasks:
            super().do_GET()
            return
        start = files(__package__).joinpath("miniwob.js").read_bytes()
        page = Path(self.translate_path(self.path)).read_bytes() + b"<script>" + start + b"</script>"
        self.send_response(200)
        self.send_header("Content-Type", "text/html; charset=utf-8")
        self.send_header("Content-Length", str(len(page)))
        self.end_headers()
        self.wfile.write(page)

    def end_headers(self) -> None:
        self.send_header("Content-Security-Policy", _OFFLINE)
        super().end_headers()

    def log_message(self, *_: Any, **__: Any) -> None: ...
