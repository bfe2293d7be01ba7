"""Telling a change from a search, statistics, a draft and upkeep. What is in doubt is a change."""

import re
from collections.abc import Iterable
from functools import cached_property
from itertools import pairwise
from typing import Literal, NamedTuple
from urllib.parse import urlsplit

from foreclick.browser.network import WEBSOCKET, PausedRequest
from foreclick.core.urls import origin_of
from foreclick.guarding.fields import BODY, UNREAD, Pairs, last_name, pairs_of, query_of
from foreclick.guarding.graphql import mutations_in, only_queries, operations_in
from foreclick.safety.addresses import Address, is_telemetry
from foreclick.safety.controls import Effect, effect_of_address
from foreclick.safety.words import is_search, only_searches, plain, sense_of

WriteKind = Literal["change", "search", "statistics", "draft", "upkeep"]

# A few names are trusted to show that a request only reads. Many more may show what it changes.
_CALL = re.compile(
    r"(?:\d+\.)?[_@:]?(?:action|do|op|operation(?:name)?|cmd|command|method|call|func(?:tion)?)"
)
_CALL_IN_A_MESSAGE = re.compile(r"type|event|msg|[03]")  # Socket.IO and Phoenix send lists.
_COMMAND = re.compile(r".*(?:action|intent|command|operation)\d?|act|task|mode|verb|type|event|submit|commit")
_IDENTIFIER = re.compile(r"[A-Za-z_][\w./:-]*")
_COMMAND_CHARS = 80
_HARMLESS = ("reads", "moves on", "unknown")
_WORD_OF_A_CHANGE = re.compile(
    r"put|patch|insert|upsert|write|store|edit|modify|sync|new|run|exec(?:ute)?|checkout"
    r"|clear|reset|close|copy|clone|replace"
)
_SEARCHES = r"m?search|find|look ?up|suggest|auto ?complete|preview"
# A path may as well name a kind of record, as "list" does, or a console that runs anything, as "query" does.
_READING_STEP = re.compile(rf"{_SEARCHES}|mark(?:up|down)")
_READING_STEP_OF_API = re.compile(rf"(?:get|fetch|{_SEARCHES}) .*|{_READING_STEP.pattern}")
_READING_CALL = re.compile(
    rf"(?:get|fetch|list|index|load|view|show|count|{_SEARCHES})\b.*|query .*|.* (?:query|search)"
)
_API = re.compile(r"api|rpc|ajax|v\d+")
_DRAFT = re.compile(r"\b(?:auto ?saves?|drafts?|stash\w*)\b")
_OF_A_DRAFT = frozenset({"save", "update", "create", "put", "set", "store", "sync", "edit"})
_HEARTBEAT = re.compile(r"pong|(?:\w+ )?(?:heartbeat|keep ?alive)")
_PING = re.compile(r"ping")
_HANDSHAKE = re.compile(
    r"(?:un)?sub(?:scribe)?|connect(?:ion init)?|hello|auth(?:enticate)?|phx (?:join|leave)"
)
_BARE_HEARTBEAT = re.compile(r"ping|pong|heartbeat|\{\}", re.IGNORECASE)
_OF_ENGINE_IO = re.compile(r"[235]|2probe|4[01]")
_ALSO_A_RECORD = re.compile(
    r"(?:event|log|hit|click|view|visit|impression|metric|stat)s?|count(?:er)?|track|collect"
)
_COLLECTORS = re.compile(
    r"(?:.*\.)?(?:google-analytics\.com|analytics\.google\.com|doubleclick\.net|segment\.io"
    r"|api-js\.mixpanel\.com|api2\.amplitude\.com|i\.posthog\.com|plausible\.io|ingest(?:\.\w+)?\.sentry\.io"
    r"|hotjar\.io|clarity\.ms|nr-data\.net|browser-intake-datadoghq\.(?:com|eu)|cloudflareinsights\.com)"
)


class Pressed(NamedTuple):
    """The control that the agent used just before a request, and what the safety rule says of that."""

    name: str
    effect: Effect
    how: Literal["press", "typing", "choice"] = "press"
    is_in_search: bool = False

    @property
    def searches(self) -> bool:
        is_named = only_searches(self.name) or (self.how != "press" and is_search(self.name))
        return (is_named or self.is_in_search) and not self.effect.writes

    @property
    def may_write(self) -> bool:
        return self.effect.writes if self.how == "press" else self.how == "choice" and not self.searches

    @property
    def names_change(self) -> bool:
        return self.how == "press" and self.effect.kind not in ("reads", "doubt")


