"""Replies on disk, one file each. A file appears whole or not at all, so many runs can share them."""

import json
import warnings
from dataclasses import asdict
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from foreclick.core.files import write_text
from foreclick.core.types import Reply

_VERSION = "v1"
_REPLY = TypeAdapter(Reply)


class ReplyCache:
    """A cache fault never fails a run: a damaged file is a miss, and a failed write is a warning."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def get(self, key: str) -> Reply | None:
        try:
            return _REPLY.validate_json(self._path(key).read_bytes())
        except (OSError, ValidationError):
            return None

    def put(self, key: str, reply: Reply) -> None:
        try:
            write_text(self._path(key), json.dumps(asdict(reply)))
        except OSError as error:
            warnings.warn(
                f"cannot cache replies in {self._folder}: {error.strerror}. Set cache to another folder",
                stacklevel=1,
            )

    def _path(self, key: str) -> Path:
        return self._folder / _VERSION / key[:2] / f"{key}.json"
