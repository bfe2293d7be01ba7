"""Reading a store as it may be shared: with no secret and no personal data. The store is never changed."""

import logging
import re
import sys
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Protocol, Self

from foreclick.browser.login import read_login
from foreclick.core.errors import ForeclickError
from foreclick.core.failure_analysis import FailureAnalysis
from foreclick.core.outputs import Output, Recogniser
from foreclick.core.progress import progress
from foreclick.core.tasks import Evidence, Grade
from foreclick.core.text import digest
from foreclick.core.types import Decision, Observation, Step, Trajectory, Transition, Turn
from foreclick.safety.masker import Item, Masker, bullets, has_mask, map_texts
from foreclick.safety.personal_data import KnownValues, Scan
from foreclick.safety.secret_labels import labelled_secrets, login_secrets
from foreclick.safety.task_secrets import mask_task
from foreclick.store import Edge, EpisodeHeading, Heading, StepKeys, StoredEpisode, StoreFolder
from foreclick.store.attachments import Screenshot, Screenshots, StoredAnalyses
from foreclick.store.database import StoreDatabase

log = logging.getLogger(__name__)

_SHORTEST_EVERYWHERE = 8  # A shorter secret of one trajectory is more likely a chance word in another.
_CUT_WORD = re.compile(r"[^\s\"']{1,200}…")


class Privacy:
    """What some trajectories give away, and the masking of anything that comes from them.

    A store masks secrets as it takes them in, but one of an earlier release may still hold some. They become
    bullets here, before the scan turns e-mail addresses, phone numbers and tokens into placeholders.
    """

    def __init__(
        self,
        trajectories: Iterable[tuple[int, Trajectory]],
        secrets: Collection[str] = (),
        *,
        mask: bool = True,
    ) -> None:
        self._own: dict[int, Masker] = {}
        self._shown_in: dict[str, list[int]] = defaultdict(list)
        self._long, self._all = Masker(secrets), Masker(secrets)
        self.has_secrets = bool(secrets)
        self.scan = Scan(KnownValues(self._learning_secrets(trajectories)), mask=mask)
        self.withheld_screenshots: set[tuple[int, int]] = set()

    @classmethod
    def of(cls, store: StoreFolder, *, mask: bool = True) -> Self:
        """Read the whole store. Without `mask`, the scan only counts."""
        trajectories = _readable(store, progress(store.headings(), "Scanning"))
        return cls(trajectories, _secrets_of_logins(store), mask=mask)

    def masked(self, value: Item, trajectory: int | None = None) -> Item:
        """Mask every text in a value. `trajectory` is the one that it belongs to, if any."""
        return self.scan.value(self.without_secrets(value, trajectory))

    def without_secrets(self, value: Item, trajectory: int | None = None) -> Item:
        if not self.has_secrets:
            return value
        owners = self._shown_in.get(digest(value.tree), []) if isinstance(value, Observation) else []
        for own in (self._own[each] for each in (trajectory, *owners) if each in self._own):
            value = _without(own, value)
        return self._long.value(value)

    def masked_excerpts(self, value: Item) -> Item:
        """Mask what a measurement or a model made of the pages. A word cut short could not be recognised."""
        return map_texts(value, lambda text, _: self.scan.text(self._all.prose(_CUT_WORD.sub("…", text))))

    def name(self, name: str, number: int = 0) -> str:
        """A trajectory's name, without any digest of its unmasked text."""
        return self.scan.trajectory(Trajectory(name, "", "", ()), number).name

    def may_share_screenshot(self, trajectory: int, step: Step) -> bool:
        """Pixels cannot be masked, so a screenshot stays out if anything masked may be visible in it."""
        seen, nodes = step.observation, step.observation.parsed.nodes
        visible = (text for e in nodes for text in (e.name, e.value, *dict(e.properties).values()))
        is_clean = not (
            trajectory in self._own
            or has_mask(seen.tree)
            or self.without_secrets(seen).tree != seen.tree
            or any(map(self.scan.spans, visible))
        )
        if not is_clean:
            self.withheld_screenshots.add((trajectory, step.number))
        return is_clean

    def _learning_secrets(self, trajectories: Iterable[tuple[int, Trajectory]]) -> Iterator[Trajectory]:
        for identifier, trajectory in trajectories:
            (own := Masker()).learn_trajectory(trajectory)
            goals = (trajectory.goal, *(turn.goal for turn in trajectory.turns))
            typed = (action.text for step in trajectory.steps for action in step.actions)
            said = (*typed, *(secret for goal in goals for secret in labelled_secrets(goal)))
            if secrets := [each for each in map(str.strip, said) if each in own]:
                self._own[identifier], self.has_secrets = own, True
                for tree in {digest(step.observation.tree) for step in trajectory.steps}:
                    self._shown_in[tree].append(identifier)
                for secret in secrets:
                    self._all.add(secret)
                    self._long.add(secret if len(secret) >= _SHORTEST_EVERYWHERE else "")
            yield trajectory


