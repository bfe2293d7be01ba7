"""Which language model plays a role, as plain data. No setting holds a key, so settings are safe to print."""

import os
from collections.abc import Mapping, Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import Literal, Self, get_args
from urllib.parse import urlsplit

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    JsonValue,
    ValidationError,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    field_validator,
    model_validator,
)

from foreclick.core.errors import ForeclickError
from foreclick.core.files import read_toml, written_path
from foreclick.core.text import clip, legible
from foreclick.safety.keys import may_key_follow

Role = Literal["grader", "judge", "policy", "ranker", "world", "writer"]

SETTINGS_FILE = Path("foreclick.toml")
DEFAULT_MAX_TOKENS = 4096
_OTHER_HEADINGS = ("webarena",)  # Each has a reader of its own.
_HEADINGS = (*(f"models.{role}" for role in get_args(Role)), *_OTHER_HEADINGS)
_OWN_FIELDS = frozenset({"model", "messages", "max_tokens", "temperature", "n", "stream"})


def user_cache() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "foreclick" / "replies"


class ModelSettings(BaseModel):
    """With `base_url`, a model on an OpenAI-compatible endpoint; without, one that transformers runs here."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False, hide_input_in_errors=True)

    model: str = Field(min_length=1)
    base_url: str | None = None
    max_tokens: int = Field(default=DEFAULT_MAX_TOKENS, gt=0)
    temperature: float = Field(default=0.0, ge=0)  # False leaves it out of requests.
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

    @property
    def has_token_limit(self) -> bool:
        """Whether the user wrote a limit on new tokens. Only the default one is ever raised or lowered."""
        return "max_tokens" in self.model_fields_set or "max_completion_tokens" in self.extra_body

    def shaping(self) -> str:
        """The settings that shape a reply, as text."""
        return self.model_dump_json(include={"model", "base_url", "max_tokens", "temperature", "extra_body"})

    @field_validator("temperature", mode="wrap")
    @classmethod
    def _keeps_false(cls, value: object, validate: ValidatorFunctionWrapHandler) -> object:
        return value if value is False else validate(value)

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
        if misplaced := sorted(each for each in body if each.startswith("cap_") and each in cls.model_fields):
            raise ValueError(f"move {', '.join(misplaced)} up, directly under the role's heading")
        if not isinstance(body.get("chat_template_kwargs", {}), dict):
            raise ValueError("write chat_template_kwargs as a table, such as { enable_thinking = false }")
        return body

    @field_validator("prompt", "cache")
    @classmethod
    def _beside_the_file(cls, path: object, info: ValidationInfo) -> object:
        return written_path(path, info.context or Path()) if isinstance(path, Path) else path

    @model_validator(mode="after")
    def _caps_can_hold(self) -> Self:
        if self.cap_dollars is not None and not {"input_price", "output_price"} <= self.model_fields_set:
            raise ValueError(
                "cap_dollars needs input_price and output_price, in dollars a million tokens. "
                "Write 0 for what is free"
            )
        if (self.cap_tokens, self.cap_dollars) != (None, None) and self.base_url is None:
            raise ValueError("a cap is for an endpoint, so give base_url or remove it")
        return self


def settings_for(role: Role, *, model: str | None = None, base_url: str | None = None) -> ModelSettings:
    """Read the role's table in the settings file, and put the flags over it."""
    table = _role_tables().get(role, {})
    flags = {name: flag for name, flag in (("model", model), ("base_url", base_url)) if flag is not None}
    if "model" not in {**table, **flags}:
        raise ForeclickError(
            f'no {role} model is named. Give --model NAME, or write model = "NAME" '
            f"under [models.{role}] in {SETTINGS_FILE}"
        )
    if base_url and "base_url" in table and not may_key_follow(str(table["base_url"]), to=base_url):
        table.pop("api_key_env", None)
    return _validate(role, table, flags)


def is_role_configured(role: Role) -> bool:
    return bool(_role_tables().get(role))


def is_model_configured(role: Role) -> bool:
    """Whether the role's table names a model, and not only limits for one."""
    return "model" in _role_tables().get(role, {})


def _role_tables() -> dict[str, dict[str, object]]:
    """All of the file is checked, so that a cap which cannot hold is found before anything is spent."""
    file = read_toml(SETTINGS_FILE) if SETTINGS_FILE.exists() else {}
    tables = file.pop("models", {})
    if not isinstance(tables, dict) or not all(isinstance(table, dict) for table in tables.values()):
        raise ForeclickError(
            f"{SETTINGS_FILE}, [models]: put each role's settings under a heading such as [models.policy]"
        )
    for name, value in file.items():
        _check_heading(name, value, is_known=name in _OTHER_HEADINGS)
    for role, table in tables.items():
        _check_heading(f"models.{role}", table, is_known=role in get_args(Role))
        # Flags may give a model and a URL.
        _validate(role, {"model": "any", "base_url": "http://localhost", **table}, {})
    return tables


def _check_heading(name: str, table: object, is_known: bool) -> None:
    if not isinstance(table, dict):
        known = _nearest(name, list(ModelSettings.model_fields))
        raise ForeclickError(
            f"{SETTINGS_FILE}: {clip(legible(name), 60)} is under no heading. "
            f"Write {known} under a role's, such as [models.policy] or [models.world]"
        )
    if not is_known:
        inner = next((f".{key}" for key, value in table.items() if isinstance(value, dict)), "")
        written = clip(legible(name if "." in name else name + inner), 60)
        raise ForeclickError(
            f"{SETTINGS_FILE}, [{written}]: no such heading. Write [{_nearest(written, _HEADINGS)}], "
            f"or another of {', '.join(_HEADINGS)}"
        )
    if name in _OTHER_HEADINGS and (misplaced := sorted(table.keys() & ModelSettings.model_fields)):
        raise ForeclickError(
            f"{SETTINGS_FILE}, [{name}] {misplaced[0]}: move it under a role, such as [models.policy]"
        )


def _nearest(name: str, known: Sequence[str]) -> str:
    """By the last part of a dotted name."""
    endings = {each.rpartition(".")[2]: each for each in known}
    return endings[get_close_matches(name.rpartition(".")[2].lower(), endings, n=1, cutoff=0)[0]]


def _validate(role: str, table: Mapping[str, object], flags: Mapping[str, str]) -> ModelSettings:
    try:
        return ModelSettings.model_validate({**table, **flags}, context=SETTINGS_FILE.parent)
    except ValidationError as error:
        raise ForeclickError(_first_problem(error, f"{SETTINGS_FILE}, [models.{role}]", flags)) from None


def _first_problem(error: ValidationError, table: str, flags: Mapping[str, str]) -> str:
    problem = error.errors()[0]
    name = str(problem["loc"][0]) if problem["loc"] else ""
    place = f"--{name.replace('_', '-')}" if name in flags else f"{table} {name}".strip()
    if name == "api_key":
        return f"{place}: put the key in an environment variable, and that variable's name in api_key_env"
    if name == "cache":
        return f"{place}: write a folder's path, or false for no cache"
    if problem["type"] == "extra_forbidden":
        known = list(ModelSettings.model_fields)
        nearest = _nearest(name, known)
        return f"{place}: no such setting. Choose from {', '.join(known)}. The nearest is {nearest}"
    return f"{place}: {problem['msg'].removeprefix('Value error, ')}"
