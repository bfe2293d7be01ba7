"""Reaching a state in the browser, and looking at it. A source and its mirror are looked at the same way."""

from collections.abc import Sequence
from contextlib import AbstractAsyncContextManager
from datetime import datetime
from typing import Any

from foreclick.browser.engine import Engine
from foreclick.browser.page import Page
from foreclick.core.errors import ForeclickError, Unscored
from foreclick.core.grammar import make_action, parse_action
from foreclick.core.types import Observation
from foreclick.environment.browser import Browser
from foreclick.mirror.evidence import PageCapture, PageMove
from foreclick.mirror.memory import release_memory

_STILL = "document.fonts.ready.then(() => document.body?.innerText ?? '')"
_LEAN = (
    "--js-flags=--optimize-for-size --max-semi-space-size=1",
    "--in-process-gpu",
    "--enable-features=NetworkServiceInProcess2",
)
_FORGET = "try { localStorage.clear(), sessionStorage.clear() } catch {}"


class LeanBrowser(Browser):
    """It collects its garbage early and has fewer processes, since it loads hundreds of pages in one tab."""

    async def _live_engine(self, *flags: str) -> Engine:
        return await super()._live_engine(*_LEAN, *flags)


def open_page(
    browser: Browser, url: str, moment: datetime, **options: Any
) -> AbstractAsyncContextManager[Page]:
    release_memory()
    options["service_workers"] = "block"  # What a worker answered would be missing from the capture.
    usual: dict[str, Any] = {"seed": 0, "clock": moment, "settle_seconds": 10, "accept_dialogs": False}
    return browser.browse(url, **usual | options)


async def evaluated(page: Page, script: str) -> Any:
    """A script of ours may fail on a page that is leaving, or that has changed what it calls."""
    try:
        return await page.evaluate(script)
    except Unscored:
        raise
    except ForeclickError as error:
        raise Unscored("browser", str(error)) from None


async def reach_state(page: Page, origin: str, address: str, moves: Sequence[PageMove]) -> Observation | None:
    """Open an address with empty storage and take `moves`. Return None if an element is not there."""
    await evaluated(page, _FORGET)
    seen = await page.step(make_action("goto", url=origin + address))
    for move in moves:
        if not (action := move.action_in(seen.parsed)):
            return None
        seen = await page.step(action)
    return seen


async def read_state(page: Page) -> tuple[bytes, str]:
    """Return a screenshot, and the whole page's text."""
    text = await evaluated(page, _STILL)
    return (await page.observe(screenshot=True)).screenshot or b"", str(text)


def describe_state(view: PageCapture) -> str:
    steps = (
        f"{parse_action(each.action).name} {each.element.name or each.element.role}" for each in view.moves
    )
    return ", ".join((view.address, *steps))
