import json
import shlex
import sys
from importlib.metadata import Distribution

import pytest

from foreclick.core import errors
from foreclick.core.errors import ForeclickError

METADATA = """Name: foreclick
Requires-Dist: numpy>=2.2
Requires-Dist: fastapi>=0.115; extra == 'serve'
Requires-Dist: uvicorn<1; extra == "serve"
Requires-Dist: mcp>=2; extra == 'mcp'
"""
PIP = [sys.executable, "-m", "pip", "install"]


@pytest.fixture
def command_after(tmp_path, monkeypatch):
    def install(record, installer="pip"):
        (tmp_path / "METADATA").write_text(METADATA)
        (tmp_path / "INSTALLER").write_text(f"{installer}\n")
        if record:
            (tmp_path / "direct_url.json").write_text(json.dumps(record))
        monkeypatch.setattr(errors, "distribution", lambda _: Distribution.at(tmp_path))
        return shlex.split(errors.how_to_install("serve").removeprefix("Install the serve extra: "))

    return install


def test_a_checkout_is_named_by_its_path_and_stays_editable(command_after, tmp_path):
    (folder := tmp_path / "my code").mkdir()
    assert command_after({"url": folder.as_uri(), "dir_info": {}}) == [*PIP, f"{folder}[serve]"]
    editable = command_after({"url": folder.as_uri(), "dir_info": {"editable": True}})
    assert editable == [*PIP, "--editable", f"{folder}[serve]"]


def test_a_git_url_keeps_its_commit(command_after):
    record = {"url": "https://git.example/f.git", "vcs_info": {"vcs": "git", "commit_id": "abc"}}
    assert command_after(record) == [*PIP, "foreclick[serve] @ git+https://git.example/f.git@abc"]


def test_a_local_git_url_gets_a_host(command_after, tmp_path):
    record = {"url": tmp_path.as_uri(), "vcs_info": {"vcs": "git", "commit_id": "abc"}}
    assert command_after(record) == [*PIP, f"foreclick[serve] @ git+file://localhost{tmp_path}@abc"]


def test_a_wheel_is_named_by_its_path_or_address(command_after, tmp_path):
    (wheel := tmp_path / "f.whl").touch()
    assert command_after({"url": wheel.as_uri(), "archive_info": {}}) == [*PIP, f"{wheel}[serve]"]
    fetched = command_after({"url": "https://files.example/f.whl", "archive_info": {}})
    assert fetched == [*PIP, "foreclick[serve] @ https://files.example/f.whl"]


def test_with_no_origin_the_packages_are_named_and_foreclick_is_not(command_after, tmp_path):
    for record in (None, {"url": (tmp_path / "deleted.whl").as_uri(), "archive_info": {}}):
        assert command_after(record) == [*PIP, "fastapi>=0.115", "uvicorn<1"]


def test_what_uv_installed_is_extended_by_uv(command_after):
    assert command_after(None, "uv")[:5] == ["uv", "pip", "install", "--python", sys.executable]


def test_a_failed_import_names_its_package_and_the_extra():
    expected = r"^`api` needs absent\. Install the serve extra"
    with pytest.raises(ForeclickError, match=expected), errors.require_extra("serve", "`api`"):
        __import__("absent.module")
