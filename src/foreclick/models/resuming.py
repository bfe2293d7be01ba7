"""Which run a cached reply belongs to. By default an endpoint's replies serve only to resume that run."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from foreclick.core.text import digest
from foreclick.models.settings import ModelSettings, user_cache

_RUN: ContextVar[tuple[object, ...]] = ContextVar("run", default=())


@contextmanager
def cached_for(*run: object) -> Iterator[None]:
    """Cache replies for the run that these values identify. With none, nothing is cached by default."""
    token = _RUN.set(run)
    try:
        yield
    finally:
        _RUN.reset(token)


def present_run() -> tuple[object, ...]:
    """The values to give `cached_for` in another process."""
    return _RUN.get()


@contextmanager
def cached_until_done(*command: object) -> Iterator[None]:
    """Cache replies until this command finishes, so that only a stopped one reuses them."""
    run = Path.cwd(), *command
    with cached_for(*run):
        yield
    shutil.rmtree(_folder_of(run), ignore_errors=True)


def cache_folder(settings: ModelSettings) -> Path | None:
    """The folder that the settings name, or else the present run's."""
    if not settings.cache or settings.temperature:  # Whoever samples wants a new reply each time.
        return None
    if "cache" in settings.model_fields_set:
        return settings.cache
    return _folder_of(present_run()) if present_run() else None


def _folder_of(run: tuple[object, ...]) -> Path:
    return user_cache() / "runs" / digest(*run)
