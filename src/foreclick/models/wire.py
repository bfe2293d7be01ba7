"""The chat completions format, as far as servers agree on it."""

import base64
import json
from collections.abc import Sequence

from pydantic import BaseModel, Field, JsonValue

from foreclick.core.errors import Unscored
from foreclick.core.replies import without_reasoning
from foreclick.core.text import encodable
from foreclick.core.types import Message
from foreclick.models.settings import ModelSettings


def request_body(messages: Sequence[Message], settings: ModelSettings) -> dict[str, JsonValue]:
    body: dict[str, JsonValue] = {
        "model": settings.model,
        "messages": [{"role": message.role, "content": _content(message)} for message in messages],
        "temperature": settings.temperature,
        **settings.extra_body,
    }
    if "max_completion_tokens" not in body:  # Models that want this newer name refuse the older one.
        body["max_tokens"] = settings.max_tokens
    return body


def _content(message: Message) -> JsonValue:
    text = encodable(message.text)
    if not message.images:
        return text
    return [*map(_image_part, message.images), {"type": "text", "text": text}]


def _image_part(png: bytes) -> JsonValue:
    return {
        "type": "image_url",
        "image_url": {"url": f"data:image/png;base64,{base64.b64encode(png).decode()}"},
    }


class _Part(BaseModel):
    text: str = ""


class _Said(BaseModel):
    content: str | list[_Part] | None = None
    reasoning: str | None = None
    reasoning_content: str | None = None


class _Choice(BaseModel):
    message: _Said
    finish_reason: str | None = None


class _Counts(BaseModel):
    prompt_tokens: int | None = None
    completion_tokens: int | None = None


class Completion(BaseModel):
    """A server's reply. Counts are zero where the server gives none."""

    choices: list[_Choice] = Field(min_length=1)
    usage: _Counts | None = None

    @property
    def prompt_tokens(self) -> int:
        return (self.usage and self.usage.prompt_tokens) or 0

    @property
    def completion_tokens(self) -> int:
        return (self.usage and self.usage.completion_tokens) or 0

    @property
    def cut_off(self) -> bool:
        return self.choices[0].finish_reason == "length"

    @property
    def content(self) -> str:
        content = self.choices[0].message.content or ""
        return encodable(content if isinstance(content, str) else "".join(part.text for part in content))

    @property
    def reasoning(self) -> str:
        return self.choices[0].message.reasoning or self.choices[0].message.reasoning_content or ""

    def answer(self) -> str:
        """What was said after any reasoning. Reasoning never stands in for it: it holds rejected ideas."""
        answer = without_reasoning(self.content)
        only_reasoning = not answer and bool(self.reasoning.strip())
        if answer is None or (only_reasoning and self.cut_off):
            raise Unscored(
                "model",
                "the reply was cut off while reasoning. Raise max_tokens, "
                "or set extra_body.chat_template_kwargs.enable_thinking = false",
            )
        if only_reasoning:
            raise Unscored(
                "model", "the reply is all in its reasoning field. Check the server's reasoning parser"
            )
        if self.choices[0].finish_reason == "content_filter":
            raise Unscored("model", "the server's content filter withheld the reply")
        return answer


def read_completion(text: str) -> Completion | None:
    """None for anything else that can come with HTTP 200, such as an error or a proxy's page."""
    try:
        body = json.loads(text)
        completion = Completion.model_validate(body)
    except ValueError:
        return None
    return None if body.get("error") or completion.choices[0].finish_reason == "error" else completion
