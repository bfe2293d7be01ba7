"""Saved logins, in the form of Playwright's storage state, and `login`, which has a person make one."""

import asyncio
import os
import sys
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, Self
from urllib.parse import urlsplit

from pydantic import (
    BaseModel,
    Field,
    JsonValue,
    SerializerFunctionWrapHandler,
    ValidationError,
    model_serializer,
    model_validator,
)

from foreclick.browser.cdp import Json, Refused, Session, unless_refused
from foreclick.browser.cdp.chromium import find_chromium, run_chromium
from foreclick.browser.cdp.frames import Frame
from foreclick.browser.network.access import access_flags, authenticate_all_tabs
from foreclick.browser.storage import save_storage
from foreclick.core.access import Access, GivenCredentials, GivenProxy, address_rule, read_access
from foreclick.core.concurrency import sync_twin
from foreclick.core.errors import ForeclickError
from foreclick.core.files import read_saved
from foreclick.core.outputs import OutputFile
from foreclick.core.selection import several
from foreclick.core.urls import origin_of
from foreclick.safety.site_access import SiteAccess

MAX_LOGIN_BYTES = 32 << 20  # More than settings: one origin alone may keep 5 MB in local storage.
_SETTABLE = ("name", "value", "domain", "path", "secure", "httpOnly", "sameSite", "partitionKey")
_OPTIONAL = ("keyPath", "keyPathArray", "indexedDB", "opfs")  # Playwright leaves these out when unused.
_ANSWER_SECONDS = 10
_ELSEWHERE = "Run it on your own computer and copy the file here, or save a storage state with Playwright"


class Cookie(BaseModel):
    name: str = Field(pattern=r"^[^;=\x00-\x1f]*$")
    value: str = Field(pattern=r"^[^;\x00-\x1f]*$")
    domain: str = Field(pattern=r"^[^\s/]+$")
    path: str = Field(default="/", pattern="^/")
    expires: float = Field(default=-1, allow_inf_nan=False)
    httpOnly: bool = False
    secure: bool = False
    sameSite: Literal["Strict", "Lax", "None"] = "Lax"


class StorageItem(BaseModel):
    name: str
    value: str


class StoredRecord(BaseModel):
    key: JsonValue = None
    keyEncoded: JsonValue = None
    value: JsonValue = None
    valueEncoded: JsonValue = None

    @model_validator(mode="after")
    def _has_value(self) -> Self:
        if not self.model_fields_set & {"value", "valueEncoded"}:
            raise ValueError("a record needs `value` or `valueEncoded`")
        return self

    @model_serializer
    def _as_given(self) -> Json:
        """A part that is null differs from one that is not there."""
        return {name: value for name, value in self if name in self.model_fields_set}


class _Sparse(BaseModel):
    @model_serializer(mode="wrap")
    def _without_unused(self, write: SerializerFunctionWrapHandler) -> Json:
        return {
            name: value
            for name, value in write(self).items()
            if name not in _OPTIONAL or value not in (None, [])
        }


class _Keyed(_Sparse):
    name: str
    keyPath: str | None = None
    keyPathArray: list[str] | None = None


class Index(_Keyed):
    multiEntry: bool = False
    unique: bool = False


class ObjectStore(_Keyed):
    autoIncrement: bool = False
    indexes: list[Index] = []
    records: list[StoredRecord] = []


class IndexedDatabase(BaseModel):
    name: str
    version: int = Field(ge=1)
    stores: list[ObjectStore] = []


class PrivateFile(BaseModel):
    path: str
    type: Literal["file", "directory"]
    base64: str = ""


class Origin(_Sparse):
    origin: str
    localStorage: list[StorageItem] = []
    indexedDB: list[IndexedDatabase] = []
    opfs: list[PrivateFile] = []

    @property
    def has_data(self) -> bool:
        return bool(self.localStorage or self.indexedDB or self.opfs)


class Login(BaseModel):
    """The cookies and storage that keep a user signed in."""

    cookies: list[Cookie]
    origins: list[Origin] = []


