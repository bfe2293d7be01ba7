import inspect

import pytest
from playwright.async_api import async_playwright
from support.web import Web

import foreclick


@pytest.fixture(scope="module")
def site():
    with Web() as server:
        yield server


@pytest.fixture(scope="module")
async def playwright(anyio_backend):
    async with async_playwright() as started:
        yield started


class Approver:
    """Answers each write as `answer` does, and keeps it."""

    def __init__(self):
        self.writes, self.answer = [], lambda write: True

    async def __call__(self, write):
        self.writes.append(write)
        answer = self.answer(write)
        return await answer if inspect.isawaitable(answer) else answer


@pytest.fixture(scope="module")
async def running(playwright, site):
    approver = Approver()
    async with foreclick.guard(site.serve("<h1>Start</h1>"), approve=approver, headless=True) as guarded:
        guarded.approver, guarded.browser = approver, await playwright.chromium.connect_over_cdp(guarded.cdp)
        yield guarded


@pytest.fixture
async def guarded(running):
    """One guard and one agent for a whole module. Each test begins with no write and with the first tab."""
    running.approver.writes, running.approver.answer = [], lambda write: True
    running.context = running.browser.contexts[0]
    yield running
    for page in running.context.pages[1:]:
        await page.close()
