"""Replies on disk, one file each. A file appears whole or not at all, so many runs can share them.

A reply may repeat a password from its prompt before anything shows that it is one, and a masked reply could
not be acted on. So each is encrypted with its request's key, which is never written down. By default an
endpoint's replies serve only to resume the run that asked for them.
"""

import base64
import hashlib
import json
import os
import shutil
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import asdict
from pathlib import Path

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from pydantic import TypeAdapter

from foreclick.core.files import atomic_path, make_private_file, make_private_folder
from foreclick.core.text import digest
from foreclick.core.types import Reply
from foreclick.llm.settings import ModelSettings, user_cache

_VERSION = "v2"
_NONCE_BYTES = 12
_REPLY = TypeAdapter(Reply)
_COMMAND = "command"
_RUN: ContextVar[tuple[object, ...]] = ContextVar("run", default=())


class ReplyCache:
    """Keeps replies by a digest of their request, in files that only the owner can read.

    A cache fault never fails a run: a damaged file is a miss, and a failed write is a warning.
    """

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def get(self, key: str) -> Reply | None:
        try:
            sealed = base64.b64decode(json.loads(self._path(key).read_bytes()))
            plain = _cipher(key).decrypt(sealed[:_NONCE_BYTES], sealed[_NONCE_BYTES:], None)
            return _REPLY.validate_json(plain)
        except (OSError, ValueError, TypeError, RecursionError, InvalidTag):
            return None

    def put(self, key: str, reply: Reply) -> None:
        nonce, path = os.urandom(_NONCE_BYTES), self._path(key)
        sealed = nonce + _cipher(key).encrypt(nonce, json.dumps(asdict(reply)).encode(), None)
        try:
            make_private_folder(self._folder)
            make_private_folder(self._folder / _VERSION)
            write_private_text(path, json.dumps(base64.b64encode(sealed).decode()))
        except OSError as error:
            problem = f"cannot cache replies in {self._folder}: {error.strerror}"
            warnings.warn(f"{problem}. Set cache to another folder", stacklevel=1)

    def _path(self, key: str) -> Path:
        name = digest("name", key)
        return self._folder / _VERSION / name[:2] / f"{name}.json"


@contextmanager
def cached_for(*run: object) -> Iterator[None]:
    """Cache replies for the run that these values identify. With none, nothing is cached by default."""
    token = _RUN.set(run)
    try:
        yield
    finally:
        _RUN.reset(token)


def current_run() -> tuple[object, ...]:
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
    return _folder_of(current_run()) if current_run() else None


def is_same_as_before(settings: ModelSettings, answered_as: str) -> bool:
    """Whether a run that is kept in a store has always had its replies from a model of this name."""
    if not settings.cache or current_run()[:1] in ((), (_COMMAND,)):
        return True
    file = _folder_of(current_run()) / digest(settings.base_url, settings.model)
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


def _cipher(key: str) -> AESGCM:
    return AESGCM(hashlib.sha256(f"cipher {key}".encode()).digest())
