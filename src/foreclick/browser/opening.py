"""Opening a visit's first document, with the cookies and storage that it is to find."""

import asyncio
from collections.abc import Awaitable, Sequence
from dataclasses import replace
from itertools import groupby
from operator import itemgetter
from urllib.parse import urldefrag

from foreclick.browser.cdp import Json, unless_refused
from foreclick.browser.cdp.frames import ScriptError
from foreclick.browser.forking.partitions import rewrite_partitions, write_partitions
from foreclick.browser.forking.shortcuts import Shortcut
from foreclick.browser.forking.trail import RecordedAction
from foreclick.browser.login import Origin, settable
from foreclick.browser.network import STUB_PATH
from foreclick.browser.policy import OUTSIDE
from foreclick.browser.profile import Profile
from foreclick.browser.scripts import DATABASES, WATCHER, call, script
from foreclick.browser.settle import ask
from foreclick.browser.storage import load_storage
from foreclick.browser.visit import Visit
from foreclick.core.errors import ForeclickError, Unscored
from foreclick.core.urls import origin_of


async def open_first_page(visit: Visit) -> None:
    """Open the episode's first page, signed in if it has a login."""
    url = visit.session.options.url
    profile, home = visit.profile, origin_of(url)
    async with visit.deadline():
        if profile.is_borrowed:
            await _enter(profile, None, [home + STUB_PATH])
        else:
            await _start_afresh(visit, home)
        await visit.load(url, in_place=True)
    if visit.policy.locked_out:
        raise Unscored("login", f"{url} could not be opened. {visit.policy.locked_out}")
    if any(tab.unreachable or tab.url.endswith(STUB_PATH) for tab in visit.profile.tabs[:1]):
        why = next(iter(visit.events.errors), "It is a download, or has no content.")
        fix = " Name it in the option `allow`." if OUTSIDE in why else ""
        raise Unscored("site", f"{url} could not be opened. {why}{fix}")


async def _start_afresh(visit: Visit, home: str) -> None:
    login, profile = visit.session.login, visit.profile
    cookies = _set_cookies(visit, [cookie.model_dump() for cookie in login.cookies])
    await _enter(profile, {}, [home + STUB_PATH], cookies)
    for saved in login.origins:
        if (origin := origin_of(saved.origin)) and await visit.session.scope.may_open(origin):
            await _sign_in(visit, origin, saved)
    if len(profile.partitions) > 1:
        await _enter(profile, None, [home + STUB_PATH])


async def open_restored(visit: Visit, shortcut: Shortcut, trail: Sequence[RecordedAction]) -> None:
    """Load a document as it was once loaded, after `trail`."""
    point, stored, profile = shortcut.point, shortcut.stored, visit.profile
    visit.trail, visit.policy.action_count, visit.policy.wrote = list(trail), len(trail), point.wrote
    visit.restored_history = bool(shortcut.earlier)
    visit.policy.restore_points.reply = point.reply
    async with visit.deadline():
        cookies = _set_cookies(visit, (await unless_refused(point.cookies)).get("cookies", []))
        if point.zoom != 1:
            profile.tab.set_zoom(point.zoom)
        if stored.at_start:
            await cookies  # A worker's install may need them.
            await write_partitions(profile, stored.at_start)
        if _takes_new_entry(shortcut):
            await _enter(profile, point.storage, shortcut.earlier, cookies)
            await visit.load(point.url, point.referrer, point.pointer, in_place=False)
        else:
            await _keep_place(profile, shortcut, cookies)
            await visit.load(point.url, point.referrer, point.pointer, in_place=True)
        profile.partitions |= {key: each for key, each in stored.unopened.items() if key != point.partition}
        await _resume(visit, shortcut)


def _takes_new_entry(shortcut: Shortcut) -> bool:
    """From its own address, opening a page would reload the empty one, or jump to a fragment in it."""
    if shortcut.later or not shortcut.earlier:
        return False
    last, url = shortcut.earlier[-1], shortcut.point.url
    return urldefrag(last).url != urldefrag(url).url and _is_of(origin_of(url), last)


async def _keep_place(profile: Profile, shortcut: Shortcut, cookies: Awaitable[object]) -> None:
    """Make the tab's history, and stop at an empty page where the point's own belongs."""
    earlier, later, place = shortcut.earlier, shortcut.later, origin_of(shortcut.point.url) + STUB_PATH
    await _enter(profile, shortcut.point.storage, [*earlier, place, *later], cookies, own=len(earlier))
    if later:
        entries = (await profile.tab.session.send("Page.getNavigationHistory"))["entries"]
        await profile.go_to_stub(place, "Page.navigateToHistoryEntry", entryId=entries[-1 - len(later)]["id"])


async def _resume(visit: Visit, shortcut: Shortcut) -> None:
    """Put back what loading does not give, or has changed."""
    point, tab = shortcut.point, visit.profile.tab
    if point.is_route:  # The parent did not load here, so what the load has stored is taken back.
        await ask(tab.top, call(script("enter"), point.storage, []))
        await rewrite_partitions(visit.profile, shortcut.stored.at_start)
        await ask(tab.top, f"{DATABASES}?.keepAgain()")
        visit.policy.restore_points.current = replace(point, tab=tab, document=tab.top)
    scroll = point.storage.get("scroll", (0, 0))
    if point.is_route or any(scroll):
        await ask(tab.top, call(script("resume"), scroll, point.storage.get("focus")))
        await ask(tab.top, f"{WATCHER}?.nextFrame()")
        await visit.look()


async def _sign_in(visit: Visit, origin: str, saved: Origin) -> None:
    await visit.profile.open_stub(origin)
    try:
        await load_storage(visit.profile.tab.top, saved.model_dump())
    except ScriptError as error:
        kind = str(error).partition(":")[0]  # The rest could quote a token.
        raise ForeclickError(
            f"{visit.session.options.login} is no saved login (the browser refuses what it has stored for "
            f"{origin}: {kind}). Make one with `foreclick login URL`."
        ) from None


async def _enter(
    profile: Profile, storage: Json | None, history: list[str], *under_way: Awaitable[object], own: int = -1
) -> None:
    """Make these addresses the tab's history, and give `storage` to the origin of the one at `own`."""
    origins = [origin_of(url) if _is_of(origin_of(url), url) else "" for url in history]
    for index, (origin, entries) in enumerate(groupby(zip(origins, history, strict=True), itemgetter(0))):
        await profile.open_stub(origin)
        tab, urls = profile.tab, [url for _, url in entries]
        sent = [] if index else [tab.session.send("Page.resetNavigationHistory"), *under_way]
        given = storage if origin == origins[own] else None
        await asyncio.gather(*sent, tab.top.evaluate(call(script("enter"), given, urls if origin else [])))


def _is_of(origin: str, url: str) -> bool:
    """Whether a page of this origin may take the address. That of a blob or a blank page is no such."""
    return bool(origin) and url.startswith(f"{origin}/")


def _set_cookies(visit: Visit, cookies: list[Json]) -> Awaitable[object]:
    ours = visit.session.server.cookies(visit.policy.mark)
    jar = [settable(cookie) for cookie in cookies if cookie["name"] not in ours]
    jar += [
        {"name": name, "value": value, "url": origin, "httpOnly": True}
        for name, value in ours.items()
        for origin in visit.session.scope.origins
    ]
    return visit.profile.send("Storage.setCookies", cookies=jar) if jar else asyncio.gather()
