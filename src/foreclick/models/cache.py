"""Replies on disk, one file each. A file appears whole or not at all, so many runs can share them.

A reply may repeat a password from its prompt before anything shows that it is one, and a masked reply could
not be acted on. So each is encrypted with its request's key, which is never written down.
"""

import base64
import hashlib
import json
import os
import warnings
from dataclasses import asdict
from pathlib import Path

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from pydantic import TypeAdapter

from foreclick.core.files import atomic_path
from foreclick.core.text import digest
from foreclick.core.types import Reply
from foreclick.safety.permissions import make_private_file, make_private_folder

_VERSION = "v2"
_NONCE_BYTES = 12
_REPLY = TypeAdapter(Reply)


class ReplyCache:
    """A cache fault never fails a run: a damaged file is a miss, and a failed write is a warning.

    A `key` is a digest of the whole request. Only the owner can read the files.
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
            for folder in (self._folder, self._folder / _VERSION, path.parent):
                make_private_folder(folder)
            with atomic_path(path) as scratch:
                make_private_file(scratch)
                scratch.write_text(json.dumps(base64.b64encode(sealed).decode()))
        except OSError as error:
            warnings.warn(
                f"cannot cache replies in {self._folder}: {error.strerror}. Set cache to another folder",
                stacklevel=1,
            )

    def _path(self, key: str) -> Path:
        name = digest("name", key)
        return self._folder / _VERSION / name[:2] / f"{name}.json"


def _cipher(key: str) -> AESGCM:
    return AESGCM(hashlib.sha256(f"cipher {key}".encode()).digest())
