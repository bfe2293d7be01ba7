"""Storing what an agent does through the guard, with one trajectory for each tab."""

import asyncio
import logging
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from pathlib import Path

from foreclick.browser.secrets import Secrets
from foreclick.core.errors import ForeclickError
from foreclick.core.tasks import site_of
from foreclick.core.types import Observation, Step, Trajectory
from foreclick.core.urls import origin_of
from foreclick.guarding.action import AgentAction
from foreclick.guarding.tab import GuardedTab
from foreclick.guarding.write import Write
from foreclick.store import StoreFolder
from foreclick.world_models.memory.learning import MOST_STEPS

log = logging.getLogger(__name__)

_SETTLE_SECONDS = 0.5


@dataclass
class _TabSteps:
    """The step of `last` is stored only when the next begins, since more may be typed into its field."""

    name: str
    site: str = ""
    number: int = 0
    last: Step | None = None
    past: deque[Step] = field(default_factory=lambda: deque(maxlen=MOST_STEPS))
    refused: list[str] = field(default_factory=list)
    settling: asyncio.Task[None] | None = None


class StepRecorder:
    def __init__(self, folder: Path, secrets: Secrets) -> None:
        self._folder, self._secrets = folder, secrets
        self._tabs: dict[GuardedTab, _TabSteps] = {}
        self._writer = ThreadPoolExecutor(1)
        StoreFolder(folder, create=True).close()

    def note_action(self, tab: GuardedTab, action: AgentAction) -> None:
        steps = self._steps_of(tab)
        if steps.last and steps.last.action and action.goes_on_editing(action.earlier):
            steps.last = replace(steps.last, action=action.on(steps.last.action.target))
        else:
            self._add(steps, action.before.seen if action.before else None, action)
        action.past = tuple(steps.past)
        self.note_change(tab)

    def note_refusal(self, tab: GuardedTab, write: Write) -> None:
        if steps := self._tabs.get(tab):
            steps.refused.append(f"The guard refused {write}.")

    def note_change(self, tab: GuardedTab) -> None:
        """Read the tab once it is quiet, since the next action may come with no warning."""
        steps = self._steps_of(tab)
        if steps.settling:
            steps.settling.cancel()
        if tab.session.ended:
            self._finish(tab)
        else:
            steps.settling = asyncio.create_task(_read_later(tab))

    async def close(self) -> None:
        await asyncio.gather(*(tab.read() for tab, steps in self._tabs.items() if steps.last))
        for tab in list(self._tabs):
            self._finish(tab)
        await asyncio.to_thread(self._writer.shutdown)

    def _steps_of(self, tab: GuardedTab) -> _TabSteps:
        return self._tabs.setdefault(
            tab, _TabSteps(f"guard {datetime.now(UTC):%Y-%m-%d %H:%M:%S} {tab.id[:8]}")
        )

    def _finish(self, tab: GuardedTab) -> None:
        steps = self._tabs.pop(tab)
        if steps.settling:
            steps.settling.cancel()
        if steps.last:
            self._add(steps, tab.reading.seen if tab.reading else None, None)
            self._add(steps, None, None)

    def _add(self, steps: _TabSteps, seen: Observation | None, action: AgentAction | None) -> None:
        """Store the last step, and begin the next.

        No model learns across a gap in the numbers. A page that was not read leaves one, and so does a
        refusal, which shows nothing of what the site would have done.
        """
        if steps.last:
            self._store(steps, self._secrets.value(steps.last))
        steps.last, steps.number = None, steps.number + bool(steps.site) + bool(steps.refused)
        if seen and origin_of(seen.url):
            steps.site = steps.site or site_of(origin_of(seen.url))
            seen = replace(seen, error=" ".join(dict.fromkeys(steps.refused)))
            steps.last = Step(steps.number, seen, action.in_tree if action else None)
        steps.refused.clear()

    def _store(self, steps: _TabSteps, step: Step) -> None:
        steps.past.append(step)
        with suppress(RuntimeError):  # The guard has closed.
            self._writer.submit(self._write, Trajectory(steps.name, steps.site, "", (step,)))

    def _write(self, part: Trajectory) -> None:
        try:
            with StoreFolder(self._folder, create=True) as store:
                store.add([part])
        except (ForeclickError, OSError) as error:
            log.warning("A step could not be stored: %s", error)


async def _read_later(tab: GuardedTab) -> None:
    await asyncio.sleep(_SETTLE_SECONDS)
    while tab.undecided:
        await asyncio.wait(tab.undecided)
        await asyncio.sleep(_SETTLE_SECONDS)
    await tab.read()
