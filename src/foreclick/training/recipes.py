"""How to train a language model, as plain data: built in, or from a TOML file. No torch here."""

from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any, Literal, Self, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from foreclick.core.errors import ForeclickError
from foreclick.core.excerpts import MIN_CHARS
from foreclick.core.files import read_saved, read_toml, written_path
from foreclick.core.selection import several
from foreclick.world_models.llm.tuned import WorldInference

# They change where and how fast a run goes, and not what it learns, so it may resume with others.
_FREE_SETTINGS = ("save_every", "activation_checkpointing", "attention", "prompt_file", "grpo.vllm_url")


class _Settings(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)


class Stage(_Settings):
    steps: int = Field(ge=0)
    batch_size: int = Field(ge=1)  # Prompts in one step, over all devices.
    micro_batch: int = Field(ge=1)  # Sequences in one pass through the model, on one device.
    learning_rate: float = Field(gt=0)


class GrpoStage(Stage):
    generations: int = Field(ge=2)
    temperature: float = Field(gt=0)
    beta: float = Field(ge=0)
    loss_type: Literal["grpo", "dapo", "dr_grpo"]
    vllm_url: str = ""
    share_prefixes: bool = False

    @model_validator(mode="after")
    def _one_generator(self) -> Self:
        if self.share_prefixes and self.vllm_url:
            raise ValueError("share_prefixes generates in this process, so it cannot go with vllm_url")
        return self


class BaseRecipe(_Settings):
    """What every recipe for a language model has, whatever its role."""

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
        """Each is `key=value`, such as `format_weight=0.2` or `grpo.steps=100`."""
        return self._with(dict(map(_assignment, several(assignments))), "--set")

    def prompt_text(self) -> str:
        if not (file := self.prompt_file):
            return ""
        if not (text := read_saved(Path(file), f"prompt_file {file}")).strip():
            raise ForeclickError(f"prompt_file {file} is empty. Write a Jinja template in it.")
        return text

    def flat(self) -> dict[str, Any]:
        """Every setting under the name that `with_overrides` knows it by."""
        return _flattened(self.model_dump())

    def binding(self) -> dict[str, Any]:
        """The settings that must stay the same for a run to resume."""
        return {key: value for key, value in self.flat().items() if key not in _FREE_SETTINGS}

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


class WorldRecipe(BaseRecipe):
    """For a world model. docs/training.md explains each setting."""

    judge: Literal["lexical", "llm"]
    format_weight: float = Field(ge=0)
    described_chars: int = Field(ge=0)
    balance_kinds: bool
    recalled: int = Field(default=0, ge=0)
    thinking: bool = False
    warm_start: Stage
    grpo: GrpoStage
    full_tree: Stage

    @property
    def inference(self) -> WorldInference:
        return WorldInference.model_validate(self.model_dump())


AnyRecipe = TypeVar("AnyRecipe", bound=BaseRecipe)


# "Ours" marks what the paper does not give.
PAPER = WorldRecipe(
    model="Qwen/Qwen3-8B",
    judge="llm",
    format_weight=0.4,
    max_new_tokens=2048,
    lora_rank=0,  # Ours, as are the eight that follow.
    max_prompt_tokens=16_384,
    max_tree_chars=24_000,
    max_history=20,
    described_chars=160,
    balance_kinds=False,
    attention="sdpa",
    activation_checkpointing=True,
    save_every=50,
    warm_start=Stage(steps=0, batch_size=32, micro_batch=1, learning_rate=1e-5),  # The paper has none.
    grpo=GrpoStage(
        steps=4830,
        batch_size=32,
        generations=8,
        temperature=1.0,
        beta=0.04,
        loss_type="grpo",
        learning_rate=1e-6,  # Ours, as are the two that follow.
        micro_batch=1,
        vllm_url="http://127.0.0.1:8000",
    ),
    full_tree=Stage(steps=4830, batch_size=32, micro_batch=1, learning_rate=1e-5),  # Ours.
)

TWO_CORES = WorldRecipe(
    model="HuggingFaceTB/SmolLM2-135M-Instruct",
    judge="lexical",
    format_weight=0.4,
    max_new_tokens=128,
    lora_rank=16,
    max_prompt_tokens=400,
    max_tree_chars=280,
    max_history=1,
    described_chars=60,
    balance_kinds=True,
    attention="eager",
    activation_checkpointing=False,
    save_every=10,
    warm_start=Stage(steps=350, batch_size=4, micro_batch=1, learning_rate=1e-3),
    grpo=GrpoStage(
        steps=90,
        batch_size=4,
        generations=8,
        temperature=0.8,
        beta=0.0,
        loss_type="dapo",
        learning_rate=1e-4,
        micro_batch=32,
        share_prefixes=True,
    ),
    full_tree=Stage(steps=350, batch_size=4, micro_batch=1, learning_rate=1e-3),
)

WORLD_RECIPES = {"paper": PAPER, "two-cores": TWO_CORES}


def load_recipe(name_or_file: str | Path, overrides: Iterable[str] = ()) -> WorldRecipe:
    return choose_recipe(WORLD_RECIPES, name_or_file, overrides)


def choose_recipe(
    built_in: Mapping[str, AnyRecipe], name_or_file: str | Path, overrides: Iterable[str]
) -> AnyRecipe:
    """A built-in recipe, or a TOML file of changes to one. The file's `base` names which."""
    recipe = built_in.get(str(name_or_file)) or _from_file(built_in, Path(name_or_file))
    return recipe.with_overrides(overrides)


def _from_file(built_in: Mapping[str, AnyRecipe], file: Path) -> AnyRecipe:
    names = " or ".join(built_in)
    if not file.is_file():
        raise ForeclickError(f"No recipe is named {str(file)!r}. Give {names}, or the path of a TOML file.")
    changes = _flattened(read_toml(file))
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


def _flattened(settings: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in settings.items():
        flat |= _flattened(value, f"{prefix}{key}.") if isinstance(value, dict) else {prefix + key: value}
    return flat


def _suggestion(key: str, known: Mapping[str, object]) -> str:
    close = [name for name in known if name.endswith(f".{key}")] or get_close_matches(key, known)
    return f"Did you mean {' or '.join(close)}?" if close else f"It has: {', '.join(known)}."
