"""A run's output folder: what was begun in it, its checkpoints and its curve. A kill is always safe."""

import json
import os
import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from foreclick.core.errors import ForeclickError
from foreclick.core.files import write_text
from foreclick.reports.stored import keep_curve
from foreclick.world_models.card import WorldCard

RUN_FILE = "training.json"
CURVE_FILE = "curve.jsonl"
WARM_START, GRPO, FULL_TREE = "warm-start", "grpo", "full-tree"

_CHECKPOINTS = "checkpoints"
_WHOLE = "complete"
_ONLY_FOR_GRPO = ("grpo.", "judge", "format_weight")


@dataclass(frozen=True)
class RunFolder:
    path: Path
    card: str = WorldCard.FILE_NAME  # The file that is written last.
    store: Path | None = None  # It gets a copy of the curve, for the viewer.

    def check(self, run: Mapping[str, object]) -> None:
        """Refuse a folder that holds anything but this same run. A setting not yet used may change."""
        if not (self.path / RUN_FILE).is_file():
            if self.path.is_file() or any(self.path.glob("[!.]*")):
                raise ForeclickError(f"{self.path} already holds something else. Train into a new folder.")
            return
        begun = _record((self.path / RUN_FILE).read_text(encoding="utf-8", errors="replace"))
        refuse_other_settings(self.path, begun, {key: run[key] for key in run if self._has_been_used(key)})

    def begin(self, run: Mapping[str, object]) -> None:
        write_text(self.path / RUN_FILE, json.dumps(run, indent=1))
        if not self._has_progress():
            write_text(self.path / CURVE_FILE, "")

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
        write_text(self.path / CURVE_FILE, "".join(f"{json.dumps(point)}\n" for point in kept))

    def drop_checkpoints(self) -> None:
        """They hold the trainer's pickles, which a finished model must not."""
        shutil.rmtree(self.path / _CHECKPOINTS, ignore_errors=True)

    def curve(self) -> list[dict[str, Any]]:
        file = self.path / CURVE_FILE
        lines = file.read_text(encoding="utf-8", errors="replace").splitlines() if file.is_file() else []
        return [point for point in map(_record, lines) if {"stage", "step"} <= point.keys()]

    def extend_curve(self, point: Mapping[str, object]) -> None:
        with (self.path / CURVE_FILE).open("a", encoding="utf-8") as file:
            file.write(f"{json.dumps(point)}\n")
        if self.store and os.access(self.store, os.W_OK):
            keep_curve(self.store, self.path, self.curve())

    def _has_been_used(self, setting: str) -> bool:
        if setting.startswith(_ONLY_FOR_GRPO):
            return (self.path / self.card).is_file() or self.last_checkpoint(GRPO) is not None
        return self._has_progress()

    def _has_progress(self) -> bool:
        signs = (self.card, f"*/{self.card}", f"{_CHECKPOINTS}/*/*/{_WHOLE}")
        return any(any(self.path.glob(sign)) for sign in signs)


def refuse_other_settings(folder: Path, begun: Mapping[str, object], now: Mapping[str, object]) -> None:
    if changed := [
        f"{key} was {begun.get(key)}, now {now[key]}" for key in now if begun.get(key) != now[key]
    ]:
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
