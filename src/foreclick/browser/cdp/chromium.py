"""Finding and running Chromium. It never outlives this process, and neither does its profile."""

import asyncio
import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager, suppress
from importlib.util import find_spec
from itertools import chain, product
from pathlib import Path
from typing import IO, Any

from foreclick.browser.cdp import Connection, Json, Refused
from foreclick.core.errors import ForeclickError
from foreclick.core.text import clip, legible
from foreclick.core.urls import origin_of
from foreclick.safety.origins import is_loopback

SETTING = "FORECLICK_CHROMIUM"
NO_SANDBOX = "FORECLICK_NO_SANDBOX"
HOW_TO_GET_IT = (
    "Install Chromium (`apt install chromium`, Google Chrome on macOS, or "
    f"`pip install playwright && playwright install chromium`), or put its path in {SETTING}."
)
_MAY_BE_FULL = f"Check the free space in the temporary folder. If there is some: {HOW_TO_GET_IT}"

_NAMES = ("chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome")
# The same engine with no window around it, which saves about a quarter of the work of a page load.
_SHELLS = ("chromium-headless-shell", "chrome-headless-shell")
_APPLICATIONS = ("Chromium", "Google Chrome")
# Within one of Playwright's downloads. The names depend on the platform, and on Playwright's version.
_DOWNLOADED = ("chrome-linux*/chrome", "chrome-mac*/*.app/Contents/MacOS/*")
_DOWNLOADED_SHELLS = ("chrome-*/chrome-headless-shell", "chrome-*/headless_shell")
_START_SECONDS, _STOP_SECONDS = 60, 5

_FEATURES_OFF = (
    # Each would make a navigation build a new frame or process, or keep an old page alive.
    "BackForwardCache,RenderDocument,ProactivelySwapBrowsingInstance,Prerender2,PaintHolding",
    # Parts of a window that nobody sees, each with a renderer of its own.
    "WebUIOmniboxPopup,WebUIOmniboxAimPopup,WebUIOmniboxFullPopup,InitialWebUI,SpareRendererForSitePerProcess",
    # They call other hosts, or change what a page gets.
    "Translate,OptimizationHints,MediaRouter,AutofillServerCommunication,HttpsUpgrades",
    "NetworkTimeServiceQuerying,DeferRendererTasksAfterInput",
    # Their reports are POSTs that no interception reaches.
    "Reporting,NetworkErrorLogging",
    # It would ask for a page ahead of its service worker, which no interception reaches either.
    "ServiceWorkerAutoPreload",
)
_FLAGS = (
    "--remote-debugging-pipe",
    "--no-startup-window",
    "--no-first-run",
    "--enable-automation",
    "--password-store=basic",
    "--use-mock-keychain",
    "--mute-audio",
    "--allow-pre-commit-input",
    "--disable-background-networking",
    "--disable-background-timer-throttling",
    "--disable-backgrounding-occluded-windows",
    "--disable-renderer-backgrounding",
    "--disable-breakpad",
    "--disable-component-update",
    "--disable-component-extensions-with-background-pages",
    "--disable-default-apps",
    "--disable-dev-shm-usage",
    "--disable-extensions",
    "--disable-field-trial-config",
    "--disable-hang-monitor",
    "--disable-ipc-flooding-protection",
    "--disable-popup-blocking",
    "--disable-smooth-scrolling",
    "--disable-sync",
    f"--disable-features={','.join(_FEATURES_OFF)}",
)
_HEADLESS = (
    "--headless",
    "--disable-gpu",
    "--hide-scrollbars",
    # Without these, pages take a headless browser for a device that has no mouse.
    "--blink-settings=primaryHoverType=2,availableHoverTypes=2,primaryPointerType=4,availablePointerTypes=4",
)
# Chromium exits when its pipe closes, even if we were killed. This shell then clears up after it.
_KEEPER = '"$@" 3<&0 4<&0 </dev/null; trap "" TERM; kill 0; rm -rf -- "$0" || { sleep 1; rm -rf -- "$0"; }'
# This one waits until our end of its input closes, as it does however we end, and kills that process group.
_KILLER = 'read -r _; kill -KILL "-$1"; rm -rf -- "$0" || { sleep 1; rm -rf -- "$0"; }'


