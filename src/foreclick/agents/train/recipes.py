"""How an agent explores and is trained, as plain data. It needs no torch."""

from typing import Literal, Self

from pydantic import Field, model_validator

from foreclick.agents.llm.conversation import ConversationView
from foreclick.training.recipes import ON_GPUS, ON_TWO_CORES, BaseRecipe, Stage

SMALL = "small"  # The `model` that is no language model.


class PolicyRecipe(BaseRecipe):
    """The settings for `improve`. docs/improve.md explains each."""

    screenshots: int = Field(ge=0)
    split_images: bool
    sft: Stage  # With no steps, one pass over the data.
    temperature: float = Field(gt=0)
    tries: int = Field(ge=1)
    search: bool
    tasks_per_site: int = Field(ge=0)
    written_tasks: int = Field(ge=0)
    walked_tasks: int = Field(ge=0)
    hard_below: float = Field(ge=0, le=1)
    max_steps: int = Field(ge=1)
    steps_per_cycle: int = Field(ge=1)
    feedback: Literal["checks", "judge"]

    @model_validator(mode="after")
    def _nothing_is_ignored(self) -> Self:
        if self.prompt_file or self.sft.micro_batch != 1:
            raise ValueError("a policy has no prompt_file, and its sft.micro_batch is 1")
        return self

    @property
    def view(self) -> ConversationView:
        return ConversationView(
            screenshots=self.screenshots, max_tree_chars=self.max_tree_chars, max_history=self.max_history
        )


OPENWEBVOYAGER = PolicyRecipe(
    model="HuggingFaceM4/idefics2-8b",
    screenshots=3,
    temperature=1.2,
    tries=5,
    written_tasks=10,
    feedback="judge",
    search=False,
    tasks_per_site=0,
    walked_tasks=0,
    hard_below=0.4,  # Ours, as are all that follow.
    max_steps=15,
    steps_per_cycle=72_000,
    split_images=True,
    lora_rank=0,
    max_new_tokens=512,
    max_prompt_tokens=7680,
    max_tree_chars=16_000,
    max_history=15,
    **ON_GPUS,
    sft=Stage(steps=0, batch_size=64, micro_batch=1, learning_rate=1e-5),
)


def _but(recipe: PolicyRecipe, **changes: object) -> PolicyRecipe:
    return recipe.model_validate(recipe.model_dump() | changes)


# The paper gives the model, the steps, the batch and the rate. It only imitates, which is `--cycles 0`.
WEBANYTHING = _but(
    OPENWEBVOYAGER,
    model="Qwen/Qwen3.5-9B",
    sft=Stage(steps=473, batch_size=256, micro_batch=1, learning_rate=5e-6),
    feedback="checks",
    tasks_per_site=30,
    written_tasks=0,
    max_prompt_tokens=16_384,
    max_tree_chars=24_000,
    max_history=30,
    max_steps=30,
)
TWO_CORES = _but(
    OPENWEBVOYAGER,
    model="HuggingFaceTB/SmolLM2-135M-Instruct",
    screenshots=0,
    feedback="checks",
    tasks_per_site=10,
    written_tasks=0,
    tries=2,
    max_steps=8,
    steps_per_cycle=400,
    split_images=False,
    lora_rank=16,
    max_new_tokens=48,
    max_prompt_tokens=1024,
    max_tree_chars=600,
    max_history=3,
    **ON_TWO_CORES,
    sft=Stage(steps=60, batch_size=2, micro_batch=1, learning_rate=1e-3),
)
TWO_CORES_VISION = _but(
    TWO_CORES, model="HuggingFaceTB/SmolVLM-256M-Instruct", screenshots=3, attention="sdpa"
)
SMALL_POLICY = _but(
    TWO_CORES,
    model=SMALL,
    tasks_per_site=150,
    walked_tasks=80,
    tries=50,
    search=True,
    max_steps=15,
    steps_per_cycle=5000,
)

POLICY_RECIPES = {
    SMALL: SMALL_POLICY,
    "two-cores": TWO_CORES,
    "two-cores-vision": TWO_CORES_VISION,
    "openwebvoyager": OPENWEBVOYAGER,
    "webanything": WEBANYTHING,
}
