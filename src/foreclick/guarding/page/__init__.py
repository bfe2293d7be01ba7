"""Putting the guard's questions to a person on a local page, whose address holds a secret."""

import asyncio
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.resources import files
from itertools import islice
from secrets import compare_digest, token_urlsafe
from time import monotonic
from typing import cast, get_args
from urllib.parse import parse_qsl

from jinja2 import Environment, StrictUndefined
from starlette.requests import Request
from starlette.responses import HTMLResponse, RedirectResponse, Response
from starlette.types import Receive, Scope, Send

from foreclick.core.loopback import BackgroundServer
from foreclick.core.text import clip
from foreclick.guarding import wording
from foreclick.guarding.questions import Choice, Questions
from foreclick.guarding.rulings import RulingLog

_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; connect-src 'self'; "
    "form-action 'self'; frame-ancestors 'none'; base-uri 'none'"
)
_HEADERS = {
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}
_STATIC = {"questions.css": "text/css", "questions.js": "text/javascript"}
_NUMBER = re.compile(r"[0-9]{1,9}")
_WAIT_SECONDS = 20
_RULINGS_SHOWN = 10
_WRONG_ADDRESS = "Use the whole address that the guard has printed."


@contextmanager
def asking_on_page(questions: Questions, rulings: RulingLog) -> Iterator[str]:
    """Serve the page on loopback until the block ends, and give its address."""
    page = _QuestionPage(questions, rulings)
    server = BackgroundServer(page, _POLICY)
    try:
        yield f"{server.origin}{page.path}"
    finally:
        page.close()
        server.close()


class _QuestionPage:
    """The server has a thread of its own, and each reply is made on the guard's."""

    def __init__(self, questions: Questions, rulings: RulingLog) -> None:
        self.path = f"/{token_urlsafe(24)}/"
        self._questions, self._rulings = questions, rulings
        self._loop = asyncio.get_running_loop()
        self._changes, self._changed, self._is_closed = 0, asyncio.Event(), False
        pages = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
        self._template = pages.from_string(_source("questions.html"), {"wording": wording, "clip": clip})
        questions.listeners.append(self._note_change)
        rulings.listeners.append(self._note_change)

    def close(self) -> None:
        self._is_closed = True
        self._note_change()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        http, response = Request(scope, receive), Response(_WRONG_ADDRESS, 404, media_type="text/plain")
        given = (scope["path"] + "/")[: len(self.path)]
        if compare_digest(given.encode(errors="replace"), self.path.encode()) and not self._is_closed:
            asked = dict(parse_qsl((await http.body()).decode(errors="replace"))) | dict(http.query_params)
            work = self._answer(http.method, scope["path"], asked)
            response = await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(work, self._loop))
        response.headers.update(_HEADERS)
        await response(scope, receive, send)

    async def _answer(self, method: str, path: str, asked: dict[str, str]) -> Response:
        name = path.removeprefix(self.path)
        question = next(
            (each for each in self._questions.shown if str(each.number) == asked.get("question")), None
        )
        if (
            method == "POST"
            and _NUMBER.fullmatch(asked.get("question", ""))
            and asked.get("choice") in get_args(Choice)
        ):
            self._questions.answer(int(asked["question"]), cast(Choice, asked["choice"]))
        elif method == "GET" and name in _STATIC:
            return Response(_source(name), media_type=_STATIC[name])
        elif method == "GET" and name == "picture":
            picture = wording.gravest(question.writes).picture if question else None
            return Response(picture, 200 if picture else 404, media_type="image/png")
        elif method == "GET" and not name:
            return await self._page(asked.get("after"))
        return RedirectResponse(self.path, 303)

    async def _page(self, after: str | None) -> Response:
        if after == str(self._changes):
            with suppress(TimeoutError):
                await asyncio.wait_for(self._changed.wait(), _WAIT_SECONDS)
        shown = self._questions.shown
        decided = (each for each in reversed(self._rulings.latest) if each.by != "kind")
        return HTMLResponse(
            self._template.render(
                question=shown[0] if shown else None,
                seconds=max(round(shown[0].ends_at - monotonic()), 0) if shown else 0,
                warning=self._questions.warning_for(shown[0]) if shown else "",
                waiting=len(shown[1:]),
                rulings=list(islice(decided, _RULINGS_SHOWN)),
                rules=self._questions.rules.file.name,
                changes=self._changes,
            )
        )

    def _note_change(self) -> None:
        self._changes += 1
        self._changed.set()
        self._changed = asyncio.Event()


def _source(name: str) -> str:
    return files(__name__).joinpath(name).read_text(encoding="utf-8")
