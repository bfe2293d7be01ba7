import pytest


@pytest.fixture(scope="session", autouse=True)
def private_reply_cache(tmp_path_factory):
    """A reply that an earlier run cached would hide a fault. Downloaded models stay where they are."""
    from huggingface_hub.constants import HF_HOME

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("HF_HOME", HF_HOME)
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield
