"""A model on an OpenAI-compatible endpoint. Only a finished answer to the whole prompt is a result."""

import asyncio
import json
import threading
import warnings
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Literal

from pydantic import BaseModel, JsonValue, ValidationError

from foreclick.core.concurrency import run_sync
from foreclick.core.errors import ForeclickError, Unscored
from foreclick.core.replies import BOUNDARY, without_reasoning
from foreclick.core.text import clip, count_tokens, digest, legible
from foreclick.core.types import Message, Reply
from foreclick.llm.cache import ReplyCache, cache_folder, is_same_as_before, write_private_text
from foreclick.llm.connection import EndpointConnection
from foreclick.llm.context_window import PromptTooLong, Truncation, estimated_tokens
from foreclick.llm.faults import ROOMS, Fault, Faults, Refusals, Remedy, Retries
from foreclick.llm.settings import ModelSettings, Role
from foreclick.llm.usage import SpendingBudget, Usage, shared_budgets
from foreclick.llm.wire import Completion, TokenCounts, read_completion, request_body

_POLL_SECONDS = 0.01
_PROBE_TOKENS = 16
_SHORTEST_REAL_KEY = 12  # A local server's key may be a word, such as "none", that a reply also has.
_FIELD_CHANGES = {"max_tokens": "it is sent as max_completion_tokens", "temperature": "it is left out"}
_LISTING_SECONDS = 10.0
_STABLE_FIELDS = ("id", "root", "parent", "meta", "digest")  # For most servers `created` is the time now.


@dataclass
class _PromptCall:
    """One prompt. `estimate` is of its tokens, and `spent` is the bill for all of its attempts."""

    messages: Sequence[Message]
    key: str
    estimate: int = 0
    spent: Usage = field(default_factory=Usage)


