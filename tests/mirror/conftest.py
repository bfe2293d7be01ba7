import os
import shutil
from pathlib import Path
from typing import NamedTuple

import pytest
from filelock import FileLock
from pydantic import TypeAdapter
from support.notebook import Notebook
from support.web import Request

import foreclick
from foreclick.mirror import survey
from foreclick.mirror.evidence import Capture, FormUse, PageCapture
from foreclick.mirror.report import MirrorReport
from foreclick.mirror.walks import SourceSurvey


class Made(NamedTuple):
    folder: Path
    report: MirrorReport
    requests: list[Request]


def once(tmp_path_factory, name, make):
    """Make a mirror in the first worker that needs it. The others read what that one wrote."""
    own, adapter = tmp_path_factory.getbasetemp(), TypeAdapter(Made)
    place = (own.parent if "PYTEST_XDIST_WORKER" in os.environ else own) / name
    with FileLock(place.with_suffix(".lock")):
        if not (file := place / "made.json").exists():
            shutil.rmtree(place, ignore_errors=True)
            place.mkdir()
            file.write_bytes(adapter.dump_json(make(place / "notes")))
    return adapter.validate_json(file.read_bytes())


def forget(capture, *kinds):
    for kind in kinds:
        for each in capture.notes(kind):
            capture.forget(kind, each.key)


def mirror_notebook(folder, new_tasks):
    with Notebook() as app, pytest.MonkeyPatch.context() as patch:
        patch.setattr(survey, "OF_A_KIND", 1)
        options = {"login": app.login(folder.parent), "rate": 9999, "new_tasks": new_tasks}
        report = foreclick.mirror_site(app.url, folder, authorized=True, allow_writes=True, **options)
    return Made(folder, report, app.requests)


@pytest.fixture(scope="session")
def made(tmp_path_factory):
    """A whole mirror, whose source has stopped. No test may change it."""
    return once(tmp_path_factory, "mirrored", lambda folder: mirror_notebook(folder, 6))


@pytest.fixture(scope="session")
def stateless(made, tmp_path_factory):
    """The same without the states, walks and steps of a browser, so that verifying it starts no browser."""

    def make(folder):
        with Capture(shutil.copytree(made.folder, folder), writable=True) as capture:
            forget(capture, PageCapture, SourceSurvey, FormUse)
        (folder / "contract.json").unlink()
        return mirror_notebook(folder, 0)

    return once(tmp_path_factory, "stateless", make)


@pytest.fixture
def copy(stateless, tmp_path):
    return shutil.copytree(stateless.folder, tmp_path / "notes")


@pytest.fixture
def whole_copy(made, tmp_path):
    """With the states, and without the walks and steps, which take longest."""
    with Capture(folder := shutil.copytree(made.folder, tmp_path / "whole"), writable=True) as capture:
        forget(capture, SourceSurvey, FormUse)
    return folder
