import pytest
from playwright.async_api import async_playwright, expect
from support.errands import errand_store
from support.site import sample_store
from support.viewing import marked_up, serving

import foreclick
from foreclick.browser.cdp.chromium import find_chromium
from foreclick.reports.stored import keep_curve
from foreclick.store import StoreFolder

expect.set_options(timeout=30_000)


@pytest.fixture(scope="session")
def measured(tmp_path_factory):
    """A store S with imported walks, errands, markup and every kind of result, and a model M."""
    folder = tmp_path_factory.mktemp("measured")
    store, model = errand_store(folder / "S", 50), folder / "M"
    sample_store(store, 60).close()
    foreclick.train_world(store, model)
    foreclick.bench_match(store, [model], judges=["lexical"])
    foreclick.bench_rank(store, ["rules"])
    with StoreFolder(store, create=True) as opened:
        opened.add([marked_up(1), marked_up(2)])
    keep_curve(store, folder / "tuned", [{"stage": "sft", "step": n, "loss": 1 / n} for n in range(1, 300)])
    return folder


@pytest.fixture(scope="session")
def viewer(measured):
    with serving(measured / "S", "--world-model", measured / "M") as url:
        yield url


@pytest.fixture(scope="session")
async def chromium(anyio_backend):
    async with async_playwright() as playwright:
        yield await playwright.chromium.launch(executable_path=find_chromium())


@pytest.fixture
async def page(chromium):
    """A test fails if its pages log an error, open a dialog or ask another host for anything."""
    context = await chromium.new_context(viewport={"width": 1280, "height": 800})
    opened, faults = await context.new_page(), []
    opened.set_default_timeout(90_000)
    own = ("http://127.0.0.1:", "file:", "data:")
    opened.on("console", lambda message: message.type in ("error", "warning") and faults.append(message.text))
    opened.on("pageerror", lambda error: faults.append(error))
    opened.on("dialog", lambda dialog: faults.append(dialog))
    opened.on("request", lambda request: request.url.startswith(own) or faults.append(request.url))
    yield opened
    await context.close()
    assert faults == []
