"""How to train a language model to be a ranker, as plain data. It needs no torch."""

from pydantic import Field

from foreclick.rankers.llm import RankerInference
from foreclick.training.recipes import ON_GPUS, ON_TWO_CORES, BaseRecipe, Stage


class RankerRecipe(BaseRecipe):
    """The settings for training a ranker. docs/ranking.md explains each."""

    max_new_tokens: int = Field(ge=16)  # Room for the answer's tags.
    max_prediction_chars: int = Field(ge=1)
    max_thought_chars: int = Field(ge=0)
    listwise: bool = False
    sft: Stage

    @property
    def inference(self) -> RankerInference:
        return RankerInference.model_validate(self.model_dump())


PAPER = RankerRecipe(
    model="Qwen/Qwen2.5-7B-Instruct",
    lora_rank=0,  # Ours, as are all that follow: the paper gives only the model and the objective.
    max_new_tokens=16,
    max_prompt_tokens=16_384,
    max_tree_chars=24_000,
    max_prediction_chars=4_000,
    max_thought_chars=1_000,
    max_history=20,
    **ON_GPUS,
    sft=Stage(steps=600, batch_size=128, micro_batch=1, learning_rate=1e-5),
)

TWO_CORES = RankerRecipe(
    model="HuggingFaceTB/SmolLM2-135M-Instruct",
    lora_rank=16,
    max_new_tokens=16,
    max_prompt_tokens=400,
    max_tree_chars=80,
    max_prediction_chars=120,
    max_thought_chars=0,
    max_history=1,
    **ON_TWO_CORES,
    sft=Stage(steps=200, batch_size=4, micro_batch=1, learning_rate=5e-4),
)

RANKER_RECIPES = {"paper": PAPER, "two-cores": TWO_CORES}