class EndpointModel:
    """Asks an endpoint, with retries and a cache. Even a reply of no use counts towards the cap of `role`."""

    def __init__(self, settings: ModelSettings, role: Role | None = None) -> None:
        self.usage = Usage()
        self._served = _ServedModel(settings)
        self._settings, self._role = settings, role
        self._connection = EndpointConnection(settings)
        self._faults = Faults(settings, self._connection.credentials)
        self._budget = SpendingBudget(self.usage)
        self._refusals, self._truncation = Refusals(), Truncation()
        self._refused_fields = set[str]()
        self._first_room = settings.max_tokens
        self._waiting = deque[object]()

    def edition(self) -> str:
        """A digest of the settings that shape its replies, and of what the server says that it serves."""
        return digest(self._settings.shaping(), self._served.entry())

    async def complete(self, messages: Sequence[Message]) -> Reply:
        body = request_body(messages, self._settings, self._settings.max_tokens)
        call = _PromptCall(messages, digest(json.dumps(body, sort_keys=True)))
        cache = ReplyCache(folder) if (folder := cache_folder(self._settings)) else None
        if cache and not self._served.is_listed:
            await asyncio.to_thread(self._served.entry)
        if reply := self._from_cache(cache, call):
            return reply
        async with self._connection.slot():
            if reply := self._from_cache(cache, call):  # The same request may have been answered by now.
                return reply
            reply = await self._ask(call)
            if cache:
                cache.put(digest(self._served.identity(), call.key), reply)
        spent = call.spent
        return Reply(reply.text, spent.prompt_tokens, spent.completion_tokens, dollars=spent.dollars)

    def _from_cache(self, cache: ReplyCache | None, call: _PromptCall) -> Reply | None:
        reply = cache.get(digest(self._served.identity(), call.key)) if cache else None
        if reply is None or reply.prompt_tokens in self._truncation.cut_counts:
            return None
        self.usage.cached += 1
        self._served.has_answered = True
        return reply

    async def _ask(self, call: _PromptCall) -> Reply:
        call.estimate = estimated_tokens(call.messages)
        retries = Retries(self._settings, self._first_room, call.estimate)
        while True:
            await self._wait_for_turn()
            retries.keep_within(self._first_room)
            follows_refusals, taken = bool(self._refusals), self._refusals.requests_taken
            sent = await self._send(call, retries.room)
            result = await self._read(call, sent, retries.room) if isinstance(sent, Completion) else sent
            if isinstance(result, Reply):
                return result
            if result.refusal and taken == self._refusals.requests_taken:  # None succeeded meanwhile.
                self._refusals.add(result.refusal, call.key)
            self._learn_from(result, call, retries.room)
            try:
                await retries.prepare_next(result)
            except Unscored as failure:
                if result.refusal and follows_refusals:
                    self._refusals.check(failure.reason)
                raise

    async def _wait_for_turn(self) -> None:
        """Wait in order of arrival. After a refusal, and near a cap, requests go one at a time."""
        self._waiting.append(place := object())
        try:
            while self._waiting[0] is not place or not self._may_send():  # noqa: ASYNC110
                await asyncio.sleep(_POLL_SECONDS)  # An asyncio.Event would tie the model to one event loop.
        finally:
            self._waiting.remove(place)

    def _may_send(self) -> bool:
        has_room = all(each.has_room(self._settings) for each in self._budgets())
        return has_room and not (self._refusals and self._budget.in_flight)

    def _budgets(self) -> list[SpendingBudget]:
        return [self._budget, *shared_budgets(self._role)]

    async def _send(self, call: _PromptCall, room: int) -> Completion | Fault:
        body = request_body(call.messages, self._settings, room, self._refused_fields)
        budgets, most, seconds = self._budgets(), Usage(), self._settings.timeout_seconds
        most.charge(2 * call.estimate, room, self._settings)
        for budget in budgets:
            budget.in_flight.append(most)
        try:
            response = await self._connection.exchange("/chat/completions", body, seconds)
        except asyncio.CancelledError:
            self._charge(call, call.estimate, 0)
            raise
        finally:
            for budget in budgets:
                budget.in_flight.remove(most)
        if isinstance(response, Exception):
            fault = self._faults.of_exception(response)
            if isinstance(fault.error, Unscored):  # It reached the server, which may bill for it.
                self._charge(call, call.estimate, 0)
            return fault
        completion = read_completion(response.text) if response.status // 100 == 2 else Completion()
        if completion.choice or completion.usage:
            self._charge(call, *_billed_tokens(completion, call.estimate, room))
        if not completion.choice:
            return self._faults.of_response(response, body)
        self._refusals.clear()
        return completion

    def _charge(self, call: _PromptCall, prompt_tokens: int, completion_tokens: int) -> None:
        for usage in (call.spent, *(budget.spent for budget in self._budgets())):
            usage.charge(prompt_tokens, completion_tokens, self._settings)

    async def _read(self, call: _PromptCall, completion: Completion, room: int) -> Reply | Fault:
        assert completion.choice
        counted = _prompt_count(completion)
        if counted and await self._truncation.is_cut(call.messages, counted, partial(self._count, call)):
            problem = f"{self._settings.base_url} read only {counted:,} tokens of the prompt"
            error = PromptTooLong(BOUNDARY, f"{problem}. Give the server a longer context")
            error.share = min(counted / (2 * call.estimate + 1), 0.75)
            return Fault(error)
        if fault := self._faults.of_choice(completion.choice):
            return fault
        self._served.note_reply(completion.model, shapes_episodes=self._role != "grader")
        text, credentials = without_reasoning(completion.choice.content) or "", self._connection.credentials
        text = credentials.hide_key(text) if len(credentials.key) >= _SHORTEST_REAL_KEY else text
        return Reply(text, *_billed_tokens(completion, call.estimate, room))

    async def _count(self, call: _PromptCall, messages: Sequence[Message]) -> int | None:
        """The server's count for another prompt, at the cost of `call`. None if it gave no reply."""
        await self._wait_for_turn()
        result = await self._send(replace(call, messages=messages), _PROBE_TOKENS)
        return _prompt_count(result) if isinstance(result, Completion) else None

    def _learn_from(self, fault: Fault, call: _PromptCall, room: int) -> None:
        if fault.field and fault.field not in self._refused_fields:
            self._refused_fields.add(fault.field)
            change = _FIELD_CHANGES[fault.field]
            warnings.warn(f"{self._settings.model} refuses {fault.field}, so {change}", stacklevel=1)
        if fault.remedy is not Remedy.LESS_ROOM:
            return
        if isinstance(fault.error, PromptTooLong):
            fault.error.on_giving_up = partial(self._count_refusal, fault.error.reason, call.key)
        elif room == self._first_room and not self._settings.has_token_limit:
            self._first_room = max((each for each in ROOMS if each < room), default=room)

    def _count_refusal(self, reason: str, prompt: str) -> None:
        self._refusals.add(reason, prompt)
        self._refusals.check(reason)


