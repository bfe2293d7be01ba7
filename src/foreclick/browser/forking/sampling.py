"""Loading a page again, to see what it changes by itself. These visits send no write."""

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from time import monotonic

from foreclick.browser.forking.comparison import ForkComparison
from foreclick.browser.forking.fingerprint import Fingerprint
from foreclick.browser.forking.partitions import Stored, read_partitions
from foreclick.browser.forking.patterns import outline
from foreclick.browser.forking.restore_points import RestorePoint
from foreclick.browser.forking.shortcuts import Shortcut
from foreclick.browser.opening import open_first_page, open_restored
from foreclick.browser.visit import Visit
from foreclick.core.errors import Unscored

# A text that has few values can repeat by chance, so one agreement proves little.
_LOADS_FOR_NUMBERS, _LOADS_FOR_WORDS, _REPLAYS = 9, 6, 3
_TICK_SECONDS = 1.1
_CAPS_FOR_SAMPLING = 2  # No load is begun after so many times `settle_seconds`, but for the first two.
_AGREEMENT_SECONDS = 1.0  # Words that loads agree on are loaded again only while that is this cheap.


class Sampler:
    """Teaches the session until `compare` finds no difference between `visit` and its parent, or gives up."""

    def __init__(self, visit: Visit, fork: Fingerprint, compare: Callable[[], ForkComparison]) -> None:
        self._visit, self._fork, self._compare = visit, fork, compare
        self._known, self._latest = visit.session.variation, compare()
        self._point = visit.policy.restore_points.current
        self._deadline = monotonic() + _CAPS_FOR_SAMPLING * visit.session.options.cap_seconds

    async def learn(self) -> None:
        point, url = self._point, self._fork.arrival.url
        with suppress(Unscored):  # A load that fails teaches nothing.
            if point and point.action_count == len(self._visit.trail):
                await self._sample_loads(point, patiently=True)
                return
            await self._sample_loads(point, patiently=False)
            # An app shows the same view when it is opened at this address.
            if point and url != point.url and self._has_time:
                await self._sample_loads(replace(point, url=url), patiently=False)
            if point:
                await self._sample_replays(point)

    async def load(self, url: str | None) -> Fingerprint:
        """Open an address as the fork's own page was opened, or else the episode's first page."""
        async with self._opened(replace(self._point, url=url) if self._point and url else None) as other:
            return await other.fingerprint()

    @property
    def _has_time(self) -> bool:
        return monotonic() < self._deadline

    async def _sample_loads(self, point: RestorePoint | None, *, patiently: bool) -> None:
        """Without patience, it goes on only if the lines that differ are on the page as it loads."""
        loads: list[Fingerprint] = []
        began, wanted = monotonic(), self._latest.unexplained
        while self._latest.differences:
            only_numbers = all(
                a and b and outline(a.text) == outline(b.text) for a, b in self._latest.differences
            )
            most = _LOADS_FOR_NUMBERS if only_numbers else _LOADS_FOR_WORDS
            if len(loads) >= 2:
                is_slow = monotonic() - began > _AGREEMENT_SECONDS
                is_settled = is_slow and not only_numbers and self._agree(loads)
                is_promising = not is_settled and (patiently or self._shows_difference(loads))
                if len(loads) >= most or not (is_promising and self._has_time):
                    return
            if only_numbers and len(loads) == most - 1:  # It may be a clock that counts in seconds.
                await asyncio.sleep(began + _TICK_SECONDS - monotonic())
            async with self._opened(point) as other:
                loads.append(await other.fingerprint())
            self._known.learn_from_loads(self._fork.arrival.url, loads, wanted)
            self._latest = self._compare()

    def _agree(self, loads: list[Fingerprint]) -> bool:
        """Whether every load has the same in each place that differs."""
        readings = ([each.by_key.get(key) for each in loads] for key in self._latest.unexplained)
        return all(len({line and line.text for line in lines}) == 1 for lines in readings)

    def _shows_difference(self, loads: list[Fingerprint]) -> bool:
        loaded = {outline(line.text) for each in loads for line in each.lines}
        vary = any(not each.is_identical_to(loads[0]) for each in loads)
        return vary or all(ours and outline(ours.text) in loaded for _, ours in self._latest.differences)

    async def _sample_replays(self, point: RestorePoint) -> None:
        replays, wanted = [self._fork], self._latest.unexplained
        while len(replays) <= _REPLAYS and self._latest.differences and self._latest.may_be_incidental:
            async with self._opened(point) as other:
                results = await self._replay(other)
                replays.append(await other.fingerprint())
            self._known.learn_from_replays(self._fork.arrival.url, replays, wanted, results)
            self._latest = self._compare()
            if not self._has_time:
                return

    async def _replay(self, other: Visit) -> set[str]:
        """Return the texts that an action brought without any that the fork has too."""
        results, steady = set(), {line.name for line in self._fork.view.lines}
        for recorded in self._visit.trail[len(other.trail) :]:
            before = {line.name for line in other.view.lines}
            if action := recorded.action_in(other.view, self._known.patterns):
                await other.perform(action)
            if (brought := {line.name for line in other.view.lines} - before).isdisjoint(steady):
                results |= brought
        return results

    @asynccontextmanager
    async def _opened(self, point: RestorePoint | None) -> AsyncIterator[Visit]:
        """A page that a write brought cannot be asked for again. The first page may have the same footer."""
        visit = self._visit
        stored = await read_partitions(visit.profile, self._point, self._point) if self._point else Stored()
        mark = await visit.session.server.copy(visit.policy.mark)
        other = await Visit.begin(
            visit.session, mark, True, point.action_count if point else 0, self._fork.chance
        )
        other.policy.begin_replay(visit.policy.messages.exchanges)
        try:
            if point:
                await open_restored(
                    other,
                    Shortcut(replace(point, reply=None), [], [], stored),
                    visit.trail[: point.action_count],
                )
            else:
                await open_first_page(other)
            yield other
        finally:
            await other.end()
