"""Opening the guard's first tab, signed in if there is a login."""

import asyncio
from contextlib import suppress

from foreclick.browser.cdp import Refused, Session
from foreclick.browser.cdp.frames import Frame
from foreclick.browser.login import Login, settable
from foreclick.browser.network import STUB_PATH
from foreclick.browser.network.access import load_failure
from foreclick.browser.storage import load_storage
from foreclick.core.errors import ForeclickError
from foreclick.core.urls import origin_of
from foreclick.guarding.tab import GuardedTab
from foreclick.guarding.targets import Targets

_ANSWER_SECONDS, _LOAD_SECONDS = 60, 10


async def open_first_tab(root: Session, targets: Targets, url: str, login: Login, stubs: set[str]) -> None:
    """An address in `stubs` gets an empty page, in which an origin's storage can be written."""
    try:
        tab = targets.tabs[(await root.send("Target.createTarget", url="about:blank"))["targetId"]]
        if login.cookies:
            await root.send(
                "Storage.setCookies", cookies=[settable(each.model_dump()) for each in login.cookies]
            )
        for saved in (each for each in login.origins if origin_of(each.origin)):
            stubs.add(stub := origin_of(saved.origin) + STUB_PATH)
            await _load(tab, stub)
            await load_storage(Frame(tab.id, tab.session, None), saved.model_dump())
        await _load(tab, url)
        tab.session.send("Page.resetNavigationHistory")
    except Refused as refusal:
        kind = str(refusal).partition(":")[0]  # The rest could quote a token.
        raise ForeclickError(
            f"{origin_of(url)} could not be opened ({kind}). Check its address, and any login."
        ) from None


async def _load(tab: GuardedTab, url: str) -> None:
    await tab.wait_for_scripts()
    tab.loaded.clear()
    try:
        reply = await asyncio.wait_for(tab.session.send("Page.navigate", url=url), _ANSWER_SECONDS)
    except TimeoutError:
        raise ForeclickError(f"{origin_of(url)} did not answer within {_ANSWER_SECONDS} seconds.") from None
    if (error := reply.get("errorText")) and "ERR_HTTP_RESPONSE_CODE" not in error:
        raise ForeclickError(f"{origin_of(url)} could not be opened. {load_failure(error)}")
    with suppress(TimeoutError):  # It may be waiting for a write of its own.
        await asyncio.wait_for(tab.loaded.wait(), _LOAD_SECONDS)
