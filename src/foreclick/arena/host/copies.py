"""An app's states. A state is an immutable value, so a fork is one more name for it."""

import random
import sqlite3
from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import timedelta
from http.cookies import SimpleCookie
from typing import Any
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

import time_machine

from foreclick.arena.catalogue import EPOCH
from foreclick.arena.host import Application
from foreclick.arena.host.events import meaning_of
from foreclick.core.tasks import Change, Event
from foreclick.sites import NAMED_COPY, OFFLINE_POLICY, SHARED_COPY
from foreclick.sites.sqlite_diff import changes_between, open_database

_HEADERS = {
    "Cache-Control": "private, no-cache",  # With `no-store`, going back would lose what was typed.
    "Content-Security-Policy": OFFLINE_POLICY,
    "X-DNS-Prefetch-Control": "off",
}
_DROPPED_HEADERS = {"date", "etag", "expires", "last-modified", *map(str.lower, _HEADERS)}
_WHAT_IS_ASKED = (
    *("SERVER_PORT", "PATH_INFO", "QUERY_STRING", "HTTP_HOST", "HTTP_REFERER"),
    *("HTTP_ACCEPT", "HTTP_ACCEPT_LANGUAGE", "HTTP_X_REQUESTED_WITH"),
)
_REPLIES_KEPT = 32
_EVENTS_KEPT = 64  # An episode collects them after each action. Other visitors never do.


@dataclass(frozen=True, eq=False)
class AppState:
    """The clock moves by a second with each request that changes something counted, and with no other."""

    database: bytes
    seconds: int = 0
    changes: tuple[Change, ...] = ()


@dataclass(frozen=True)
class _HeldReply:
    status: str
    headers: list[tuple[str, str]]
    body: list[bytes]
    after: AppState


class Copies:
    """A WSGI app that answers each request from the copy that its cookie names."""

    def __init__(self, application: Application, seed: bytes) -> None:
        self._application, self._seed, self._seed_rows = application, seed, open_database(seed)
        self.states = {SHARED_COPY: AppState(seed)}
        self.events: dict[str, deque[Event]] = {}
        self._recent: dict[tuple[object, ...], _HeldReply] = {}
        self._loaded: AppState | None = None
        self._connection: sqlite3.Connection

    def fork(self, name: str, parent: str | None) -> None:
        self.states[name] = AppState(self._seed) if parent is None else self.states[parent]
        self.events[name] = deque(maxlen=_EVENTS_KEPT)

    def discard(self, name: str) -> None:
        self.states.pop(name, None)
        self.events.pop(name, None)

    def __call__(self, request: WSGIEnvironment, respond: StartResponse) -> Iterable[bytes]:
        name = found[1] if (found := NAMED_COPY.search(request.get("HTTP_COOKIE", ""))) else SHARED_COPY
        if (state := self.states.get(name)) is None:
            respond("410 Gone", [("Content-Type", "text/plain")])
            return [b"This copy of the site has been discarded."]
        reply = (self._recalled if request["REQUEST_METHOD"] == "GET" else self._answer)(state, request)
        if name in self.states:
            self.states[name] = reply.after
        if (events := self.events.get(name)) is not None:
            wrote = reply.after.changes != state.changes
            events.extend(filter(None, [meaning_of(request, reply.status, reply.body, wrote)]))
        respond(reply.status, reply.headers)
        return reply.body

    def _recalled(self, state: AppState, request: WSGIEnvironment) -> _HeldReply:
        """Each fork asks for its parent's page, in the state that the parent asked in."""
        cookies = sorted(NAMED_COPY.sub("", request.get("HTTP_COOKIE", "")).replace(";", " ").split())
        key = (state, *map(request.get, _WHAT_IS_ASKED), *cookies)
        self._recent[key] = reply = self._recent.pop(key, None) or self._answer(state, request)
        if len(self._recent) > _REPLIES_KEPT:
            del self._recent[next(iter(self._recent))]
        return reply

    def _answer(self, state: AppState, request: WSGIEnvironment) -> _HeldReply:
        loaded, self._loaded = self._loaded, None  # A request that fails may leave half of a change.
        if state is not loaded:
            self._connection = self._application.use(state.database)
        writes = self._connection.total_changes
        random.seed(state.seconds)
        with time_machine.travel(EPOCH + timedelta(seconds=state.seconds), tick=False):
            status, headers, body = _whole_reply(self._application.wsgi, request)
        self._loaded = state if self._connection.total_changes == writes else self._saved(state)
        kept = [
            (key, _for_the_session(value) if key.lower() == "set-cookie" else value)
            for key, value in headers
            if key.lower() not in _DROPPED_HEADERS
        ]
        return _HeldReply(status, [*kept, *_HEADERS.items()], body, self._loaded)

    def _saved(self, state: AppState) -> AppState:
        changes = changes_between(self._seed_rows, self._connection)
        seconds = state.seconds + (changes != state.changes)
        return replace(state, database=self._connection.serialize(), seconds=seconds, changes=changes)


def _whole_reply(
    app: WSGIApplication, request: WSGIEnvironment
) -> tuple[str, list[tuple[str, str]], list[bytes]]:
    """It is held back, so that no browser sees a write before it is saved."""
    heads: list[tuple[str, list[tuple[str, str]]]] = []
    body: list[bytes] = []

    def begin(status: str, headers: list[tuple[str, str]], failure: Any = None) -> Any:
        heads.append((status, headers))
        return body.append

    parts = app(request, begin)
    try:
        body += parts
    finally:
        getattr(parts, "close", lambda: None)()
    return *heads[-1], body


def _for_the_session(header: str) -> str:
    """By a browser's clock, any date from the app's has passed. A cookie with no value is a deletion."""
    [cookie] = SimpleCookie(header).values()
    if cookie.value and cookie["max-age"] != "0":
        cookie["expires"] = cookie["max-age"] = ""
    else:
        cookie["max-age"] = "0"
    return cookie.OutputString()
