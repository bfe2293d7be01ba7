import pytest
from support.site import sample_store

from foreclick import train_world


@pytest.fixture(scope="session")
def store(tmp_path_factory):
    with sample_store(tmp_path_factory.mktemp("store"), count=100) as store:
        return store.folder


@pytest.fixture(scope="session")
def memory(store, tmp_path_factory):
    train_world(store, folder := tmp_path_factory.mktemp("models") / "memory")
    return folder