@dataclass(frozen=True)
class LoginReport:
    """What `login` saved.

    Attributes:
        file, cookies: Where it is, and how many cookies it has.
        origins: Those whose storage was saved.
        left_out: The other hosts that had cookies or storage.
    """

    file: str
    cookies: int
    origins: list[str]
    left_out: list[str]


async def login_async(
    url: str,
    out: str | Path = "foreclick-login.json",
    *,
    allow: Sequence[str] = (),
    http_credentials: GivenCredentials = None,
    proxy: GivenProxy = None,
    ignore_https_errors: bool = False,
) -> LoginReport:
    """Open a site in a window, wait for Enter on the terminal, and save the signed-in session.

    Args:
        url: Where to sign in. That site's cookies, local storage and IndexedDB are saved.
        out: The file to write, as Playwright's storage state. Only its owner can read it.
        allow: Other origins to save too.
        http_credentials, proxy, ignore_https_errors: For a staging site, as for `browse`. They are not saved.

    Raises:
        ForeclickError: There is no display or no terminal, or the site stored nothing.
    """
    if not origin_of(url):
        raise ForeclickError(f"The URL {address_rule(url)}.")
    access = read_access(http_credentials, proxy, ignore_https_errors)
    if not all(origin_of(each) and "*" not in each for each in several(allow)):
        raise ForeclickError("Give --allow one origin with no wildcard, such as https://api.example.com.")
    output = OutputFile(out, "login", is_earlier=_is_saved_login)  # Before anyone troubles to sign in.
    if not has_display():
        raise ForeclickError(f"There is no display to show a browser on. {_ELSEWHERE}.")
    if not (sys.stdin and sys.stdin.isatty()):
        raise ForeclickError(
            f"Signing in needs a terminal, on which you say when you are done. {_ELSEWHERE}."
        )
    left_out = set[str]()
    state = await signed_in_state(
        url, _enter_is_pressed, allow=several(allow), left_out=left_out, access=access
    )
    if not (state.cookies or state.origins):
        advice = f"If the session belongs to {' or '.join(sorted(left_out))}, name its origin with --allow. "
        raise ForeclickError(
            "The site set no cookie and stored nothing. "
            f"{advice * bool(left_out)}Sign in before you press Enter."
        )
    with output.replacing() as scratch:
        scratch.touch(mode=0o600, exist_ok=False)  # Never readable by others, even for a moment.
        scratch.write_text(state.model_dump_json(indent=2), encoding="utf-8")
    origins = [each.origin for each in state.origins]
    return LoginReport(str(output.path), len(state.cookies), origins, sorted(left_out))


login = sync_twin(login_async)


def read_login(file: Path | None) -> Login:
    """Read a saved login. With no file it is empty."""
    if not file:
        return Login(cookies=[])
    try:
        return Login.model_validate_json(read_saved(file, f"the login {file}", MAX_LOGIN_BYTES))
    except ValidationError as error:
        problem = error.errors()[0]  # Its input is left out: that could be a session's key.
        place = ".".join(map(str, problem["loc"])) or "the file"
        why = "no cookie can have this" if problem["type"] == "string_pattern_mismatch" else problem["msg"]
        raise ForeclickError(
            f"{file} is no saved login ({place}: {why}). Make one with `foreclick login URL`."
        ) from None


def settable(cookie: Json) -> Json:
    """Turn a cookie as Chromium reports it into the form in which it takes one."""
    expiry = {"expires": cookie["expires"]} if cookie["expires"] > 0 else {}
    return {key: cookie[key] for key in _SETTABLE if key in cookie} | expiry


def has_display() -> bool:
    return sys.platform != "linux" or bool(os.environ.get("DISPLAY") or os.environ.get("WAYLAND_DISPLAY"))


