import fcntl
import gc
import os
import warnings

import pytest
from support.kept_apps import KeptApps
from support.kept_chromium import KeptChromium
from support.patience import PatientBrowser
from support.web import Web

from foreclick.arena.host.seeds import cache_folder
from foreclick.environment.sites import Arena


def pytest_configure():
    """The workers fill the cores already, so a library's own threads would only spin and wait."""
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    os.environ.setdefault("TOKENIZERS_PARALLELISM", "false")
    gc.set_threshold(50_000)  # As the command line does.


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    """In a new venv, an import compiles. The first worker to reach a file does that, and the others wait."""
    if not isinstance(collector, pytest.Module):
        return (yield)
    with collector.path.open() as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            fcntl.flock(file, fcntl.LOCK_SH)
        return (yield)


def pytest_collection_finish():
    gc.freeze()  # What was imported stays, so no collection need search it again.


@pytest.fixture(scope="session", autouse=True)
def private_reply_cache(tmp_path_factory):
    """A reply that an earlier run cached would hide a fault. Downloaded models and built sites are kept."""
    from huggingface_hub.constants import HF_HOME

    built = cache_folder()
    built.mkdir(parents=True, exist_ok=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HF_HOME", HF_HOME)
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        cache_folder().parent.mkdir()
        cache_folder().symlink_to(built)
        yield


@pytest.fixture(scope="session")
def anyio_backend():
    return "asyncio"


@pytest.fixture(scope="module")
def no_earlier_garbage():
    """For tests that fail on a warning. What another module left open warns whenever it is collected."""
    with warnings.catch_warnings(action="ignore"):
        gc.collect()


@pytest.fixture(scope="session")
def kept_apps():
    yield (apps := KeptApps())
    apps.stop()


@pytest.fixture(scope="module")
def with_kept_apps(kept_apps):
    """Each `Arena` that the module makes, such as a `run`'s, uses the apps that are running already."""
    start = Arena.__init__

    def start_with_them(arena):
        start(arena)
        kept_apps.lend_to(arena)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(Arena, "__init__", start_with_them)
        yield


@pytest.fixture(scope="module")
def with_kept_chromium():
    """Each `Browser` that the module opens, such as a `run`'s, takes over the Chromium of the last."""
    kept = KeptChromium()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("foreclick.environment.browser.run_chromium", kept.run)
        yield
    kept.stop()


@pytest.fixture(scope="session")
async def browser(anyio_backend, kept_apps):
    async with PatientBrowser() as shared:
        kept_apps.lend_to(shared.arena)
        yield shared


@pytest.fixture
def web():
    with Web() as server:
        yield server
