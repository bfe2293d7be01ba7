"""Bringing a second visit to the state of a first: restore or else replay, and always verify."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from copy import deepcopy
from dataclasses import dataclass, replace
from itertools import zip_longest

from foreclick.browser.activity import News
from foreclick.browser.episode import Episode
from foreclick.browser.view import View
from foreclick.browser.visit import Move, Visit
from foreclick.browser.watchman import Landing
from foreclick.core.errors import ForkError
from foreclick.core.text import clip
from foreclick.core.urls import origin_of


@dataclass(frozen=True)
class Fingerprint:
    """What two visits must share to be in one state."""

    view: View
    tabs: tuple[str, ...]
    server: str

    @classmethod
    async def of(cls, visit: Visit) -> "Fingerprint":
        profile = visit.profile
        tabs = (f"{'current' if tab is profile.tab else 'other'} tab {tab.url}" for tab in profile.tabs)
        return cls(visit.view, tuple(tabs), await visit.episode.server.fingerprint(visit.watchman.mark))

    def lines(self) -> list[str]:
        frames = dict.fromkeys(line.frame for line in self.view.lines)
        return [
            *(
                f"{'  ' * line.depth}{body}"
                for line, body in zip(self.view.lines, self.view.bodies, strict=True)
            ),
            *self.tabs,
            *(look for frame in frames for look in self.view.doms[frame].looks()),
        ]


@dataclass(frozen=True)
class Shortcut:
    """A landing that a fork can start from, and the addresses that the tab had been to before it."""

    landing: Landing
    earlier: list[str]


@dataclass(frozen=True)
class Checkpoint:
    """A visit at one moment. The visit can go on while others are brought here."""

    trail: Sequence[Move]
    fingerprint: Fingerprint
    ids: Sequence[int]
    next_id: int
    news: News
    wrote: bool
    shortcut: Shortcut | None  # Its mark on the server belongs to whoever uses the checkpoint.

    @classmethod
    async def of(cls, visit: Visit, *, with_shortcut: bool) -> "Checkpoint":
        await visit.look()
        async with visit.deadline():
            fingerprint = await Fingerprint.of(visit)
            shortcut = await _shortcut(visit) if with_shortcut else None
        news, wrote = deepcopy(visit.news), visit.watchman.wrote
        return cls(tuple(visit.trail), fingerprint, visit.view.ids, visit.next_id, news, wrote, shortcut)


async def reach(episode: Episode, goal: Checkpoint, read_only: bool) -> Visit:
    server = episode.server
    can_replay = not goal.wrote or not read_only
    if (shortcut := goal.shortcut) and server.holds(shortcut.landing.mark):
        landing = shortcut.landing
        visit = await Visit.begin(episode, landing.mark, read_only, landing.moves)
        with suppress(*[ForkError] if can_replay else []):
            async with visit.ended_on_failure():
                await visit.restore(landing, shortcut.earlier, goal.trail[: landing.moves])
                return await _follow(visit, goal)
    if not can_replay:
        raise ForkError(
            "the way here wrote to the site, and replaying it would write again. Fork before the write, "
            "or allow writes in forks on a disposable site with the option `reset`."
        )
    visit = await Visit.begin(episode, await server.start(), read_only)
    async with visit.ended_on_failure():
        await visit.start()
        return await _follow(visit, goal)


async def _shortcut(visit: Visit) -> Shortcut | None:
    episode, profile, landing = visit.episode, visit.profile, visit.watchman.landing
    if not (episode.restorable and landing and landing.history and landing.storage and landing.moves):
        return None
    if not profile.can_be_cleared or profile.tab.zoom != 1:
        return None
    if landing.written_since and not episode.server.forks_may_write:
        return None
    [history] = await asyncio.gather(landing.history, return_exceptions=True)
    if isinstance(history, BaseException):
        return None
    *earlier, _ = (entry["url"] for entry in history["entries"])
    # A page that was gone back to is not as it would be loaded: the browser refills its fields.
    if history["currentIndex"] != len(earlier) or {origin_of(url) for url in earlier} - {
        origin_of(landing.url)
    }:
        return None
    return Shortcut(replace(landing, mark=await episode.server.copy(landing.mark)), earlier)


async def _follow(visit: Visit, goal: Checkpoint) -> Visit:
    for move in goal.trail[len(visit.trail) :]:
        await visit.repeat(move)
    async with visit.deadline():
        _verify(visit.episode, goal.fingerprint, await Fingerprint.of(visit))
    visit.inherit(goal.ids, goal.next_id)
    visit.news = deepcopy(goal.news)
    return visit


def _verify(episode: Episode, parent: Fingerprint, fork: Fingerprint) -> None:
    def steady(line: str) -> str:
        for pattern in episode.ignore:
            line = pattern.sub("", line)
        return line

    for theirs, ours in zip_longest(parent.lines(), fork.lines(), fillvalue="nothing"):
        if theirs != ours and steady(theirs) != steady(ours):
            mask = episode.secrets.mask
            one, other = (clip(mask(line.strip()), 160) for line in (theirs, ours))
            raise ForkError(
                f"it has [{other}] where its parent has [{one}]. If the page draws on chance or the time, "
                "set `seed` and `clock`. If the server does, name the text in `ignore`.",
                (mask(parent.view.render()), mask(fork.view.render())),
            )
    if parent.server != fork.server:
        raise ForkError("the pages agree, but the site's state differs from its parent's.")
