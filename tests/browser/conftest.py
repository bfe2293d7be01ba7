from contextlib import asynccontextmanager

import pytest
from browser.driving import hurry
from support.patience import PATIENT
from support.web import Web

from foreclick.browser.forking.variation import KnownVariation


@pytest.fixture(scope="session")
def server():
    with Web() as shared:
        yield shared


@pytest.fixture
def web(server):
    yield server
    server.routes.clear()
    server.requests.clear()


@pytest.fixture
def episode(browser, web):
    """A new episode on a page with this body."""
    return lambda body, **options: browser.browse(web.serve(body), **options)


@pytest.fixture(scope="module")
async def warm_page(browser, server):
    async with browser.browse(f"{server.url}/start") as page:
        yield page


@pytest.fixture
def show(warm_page, web, episode):
    """As `episode`, but where no option is given it resets a warm page, which is several times cheaper."""

    @asynccontextmanager
    async def reused(body):
        web.serve(body, "/start")
        hurry(warm_page, **PATIENT)
        warm_page._session.restless.clear()
        warm_page._session.variation = KnownVariation([])
        await warm_page.reset()
        try:
            yield warm_page
        finally:
            await warm_page._visit.end()  # Or its timers and polls would run on into the next test.

    return lambda body, **options: episode(body, **options) if options else reused(body)