async def signed_in_state(
    url: str,
    done: Callable[[], Awaitable[None]],
    *,
    allow: Sequence[str] = (),
    left_out: set[str] | None = None,
    headless: bool = False,
    access: Access | None = None,
) -> Login:
    """Return the state of the site and of `allow`, and add the other hosts that have any to `left_out`.

    It is an ordinary window that holds nothing back, since signing in may lead through any other site.
    """
    site = SiteAccess.of(access or Access(), url)
    async with run_chromium(find_chromium(headless=headless), headless, access_flags(site)) as connection:
        authenticate_all_tabs(browser := connection.root, site)
        try:
            await browser.send("Target.createTarget", url=url)
            waits = [asyncio.ensure_future(done()), asyncio.ensure_future(connection.closed.wait())]
            try:
                await asyncio.wait(waits, return_when=asyncio.FIRST_COMPLETED)
            finally:
                for wait in waits:
                    wait.cancel()
            whole = await _state(browser)
        except Refused:
            raise ForeclickError(
                "The browser was closed, so nothing was saved. Leave it open until you have pressed Enter."
            ) from None
    kept = state_of(whole, [url, *allow])
    if left_out is not None:
        left_out.update(each.domain.lstrip(".") for each in whole.cookies if each not in kept.cookies)
        left_out.update(urlsplit(each.origin).netloc for each in whole.origins if each not in kept.origins)
    return kept


def state_of(whole: Login, urls: Sequence[str]) -> Login:
    """Keep the cookies that a browser would send to those sites, and their storage."""
    origins = {twin for url in urls for twin in _spellings(origin_of(url))}
    hosts = {urlsplit(origin).hostname or "" for origin in origins}

    def is_sent(cookie: Cookie) -> bool:
        domain = cookie.domain.strip("[]")
        return any(f".{host}".endswith(domain) if domain[0] == "." else host == domain for host in hosts)

    return Login(
        cookies=list(filter(is_sent, whole.cookies)),
        origins=[each for each in whole.origins if each.origin in origins],
    )


def _spellings(origin: str) -> set[str]:
    """A site often redirects to itself under https, or with or without www."""
    scheme, _, place = origin.partition("://")
    bare = place.removeprefix("www.")
    hosts = (bare,) if bare.startswith("[") else (bare, f"www.{bare}")  # An IPv6 address takes no prefix.
    return {f"{each}://{host}" for each in (scheme, "https") for host in hosts}


async def _state(browser: Session) -> Login:
    targets = (await browser.send("Target.getTargets"))["targetInfos"]
    if not (tabs := [target for target in targets if target["type"] == "page"]):
        raise Refused("no tab is open")
    origins = {each.origin: each for tab in tabs if (each := await _storage(browser, tab))}
    cookies = (await browser.send("Storage.getCookies"))["cookies"]
    return Login(cookies=list(map(Cookie.model_validate, cookies)), origins=list(origins.values()))


async def _storage(browser: Session, tab: Json) -> Origin | None:
    attaching = browser.send("Target.attachToTarget", targetId=tab["targetId"], flatten=True)
    attached = await unless_refused(attaching)
    if not (session := browser.connection.sessions.get(attached.get("sessionId", "gone"))):
        return None
    try:
        saved = await asyncio.wait_for(
            save_storage(Frame("", session, None), for_fork=False), _ANSWER_SECONDS
        )
    except TimeoutError:
        raise ForeclickError("A tab did not answer. Close any dialog before you press Enter.") from None
    except Refused:  # It has closed, or its page has no origin.
        return None
    origin = Origin(origin=saved["origin"], **saved["now"])
    if lost := " and ".join(saved["lost"]):
        print(f"{origin.origin} keeps {lost} that cannot be saved. The login may need it.", file=sys.stderr)
    return origin if origin_of(origin.origin) and origin.has_data else None


async def _enter_is_pressed() -> None:
    prompt = "Sign in in the browser's window. Leave it open, and press Enter here."
    print(prompt, file=sys.stderr, flush=True)
    loop, pressed = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(sys.stdin, pressed.set)  # No thread, which Ctrl-C would have to wait for.
    try:
        await pressed.wait()
    finally:
        loop.remove_reader(sys.stdin)
    sys.stdin.readline()


def _is_saved_login(file: Path) -> bool:
    """Whether it is laid out exactly as `login` writes one."""
    try:
        saved = read_login(file)
    except ForeclickError:
        return False
    return saved.model_dump_json(indent=2).encode() == file.read_bytes()
