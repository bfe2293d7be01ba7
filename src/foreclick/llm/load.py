"""From settings to a model. Each back end is slow to import, so it is imported only when needed."""

from foreclick.core.errors import require_extra
from foreclick.core.protocols import Model
from foreclick.llm.settings import ModelSettings, Role


def open_model(settings: ModelSettings, role: Role | None = None) -> Model:
    """The model needs no closing, and may be used in one `asyncio.run` after another."""
    if settings.base_url is None:
        return _local_model(settings)
    from foreclick.llm.endpoint import EndpointModel

    return EndpointModel(settings, role)


def _local_model(settings: ModelSettings) -> Model:
    with require_extra("train", f"With no --base-url, {settings.model} runs in this process, which"):
        from foreclick.llm.vision import choose_local_class
    return choose_local_class(settings.model)(
        settings.model,
        max_tokens=settings.max_tokens if settings.has_token_limit else None,
        temperature=settings.temperature,
        chat_template_kwargs=settings.chat_template_kwargs,
        cache=settings.cache or None,
    )
