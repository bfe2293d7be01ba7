"""Opening a visit's first document, with the cookies and storage that it is to find."""

from collections.abc import Sequence

from foreclick.browser.cdp import Json
from foreclick.browser.forking.restore_points import RestorePoint
from foreclick.browser.forking.trail import RecordedAction
from foreclick.browser.login import settable
from foreclick.browser.network import STUB_PATH
from foreclick.browser.policy import OUTSIDE
from foreclick.browser.scripts import call, script
from foreclick.browser.visit import Visit
from foreclick.core.errors import Unscored
from foreclick.core.urls import origin_of


async def open_first_page(visit: Visit) -> None:
    """Open the episode's first page, signed in if it has a login."""
    login, url = visit.session.login, visit.session.options.url
    stored = {
        origin_of(each.origin): [(item.name, item.value) for item in each.localStorage]
        for each in login.origins
    }
    async with visit.deadline():
        for origin in stored.keys() - {origin_of(url), ""}:
            if await visit.session.scope.may_open(origin):
                await _prepare(visit, origin, {"local": stored[origin]}, [])
        await _prepare(visit, origin_of(url), {"local": stored.get(origin_of(url))}, [])
        await _set_cookies(visit, [cookie.model_dump() for cookie in login.cookies])
        await visit.load(url, None)
    if visit.policy.locked_out:
        raise Unscored("login", f"{url} could not be opened. {visit.policy.locked_out}")
    if any(tab.unreachable or tab.url.endswith(STUB_PATH) for tab in visit.profile.tabs[:1]):
        why = next(iter(visit.events.errors), "It is a download, or has no content.")
        fix = " Name it in the option `allow`." if OUTSIDE in why else ""
        raise Unscored("site", f"{url} could not be opened. {why}{fix}")


async def open_restored(
    visit: Visit, point: RestorePoint, earlier: list[str], trail: Sequence[RecordedAction]
) -> None:
    """Load a document as it was once loaded, after `trail` and the addresses in `earlier`."""
    visit.trail, visit.policy.action_count, visit.policy.wrote = list(trail), len(trail), point.wrote
    visit.restored_history = bool(earlier)
    async with visit.deadline():
        await _prepare(visit, origin_of(point.url), point.storage, earlier)
        await _set_cookies(visit, point.cookies)
        await visit.load(point.url, point.referrer if earlier else None, point.pointer)


async def _prepare(visit: Visit, origin: str, storage: Json, history: list[str]) -> None:
    await visit.profile.open_stub(origin)
    tab = visit.profile.tab
    await tab.session.send("Page.resetNavigationHistory")
    await tab.top.evaluate(call(script("enter"), storage, history))


async def _set_cookies(visit: Visit, cookies: list[Json]) -> None:
    ours = visit.session.server.cookies(visit.policy.mark)
    jar = [settable(cookie) for cookie in cookies if cookie["name"] not in ours]
    jar += [
        {"name": name, "value": value, "url": origin, "httpOnly": True}
        for name, value in ours.items()
        for origin in visit.session.scope.origins
    ]
    if jar:
        await visit.profile.send("Storage.setCookies", cookies=jar)
