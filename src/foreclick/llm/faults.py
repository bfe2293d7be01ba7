"""Why a request gave no result, when it is sent again, and when refusals stop the whole command."""

import asyncio
import random
import re
from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from email.utils import mktime_tz, parsedate_tz
from enum import Enum, auto
from time import time

import httpx

from foreclick.core.errors import ForeclickError, Unscored
from foreclick.core.replies import BOUNDARY, CUT_OFF, EMPTY, without_reasoning
from foreclick.core.text import clip, legible
from foreclick.llm.connection import HttpResponse
from foreclick.llm.context_window import PromptTooLong
from foreclick.llm.settings import DEFAULT_MAX_TOKENS, SETTINGS_FILE, ModelSettings
from foreclick.llm.wire import CompletionChoice
from foreclick.safety.keys import Credentials

# Servers agree on no code for these faults, so their words are matched.
_TOO_LONG = re.compile(
    r"context.(?:length|size|window|limit)|max.model.len|maximum (?:model length|number of tokens)"
    r"|too many tokens|(?:prompt|input) (?:is too long|has \d+ tokens)|tokens \+ .max_new_tokens",
    re.I,
)
_LIMIT_TOO_HIGH = re.compile(
    r"max_(?:completion_|new_|output_)?tokens.{0,80}"
    r"(?:too (?:large|high|big)|exceed|at most|less than|greater than|maximum|range|[<>])",
    re.I,
)
_UNKNOWN_MODEL = re.compile(
    r"model\b.{0,120}(?:not.found|not exist)|(?:invalid|unknown|not a valid).model|pinned to", re.I
)
_UNKNOWN_FIELD = re.compile(
    r"(?:unsupported|unrecognized|unexpected|unknown|extra) (?:param|value|field|input|request arg)", re.I
)
_NOT_TAKEN = (
    r"(?:un(?:supported|recognized|expected|known)|not (?:support|allow|permit|accept)|deprecated|only)"
)
_OPTIONAL_FIELDS = ("max_tokens", "temperature")
# The limits on new tokens to move between, where the settings give none. WebArena's grader allows 768.
ROOMS = (768, 2048, DEFAULT_MAX_TOKENS, 4 * DEFAULT_MAX_TOKENS)
FIRST_PAUSE_SECONDS = 0.5
_LONGEST_PAUSE_SECONDS = 8.0
_LONGEST_RETRY_AFTER_SECONDS = 60.0
_LIKE_REFUSALS = 5
_ANY_REFUSALS = 20
_GIST_CHARS = 120


class Remedy(Enum):
    NONE = auto()
    RETRY = auto()
    ASK_ONCE_MORE = auto()  # The reply was paid for, and the next may well be the same.
    MORE_ROOM = auto()
    LESS_ROOM = auto()
    CHANGE_FIELD = auto()


@dataclass(frozen=True)
class Fault:
    """One failed request. `error` is raised if the remedy fails, and `refusal` has the server's words."""

    error: ForeclickError
    remedy: Remedy = Remedy.NONE
    refusal: str = ""
    field: str = ""
    retry_after: float | None = None


