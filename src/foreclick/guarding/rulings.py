"""The log of what was decided on each write."""

import json
import logging
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal, NamedTuple

from foreclick.core.errors import ForeclickError
from foreclick.core.files import make_private_file
from foreclick.guarding.write import Write

log = logging.getLogger(__name__)

DecidedBy = Literal["function", "person", "rule", "kind", "action", "time-out", "stop", "error", "page"]

VERSION = 1
_KEPT = 10_000
REASONS: dict[DecidedBy, str] = {
    "function": "by the approving function",
    "person": "by the person",
    "rule": "by a rule",
    "kind": "as it is no change",
    "action": "with the rest of its action",
    "time-out": "as no answer came in time",
    "stop": "as the guard was stopping",
    "error": "as deciding on it failed",
    "page": "as the page had given it up",
}


class Answer(NamedTuple):
    is_approved: bool
    by: DecidedBy


@dataclass(frozen=True)
class Ruling:
    """What the guard decided on one write.

    Attributes:
        write, approved: The write without its picture, and whether it was let through.
        by: Who or what decided, such as "person", "rule" or "time-out".
        time: When it was decided.
    """

    write: Write
    approved: bool
    by: DecidedBy
    time: datetime

    def __str__(self) -> str:
        return f"{'Sent' if self.approved else 'Refused'} {self.write}, {REASONS[self.by]}."


class RulingLog:
    """Keeps the latest rulings, and adds each to a file as a line of JSON."""

    def __init__(self, file: Path | None) -> None:
        self.latest: deque[Ruling] = deque(maxlen=_KEPT)
        self.listeners: list[Callable[[], None]] = []
        self._file = file
        if file:
            self._append(file, "")

    def add(self, write: Write, answer: Answer) -> None:
        ruling = Ruling(replace(write, picture=None), *answer, datetime.now(UTC))
        if self._file:
            self._append(self._file, json.dumps(_as_json(ruling)) + "\n")
        self.latest.append(ruling)
        log.log(logging.DEBUG if answer.by == "kind" else logging.INFO, "%s", ruling)
        for listener in self.listeners:
            listener()

    def _append(self, file: Path, text: str) -> None:
        try:
            if not file.exists():
                file.parent.mkdir(parents=True, exist_ok=True)
                make_private_file(file)
            with file.open("a", encoding="utf-8") as stream:
                stream.write(text)
        except OSError as error:
            raise ForeclickError(
                f"The log {file} cannot be written: {error.strerror}. Check its path and the free space."
            ) from None


def _as_json(ruling: Ruling) -> dict[str, object]:
    write, preview = ruling.write, ruling.write.preview
    decided = {
        "time": ruling.time.isoformat(timespec="milliseconds"),
        "approved": ruling.approved,
        "by": ruling.by,
    }
    named = {
        name: getattr(write, name)
        for name in ("kind", "method", "url", "control", "near", "page", "action", "fields")
    }
    expected = {
        name: getattr(preview, name)
        for name in ("prediction", "confidence", "irreversible", "reason", "evidence")
    }
    return {"version": VERSION, **decided, **named, **expected}
