"""A store whose every text is masked as it is read. Its ids and keys are those of the store itself."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import Protocol

from foreclick.core.autopsy import FailureAnalysis
from foreclick.core.tasks import Evidence, Grade
from foreclick.core.types import Decision, Observation, Step, Transition, Turn
from foreclick.datasets.privacy import Privacy, without_secret_columns
from foreclick.safety.task_secrets import mask_task
from foreclick.safety.texts import Item
from foreclick.store import Edge, Heading, StepKeys, Store, StoredEpisode
from foreclick.store.autopsies import StoredAnalyses
from foreclick.store.database import StoreDatabase
from foreclick.store.screenshots import Screenshot, Screenshots
from foreclick.store.store import StoredAttempt


class _Mask(Protocol):
    def __call__(self, value: Item, trajectory: int | None = None) -> Item: ...


class MaskedStore(Store):
    """For reading only. With `keeps_personal`, it masks secrets alone."""

    def __init__(self, folder: str | Path, privacy: Privacy, *, keeps_personal: bool = False) -> None:
        super().__init__(folder)
        self._raw, self._privacy = Store(folder), privacy
        self._mask: _Mask = privacy.without_secrets if keeps_personal else privacy.masked
        self.screenshots = _SharedScreenshots(self._db, self._may_share_screenshot)
        self.autopsies = _MaskedAnalyses(self._db, self._mask)

    def close(self) -> None:
        self._raw.close()
        super().close()

    def heading(self, trajectory: int) -> Heading:
        heading = self._raw.heading(trajectory)
        return self._mask(heading._replace(name=self._privacy.name(heading.name)), trajectory)

    def headings(self) -> dict[int, Heading]:
        return {each: self.heading(each) for each in self._raw.headings()}

    def steps(self, trajectory: int, first: int = -sys.maxsize, last: int = sys.maxsize) -> tuple[Step, ...]:
        return self._mask(self._raw.steps(trajectory, first, last), trajectory)

    def outline(self, trajectory: int) -> list[StepKeys]:
        return [e._replace(action=self._mask(e.action, trajectory)) for e in self._raw.outline(trajectory)]

    def turns(self, trajectory: int) -> tuple[Turn, ...]:
        return self._mask(self._raw.turns(trajectory), trajectory)

    def decisions(self, trajectory: int) -> dict[int, Decision]:
        return self._mask(self._raw.decisions(trajectory), trajectory)

    def transition(self, edge: Edge) -> Transition:
        return self._mask(self._raw.transition(edge), edge.trajectory)

    def observation(self, identifier: int, error: str = "", settled: str = "") -> Observation:
        return self._mask(self._raw.observation(identifier, error, settled))

    def successes(self) -> list[tuple[int, str, int]]:
        return [(each, self.heading(each).goal, steps) for each, _, steps in self._raw.successes()]

    def attempt(self, trajectory: int) -> StoredAttempt | None:
        attempt = self._raw.attempt(trajectory)
        return attempt and self._masked_attempt(attempt)

    def attempts(self) -> list[StoredAttempt]:
        return list(map(self._masked_attempt, self._raw.attempts()))

    def grade(self, trajectory: int) -> Grade | str | None:
        return self._mask(self._raw.grade(trajectory), trajectory)

    def counted(self, policy: str | None = None) -> list[StoredEpisode]:
        return [e._replace(grade=self._mask(e.grade, e.trajectory)) for e in self._raw.counted(policy)]

    def evidence(self, attempt: StoredAttempt) -> Evidence:
        return self._mask(without_secret_columns(self._raw.evidence(attempt)), attempt.trajectory)

    def _masked_attempt(self, attempt: StoredAttempt) -> StoredAttempt:
        """A revision that never fired is in the task alone."""
        return self._mask(attempt._replace(task=mask_task(attempt.task)), attempt.trajectory)

    def _may_share_screenshot(self, trajectory: int, number: int) -> bool:
        [step] = self._raw.steps(trajectory, number, number)
        return self._privacy.may_share_screenshot(trajectory, step)


class _SharedScreenshots(Screenshots):
    def __init__(self, database: StoreDatabase, may_share: Callable[[int, int], bool]) -> None:
        super().__init__(database)
        self._may_share = may_share

    def of(self, trajectory: int, number: int) -> Screenshot | None:
        shot = super().of(trajectory, number)
        return shot if shot and self._may_share(trajectory, number) else None


class _MaskedAnalyses(StoredAnalyses):
    def __init__(self, database: StoreDatabase, mask: _Mask) -> None:
        super().__init__(database)
        self._mask = mask

    def of(self, trajectory: int) -> list[FailureAnalysis]:
        return self._mask(super().of(trajectory), trajectory)
