"""Telling a change from a search, statistics, a draft and upkeep. What is in doubt is a change."""

import re
from collections.abc import Iterable
from functools import cached_property
from itertools import pairwise
from typing import Literal, NamedTuple
from urllib.parse import urlsplit

from foreclick.browser.network import PausedRequest
from foreclick.core.urls import origin_of
from foreclick.guarding.fields import BODY, UNREAD, Pairs, last_name, pairs_of
from foreclick.guarding.graphql import mutations_in, only_queries, operations_in
from foreclick.safety.addresses import Address, is_telemetry
from foreclick.safety.controls import Effect, effect_of_address
from foreclick.safety.words import is_search, only_searches, plain, sense_of

WriteKind = Literal["change", "search", "statistics", "draft", "upkeep"]

WEBSOCKET = "WEBSOCKET"  # The method of a message.

_COMMAND = re.compile(
    r"[_@:]?(?:action|act|do|op|operation|operationname|cmd|command|task|method|call|func|function)"
)
_COMMAND_OF_A_MESSAGE = re.compile(r"type|event|msg|[03]")  # Socket.IO and Phoenix send lists.
_COMMAND_CHARS = 80
_HARMLESS = ("reads", "moves on", "unknown")
_WORD_OF_A_CHANGE = re.compile(
    r"put|patch|insert|upsert|write|store|edit|modify|sync|new|run|exec(?:ute)?|checkout"
    r"|clear|reset|close|copy|clone"
)
# A bare "list" or "filter" may as well be a kind of record, which a POST makes.
_READS_ALONE = re.compile(
    r"m?search|query|find|look ?up|suggest|auto ?complete|preview|validate|mark(?:up|down)"
)
_READS_SOMETHING = re.compile(
    rf"(?:get|list|index|load|fetch|view|show|count|{_READS_ALONE.pattern})\b|.* (?:query|search|preview)$"
)
_DRAFT = re.compile(r"\b(?:auto ?saves?|drafts?|stash\w*)\b|^lock$")
_OF_A_DRAFT = frozenset({"save", "update", "create", "put", "set", "store", "sync", "lock", "edit"})
_HEARTBEAT = re.compile(r"\b(?:ping|pong|heartbeat|keep ?alive)\b")
_HANDSHAKE = re.compile(
    r"(?:un)?sub(?:scribe)?|connect(?:ion init)?|hello|auth\w*|phx (?:join|leave)|complete|ack"
)
_BARE_UPKEEP = re.compile(r"[235]|2probe|4[01]|ping|pong|heartbeat|\{\}", re.IGNORECASE)
_SQL_WRITE = re.compile(
    r"\b(?:insert\s+into|delete\s+from|update\s+\S+\s+set|(?:drop|alter|create|truncate)\s+table)\b", re.I
)
_ALSO_A_RECORD = re.compile(
    r"(?:event|log|hit|click|view|visit|impression|metric|stat)s?|count(?:er)?|track|collect"
)
_COLLECTORS = re.compile(
    r"(?:.*\.)?(?:google-analytics\.com|analytics\.google\.com|doubleclick\.net|segment\.io|api-js\.mixpanel\.com"
    r"|api2\.amplitude\.com|i\.posthog\.com|plausible\.io|ingest(?:\.\w+)?\.sentry\.io|hotjar\.io|clarity\.ms"
    r"|nr-data\.net|browser-intake-datadoghq\.(?:com|eu)|cloudflareinsights\.com)"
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
        return [
            (name, value)
            for name, value in self.pairs
            if (
                _COMMAND.fullmatch(last_name(name).lower())
                or (is_message and _COMMAND_OF_A_MESSAGE.fullmatch(name))
            )
            and 0 < len(value) <= _COMMAND_CHARS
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
        if request.method != "POST" or effect_of_address(request.url, with_token=False).writes:
            return False
        in_query = len(Address.of(request.url).pairs)
        return not self.mutations and only_queries(self.pairs[: len(self.pairs) - in_query])

    @cached_property
    def effect(self) -> Effect:
        """How grave it is, whatever control sent it."""
        if self.method == "DELETE":
            return Effect("destroys", "It is a DELETE request, which is for good.")
        for name in (*self.mutations, *(value for _, value in self.commands), *self._steps[-1:]):
            senses = {sense_of(name), *(sense_of(word) for word in plain(name).split()[-1:])}
            if "destroys" in senses:
                return Effect("destroys", f'The request says "{name}", which is for good.')
            if sense_of(name) in ("commits", "sends"):
                return Effect("commits", f'The request says "{name}", which is for good.')
        if (by_address := effect_of_address(self.request.url, with_token=False)).irreversible:
            return by_address
        what = "WebSocket message" if self.method == WEBSOCKET else f"{self.method} request"
        return Effect("writes", f"It is a {'GraphQL mutation' if self.mutations else what}.")

    def kind(self, pressed: Pressed | None, start: str) -> WriteKind:
        if self._is_statistics(pressed, start):
            return "statistics"
        is_unread = any(name == UNREAD for name, _ in self.pairs)
        if is_unread or self.effect.irreversible or not self.request.has_write_method:
            return "change"
        if self._is_heartbeat():
            return "upkeep"
        if pressed and pressed.names_change:
            return "change"
        if self._is_draft(pressed):
            return "draft"
        if self.mutations or self.method not in ("POST", WEBSOCKET):
            return "change"
        if self.method == WEBSOCKET and self._all_said(_HANDSHAKE):
            return "upkeep"
        return "search" if self._is_search(pressed) else "change"

    @cached_property
    def _steps(self) -> list[str]:
        """A socket's address names the connection, and not the message."""
        steps = () if self.request.method == WEBSOCKET else Address.of(self.request.url).steps
        return [each for each in steps if not each.isdigit()]

    @cached_property
    def _said(self) -> list[str]:
        """What names its purpose, in plain words. The commands come last, since they say more."""
        return [
            plain(each)
            for each in (*self._steps[-1:], *(value for _, value in self.commands), *self.mutations)
        ]

    def _all_said(self, pattern: re.Pattern[str]) -> bool:
        return bool(self._said) and all(map(pattern.fullmatch, self._said))

    def _is_statistics(self, pressed: Pressed | None, start: str) -> bool:
        request = self.request
        if request.is_document or request.method not in ("GET", "POST") or self.effect.irreversible:
            return False
        if request.kind == "CSPViolationReport" or _COLLECTORS.fullmatch(
            urlsplit(request.url).hostname or ""
        ):
            return True
        if self.mutations or not is_telemetry(request.url, start):
            return False
        if request.is_beacon:
            return True
        # A POST to /events may as well add one to a calendar, unless the host's own name says otherwise.
        is_vague = any(map(_ALSO_A_RECORD.fullmatch, self._said[:1])) and not is_telemetry(
            request.url.rstrip("/").rpartition("/")[0], start
        )
        is_elsewhere = origin_of(request.url) != origin_of(start)
        is_meant = pressed is not None and pressed.names_change and not is_elsewhere
        return not (is_vague or is_meant or _changes_in(self._said))

    def _is_heartbeat(self) -> bool:
        if self.request.is_document or _changes_in(self._said):
            return False
        is_socket = self.method == WEBSOCKET or "transport=polling" in self.request.url
        if is_socket and _BARE_UPKEEP.fullmatch(self.request.body.strip()):
            return True
        return any(map(_HEARTBEAT.search, self._said[-1:]))

    def _is_draft(self, pressed: Pressed | None) -> bool:
        """Only what the page saves by itself, or as the agent types."""
        if self.request.is_document or (pressed and not pressed.is_edit and pressed.effect.writes):
            return False
        return any(map(_DRAFT.search, self._said)) and _changes_in(self._said) <= _OF_A_DRAFT

    def _is_search(self, pressed: Pressed | None) -> bool:
        if any(_SQL_WRITE.search(value) for _, value in self.pairs):
            return False
        is_asked_for = pressed is not None and not pressed.effect.writes and _searches(pressed)
        if is_asked_for and self.request.is_document:  # The safety rule has read its whole form.
            return True
        if _changes_in(self._said):
            return False
        if self.method == WEBSOCKET and any(
            operations_in(v) for n, v in self.pairs if last_name(n) == "query"
        ):
            return True
        if is_asked_for and Address.of("", ((last_name(n), v) for n, v in self.pairs if n != BODY)).is_search:
            return True
        last = self._said[-1] if self._said else ""
        return bool(
            (_READS_SOMETHING.match if self.commands or " " in last else _READS_ALONE.fullmatch)(last)
        )


def _searches(pressed: Pressed) -> bool:
    return (
        only_searches(pressed.name) or pressed.is_in_search or (pressed.is_edit and is_search(pressed.name))
    )


def _changes_in(phrases: Iterable[str]) -> set[str]:
    """Find the words that name a change. After "get", a word such as "post" or "order" is a noun."""
    found = set[str]()
    for phrase in phrases:
        said = phrase.split()
        if len(said) > 1 and _READS_SOMETHING.match(said[0]):
            said = [word for before, word in pairwise(said) if before in ("and", "or")]
        found.update(filter(_names_change, said))
    return found


def _names_change(word: str) -> bool:
    return bool(_WORD_OF_A_CHANGE.fullmatch(word)) or sense_of(word) not in _HARMLESS
