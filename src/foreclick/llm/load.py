"""From settings to a model. Each back end is slow to import, so it is imported only when needed."""

from collections.abc import Mapping
from pathlib import Path

from foreclick.core.errors import require_extra
from foreclick.core.protocols import Model
from foreclick.llm.settings import ModelSettings, Role, user_cache


def open_model(settings: ModelSettings, role: Role | None = None) -> Model:
    """Open the model that the settings name. It needs no closing, and may serve several event loops."""
    if settings.base_url is not None:
        from foreclick.llm.endpoint import EndpointModel

        return EndpointModel(settings, role)
    with require_extra("train", f"With no --base-url, {settings.model} runs in this process, which"):
        from foreclick.llm.vision import choose_local_class
    return choose_local_class(settings.model)(
        settings.model,
        max_tokens=settings.max_tokens if settings.has_token_limit else None,
        temperature=settings.temperature,
        chat_template_kwargs=settings.chat_template_kwargs,
        cache=settings.cache or None,
    )


def open_tuned_model(
    folder: Path, max_tokens: int, chat_template_kwargs: Mapping[str, bool], retry_tokens: int = 0
) -> Model:
    """Open the model in a folder from `foreclick train`. It runs in this process, and decodes greedily."""
    with require_extra("train", f"{folder} is a language model, which"):
        from foreclick.llm.local import LocalModel
    return LocalModel(
        folder,
        max_tokens=max_tokens,
        retry_tokens=retry_tokens,
        chat_template_kwargs=chat_template_kwargs,
        cache=user_cache(),
    )
