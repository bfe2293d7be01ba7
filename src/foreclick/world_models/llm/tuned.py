"""A language model that `foreclick train world` tuned, shown the prompt that it was trained on."""

from functools import partial
from pathlib import Path

from pydantic import BaseModel

from foreclick.core.errors import require_extra
from foreclick.core.protocols import Model, WorldModel
from foreclick.llm.settings import user_cache
from foreclick.world_models.card import WorldCard
from foreclick.world_models.llm import FindSimilar, PromptedWorldModel, WorldPrompt

PROMPT_FILE = "prompt.jinja"
MEMORY_FOLDER = "memory"


class WorldInference(BaseModel):
    """The settings on a card that using the model needs. Training builds its prompts from the same."""

    max_new_tokens: int
    max_tree_chars: int
    max_history: int
    thinking: bool
    prompt_file: str
    recalled: int

    @property
    def chat_template_kwargs(self) -> dict[str, bool]:
        return {"enable_thinking": self.thinking}

    def prompt(self, file: Path) -> WorldPrompt:
        """`file` is where the user's template is now, if there is one."""
        return WorldPrompt(self.max_tree_chars, file if self.prompt_file else None, self.max_history)

    def recall(self, folder: Path) -> FindSimilar | None:
        if not self.recalled:
            return None
        from foreclick.world_models.memory import Memory  # Slow to import, and most models do without it.

        return partial(Memory.load(folder / MEMORY_FOLDER).similar, most=self.recalled)


def load_tuned_world_model(folder: Path, card: WorldCard) -> WorldModel:
    """It decodes greedily."""
    settings = card.checked(card.settings, WorldInference, folder)
    prompt = settings.prompt(folder / PROMPT_FILE)
    return PromptedWorldModel(_local_model(folder, settings), prompt, settings.recall(folder))


def _local_model(folder: Path, settings: WorldInference) -> Model:
    with require_extra("train", f"{folder} is a language model, which"):
        from foreclick.llm.local import LocalModel
    return LocalModel(
        folder,
        max_tokens=settings.max_new_tokens,
        retry_tokens=4 * settings.max_new_tokens,
        chat_template_kwargs=settings.chat_template_kwargs,
        cache=user_cache(),
    )
