"""Telling a change from a search, statistics, a draft and upkeep. What is in doubt is a change."""

import re
from collections.abc import Iterable
from functools import cached_property
from itertools import pairwise
from typing import Literal, NamedTuple
from urllib.parse import urlsplit

from foreclick.browser.network import PausedRequest
from foreclick.core.urls import origin_of
from foreclick.guarding.fields import BODY, UNREAD, Pairs, last_name, pairs_of, query_of
from foreclick.guarding.graphql import mutations_in, only_queries, operations_in
from foreclick.safety.addresses import Address, is_telemetry
from foreclick.safety.controls import Effect, effect_of_address
from foreclick.safety.words import is_search, only_searches, plain, sense_of

WriteKind = Literal["change", "search", "statistics", "draft", "upkeep"]

WEBSOCKET = "WEBSOCKET"  # The method of a message.

_COMMAND = re.compile(
    r"[_@:]?(?:act(?:ion)?|do|op|operation(?:name)?|cmd|command|task|method|call|func(?:tion)?)"
)
_COMMAND_OF_A_MESSAGE = re.compile(r"type|event|msg|[03]")  # Socket.IO and Phoenix send lists.
_COMMAND_CHARS = 80
_HARMLESS = ("reads", "moves on", "unknown")
_WORD_OF_A_CHANGE = re.compile(
    r"put|patch|insert|upsert|write|store|edit|modify|sync|new|run|exec(?:ute)?|checkout"
    r"|clear|reset|close|copy|clone|replace"
)
_SEARCHES = r"m?search|query|find|look ?up|suggest|auto ?complete|preview|validate"
# In a path, "list" or "load" may as well begin the name of a kind of record, which a POST makes.
_READING_STEP = re.compile(rf"(?:get|fetch|{_SEARCHES}) .*|{_SEARCHES}|mark(?:up|down)|.* preview")
_READING_COMMAND = re.compile(
    rf"(?:get|fetch|list|index|load|view|show|count|{_SEARCHES})\b.*|.* (?:query|search)"
)
_DRAFT = re.compile(r"\b(?:auto ?saves?|drafts?|stash\w*)\b")
_OF_A_DRAFT = frozenset({"save", "update", "create", "put", "set", "store", "sync", "edit"})
_HEARTBEAT = re.compile(r"ping|pong|(?:\w+ )?(?:heartbeat|keep ?alive)")
_HANDSHAKE = re.compile(
    r"(?:un)?sub(?:scribe)?|connect(?:ion init)?|hello|auth(?:enticate)?|phx (?:join|leave)"
)
_BARE_UPKEEP = re.compile(r"[235]|2probe|4[01]|ping|pong|heartbeat|\{\}", re.IGNORECASE)
_SQL_WRITE = re.compile(
    r"\b(?:insert\s+into|delete\s+from|update\s+\S{1,99}\s+set|(?:drop|alter|create|truncate)\s+table)\b",
    re.IGNORECASE,
)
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
    is_edit: bool = False  # It typed or chose, and pressed nothing.
    is_in_search: bool = False

    @property
    def names_change(self) -> bool:
        is_named = not self.is_edit and sense_of(self.name) not in _HARMLESS
        return self.effect.irreversible or (is_named and self.effect.writes)

    @property
    def searches(self) -> bool:
        is_named = only_searches(self.name) or (self.is_edit and is_search(self.name))
        return (is_named or self.is_in_search) and not self.effect.writes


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
        is_message = self.request.method == WEBSOCKET

        def is_command(name: str) -> bool:
            return bool(
                _COMMAND.fullmatch(last_name(name).lower())
                or (is_message and _COMMAND_OF_A_MESSAGE.fullmatch(name))
            )

        return [
            (name, value)
            for name, value in self.pairs
            if is_command(name) and 0 < len(value) <= _COMMAND_CHARS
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
        """How grave it is, whatever control sent it."""
        if self.method == "DELETE":
            return Effect("destroys", "It is a DELETE request, which is for good.")
        for name in (*self.mutations, *(value for _, value in self.commands), *self._steps[-1:]):
            said = f'The request says "{name}", which is for good.'
            if "destroys" in map(sense_of, (name, *plain(name).split()[-1:])):
                return Effect("destroys", said)
            if sense_of(name) in ("commits", "sends"):
                return Effect("commits", said)
        if (by_address := effect_of_address(self.request.url, with_token=False)).irreversible:
            return by_address
        what = "WebSocket message" if self.method == WEBSOCKET else f"{self.method} request"
        return Effect("writes", f"It is a {'GraphQL mutation' if self.mutations else what}.")

    def kind(self, pressed: Pressed | None, start: str) -> WriteKind:
        if self.effect.irreversible:
            return "change"
        if self._is_statistics(pressed, start):
            return "statistics"
        if self._is_cut or not self.request.has_write_method:
            return "change"
        if self._is_heartbeat():
            return "upkeep"
        if pressed and pressed.names_change:
            return "change"
        if self._is_draft(pressed):
            return "draft"
        if self.mutations or self.method not in ("POST", WEBSOCKET):
            return "change"
        if self.method == WEBSOCKET and self._is_handshake():
            return "upkeep"
        return "search" if self._is_search(pressed) else "change"

    @property
    def _is_cut(self) -> bool:
        return any(name == UNREAD for name, _ in self.pairs)

    @cached_property
    def _steps(self) -> list[str]:
        """A socket's address names the connection, and not the message."""
        steps = () if self.request.method == WEBSOCKET else Address.of(self.request.url).steps
        return [each for each in steps if not each.isdigit()]

    @cached_property
    def _purposes(self) -> list[str]:
        """What says best what it is for. A batch has one for each of its calls."""
        key = last_name(self.commands[-1][0]) if self.commands else ""
        commands = [value for name, value in self.commands if last_name(name) == key]
        return [plain(each) for each in self.mutations or commands or self._steps[-1:]]

    @cached_property
    def _changes(self) -> set[str]:
        """The words that name a change, wherever they stand."""
        phrases = (*self._steps[-1:], *(value for _, value in self.commands), *self.mutations)
        return {word for each in phrases for word in _verbs_in(plain(each)) if _names_change(word)}

    def _is_statistics(self, pressed: Pressed | None, start: str) -> bool:
        request = self.request
        if request.is_document or self.method not in ("GET", "POST"):
            return False
        if request.kind == "CSPViolationReport" or _COLLECTORS.fullmatch(
            urlsplit(request.url).hostname or ""
        ):
            return True
        if self._changes or self.mutations or not is_telemetry(request.url, start):
            return False
        # A POST to /events may as well add one to a calendar, unless what comes before that says otherwise.
        before = request.url.partition("?")[0].rstrip("/").rpartition("/")[0]
        is_vague = _all(_ALSO_A_RECORD, map(plain, self._steps[-1:])) and not is_telemetry(before, start)
        is_meant = pressed is not None and pressed.names_change and origin_of(request.url) == origin_of(start)
        return request.is_beacon or not (is_vague or is_meant)

    def _is_heartbeat(self) -> bool:
        if self.request.is_document or self._changes:
            return False
        is_socket = self.method == WEBSOCKET or "transport=polling" in self.request.url
        return bool(is_socket and _BARE_UPKEEP.fullmatch(self.request.body.strip())) or _all(
            _HEARTBEAT, self._purposes
        )

    def _is_handshake(self) -> bool:
        return _all(_HANDSHAKE, self._purposes or (plain(name.partition(".")[0]) for name, _ in self.pairs))

    def _is_draft(self, pressed: Pressed | None) -> bool:
        """Only what the page saves by itself, or as the agent types."""
        if self.request.is_document or (pressed and not pressed.is_edit and pressed.effect.writes):
            return False
        return (
            bool(self._purposes) and all(map(_DRAFT.search, self._purposes)) and self._changes <= _OF_A_DRAFT
        )

    def _is_search(self, pressed: Pressed | None) -> bool:
        if any(_SQL_WRITE.search(value) for _, value in self.pairs):
            return False
        is_asked_for = pressed is not None and pressed.searches
        if is_asked_for and self.request.is_document:  # The safety rule has read its whole form.
            return True
        if self._changes:
            return False
        named = [(last_name(name), value) for name, value in self.pairs]
        if self.method == WEBSOCKET and any(operations_in(value) for name, value in named if name == "query"):
            return True
        if is_asked_for and Address.of("", named).is_search:
            return True
        return _all(_READING_COMMAND if self.commands else _READING_STEP, self._purposes)


def _all(pattern: re.Pattern[str], phrases: Iterable[str]) -> bool:
    """Whether there are some, and each is of this form."""
    return {bool(pattern.fullmatch(each)) for each in phrases} == {True}


def _verbs_in(phrase: str) -> list[str]:
    """After "get", a word such as "post" or "order" is a noun."""
    said = phrase.split()
    if len(said) > 1 and _READING_COMMAND.fullmatch(said[0]):
        return [word for before, word in pairwise(said) if before in ("and", "or")]
    return said


def _names_change(word: str) -> bool:
    return bool(_WORD_OF_A_CHANGE.fullmatch(word)) or sense_of(word) not in _HARMLESS