def find_chromium(named: str | Path | None = None, *, headless: bool = True) -> str:
    """Find the Chromium that is named, or in the setting, on PATH, among Playwright's, or in Applications."""
    if named := named or os.environ.get(SETTING):
        if found := shutil.which(os.path.expanduser(named)):  # noqa: PTH111
            return found
        raise ForeclickError(f"{named} is not a program that can be run. {HOW_TO_GET_IT}")
    names = (*_SHELLS, *_NAMES) if headless else _NAMES
    candidates = chain(names, _playwright_downloads(headless), _mac_applications())
    if found := next(filter(None, map(shutil.which, candidates)), None):
        return found
    raise ForeclickError(f"No Chromium was found. {HOW_TO_GET_IT}")


async def sandbox_refusal(url: str) -> str:
    """Say why a page may not be opened, or nothing if it may. As root, Chromium has no sandbox."""
    if os.geteuid() != 0 or _has_agreed_to_no_sandbox() or await is_loopback(url):
        return ""
    return (
        f"{origin_of(url)} was not opened: it is not on this machine, and as root Chromium has no sandbox. "
        f"Run as another user, or set {NO_SANDBOX}=1 if you trust its pages."
    )


@asynccontextmanager
async def run_chromium(
    program: str, headless: bool, extra_flags: Sequence[str] = (), *, ends_abruptly: bool = False
) -> AsyncIterator[Connection]:
    """Run Chromium with a temporary profile until the block ends.

    Chromium sends every paused request when its pipe closes. If it `ends_abruptly`, it holds both ends of the
    pipe, so that this never happens, and it is killed when the block or this process ends.
    """
    if sys.platform == "win32":
        raise ForeclickError("The browser needs Linux or macOS. On Windows, run Foreclick in WSL.")
    ours, theirs = socket.socketpair()
    with tempfile.TemporaryFile() as log:
        with theirs:
            keeper = _start([program, *extra_flags], headless, theirs, log, [ours.fileno()] * ends_abruptly)
        killer = _start_killer(keeper) if ends_abruptly else None
        end, pipe = await asyncio.get_running_loop().create_unix_connection(_Pipe, sock=ours)
        try:
            await _greet(pipe.connection, program, log)
            yield pipe.connection
        finally:
            end.close()
            if killer:
                await asyncio.to_thread(killer.communicate)
            await asyncio.to_thread(_wait_for_exit, keeper)


def flags_for(*, headless: bool) -> list[str]:
    has_no_sandbox = os.geteuid() == 0 or _has_agreed_to_no_sandbox()
    return [*_FLAGS, *(_HEADLESS if headless else ()), *["--no-sandbox"] * has_no_sandbox]


def _has_agreed_to_no_sandbox() -> bool:
    return os.environ.get(NO_SANDBOX, "").strip().lower() not in ("", "0", "false", "no", "off")


def _playwright_downloads(headless: bool) -> Iterator[str]:
    """List the programs that `playwright install` has finished downloading, the newest first."""
    finished = (mark.parent for mark in _playwright_folder().glob("*/INSTALLATION_COMPLETE"))
    builds = [each for each in finished if re.fullmatch(r"chromium(_headless_shell)?-\d+", each.name)]
    for build in sorted(builds, key=lambda each: (int(each.name.partition("-")[2]), each.name), reverse=True):
        for pattern in (*_DOWNLOADED_SHELLS, *_DOWNLOADED) if headless else _DOWNLOADED:
            yield from map(str, build.glob(pattern))


def _playwright_folder() -> Path:
    named = os.environ.get("PLAYWRIGHT_BROWSERS_PATH")
    if named == "0" and (package := find_spec("playwright")) and package.origin:  # Inside its own package.
        return Path(package.origin).parent / "driver/package/.local-browsers"
    if named:
        return Path(named).absolute()
    if sys.platform == "darwin":
        return _home() / "Library/Caches/ms-playwright"
    return Path(os.environ.get("XDG_CACHE_HOME") or _home() / ".cache", "ms-playwright")


