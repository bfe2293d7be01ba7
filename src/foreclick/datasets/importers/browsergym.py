"""Runs of BrowserGym and AgentLab: a folder an episode, at any depth of a study."""

import logging
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Annotated, TypeVar

from pydantic import BaseModel, Field

from foreclick.core.errors import ForeclickError
from foreclick.core.text import clip, legible
from foreclick.core.types import Step, Trajectory
from foreclick.datasets.fields import UNKNOWN_SITE, OptionalText, Reward, first_host, site_name
from foreclick.datasets.importers.gym_steps import SavedStep, goal_text, saved_step, with_steps
from foreclick.datasets.importers.pickles import read_pickle
from foreclick.datasets.rows import MAX_ROW_BYTES, Damage, Row, json_document, validated

log = logging.getLogger(__name__)

MAX_EPISODE_CHARS = 64_000_000
_SUMMARY = "summary_info.json"
_GOAL = "goal_object.pkl.gz"
_STEP_FILE = re.compile(r"step_(0|[1-9][0-9]{0,8})\.pkl\.gz")
_BENCHMARK_IN_NAME = re.compile(r"_on_(miniwob|workarena|webarena)[._]")
_MINIWOB_URL = re.compile(r"/miniwob/[\w.-]+\.html$")

Value = TypeVar("Value")


class _Summary(BaseModel):
    n_steps: Annotated[int, Field(ge=-1, lt=10**9)]  # The last step's number.
    cum_reward: Reward
    err_msg: OptionalText = ""
    terminated: bool | None = None


def episode_folders(source: str | Path) -> list[Path]:
    root = Path(source).expanduser()
    if not root.is_dir():
        problem = "is a file" if root.exists() else "does not exist"
        raise ForeclickError(f"{source} {problem}. Give the unpacked folder of an episode or a study.")
    episodes: list[Path] = []
    replaced: list[Path] = []
    for place, folders, files in os.walk(root, onerror=lambda error: log.warning("Skipped: %s", error)):
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        if _SUMMARY in files or any(map(_STEP_FILE.fullmatch, files)):
            folder = Path(place)
            # A relaunch puts an underscore before the name of the attempt that it replaces.
            (replaced if folder != root and folder.name.startswith("_") else episodes).append(folder)
    if replaced:
        log.warning(
            "Skipped the episodes that a relaunch replaced: %s, such as %s. To keep one, import it by name.",
            f"{len(replaced):,}",
            replaced[0],
        )
    if not episodes:
        raise ForeclickError(f"{source} holds no episode: no folder with step_<n>.pkl.gz or {_SUMMARY}.")
    return episodes


def read_episodes(folders: Iterable[Path]) -> Iterator[Trajectory | Damage]:
    unscored = []
    for folder in folders:
        episode = _EpisodeFolder(folder)
        trajectory = episode.read()
        yield from episode.damaged
        if trajectory:
            unscored += [folder] if trajectory.reward is None else []
            yield trajectory
    if unscored:
        log.warning(
            "Episodes that failed or did not finish: %s, such as %s. Their steps are kept, with no reward.",
            f"{len(unscored):,}",
            unscored[0],
        )


class _EpisodeFolder:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.damaged: list[Damage] = []

    def read(self) -> Trajectory | None:
        summary = self._summary()
        saved = self._steps(summary)
        seen = [step for step in saved if step.observation]
        if not seen:
            if not self.damaged:
                cause = clip(legible(summary.err_msg), 200) if summary else ""
                problem = f"failed before it saw a page. {cause or 'See its experiment.log.'}"
                self.damaged.append(Damage(str(self.folder), "the episode", problem))
            return None
        name = self.folder.resolve().name.lstrip("_")
        steps = [Step(step.number, step.observation, None) for step in seen if step.observation]
        goal, reward = self._goal(seen[0]), _reward(summary, saved)
        return with_steps(Trajectory(f"browsergym/{name}", _site(name, steps), goal, (), reward), seen)

    def _summary(self) -> _Summary | None:
        if not (self.folder / _SUMMARY).exists():  # It is written last.
            return None
        return self._try_to_read(_SUMMARY, "the summary", _read_summary)

    def _steps(self, summary: _Summary | None) -> list[SavedStep]:
        names = (_STEP_FILE.fullmatch(file.name) for file in self.folder.glob("step_*"))
        saved: list[SavedStep] = []
        expected = characters = 0
        for number in sorted(int(name[1]) for name in names if name):
            self._note_missing(expected, number - 1)
            expected = number + 1
            step = self._try_to_read(_step_file(number), f"step {number}", partial(_read_step, number))
            characters += step.characters if step else 0
            if characters > MAX_EPISODE_CHARS:
                problem = f"takes the episode over the limit of {MAX_EPISODE_CHARS:,} characters."
                self._note(_step_file(number), f"step {number} and all after it", problem)
                return saved
            saved += [step] if step else []
        # An episode that failed before its first step counts that step, and never saves it.
        if summary and (summary.n_steps or not summary.err_msg):
            self._note_missing(expected, summary.n_steps)
        return saved

    def _goal(self, first: SavedStep) -> str:
        if first.goal is not None:
            return first.goal
        return self._try_to_read(_GOAL, "the goal", lambda file: goal_text(read_pickle(file))) or ""

    def _try_to_read(self, name: str, place: str, read: Callable[[Path], Value]) -> Value | None:
        file = self.folder / name
        try:
            if file.is_file():  # Opening a pipe would wait for ever.
                return read(file)
            self._note(name, place, "is missing, or is no ordinary file. Copy it again.")
        except OSError as error:
            self._note(name, place, f"cannot be read ({error.strerror or error}).")
        except ValueError as error:
            self._note(name, place, str(error))
        return None

    def _note_missing(self, first: int, last: int) -> None:
        if first == last:
            self._note(_step_file(first), f"step {first}", "is missing. Copy it again.")
        elif first < last:
            self._note(_step_file(first), f"steps {first} to {last}", "are missing. Copy them again.")

    def _note(self, name: str, place: str, problem: str) -> None:
        self.damaged.append(Damage(str(self.folder / name), place, problem))


def _step_file(number: int) -> str:
    return f"step_{number}.pkl.gz"


def _read_step(number: int, file: Path) -> SavedStep:
    return saved_step(number, read_pickle(file))


def _read_summary(file: Path) -> _Summary:
    with file.open("rb") as stream:
        row = json_document(stream.read(MAX_ROW_BYTES + 1), str(file))
    if isinstance(row, Row) and not isinstance(row.data, dict):
        raise ValueError("is not a JSON object. Copy it again.")
    [summary] = validated([row], lambda each: _Summary.model_validate(each.data))
    if isinstance(summary, Damage):
        raise ValueError(summary.problem)
    return summary


def _reward(summary: _Summary | None, saved: Sequence[SavedStep]) -> float | None:
    """A crash is not a zero."""
    if summary:
        return None if summary.err_msg and not summary.terminated else summary.cum_reward
    rewards = [step.reward for step in saved if step.reward is not None]
    is_whole = len(rewards) == saved[-1].number + 1 and saved[-1].ends_episode
    return sum(rewards) if is_whole else None


def _site(name: str, steps: Sequence[Step]) -> str:
    """A benchmark is one site wherever it was served, and WebArena's sites have Go-Browse's names."""
    found = _BENCHMARK_IN_NAME.search(name)
    benchmark, host = found[1] if found else "", first_host(steps)
    if benchmark == "webarena":
        return site_name(host) or benchmark
    if _MINIWOB_URL.search(steps[0].observation.url):
        return "miniwob"
    return benchmark or host or UNKNOWN_SITE