class Faults:
    """Reads one endpoint's failures. No message holds the key, even when the server repeats it."""

    def __init__(self, settings: ModelSettings, credentials: Credentials) -> None:
        self._settings, self._credentials = settings, credentials

    def of_response(self, response: HttpResponse, fields: Collection[str]) -> Fault:
        """Read a response that has no reply in it. `fields` are those that the request had."""
        status, body = response.status, response.text
        said = self._quoted(response.headers.get("location", body) if 300 <= status < 400 else body)
        reason = f"{self._settings.base_url} answered HTTP {status}: {said}"
        refused = Unscored(BOUNDARY, reason)
        if status in (200, 400, 422) and (field := _refused_field(body, fields)):
            return Fault(refused, Remedy.CHANGE_FIELD, said, field)
        if fix := self._fix_for(status, body):
            return Fault(ForeclickError(f"{reason}. {fix}"))
        if status == 413 or (status != 429 and _TOO_LONG.search(body)):
            fix = "Lower max_tokens, or give the server a longer context"
            return Fault(PromptTooLong(BOUNDARY, f"{reason}. {fix}"), Remedy.LESS_ROOM)
        if status < 400 or status in (408, 409, 429) or status >= 500:
            return Fault(refused, Remedy.RETRY, retry_after=_retry_after(response))
        return Fault(refused, Remedy.LESS_ROOM if _LIMIT_TOO_HIGH.search(body) else Remedy.NONE, said)

    def of_exception(self, cause: Exception) -> Fault:
        url = self._settings.base_url
        if isinstance(cause, TimeoutError):
            reason = f"{url} gave no reply in time. Raise timeout_seconds or lower concurrency"
            return Fault(Unscored(BOUNDARY, reason), Remedy.RETRY)
        if isinstance(cause, httpx.ReadError | httpx.WriteError | httpx.RemoteProtocolError):
            reason = f"{url} dropped the connection. Check the server's log"
            return Fault(Unscored(BOUNDARY, reason), Remedy.RETRY)
        said = self._quoted(str(cause) or type(cause).__name__)
        error = ForeclickError(f"cannot reach {url}: {said}. Start the server, or correct --base-url")
        return Fault(error, Remedy.RETRY)

    def of_choice(self, choice: CompletionChoice) -> Fault | None:
        """None for an answer that the model finished. Reasoning is no answer: it holds rejected ideas."""
        answer, remedy = without_reasoning(choice.content), Remedy.ASK_ONCE_MORE
        if choice.is_cut_off or (answer is None and choice.is_finished):
            reason, remedy = CUT_OFF, Remedy.MORE_ROOM
        elif choice.refusal:
            reason = f"the model refused: {self._quoted(choice.refusal)}"
        elif choice.calls_a_tool:
            reason = "the model called a tool, and gave no answer. Turn off the server's tool parser"
        elif choice.ending == "content_filter":
            reason = "the server's content filter withheld the reply"
        elif not choice.is_finished:
            ending, remedy = self._quoted(choice.ending), Remedy.RETRY
            reason = f"{self._settings.base_url} ended the reply early ({ending}). Check the server's log"
        elif answer:
            return None
        elif choice.reasoning.strip():
            reason = "the reply is all in its reasoning field. Check the server's reasoning parser"
        else:
            reason = EMPTY
        return Fault(Unscored(BOUNDARY, reason), remedy)

    def _fix_for(self, status: int, body: str) -> str | None:
        variable = self._credentials.variable
        if 300 <= status < 400:
            return "Neither a prompt nor a key follows this redirect. If you trust it, correct --base-url"
        if status in (401, 403) and not variable:
            return (
                "It was sent no key, since OPENAI_API_KEY goes only to OpenAI. "
                f'In {SETTINGS_FILE}, write api_key_env = "VARIABLE" beside this base_url'
            )
        if status in (401, 403):
            return f"Put a key that it accepts in the environment variable {variable}"
        if status == 402 or "insufficient_quota" in body:
            return f"Add credit to the account{f' whose key is in {variable}' if variable else ''}"
        if status in (404, 405) or (status < 500 and _UNKNOWN_MODEL.search(body)):
            return f"Check that it serves a model named {self._settings.model}, and that the URL ends in /v1"
        if status in (400, 422) and _UNKNOWN_FIELD.search(body):
            return "Change that field in the role's settings or their extra_body"
        return None

    def _quoted(self, text: str) -> str:
        return clip(legible(self._credentials.hide_key(text)), 300) or "no reason given"