class _ModelList(BaseModel):
    data: list[dict[str, JsonValue]]


class _LastSeen(BaseModel):
    """A digest of the model's entry in `/models`, and of the name in its replies."""

    version: Literal[1] = 1
    entry: str = ""
    name: str = ""


class _ServedModel:
    """What an endpoint says that it serves, which may change while its address and the model's name stay.

    It remembers the last answer on disk, so that a server which is down is not taken for another.
    """

    def __init__(self, settings: ModelSettings) -> None:
        self._settings = settings
        self._file = settings.cache and settings.cache / "served" / digest(settings.base_url, settings.model)
        self._saved = self._seen = self._load()
        self._lock = threading.Lock()
        self.is_listed = False
        self.has_answered = False

    def entry(self) -> str:
        """A digest of the model's entry in the server's list, which is fetched once. Empty without one."""
        with self._lock:
            if not self.is_listed:
                if not self.has_answered:  # Another model object may have written it since.
                    self._saved = self._seen = self._load()
                entry = run_sync(self._fetch_entry())
                if entry not in (None, self._seen.entry):
                    self._seen = _LastSeen(entry=entry, name=self._seen.name if self.has_answered else "")
                self.is_listed = True
        return self._seen.entry

    def identity(self) -> str:
        return digest(self._settings.base_url, self.entry(), self._seen.name)

    def note_reply(self, name: str | None, shapes_episodes: bool) -> None:
        """Note who answered, and stop the command if the run's earlier answers came from another model."""
        earlier, now = self._seen.name, digest(name) if name else self._seen.name
        self._seen = _LastSeen(entry=self._seen.entry, name=now)
        if self._file and self._seen != self._saved:
            self._saved = self._seen
            with suppress(OSError):  # The reply cache warns of such a folder.
                write_private_text(self._file, self._seen.model_dump_json())
        has_changed = self.has_answered and earlier not in ("", now)
        if has_changed or (name and shapes_episodes and not is_same_as_before(self._settings, name)):
            raise ForeclickError(
                f"{self._settings.base_url} now answers as {clip(legible(name or ''), 100)}, so the results "
                f"would mix two models. Serve one model as {self._settings.model}, or begin a new run"
            )
        self.has_answered = True

    def _load(self) -> _LastSeen:
        try:
            return _LastSeen.model_validate_json(self._file.read_bytes()) if self._file else _LastSeen()
        except (OSError, ValidationError):
            return _LastSeen()

    async def _fetch_entry(self) -> str | None:
        """None if the server gives no list."""
        connection, model = EndpointConnection(self._settings), self._settings.model
        async with connection.slot():
            seconds = min(_LISTING_SECONDS, self._settings.timeout_seconds)
            response = await connection.exchange("/models", None, seconds)
        if isinstance(response, Exception) or response.status != 200:
            return None
        try:
            entries = _ModelList.model_validate_json(response.text).data
        except ValidationError:
            return None
        named = [each for each in entries if each.get("id") in (model, f"{model}:latest", f"models/{model}")]
        if not named and len(entries) != 1:  # A server with one model may take any name for it.
            return ""
        entry = (named or entries)[0]
        is_ollama = entry.get("owned_by") == "library"  # Its `created` is when the weights were stored.
        return digest(json.dumps([entry.get(each) for each in _STABLE_FIELDS + ("created",) * is_ollama]))


def _prompt_count(completion: Completion) -> int:
    return max((completion.usage and completion.usage.prompt_tokens) or 0, 0)


def _billed_tokens(completion: Completion, estimate: int, room: int) -> tuple[int, int]:
    """Estimates stand in for counts that a server leaves out, so that a cap still holds."""
    read, choice = _prompt_count(completion) or estimate, completion.choice
    written = (completion.usage or TokenCounts()).output_tokens(read)
    if choice and not written:
        written = room if choice.is_cut_off else count_tokens(f"{choice.reasoning} {choice.content}")
    return read, written
