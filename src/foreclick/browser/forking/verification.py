"""Showing that a fork is in its parent's state.

All must be equal, but for text that the user names, and small parts that keep changing by themselves.
"""

import asyncio
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import zip_longest
from time import monotonic

from foreclick.browser.cdp import Json
from foreclick.browser.cdp.frames import Frame
from foreclick.browser.chance import Chance
from foreclick.browser.observation.view import View
from foreclick.browser.scripts import WATCHER
from foreclick.browser.session import BrowserSession
from foreclick.browser.settle import ask
from foreclick.browser.visit import Visit
from foreclick.core.errors import ForkError
from foreclick.core.text import clip

_RESTLESS_LINES = 40  # A larger part is the page itself, and has to match.
_AFTER_A_TIMER_SECONDS = 0.1


@dataclass(frozen=True)
class Fingerprint:
    """All that a fork must have in common with its parent."""

    view: View
    page: str  # The address without its query.
    tabs: tuple[str, ...]
    server: str
    chance: Chance  # It is handed on, and not compared.

    @classmethod
    async def of(cls, visit: Visit) -> "Fingerprint":
        profile = visit.profile
        page = profile.tab.url.partition("#")[0].partition("?")[0]
        tabs = tuple(f"{'current' if tab is profile.tab else 'other'} tab {tab.url}" for tab in profile.tabs)
        server = await visit.session.server.fingerprint(visit.policy.mark)
        return cls(visit.view, page, tabs, server, visit.policy.chance.copy())

    def lines(self, without: tuple[str, ...]) -> list[str]:
        """What is compared, outside the elements at these places."""
        view = self.view
        lines = [f"{'  ' * view.lines[each].depth}{view.bodies[each]}" for each in self.positions(without)]
        lines += self.tabs
        for frame in dict.fromkeys(line.frame for line in view.lines):
            dom = view.doms[frame]
            if not without:
                lines += dom.looks()
            elif not (start := self.place_of(frame)).startswith(without):
                skipped = {node for node, place in dom.places.items() if (start + place).startswith(without)}
                lines += dom.looks(skipped)
        return lines

    def positions(self, without: tuple[str, ...]) -> Sequence[int]:
        if not without:
            return range(len(self.view.lines))
        return [position for position, place in enumerate(self.places) if not place.startswith(without)]

    def place_of(self, frame: Frame) -> str:
        if not frame.parent or frame.parent not in self.view.doms:
            return f"{self.page} "
        return self.place_of(frame.parent) + self.view.doms[frame.parent].places.get(frame.owner or 0, "?")

    @cached_property
    def places(self) -> list[str]:
        """One for each line. What is not in the DOM, such as a field's text, goes with the line before."""
        places: list[str] = []
        for line in self.view.lines:
            own = self.view.doms[line.frame].places.get(line.node)
            places.append(places[-1] if own is None and places else self.place_of(line.frame) + (own or ""))
        return places


class WaitBudget:
    """A parent has had time to change by itself. On its last try, a fork is given time to follow."""

    def __init__(self, visit: Visit, parent: View, last_try: bool) -> None:
        self._visit, self._parent = visit, parent
        self._seconds = visit.session.options.cap_seconds if last_try else 0.0

    async def wait(self) -> bool:
        """Until the fork's next timer has fired. False if there is nothing left to wait for."""
        if self._seconds <= 0:
            return False
        began, visit = monotonic(), self._visit
        ours, theirs = [await _own_changes(view, visit.session) for view in (visit.view, self._parent)]
        timers = [each["next"] / 1000 for each in ours.values() if each["next"] is not None]
        stirred = any(each["stirred"] for each in (*ours.values(), *theirs.values()))
        if stirred and timers and min(timers) < self._seconds:
            await asyncio.sleep(min(timers) + _AFTER_A_TIMER_SECONDS)
            self._seconds -= monotonic() - began
        else:
            self._seconds = 0  # Its last timer may have fired since it was read, so it is read once more.
        await visit.look()
        return True


async def verify(visit: Visit, parent: Fingerprint, ids: Sequence[int], budget: WaitBudget) -> Sequence[int]:
    """Raise `ForkError` unless a fork equals its parent. Return the parent's id for each line, or 0."""
    session = visit.session
    while True:
        async with visit.deadline():
            fork = await Fingerprint.of(visit)
        without: tuple[str, ...] = ()
        if difference := _difference(session, parent, fork, without):
            without = await _restless_places(session, parent, fork)
            difference = _difference(session, parent, fork, without) if without else difference
        if not difference:
            break
        if not await budget.wait():
            raise _mismatch(visit, parent, difference)
    if parent.server != fork.server:
        raise ForkError("the pages agree, but the site's state differs from its parent's.")
    if not without or _roles(parent.view) == _roles(fork.view):
        return ids
    twins = dict(zip(fork.positions(without), parent.positions(without), strict=True))
    return [ids[twins[line]] if line in twins else 0 for line in range(len(fork.view.lines))]


def _roles(view: View) -> list[tuple[int, str]]:
    return [(line.depth, line.role) for line in view.lines]


def _difference(
    session: BrowserSession, parent: Fingerprint, fork: Fingerprint, without: tuple[str, ...]
) -> Iterable[str] | None:
    """The first line that differs, as the parent and the fork have it."""

    def steady(line: str) -> str:
        for pattern in session.ignore:
            line = pattern.sub("", line)
        return line

    pairs = zip_longest(parent.lines(without), fork.lines(without), fillvalue="nothing")
    return next(((one, other) for one, other in pairs if one != other and steady(one) != steady(other)), None)


async def _restless_places(session: BrowserSession, *both: Fingerprint) -> tuple[str, ...]:
    """A young fork may not have ticked yet, so the episode remembers what any visit has shown."""
    for side in both:
        for frame, changes in (await _own_changes(side.view, session)).items():
            session.restless.update(side.place_of(frame) + place for place in changes["places"])
    return tuple(
        place
        for place in session.restless
        if place.startswith(f"{both[0].page} ")
        and all(sum(each.startswith(place) for each in side.places) <= _RESTLESS_LINES for side in both)
    )


async def _own_changes(view: View, session: BrowserSession) -> dict[Frame, Json]:
    """A parent may have moved on, or be busy. Then it has nothing to say."""
    frames = [frame for frame in view.doms if frame.context]
    with suppress(TimeoutError):
        async with asyncio.timeout(session.options.cap_seconds):
            answers = await asyncio.gather(*(ask(frame, f"{WATCHER}?.ownChanges()") for frame in frames))
            return {frame: answer for frame, answer in zip(frames, answers, strict=True) if answer}
    return {}


def _mismatch(visit: Visit, parent: Fingerprint, difference: Iterable[str]) -> ForkError:
    mask = visit.session.secrets.text
    theirs, ours = (clip(mask(line.strip()), 160) for line in difference)
    advice = (
        "If the page draws on chance or the time, set `seed` and `clock`. "
        "If the server does, name the text in `ignore`."
    )
    if visit.policy.has_held:
        advice += " The page also tried to write, which a fork may do only with `reset` or `site`."
    trees = mask(parent.view.render()), mask(visit.view.render())
    return ForkError(f"it has [{ours}] where its parent has [{theirs}]. {advice}", trees)
