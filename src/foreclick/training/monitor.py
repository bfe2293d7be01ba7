"""Watching a stage: its progress, its curve, which checkpoints are whole, and signs that it cannot learn."""

import logging
import math
import sys
import time
from collections import deque
from statistics import fmean
from typing import Any

from accelerate import PartialState
from tqdm import tqdm
from transformers import TrainerCallback, TrainerState

from foreclick.training.folder import RunFolder

# TRL's names, and ours.
_CURVE = {
    **{name: name for name in ("loss", "learning_rate", "reward", "match", "format", "unscored", "kl")},
    **{name: name for name in ("false_plain", "true_and_new")},
    "frac_reward_zero_std": "equal_groups",
    "completions/clipped_ratio": "cut_off",
    "completions/mean_length": "tokens",
}
_WINDOW = 10
_STEPS_TO_TIME = 3
_SECONDS_BETWEEN_ESTIMATES = 3600
_ALL_EQUAL = (
    "In every group of the last %d steps all completions got the same reward, so GRPO has nothing to learn "
    "from. Add a warm start (warm_start.steps), or raise grpo.temperature or grpo.generations."
)
_MOSTLY_CUT_OFF = (
    "Most completions of the last %d steps were cut off before they ended. "
    "Add a warm start (warm_start.steps), or raise max_new_tokens."
)

_log = logging.getLogger(__name__)


class Monitor(TrainerCallback):
    """A trainer's callback that draws the progress bar, writes the curve and marks checkpoints as whole."""

    def __init__(self, folder: RunFolder, stage: str) -> None:
        self._folder, self._stage = folder, stage
        self._recent: deque[dict[str, float]] = deque(maxlen=_WINDOW)
        self._warned: set[str] = set()
        self._seconds: list[float] = []
        self._estimated_at = -math.inf

    def on_train_begin(self, args: Any, state: TrainerState, control: Any, **_: Any) -> None:
        self._clock = time.monotonic()
        self._bar = tqdm(
            desc=self._stage,
            initial=state.global_step,
            total=state.max_steps,
            unit="step",
            mininterval=0.2 if sys.stderr.isatty() else 10.0,
            disable=not state.is_world_process_zero,
        )

    def on_log(self, args: Any, state: TrainerState, control: Any, **event: Any) -> None:
        logs = event["logs"]
        if "loss" not in logs or not state.is_world_process_zero:
            return
        point = {ours: logs[name] for name, ours in _CURVE.items() if _is_number(logs.get(name))}
        started, self._clock = self._clock, time.monotonic()
        seconds = round(self._clock - started, 2)
        when = {"stage": self._stage, "step": state.global_step, "seconds": seconds}
        self._folder.extend_curve(when | point)
        self._recent.append(point)
        shown = "reward" if "reward" in point else "loss"
        self._bar.set_postfix({shown: f"{self._mean(shown):.3f}"}, refresh=False)
        self._bar.update()
        self._seconds.append(self._clock - started)
        self._tell_time_left(state.max_steps - state.global_step)
        if len(self._recent) == _WINDOW or state.global_step == state.max_steps:
            self._warn_once(_ALL_EQUAL, self._mean("equal_groups") == 1)
            self._warn_once(_MOSTLY_CUT_OFF, self._mean("cut_off") > 0.5)

    def on_save(self, args: Any, state: TrainerState, control: Any, **_: Any) -> None:
        PartialState().wait_for_everyone()  # Each process writes its own part of a checkpoint.
        if state.is_world_process_zero:
            self._folder.mark_whole(self._stage, state.global_step)

    def on_train_end(self, args: Any, state: TrainerState, control: Any, **_: Any) -> None:
        self._bar.close()

    def _tell_time_left(self, steps: int) -> None:
        """After the first steps, and then hourly. The very first is left out: it also warms up."""
        is_due = self._clock - self._estimated_at >= _SECONDS_BETWEEN_ESTIMATES
        if steps and is_due and len(self._seconds) >= _STEPS_TO_TIME:
            self._estimated_at, each = self._clock, fmean(self._seconds[1:])
            left = _duration(steps * each)
            _log.info("%s: about %s left (%s steps of %.1f seconds).", self._stage, left, f"{steps:,}", each)

    def _mean(self, name: str) -> float:
        return fmean([point[name] for point in self._recent if name in point] or [0.0])

    def _warn_once(self, warning: str, applies: bool) -> None:
        if applies and warning not in self._warned:
            self._warned.add(warning)
            _log.warning(warning, len(self._recent))


def _duration(seconds: float) -> str:
    for unit, length in (("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * length:
            return f"{seconds / length:,.0f} {unit}"
    return f"{seconds:.0f} seconds"


def _is_number(value: object) -> bool:
    return isinstance(value, int | float) and math.isfinite(value)
