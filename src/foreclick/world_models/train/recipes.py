"""How to train a language model to be a world model, as plain data. It needs no torch."""

from collections.abc import Iterable
from pathlib import Path
from typing import Literal

from pydantic import Field

from foreclick.training.recipes import ON_GPUS, ON_TWO_CORES, BaseRecipe, Stage, choose_recipe
from foreclick.world_models.llm import WorldInference


class GrpoStage(Stage):
    generations: int = Field(ge=2)
    temperature: float = Field(gt=0)
    beta: float = Field(ge=0)
    loss_type: Literal["grpo", "dapo", "dr_grpo"]
    vllm_url: str = ""


class WorldRecipe(BaseRecipe):
    """The settings for training a world model. docs/training.md explains each."""

    FREE = (*BaseRecipe.FREE, "grpo.vllm_url", "grpo.micro_batch")

    judge: Literal["lexical", "llm"]
    format_weight: float = Field(ge=0)
    truth_weight: float = Field(ge=0)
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


# "Ours" marks what the paper does not give.
PAPER = WorldRecipe(
    model="Qwen/Qwen3-8B",
    judge="llm",
    format_weight=0.4,
    truth_weight=0.0,
    max_new_tokens=2048,
    lora_rank=0,  # Ours, as are all from here to `warm_start`.
    max_prompt_tokens=16_384,
    max_tree_chars=24_000,
    max_history=20,
    described_chars=160,
    balance_kinds=False,
    **ON_GPUS,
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
    truth_weight=0.25,
    max_new_tokens=128,
    lora_rank=16,
    max_prompt_tokens=400,
    max_tree_chars=280,
    max_history=1,
    described_chars=60,
    balance_kinds=True,
    **ON_TWO_CORES,
    warm_start=Stage(steps=350, batch_size=4, micro_batch=1, learning_rate=1e-3),
    grpo=GrpoStage(
        steps=90,
        batch_size=4,
        generations=8,
        temperature=0.8,
        beta=0.0,
        loss_type="dapo",
        learning_rate=1e-4,
        micro_batch=2,
    ),
    full_tree=Stage(steps=350, batch_size=4, micro_batch=1, learning_rate=1e-3),
)


WORLD_RECIPES = {"paper": PAPER, "two-cores": TWO_CORES}


def load_recipe(name_or_file: str | Path, overrides: Iterable[str] = ()) -> WorldRecipe:
    return choose_recipe(WORLD_RECIPES, name_or_file, overrides)
