"""How to train a language model, as plain data: built in, or from a TOML file. It needs no torch."""

from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any, ClassVar, Self, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from foreclick.core.errors import ForeclickError
from foreclick.core.excerpts import MIN_CHARS
from foreclick.core.files import read_saved, read_toml, written_path
from foreclick.core.selection import several


class _Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Stage(_Settings):
    steps: int = Field(ge=0)
    batch_size: int = Field(ge=1)  # Prompts in one step, over all devices.
    micro_batch: int = Field(ge=1)  # Sequences in one pass through the model, on one device.
    learning_rate: float = Field(gt=0)


class BaseRecipe(_Settings):
    """The settings that every recipe for a language model has, whatever its role."""

    # They change where and how fast a run goes, and not what it learns, so it may resume with others.
    FREE: ClassVar[tuple[str, ...]] = ("save_every", "activation_checkpointing", "attention", "prompt_file")

    model: str = Field(min_length=1)
    lora_rank: int = Field(ge=0)
    max_new_tokens: int = Field(ge=1)
    max_prompt_tokens: int = Field(ge=1)
    max_tree_chars: int = Field(ge=MIN_CHARS)
    max_history: int = Field(ge=0)
    attention: str
    activation_checkpointing: bool
    save_every: int = Field(ge=1)
    prompt_file: str = ""
    seed: int = Field(default=0, ge=0, lt=2**32)

    def with_overrides(self, assignments: Iterable[str]) -> Self:
        """Return a copy with each `key=value` applied, such as `format_weight=0.2` or `grpo.steps=100`."""
        return self._with(dict(map(_assignment, several(assignments))), "--set")

    def prompt_text(self) -> str:
        if not (file := self.prompt_file):
            return ""
        if not (text := read_saved(Path(file), f"prompt_file {file}")).strip():
            raise ForeclickError(f"prompt_file {file} is empty. Write a Jinja template in it.")
        return text

    def flat(self) -> dict[str, Any]:
        """Every setting under the name that `with_overrides` knows it by."""
        return _flatten(self.model_dump())

    def binding(self) -> dict[str, Any]:
        """The settings that must stay the same for a run to resume."""
        return {key: value for key, value in self.flat().items() if key not in self.FREE}

    def _with(self, changes: Mapping[str, object], source: str) -> Self:
        known, settings = self.flat(), self.model_dump()
        for key, value in changes.items():
            if key not in known:
                raise ForeclickError(f"{source}: a recipe has no setting {key!r}. {_suggestion(key, known)}")
            stage, _, name = key.rpartition(".")
            (settings[stage] if stage else settings)[name] = value
        try:
            return self.model_validate(settings)
        except ValidationError as error:
            problem = error.errors()[0]
            key = ".".join(map(str, problem["loc"]))
            given = f"{key}={changes[key]}" if key in changes else key
            raise ForeclickError(f"{source}: {given} is not valid. {problem['msg']}.") from None


# The settings that the built-in recipes of every role share, by the machine that they are for.
ON_GPUS: dict[str, Any] = {"attention": "sdpa", "activation_checkpointing": True, "save_every": 50}
ON_TWO_CORES: dict[str, Any] = {"attention": "eager", "activation_checkpointing": False, "save_every": 10}

AnyRecipe = TypeVar("AnyRecipe", bound=BaseRecipe)


def choose_recipe(
    built_in: Mapping[str, AnyRecipe], name_or_file: str | Path, overrides: Iterable[str]
) -> AnyRecipe:
    """Return a built-in recipe, or the one that a TOML file names as its `base` with the file's changes."""
    recipe = built_in.get(str(name_or_file)) or _from_file(built_in, Path(name_or_file))
    return recipe.with_overrides(overrides)


def _from_file(built_in: Mapping[str, AnyRecipe], file: Path) -> AnyRecipe:
    names = " or ".join(built_in)
    if not file.is_file():
        raise ForeclickError(f"No recipe is named {str(file)!r}. Give {names}, or the path of a TOML file.")
    changes = _flatten(read_toml(file))
    base = built_in.get(str(changes.pop("base", "two-cores")))
    if base is None:
        raise ForeclickError(f"{file}: `base` must be {names}.")
    if isinstance(prompt := changes.get("prompt_file"), str) and prompt:
        changes["prompt_file"] = str(written_path(prompt, file.parent))
    return base._with(changes, str(file))


def _assignment(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not equals:
        raise ForeclickError(f"--set {text} has no value. Write key=value, such as lora_rank=8.")
    return key.strip(), value.strip()


def _flatten(settings: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in settings.items():
        flat |= _flatten(value, f"{prefix}{key}.") if isinstance(value, dict) else {prefix + key: value}
    return flat


def _suggestion(key: str, known: Mapping[str, object]) -> str:
    close = [name for name in known if name.endswith(f".{key}")] or get_close_matches(key, known)
    return f"Did you mean {' or '.join(close)}?" if close else f"It has: {', '.join(known)}."
