"""A world model by its folder, or by its name on the command line."""

from collections.abc import Callable
from pathlib import Path

from foreclick.core.errors import ForeclickError
from foreclick.core.protocols import Model, WorldModel
from foreclick.llm.roles import Roles
from foreclick.world_models.baselines import Rules
from foreclick.world_models.card import WorldCard
from foreclick.world_models.general import General
from foreclick.world_models.llm import PromptedWorldModel, WorldPrompt, load_tuned_world_model
from foreclick.world_models.llm.adapters import WebDreamer, WebWorld
from foreclick.world_models.memory import Memory

# The built-in models by name. Those of the second table are given a language model and its prompt file.
_STANDALONE: dict[str, Callable[[], WorldModel]] = {"general": General, "memory": Memory, "rules": Rules}
_ON_A_LANGUAGE_MODEL: dict[str, Callable[[Model, Path | None], WorldModel]] = {
    "prompted": lambda model, prompt: PromptedWorldModel(model, WorldPrompt(file=prompt)),
    "webworld": lambda model, _: WebWorld(model),
    "webdreamer": lambda model, _: WebDreamer(model),
}
_NAMES = (*_STANDALONE, *_ON_A_LANGUAGE_MODEL)


def load_world_model(
    name: str | Path, *, model: str | None = None, base_url: str | None = None
) -> WorldModel:
    """Load a world model by its folder or name. Its `predict(context, action)` says what an action will do.

    Args:
        name: A folder from `train_world`, or "general", "memory" (one that starts empty), "rules",
            "prompted", "webworld" or "webdreamer".
        model: The language model behind the last three. The default is `[models.world]` in foreclick.toml.
        base_url: That model's OpenAI-compatible endpoint. Without one it runs in this process.

    Raises:
        ForeclickError: If the folder holds no finished world model, or `model` is missing or has no use.
    """
    roles = Roles(model, base_url)
    world_model = open_world_model(name, roles)
    roles.check_flags_are_used(f"Name one of {', '.join(_ON_A_LANGUAGE_MODEL)} in place of the folder")
    return world_model


def open_world_model(name: str | Path, roles: Roles) -> WorldModel:
    """Open a world model by its folder or name. One that needs a language model gets it from `roles`."""
    if card := read_world_card(name):
        folder = Path(name)
        return Memory.load(folder) if card.method == "memory" else load_tuned_world_model(folder, card)
    if str(name) in _STANDALONE:
        return _STANDALONE[str(name)]()
    return _ON_A_LANGUAGE_MODEL[str(name)](*roles.open("world"))


def read_world_card(name: str | Path) -> WorldCard | None:
    """Read a trained model's card. Return None for the name of a built-in one."""
    if str(name) in _NAMES and not Path(name, WorldCard.FILE_NAME).exists():
        return None
    if not Path(name).exists():
        raise ForeclickError(
            f"{name} does not exist. Give a trained model's folder, or one of {', '.join(_NAMES)}."
        )
    return WorldCard.read(Path(name))
