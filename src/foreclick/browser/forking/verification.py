"""Showing that a fork is in its parent's state.

All must be equal, but for text that the user names, and small parts that are shown to vary by themselves.
"""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import takewhile
from time import monotonic

from foreclick.browser.cdp import Json
from foreclick.browser.cdp.frames import Frame
from foreclick.browser.forking.comparison import ForkComparison
from foreclick.browser.forking.counters import added_by_loading
from foreclick.browser.forking.fingerprint import HIDDEN, TREE, ComparedLine, Fingerprint, unseen_of
from foreclick.browser.forking.items import twins_of
from foreclick.browser.forking.lists import MOST_LINES
from foreclick.browser.forking.sampling import Sampler
from foreclick.browser.observation.looks import CANVAS
from foreclick.browser.observation.view import View
from foreclick.browser.scripts import WATCHER
from foreclick.browser.session import BrowserSession
from foreclick.browser.settle import ask
from foreclick.browser.visit import Visit
from foreclick.core.errors import ForkError
from foreclick.core.text import clip

_AFTER_A_TIMER_SECONDS = 0.1
_CANVAS_SECONDS, _CANVAS_READINGS = 0.1, 15  # A chart takes about a second to draw itself.
_LINE_CHARS = 160


class LoadingActs(ForkError):
    """Each load of the page adds to something on the site."""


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
    ignored: list[str] = []
    while not (fork := await visit.fingerprint()).is_identical_to(parent):
        found = await _compare(visit, parent, fork)
        if not found.differences:
            ignored = found.ignored
            twins = twins_of(parent.view, fork.view, visit.session.variation.patterns)
            ids = [ids[twins[at]] if at in twins else 0 for at in range(len(fork.view.lines))]
            break
        if not await budget.wait():
            raise _mismatch(visit, parent, found)
    if parent.server != fork.server:
        raise ForkError("the pages agree, but the site's state differs from its parent's.")
    if any(not state for states in fork.unseen.values() for *_, state in states):
        ignored.append("a canvas that shows another origin's picture, and so cannot be read")
    ignored += [f"{HIDDEN} {visit.session.secrets.text(name)!r}" for name in fork.tokens_unlike(parent)]
    visit.ignored = tuple(dict.fromkeys(clip(each, _LINE_CHARS) for each in ignored))
    return ids


async def _compare(visit: Visit, parent: Fingerprint, fork: Fingerprint) -> ForkComparison:
    """Look for an explanation of each difference, the cheapest first."""
    session = visit.session
    compare = partial(
        ForkComparison, parent, known=session.variation, is_live=session.is_live, mask=session.secrets.text
    )
    if not (found := compare(fork, restless=())).differences:
        return found
    restless = await _restless_places(session, parent, fork)
    if any(ours and ours.parts[0] == CANVAS for _, ours in compare(fork, restless=restless).differences):
        async with visit.deadline():
            fork = await _after_drawing(session, parent, fork)
        restless = await _restless_places(session, parent, fork)
    again = partial(compare, fork, restless=restless)
    if not (found := again()).differences or (lines := found.unexplained) in parent.in_vain:
        return found
    if not session.variation.was_sampled_in_vain(fork.page, found.texts):
        await _refuse_if_loading_acts(visit, Sampler(visit, fork, again), found)
        parent.in_vain.add(lines)
        await Sampler(visit, fork, again).learn()
        if texts := (found := again()).texts:
            session.variation.in_vain.append((fork.page, texts))
    return found


async def _refuse_if_loading_acts(visit: Visit, sampler: Sampler, found: ForkComparison) -> None:
    session, url = visit.session, found.fork.arrival.url
    if not visit.trail or url == session.options.url:  # No action led here.
        return
    loads = partial(sampler.load, url), partial(sampler.load, None)
    if line := await added_by_loading(found, *loads, session.variation.rising):
        mask = session.secrets.text
        raise LoadingActs(
            f"the number in [{clip(_said(line, mask), _LINE_CHARS)}] rises each time that the page is "
            "loaded, so opening it may act on the site. Fork before that page, or give `site`. If it only "
            "counts views, name the text in `ignore`.",
            (mask(found.parent.view.render()), mask(visit.view.render())),
        )


