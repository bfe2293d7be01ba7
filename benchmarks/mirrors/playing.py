"""A workflow in a fresh browser context, and how it ended."""

from contextlib import suppress
from pathlib import Path
from typing import NamedTuple
from urllib.parse import urlsplit

from playwright.sync_api import Browser, Error
from steps import Workflow

_STEP_MS, _LOAD_MS = 15_000, 60_000


class Ending(NamedTuple):
    """`failure` is empty if it passed."""

    failure: str
    text: str
    screenshot: bytes


def play(
    browser: Browser, workflow: Workflow, url: str, login: Path | None = None, har: Path | None = None
) -> Ending:
    """With `har`, that archive answers in place of a server."""
    with browser.new_context(viewport={"width": 1280, "height": 720}, storage_state=login) as context:
        context.route(lambda each: urlsplit(each).hostname != "127.0.0.1", lambda route: route.abort())
        if har:
            context.route_from_har(har, not_found="abort")
        page, failure = context.new_page(), ""
        page.set_default_timeout(_STEP_MS)
        page.set_default_navigation_timeout(_LOAD_MS)
        page.on("dialog", lambda dialog: dialog.accept())
        for number, step in enumerate((lambda page: page.goto(url), *workflow.steps)):
            try:
                step(page)
                page.wait_for_load_state()
            except (Error, AssertionError) as error:
                failure = f"step {number}: {' '.join(str(error).split())[:200]}"
                break
        with suppress(Error):
            page.wait_for_load_state("networkidle", timeout=_STEP_MS)
        text = page.evaluate("document.body?.innerText ?? ''")
        return Ending(failure, text, page.screenshot(animations="disabled"))
