"""Which run a cached reply belongs to. By default an endpoint's replies serve only to resume that run."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path

from foreclick.core.text import digest
from foreclick.models.settings import ModelSettings, user_cache

_RUN_FOLDER: ContextVar[Path] = ContextVar("run_folder")


@contextmanager
def cached_for(*run: object) -> Iterator[Path]:
    """Cache replies for the run that these values identify, and yield their folder."""
    token = _RUN_FOLDER.set(user_cache() / "runs" / digest(*run))
    try:
        yield _RUN_FOLDER.get()
    finally:
        _RUN_FOLDER.reset(token)


@contextmanager
def cached_until_done(*command: object) -> Iterator[None]:
    """Cache replies until this command finishes, so that only a stopped one reuses them."""
    with cached_for(Path.cwd(), *command) as folder:
        yield
    shutil.rmtree(folder, ignore_errors=True)


def cache_folder(settings: ModelSettings) -> Path | None:
    """The folder that the settings name, or else the present run's."""
    if not settings.cache or settings.temperature:  # Whoever samples wants a new reply each time.
        return None
    return settings.cache if "cache" in settings.model_fields_set else _RUN_FOLDER.get(None)