NO_EFFECT = Effect("reads", "No control sent it.")
_NO_CONTROL = Pressed("", NO_EFFECT)


def effect_of_request(method: str, url: str, commands: Iterable[str]) -> Effect:
    """Say how grave a write is, whatever control sent it."""
    if method == "DELETE":
        return Effect("destroys", "It is a DELETE request, which is for good.")
    for name in (*commands, *_last_step(method, url)):
        said = f'The request says "{name}", which is for good.'
        if "destroys" in map(sense_of, (name, *plain(name).split()[-1:])):
            return Effect("destroys", said)
        if sense_of(name) in ("commits", "sends"):
            return Effect("commits", said)
    if (by_address := effect_of_address(url, with_token=False)).irreversible:
        return by_address
    return Effect("writes", f"It is a {'WebSocket message' if method == WEBSOCKET else f'{method} request'}.")


class Contents:
    """What a request says of itself, in its method, its address and its fields."""

    def __init__(self, request: PausedRequest) -> None:
        self.request = request

    @cached_property
    def pairs(self) -> Pairs:
        return pairs_of(self.request)

    @cached_property
    def commands(self) -> Pairs:
        """The fields that say what is to be done, such as action=delete."""
        short = ((name, value) for name, value in self.pairs if 0 < len(value) <= _COMMAND_CHARS)
        return [
            each
            for each in short
            if self._is_call(last_name(each[0])) or _COMMAND.fullmatch(last_name(each[0]).lower())
        ]

    @cached_property
    def mutations(self) -> list[str]:
        return mutations_in(self.pairs)

    @cached_property
    def method(self) -> str:
        """A form cannot send DELETE, so it names that in a field."""
        return next((value for name, value in self.pairs if name == "_method"), self.request.method).upper()

    @cached_property
    def is_graphql_query(self) -> bool:
        """Whether its text proves that it only reads."""
        request = self.request
        if self.method != "POST" or self._is_cut or effect_of_address(request.url, with_token=False).writes:
            return False
        body = self.pairs[: len(self.pairs) - len(query_of(request.url))]
        is_bare_text = BODY in dict(body) and "graphql" not in request.content_type
        return not (is_bare_text or self.mutations) and only_queries(body)

    @cached_property
    def effect(self) -> Effect:
        return effect_of_request(self.method, self.request.url, self._all_commands)

    @cached_property
    def is_heartbeat(self) -> bool:
        request, body = self.request, self.request.body.strip()
        if request.is_document or self._changes:
            return False
        if "EIO=" in request.url and _OF_ENGINE_IO.fullmatch(body):
            return True
        is_ping = _BARE_HEARTBEAT.fullmatch(body) or _all(_PING, self._purposes)
        return bool(self.method == WEBSOCKET and is_ping) or _all(_HEARTBEAT, self._purposes)

    def kind(self, pressed: Pressed | None, start: str) -> WriteKind:
        pressed = pressed or _NO_CONTROL
        if self.effect.irreversible:
            return "change"
        if self._is_statistics(pressed, start):
            return "statistics"
        if self._is_cut or not self.request.has_write_method:
            return "change"
        if self.is_heartbeat or self._is_ping(pressed):
            return "upkeep"
        if pressed.names_change:
            return "change"
        if self._is_draft(pressed):
            return "draft"
        if self.mutations or self.method not in ("POST", WEBSOCKET):
            return "change"
        if self.method == WEBSOCKET and not pressed.may_write and self._is_handshake():
            return "upkeep"
        return "search" if self._is_search(pressed) else "change"

    def _is_call(self, name: str) -> bool:
        is_of_message = self.request.method == WEBSOCKET and _CALL_IN_A_MESSAGE.fullmatch(name)
        return bool(is_of_message or _CALL.fullmatch(name.lower()))

    @property
    def _is_cut(self) -> bool:
        return any(name == UNREAD for name, _ in self.pairs)

    @cached_property
    def _address(self) -> Address:
        """Its path alone."""
        return Address.of(self.request.url.partition("?")[0])

    @cached_property
    def _step(self) -> list[str]:
        return _last_step(self.request.method, self.request.url)

    @cached_property
    def _all_commands(self) -> list[str]:
        return [*self.mutations, *(value for _, value in self.commands)]

    @cached_property
    def _calls(self) -> list[str]:
        """A batch has several. What is no identifier may be text that was typed, and says nothing."""
        calls = [(last_name(name), value) for name, value in self.commands if self._is_call(name)]
        return [
            value if _IDENTIFIER.fullmatch(value) else "" for name, value in calls if name == calls[-1][0]
        ]

    @cached_property
    def _purposes(self) -> list[str]:
        """What says best what it is for."""
        return [plain(each) for each in self.mutations or self._calls or self._step]

    @cached_property
    def _changes(self) -> set[str]:
        """The words that name a change, wherever they stand."""
        phrases = (*self._step, *self._all_commands)
        return {word for each in phrases for word in _verbs_in(plain(each)) if _names_change(word)}

    def _is_statistics(self, pressed: Pressed, start: str) -> bool:
        request = self.request
        if request.is_document or self.method not in ("GET", "POST"):
            return False
        if request.kind == "CSPViolationReport" or _COLLECTORS.fullmatch(
            urlsplit(request.url).hostname or ""
        ):
            return True
        if self.mutations or not is_telemetry(request.url, start):
            return False
        # A POST to /events may as well add one to a calendar, unless what comes before that says otherwise.
        before = request.url.partition("?")[0].rstrip("/").rpartition("/")[0]
        is_vague = _all(_ALSO_A_RECORD, map(plain, self._step)) and not is_telemetry(before, start)
        is_meant = pressed.may_write and origin_of(request.url) == origin_of(start)
        return request.is_beacon or not (
            is_vague or is_meant or any(map(_names_change, " ".join(self._purposes).split()))
        )

    def _is_ping(self, pressed: Pressed) -> bool:
        """One may also ping a person."""
        is_aimed = pressed.may_write or self._address.names_record or self.request.is_document
        return _all(_PING, self._purposes) and not (is_aimed or self._changes)

    def _is_handshake(self) -> bool:
        return _all(_HANDSHAKE, self._purposes or (plain(name.partition(".")[0]) for name, _ in self.pairs))

    def _is_draft(self, pressed: Pressed) -> bool:
        """Only what the page saves by itself, or as the agent types."""
        if self.request.is_document or pressed.may_write or not self._purposes:
            return False
        return all(map(_DRAFT.search, self._purposes)) and self._changes <= _OF_A_DRAFT

    def _is_search(self, pressed: Pressed) -> bool:
        if pressed.searches and self.request.is_document:  # The safety rule has read its whole form.
            return True
        if self._changes:
            return False
        named = [(last_name(name), value) for name, value in self.pairs]
        if self.method == WEBSOCKET and any(operations_in(value) for name, value in named if name == "query"):
            return True
        if pressed.searches and Address.of("", named).is_search and not self._address.names_record:
            return True
        if self._calls:
            return _all(_READING_CALL, self._purposes)
        is_of_api = any(map(_API.fullmatch, self._address.steps[-2:-1]))
        return _all(_READING_STEP_OF_API if is_of_api else _READING_STEP, self._purposes)


def _last_step(method: str, url: str) -> list[str]:
    """A socket's address names the connection, and not the message."""
    steps = () if method == WEBSOCKET else Address.of(url).steps
    return [each for each in steps if not each.isdigit()][-1:]


def _all(pattern: re.Pattern[str], phrases: Iterable[str]) -> bool:
    """Whether there are some, and each is of this form."""
    return {bool(pattern.fullmatch(each)) for each in phrases} == {True}


def _verbs_in(phrase: str) -> list[str]:
    """After "get", a word such as "post" or "order" is a noun."""
    said = phrase.split()
    if len(said) > 1 and _READING_CALL.fullmatch(said[0]):
        return [word for before, word in pairwise(said) if before in ("and", "or")]
    return said


def _names_change(word: str) -> bool:
    return bool(_WORD_OF_A_CHANGE.fullmatch(word)) or sense_of(word) not in _HARMLESS