class _Mask(Protocol):
    def __call__(self, value: Item, trajectory: int | None = None) -> Item: ...


class MaskedStore(StoreFolder):
    """Reads a store with every text masked, or with `keeps_personal` only secrets. Ids and keys stay."""

    def __init__(self, folder: str | Path, privacy: Privacy, *, keeps_personal: bool = False) -> None:
        super().__init__(folder)
        self._raw, self._privacy = StoreFolder(folder), privacy
        self._mask: _Mask = privacy.without_secrets if keeps_personal else privacy.masked
        self.screenshots = _SharedScreenshots(self._db, self._may_share_screenshot)
        self.analyses = _MaskedAnalyses(self._db, self._mask)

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

    def episode_heading(self, trajectory: int) -> EpisodeHeading | None:
        episode = self._raw.episode_heading(trajectory)
        return episode and self._masked_heading(episode)

    def episode_headings(self) -> list[EpisodeHeading]:
        return list(map(self._masked_heading, self._raw.episode_headings()))

    def grade(self, trajectory: int) -> Grade | str | None:
        return self._mask(self._raw.grade(trajectory), trajectory)

    def counted(self, policy: str | None = None) -> list[StoredEpisode]:
        return [e._replace(grade=self._mask(e.grade, e.trajectory)) for e in self._raw.counted(policy)]

    def evidence(self, episode: EpisodeHeading) -> Evidence:
        return self._mask(Masker().value(self._raw.evidence(episode)), episode.trajectory)

    def _masked_heading(self, episode: EpisodeHeading) -> EpisodeHeading:
        """A revision that never fired is in the task alone."""
        return self._mask(episode._replace(task=mask_task(episode.task)), episode.trajectory)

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


def shared_output(folder: Path, command: str, mask: bool, is_earlier: Recogniser) -> Output:
    """Open a folder that is made for sharing. Masked files replace raw ones, and never the other way."""
    if mask:
        return Output(folder, command, is_earlier=is_earlier, replaces=[raw_command(command)])
    output = Output(folder, raw_command(command), is_earlier=is_earlier)
    if masked := output.names(command):
        raise refusal_of_raw(folder / min(masked, key=len))
    return output


def raw_command(command: str) -> str:
    return f"{command} --raw"


def refusal_of_raw(file: Path) -> ForeclickError:
    return ForeclickError(
        f"{file} is masked, and its folder may have been shared. Write the raw data to another folder, "
        "or delete the masked export first."
    )


def _without(masker: Masker, value: Item) -> Item:
    """A short secret is not searched for in an action, but one that was typed is the whole of its text."""
    return masker.value(map_texts(value, lambda text, _: bullets(text) if text.strip() in masker else text))


def _secrets_of_logins(store: StoreFolder) -> set[str]:
    """The values of the logins that its tasks name, where those files are still there."""
    secrets = set()
    for file in {each.task.login for each in store.episode_headings()}:
        with suppress(ForeclickError):
            if file and Path(file).is_file():
                secrets |= login_secrets(read_login(Path(file)).model_dump())
    return secrets


def _readable(store: StoreFolder, identifiers: Iterable[int]) -> Iterator[tuple[int, Trajectory]]:
    for identifier in identifiers:
        try:
            yield identifier, store.trajectory(identifier)
        except ForeclickError as error:  # Whoever needs the damaged part reports it.
            log.debug("%s", error)
