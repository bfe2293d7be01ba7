"""What an endpoint says that it serves, which may change while its address and the model's name stay."""

import json
import threading
from contextlib import suppress
from typing import Literal

from pydantic import BaseModel, JsonValue, ValidationError

from foreclick.core.errors import ForeclickError
from foreclick.core.text import clip, digest, legible
from foreclick.core.waiting import run_sync
from foreclick.models.connection import EndpointConnection
from foreclick.models.resuming import is_same_as_before, write_private_text
from foreclick.models.settings import ModelSettings

_LISTING_SECONDS = 10.0
_STABLE_FIELDS = ("id", "root", "parent", "meta", "digest")  # For most servers `created` is the time now.


class _Listing(BaseModel):
    data: list[dict[str, JsonValue]]


class _Seen(BaseModel):
    """A digest of the model's entry in `/models`, and of the name in its replies."""

    version: Literal[1] = 1
    entry: str = ""
    name: str = ""


class ServedModel:
    """It remembers the last answer on disk, so that a server which is down is not taken for another."""

    def __init__(self, settings: ModelSettings) -> None:
        self._settings = settings
        self._file = settings.cache and settings.cache / "served" / digest(settings.base_url, settings.model)
        self._saved = self._seen = self._load()
        self._lock = threading.Lock()
        self.is_listed = False
        self.has_answered = False

    def entry(self) -> str:
        """A digest of the model's entry in the server's list, which is fetched once. Empty without one."""
        with self._lock:
            if not self.is_listed:
                if not self.has_answered:  # Another model object may have written it since.
                    self._saved = self._seen = self._load()
                entry = run_sync(self._fetch_entry())
                if entry not in (None, self._seen.entry):
                    self._seen = _Seen(entry=entry, name=self._seen.name if self.has_answered else "")
                self.is_listed = True
        return self._seen.entry

    def identity(self) -> str:
        return digest(self._settings.base_url, self.entry(), self._seen.name)

    def note_reply(self, name: str | None, shapes_episodes: bool) -> None:
        """Note who answered, and stop the command if the run's earlier answers came from another model."""
        earlier, now = self._seen.name, digest(name) if name else self._seen.name
        self._seen = _Seen(entry=self._seen.entry, name=now)
        if self._file and self._seen != self._saved:
            self._saved = self._seen
            with suppress(OSError):  # The reply cache warns of such a folder.
                write_private_text(self._file, self._seen.model_dump_json())
        has_changed = self.has_answered and earlier not in ("", now)
        if has_changed or (name and shapes_episodes and not is_same_as_before(self._settings, name)):
            raise ForeclickError(
                f"{self._settings.base_url} now answers as {clip(legible(name or ''), 100)}, so the results "
                f"would mix two models. Serve one model as {self._settings.model}, or begin a new run"
            )
        self.has_answered = True

    def _load(self) -> _Seen:
        try:
            return _Seen.model_validate_json(self._file.read_bytes()) if self._file else _Seen()
        except (OSError, ValidationError):
            return _Seen()

    async def _fetch_entry(self) -> str | None:
        """None if the server gives no list."""
        connection, model = EndpointConnection(self._settings), self._settings.model
        async with connection.slot():
            seconds = min(_LISTING_SECONDS, self._settings.timeout_seconds)
            response = await connection.exchange("/models", None, seconds)
        if isinstance(response, Exception) or response.status != 200:
            return None
        try:
            entries = _Listing.model_validate_json(response.text).data
        except ValidationError:
            return None
        named = [each for each in entries if each.get("id") in (model, f"{model}:latest", f"models/{model}")]
        if not named and len(entries) != 1:  # A server with one model may take any name for it.
            return ""
        entry = (named or entries)[0]
        is_ollama = entry.get("owned_by") == "library"  # Its `created` is when the weights were stored.
        return digest(json.dumps([entry.get(each) for each in _STABLE_FIELDS + ("created",) * is_ollama]))