async def _after_drawing(session: BrowserSession, parent: Fingerprint, fork: Fingerprint) -> Fingerprint:
    """Wait until the fork's canvases stand still. One that never does keeps changing by itself."""
    for _ in range(_CANVAS_READINGS):
        await asyncio.sleep(_CANVAS_SECONDS)
        before, fork = fork, replace(fork, unseen=await unseen_of(fork.view))
        if fork.unseen == before.unseen or list(fork.unseen.values()) == list(parent.unseen.values()):
            return fork
    moving = (line for line in fork.lines if line.parts[0] == CANVAS and line != before.by_key.get(line.key))
    session.restless.update(f"{fork.page} {line.place}" for line in moving)
    return fork


async def _restless_places(session: BrowserSession, *both: Fingerprint) -> tuple[str, ...]:
    """A young fork may not have ticked yet, so the episode remembers what any visit has shown."""
    for side in both:
        for frame, changes in (await _own_changes(side.view, session)).items():
            session.restless.update(f"{side.page} {side.place_of(frame)}{each}" for each in changes["places"])
    page = f"{both[0].page} "
    places = (each.removeprefix(page) for each in session.restless if each.startswith(page))
    return tuple(place for place in places if all(_size(side, place) <= MOST_LINES for side in both))


def _size(side: Fingerprint, place: str) -> int:
    return sum(line.kind == TREE and line.place.startswith(place) for line in side.lines)


async def _own_changes(view: View, session: BrowserSession) -> dict[Frame, Json]:
    """A parent may have moved on, or be busy. Then it has nothing to say."""
    frames = [frame for frame in view.doms if frame.context]
    with suppress(TimeoutError):
        async with asyncio.timeout(session.options.cap_seconds):
            answers = await asyncio.gather(*(ask(frame, f"{WATCHER}?.ownChanges()") for frame in frames))
            return {frame: answer for frame, answer in zip(frames, answers, strict=True) if answer}
    return {}


def _mismatch(visit: Visit, parent: Fingerprint, found: ForkComparison) -> ForkError:
    mask = visit.session.secrets.text
    one, other = found.differences[0]
    theirs, ours = _from_difference(_said(one, mask), _said(other, mask))
    why = (
        "Loading the page again does not explain that, so an action or another visitor may have changed the "
        "site, or it showed something only once."
    )
    if _is_text(one, other):
        why += " If the text does not matter, name it in `ignore`."
    if visit.policy.has_held:
        why += " The page also tried to write, which a fork may do only with `reset` or `site`."
    trees = mask(parent.view.render()), mask(visit.view.render())
    if theirs == ours and one and one.kind == HIDDEN:
        return ForkError(f"its [{ours}] has another value than its parent's. {why}", trees)
    return ForkError(f"it has [{ours}] where its parent has [{theirs}]. {why}", trees)


def _from_difference(one: str, other: str) -> list[str]:
    """Shorten two lines so that the place where they part is still shown."""
    alike = takewhile(lambda pair: pair[0] == pair[1], zip(one, other, strict=False))
    start = len(list(alike)) - _LINE_CHARS // 4
    is_far = start > _LINE_CHARS // 2
    shown = (f"{text[: _LINE_CHARS // 4]}…{text[start:]}" if is_far else text for text in (one, other))
    return [clip(text, _LINE_CHARS) for text in shown]


def _said(line: ComparedLine | None, mask: Callable[[str], str]) -> str:
    """A hidden value is never shown."""
    if not line:
        return "nothing"
    return mask(f"{HIDDEN} {line.name!r}" if line.kind == HIDDEN else line.text.strip())


def _is_text(one: ComparedLine | None, other: ComparedLine | None) -> bool:
    """Whether two lines differ in their words, and not in a state or in what a field holds."""
    if not (one and other and one.kind == other.kind == TREE):
        return False
    return (one.what, one.value) == (other.what, other.value)
