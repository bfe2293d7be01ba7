"""One exploration's part of a store. Nothing reaches the store except through its mask."""

import json
import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from pydantic import BaseModel

from foreclick.browser.forking.recents import RecentList
from foreclick.browser.options import Options
from foreclick.core.errors import ForeclickError
from foreclick.core.files import atomic_path, make_private_file
from foreclick.core.tasks import site_of
from foreclick.core.text import digest
from foreclick.core.types import Trajectory
from foreclick.core.urls import origin_of
from foreclick.exploration.frontier import Frontier, StepPath
from foreclick.exploration.masks import Mask, MaskRule, NoMask
from foreclick.exploration.writes import WriteSearch
from foreclick.store import StoreFolder

VERSION = 2
# What a write on the way to a state counts against it. Each visit there sends it again.
_COST_OF_A_WRITE, _COST_OF_A_WRITE_TO_AN_APP = 3.0, 12.0


def name_of_walk(start: str, number: int = 0, signed_in: bool = False, writes: bool = True) -> str:
    """What the names of its paths begin with."""
    return f"explore/{digest(start, signed_in, writes)[:12]}{f'-{number}' if number else ''}/"


class ExplorationLog:
    """An exploration's paths and notes. Runs share them if they start, sign in and may write alike."""

    def __init__(
        self,
        store: StoreFolder,
        options: Options,
        seed: int,
        place: str | None = None,
        walk: int = 0,
        *,
        seeks_writes: bool = True,
    ) -> None:
        """A site that Foreclick starts is known by its `place`, because its port differs between runs."""
        self.site = site_of(place or origin_of(options.url))
        self._store, self._seed, self._signed_in = store, seed, options.login is not None
        self._name = name_of_walk(place or options.url, walk, self._signed_in and not place, options.writes)
        self._file = store.folder / "explore" / f"{digest(self.site)[:12]}.json"
        self._saved = read_notes(self._file)
        self.signs_out = list(self._saved.signs_out)
        self.sent, self._misses = set(self._saved.sent), Counter[str]()
        self._seeks_writes = seeks_writes and options.writes
        self.repeats_itself = place is not None and getattr(options.site, "repeats_exactly", True)
        self.mask = (NoMask if self.repeats_itself else Mask)(self._saved.varying, self._saved.recents)
        self.paths = [trajectory.steps for trajectory in store.trajectories(self._name)]
        self._build_frontier()

    @property
    def frontier(self) -> Frontier:
        """A new rule can merge states, so it is built again after one."""
        if self._rules_in_frontier != self.mask.size:
            self._build_frontier()
        return self._frontier

    def note_start(self, home: StepPath) -> None:
        """The start page is a place to go before anything is recorded from it."""
        self._remember(self.mask.steps(home))

    def record(self, branches: Iterable[StepPath]) -> None:
        paths = list(map(self.mask.steps, branches))
        self.save_notes()  # First, so that no kill leaves masked trees without their rules.
        self._store.add(Trajectory(self._name + _path_name(path), self.site, "", path) for path in paths)
        for path in paths:
            self._remember(path)

    def save_notes(self) -> None:
        notes = ExplorationNotes(
            varying=list(self.mask.rules),
            recents=list(self.mask.lists),
            signs_out=list(self.signs_out),
            sent=sorted(self.sent),
        )
        if notes != self._saved.model_copy(update={"version": VERSION}):
            with atomic_path(self._file) as scratch:
                make_private_file(scratch)
                scratch.write_text(json.dumps(notes.model_dump(), indent=1))
            self._saved = notes

    def _remember(self, path: StepPath) -> None:
        self.frontier.add(path)
        self.paths.append(path)

    def _build_frontier(self) -> None:
        cost = _COST_OF_A_WRITE if self.repeats_itself else _COST_OF_A_WRITE_TO_AN_APP
        search = WriteSearch(self.sent, self._misses, cost) if self._seeks_writes else None
        paths = map(self.mask.steps, self.paths)
        self._frontier = Frontier(paths, self._seed, signed_in=self._signed_in, search=search)
        self._rules_in_frontier: int = self.mask.size


def _path_name(path: StepPath) -> str:
    return digest(*(f"{step.observation.parsed.key} {step.action}" for step in path))[:12]


class ExplorationNotes(BaseModel):
    """What an exploration has learned that its trajectories cannot tell: what varies, signs out or writes."""

    version: int = VERSION
    varying: list[MaskRule] = []
    recents: list[RecentList] = []
    signs_out: list[str] = []
    sent: list[str] = []


def read_notes(file: Path) -> ExplorationNotes:
    if not file.exists():
        return ExplorationNotes()
    try:
        content = json.loads(file.read_bytes())
        if (version := content["version"]) > VERSION:
            raise ForeclickError(
                f"{file} is of format {version}, and this Foreclick reads up to {VERSION}. Upgrade Foreclick."
            )
        notes = ExplorationNotes.model_validate(content)
        for rule in notes.varying:
            re.compile(rule.shape)
    except (ValueError, LookupError, TypeError, re.error):
        raise ForeclickError(f"{file} is damaged. Delete it, and what it held is learned again.") from None
    return notes
