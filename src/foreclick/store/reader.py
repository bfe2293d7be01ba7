"""`Store`: the public way to read what runs, explorations and imports have stored."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from foreclick.core.errors import ForeclickError
from foreclick.core.tasks import Grade, Task
from foreclick.core.types import Trajectory, Transition
from foreclick.store.episodes import StoredEpisode
from foreclick.store.store import StoreCounts, StoreFolder


@dataclass(frozen=True)
class EpisodeResult:
    """One policy's episode of one task, and how it was graded.

    Attributes:
        trajectory_id: Gives its steps, through `Store.trajectory`.
        policy, seed: The policy's name in the store, and the run's seed.
        task: The task as it was run, with its secrets masked.
        grade: The newest grade, or None if the episode is unscored.
        why_unscored: What failed, such as the site or the grader. It is empty if there is a grade.
    """

    trajectory_id: int
    policy: str
    seed: int
    task: Task
    grade: Grade | None
    why_unscored: str


class Store:
    """Reads a store, and never changes it. Other processes may write to it meanwhile.

    Use it in a `with` block, or call `close`. Personal data is read as stored: only exports mask it.

    Args:
        folder: A folder made by `run`, `explore` or an import.

    Raises:
        ForeclickError: The folder is not a store, or a newer Foreclick wrote it.
    """

    def __init__(self, folder: str | Path) -> None:
        self._source: StoreFolder | None = StoreFolder(folder)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Close the store's file. What has been read stays usable."""
        if self._source:
            self._source.close()
        self._source = None

    def counts(self) -> StoreCounts:
        """Count the store's trajectories and steps."""
        return self._open.counts()

    def trajectories(self, *, screenshots: bool = False) -> Iterator[Trajectory]:
        """Read, one at a time and oldest first, all that was imported or explored, and every try at a task.

        Args:
            screenshots: Whether to load the screenshots that were stored into the observations.
        """
        return (self.trajectory(each, screenshots=screenshots) for each in self._open.headings())

    def trajectory(self, trajectory_id: int, *, screenshots: bool = False) -> Trajectory:
        """Read one trajectory: its goal, its reward and its steps.

        Args:
            trajectory_id: As an `EpisodeResult` gives it.
            screenshots: Whether to load the screenshots that were stored into the observations.

        Raises:
            ForeclickError: The store has no trajectory with this id.
        """
        read = self._open.with_screenshots if screenshots else self._open.trajectory
        return read(trajectory_id)

    def transitions(self) -> Iterator[Transition]:
        """Read each action that reached a page, with what the agent knew before and saw after.

        Episodes in which the site, the browser or a model failed are left out, as they are from training.

        Returns:
            One at a time, by trajectory and step. An action that was recorded twice comes twice.
        """
        edges = sorted(self._open.edges(), key=lambda edge: (edge.trajectory, edge.number))
        return (self._open.transition(edge) for edge in edges)

    def policies(self) -> list[str]:
        """List the policies with episodes, sorted. A name has its flags, unless the run gave a `name`."""
        return sorted({each.policy for each in self._open.counted()})

    def episodes(self, policy: str | None = None) -> list[EpisodeResult]:
        """Read the episodes that count, oldest first. A later try, or an edit of a task, replaces one.

        Args:
            policy: One of `policies()`. By default, all of them.

        Raises:
            ForeclickError: The store has no episode of this policy.
        """
        found = self._open.counted(policy)
        if policy is not None and not found:
            names = "; ".join(self.policies()) or "none"
            raise ForeclickError(f"{self._open.folder} has no episode of {policy}. Its policies: {names}.")
        return list(map(self._result, found))

    @property
    def _open(self) -> StoreFolder:
        if not self._source:
            raise ForeclickError("This store is closed. Read from it inside its `with` block.")
        return self._source

    def _result(self, episode: StoredEpisode) -> EpisodeResult:
        heading, grade = self._open.episode_heading(episode.trajectory), episode.grade
        assert heading
        verdict = (grade, "") if isinstance(grade, Grade) else (None, grade or "It has no grade.")
        return EpisodeResult(episode.trajectory, episode.policy, episode.seed, heading.task, *verdict)
