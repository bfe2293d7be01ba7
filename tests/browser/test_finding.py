"""Finding a Chromium, with no help from Playwright's own code."""

import subprocess
import sys

import pytest

from foreclick.browser.cdp import chromium
from foreclick.browser.cdp.chromium import find_chromium
from foreclick.core.errors import ForeclickError

LINUX, MAC = ".cache/ms-playwright", "Library/Caches/ms-playwright"
FULL = "chrome-linux64/chrome"
SHELL = "chrome-headless-shell-linux64/chrome-headless-shell"
TESTING = "Google Chrome for Testing"


@pytest.fixture
def home(tmp_path, monkeypatch):
    """That of a user with no browser."""
    for name in ("FORECLICK_CHROMIUM", "PLAYWRIGHT_BROWSERS_PATH", "XDG_CACHE_HOME"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.setattr(sys, "platform", "linux")
    return tmp_path


def program(file):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.touch(0o755)
    return str(file)


def download(build, inside):
    found = program(build / inside)
    (build / "INSTALLATION_COMPLETE").touch()
    return found


@pytest.mark.parametrize(
    ("platform", "build", "inside"),
    [
        ("linux", f"{LINUX}/chromium-1260", FULL),
        ("linux", f"{LINUX}/chromium-1117", "chrome-linux/chrome"),
        ("linux", f"{LINUX}/chromium_headless_shell-1260", SHELL),
        ("linux", f"{LINUX}/chromium_headless_shell-1148", "chrome-linux/headless_shell"),
        ("darwin", f"{MAC}/chromium-1260", f"chrome-mac-arm64/{TESTING}.app/Contents/MacOS/{TESTING}"),
        ("darwin", f"{MAC}/chromium-1117", "chrome-mac/Chromium.app/Contents/MacOS/Chromium"),
    ],
)
def test_playwrights_download_is_found_in_each_layout(home, monkeypatch, platform, build, inside):
    monkeypatch.setattr(sys, "platform", platform)
    assert download(home / build, inside) == find_chromium()


@pytest.mark.parametrize(
    ("setting", "folder"), [("PLAYWRIGHT_BROWSERS_PATH", "other"), ("XDG_CACHE_HOME", "other/ms-playwright")]
)
def test_a_setting_moves_the_downloads(home, monkeypatch, setting, folder):
    download(home / LINUX / "chromium-1260", FULL)
    monkeypatch.setenv(setting, str(home / "other"))
    assert download(home / folder / "chromium-1200", FULL) == find_chromium()


def test_downloads_inside_playwrights_package_are_found(home, monkeypatch):
    program(home / "playwright/__init__.py")
    monkeypatch.syspath_prepend(home)
    monkeypatch.delitem(sys.modules, "playwright", raising=False)
    monkeypatch.setenv("PLAYWRIGHT_BROWSERS_PATH", "0")
    assert download(home / "playwright/driver/package/.local-browsers/chromium-1260", FULL) == find_chromium()


def test_path_comes_first_and_then_the_newest_whole_download(home):
    download(home / LINUX / "chromium-999", FULL)
    download(home / LINUX / "chromium_tip_of_tree-2000", FULL)
    program(home / LINUX / "chromium-1300" / FULL)  # Its download was cut short.
    full = download(home / LINUX / "chromium-1260", FULL)
    shell = download(home / LINUX / "chromium_headless_shell-1260", SHELL)
    assert (find_chromium(), find_chromium(headless=False)) == (shell, full)
    assert program(home / "bin/chromium") == find_chromium()


def test_an_application_is_found_on_macos(home, monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")
    monkeypatch.setattr(chromium, "_APPLICATIONS", ["Some Chrome"])  # This computer may have a real one.
    assert program(home / "Applications/Some Chrome.app/Contents/MacOS/Some Chrome") == find_chromium()


def test_without_one_the_ways_to_get_one_are_named(home):
    ways = "No Chromium.*apt install.*macOS.*playwright install chromium.*FORECLICK_CHROMIUM"
    with pytest.raises(ForeclickError, match=ways):
        find_chromium()


def test_preview_imports_without_playwright():
    code = "import sys; sys.modules['playwright'] = None; from foreclick import preview, preview_sync"
    subprocess.run([sys.executable, "-c", code], check=True)
