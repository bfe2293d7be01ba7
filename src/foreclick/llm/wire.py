"""The chat completions format, as far as servers agree on it."""

import base64
import json
from collections.abc import Collection, Sequence

from pydantic import BaseModel, JsonValue

from foreclick.core.text import encodable
from foreclick.core.types import Message
from foreclick.llm.settings import ModelSettings

# Servers' own spellings of `finish_reason`, in lower case. Some give none.
_FINISHED = ("", "stop", "stop_sequence", "eos", "eos_token", "end_turn", "complete", "completed")
_CUT_OFF = ("length", "max_tokens", "max_output_tokens", "model_length")


def request_body(
    messages: Sequence[Message], settings: ModelSettings, max_tokens: int, refused: Collection[str] = ()
) -> dict[str, JsonValue]:
    """Write a request. A field that the model has `refused` is renamed or left out."""
    body: dict[str, JsonValue] = {
        "model": settings.model,
        "messages": [{"role": message.role, "content": _content(message)} for message in messages],
        **settings.extra_body,
    }
    if settings.temperature is not False and "temperature" not in refused:
        body["temperature"] = settings.temperature
    if "max_completion_tokens" not in body:  # Models that want this newer name refuse the older one.
        body["max_completion_tokens" if "max_tokens" in refused else "max_tokens"] = max_tokens
    return body


class _Part(BaseModel):
    text: str = ""
    refusal: str = ""


class _Said(BaseModel):
    content: str | list[_Part] | None = None
    reasoning: str | None = None
    reasoning_content: str | None = None
    refusal: str | None = None
    tool_calls: object = None
    function_call: object = None


class CompletionChoice(BaseModel):
    message: _Said = _Said()
    finish_reason: str | None = None

    @property
    def ending(self) -> str:
        return (self.finish_reason or "").lower()

    @property
    def is_finished(self) -> bool:
        return self.ending in _FINISHED

    @property
    def is_cut_off(self) -> bool:
        return self.ending in _CUT_OFF

    @property
    def calls_a_tool(self) -> bool:
        said = self.message
        return bool(said.tool_calls or said.function_call) or self.ending in ("tool_calls", "function_call")

    @property
    def content(self) -> str:
        content = self.message.content or ""
        return encodable(content if isinstance(content, str) else "".join(part.text for part in content))

    @property
    def reasoning(self) -> str:
        return self.message.reasoning or self.message.reasoning_content or ""

    @property
    def refusal(self) -> str:
        parts = self.message.content if isinstance(self.message.content, list) else []
        return self.message.refusal or "".join(part.refusal for part in parts)


class _OutputDetails(BaseModel):
    reasoning_tokens: int | None = None


class TokenCounts(BaseModel):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None
    total_tokens: int | None = None
    completion_tokens_details: _OutputDetails | None = None

    def output_tokens(self, prompt_tokens: int) -> int:
        """All that was written. Some servers count thinking in `completion_tokens`, and some apart."""
        written = self.completion_tokens or 0
        thought = (self.completion_tokens_details and self.completion_tokens_details.reasoning_tokens) or 0
        return max(written + thought * (thought > written), (self.total_tokens or 0) - prompt_tokens, 0)


class Completion(BaseModel):
    """The body of an HTTP 200. It may hold an error in place of a choice, and still be billed."""

    choices: list[CompletionChoice] | None = None
    usage: TokenCounts | None = None
    model: str | None = None
    error: object = None

    @property
    def choice(self) -> CompletionChoice | None:
        return self.choices[0] if self.choices and not self.error else None


def read_completion(text: str) -> Completion:
    """Read a reply. Anything else, such as a proxy's page, has no choice."""
    try:
        return Completion.model_validate(json.loads(text))  # pydantic's own parser refuses half an emoji.
    except (ValueError, RecursionError):
        return Completion()


def _content(message: Message) -> JsonValue:
    text = encodable(message.text)
    if not message.images:
        return text
    return [*map(_image_part, message.images), {"type": "text", "text": text}]


def _image_part(png: bytes) -> JsonValue:
    url = f"data:image/png;base64,{base64.b64encode(png).decode()}"
    return {"type": "image_url", "image_url": {"url": url}}
