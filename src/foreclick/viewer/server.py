"""`view`: the pages on loopback. The only path that a request can have opened is the playground's."""

import asyncio
import logging
import webbrowser
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext, suppress
from mimetypes import guess_type
from pathlib import Path
from socket import socket
from tempfile import TemporaryDirectory
from threading import Thread
from urllib.parse import parse_qsl

from starlette.requests import Request
from starlette.responses import HTMLResponse, PlainTextResponse, RedirectResponse, Response
from starlette.types import Receive, Scope, Send

from foreclick.core.concurrency import run_sync
from foreclick.core.errors import ForeclickError
from foreclick.core.loopback import is_loopback_header, listen, make_server
from foreclick.environment.apps import OwnApps
from foreclick.evaluation.labels import WorldModels
from foreclick.llm.roles import Roles
from foreclick.store import StoreFolder
from foreclick.store.schema import is_store
from foreclick.viewer.pages import STATIC, VIEWS, Viewer, open_viewer
from foreclick.viewer.playground import Playground
from foreclick.viewer.request import HOME, LiveLinks, NotFound, ViewRequest

log = logging.getLogger(__name__)

PORT = 8378
_HOST = "127.0.0.1"
_CATCH_UP_SECONDS = 0.05
_PAUSE_SECONDS = 0.002  # Between two of those, for waiting requests.
_STOP_SECONDS = 3
_HEADERS = {
    "X-Frame-Options": "DENY",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-cache",
}


def view(
    store: str | Path,
    world_models: WorldModels = (),
    *,
    site: str | Path | None = None,
    port: int = PORT,
    open_browser: bool = True,
    model: str | None = None,
    base_url: str | None = None,
) -> None:
    """Serve a store as web pages on loopback until Ctrl-C, and print their address.

    Args:
        store: The store's folder. With a `site.toml` in its place, only the playground has anything.
        world_models: Folders or names, or a mapping from labels. By default, `general` predicts.
        site: A `site.toml` for the playground to offer.
        port: 0 takes a free one.
        open_browser: Whether to open the first page in your browser.
        model, base_url: The language model and its endpoint, in place of those in foreclick.toml.
    """
    is_only_an_app = OwnApps.has(str(store)) and not is_store(Path(store))
    playground = Playground(str(app) if (app := store if is_only_an_app else site) else None)
    with (
        _empty_store() if is_only_an_app else nullcontext(store) as folder,
        listen(_HOST, port, "Change --port, or give 0 for a free one.") as listener,
        open_viewer(folder, world_models, Roles(model, base_url)) as viewer,
        suppress(KeyboardInterrupt),
    ):
        run_sync(_serve(viewer, playground, listener, open_browser, "playground" * is_only_an_app))


@contextmanager
def _empty_store() -> Iterator[Path]:
    with TemporaryDirectory(prefix="foreclick-") as scratch:
        StoreFolder(folder := Path(scratch, "playground"), create=True).close()
        yield folder


async def _serve(
    viewer: Viewer, playground: Playground, listener: socket, open_browser: bool, first: str
) -> None:
    application = _Application(viewer, playground)
    application.catch_up()
    try:
        print(url := f"http://{_HOST}:{listener.getsockname()[1]}/{first}", flush=True)
        log.info("The viewer is running. Ctrl-C stops it.")
        if open_browser:  # A browser in the terminal would not return.
            Thread(target=webbrowser.open, args=[url], daemon=True).start()
        await make_server(application, timeout_graceful_shutdown=_STOP_SECONDS).serve([listener])
    finally:
        await viewer.forecaster.close()
        await playground.close()


class _Application:
    def __init__(self, viewer: Viewer, playground: Playground) -> None:
        self._viewer, self._playground, self._links = viewer, playground, LiveLinks()
        self._views = {**VIEWS, "playground": playground.show}
        self._static = {f"static/{file.name}": file for file in STATIC.iterdir()}
        self._reading: asyncio.Task[None] | None = None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        http = Request(scope, receive)
        name, asked = scope["path"][1:] or HOME, dict(http.query_params)
        try:
            response = _refusal(http, name) or await self._answer(http, name, asked)
        except ForeclickError as error:
            shown = {"problem": str(error), "back": "playground" if name == "playground" else HOME}
            page = self._viewer.page("problem", {}, shown, self._links)
            response = HTMLResponse(page, 404 if isinstance(error, NotFound) else 503)
        response.headers.update(_HEADERS)
        await response(scope, receive, send)

    async def _answer(self, http: Request, name: str, asked: Mapping[str, str]) -> Response:
        if http.method == "POST":
            asked = {**asked, **dict(parse_qsl((await http.body()).decode(errors="replace")))}
            return RedirectResponse(self._links.to("playground", **await self._playground.do(asked)), 303)
        if file := self._static.get(name):
            return Response(file.read_bytes(), media_type=guess_type(file)[0])
        if name not in (*self._views, "image", "version"):
            raise NotFound("The viewer has no such page.")
        reading = self.catch_up()
        if name == "version":
            return PlainTextResponse(self._viewer.catalogue.version)
        try:
            return await self._show(name, asked)
        except NotFound:  # It may be in the part of the store that is still unread.
            await asyncio.shield(reading)
            return await self._show(name, asked)

    async def _show(self, name: str, asked: Mapping[str, str]) -> Response:
        with self._viewer.open_request(asked) as request:
            if name == "image":
                return _image(request)
            return HTMLResponse(self._viewer.page(name, asked, await self._views[name](request), self._links))

    def catch_up(self) -> asyncio.Task[None]:
        """A little that is new is read at once, and the rest between requests."""
        if self._reading is None or self._reading.done():
            self._viewer.catch_up(_CATCH_UP_SECONDS)
            self._reading = asyncio.create_task(self._read_on())
        return self._reading

    async def _read_on(self) -> None:
        with suppress(ForeclickError):  # The next request meets it too, and shows it.
            while self._viewer.catalogue.unread:
                await asyncio.sleep(_PAUSE_SECONDS)
                self._viewer.catch_up(_CATCH_UP_SECONDS)


def _refusal(http: Request, name: str) -> Response | None:
    host = http.headers.get("host", "")
    if not is_loopback_header(host):
        return PlainTextResponse(f"The Host header is not loopback's. Open the viewer at {_HOST}.", 421)
    if http.method in ("GET", "HEAD"):
        return None
    if (http.method, name) != ("POST", "playground"):
        return PlainTextResponse("The viewer only reads the store.", 405, {"Allow": "GET, HEAD"})
    if http.headers.get("origin") != f"http://{host}":
        return PlainTextResponse("Only the viewer's own pages may drive the playground.", 403)
    return None


def _image(request: ViewRequest) -> Response:
    if png := request.store.screenshots.png(request.text("id")):
        return Response(png, media_type="image/png")
    raise NotFound("This store has no such screenshot.")
