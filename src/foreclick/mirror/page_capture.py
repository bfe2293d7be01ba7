"""Reaching a state in the browser, and looking at it. A source and its mirror are looked at the same way."""

from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager
from datetime import datetime
from typing import Any

from foreclick.browser.page import Page
from foreclick.core.grammar import make_action, parse_action
from foreclick.core.types import Observation
from foreclick.environment.browser import Browser
from foreclick.mirror.evidence import PageCapture, PageMove

_STILL = "document.fonts.ready.then(() => document.body?.innerText ?? '')"
_FORGET = "localStorage.clear(), sessionStorage.clear()"


def viewing(
    browser: Browser, url: str, moment: datetime, **options: Any
) -> AbstractAsyncContextManager[Page]:
    return browser.browse(url, seed=0, clock=moment, settle_seconds=10, accept_dialogs=False, **options)


async def reach(page: Page, origin: str, address: str, moves: Sequence[PageMove]) -> Observation | None:
    """None if an element is not there. What an earlier state left in the browser is dropped first."""
    await page.evaluate(_FORGET)
    seen = await page.step(make_action("goto", url=origin + address))
    for move in moves:
        if not (action := move.action_in(seen.parsed)):
            return None
        seen = await page.step(action)
    return seen


async def look(page: Page) -> tuple[bytes, str]:
    """A screenshot, and the whole page's text."""
    text = await page.evaluate(_STILL)
    return (await page.observe(screenshot=True)).screenshot or b"", str(text)


def described(sight: PageCapture) -> str:
    steps = (
        f"{parse_action(each.action).name} {each.element.name or each.element.role}" for each in sight.moves
    )
    return ", ".join((sight.address, *steps))
