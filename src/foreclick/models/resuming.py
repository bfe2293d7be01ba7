"""Which run a cached reply belongs to. By default an endpoint's replies serve only to resume that run."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path

from foreclick.core.files import atomic_path
from foreclick.core.text import digest
from foreclick.models.settings import ModelSettings, user_cache
from foreclick.safety.permissions import make_private_file, make_private_folder

_COMMAND = "command"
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
    run = _COMMAND, Path.cwd(), *command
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


def is_same_as_before(settings: ModelSettings, answered_as: str) -> bool:
    """Whether a run that is kept in a store has always had its replies from a model of this name."""
    if not settings.cache or present_run()[:1] in ((), (_COMMAND,)):
        return True
    file = _folder_of(present_run()) / digest(settings.base_url, settings.model)
    with suppress(OSError):  # The reply cache warns of such a folder.
        if not file.exists():
            write_private_text(file, digest(answered_as))
        return file.read_bytes() == digest(answered_as).encode()
    return True


def write_private_text(file: Path, text: str) -> None:
    """Write a file whole or not at all, for its owner alone."""
    make_private_folder(file.parent)
    with atomic_path(file) as scratch:
        make_private_file(scratch)
        scratch.write_text(text, encoding="utf-8")


def _folder_of(run: tuple[object, ...]) -> Path:
    return user_cache() / "runs" / digest(*run)