class Retries:
    """The attempts that one prompt has left. `room` is the limit on new tokens for the next."""

    def __init__(self, settings: ModelSettings, room: int, prompt_tokens: int) -> None:
        self.room = room
        self._untried = set() if settings.has_token_limit else set(ROOMS) - {room}
        self._prompt_tokens = prompt_tokens
        self._allowed, self._used = settings.retries, 0
        self._cut_off: Fault | None = None

    async def prepare_next(self, fault: Fault) -> None:
        """Apply the fault's remedy, or raise its error if none is left."""
        match fault.remedy:
            case Remedy.CHANGE_FIELD:
                return
            case Remedy.MORE_ROOM:
                self._cut_off = fault
                if self._move_to(min((each for each in ROOMS if each > self.room), default=None)):
                    return
            case Remedy.LESS_ROOM if self._cut_off:
                raise self._cut_off.error
            # Of a prompt and its room, the larger gives way first.
            case Remedy.LESS_ROOM if not isinstance(fault.error, PromptTooLong) or (
                self.room > self._prompt_tokens
            ):
                if self._move_to(max((each for each in ROOMS if each < self.room), default=None)):
                    return
            case Remedy.RETRY if self._used < self._allowed:
                await asyncio.sleep(self._pause(fault))
                self._used += 1
                return
            case Remedy.ASK_ONCE_MORE if self._used < min(self._allowed, 1):
                self._used += 1
                return
        raise fault.error

    def keep_within(self, room: int) -> None:
        """Come down to what other prompts have shown the model to take, unless this one needs more."""
        if room < self.room and not self._cut_off:
            self._move_to(room)

    def _move_to(self, room: int | None) -> bool:
        if room not in self._untried:
            return False
        self._untried.remove(room)
        self.room = room
        return True

    def _pause(self, fault: Fault) -> float:
        if fault.retry_after is not None and fault.retry_after >= 0:
            return min(fault.retry_after, _LONGEST_RETRY_AFTER_SECONDS)
        pause = min(FIRST_PAUSE_SECONDS * 2.0 ** min(self._used, 10), _LONGEST_PAUSE_SECONDS)
        return pause * random.uniform(0.75, 1)  # So that requests which failed together do not return so.


class Refusals:
    """The refusals that an endpoint has given since it last took a request."""

    def __init__(self) -> None:
        self._gists = Counter[str]()
        self._prompts = set[str]()
        self.requests_taken = 0

    def __bool__(self) -> bool:
        return bool(self._gists)

    def clear(self) -> None:
        self._gists.clear()
        self._prompts.clear()
        self.requests_taken += 1

    def add(self, words: str, prompt: str) -> None:
        """Count a refusal. Once the endpoint is known to work, one bad prompt counts once."""
        if not (self.requests_taken and prompt in self._prompts):
            self._prompts.add(prompt)
            self._gists[re.sub(r"[\w-]*\d[\w-]*", "", words)[:_GIST_CHARS]] += 1  # Without ids and counts.

    def check(self, reason: str) -> None:
        """Stop the command if request after request was refused."""
        if max(self._gists.values(), default=0) >= _LIKE_REFUSALS or self._gists.total() >= _ANY_REFUSALS:
            raise ForeclickError(
                f"{reason}. It has refused {self._gists.total()} requests in a row. "
                "Correct what it names, then run the same command again"
            )


def _refused_field(body: str, fields: Collection[str]) -> str:
    is_about_room = _TOO_LONG.search(body) or _LIMIT_TOO_HIGH.search(body)
    for field in (each for each in _OPTIONAL_FIELDS if each in fields):
        named = re.search(rf"{_NOT_TAKEN}.{{0,40}}\b{field}\b|\b{field}\b.{{0,40}}{_NOT_TAKEN}", body, re.I)
        named = named or (re.search(rf'"param":\s*"{field}"', body) and re.search(_NOT_TAKEN, body, re.I))
        if named and not (field == "max_tokens" and is_about_room):  # Then only its value is refused.
            return field
    return ""


def _retry_after(response: HttpResponse) -> float | None:
    """In seconds. The header may also be a date."""
    header = response.headers.get("retry-after", "")
    try:
        return float(header)
    except ValueError:
        return mktime_tz(date) - time() if (date := parsedate_tz(header)) else None
