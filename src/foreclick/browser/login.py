"""A saved login, in the form of Playwright's storage state."""

from pathlib import Path
from typing import Literal

from pydantic import BaseModel, Field, ValidationError

from foreclick.browser.devtools import Json
from foreclick.core.errors import ForeclickError
from foreclick.core.saved import read_saved

MAX_LOGIN_BYTES = 32 << 20  # More than settings: one origin alone may keep 5 MB in local storage.
_SETTABLE = ("name", "value", "domain", "path", "secure", "httpOnly", "sameSite", "partitionKey")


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


class Origin(BaseModel):
    origin: str
    localStorage: list[StorageItem] = []


class Login(BaseModel):
    cookies: list[Cookie]
    origins: list[Origin] = []


def read_login(file: Path | None) -> Login:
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
    """A cookie as Chromium reports it, in the form in which it takes one."""
    expiry = {"expires": cookie["expires"]} if cookie["expires"] > 0 else {}
    return {key: cookie[key] for key in _SETTABLE if key in cookie} | expiry
