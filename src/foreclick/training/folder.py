"""A run's output folder: what was begun in it, its checkpoints and its curve. A kill is always safe."""

import json
import os
import shutil
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from foreclick.core.cards import Card
from foreclick.core.errors import ForeclickError
from foreclick.core.files import write_text
from foreclick.reports.stored import keep_curve

_RUN_FILE = "training.json"
_CURVE_FILE = "curve.jsonl"

_CHECKPOINTS = "checkpoints"
_WHOLE = "complete"


@dataclass(frozen=True)
class RunFolder:
    """The folder that a run trains into. It is finished once it has a `card`, which is written last."""

    path: Path
    card: type[Card]
    store: Path | None = None  # It gets a copy of the curve, for the viewer.
    # By stage, the prefixes of the settings that may change until that stage has a checkpoint.
    late_settings: Mapping[str, tuple[str, ...]] = field(default_factory=dict)

    def is_finished(self, subfolder: str = "") -> bool:
        return (self.path / subfolder / self.card.FILE_NAME).is_file()

    def check(self, run: Mapping[str, object]) -> None:
        """Refuse a folder that holds anything but this same run. A setting not yet used may change."""
        if not (self.path / _RUN_FILE).is_file():
            if self.path.is_file() or any(self.path.glob("[!.]*")):
                raise ForeclickError(f"{self.path} already holds something else. Train into a new folder.")
            return
        used = {key: run[key] for key in run if self._has_been_used(key)}
        refuse_other_settings(self.path, self._begun(), used)

    def predates(self, setting: str) -> bool:
        """Whether a release without this setting has trained the part of the run that it is for."""
        is_begun = (self.path / _RUN_FILE).is_file()
        return is_begun and setting not in self._begun() and self._has_been_used(setting)

    def begin(self, run: Mapping[str, object]) -> None:
        write_text(self.path / _RUN_FILE, json.dumps(run, indent=1))
        if not self._has_progress():
            write_text(self.path / _CURVE_FILE, "")

    def checkpoints(self, stage: str) -> Path:
        return self.path / _CHECKPOINTS / stage

    def mark_whole(self, stage: str, step: int) -> None:
        (self.checkpoints(stage) / f"checkpoint-{step}" / _WHOLE).touch()

    def last_checkpoint(self, stage: str) -> Path | None:
        whole = (mark.parent for mark in self.checkpoints(stage).glob(f"checkpoint-*/{_WHOLE}"))
        return max(whole, key=_step_of, default=None)

    def rewind(self, stage: str) -> None:
        """Forget what a stage did after its last whole checkpoint: that work is about to be done again."""
        for checkpoint in self.checkpoints(stage).glob("checkpoint-*"):
            if not (checkpoint / _WHOLE).exists():
                shutil.rmtree(checkpoint)
        step = _step_of(last) if (last := self.last_checkpoint(stage)) else 0
        kept = (point for point in self.curve() if point["stage"] != stage or point["step"] <= step)
        write_text(self.path / _CURVE_FILE, "".join(f"{json.dumps(point)}\n" for point in kept))

    def drop_checkpoints(self) -> None:
        """They hold the trainer's pickles, which a finished model must not."""
        shutil.rmtree(self.path / _CHECKPOINTS, ignore_errors=True)

    def curve(self) -> list[dict[str, Any]]:
        file = self.path / _CURVE_FILE
        lines = file.read_text(encoding="utf-8", errors="replace").splitlines() if file.is_file() else []
        return [point for point in map(_record, lines) if {"stage", "step"} <= point.keys()]

    def extend_curve(self, point: Mapping[str, object]) -> None:
        with (self.path / _CURVE_FILE).open("a", encoding="utf-8") as file:
            file.write(f"{json.dumps(point)}\n")
        if self.store and os.access(self.store, os.W_OK):
            keep_curve(self.store, self.path, self.curve())

    def _begun(self) -> dict[str, Any]:
        return _record((self.path / _RUN_FILE).read_text(encoding="utf-8", errors="replace"))

    def _has_been_used(self, setting: str) -> bool:
        for stage, prefixes in self.late_settings.items():
            if setting.startswith(prefixes):
                return self.is_finished() or self.last_checkpoint(stage) is not None
        return self._has_progress()

    def _has_progress(self) -> bool:
        signs = (self.card.FILE_NAME, f"*/{self.card.FILE_NAME}", f"{_CHECKPOINTS}/*/*/{_WHOLE}")
        return any(any(self.path.glob(sign)) for sign in signs)


def refuse_other_settings(folder: Path, begun: Mapping[str, object], now: Mapping[str, object]) -> None:
    """Raise if a setting of `now` differs from `begun`. One that only `begun` has is ignored."""
    changed = [f"{key} was {begun.get(key)}, now {now[key]}" for key in now if begun.get(key) != now[key]]
    if changed:
        raise ForeclickError(
            f"{folder} was begun with other settings or data ({'; '.join(changed[:3])}). "
            "Repeat the first command to resume it, or choose a new folder."
        )


def _step_of(checkpoint: Path) -> int:
    return int(checkpoint.name.rpartition("-")[2])


def _record(text: str) -> dict[str, Any]:
    """Empty for a record that was cut short."""
    try:
        record = json.loads(text)
    except ValueError:
        return {}
    return record if isinstance(record, dict) else {}
