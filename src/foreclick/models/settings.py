"""Which language model plays a role, as plain data. No setting holds a key, so settings are safe to print."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Literal, Self
from urllib.parse import urlsplit

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    JsonValue,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)

from foreclick.core.errors import ForeclickError
from foreclick.core.saved import read_toml, written_path

Role = Literal["grader", "judge", "policy", "ranker", "world", "writer"]

SETTINGS_FILE = Path("foreclick.toml")
_OWN_FIELDS = frozenset({"model", "messages", "max_tokens", "temperature", "n", "stream"})


def user_cache() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "foreclick" / "replies"


class ModelSettings(BaseModel):
    """With `base_url`, a model on an OpenAI-compatible endpoint; without, one that transformers runs here."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, hide_input_in_errors=True)

    model: str = Field(min_length=1)
    base_url: str | None = None
    max_tokens: int = Field(default=512, gt=0)
    temperature: float = Field(default=0.0, ge=0)
    extra_body: Mapping[str, JsonValue] = {}
    prompt: Path | None = None

    # The rest is for endpoints.
    api_key_env: str | None = None
    concurrency: int = Field(default=8, gt=0)
    retries: int = Field(default=3, ge=0)
    timeout_seconds: float = Field(default=300.0, gt=0)
    cache: Path | Literal[False] = Field(default_factory=user_cache)
    input_price: float = Field(default=0.0, ge=0)  # Dollars for a million tokens.
    output_price: float = Field(default=0.0, ge=0)
    cap_dollars: float | None = Field(default=None, ge=0)
    cap_tokens: int | None = Field(default=None, ge=0)

    @property
    def chat_template_kwargs(self) -> Mapping[str, JsonValue] | None:
        kwargs = self.extra_body.get("chat_template_kwargs")
        return kwargs if isinstance(kwargs, dict) else None

    @field_validator("base_url")
    @classmethod
    def _plain_url(cls, url: str | None) -> str | None:
        if url is None:
            return None
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
            raise ValueError("write a URL such as http://localhost:8000/v1")
        if "@" in parts.netloc or parts.query:
            raise ValueError("leave out the password or query, and put the key in the environment")
        return url.rstrip("/").removesuffix("/chat/completions")

    @field_validator("api_key_env")
    @classmethod
    def _variable_name(cls, name: str | None) -> str | None:
        if name is not None and not (name.isidentifier() and name.isupper()):
            raise ValueError("write the name of an environment variable in capitals, never the key itself")
        return name

    @field_validator("extra_body")
    @classmethod
    def _only_extras(cls, body: Mapping[str, JsonValue]) -> Mapping[str, JsonValue]:
        if taken := sorted(_OWN_FIELDS & body.keys()):
            raise ValueError(f"remove {', '.join(taken)}, which Foreclick controls")
        if not isinstance(body.get("chat_template_kwargs", {}), dict):
            raise ValueError("write chat_template_kwargs as a table, such as { enable_thinking = false }")
        return body

    @field_validator("prompt", "cache")
    @classmethod
    def _beside_the_file(cls, path: object, info: ValidationInfo) -> object:
        return written_path(path, info.context or Path()) if isinstance(path, Path) else path

    @model_validator(mode="after")
    def _caps_can_hold(self) -> Self:
        if self.cap_dollars is not None and not (self.input_price or self.output_price):
            raise ValueError("cap_dollars needs input_price and output_price, in dollars a million tokens")
        if self.cap_tokens is not None and self.base_url is None:
            raise ValueError("cap_tokens is for an endpoint, so give base_url or remove it")
        return self


def settings_for(role: Role, *, model: str | None = None, base_url: str | None = None) -> ModelSettings:
    """The flags over the role's table in the settings file."""
    path, table = SETTINGS_FILE, _role_table(role)
    flags = {name: flag for name, flag in (("model", model), ("base_url", base_url)) if flag is not None}
    if "model" not in {**table, **flags}:
        raise ForeclickError(
            f'no {role} model is named. Give --model NAME, or write model = "NAME" '
            f"under [models.{role}] in {path}"
        )
    try:
        return ModelSettings.model_validate({**table, **flags}, context=path.parent)
    except ValidationError as error:
        raise ForeclickError(_first_problem(error, f"{path}, [models.{role}]", flags)) from None


def is_in_the_file(role: Role) -> bool:
    return bool(_role_table(role))


def _role_table(role: Role) -> Mapping[str, object]:
    models = read_toml(SETTINGS_FILE).get("models", {}) if SETTINGS_FILE.exists() else {}
    if isinstance(models, dict) and all(isinstance(table, dict) for table in models.values()):
        return dict(models.get(role, {}))
    raise ForeclickError(
        f"{SETTINGS_FILE}, [models]: put each role's settings under a heading such as [models.{role}]"
    )


def _first_problem(error: ValidationError, table: str, flags: Mapping[str, str]) -> str:
    problem = error.errors()[0]
    name = str(problem["loc"][0]) if problem["loc"] else ""
    place = f"--{name.replace('_', '-')}" if name in flags else f"{table} {name}".strip()
    if name == "api_key":
        return f"{place}: put the key in an environment variable, and that variable's name in api_key_env"
    if name == "cache":
        return f"{place}: write a folder's path, or false for no cache"
    if problem["type"] == "extra_forbidden":
        return f"{place}: no such setting. Choose from {', '.join(ModelSettings.model_fields)}"
    return f"{place}: {problem['msg'].removeprefix('Value error, ')}"
