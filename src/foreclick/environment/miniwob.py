"""MiniWoB++ as a site. Its pages come from the `miniwob` package, and none of its Python runs."""

from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager, ExitStack
from datetime import UTC, datetime
from difflib import get_close_matches
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path
from threading import Lock
from typing import TYPE_CHECKING, Any, Self

from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import HTMLResponse
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from foreclick.browser.page import Page
from foreclick.core.errors import ForeclickError, how_to_install
from foreclick.core.loopback import BackgroundServer
from foreclick.sites import OFFLINE_POLICY

if TYPE_CHECKING:
    from foreclick.environment.browser import Browser

SITE = "miniwob"
_OPTIONS = {"clock": datetime(2024, 1, 15, 12, tzinfo=UTC), "viewport": (500, 420), "accept_dialogs": True}


class MiniWob:
    """Serves MiniWoB++'s tasks on loopback, within a `with` block. `tasks` has their names."""

    def __init__(self) -> None:
        if not (package := find_spec("miniwob")) or not package.origin:
            raise ForeclickError(f"MiniWoB++ is not installed. {how_to_install('miniwob')}")
        self._folder = Path(package.origin).with_name("html")
        pages = {page.stem: page for page in self._folder.glob("miniwob/*.html")}
        pages |= {f"flight.{page.parent.name}": page for page in self._folder.glob("flight/*/wrapper.html")}
        self._paths = {name: f"/{page.relative_to(self._folder).as_posix()}" for name, page in pages.items()}
        self.tasks = tuple(sorted(pages))

    def __enter__(self) -> Self:
        tasks = [Route(path, self._task_page) for path in self._paths.values()]
        others = Mount("/", StaticFiles(directory=self._folder, html=True, follow_symlink=True))
        # The flight tasks are copies of airlines' sites, and still name their hosts.
        self._server = BackgroundServer(Starlette(routes=[*tasks, others]), OFFLINE_POLICY)
        return self

    def __exit__(self, *_: object) -> None:
        self._server.close()

    def url(self, task: str, seed: int = 0) -> str:
        """Return the address of one problem.

        Args:
            task: A name in `tasks`.
            seed: Which of the task's problems.
        """
        if task not in self._paths:
            hint = "".join(f" Did you mean {name}?" for name in get_close_matches(task, self.tasks, 1))
            raise ForeclickError(f"MiniWoB++ has no task {task!r}.{hint} `tasks` lists them.")
        return f"{self._server.origin}{self._paths[task]}?seed={seed:d}"

    def browse(
        self, browser: "Browser", task: str, seed: int = 0, **options: Any
    ) -> AbstractAsyncContextManager[Page]:
        """Open one problem. Chance is seeded and the clock is controlled, so even a task that moves forks.

        Args:
            browser: The browser to open it in.
            task, seed: As for `url`.
            **options: As for `Browser.browse`.

        Returns:
            An async context manager that gives the page.
        """
        return browser.browse(self.url(task, seed), **_OPTIONS | {"seed": seed} | options)

    async def goal(self, page: Page) -> str:
        """Return the instruction that the problem on `page` gives.

        Args:
            page: One that `browse` opened.
        """
        said = await page.evaluate("core.getUtterance()")
        return str(said["utterance"] if isinstance(said, dict) else said)

    async def reward(self, page: Page) -> float | None:
        """Return the reward on `page`: None until the task ends, then from -1 to 1 whatever the time.

        Args:
            page: One that `browse` opened.
        """
        reward = await page.evaluate("window.WOB_DONE_GLOBAL ? WOB_RAW_REWARD_GLOBAL : null")
        return None if reward is None else float(reward)

    async def _task_page(self, request: Request) -> HTMLResponse:
        page = (self._folder / request.url.path.lstrip("/")).read_bytes()
        start = files(__package__).joinpath("miniwob.js").read_bytes()
        return HTMLResponse(b"%b<script>%b</script>" % (page, start))


class MiniWobPages:
    """MiniWoB++ as a kind of site. A place is "miniwob/" and a task's name."""

    def __init__(self) -> None:
        self._suite: MiniWob | None = None
        self._running, self._starting = ExitStack(), Lock()

    @property
    def suite(self) -> MiniWob:
        with self._starting:
            self._suite = self._suite or self._running.enter_context(MiniWob())
            return self._suite

    @staticmethod
    def has(place: str) -> bool:
        return place.partition("/")[0] == SITE

    def url(self, place: str, port: int = 0) -> str:
        return self.suite.url(place.partition("/")[2])

    def place(self, url: str) -> str | None:
        return None  # No check reads the address of these pages.

    def options(self, places: Sequence[str], seed: int) -> dict[str, Any]:
        url = self.suite.url(places[0].partition("/")[2], seed)
        return _OPTIONS | {"url": url, "allow": (), "seed": seed}

    def close(self) -> None:
        self._running.close()
        self._suite = None
