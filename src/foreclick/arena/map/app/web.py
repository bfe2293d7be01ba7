"""Just enough of a web framework."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from http import HTTPStatus
from pathlib import Path
from typing import Any, NamedTuple, TypeVar
from urllib.parse import parse_qsl
from wsgiref.types import StartResponse, WSGIEnvironment

from jinja2 import Environment, FileSystemLoader

from foreclick.arena.company import USER
from foreclick.arena.map.seed.extract import helsinki
from foreclick.arena.map.seed.tiles import ZOOMS

T = TypeVar("T")
_TEMPLATES = Environment(
    loader=FileSystemLoader(Path(__file__).with_name("templates")), autoescape=True, auto_reload=False
)


class NotFound(Exception):
    pass


class Request(NamedTuple):
    """`fields` are those of a posted form or else of the query. One that is missing is empty."""

    is_post: bool
    fields: Mapping[str, str]


class Response(NamedTuple):
    status: HTTPStatus
    html: str = ""
    location: str = ""


View = Callable[..., Response]


def page(template: str, status: HTTPStatus = HTTPStatus.OK, **context: Any) -> Response:
    shared = {"user": USER, "bounds": helsinki().bounds, "zooms": ZOOMS}
    return Response(status, _TEMPLATES.get_template(f"{template}.html").render(shared | context))


def redirect(path: str) -> Response:
    return Response(HTTPStatus.SEE_OTHER, location=path)


def found(thing: T | None) -> T:
    if thing is None:
        raise NotFound
    return thing


def answer(
    views: Mapping[str, View], environment: WSGIEnvironment, respond: StartResponse
) -> Iterable[bytes]:
    path = environment["PATH_INFO"].rstrip("/") or "/"
    try:
        view, numbers = _view_at(path, views)
        status, html, location = view(_request(environment), *numbers)
    except NotFound:
        status, html, location = page("missing", HTTPStatus.NOT_FOUND)
    header = ("Location", location) if location else ("Content-Type", "text/html; charset=utf-8")
    respond(f"{status.value} {status.phrase}", [header])
    return [html.encode()]


def _view_at(path: str, views: Mapping[str, View]) -> tuple[View, list[int]]:
    """A # in a view's path stands for a number."""
    for pattern, view in views.items():
        if match := re.fullmatch(pattern.replace("#", "([0-9]{1,9})"), path):
            return view, [int(number) for number in match.groups()]
    raise NotFound


def _request(environment: WSGIEnvironment) -> Request:
    is_post, encoded = environment["REQUEST_METHOD"] == "POST", environment.get("QUERY_STRING", "")
    if is_post:
        encoded = (
            environment["wsgi.input"].read(int(environment.get("CONTENT_LENGTH") or 0)).decode("latin-1")
        )
    return Request(is_post, defaultdict(str, {key: value.strip() for key, value in parse_qsl(encoded)}))
