import shutil
from typing import NamedTuple

import pytest
from support.notebook import Notebook

import foreclick


class Made(NamedTuple):
    folder: object
    report: object
    requests: list


@pytest.fixture(scope="session")
def made(tmp_path_factory):
    """Its source has stopped."""
    folder = tmp_path_factory.mktemp("mirrored")
    with Notebook() as app:
        options = {"login": app.login(folder), "rate": 500, "new_tasks": 6}
        report = foreclick.mirror_site(
            app.url, folder / "notes", authorized=True, allow_writes=True, **options
        )
    return Made(folder / "notes", report, app.requests)


@pytest.fixture
def copy(made, tmp_path):
    return shutil.copytree(made.folder, tmp_path / "notes")
