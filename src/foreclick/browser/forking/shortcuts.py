"""Choosing the restore points that a fork may start from, and gathering what it needs to do so."""

import asyncio
from dataclasses import dataclass, field, replace
from urllib.parse import urldefrag

from foreclick.browser.cdp import Json, unless_refused
from foreclick.browser.forking.partitions import Stored, read_partitions
from foreclick.browser.forking.restore_points import AS_NOW, RestorePoint
from foreclick.browser.session import BrowserSession
from foreclick.browser.settle import ask
from foreclick.browser.visit import Visit
from foreclick.core.urls import origin_of


@dataclass(frozen=True)
class Shortcut:
    """A restore point, the tab's history before and after it, and what is stored apart from its own."""

    point: RestorePoint
    earlier: list[str]
    later: list[str]
    stored: Stored = field(default_factory=Stored)


def can_replay(session: BrowserSession, wrote: bool, read_only: bool) -> bool:
    """Whether a visit can be brought somewhere from the start, which sends each write again."""
    return not wrote or not (read_only or session.is_live)


async def shortcuts_of(visit: Visit) -> list[Shortcut]:
    """List those to try, in order. The server's marks in them belong to the caller."""
    points = visit.policy.restore_points
    await points.note_rest()
    point = points.current
    if point and point.written_since and not visit.session.server.forks_may_write:
        point = None
    if can_replay(visit.session, visit.policy.wrote, visit.policy.read_only):
        return await _if_exact(visit, point) if point and point.action_count else []
    found = [point] if point else []
    is_later = not point or point.action_count < visit.policy.action_count
    if points.is_at_route and is_later and (now := points.route()):
        found.append(replace(now, storage=await ask(now.tab.top, AS_NOW) or {}))
    return [
        Shortcut(
            replace(each), *await _history(each), await read_partitions(visit.profile, each, points.current)
        )
        for each in found
    ]


async def _if_exact(visit: Visit, point: RestorePoint) -> list[Shortcut]:
    """Where a replay can bring everything back, a point serves only if it holds all that is stored."""
    session, profile, origin = visit.session, visit.profile, origin_of(point.url)
    # A shared worker ends with the last page that uses it.
    has_worker = profile.workers.has_service_worker or (profile.workers and not point.is_alone)
    if not session.restorable or has_worker or profile.partitions.keys() != {(origin,)}:
        return []
    # A page that was gone back to is not as it would be loaded: the browser refills its fields.
    if point.storage["earlier"] is None or point.tab not in profile.tabs:
        return []
    quota = unless_refused(point.tab.session.send("Storage.getUsageAndQuota", origin=origin))
    (earlier, later), used = await asyncio.gather(_history(point), quota)
    if later or used.get("usage", 1) or {origin_of(url) for url in earlier} - {origin}:
        return []
    if not await session.server.is_whole(point.mark):
        return []
    return [Shortcut(replace(point, mark=await session.server.copy(point.mark)), earlier, [])]


async def _history(point: RestorePoint) -> tuple[list[str], list[str]]:
    """Return the addresses before the point's own, and those after it that a replay would not add."""
    history: Json = await unless_refused(point.tab.session.send("Page.getNavigationHistory"))
    urls, current = [entry["url"] for entry in history.get("entries", ())], history.get("currentIndex", 0)
    count = point.storage.get("earlier")
    if count is not None and count <= current:
        return urls[:count], []
    same = [at for at, url in enumerate(urls) if urldefrag(url).url == urldefrag(point.url).url]
    own = min(same, key=lambda at: (urls[at] != point.url, at > current, abs(at - current)), default=current)
    is_latest = own == current or not point.is_route
    return urls[:own], urls[own + 1 :] if is_latest else []
