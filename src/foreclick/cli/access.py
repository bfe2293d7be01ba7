"""The flags that every command has which opens a live site."""

import inspect
import json
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any

from typer import Option

from foreclick.core.errors import ForeclickError

_SITE_PASSWORD, _PROXY_PASSWORD = "FORECLICK_HTTP_PASSWORD", "FORECLICK_PROXY_PASSWORD"

AccessFlags = dict[str, Any]


def with_access_flags(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command these flags in place of its parameter `access`, which gets them as keyword arguments."""
    flags, signature = inspect.signature(_read_flags).parameters, inspect.signature(command)

    @wraps(command)
    def flagged(**given: Any) -> None:
        access = _read_flags(**{name: given.pop(name) for name in flags if name in given})
        command(**given, access=access)

    own = signature.parameters.values()
    parameters = [each for old in own for each in (flags.values() if old.name == "access" else [old])]
    flagged.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    flagged.__annotations__ = {each.name: each.annotation for each in parameters}
    return flagged


def _read_flags(
    *,
    http_credentials: Annotated[
        list[str] | None,
        Option(
            metavar="USER",
            help=f"For the start's HTTP authentication, with the password in {_SITE_PASSWORD}. "
            "Or USER:PASSWORD, or JSON with an origin. Repeatable.",
        ),
    ] = None,
    proxy: Annotated[
        str | None,
        Option(
            metavar="URL",
            help=f"Such as http://USER@HOST:3128, with the password in {_PROXY_PASSWORD}. "
            "Or JSON with a bypass. Default: http_proxy and https_proxy.",
        ),
    ] = None,
    ignore_https_errors: Annotated[
        bool, Option("--ignore-https-errors", help="Accept any certificate, such as a self-signed one.")
    ] = False,
) -> AccessFlags:
    return {
        "http_credentials": [_credentials(each) for each in http_credentials or ()],
        "proxy": None if proxy is None else _proxy(proxy),
        "ignore_https_errors": ignore_https_errors,
    }


def _credentials(text: str) -> dict[str, Any]:
    short = dict(zip(("username", "password"), text.split(":", 1), strict=False))
    return {"password": {"env": _SITE_PASSWORD}} | (_json(text, "--http-credentials") or short)


def _proxy(text: str) -> dict[str, Any]:
    from foreclick.core.access import read_access

    settings = read_access(None, _json(text, "--proxy") or text, False).proxy
    given = dict(settings or {})
    if given["username"] and not given["password"]:
        given["password"] = {"env": _PROXY_PASSWORD}
    return given


def _json(text: str, flag: str) -> dict[str, Any]:
    try:
        return dict(json.loads(text)) if text.lstrip().startswith("{") else {}
    except json.JSONDecodeError as error:
        raise ForeclickError(f"{flag} is not valid JSON: {error.msg}, at character {error.colno}.") from None
