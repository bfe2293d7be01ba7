"""What lets a client in to a staging site: its password, a proxy, and leave to trust its certificate.

The names and shapes are Playwright's. Options, flags and task files all share these.
"""

import os
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Literal, Self
from urllib.parse import unquote

from pydantic import (
    AfterValidator,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    field_serializer,
    model_validator,
)

from foreclick.core.checks import Record
from foreclick.core.errors import ForeclickError
from foreclick.core.urls import origin_of

GivenCredentials = Mapping[str, Any] | Sequence[Mapping[str, Any]] | None
GivenProxy = Mapping[str, Any] | str | None

CREDENTIALS_OPTION = "`http_credentials` (--http-credentials)"
PROXY_OPTION = "`proxy` (--proxy)"
HOW_TO_TRUST = "If you trust the site, give `ignore_https_errors` (--ignore-https-errors)."

_WITHHELD = "•" * 8  # In place of a password that is written down.
_PROXY_PORTS = {"http": 80, "https": 443, "socks4": 1080, "socks5": 1080}


class FromEnvironment(Record):
    """A secret that is read from the environment variable `env` when an episode runs."""

    env: str = Field(pattern=r"^[A-Za-z_]\w*$")


def _bare_origin(url: str) -> str:
    if not (origin := origin_of(url)) or "*" in origin:
        raise ValueError("give one origin, such as https://staging.example.com, with no password or wildcard")
    return origin


def _proxy_server(server: str) -> str:
    """Spell it as scheme://host:port."""
    scheme, _, place = server.strip().rpartition("://")
    scheme = {"": "http", "socks": "socks5", "socks5h": "socks5"}.get(scheme.lower(), scheme.lower())
    place = place.removesuffix("/")
    if scheme not in _PROXY_PORTS or not origin_of(f"http://{place}") or set(place) & set("/?#;,=\\"):
        raise ValueError("give an address such as http://proxy.example.com:3128 or socks5://10.0.0.1:1080")
    has_port = place.rpartition(":")[2].isdigit() and ":" in place
    return f"{scheme}://{place.lower()}" + ("" if has_port else f":{_PROXY_PORTS[scheme]}")


def _username(name: str) -> str:
    if ":" in name or not name.isprintable():
        raise ValueError("a user name can hold no colon, tab or line break")
    return name


def _password(given: object) -> object:
    if isinstance(given, str | FromEnvironment):
        return given
    try:
        return FromEnvironment.model_validate(given)
    except ValidationError:
        raise ValueError('give text, or {"env": "NAME"} to read it from the environment') from None


_Username = Annotated[str, AfterValidator(_username)]
_Password = Annotated[str | FromEnvironment, BeforeValidator(_password)]


class Account(Record):
    """A user name and a password. The password is in no repr, and JSON has bullets for it."""

    model_config = ConfigDict(hide_input_in_errors=True)

    username: _Username = ""
    password: _Password = Field("", repr=False)

    @property
    def plain_password(self) -> str:
        """Empty if it was withheld, or if its variable is not set."""
        if isinstance(self.password, FromEnvironment):
            return os.environ.get(self.password.env, "")
        return "" if self.is_withheld else self.password

    @property
    def is_withheld(self) -> bool:
        return self.password == _WITHHELD

    @property
    def missing(self) -> str:
        """Say which environment variable it lacks, if any."""
        if isinstance(self.password, FromEnvironment) and not self.plain_password:
            return f"The password of {self.username!r} is read from the environment. Set {self.password.env}."
        return ""

    def as_stored(self) -> Self:
        return self.model_copy(update={"password": self._withhold(self.password)})

    @field_serializer("password", when_used="json")
    def _withhold(self, password: str | FromEnvironment) -> str | FromEnvironment:
        return _WITHHELD if password and isinstance(password, str) else password


class HttpCredentials(Account):
    """For HTTP authentication at `origin`, or else at the start's. With "always", no challenge is needed."""

    username: _Username
    password: _Password = Field(repr=False)
    origin: Annotated[str, AfterValidator(_bare_origin)] | None = None
    send: Literal["always", "unauthorized"] | None = None