def _mac_applications() -> list[str]:
    places = product((Path("/"), _home()), _APPLICATIONS if sys.platform == "darwin" else ())
    return [str(folder / f"Applications/{name}.app/Contents/MacOS/{name}") for folder, name in places]


def _home() -> Path:
    return Path(os.path.expanduser("~"))  # noqa: PTH111 - `Path.home` raises for a user with no home.


class _Pipe(asyncio.BufferedProtocol):
    """The transport on Chromium's own pipe. No port is open, and no other process sits in between."""

    def __init__(self) -> None:
        self.connection = Connection(self._write)
        self._unfinished: list[bytes] = []
        self._unsent: list[bytes] = []
        self._buffer = memoryview(bytearray(2**18))

    def connection_made(self, transport: Any) -> None:
        self._socket: asyncio.Transport = transport

    def get_buffer(self, sizehint: int) -> memoryview:
        return self._buffer

    def buffer_updated(self, nbytes: int) -> None:
        *ends, rest = bytes(self._buffer[:nbytes]).split(b"\0")
        for end in ends:
            whole, self._unfinished = b"".join((*self._unfinished, end)), []
            self.connection.read(whole)
        self._unfinished.append(rest)

    def connection_lost(self, exc: Exception | None) -> None:
        self.connection.end("Chromium has exited")

    def _write(self, message: Json) -> None:
        """Commands that are sent in a row go out together, so that Chromium is woken once."""
        if not self._unsent:
            asyncio.get_running_loop().call_soon(self._flush)
        self._unsent.append(json.dumps(message, ensure_ascii=False).encode(errors="replace") + b"\0")

    def _flush(self) -> None:
        unsent, self._unsent = self._unsent, []
        if not self._socket.is_closing():
            self._socket.write(b"".join(unsent))


def _start(
    program: list[str], headless: bool, pipe: socket.socket, log: IO[bytes], kept_open: Sequence[int]
) -> subprocess.Popen[bytes]:
    profile = tempfile.mkdtemp(prefix="foreclick-profile-")
    flags = [*flags_for(headless=headless), f"--user-data-dir={profile}"]
    command = ["/bin/sh", "-c", _KEEPER, profile, *program, *flags]
    # In a session of its own, so that Ctrl-C reaches us first and `kill 0` reaches nothing else.
    return subprocess.Popen(
        command, stdin=pipe.fileno(), stdout=log, stderr=log, start_new_session=True, pass_fds=kept_open
    )


def _start_killer(keeper: subprocess.Popen[bytes]) -> subprocess.Popen[bytes]:
    command, unread = ["/bin/sh", "-c", _KILLER, _profile_of(keeper), str(keeper.pid)], subprocess.DEVNULL
    return subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=unread, stderr=unread, start_new_session=True
    )


def _profile_of(keeper: subprocess.Popen[bytes]) -> str:
    return str(keeper.args[3])  # type: ignore[index]


async def _greet(connection: Connection, program: str, log: IO[bytes]) -> None:
    try:
        await asyncio.wait_for(connection.root.send("Browser.getVersion"), _START_SECONDS)
    except (Refused, TimeoutError):
        log.seek(0)
        said = legible(log.read().decode(errors="replace"))
        fix = f"Set {NO_SANDBOX}=1 if you trust the pages." if "sandbox" in said else _MAY_BE_FULL
        raise ForeclickError(f"{program} did not start ({clip(said, 400) or 'no output'}). {fix}") from None


def _wait_for_exit(keeper: subprocess.Popen[bytes]) -> None:
    try:
        keeper.wait(_STOP_SECONDS)
    except subprocess.TimeoutExpired:
        with suppress(ProcessLookupError):
            os.killpg(keeper.pid, signal.SIGKILL)
        keeper.wait()
        shutil.rmtree(_profile_of(keeper), ignore_errors=True)
