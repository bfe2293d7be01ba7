"""`login`: a person signs in, in a visible browser, and the session is saved for later episodes."""

import asyncio
import os
import sys
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from pathlib import Path

from foreclick.browser.chromium import find_chromium, running
from foreclick.browser.devtools import Json, Refused, Session, unless_refused
from foreclick.browser.login import Cookie, Item, Login, Origin
from foreclick.core.errors import ForeclickError
from foreclick.core.files import replacing
from foreclick.core.urls import origin_of
from foreclick.core.waiting import wait_for

_READ_STORAGE = "[location.origin, Object.entries(localStorage)]"
_ANSWER_SECONDS = 10
_ELSEWHERE = "Run it on your own computer and copy the file here, or save a storage state with Playwright"


@dataclass(frozen=True)
class LoginReport:
    """`origins` are those whose local storage was saved."""

    file: str
    cookies: int
    origins: list[str]


def login(url: str, out: str | Path = "foreclick-login.json") -> LoginReport:
    """Open `url` in a window, wait for Enter on the terminal, and save Playwright's storage state."""
    file = Path(out).expanduser()
    if not origin_of(url):
        raise ForeclickError(
            "The URL must start with http:// or https://, and hold no user name or password."
        )
    _check_room(file)
    if not has_display():
        raise ForeclickError(f"There is no display to show a browser on. {_ELSEWHERE}.")
    if not (sys.stdin and sys.stdin.isatty()):
        raise ForeclickError(
            f"Signing in needs a terminal, on which you say when you are done. {_ELSEWHERE}."
        )
    state = wait_for(signed_in_state(url, _enter_is_pressed))
    if not (state.cookies or state.origins):
        raise ForeclickError("The site set no cookie and stored nothing. Sign in before you press Enter.")
    with replacing(file) as scratch:
        scratch.touch(mode=0o600, exist_ok=False)  # Never readable by others, even for a moment.
        scratch.write_text(state.model_dump_json(indent=2), encoding="utf-8")
    return LoginReport(str(file), len(state.cookies), [each.origin for each in state.origins])


def has_display() -> bool:
    return sys.platform != "linux" or bool(os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"))


async def signed_in_state(url: str, done: Callable[[], Awaitable[None]], *, headless: bool = False) -> Login:
    """An ordinary window with nothing intercepted, since signing in may lead through any other site."""
    async with running(await find_chromium(headless=headless), headless) as connection:
        browser = connection.browser
        try:
            await browser.send("Target.createTarget", url=url)
            waits = [asyncio.ensure_future(done()), asyncio.ensure_future(connection.closed.wait())]
            try:
                await asyncio.wait(waits, return_when=asyncio.FIRST_COMPLETED)
            finally:
                for wait in waits:
                    wait.cancel()
            return await _state(browser)
        except Refused:
            raise ForeclickError(
                "The browser was closed, so nothing was saved. Leave it open until you have pressed Enter."
            ) from None


async def _state(browser: Session) -> Login:
    targets = (await browser.send("Target.getTargets"))["targetInfos"]
    if not (tabs := [target for target in targets if target["type"] == "page"]):
        raise Refused("no tab is open")
    origins = {each.origin: each for tab in tabs if (each := await _local_storage(browser, tab))}
    cookies = (await browser.send("Storage.getCookies"))["cookies"]
    return Login(cookies=list(map(Cookie.model_validate, cookies)), origins=list(origins.values()))


async def _local_storage(browser: Session, tab: Json) -> Origin | None:
    attached = await unless_refused(
        browser.send("Target.attachToTarget", targetId=tab["targetId"], flatten=True)
    )
    if not (session := browser.connection.sessions.get(attached.get("sessionId", "gone"))):
        return None
    asked = session.send("Runtime.evaluate", expression=_READ_STORAGE, returnByValue=True)
    try:
        reply = await asyncio.wait_for(unless_refused(asked), _ANSWER_SECONDS)
    except TimeoutError:
        raise ForeclickError("A tab did not answer. Close any dialog before you press Enter.") from None
    origin, items = reply.get("result", {}).get("value") or ("", [])
    if not (origin_of(origin) and items):
        return None
    return Origin(origin=origin, localStorage=[Item(name=name, value=value) for name, value in items])


async def _enter_is_pressed() -> None:
    print(
        "Sign in in the browser's window. Leave it open, and press Enter here.", file=sys.stderr, flush=True
    )
    loop, pressed = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(sys.stdin, pressed.set)  # No thread, which Ctrl-C would have to wait for.
    try:
        await pressed.wait()
    finally:
        loop.remove_reader(sys.stdin)
    sys.stdin.readline()


def _check_room(file: Path) -> None:
    """Before anyone takes the trouble to sign in."""
    folder = next(parent for parent in file.absolute().parents if parent.exists())
    if file.is_dir() or not folder.is_dir() or not os.access(folder, os.W_OK):
        raise ForeclickError(
            f"{file} cannot be written. Give `--out` a file in a folder that you may write to."
        )
