"""The rule for which host gets which key."""

import os
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from foreclick.core.errors import ForeclickError
from foreclick.core.urls import origin_of

_OPENAI_HOST = "api.openai.com"
_OPENAI_KEY = "OPENAI_API_KEY"
_OPENAI_ACCOUNT = {"OpenAI-Organization": "OPENAI_ORG_ID", "OpenAI-Project": "OPENAI_PROJECT_ID"}


@dataclass(frozen=True)
class Credentials:
    """What one endpoint is sent. `variable` is where its key comes from, and is None if it gets none."""

    variable: str | None
    key: str = field(repr=False)
    headers: dict[str, str] = field(repr=False)

    def hide_key(self, text: str) -> str:
        """Remove the key from what a server said, as it is or as JSON may spell it."""
        if not self.key:
            return text
        return text.replace(self.key, "[key]").replace(self.key.replace("/", "\\/"), "[key]")


def credentials_for(url: str, named_variable: str | None) -> Credentials:
    """Read the key that was named for `url`. OpenAI's own variables go only to OpenAI, over HTTPS."""
    variable = named_variable or (_OPENAI_KEY if _is_openai(url) else None)
    key = _header_value(variable) if variable else ""
    if named_variable and not key:
        raise ForeclickError(f"api_key_env names {variable}, which is empty. Set it to {url}'s key")
    headers = {"Authorization": key and f"Bearer {key}"}
    if _is_openai(url):
        headers |= {name: _header_value(source) for name, source in _OPENAI_ACCOUNT.items()}
    return Credentials(variable, key, {name: value for name, value in headers.items() if value})


def may_key_follow(named_for: str, to: str) -> bool:
    """Whether a key that is meant for one URL may go to another, by a flag or a redirect."""
    return origin_of(named_for) == origin_of(to) != ""


def _is_openai(url: str) -> bool:
    parts = urlsplit(origin_of(url))
    return parts.scheme == "https" and f".{parts.netloc}".endswith(f".{_OPENAI_HOST}")


def _header_value(variable: str) -> str:
    value = os.environ.get(variable, "").strip()
    if not (value.isascii() and value.isprintable()):
        raise ForeclickError(f"{variable} has a line break or a letter that is not ASCII. Set it again")
    return value