class ProxySettings(Account):
    """A proxy. `bypass` lists the hosts that are reached without it, with commas between them."""

    server: Annotated[str, AfterValidator(_proxy_server)]
    bypass: str = ""

    @model_validator(mode="before")
    @classmethod
    def _from_address(cls, given: Any) -> Any:
        """Take an address alone, and move a user name and password out of one."""
        given = {"server": given} if isinstance(given, str) else given
        if not isinstance(given, Mapping):
            return given
        fields = {name: value for name, value in given.items() if value is not None}
        if isinstance(server := fields.get("server"), str) and "@" in server:
            before, _, place = server.strip().rpartition("@")
            scheme, account = before.split("://", 1) if "://" in before else ("http", before)
            username, _, password = map(unquote, account.partition(":"))
            return {"username": username, "password": password, **fields, "server": f"{scheme}://{place}"}
        return fields

    @model_validator(mode="after")
    def _can_sign_in(self) -> Self:
        if self.password and self.server.startswith("socks"):
            raise ValueError("Chromium gives no password to a SOCKS proxy, so use an HTTP proxy")
        return self


def _one_or_several(given: object) -> object:
    if isinstance(given, str):
        raise ValueError('give an object, such as {"username": "mira", "password": {"env": "PASSWORD"}}')
    return () if given is None else [given] if isinstance(given, Mapping | HttpCredentials) else given


CredentialsList = Annotated[tuple[HttpCredentials, ...], BeforeValidator(_one_or_several)]


class Access(Record):
    """The three options together. Of several credentials, the first for an origin is used."""

    http_credentials: CredentialsList = ()
    proxy: ProxySettings | None = None
    ignore_https_errors: bool = False

    @classmethod
    def of(cls, holder: object) -> Self:
        """Take them from a task, or from anything else that has the three."""
        return cls.model_validate(holder, from_attributes=True)

    @property
    def options(self) -> dict[str, Any]:
        """Those that are set, as keyword arguments."""
        return {name: value for name, value in self if value}

    @property
    def accounts(self) -> list[Account]:
        return [*self.http_credentials, *filter(None, [self.proxy])]

    @property
    def missing(self) -> str:
        """Say which environment variable a password lacks, if any."""
        return next(filter(None, (each.missing for each in self.accounts)), "")

    def over(self, other: "Access") -> "Access":
        """Return these, with `other` for what they leave open."""
        return Access(
            http_credentials=self.http_credentials + other.http_credentials,
            proxy=self.proxy or other.proxy,
            ignore_https_errors=self.ignore_https_errors or other.ignore_https_errors,
        )

    def at(self, start: str) -> "Access":
        """Give the credentials that name no origin that of `start`."""
        own = {"origin": origin_of(start)}
        bound = (each if each.origin else each.model_copy(update=own) for each in self.http_credentials)
        return self.model_copy(update={"http_credentials": tuple(bound)})

    def as_stored(self) -> "Access":
        credentials = tuple(each.as_stored() for each in self.http_credentials)
        proxy = self.proxy and self.proxy.as_stored()
        return self.model_copy(update={"http_credentials": credentials, "proxy": proxy})


def read_access(http_credentials: GivenCredentials, proxy: GivenProxy, ignore_https_errors: bool) -> Access:
    """Check the three arguments of a public function."""
    given = {"http_credentials": http_credentials, "proxy": proxy, "ignore_https_errors": ignore_https_errors}
    try:
        access = Access.model_validate(given)
    except ValidationError as error:
        raise bad_access(error) from None
    if access.missing:
        raise ForeclickError(access.missing)
    return access


def bad_access(error: ValidationError) -> ForeclickError:
    """Name the first fault, and show no value."""
    problem = error.errors()[0]
    place = ".".join(each for each in problem["loc"] if isinstance(each, str))
    return ForeclickError(f"Bad `{place}`: {problem['msg'].removeprefix('Value error, ')}.")


def address_rule(url: str) -> str:
    """Say what an address must be like. If it may hold a password, also say where that belongs."""
    rule = "must start with http:// or https://, and hold no user name or password"
    return f"{rule}. Give those as {CREDENTIALS_OPTION}" if "@" in url else rule
