"""What a failed request means. A fault that every request would meet stops the run; any other is unscored."""

import re

from foreclick.core.errors import ForeclickError, Unscored
from foreclick.core.text import clip, legible
from foreclick.models.fitting import PromptTooLong
from foreclick.models.settings import ModelSettings

DEFAULT_KEY_VARIABLE = "OPENAI_API_KEY"

# Servers agree on no code for these faults, so their words are matched.
_TOO_LONG = re.compile(
    r"context.(?:length|size|window)|max.model.len|maximum (?:model length|number of tokens)|too many tokens"
    r"|(?:prompt|input) (?:is too long|has \d+ tokens)",
    re.I,
)
_UNKNOWN_MODEL = re.compile(
    r"model\b.{0,120}(?:not.found|not exist)|(?:invalid|unknown|not a valid).model|pinned to", re.I
)
_UNKNOWN_FIELD = re.compile(
    r"(?:unsupported|unrecognized|unexpected|unknown|extra) (?:param|value|field|input|request arg)", re.I
)


class Faults:
    """Every message names the URL, and none holds the key, even when the server repeats it."""

    def __init__(self, settings: ModelSettings, key: str) -> None:
        self._settings = settings
        self._key = key

    def refusal(self, status: int, body: str) -> ForeclickError:
        said = self._quoted(body)
        reason = f"{self._settings.base_url} answered HTTP {status}: {said}"
        if fix := self._fix_for(status, body):
            return ForeclickError(f"{reason}. {fix}")
        if status == 413 or (status != 429 and _TOO_LONG.search(body)):
            return PromptTooLong("model", f"{reason}. Lower max_tokens, or give the server a longer context")
        return Unscored("model", reason)

    def no_answer(self, cause: BaseException) -> ForeclickError:
        url, kind = self._settings.base_url, type(cause).__name__
        # By name, because the HTTP library behind `openai` differs between its versions.
        if kind in ("ReadTimeout", "WriteTimeout", "PoolTimeout"):
            return Unscored(
                "model", f"{url} gave no reply in time. Raise timeout_seconds or lower concurrency"
            )
        if kind in ("ReadError", "WriteError", "RemoteProtocolError"):
            return Unscored("model", f"{url} dropped the connection. Check the server's log")
        said = self._quoted(str(cause) or kind)
        return ForeclickError(f"cannot reach {url}: {said}. Start the server, or correct --base-url")

    def _fix_for(self, status: int, body: str) -> str | None:
        variable = self._settings.api_key_env or DEFAULT_KEY_VARIABLE
        if status in (401, 403):
            return f"Put a key that it accepts in the environment variable {variable}"
        if status == 402 or "insufficient_quota" in body:
            return f"Add credit to the account whose key is in {variable}"
        if status in (404, 405) or (status < 500 and _UNKNOWN_MODEL.search(body)):
            return f"Check that it serves a model named {self._settings.model}, and that the URL ends in /v1"
        if status in (400, 422) and _UNKNOWN_FIELD.search(body):
            return "Change that field in the role's settings or their extra_body"
        return None

    def _quoted(self, text: str) -> str:
        return (
            clip(legible(text.replace(self._key, "[key]") if self._key else text), 300) or "no reason given"
        )
